"""Stratified, grouped splits and shuffles. Groups are numbered from 0 without gaps."""

from typing import Literal

import numpy as np

from annlang.plugin import Indices, Mask

INNER_FOLDS = 5


def number(values: np.ndarray) -> Indices:
    """Number distinct values in order of first appearance, so that no split depends on how they are spelt."""
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def composition(labels: Indices, groups: Indices) -> Indices:
    """Groups x classes: how many samples."""
    counts = np.zeros((groups.max() + 1, labels.max() + 1), dtype=np.intp)
    np.add.at(counts, (groups, labels), 1)
    return counts


def possible_folds(wanted: int | Literal["loo"], labels: Indices, groups: Indices) -> int:
    """No more folds than the smallest class can reach. A class in a single group reaches one whatever is done."""
    if wanted == "loo":
        return int(groups.max()) + 1
    reach = (composition(labels, groups) > 0).sum(axis=0)
    return int(reach[reach > 1].min(initial=min(wanted, groups.max() + 1)))


def draw_folds(
    wanted: int | Literal["loo"], repeats: int, labels: Indices, groups: Indices, random: np.random.Generator
) -> Indices:
    """Repeats x samples: each sample's fold."""
    if wanted == "loo":
        return np.tile(groups, (repeats, 1))
    folds = possible_folds(wanted, labels, groups)
    labels = number(labels)
    if groups.max() + 1 < len(groups):
        return _place_groups(folds, repeats, composition(labels, groups), random)[:, groups]
    # Shuffle within each class, then deal the samples out like cards.
    order = np.argsort(labels + random.random((repeats, len(labels))), axis=1)
    dealt = np.empty_like(order)
    np.put_along_axis(dealt, order, np.arange(len(labels)) % folds, axis=1)
    return dealt


def _place_groups(folds: int, repeats: int, counts: Indices, random: np.random.Generator) -> Indices:
    """Large groups tend to go first, each to the fold that has least of its classes."""
    sizes = counts.sum(axis=1)
    shares = counts / counts.sum(axis=0)
    order = np.argsort(-sizes * random.uniform(1, 2, (repeats, len(sizes))), axis=1)
    held = np.zeros((repeats, folds, counts.shape[1]))
    filled = np.zeros((repeats, folds))
    placed = np.empty_like(order)
    every = np.arange(repeats)
    for group in order.T:
        crowding = np.einsum("rfc,rc->rf", held, shares[group])
        fold = (crowding + 1e-13 * filled).argmin(axis=1)  # ties go to the smallest fold
        placed[every, group] = fold
        held[every, fold] += shares[group]
        filled[every, fold] += sizes[group]
    return placed


def inner_folds(strata: Indices, groups: Indices, blocks: Indices, random: np.random.Generator) -> Indices:
    """Like the outer loop's: whole blocks under `validate by`, if the rest always has two groups of every stratum."""
    if np.ptp(blocks):
        folds = number(blocks) % (2 * INNER_FOLDS)
        rests = (~np.isin(groups, groups[folds == fold]) for fold in np.unique(folds))
        if all(len(set(groups[rest & (strata == one)])) > 1 for rest in rests for one in np.unique(strata)):
            return folds
    return draw_folds(INNER_FOLDS, 1, strata, groups, random)[0]


def draw_share(share: float, strata: Indices, groups: Indices, random: np.random.Generator) -> Mask:
    """A share of the groups of each stratum, and at least two. With the same generator, a larger share adds to it."""
    own = composition(strata, groups).argmax(axis=1)
    order, taken = random.permutation(len(own)), np.zeros(len(own), bool)
    for stratum in np.unique(own):
        members = order[own[order] == stratum]
        taken[members[: max(2, round(share * len(members)))]] = True
    return taken[groups]


def training_masks(folds: Indices) -> Mask:
    """Models x samples, with one model for each fold of each repeat."""
    return (folds[:, None, :] != np.arange(folds.max() + 1)[:, None]).reshape(-1, folds.shape[1])


def draw_holdout(size: int, labels: Indices, groups: Indices, random: np.random.Generator) -> Mask:
    """As near to `size` samples as whole groups allow, with each class in proportion."""
    counts = composition(number(labels), groups)
    exact = counts.sum(axis=0) * size / len(labels)
    room = np.floor(exact).astype(np.intp)
    room[np.argsort(room - exact, kind="stable")[: size - room.sum()]] += 1
    order = random.permutation(len(counts))
    taken = np.zeros(len(counts), bool)
    # First the groups that fit, then those that leave the classes nearer to their shares than before.
    for must_fit in (True, False):
        for group in order[~taken[order]]:
            left = room - counts[group]
            if (left >= 0).all() if must_fit else np.abs(left).sum() < np.abs(room).sum():
                taken[group] = True
                room -= counts[group]
    return taken[groups]


def shuffle_labels(labels: Indices, groups: Indices, blocks: Indices, random: np.random.Generator) -> Indices:
    """Groups of one class swap labels whole, within their block, and so do blocks of one class among themselves.

    A group of mixed classes shuffles its own labels.
    """
    within_groups = _shuffle_within(labels, groups, random)
    within_blocks = _swap_pure(within_groups, groups, blocks, random)
    return _swap_pure(within_blocks, blocks, np.zeros_like(blocks), random)


def _swap_pure(labels: Indices, units: Indices, sets: Indices, random: np.random.Generator) -> Indices:
    counts = composition(labels, units)
    pure = (counts > 0).sum(axis=1) == 1
    unit_labels = counts.argmax(axis=1)
    unit_sets = np.empty(len(counts), np.intp)
    unit_sets[units] = sets
    unit_labels[pure] = _shuffle_within(unit_labels[pure], unit_sets[pure], random)
    return np.where(pure[units], unit_labels[units], labels)


def _shuffle_within(values: Indices, sets: Indices, random: np.random.Generator) -> Indices:
    shuffled = np.empty_like(values)
    shuffled[np.argsort(sets, kind="stable")] = values[np.argsort(sets + random.random(len(sets)))]
    return shuffled
