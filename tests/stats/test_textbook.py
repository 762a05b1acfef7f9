"""For one fixed model on unseen samples, the figures are the textbook's."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from annlang.plugin import Survival
from annlang.stats import accuracy, discrimination, regression
from annlang.stats.estimates import Design, estimate, standard_error
from annlang.stats.survival import kaplan_meier, log_rank

COUNT = 120
UNSEEN = Design(np.arange(COUNT))


def follow_up(tied):
    random = np.random.default_rng(1)
    risks = random.normal(size=COUNT).round(1)
    ends, losses = random.exponential(np.exp(-risks / 2)), random.exponential(2, COUNT)
    return risks, Survival(np.minimum(ends, losses).round(1 if tied else 9), ends < losses)


@pytest.mark.parametrize("mistakes", [0, 1, 30, COUNT])
def test_a_share_has_wilsons_interval(mistakes):
    found = estimate(accuracy.proportion(np.arange(COUNT)[None] < mistakes, UNSEEN))
    assert found.value == mistakes / COUNT
    assert found.interval == pytest.approx(stats.binomtest(mistakes, COUNT).proportion_ci(method="wilson"), abs=1e-6)


def test_predictive_values_have_wilsons_interval_or_at_a_stated_prevalence_mercaldos_variance():
    positive, called = np.arange(COUNT) < 40, (np.arange(COUNT) >= 8) & (np.arange(COUNT) < 52)
    own = accuracy.rates(called[None], positive, UNSEEN)
    for rate, right, total in ((own.positive_predictive_value, 32, 44), (own.negative_predictive_value, 68, 76)):
        assert estimate(rate).interval == pytest.approx(stats.binomtest(right, total).proportion_ci(method="wilson"))
    rare = accuracy.rates(called[None], positive, UNSEEN, prevalence=0.05).positive_predictive_value
    assert rare.value == pytest.approx(0.05 * 0.8 / (0.05 * 0.8 + 0.95 * 0.15))
    logit_variance = 0.2 / 0.8 / 40 + 0.85 / 0.15 / 80
    assert standard_error(rare) == pytest.approx(rare.value * (1 - rare.value) * logit_variance**0.5)


@pytest.mark.parametrize("classes", [2, 4])
def test_auc_matches_scikit_learn(classes):
    from sklearn.metrics import roc_auc_score

    random = np.random.default_rng(2)
    labels, votes = random.integers(classes, size=COUNT), random.dirichlet(np.ones(classes), COUNT)
    expected = roc_auc_score(labels, votes if classes > 2 else votes[:, 1], multi_class="ovr")
    assert discrimination.auc_of_votes(votes[None], labels, UNSEEN).value == pytest.approx(expected)


def test_figures_for_numbers_match_scikit_learn():
    from sklearn.metrics import mean_absolute_error, r2_score

    values, noise = np.random.default_rng(3).normal(size=(2, COUNT))
    close = values + noise / 2
    assert accuracy.r_squared(close[None], values, UNSEEN).value == pytest.approx(r2_score(values, close))
    error = accuracy.mean_absolute_error(close[None], values, UNSEEN)
    assert error.value == pytest.approx(mean_absolute_error(values, close))


@pytest.mark.parametrize("tied", [False, True])
def test_figures_for_follow_up_match_lifelines(tied):
    lifelines = pytest.importorskip("lifelines")
    risks, survival = follow_up(tied)
    times, events = survival.times, survival.events
    expected = lifelines.utils.concordance_index(times, -risks, events)
    assert discrimination.concordance(risks[None], survival, UNSEEN).value == pytest.approx(expected)

    curve = kaplan_meier(survival)
    assert curve.survival == pytest.approx(
        lifelines.KaplanMeierFitter().fit(times, events).predict(curve.times).to_numpy()
    )

    for arms in (1 * (risks > 0), np.digitize(risks, [-0.5, 0.5])):
        test = lifelines.statistics.multivariate_logrank_test(times, arms, events)
        assert log_rank(arms[None], survival, UNSEEN) == pytest.approx((test.test_statistic, test.p_value))

    table = pd.DataFrame({"time": times, "event": events, "high": risks > 0})
    cox = lifelines.CoxPHFitter().fit(table, "time", "event")
    ratio = regression.hazard_ratio(risks[None] > 0, survival, UNSEEN)
    assert ratio.value == pytest.approx(cox.hazard_ratios_.iloc[0], rel=1e-3)
    assert ratio.interval == pytest.approx(np.exp(cox.confidence_intervals_.iloc[0].to_numpy()), rel=1e-3)


def test_auc_at_a_time_matches_scikit_survival():
    metrics = pytest.importorskip("sksurv.metrics")
    risks, survival = follow_up(tied=False)
    records = np.rec.fromarrays([survival.events, survival.times])
    expected = metrics.cumulative_dynamic_auc(records, records, risks, [0.8])[0][0]
    assert discrimination.auc_at(0.8, risks[None], survival, UNSEEN).value == pytest.approx(expected)
