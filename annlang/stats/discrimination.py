"""The share of pairs of samples that scores put in the right order: the AUC, the concordance and the AUC at a time.

Each is None where there are no pairs to compare. A tie counts half. With cohorts, each is the mean of the cohorts' own
figures, weighted by their sizes.
"""

from dataclasses import dataclass, replace

import numpy as np

from annlang.plugin import Floats, Indices, Mask, Survival
from annlang.plugin.matrices import running_sums
from annlang.stats.estimates import Design, Statistic
from annlang.stats.survival import chance_uncensored

HEADROOM = 1.25


@dataclass(frozen=True, eq=False)
class _Order:
    """A sample should score higher than any of a later place. Such a pair counts by the earlier sample's weight."""

    places: Indices
    weights: Floats


def auc(scores: Floats, positive: Mask, design: Design, *, within_folds: bool = False) -> Statistic | None:
    """With DeLong's variance."""
    found = _ordered_share(scores, _Order(np.where(positive, 0, 1), positive.astype(float)), design, within_folds)
    if found is None:
        return None
    sizes = np.where(positive, positive.sum(), np.sum(~positive))
    return replace(found, influence=found.influence * np.sqrt(sizes / np.maximum(sizes - 1, 1)))


def auc_of_votes(votes: Floats, labels: Indices, design: Design, *, within_folds: bool = False) -> Statistic | None:
    """Votes are repeats x samples x classes. With more than two classes, the mean over each against the rest."""
    judged = [1] if votes.shape[2] == 2 else np.unique(labels)
    each = (auc(votes[..., label], labels == label, design, within_folds=within_folds) for label in judged)
    if not (areas := [area for area in each if area]):
        return None
    value, influence = np.mean([area.value for area in areas]), np.mean([area.influence for area in areas], axis=0)
    trials = float(np.mean([area.trials for area in areas]))
    return replace(areas[0], value=float(value), influence=influence, trials=trials)


def concordance(risks: Floats, survival: Survival, design: Design) -> Statistic | None:
    """Harrell's C: how often the sample whose event came first had the higher risk.

    A sample censored at the time of an event outlived it.
    """
    places = 2 * np.unique(survival.times, return_inverse=True)[1] + ~survival.events
    return _ordered_share(risks, _Order(places, survival.events.astype(float)), design, within_folds=True)


def auc_at(time: float, risks: Floats, survival: Survival, design: Design) -> Statistic | None:
    """Those with the event by `time` against those followed beyond it, with inverse censoring weights (Uno 2007)."""
    weights = np.empty(len(survival.times))
    for rows in design.strata:
        weights[rows] = 1 / chance_uncensored(survival.take(rows))
    cases, controls = survival.events & (survival.times <= time), survival.times > time
    # Those censored before the time share the cases' place, with no weight, and so are in no pair.
    return _ordered_share(risks, _Order(controls.astype(np.intp), weights * cases), design, within_folds=True)


def compares_within_folds(design: Design) -> bool:
    """Different folds' models score on different scales, so pairs are kept within folds that have room for them."""
    return design.folds is not None and len(np.unique(design.groups)) >= 2 * len(np.unique(design.folds))


def _ordered_share(scores: Floats, order: _Order, design: Design, within_folds: bool) -> Statistic | None:
    if not scores.size:
        return None
    choices = [np.zeros(scores.shape, np.intp)]
    if within_folds and design.folds is not None and compares_within_folds(design):
        choices.insert(0, np.broadcast_to(design.folds, scores.shape))
    for strata in (design.strata, Design(design.groups).strata):
        for folds in choices:
            if found := _mean_over(strata, scores, order, folds):
                sides = order.weights > 0, order.places > order.places.min()
                high, low = (len(np.unique(design.groups[side])) for side in sides)
                # What Newcombe's variance of an AUC comes to near 1.
                trials = min(4 * high * low / (high + low), high * low, len(np.unique(design.groups)))
                return Statistic(*found, design, "proportion", trials=trials, headroom=HEADROOM)
    return None


def _mean_over(strata: list[Indices], scores: Floats, order: _Order, folds: Indices) -> tuple[float, Floats] | None:
    """The value and the influences. A stratum without pairs is left out."""
    shares, influence = np.full(scores.shape[1], np.nan), np.zeros(scores.shape)
    for rows in strata:
        right, pairs = _count_pairs(scores[:, rows], order.places[rows], order.weights[rows], folds[:, rows])
        totals = pairs.sum(axis=1, keepdims=True)
        if totals.all():
            by_repeat = right.sum(axis=1, keepdims=True) / totals
            shares[rows] = by_repeat.mean()
            influence[:, rows] = len(rows) * 2 * (right - by_repeat * pairs) / totals
    counted = ~np.isnan(shares)
    if not counted.any():
        return None
    value = float(np.clip(shares[counted].mean(), 0, 1))
    return value, (influence + np.nan_to_num(shares - value)) / counted.sum()


def _count_pairs(scores: Floats, places: Indices, weights: Floats, folds: Indices) -> tuple[Floats, Floats]:
    """For each sample, the weight of its pairs that are in order, and of all its pairs, in O(n log n).

    Two places first differ at one binary digit. So each digit, from the highest, counts the pairs between the earlier
    and the later half of every block of places, and then splits the blocks, which stay sorted by score (a radix sort).
    """
    repeats, shape = len(scores), scores.shape
    sets = (folds + (folds.max(initial=0) + 1) * np.arange(repeats)[:, None]).ravel()
    scores, places, weights = scores.ravel(), _ranks_within(sets, np.tile(places, repeats)), np.tile(weights, repeats)
    digits = int(places.max(initial=0)).bit_length()
    places += sets << digits  # no block then spans two sets
    right, pairs = np.zeros((2, len(scores)))
    order = np.lexsort((scores, sets))
    for digit in reversed(range(digits)):
        halves, ordered = places[order] >> digit, scores[order]
        later, blocks = (halves & 1).astype(bool), halves >> 1
        new_block = blocks[1:] != blocks[:-1]
        start, end = _runs(new_block)
        tie_start, tie_end = _runs(new_block | (ordered[1:] != ordered[:-1]))
        leading = np.where(later, 0, weights[order])
        followers, leaders = running_sums(later), running_sums(leading)
        lower = (followers[tie_start] + followers[tie_end]) / 2 - followers[start]
        higher = leaders[end] - (leaders[tie_start] + leaders[tie_end]) / 2
        right[order] += np.where(later, higher, leading * lower)
        pairs[order] += np.where(later, leaders[end] - leaders[start], leading * (followers[end] - followers[start]))
        order = np.concatenate([order[~later], order[later]])
    return right.reshape(shape), pairs.reshape(shape)


def _ranks_within(sets: Indices, places: Indices) -> Indices:
    """From 0 in each set, without gaps: a small fold then needs few digits."""
    span = places.max(initial=0) + 1
    distinct, ranks = np.unique(sets * span + places, return_inverse=True)
    return ranks - np.searchsorted(distinct, span * np.arange(sets.max(initial=0) + 1))[sets]


def _runs(breaks: Mask) -> tuple[Indices, Indices]:
    """For each position, where its run starts and ends. `breaks` marks the gaps between neighbours that part runs."""
    edges = np.concatenate([[0], np.flatnonzero(breaks) + 1, [len(breaks) + 1]])
    lengths = edges[1:] - edges[:-1]
    return edges[:-1].repeat(lengths), edges[1:].repeat(lengths)
