import numpy as np
import pytest

from annlang.stats.splits import composition, draw_folds, draw_holdout, number, shuffle_labels, training_masks


def cohort(seed, grouped):
    random = np.random.default_rng(seed)
    labels = random.permutation(np.repeat(np.arange(3), random.integers(6, 30, 3)))
    # Groups of up to three, mostly of one class.
    groups = number(labels * 100 + random.integers(0, 12, len(labels))) if grouped else np.arange(len(labels))
    return labels, groups, random


@pytest.mark.parametrize("seed", range(10))
def test_plain_folds_are_even_in_size_and_in_each_class(seed):
    labels, groups, random = cohort(seed, grouped=False)
    folds = draw_folds(5, 3, labels, groups, random)
    for repeat in folds:
        counts = composition(labels, repeat)
        assert np.ptp(counts, axis=0).max() <= 1
        assert np.ptp(counts.sum(axis=1)) <= 1
    assert len({tuple(repeat) for repeat in folds}) == 3
    assert ((~training_masks(folds)).sum(axis=0) == 3).all()


@pytest.mark.parametrize("seed", range(10))
def test_groups_stay_whole_and_every_fold_gets_every_class(seed):
    labels, groups, random = cohort(seed, grouped=True)
    for repeat in draw_folds(4, 3, labels, groups, random):
        assert ((composition(repeat, groups) > 0).sum(axis=1) == 1).all()
        assert composition(labels, repeat).min() > 0


def test_a_small_class_means_fewer_folds():
    labels = np.repeat([0, 1], [30, 4])
    assert draw_folds(10, 1, labels, np.arange(34), np.random.default_rng(0)).max() == 3


def test_folds_do_not_depend_on_the_order_of_the_classes():
    labels, groups, _ = cohort(0, grouped=False)
    first, second = (draw_folds(5, 1, coded, groups, np.random.default_rng(1)) for coded in (labels, 2 - labels))
    assert (first == second).all()


@pytest.mark.parametrize("seed", range(10))
def test_a_holdout_is_stratified_and_takes_whole_groups(seed):
    labels, groups, random = cohort(seed, grouped=False)
    held = draw_holdout(11, labels, groups, random)
    assert held.sum() == 11
    assert np.abs(np.bincount(labels[held], minlength=3) - np.bincount(labels) * 11 / len(labels)).max() < 1
    labels, groups, random = cohort(seed, grouped=True)
    held = draw_holdout(11, labels, groups, random)
    assert not set(groups[held]) & set(groups[~held])
    assert abs(held.sum() - 11) <= 3


def test_shuffles_move_pure_groups_whole_and_stay_inside_mixed_groups_and_blocks():
    groups = np.repeat(np.arange(12), 2)
    labels = np.array([0, 0, 1, 1] * 3 + [0, 0] * 3 + [0, 1] * 3)
    blocks = (groups >= 6).astype(int)
    random = np.random.default_rng(0)
    pairs = np.array([shuffle_labels(labels, groups, blocks, random).reshape(12, 2) for _ in range(50)])
    assert (pairs[:, :6, 0] == pairs[:, :6, 1]).all()
    assert (pairs[:, :6].sum(axis=(1, 2)) == 6).all()
    assert not pairs[:, 6:9].any()
    assert (pairs[:, 9:].sum(axis=2) == 1).all()
    assert (pairs[:, [*range(6), 9, 10, 11], 0].std(axis=0) > 0).all()


def test_blocks_of_one_class_swap_their_labels_whole():
    blocks, random = np.repeat(np.arange(6), 3), np.random.default_rng(0)
    found = np.array([shuffle_labels(blocks % 2, np.arange(18), blocks, random).reshape(6, 3) for _ in range(20)])
    assert (found.std(axis=2) == 0).all()
    assert (found.std(axis=0) > 0).all()
