"""Survival, numbers and covariates, from the study to the figures."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, r2_score

import annlang
from annlang.plugin import Mistake, Survival
from annlang.stats.survival import kaplan_meier
from synthetic import followed

SURVIVAL, NUMBER = "target survival time event", "target number level"


def run(settings, change=None, **simulation):
    matrix, sheet = followed(**simulation)
    return annlang.run(f"{settings}; panel 3; roundrobin 3", matrix, labels=sheet.assign(**change or {}), jobs=1)


def test_the_holdouts_figures_agree_with_lifelines():
    lifelines = pytest.importorskip("lifelines")
    results = run(f"{SURVIVAL}; holdout 50")
    held, figures = results.predictions.query("set == 'holdout'"), results.summary["holdout"]
    assert figures["concordance"] == pytest.approx(
        lifelines.utils.concordance_index(held["time"], -held["risk"], held["event"])
    )
    cox = lifelines.CoxPHFitter().fit(held[["time", "event"]].assign(high=held["group"] == "high"), "time", "event")
    assert figures["survival"]["hazard_ratio"]["value"] == pytest.approx(cox.hazard_ratios_["high"], rel=1e-3)
    assert results.panel.loc[0, ["gene", "class"]].tolist() == ["g10", "high risk"]


@pytest.mark.parametrize("effect", [0, 1])
def test_predicted_survival_comes_true_in_new_patients(effect):
    model = run(f"{SURVIVAL} at 3; validate off", samples=300, genes=200, effect=effect).model
    matrix, sheet = followed(samples=2000, genes=200, effect=effect, seed=1)
    table = model.predict(matrix, labels=sheet)
    for _, group in table.groupby("group"):
        curve = kaplan_meier(Survival(group["time"].to_numpy(), group["event"].to_numpy(bool)))
        assert group["survival_3"].mean() == pytest.approx(curve.at(3).value, abs=0.09)
    assert (model.predict(matrix, at=[1])["survival_1"] > table["survival_3"]).all()
    with pytest.raises(Mistake, match="out of reach"):
        model.predict(matrix, at=[3650])


def test_a_numbers_figures_agree_with_scikit_learn():
    results = run(f"{NUMBER}; validate 10")
    table, last = results.predictions, results.summary["stages"][-1]
    assert last["r2"] == pytest.approx(r2_score(table["truth"], table["value"]))
    assert last["mean_absolute_error"] == pytest.approx(mean_absolute_error(table["truth"], table["value"]))
    assert last["interval"][0] < last["r2"] < last["interval"][1]
    assert results.error is None


@pytest.mark.parametrize("target", [SURVIVAL, NUMBER])
def test_added_value_is_found_only_where_the_genes_have_some(target):
    study = f"{target}; covariates age, stage; validate 10 x3"
    real, noise = (run(study, effect=effect).summary["added_value"] for effect in (1, 0))
    assert real["p"] < 0.05
    assert noise["p"] > 0.05
    assert noise["covariates_alone"] > 0.6


@pytest.mark.parametrize("target", [SURVIVAL, NUMBER])
def test_every_setting_serves_every_target(target, tmp_path):
    settings = "group pair; holdout 20; validate 3 x2; permute 9; align by batch; curve genes 1; curve samples 50%"
    results = run(f"{target}; covariates stage; {settings}", {"pair": np.arange(120) // 2}, effect=2)
    assert results.summary["permutation"]["p"] == 0.1
    assert (results.predictions.groupby(np.arange(120) // 2)["fold"].nunique(dropna=False) == 1).all()
    results.save(tmp_path, report=False)
    matrix, sheet = followed(effect=2, seed=1)
    saved, live = (model.predict(matrix, labels=sheet) for model in (annlang.load_model(tmp_path), results.model))
    assert saved.equals(live)
    assert saved.attrs["metrics"]["interval"][0] > 0.45


def test_covariates_have_gaps_filled_and_must_come_with_new_samples():
    matrix, sheet = followed()
    sheet.loc[sheet.index[:9], ["age", "stage"]] = np.nan
    study = "validate off; covariates age, stage; panel 3; backend discriminant; roundrobin 3"
    model = annlang.run(study, matrix, labels=sheet, column="class").model
    filled = sheet.fillna({"age": sheet["age"].mean()})
    assert model.predict(matrix, labels=sheet)["vote_B"].tolist() == pytest.approx(
        model.predict(matrix, labels=filled)["vote_B"], abs=1e-5
    )
    with pytest.raises(Mistake, match="needs the covariates age, stage"):
        model.predict(matrix)
    with pytest.raises(Mistake, match="`IV` in the column `stage`, which no training sample had"):
        model.predict(matrix, labels=sheet.fillna({"stage": "IV"}))


@pytest.mark.parametrize(
    ("target", "copy"),
    [
        (SURVIVAL, lambda sheet: (365 * sheet["time"]).round()),
        (SURVIVAL, lambda sheet: sheet["event"].map({0: "alive", 1: "dead"})),
        (SURVIVAL, lambda sheet: sheet["time"].where(sheet["event"] == 1)),
        (NUMBER, lambda sheet: np.exp(-sheet["level"])),
        ("labels column class", lambda sheet: sheet["class"] + sheet["stage"]),
        ("labels column class", lambda sheet: 100 * (sheet["class"] == "A") + sheet["age"]),
        ("labels column class", lambda sheet: sheet["stage"].where(sheet["class"] == "A")),
        ("labels column class", lambda sheet: ["B", *sheet["class"][1:]]),
        ("survival time event horizon 3", lambda sheet: sheet["time"]),
    ],
)
def test_a_covariate_that_repeats_the_target_is_refused(target, copy):
    with pytest.raises(Mistake, match="`copy` repeats what is to be learnt"):
        run(f"{target}; covariates age, copy", {"copy": copy})


def test_text_among_a_covariates_numbers_is_named():
    with pytest.raises(Mistake, match="s000 has `>89` in the column `age`"):
        run(f"{NUMBER}; covariates age", {"age": lambda sheet: [">89", *sheet["age"][1:]]})


@pytest.mark.parametrize(
    ("column", "codes", "option"),
    [
        ("status", ["0:LIVING", "1:DECEASED"], ""),
        ("status", ["0:DiseaseFree", "1:Recurred/Progressed"], ""),
        ("censored", ["Alive", "Dead"], ""),
        ("status", [1, 2], "happened 2"),
        ("status", [2, 1], "happened 1"),
        ("censored", [1, 0], "happened 0"),
        ("relapse_free", ["yes", "no"], "happened no"),
        ("alive", ["yes", "no"], "happened no"),
    ],
)
def test_events_are_read_however_they_are_coded_but_never_guessed(column, codes, option):
    matrix, sheet = followed(samples=30)
    sheet.iloc[0, sheet.columns.get_loc("time")] = 0
    coded = pd.DataFrame({"time": sheet["time"], column: [codes[event] for event in sheet["event"]]})
    study = f"validate off; roundrobin 2; target survival time {column}"
    results = annlang.run(f"{study} {option}", matrix, labels=coded)
    assert results.predictions["event"].tolist() == sheet["event"].tolist()
    assert f"{sheet['event'].sum()} events" in repr(results)
    if option:
        with pytest.raises(Mistake, match="`happened A, B`"):
            annlang.run(study, matrix, labels=coded)


@pytest.mark.parametrize(
    ("study", "says"),
    [
        (f"backend network; roundrobin 3; {SURVIVAL}", "`network` does not serve `target survival`. Use `cox`."),
        (f"{NUMBER}; ftest keep 3; roundrobin 3", "`ftest` does not serve `target number`"),
        ("backend cox; roundrobin 3", "`cox` does not serve classes"),
        (f"{SURVIVAL}; roundrobin 3; calibrate", "`calibrate` is about classes"),
        ("target survival time; roundrobin 3", "needs two columns"),
        ("roundrobin 3; curve genes 2", "needs a last selection"),
        ("validate off; roundrobin 3; curve samples 50%", "there is none"),
        ("roundrobin 3; curve samples 50", "Did you mean `50%`"),
        ("normalize tmm; log2; panel 5 alone; roundrobin 3", "Remove `normalize tmm`"),
        ("scale; panel 5 alone; roundrobin 3", "Remove `scale`"),
        ("impute; panel 5 alone; roundrobin 3", "Remove `impute`"),
        ("panel 6 alone; ftest keep 4; roundrobin 3", "would no longer do so"),
        ("panel 6 alone as a; roundrobin 3; genes a; retrain", "would no longer do so"),
        ("panel 6 alone; genes even; roundrobin 3", "would no longer do so"),
        ("align; log2; roundrobin 3", "comes before `align`"),
        ("roundrobin 3; threshold sensitivity 100%", "must be below 100"),
    ],
)
def test_check_refuses_what_cannot_work(study, says):
    (mistake,) = annlang.check(study)
    assert says in str(mistake)
    assert mistake.span


@pytest.mark.parametrize(
    ("study", "balance"),
    [
        ("backend centroid", False),
        ("align; backend centroid", True),
        ("align", True),
        ("align; backend centroid balance off", False),
    ],
)
def test_balance_is_the_default_after_an_aligner(study, balance):
    backends = [
        action for action in annlang.plan(f"{study}; roundrobin 3").recipe.actions if hasattr(action, "balance")
    ]
    assert [backend.balance for backend in backends] == [balance]


def test_new_samples_may_code_events_otherwise_but_a_covariate_needs_its_unit():
    model = run(
        f"{SURVIVAL} happened 2; covariates age; validate off", {"event": lambda sheet: sheet["event"] + 1}
    ).model
    matrix, sheet = followed(seed=1)
    for events, options in ((sheet["event"], {}), (sheet["event"] + 1, {}), (2 - sheet["event"], {"happened": "1"})):
        table = model.predict(matrix, labels=sheet.assign(event=events), **options)
        assert table["event"].tolist() == sheet["event"].tolist()
    assert table["diagnosed"].mean() > 0.95
    for age in (365 * sheet["age"], sheet["age"] / 365, -999):
        with pytest.raises(Mistake, match="`age` seems to have two units"):
            model.predict(matrix, labels=sheet.assign(age=age))
        assert set(model.predict(matrix[:2], labels=sheet.assign(age=age))["reason"]) == {
            "a covariate is far outside its training range"
        }


def test_a_numbers_shift_between_aligned_cohorts_does_not_flatten_the_model():
    site = np.arange(120) // 40
    same, shifted = (
        run(
            f"{NUMBER}; validate by site; align",
            {"site": site, "level": lambda sheet, gap=gap: sheet["level"] + gap * site},
            effect=2,
        )
        for gap in (0, 1)
    )
    assert shifted.summary["adapted"]["r2"] == pytest.approx(same.summary["adapted"]["r2"], abs=0.05)


def test_held_out_cohorts_are_compared_within_themselves():
    site = np.arange(120) // 30
    change = {
        "site": site,
        "age": lambda sheet: sheet["age"] + 10 * (site == 3),
        "time": lambda sheet: sheet["time"] / 100 ** (site == 3),
    }
    holdout = run(f"{SURVIVAL}; covariates age; holdout by site 2, 3; trust time", change).summary["holdout"]
    each = [cohort["concordance"] for cohort in holdout["by_cohort"]]
    assert min(each) <= holdout["concordance"] <= max(each)


def test_a_left_out_cohort_is_scored_as_predict_would_score_it():
    matrix, sheet = followed()
    sheet["site"], sheet["level"] = np.arange(120) // 40, sheet["level"].mask(np.arange(120) % 2 == 1)
    recipe = f"{NUMBER}; align by site; panel 3; roundrobin loo"
    outer = annlang.run(f"{recipe}; validate by site", matrix, labels=sheet).predictions
    model = annlang.run(f"{recipe}; validate off", matrix[:80], labels=sheet).model
    new = model.predict(matrix[80:])
    assert new.get("score", new["value"])[::2].tolist() == pytest.approx(outer["value"][80::2].tolist(), abs=1e-4)
