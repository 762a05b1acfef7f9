"""The figures that the command writes, against lifelines, statsmodels and dcurves on its predictions.csv."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import annlang
from annlang.plugin import Survival
from annlang.stats.proportional_hazards import proportional_hazards

lifelines, sm = pytest.importorskip("lifelines"), pytest.importorskip("statsmodels.api")
pytestmark = pytest.mark.filterwarnings("ignore")


def inputs(study):
    """Of the new samples without a gap. The score comes from the model, with covariates that are the same for all."""
    samples = study.new.samples.dropna(subset="age")
    alike = samples[["age", "stage"]].assign(age=60, stage="I")
    predicted = annlang.load_model(study.run.folder).predict(samples.filter(regex=r"^g\d"), labels=alike)
    score = predicted["risk"] if "risk" in predicted else logit(predicted["probability_ill"])
    stages = {stage: 1.0 * (samples["stage"] == stage) for stage in ("II", "III")}
    return samples, pd.DataFrame({"score": score.to_numpy() / score.std(ddof=0), "age": samples["age"] / 10, **stages})


def assert_ratios(table, heading, fit, terms):
    names = ["the genes' score, per standard deviation", "age, per 10", "stage, II against I", "stage, III against I"]
    assert table.index.tolist() == names
    assert (table["Samples"] == len(terms)).all()
    expected = {"alone": np.vstack([fit(terms[[name]]) for name in terms]), "adjusted": fit(terms)}
    for kind, figures in expected.items():
        columns = [f"{heading}, {kind}{end}" for end in ("", ", lower limit", ", upper limit")] + [f"p, {kind}"]
        np.testing.assert_allclose(table[columns], figures, rtol=2e-3, atol=1e-6)


def test_odds_ratios_are_those_of_statsmodels(diagnosis):
    samples, terms = inputs(diagnosis)

    def fit(columns):
        found = sm.Logit(1.0 * (samples["truth"] == "ill"), sm.add_constant(columns)).fit(disp=0)
        return np.column_stack([np.exp(found.params), np.exp(found.conf_int()), found.pvalues])[1:]

    assert_ratios(diagnosis.new.table("ratios"), "Odds ratio", fit, terms)


def test_hazard_ratios_are_those_of_lifelines(prognosis):
    samples, terms = inputs(prognosis)

    def fit(columns):
        found = lifelines.CoxPHFitter().fit(columns.join(samples[["time", "event"]]), "time", "event").summary
        return found[["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%", "p"]].to_numpy()

    assert_ratios(prognosis.new.table("ratios"), "Hazard ratio", fit, terms)


def test_the_check_of_proportional_hazards_is_cox_zphs():
    """The expected values are from R's survival package, on Rossi's data with its ties broken."""
    from lifelines.datasets import load_rossi

    rossi = load_rossi()
    survival = Survival(rossi["week"].to_numpy() + np.arange(len(rossi)) / 1000, rossi["arrest"].to_numpy(bool))
    terms = rossi[["fin", "age", "prio"]].to_numpy(float)
    found = proportional_hazards(terms, survival, [np.arange(len(rossi))])
    assert found == pytest.approx([0.80934485, 0.02302845, 0.59616032], rel=1e-5)
    found = proportional_hazards(terms, survival, [np.flatnonzero(rossi["wexp"] == value) for value in (0, 1)])
    assert found == pytest.approx([0.82138793, 0.001440826, 0.98916127], rel=1e-5)


@pytest.mark.parametrize("report", ["run", "new"])
def test_risk_groups_and_follow_up_are_those_of_lifelines(prognosis, report):
    tested = getattr(prognosis, report)
    samples = tested.samples
    for name, group in samples.groupby("group"):
        curve, row = lifelines.KaplanMeierFitter().fit(group["time"], group["event"]), tested.table("risk-groups")
        row = row.loc[f"{name.title()} risk"]
        limits = lifelines.utils.median_survival_times(curve.confidence_interval_).iloc[0]
        np.testing.assert_allclose(
            row.filter(like="Median").astype(float), [curve.median_survival_time_, *limits], 1e-4
        )
        band = curve.survival_function_.join(curve.confidence_interval_)
        np.testing.assert_allclose(row.filter(like="at 5 years").astype(float), band.loc[:5].iloc[-1], 1e-4)
    followed = lifelines.KaplanMeierFitter().fit(samples["time"], 1 - samples["event"]).median_survival_time_
    assert tested.table("participants").loc["Median follow-up (years)", "All samples"] == f"{followed:.3g}"


@pytest.mark.parametrize("report", ["run", "new"])
def test_the_calibration_of_probabilities_is_that_of_statsmodels(diagnosis, report):
    tested = getattr(diagnosis, report)
    ill, log_odds = 1.0 * (tested.samples["truth"] == "ill"), logit(tested.samples["probability_ill"])
    slope = sm.Logit(ill, sm.add_constant(log_odds)).fit(disp=0)
    intercept = sm.GLM(ill, np.ones(len(ill)), sm.families.Binomial(), offset=log_odds).fit()
    (found,) = tested.summary["calibration"]
    for name, fit in (("slope", slope), ("intercept", intercept)):
        assert found[name]["value"] == pytest.approx(fit.params.iloc[-1], abs=1e-3)
        if report == "new":  # those of cross-validation are wider on purpose
            assert found[name]["interval"] == pytest.approx(fit.conf_int().iloc[-1].tolist(), abs=1e-3)


@pytest.mark.parametrize("report", ["run", "new"])
def test_the_calibration_of_survival_is_that_of_lifelines(prognosis, report):
    tested = getattr(prognosis, report)
    samples, found = tested.samples, tested.summary["calibration"][1]
    cut = samples[["time"]].clip(upper=5).assign(event=(samples["event"] == 1) & (samples["time"] <= 5))
    cox = lifelines.CoxPHFitter().fit(cut.assign(x=np.log(-np.log(samples["survival_5"]))), "time", "event")
    free = lifelines.KaplanMeierFitter().fit(samples["time"], samples["event"]).predict(5)
    assert (found["time"], found["slope"]["value"]) == (5, pytest.approx(cox.params_["x"], abs=1e-3))
    assert [found["observed"], found["expected"]] == pytest.approx([1 - free, 1 - samples["survival_5"].mean()], 1e-4)
    assert (samples["survival_5"] ** np.exp(found["intercept"]["value"])).mean() == pytest.approx(free, 1e-4)


@pytest.mark.parametrize("report", ["run", "new"])
def test_net_benefit_is_that_of_dcurves(diagnosis, prognosis, report):
    dca, thresholds = pytest.importorskip("dcurves").dca, [0.1, 0.3, 0.5, 0.7]
    first, second = getattr(diagnosis, report), getattr(prognosis, report)
    ill = first.samples.assign(ill=1 * (first.samples["truth"] == "ill"), p=first.samples["probability_ill"])
    timed = second.samples.assign(p=1 - second.samples["survival_5"])
    for tested, expected in (
        (first, dca(ill, "ill", ["p"], thresholds)),
        (second, dca(timed, "event", ["p"], thresholds, time=5, time_to_outcome_col="time")),
    ):
        curve = pd.DataFrame(tested.summary["decision_curve"]).drop_duplicates("threshold", keep="last")
        curve = curve.set_index("threshold")
        for ours, theirs in (("model", "p"), ("treat_all", "all")):
            benefits = expected.loc[expected["model"] == theirs, "net_benefit"]
            np.testing.assert_allclose(curve.loc[thresholds, ours], benefits, atol=1e-6)
        # The covariates tell something, and the genes more.
        middle = curve.loc[0.4:0.6].mean(numeric_only=True)
        assert max(middle["treat_all"], 0) < middle["covariates"] < middle["model"]
        assert tested.table("decision-curve")["The model"].tail(99).tolist() == pytest.approx(curve["model"], abs=1e-5)
