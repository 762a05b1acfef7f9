"""What folds, repeats, groups and cohorts do to a figure."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr

from annlang.plugin import Survival
from annlang.stats import accuracy, discrimination, regression
from annlang.stats.estimates import Design, difference, estimate
from annlang.stats.survival import log_rank


def folded(count, folds=10, repeats=1):
    return Design(np.arange(count), np.tile(np.arange(count) % folds, (repeats, 1)))


def share(hits, design):
    return estimate(accuracy.proportion(hits, design))


def width(found):
    return found.interval[1] - found.interval[0]


def statistics(scores, labels, values, survival, design):
    return [
        *vars(accuracy.rates(scores > 0, labels == 1, design)).values(),
        discrimination.auc(scores, labels == 1, design),
        accuracy.r_squared(scores, values, design),
        accuracy.mean_absolute_error(scores, values, design),
        discrimination.concordance(scores, survival, design),
        discrimination.auc_at(1, scores, survival, design),
    ]


def every_figure(first, second, labels, values, survival, design):
    """Each as its value and limits, but for the log-rank test."""
    ones, others = (statistics(scores, labels, values, survival, design) for scores in (first, second))
    found = [*map(estimate, filter(None, others)), regression.hazard_ratio(second > 0, survival, design)]
    gaps = [difference(one, other) for one, other in zip(ones, others, strict=True) if one and other]
    figures = [(one.value, *one.interval) for one in found if one] + [(one.difference, *one.interval) for one in gaps]
    return np.array(figures), log_rank(1 * (second > 0), survival, design)


@pytest.mark.parametrize("shift", [0, 0.8])
def test_the_interval_covers_the_final_models_error_where_the_textbooks_does_not(shift):
    random, design, labels = np.random.default_rng(0), folded(50), np.arange(50) // 25
    means = np.where(np.arange(200) < 10, shift / 2, 0)
    signs = 2 * labels - 1
    training = np.vstack([design.folds != np.c_[:10], np.ones(50)])
    covered = []
    for _ in range(400):
        values = random.normal(size=(50, 200)) + np.outer(signs, means)
        weights = (training * signs) @ values
        weights *= np.abs(weights) >= np.sort(np.abs(weights))[:, [-10]]
        wrong = np.sum(weights[design.folds] * values, axis=2) * signs < 0
        truth = ndtr(-weights[-1] @ means / np.linalg.norm(weights[-1]))
        intervals = [share(wrong, how).interval for how in (design, Design(design.groups))]
        covered.append([low <= truth <= high for low, high in intervals])
    corrected, textbook = np.mean(covered, axis=0)
    assert textbook < 0.9
    assert 0.94 < corrected < 0.995


@pytest.mark.parametrize(("copies", "repeats"), [(3, 1), (1, 4)])
def test_exact_replicates_and_repeats_add_nothing(copies, repeats):
    random = np.random.default_rng(1)
    first, second, values = random.normal(size=(3, 200))
    labels, survival = 1 * (values > 0), Survival(random.exponential(size=200), random.random(200) < 0.7)
    rows, design = np.repeat(np.arange(200), copies), folded(200, 4)
    once = every_figure(first[None], second[None], labels, values, survival, design)
    scores = (np.tile(scores[rows], (repeats, 1)) for scores in (first, second))
    again = every_figure(*scores, labels[rows], values[rows], survival.take(rows), folded(200, 4, repeats).take(rows))
    assert again[0] == pytest.approx(once[0], rel=0.03, abs=0.005)
    assert again[1] == pytest.approx(once[1], rel=0.05)


def test_repeats_that_disagree_narrow_the_interval():
    wrong = np.random.default_rng(2).random((5, 100)) < 0.3
    same = np.tile(np.arange(100) < 100 * wrong.mean(), (5, 1))
    assert width(share(wrong, folded(100, 5, 5))) < 0.85 * width(share(same, folded(100, 5, 5)))


def test_a_cut_off_from_few_patients_leaves_the_other_class_unsure_however_large_it_is():
    """By simulation: cut-offs that find 90% of 40 patients, for normal scores 2 standard deviations apart."""
    cut_offs = np.quantile(np.random.default_rng(0).normal(2, 1, (4000, 40)), 0.1, axis=1)
    positive = np.arange(20_000) < 40
    called = np.where(positive, np.arange(20_000) < 36, np.arange(20_000) % 100 >= 76)[None]
    design = replace(folded(20_000), cut_off_error=accuracy.cut_off_error(0.9, 40))
    assert width(estimate(accuracy.rates(called, positive, folded(20_000)).specificity)) < 0.03
    found = estimate(accuracy.rates(called, positive, design).specificity)
    assert width(found) == pytest.approx(np.ptp(np.quantile(ndtr(cut_offs), [0.025, 0.975])), rel=0.1)


def test_a_perfect_auc_has_an_interval_like_its_neighbours_and_its_errors():
    scores, positive = np.arange(80.0)[None], np.arange(80) >= 40
    one_swap = np.where(np.arange(80) == 39, 40.5, scores)
    perfect, nearly = (estimate(discrimination.auc(one, positive, folded(80))) for one in (scores, one_swap))
    assert perfect.interval[0] == pytest.approx(1 - share(scores < 0, folded(80)).interval[1])
    assert perfect.interval[0] == pytest.approx(nearly.interval[0], abs=0.01)


def test_cohorts_that_disagree_widen_the_interval():
    cohorts = Design(np.arange(600), np.arange(600)[None] // 150, np.arange(600) // 150)
    even, lopsided = np.arange(600)[None] % 8 == 0, np.arange(600)[None] < 75
    assert width(share(even, cohorts)) < 0.15
    assert share(lopsided, cohorts).interval[1] > 0.35


def test_the_level_of_a_folds_scores_does_not_count():
    design, times = folded(60, 5), np.arange(60.0)
    risks = -times + 1000 * design.folds
    assert discrimination.concordance(risks, Survival(times, times >= 0), design).value == 1
    assert discrimination.auc(risks, times < 30, design, within_folds=True).value == 1


def test_leaving_one_out_pools_the_pairs():
    times = np.arange(20.0)
    assert discrimination.concordance(-times[None], Survival(times, times >= 0), folded(20, 20)).value == 1


def test_a_cohorts_outlook_is_not_credited_to_the_risk_groups():
    random, cohorts = np.random.default_rng(3), np.arange(400) // 200
    survival = Survival(random.exponential(size=400) / 10**cohorts, np.ones(400, bool))
    high = random.random((1, 400)) < 0.1 + 0.8 * cohorts
    design = Design(np.arange(400), cohorts[None], cohorts)
    assert log_rank(1 * high, survival, Design(design.groups))[1] < 1e-9
    assert log_rank(1 * high, survival, design)[1] > 0.05


def test_the_log_rank_test_agrees_with_the_hazard_ratio_where_one_cohort_is_nearly_all_of_one_group():
    random, cohorts = np.random.default_rng(0), np.arange(200) // 100
    high = np.where(cohorts == 0, np.arange(200) % 2 == 0, np.arange(200) % 50 == 0)[None]
    survival = Survival(random.exponential(np.where(high[0], 0.4, 1)), np.ones(200, bool))
    design = Design(np.arange(200), cohorts[None], cohorts)
    assert regression.hazard_ratio(high, survival, design).interval[0] > 1.2
    assert log_rank(1 * high, survival, design)[1] < 0.01


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [1, 2, 3, 8])
def test_degenerate_input_gives_a_finite_figure_or_none(count):
    ramp = np.arange(count)
    shapes = [0 * ramp, 0 * ramp + 1, ramp, ramp % 2]
    designs = [Design(0 * ramp), folded(count, count), Design(ramp, ramp[None] % 2, ramp % 2)]
    for scores, times, events, design in itertools.product(shapes, shapes[::2], shapes, designs):
        survival = Survival(1.0 * times, events > 0)
        figures = every_figure(0.0 * scores[None], scores[None] - 0.5, 1 * (events > 0), 1.0 * times, survival, design)
        value, low, high = figures[0].T
        assert np.isfinite(figures[0]).all()
        assert ((low <= value + 1e-9) & (value <= high + 1e-9)).all()
        assert figures[1] is None or 0 <= figures[1][1] <= 1
