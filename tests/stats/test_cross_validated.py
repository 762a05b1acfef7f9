"""What folds, repeats, groups and cohorts do to a figure."""

import dataclasses
import itertools

import numpy as np
import pytest
from scipy.special import ndtr

from annlang.plugin import Survival
from annlang.stats import numbers, prognosis, shares
from annlang.stats.scoring import Scoring


def folded(count, folds=10, repeats=1):
    return Scoring(np.arange(count), np.tile(np.arange(count) % folds, (repeats, 1)))


def width(estimate):
    return estimate.interval[1] - estimate.interval[0]


def every_figure(first, second, labels, values, survival, scoring):
    votes = [np.stack([-scores, scores], axis=2) for scores in (first, second)]
    return [
        shares.share((second > 0) != labels, scoring),
        shares.compare((first > 0) != labels, (second > 0) != labels, scoring),
        shares.auc_gain(*votes, labels, scoring),
        numbers.r_squared(second, values, scoring),
        numbers.mean_absolute_error(second, values, scoring),
        numbers.r_squared_gain(first, second, values, scoring),
        prognosis.concordance(second, survival, scoring),
        prognosis.auc_at(1, second, survival, scoring),
        prognosis.hazard_ratio(second > 0, survival, scoring),
        prognosis.log_rank(1 * (second > 0), survival, scoring),
        prognosis.concordance_gain(first, second, survival, scoring),
        prognosis.compare_risks(first, second, survival, scoring),
    ]


def flat(figure):
    return np.hstack(figure if isinstance(figure, tuple) else dataclasses.astuple(figure))


@pytest.mark.parametrize("shift", [0, 0.8])
def test_the_interval_covers_the_final_models_error_where_the_textbooks_does_not(shift):
    random, scoring, labels = np.random.default_rng(0), folded(50), np.arange(50) // 25
    means = np.where(np.arange(200) < 10, shift / 2, 0)
    signs = 2 * labels - 1
    training = np.vstack([scoring.folds != np.c_[:10], np.ones(50)])
    covered = []
    for _ in range(400):
        values = random.normal(size=(50, 200)) + np.outer(signs, means)
        weights = (training * signs) @ values
        weights *= np.abs(weights) >= np.sort(np.abs(weights))[:, [-10]]
        wrong = np.sum(weights[scoring.folds] * values, axis=2) * signs < 0
        truth = ndtr(-weights[-1] @ means / np.linalg.norm(weights[-1]))
        intervals = [shares.share(wrong, how).interval for how in (scoring, Scoring(scoring.groups, None))]
        covered.append([low <= truth <= high for low, high in intervals])
    corrected, textbook = np.mean(covered, axis=0)
    assert textbook < 0.9
    assert 0.94 < corrected < 0.995


@pytest.mark.parametrize(("copies", "repeats"), [(3, 1), (1, 4)])
def test_exact_replicates_and_repeats_add_nothing(copies, repeats):
    random = np.random.default_rng(1)
    first, second, values = random.normal(size=(3, 200))
    labels, survival = 1 * (values > 0), Survival(random.exponential(size=200), random.random(200) < 0.7)
    rows, scoring = np.repeat(np.arange(200), copies), folded(200, 4)
    once = every_figure(first[None], second[None], labels, values, survival, scoring)
    scores = (np.tile(scores[rows], (repeats, 1)) for scores in (first, second))
    again = every_figure(*scores, labels[rows], values[rows], survival.take(rows), folded(200, 4, repeats).take(rows))
    for expected, found in zip(once, again, strict=True):
        assert flat(found) == pytest.approx(flat(expected), rel=0.05, abs=0.005)


def test_repeats_that_disagree_narrow_the_interval():
    wrong = np.random.default_rng(2).random((5, 100)) < 0.3
    same = np.tile(np.arange(100) < 100 * wrong.mean(), (5, 1))
    assert width(shares.share(wrong, folded(100, 5, 5))) < 0.85 * width(shares.share(same, folded(100, 5, 5)))


