"""Participants, subgroups and the aim, and that no patient helps to make their own score or risk."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import annlang
from annlang.blocks import Table
from annlang.plugin import Mistake
from annlang.targets.evaluation import GENES_SCORE
from report_reading import answers_in
from synthetic import followed, simulated

CLASSIFIER = "labels column class; backend discriminant; roundrobin 3"


def table_of(results, name):
    table = next(block for block in results.report.blocks if isinstance(block, Table) and block.name == name)
    texts = pd.DataFrame({heading: [cell.text for cell in cells] for heading, cells in table.columns.items()})
    return texts.set_index(texts.columns[0])


def test_a_patients_own_outcome_changes_neither_their_score_nor_their_survival():
    matrix, sheet = followed(60, 15)
    study = "target survival time event at 2; covariates age; validate by batch; panel 3; backend cox; roundrobin 2"
    first = (sheet["batch"] == "first").to_numpy()
    changed = sheet.assign(time=np.where(first, sheet["time"][::-1], sheet["time"]))
    before, after = (annlang.run(study, matrix, labels=one).findings.cross_validation for one in (sheet, changed))
    for read in (
        lambda one: one.predictions.probabilities,
        lambda one: one.variants["covariates"].probabilities,
        lambda one: one.variants[GENES_SCORE].votes,
    ):
        np.testing.assert_array_equal(read(before)[:, first], read(after)[:, first])
        assert not np.allclose(read(before)[:, ~first], read(after)[:, ~first])


def test_the_genes_score_gets_no_credit_for_a_covariate():
    matrix, sheet = followed(200, 15, effect=0)
    study = "target survival time event; covariates age; validate 4; panel 3; backend cox; roundrobin 2"
    summary = annlang.run(study, matrix, labels=sheet).summary
    score, age = summary["ratios"]
    assert summary["stages"][-1]["concordance"] > 0.65
    assert score["alone"]["interval"][0] < 1 and score["adjusted"]["interval"][0] < 1 < age["adjusted"]["interval"][0]


def test_cross_validation_tests_survival_only_at_stated_times_and_those_change_no_other_figure():
    matrix, sheet = followed(80, 15)
    plain, timed = (
        annlang.run(f"target survival time event {at}; validate 3 x2; holdout 20; roundrobin 2", matrix, labels=sheet)
        for at in ("", "at 2")
    )
    assert plain.summary["calibration"] == [] != plain.summary["holdout"]["calibration"]
    assert [one["time"] for one in timed.summary["calibration"]] == [2]
    assert timed.predictions["survival_2"].between(0, 1).all()
    pd.testing.assert_series_equal(plain.predictions["risk"], timed.predictions["risk"])


def test_a_stated_prevalence_weights_the_decision_curve_and_leaves_the_calibration():
    matrix, sheet = simulated(120, 10, effect=0.8)
    own, rare = (
        annlang.run(f"{CLASSIFIER}; validate 3; calibrate {stated}", matrix, labels=sheet).summary
        for stated in ("", "prevalence 5%")
    )
    assert rare["decision_curve"][4] == pytest.approx(rare["decision_curve"][4] | {"threshold": 0.05, "treat_all": 0})
    for figure in ("slope", "intercept"):
        assert rare["calibration"][0][figure]["value"] == pytest.approx(
            own["calibration"][0][figure]["value"], abs=0.01
        )


@pytest.mark.parametrize("report", ["run", "new"])
def test_participants_and_subgroups_are_counted_from_the_sheet(diagnosis, report):
    tested = getattr(diagnosis, report)
    samples, table = tested.samples, tested.table("participants")["All samples"]
    assert tested.table("flow")["Samples"].head(3).to_dict() == {
        "Read": 300,
        "Left out: with no known outcome": 4,
        "Analysed": 296,
    }
    assert table["age"] == "{:g} ({:.3g} to {:.3g})".format(*samples["age"].quantile([0.5, 0.25, 0.75]))
    assert (table["age: no value"], table["sex: no value"]) == ("6", str(samples["sex"].isna().sum()))
    ill = samples.loc[samples["truth"] == "ill", "stage"] == "III"
    assert tested.table("participants-by-outcome").loc["stage: III", "ill"] == f"{ill.sum()} ({ill.mean():.0%})"

    rows = {(row["column"], row["name"]): row for row in tested.summary["subgroups"]}
    assert [name for _, name in rows] == [
        "F",
        "M",
        *(f"{side} {samples['age'].median():g}" for side in ("up to", "above")),
    ]
    women, row = samples[samples["sex"] == "F"], rows["sex", "F"]
    right, ill = women["predicted"] == women["truth"], women["truth"] == "ill"
    assert [row["samples"], row["error"], row["sensitivity"]] == pytest.approx(
        [len(women), 1 - right.mean(), right[ill].mean()]
    )
    assert row["auc"] == pytest.approx(roc_auc_score(ill, women["vote_ill"]), abs=1e-3)
    assert (tested.folder / "figures/subgroups.svg").exists()


def test_the_flow_counts_every_sample_that_was_read():
    matrix, sheet = simulated(60, 12, classes=3)
    sheet["site"] = np.repeat(["near", "far", "closed"], [39, 15, 6])
    matrix.iloc[0] = np.nan
    study = f"{CLASSIFIER}; validate 2; samples where site not closed; classes A, B; holdout by site far"
    assert table_of(annlang.run(study, matrix, labels=sheet), "flow")["Samples"].astype(int).to_dict() == {
        "Read": 60,
        "Left out: not chosen by the study": 6,
        "Left out: without any values": 1,
        "Left out: of other classes": 18,
        "Analysed": 35,
        "Analysed: Training": 25,
        "Analysed: Holdout": 10,
    }


@pytest.mark.parametrize(
    ("effect", "aim", "short"),
    [(3, "70%", "Yes"), (3, "99%", "Not yet proven"), (0.2, "90%", "No")],
)
def test_the_aims_verdict_rests_on_the_intervals(effect, aim, short):
    matrix, sheet = simulated(80, 10, effect=effect)
    results = annlang.run(f"{CLASSIFIER}; validate 3; aim sensitivity {aim} specificity 50%", matrix, labels=sheet)
    assert {one.question: one.short for one in results.report.answers}["Does it meet the aim?"] == short
    assert (results.summary["aim"]["sensitivity"]["value"] == 1) == (effect == 3)


def test_a_cohort_that_misses_the_aim_is_named():
    matrix, sheet = simulated(200, 10, effect=3)
    sheet["site"] = np.repeat(["Oslo", "Lima", "Kobe"], [90, 90, 20])
    sheet.loc[sheet["site"] == "Kobe", "class"] = sheet["class"].map({"A": "B", "B": "A"})
    results = annlang.run(f"{CLASSIFIER}; validate by site; aim sensitivity 60%", matrix, labels=sheet)
    assert results.summary["aim"]["by_cohort"] == {"Oslo": "met", "Lima": "met", "Kobe": "missed"}
    answer = next(one for one in results.report.answers if "aim" in one.question)
    assert answer.warns and answer.short != "Yes" and "missed in Kobe" in answer.text


def test_a_validation_has_the_studys_aim_and_says_which_subgroups_it_lacks(diagnosis):
    assert answers_in(diagnosis.new.page)["Does it meet the aim?"][0] == "Yes"
    matrix, sheet = diagnosis.patients(40, 7)
    table = annlang.load_model(diagnosis.run.folder).predict(matrix, labels=sheet.drop(columns="sex"))
    assert {row["column"] for row in table.attrs["metrics"]["subgroups"]} == {"age"}
    assert "<code>sex</code> is not known for" in diagnosis.new.page


def test_a_validation_is_calibrated_at_the_times_that_predict_is_given(prognosis):
    matrix, sheet = prognosis.patients(80, 7)
    metrics = annlang.load_model(prognosis.run.folder).predict(matrix, labels=sheet, at=[3]).attrs["metrics"]
    assert [one["time"] for one in metrics["calibration"]] == [3]
    assert all(row["time"] == 3 and "covariates" in row for row in metrics["decision_curve"])


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("subgroups sx", "no column `sx`"),
        ("subgroups sample", "too many for subgroups"),
        ("subgroups sex", "both `M` and `male`"),
        ("subgroups one", "does not vary"),
        ("aim sensitivity 90%", "needs two classes"),
        ("aim", "needs a figure"),
    ],
)
def test_what_cannot_be_reported_is_refused(statement, message):
    matrix, sheet = simulated(36, 12, classes=3)
    sheet = sheet.assign(sex=["M", "F", "male", "F"] * 9, one="x")
    with pytest.raises(Mistake, match=message):
        annlang.run(f"{CLASSIFIER}; {statement}", matrix, labels=sheet)


def test_a_plain_study_shows_none_of_it(tmp_path):
    matrix, sheet = simulated()
    annlang.run(f"{CLASSIFIER}; validate 2", matrix, labels=sheet, out=tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for section in ("participants", "aim", "covariates", "hazard-ratio", "risks", "subgroups"):
        assert f'<section id="{section}">' not in page
    assert ">Details<" not in page


def test_risks_that_are_right_only_on_average_are_not_called_right():
    matrix, sheet = simulated(400, 10, effect=0.8)
    sheet["site"] = np.repeat(["Oslo", "Lima"], 200)
    matrix.loc[sheet["site"] == "Lima", ["g3", "g4", "g5"]] += 1.5
    study = f"{CLASSIFIER}; validate by site; calibrate"
    answer = next(one for one in annlang.run(study, matrix, labels=sheet).report.answers if "risks" in one.question)
    assert answer.warns and "too high in Lima" in answer.text and "too low in Oslo" in answer.text


def test_the_genes_are_not_set_against_covariates_that_nobody_has(diagnosis):
    matrix, sheet = diagnosis.patients(60, 7)
    table = annlang.load_model(diagnosis.run.folder).predict(matrix, labels=sheet.assign(age=np.nan, stage=None))
    metrics = table.attrs["metrics"]
    assert metrics["added_value"] is None and "covariates" not in metrics["decision_curve"][0]
    assert [term["adjusted"] for term in metrics["ratios"]] == [None]


def test_under_repeats_the_risk_groups_are_one_repeats_and_not_an_ensembles():
    matrix, sheet = followed(80, 30, effect=0.5)
    results = annlang.run("target survival time event; validate 3 x3; panel 3; roundrobin 2", matrix, labels=sheet)
    first = results.findings.repeats().query("repeat == 1 and group == 'high'")
    high = results.summary["survival"]["groups"]["high"]
    assert (
        high["times"] == sorted(set(first["time"])) != sorted(set(results.predictions.query("group == 'high'")["time"]))
    )
