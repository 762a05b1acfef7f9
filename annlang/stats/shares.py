"""Figures for classes, with intervals and p-values."""

import numpy as np

from annlang.plugin import Floats, Indices, Mask
from annlang.stats.pairs import Order, count_pairs
from annlang.stats.scoring import Difference, Estimate, Gain, Scoring
from annlang.stats.uncertainty import Figure, bounded, contrast, gain, mean_of


def share(hits: Mask, scoring: Scoring) -> Estimate:
    """The error; or, on the samples of one class, the sensitivity or the specificity."""
    if hits.size == 0:
        return Estimate(0.0, (0.0, 1.0))
    sizes = np.unique(scoring.groups, return_counts=True)[1]
    return bounded(mean_of(hits.astype(float)), float(sizes.sum() ** 2 / (sizes @ sizes)), scoring)


def compare(first_losses: Floats | Mask, second_losses: Floats | Mask, scoring: Scoring) -> Difference:
    """Two stages on the same samples. The test is two-sided."""
    gaps = second_losses.astype(float) - first_losses
    return contrast(float(gaps.mean()), gaps, scoring)


def auc_gain(votes_without: Floats, votes_with: Floats, labels: Indices, scoring: Scoring) -> Gain:
    without, with_genes = _area(votes_without, labels, scoring), _area(votes_with, labels, scoring)
    if without is None or with_genes is None:
        return Gain(0.5, 0.5, 0.0, (-1.0, 1.0), 1.0)
    return gain(without, with_genes, 0.5, scoring)


def _area(votes: Floats, labels: Indices, scoring: Scoring) -> Figure | None:
    judged = [1] if votes.shape[2] == 2 else np.unique(labels)
    counted = [count_pairs(votes[:, :, c], Order(1 * (labels != c), 1.0 * (labels == c)), scoring) for c in judged]
    areas = [pairs.share() for pairs in counted if pairs]
    if not areas:
        return None
    return Figure(float(np.mean([area.value for area in areas])), np.mean([area.influence for area in areas], axis=0))