def test_a_cut_off_from_few_patients_leaves_the_other_class_unsure_however_large_it_is():
    aimed, right = np.arange(2000) < 20, np.arange(2000)[None] % 7 < 5
    plain, cut = folded(2000), folded(2000).with_cut_off(aimed, 0.9)
    assert width(shares.share(right[:, ~aimed], plain.take(~aimed))) < 0.1
    assert width(shares.share(right[:, ~aimed], cut.take(~aimed))) > 0.4


def test_few_folds_leave_room_for_a_better_final_model():
    values, noise = np.random.default_rng(5).normal(size=(2, 2000))
    two, ten = (numbers.r_squared((values + noise / 2)[None], values, folded(2000, folds)) for folds in (2, 10))
    assert two.interval[1] > ten.interval[1] + 0.1
    two, ten = (shares.share(noise[None] > 1, folded(2000, folds)) for folds in (2, 10))
    assert two.interval[0] < ten.interval[0] / 2


def test_cohorts_that_disagree_widen_the_interval():
    cohorts = Scoring(np.arange(600), np.arange(600)[None] // 150, by_cohort=True)
    even, lopsided = np.arange(600)[None] % 8 == 0, np.arange(600)[None] < 75
    assert width(shares.share(even, cohorts)) < 0.15
    assert shares.share(lopsided, cohorts).interval[1] > 0.4


def test_the_level_of_a_folds_scores_does_not_count():
    scoring, times = folded(60, 5), np.arange(60.0)
    risks = -times + 1000 * scoring.folds
    assert prognosis.concordance(risks, Survival(times, times >= 0), scoring).value == 1
    votes = np.stack([-risks, risks], axis=2)
    assert shares.auc_gain(votes, votes, 1 * (times < 30), scoring).with_genes == 1


def test_leaving_one_out_pools_the_pairs():
    times = np.arange(20.0)
    assert prognosis.concordance(-times[None], Survival(times, times >= 0), folded(20, 20)).value == 1


def test_a_cohorts_outlook_is_not_credited_to_the_risk_groups():
    random, cohorts = np.random.default_rng(3), np.arange(400) // 200
    survival = Survival(random.exponential(size=400) / 10**cohorts, np.ones(400, bool))
    high = random.random((1, 400)) < 0.1 + 0.8 * cohorts
    scoring = Scoring(np.arange(400), cohorts[None], by_cohort=True)
    assert prognosis.log_rank(1 * high, survival, Scoring(scoring.groups, None))[1] < 1e-9
    assert prognosis.log_rank(1 * high, survival, scoring)[1] > 0.05


def test_genes_gain_nothing_by_beating_covariates_that_are_worse_than_chance():
    values, noise = np.random.default_rng(4).normal(size=(2, 100))
    added = numbers.r_squared_gain(-values[None], noise[None] / 100, values, folded(100))
    assert added.difference > 2
    assert added.p > 0.05
    assert added.interval[0] < 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [1, 2, 3, 8])
def test_degenerate_input_gives_a_finite_figure_or_none(count):
    ramp = np.arange(count)
    shapes = [0 * ramp, 0 * ramp + 1, ramp, ramp % 2]
    scorings = [Scoring(0 * ramp, None), folded(count, count), Scoring(ramp, ramp[None] % 2, by_cohort=True)]
    for scores, times, events, scoring in itertools.product(shapes, shapes[::2], shapes, scorings):
        survival = Survival(1.0 * times, events > 0)
        figures = every_figure(0.0 * scores[None], scores[None] - 0.5, 1 * (events > 0), 1.0 * times, survival, scoring)
        for figure in filter(None, figures):
            assert np.isfinite(flat(figure)).all()
            assert 0 <= getattr(figure, "p", 0) <= 1
            if hasattr(figure, "value"):
                assert figure.interval[0] <= figure.value <= figure.interval[1]
