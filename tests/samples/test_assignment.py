import numpy as np
import pytest

import annlang
from annlang.plugin import Mistake
from synthetic import simulated


@pytest.fixture
def run():
    matrix, sheet = simulated(samples=48, classes=3)
    sheet["site"] = np.repeat(["north", "south", "east", "west"], 12)
    sheet["patient"] = [f"p{row // 2}" if row < 40 else "" for row in range(48)]
    sheet["rare"] = ["X", "Y"] * 23 + ["Z", "Z"]
    sheet["partly"] = ["yes", "no", "NA", ""] * 12
    sheet["straddling"] = np.arange(48) % 12
    sheet["months"] = np.arange(48) + 0.5
    sheet["status"] = ["1:DECEASED", "0:LIVING", "1:DECEASED"] * 16

    def run(settings):
        column = "" if "labels" in settings or "horizon" in settings else "labels column class"
        return annlang.run(f"{column}; {settings}; backend centroid; roundrobin 2", matrix, labels=sheet)

    return run


def sets(results):
    return results.predictions["set"].value_counts().to_dict()


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("classes b, a", {"train": 32, "outsider": 16}),
        ("holdout 25%", {"train": 36, "holdout": 12}),
        ("holdout by SITE North; classes A, B", {"train": 24, "holdout": 8, "outsider": 16}),
        ("labels column partly", {"train": 24, "unlabelled": 24}),
        ("samples where site not east, west; samples where sample not s000", {"train": 23}),
        ("samples where patient not NA", {"train": 40}),
    ],
)
def test_who_is_trained_on(run, settings, expected):
    assert sets(run(settings)) == expected


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ("labels column clas", "Did you mean `class`"),
        ("labels column rare", "Z has 2 groups.*`classes X, Y`"),
        ("labels column months", "too many for classes"),
        ("labels column class positive A", "needs two classes"),
        ("classes A, Q", "No sample has `Q`"),
        ("samples where class A", "only the class A"),
        ("samples where site nort", "Did you mean `north`"),
        ("group months", "groups nothing"),
        ("holdout 48", "leaves none"),
        ("holdout 44", "too small to split"),
        ("group straddling; holdout by site north", "both sides of the holdout"),
        ("group straddling; validate by site", "both sides of a split by `site`"),
        ("validate by patient", "blank for s040"),
        ("classes A, B; validate by class", "fewer than two classes"),
        ("survival site status", "not a follow-up time"),
        ("survival months site", "which samples had the event"),
    ],
)
def test_mistakes_about_samples(run, settings, says):
    with pytest.raises(Mistake, match=says) as refusal:
        run(settings)
    assert refusal.value.span or "too small" in refusal.value.message


def test_validate_by_leaves_out_one_value_at_a_time(run):
    assert run("validate by site").predictions["fold"].tolist() == np.repeat([1, 2, 3, 4], 12).tolist()


def test_leave_one_out_takes_whole_groups_and_each_blank_alone(run):
    assert run("group patient; validate loo").summary["validation"]["folds"] == 28


def test_fewer_folds_are_said_aloud(run):
    summary = run("samples where site north, south").summary
    assert summary["validation"]["folds"] == 8
    assert any("fewer folds, 8 and not 10" in note for note in summary["notes"])


def test_the_positive_class_is_named(run):
    assert run("labels column partly positive NO").summary["positive"] == "no"


def test_samples_censored_before_the_horizon_are_scored_but_not_counted(run):
    results = run("survival months status horizon 24; group patient")
    assert results.summary["class_sizes"] == {"free": 24, "event": 16}
    assert results.summary["survival"]["censored_before_horizon"] == 8
    assert results.summary["survival"]["samples"] == 48
    table = results.predictions
    assert table.loc[1, "set"] == "unlabelled"
    assert table.loc[1, "fold"] == table.loc[0, "fold"]  # the same patient


def test_replicates_count_once_in_the_survival_curves():
    matrix, sheet = simulated()
    sheet = sheet.assign(patient=np.arange(40) % 20, time=np.arange(40) % 20 + 1, event=1)
    study = "labels column class; group patient; survival time event; backend centroid; roundrobin 2"
    assert annlang.run(study, matrix, labels=sheet).summary["survival"]["samples"] == 20


def test_concordance_is_not_flattered_when_classes_say_nothing_of_survival():
    study, found = "labels column class; validate 5; survival time event; backend centroid; roundrobin 2", []
    for seed in range(15):
        matrix, sheet = simulated(classes=4, effect=4, seed=seed)
        sheet = sheet.assign(time=np.random.default_rng(seed).exponential(size=40), event=1)
        found.append(annlang.run(study, matrix, labels=sheet).summary["survival"]["concordance"])
    assert np.mean(found) < 0.53


