"""Genes that could take the place of one in a panel, with the rest unchanged.

A substitute must restore at least half of the separation that the gene adds to the rest. Among thousands of genes some
do that by luck, so it must also be correlated with the gene beyond chance, and with no other gene of the panel more.
"""

from statistics import NormalDist

import numpy as np

from annlang.plugin import Floats, Indices
from annlang_panel.evidence import GeneStatistics

MOST_SUBSTITUTES = 3
RESTORED = 0.5


def find_substitutes(statistics: GeneStatistics, panel: Indices, steepness: float) -> dict[int, Indices]:
    """The best first. Taking one column out of the inverse covariance gives every gene's gain in its place."""
    genes, drifts = len(statistics.scaler.means), statistics.drifts
    panel = panel[np.isfinite(statistics.penalties[panel])]
    taken = np.append(panel, np.arange(genes, len(statistics.within)))
    residuals = statistics.values[:, taken] - statistics.means[:, taken][statistics.labels]
    within = (residuals.T * statistics.shares) @ statistics.values
    resembles = _resemblance(statistics, panel, within[: len(panel)])

    covariances = (within + drifts[:, taken].T @ drifts).astype(np.float64)
    inverse = np.linalg.inv(covariances[:, taken] + np.diag(statistics.penalties[taken]))
    slopes = inverse @ covariances
    weights = statistics.centroids[:, taken] @ inverse  # classes x taken
    # What is left of each gene once the whole panel has explained what it can.
    centroids = statistics.centroids - statistics.centroids[:, taken] @ slopes
    variances = (
        statistics.within + statistics.penalties + np.square(drifts).sum(axis=0) - (slopes * covariances).sum(axis=0)
    )
    products = weights @ statistics.centroids[:, taken].T
    distances = np.diag(products)[:, None] + np.diag(products) - 2 * products

    found = {}
    for place, gene in enumerate(panel.tolist()):
        own = weights[:, place] / inverse[place, place]
        lost = np.square(own[:, None] - own) * inverse[place, place]  # for each pair of classes
        confusions = np.sqrt(np.outer(statistics.sizes, statistics.sizes)) * np.exp(-steepness * (distances - lost))
        np.fill_diagonal(confusions, 0)
        left = centroids + np.outer(own, slopes[place])
        spreads = np.maximum(variances + np.square(slopes[place]) / inverse[place, place], statistics.penalties)
        # The squared gaps of all pairs of classes, weighted by how confused each pair is, as a quadratic form.
        pulls = (np.diag(confusions.sum(axis=1)) - confusions) @ left / spreads
        gains, needed = (pulls * left).sum(axis=0), RESTORED * (confusions * lost).sum() / 2
        fitting = resembles[place]
        if len(drifts):  # a reference gene only gauges the sample's level, so it needs no signal of its own
            fitting = fitting | ((pulls * (left - statistics.centroids)).sum(axis=0) > needed)
        candidates = np.setdiff1d(np.flatnonzero(fitting & (gains > needed)), taken)
        found[gene] = candidates[np.argsort(-gains[candidates], kind="stable")[:MOST_SUBSTITUTES]]
    return found


def _resemblance(statistics: GeneStatistics, panel: Indices, within: Floats) -> np.ndarray:
    """Panel x genes. Chance is judged by Fisher's z, at 5% for all the genes together (Bonferroni)."""
    mix = np.bincount(statistics.labels, statistics.shares)
    offsets = statistics.means - mix @ statistics.means
    deviations = np.sqrt(statistics.within + mix @ np.square(offsets) + 1e-9)
    correlations = np.abs(within + (offsets[:, panel].T * mix) @ offsets) / np.outer(deviations[panel], deviations)
    samples = 1 / np.square(statistics.shares).sum()
    by_chance = np.tanh(NormalDist().inv_cdf(1 - 0.025 / len(deviations)) / np.sqrt(max(samples - 3, 1)))
    return (correlations > by_chance) & (correlations == correlations.max(axis=0, initial=0))
