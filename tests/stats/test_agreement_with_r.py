"""For one fixed model on unseen samples, the figures are those of R's packages. reference.R made the answers."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from annlang.plugin import Classes, Numbers, Survival
from annlang.plugin.hazards import baseline_hazard
from annlang.stats import accuracy, calibration, comparisons, discrimination, regression, survival
from annlang.stats.estimates import Design, difference, standard_error

R = json.loads(Path(__file__).with_name("reference.json").read_text())
STUDY = {name: np.array(column) for name, column in R["study"].items()}
SCORE, RIVAL, RISK = (STUDY[name][None] for name in ("score", "rival", "risk"))
ILL, FOLLOWED = STUDY["ill"] == 1, Survival(1.0 * STUDY["time"], STUDY["event"] == 1)
UNSEEN, BY_COHORT = Design(np.arange(120)), Design(np.arange(120), cohorts=STUDY["cohort"])
Z = 1.959964


def value_and_error(statistic):
    return [statistic.value, standard_error(statistic)]


def middle_and_error(estimate):
    return [estimate.value, (estimate.interval[1] - estimate.value) / Z]


def test_the_auc_and_its_paired_test_are_delongs():
    ours, rival = (discrimination.auc(scores, ILL, UNSEEN) for scores in (SCORE, RIVAL))
    assert value_and_error(ours) == pytest.approx(R["auc"])
    lead = difference(ours, rival)
    assert [lead.difference, *lead.interval, lead.p] == pytest.approx(R["auc_difference"])


def test_the_concordance_alone_clustered_and_paired():
    ours, rival = (discrimination.concordance(scores, FOLLOWED, UNSEEN) for scores in (SCORE, RIVAL))
    assert value_and_error(ours) == pytest.approx(R["concordance"])
    assert value_and_error(ours.minus(rival)) == pytest.approx(R["concordance_difference"])
    clustered = discrimination.concordance(SCORE, FOLLOWED, Design(STUDY["patient"]))
    assert value_and_error(clustered) == pytest.approx(R["concordance_by_patient"])


def test_a_cross_validated_concordance_is_stratified_by_fold():
    found = discrimination.concordance(SCORE, FOLLOWED, Design(np.arange(120), STUDY["fold"][None]))
    assert found.value == pytest.approx(R["concordance_within_folds"][0])


def test_cohorts_are_pooled_as_by_metafor():
    assert min(R["pooled_error"][2], R["pooled_auc"][2]) > 0  # they do disagree
    error = accuracy.proportion((SCORE > 0) != ILL, BY_COHORT)
    assert value_and_error(error) == pytest.approx(R["pooled_error"][:2])
    assert value_and_error(discrimination.auc(SCORE, ILL, BY_COHORT)) == pytest.approx(R["pooled_auc"][:2], rel=0.02)


def test_kaplan_meier_at_stated_times_and_its_median():
    curve = survival.kaplan_meier(FOLLOWED)
    for time, (free, low, high, error) in zip((1, 3, 5), R["survival_at_1_3_5"], strict=True):
        assert [curve.at(time).value, *curve.at(time).interval] == pytest.approx([free, low, high])
        assert value_and_error(survival.risk_by(time, FOLLOWED, UNSEEN)) == pytest.approx([1 - free, error])
    assert list(curve.median()) == R["median"]


def test_a_curve_says_nothing_beyond_its_follow_up():
    curve = survival.kaplan_meier(Survival(np.arange(1.0, 6), np.arange(5) < 1))
    assert (curve.at(0.5).value, curve.at(5).value, curve.at(6)) == (1, 0.8, None)
    assert curve.median() == (None, 1, None)


def test_the_baseline_hazard_is_efrons_as_in_survfit():
    slope, *expected = R["baseline"]
    times, hazards = baseline_hazard(slope * SCORE[0], FOLLOWED)
    assert hazards[np.searchsorted(times, [1, 3, 5])] == pytest.approx(expected)


def test_the_log_rank_test():
    arms = np.digitize(SCORE, [-0.5, 0.5])
    assert survival.log_rank(arms, FOLLOWED, UNSEEN)[0] == pytest.approx(R["log_rank"])
    # Twice the study, as two cohorts that agree: the stratified statistic doubles.
    twice, cohorts = np.tile(np.arange(120), 2), Design(np.arange(240), cohorts=np.arange(240) // 120)
    assert survival.log_rank(arms[:, twice], FOLLOWED.take(twice), cohorts)[0] == pytest.approx(2 * R["log_rank"])
    # These cohorts disagree, which weakens the test.
    assert survival.log_rank(1 * (SCORE > 0), FOLLOWED, BY_COHORT)[0] < R["log_rank_by_cohort"]


@pytest.mark.parametrize(
    ("kind", "target"),
    [("odds", Classes(STUDY["ill"], ("well", "ill"))), ("hazards", FOLLOWED), ("slopes", Numbers(STUDY["level"]))],
)
def test_ratios_alone_and_adjusted(kind, target):
    covariates = np.column_stack([STUDY["age"], STUDY["male"]])
    age, (coefficient, error, p) = regression.ratios(SCORE, covariates, target, UNSEEN)[1][0], R[f"{kind}_alone"]
    limits = coefficient + np.array([0, -1, 1]) * error * (1.980272 if kind == "slopes" else Z)
    assert [age.value, *age.interval] == pytest.approx(limits if kind == "slopes" else np.exp(limits), rel=1e-4)
    assert age.p == pytest.approx(p, rel=1e-3)

    fit = regression.regress(np.column_stack([SCORE[0], covariates]), target, BY_COHORT.strata)
    expected = np.array(R[f"{kind}_adjusted"])
    assert fit.coefficients == pytest.approx(expected[:, 0], rel=1e-4)
    assert np.linalg.norm(fit.influence, axis=1) == pytest.approx(expected[:, 1], rel=1e-3)
    adjusted = np.array([pair[1].value for pair in regression.ratios(SCORE, covariates, target, BY_COHORT)])
    assert (adjusted if kind == "slopes" else np.log(adjusted)) == pytest.approx(expected[:, 0], rel=1e-4)


@pytest.mark.parametrize("target", [Classes(STUDY["event"], ("well", "ill")), FOLLOWED])
def test_an_infinite_or_redundant_ratio_is_none_and_spares_the_others(target):
    spared = ~FOLLOWED.events & (np.arange(120) < 30)
    covariates = np.column_stack([spared, STUDY["age"], STUDY["age"], np.ones(120)])
    score, rare, age, _, constant = regression.ratios(SCORE, covariates, target, UNSEEN)
    assert (rare, constant, age[1]) == ((None, None), (None, None), None)
    assert None not in (*score, age[0])


def test_the_calibration_of_probabilities():
    line = calibration.calibration(RISK, ILL, UNSEEN)
    assert middle_and_error(line.slope) == pytest.approx(R["calibration_slope"], rel=1e-4)
    assert middle_and_error(line.intercept) == pytest.approx(R["calibration_intercept"], rel=1e-4)


def test_the_calibration_of_survival():
    line = calibration.calibration_at(3, RISK, FOLLOWED, UNSEEN)
    assert middle_and_error(line.slope) == pytest.approx(R["calibration_slope_at_3"], rel=1e-4)
    assert np.mean((1 - RISK) ** np.exp(line.intercept.value)) == pytest.approx(R["survival_at_1_3_5"][1][0])


def test_holms_adjustment():
    assert comparisons.holm([0.01, 0.04, 0.03, 0.005, 0.5, 0.04]) == pytest.approx(R["holm"])


@pytest.mark.filterwarnings("ignore")
def test_net_benefit_is_that_of_dcurves():
    dcurves, thresholds = pytest.importorskip("dcurves"), [0.1, 0.25, 0.4]
    table = pd.DataFrame(STUDY)
    binary = dcurves.dca(table, "ill", ["risk"], thresholds).groupby("model")["net_benefit"]
    timed = dcurves.dca(table, "event", ["risk"], thresholds, time=3, time_to_outcome_col="time")
    for name, risks in (("risk", RISK), ("all", np.ones_like(RISK))):
        assert calibration.net_benefit(risks, ILL, thresholds) == pytest.approx(binary.get_group(name).to_numpy())
        expected = timed.loc[timed["model"] == name, "net_benefit"].to_numpy()
        assert calibration.net_benefit_at(3, risks, FOLLOWED, thresholds) == pytest.approx(expected)