def test_samples_without_values_are_set_aside():
    matrix, sheet = simulated()
    matrix.iloc[3] = np.nan
    summary = annlang.run("backend centroid; roundrobin 2", matrix, labels=sheet).summary
    assert summary["samples"] == 39
    assert "no values: s003" in summary["data"]["remarks"][-1]


def test_copies_of_a_sample_never_lie_on_both_sides_of_a_split():
    matrix, sheet = simulated(effect=0)
    matrix.iloc[20:] = matrix.iloc[:20].to_numpy()
    results = annlang.run("holdout 8; backend centroid; roundrobin 2", matrix, labels=sheet)
    sides = results.predictions[["set", "fold"]].fillna({"fold": 0}).to_numpy()
    assert (sides[:20] == sides[20:]).all()
    assert any("s000 and s020" in note for note in results.summary["notes"])
    sheet["split"] = ["test"] + ["train"] * 39
    results = annlang.run(
        "holdout by split test; roundrobin 2", matrix, labels=sheet.assign(split=["test"] * 21 + ["train"] * 19)
    )
    assert sets(results) == {"train": 19, "relative": 19, "holdout": 2}
    assert results.summary["holdout"]["samples"] == 2
    with pytest.raises(Mistake, match="Every held-out sample has a relative in training"):
        annlang.run("holdout by split test; roundrobin 2", matrix, labels=sheet)


@pytest.mark.parametrize(
    "names", [("Solid Tissue Normal", "Primary Tumor"), ("controls", "AD"), ("HC", "CRC"), ("ER-", "ER+")]
)
def test_the_positive_class_is_the_condition_and_is_printed(names):
    matrix, sheet = simulated()
    results = annlang.run(
        "backend centroid; roundrobin 2", matrix, labels=sheet.replace(dict(zip("AB", names, strict=True)))
    )
    assert results.summary["positive"] == names[1]
    assert f"the positive class is {names[1]}" in " ".join(repr(results).split())


def test_classes_that_mirror_a_batch_are_said_to_in_the_headline():
    matrix, sheet = simulated()
    sheet["batch"] = sheet["class"].map({"A": "first", "B": "second"})
    results = annlang.run("backend centroid; roundrobin 2", matrix, labels=sheet, column="class")
    assert results.summary["confounded_with"] == ["batch"]
    assert "cannot be told apart from `batch`" in repr(results)
    assert 'cannot be told apart from "batch"' in results.methods


def test_each_cohort_has_its_own_figures_and_a_failure_is_named():
    matrix, sheet = simulated(samples=60, effect=4)
    sheet["site"] = np.repeat(["north", "south", "west"], 20)
    matrix.iloc[40:, 3:6] += 20
    results = annlang.run("validate by site; backend centroid; roundrobin 2", matrix, labels=sheet, column="class")
    west = results.summary["by_cohort"][2]
    assert (west["name"], west["samples"], west["error"]) == ("west", 20, 0.5)
    assert "fails in west: all 20 samples were called B." in repr(results)
    assert np.mean([one["error"] for one in results.summary["by_cohort"]]) == pytest.approx(results.error)


def test_the_holdout_has_survival_figures_of_its_own(run):
    results = run("survival months status horizon 20; holdout by site west, north")
    held = results.predictions.query("set == 'holdout'")
    inside, outside = results.summary["survival"], results.summary["holdout"]["survival"]
    assert outside["samples"] == len(held) + outside["censored_before_horizon"] == 24
    assert inside["samples"] == 24
    assert "the outcome at time 20" in repr(results)


def test_stages_that_differ_by_backend_are_named_so():
    matrix, sheet = simulated()
    summary = annlang.run("backend centroid; roundrobin 2; backend discriminant; retrain", matrix, labels=sheet).summary
    assert [stage["name"] for stage in summary["stages"]] == [
        "backend centroid; roundrobin 2",
        "backend discriminant; retrain",
    ]


def test_a_wrong_label_in_the_holdout_is_listed_too():
    matrix, sheet = simulated(samples=60, effect=4)
    sheet["split"] = ["test"] * 10 + ["train"] * 50
    sheet.loc["s003", "class"] = "A"
    summary = annlang.run(
        "holdout by split test; backend centroid; roundrobin 3", matrix, labels=sheet, column="class"
    ).summary
    assert [(one["sample"], one["set"]) for one in summary["possible_label_mistakes"]] == [("s003", "holdout")]
