"""For one fixed model on unseen samples, the figures are the textbook's."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from annlang.plugin import Survival
from annlang.stats import distributions, numbers, prognosis, shares
from annlang.stats.scoring import Scoring

COUNT = 120
UNSEEN = Scoring(np.arange(COUNT), None)


def follow_up(tied):
    random = np.random.default_rng(1)
    risks = random.normal(size=COUNT).round(1)
    ends, losses = random.exponential(np.exp(-risks / 2)), random.exponential(2, COUNT)
    return risks, Survival(np.minimum(ends, losses).round(1 if tied else 9), ends < losses)


@pytest.mark.parametrize("freedom", [1, 1.5, 2, 3, 8, 45, 2000, 1e6])
def test_distributions_match_scipy(freedom):
    assert distributions.student_95(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-3)
    whole = min(int(freedom), 45)
    for value in (-1, 0, 0.4, 2, 6):
        assert distributions.student_tail(value, freedom) == pytest.approx(stats.t.sf(value, freedom), rel=2e-3)
        assert distributions.chi_squared_tail(9 * value, whole) == pytest.approx(stats.chi2.sf(9 * value, whole))


@pytest.mark.parametrize("mistakes", [0, 1, 30, COUNT])
def test_a_share_has_wilsons_interval(mistakes):
    found = shares.share(np.arange(COUNT)[None] < mistakes, UNSEEN)
    assert found.value == mistakes / COUNT
    assert found.interval == pytest.approx(stats.binomtest(mistakes, COUNT).proportion_ci(method="wilson"), abs=1e-6)


@pytest.mark.parametrize(("better", "worse"), [(4, 0), (6, 0), (12, 3), (9, 22), (5, 5)])
def test_two_stages_are_compared_as_by_the_sign_test(better, worse):
    rows = np.arange(COUNT)[None]
    found = shares.compare(rows < better, rows >= COUNT - worse, UNSEEN)
    assert (found.better, found.worse) == (better, worse)
    assert found.difference == pytest.approx((worse - better) / COUNT)
    assert found.p == pytest.approx(stats.binomtest(better, better + worse).pvalue, abs=0.011)


@pytest.mark.parametrize("classes", [2, 4])
def test_auc_matches_scikit_learn(classes):
    from sklearn.metrics import roc_auc_score

    random = np.random.default_rng(2)
    labels, votes = random.integers(classes, size=COUNT), random.dirichlet(np.ones(classes), COUNT)
    expected = roc_auc_score(labels, votes if classes > 2 else votes[:, 1], multi_class="ovr")
    assert shares.auc_gain(votes[None], votes[None], labels, UNSEEN).with_genes == pytest.approx(expected)


def test_figures_for_numbers_match_scikit_learn():
    from sklearn.metrics import mean_absolute_error, r2_score

    values, noise = np.random.default_rng(3).normal(size=(2, COUNT))
    rough, close = values + noise, values + noise / 2
    assert numbers.r_squared(close[None], values, UNSEEN).value == pytest.approx(r2_score(values, close))
    error = numbers.mean_absolute_error(close[None], values, UNSEEN)
    assert error.value == pytest.approx(mean_absolute_error(values, close))
    added = numbers.r_squared_gain(rough[None], close[None], values, UNSEEN)
    assert added.difference == pytest.approx(r2_score(values, close) - r2_score(values, rough))
    assert added.p < 0.001


@pytest.mark.parametrize("tied", [False, True])
def test_figures_for_follow_up_match_lifelines(tied):
    lifelines = pytest.importorskip("lifelines")
    risks, survival = follow_up(tied)
    times, events = survival.times, survival.events
    expected = lifelines.utils.concordance_index(times, -risks, events)
    assert prognosis.concordance(risks[None], survival, UNSEEN).value == pytest.approx(expected)

    at, free = prognosis.kaplan_meier(times, events)
    assert free == pytest.approx(lifelines.KaplanMeierFitter().fit(times, events).predict(at).to_numpy())

    for arms in (1 * (risks > 0), np.digitize(risks, [-0.5, 0.5])):
        test = lifelines.statistics.multivariate_logrank_test(times, arms, events)
        assert prognosis.log_rank(arms[None], survival, UNSEEN) == pytest.approx((test.test_statistic, test.p_value))

    table = pd.DataFrame({"time": times, "event": events, "high": risks > 0})
    cox = lifelines.CoxPHFitter().fit(table, "time", "event")
    ratio = prognosis.hazard_ratio(risks[None] > 0, survival, UNSEEN)
    assert ratio.value == pytest.approx(cox.hazard_ratios_.iloc[0], rel=1e-3)
    assert ratio.interval == pytest.approx(np.exp(cox.confidence_intervals_.iloc[0].to_numpy()), rel=1e-3)


def test_auc_at_a_time_matches_scikit_survival():
    metrics = pytest.importorskip("sksurv.metrics")
    risks, survival = follow_up(tied=False)
    records = np.rec.fromarrays([survival.events, survival.times])
    expected = metrics.cumulative_dynamic_auc(records, records, risks, [0.8])[0][0]
    assert prognosis.auc_at(0.8, risks[None], survival, UNSEEN).value == pytest.approx(expected)
