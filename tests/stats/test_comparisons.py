import numpy as np
import pytest

from annlang.plugin import Survival
from annlang.stats import accuracy, comparisons, discrimination
from annlang.stats.estimates import Design, difference


def folded(count, folds=10):
    return Design(np.arange(count), np.arange(count)[None] % folds)


def test_pairs_are_counted_as_by_looking_at_each():
    random = np.random.default_rng(0)
    for count in (7, 40, 90):
        times, risks = random.integers(12, size=count), random.integers(6, size=(3, count))
        events, folds = random.random(count) < 0.7, random.integers(2, size=(3, count))
        earlier = events[:, None] & ((times[:, None] < times) | ((times[:, None] == times) & ~events))
        pairs = earlier & (folds[:, :, None] == folds[:, None])
        right = pairs * (np.sign(risks[:, :, None] - risks[:, None]) + 1) / 2
        found = discrimination.concordance(risks, Survival(1.0 * times, events), Design(np.arange(count), folds))
        assert found.value == pytest.approx(np.mean(right.sum(axis=(1, 2)) / pairs.sum(axis=(1, 2))))


def test_the_auc_at_a_time_has_events_come_before_censoring():
    """At time 1, one of four is censored after the event. So the event at time 2 weighs 4 / 3."""
    survival = Survival(np.array([1.0, 1, 2, 3, 3]), np.array([True, False, True, False, False]))
    found = discrimination.auc_at(2, np.array([[5.0, 9, 0, 1, 1]]), survival, Design(np.arange(5)))
    assert found.value == pytest.approx(1 / (1 + 4 / 3))


def test_genes_gain_nothing_by_beating_covariates_that_are_worse_than_chance():
    values, noise = np.random.default_rng(4).normal(size=(2, 100))
    with_genes, without = (accuracy.r_squared(said[None], values, folded(100)) for said in (noise / 100, -values))
    added = comparisons.added_value(with_genes, without, 0)
    assert added.difference > 2
    assert added.p > 0.05
    assert added.interval[0] < 0


def test_p_agrees_with_the_interval():
    random, shown = np.random.default_rng(5), []
    for design in (folded(60), Design(np.arange(60) // 3), Design(np.arange(60), cohorts=np.arange(60) // 20)):
        for _ in range(40):
            ill = np.arange(60) % 2 == 0
            scores = random.normal(size=(2, 1, 60)) + random.uniform(-1, 2, (2, 1, 1)) * ill
            first, second = (discrimination.auc(one, ill, design) for one in scores)
            lead, added = difference(first, second), comparisons.added_value(first, second, 0.5)
            assert (lead.p < 0.05) == (lead.interval[0] > 0 or lead.interval[1] < 0)
            assert (added.p < 0.05) == (added.interval[0] > 0)
            shown.append(added.p < 0.05)
    assert 0.05 < np.mean(shown) < 0.5


def accuracies(right):
    return [lambda rows, own=own: own[rows].sum() / len(rows) for own in right]


def test_the_winner_among_equals_is_worth_what_each_is():
    random, best, corrected = np.random.default_rng(6), [], []
    for _ in range(25):
        right = random.random((20, 100)) < 0.7
        best.append(right.mean(axis=1).max())
        corrected.append(comparisons.winners_figure(accuracies(right), np.arange(100), random).value)
    assert np.mean(best) > 0.77
    assert np.mean(corrected) == pytest.approx(0.7, abs=0.015)


def test_a_clear_winner_keeps_its_figure():
    random = np.random.default_rng(7)
    right = random.random((3, 200)) < np.array([[0.9], [0.6], [0.6]])
    found = comparisons.winners_figure(accuracies(right), np.arange(200) // 2, random)
    assert found.value == pytest.approx(right[0].mean(), abs=0.005)
    assert found.interval[0] < 0.9 < found.interval[1]
