"""The share of pairs of samples that scores put in the right order: the AUC and the concordance."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Floats, Indices
from annlang.stats.scoring import Scoring
from annlang.stats.uncertainty import Figure

_PAIRS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Order:
    """A sample should score higher than any of a later place. Such a pair counts by the earlier sample's weight."""

    places: Indices
    weights: Floats


@dataclass(frozen=True, eq=False)
class Pairs:
    """Repeats x samples: each sample's pairs, and how many of them are in order. A tie counts half."""

    right: Floats
    count: Floats
    cross_validated: bool

    def share(self) -> Figure:
        total = self.count.sum(axis=1).mean()
        value = float(self.right.sum(axis=1).mean() / total)
        influence = 2 * (self.right - value * self.count) / total
        if not self.cross_validated:
            return Figure(value, influence)
        # The influences' squares hold each pair's own variance twice. In small folds that is too much to inflate.
        twice = 2 * value * (1 - value) / total / max(np.sum(influence**2) / len(influence), 1e-12)
        return Figure(value, influence * np.sqrt(max(1 - twice, 0.5)))


def count_pairs(scores: Floats, order: Order, scoring: Scoring) -> Pairs | None:
    """Within folds, because scores from different models are not on one scale; pooled if the folds are too small."""
    roomy = scoring.by_cohort or len(np.unique(scoring.groups)) >= 2 * scoring.fold_count
    for folds in (scoring.folds if roomy else None, np.zeros(scores.shape, np.intp)):
        if folds is not None:
            right, count = _count(scores, order, folds)
            if count.any():
                return Pairs(right, count, scoring.folds is not None)
    return None


def _count(scores: Floats, order: Order, folds: Indices) -> tuple[Floats, Floats]:
    right, count = np.zeros(scores.shape), np.zeros(scores.shape)
    for repeat, (score, assigned) in enumerate(zip(scores, folds, strict=True)):
        for fold in np.unique(assigned):
            rows = np.flatnonzero(assigned == fold)
            leading = rows[order.weights[rows] > 0]
            for some in np.array_split(leading, 1 + len(leading) * len(rows) // _PAIRS_AT_ONCE):
                pairs = (order.places[some, None] < order.places[rows]) * order.weights[some, None]
                ordered = pairs * (np.sign(score[some, None] - score[rows]) + 1) / 2
                for tally, table in ((count, pairs), (right, ordered)):
                    tally[repeat, some] += table.sum(axis=1)
                    tally[repeat, rows] += table.sum(axis=0)
    return right, count
