"""Forward selection for a ridge-penalised linear model.

Two classes lie a squared distance d' (W + P)^-1 d apart, where d is the difference of their means, W the covariance
within classes and P the penalties and drifts. Each step adds the gene that most lowers the sum, over pairs of classes,
of exp(-STEEPNESS * distance): a stand-in for the error, which turns the search to the pairs that are still confused.
With the covariances of genes and target for d, the one distance is what a ridge regression explains.
One new row of the Cholesky factor of W + P updates every gene's gain, so a step is one pass over the matrix.
"""

from collections.abc import Sequence

import numpy as np

from annlang.plugin import Floats, Indices
from annlang_panel.evidence import GeneStatistics
from annlang_panel.substitutes import find_substitutes

STEEPNESS = 0.4
SAME_GENE = 0.95  # a correlation within classes above which a gene only repeats another
MOST_STEPS = 200  # later genes are ranked by what they add to these
MOST_PAIRS = 100  # with many classes, a step looks at the most confused pairs alone
FRESH, REPEAT, CONSTANT, TAKEN = 0, 2, 4, 6  # tiers: a gene of a lower one goes first, whatever it gains


class Search:
    """It goes only as far as it is asked, and goes on from there, so that panels of several sizes share the work."""

    def __init__(self, statistics: GeneStatistics, required: Sequence[int] = ()) -> None:
        self._statistics = statistics
        self._first, self._second = np.nonzero(~np.tri(len(statistics.sizes), dtype=bool))
        self._log_confusions = np.log(statistics.sizes[self._first] * statistics.sizes[self._second]) / 2
        # Both are what is left of each gene once the chosen genes have explained what they can.
        self._centroids = statistics.centroids.copy()
        self._variances = statistics.within + statistics.penalties + np.square(statistics.drifts).sum(axis=0)
        self._reaches = (
            np.sqrt(statistics.within) * SAME_GENE**0.5
        )  # a covariance beyond the product of two is a repeat
        self._tiers = np.where(np.isfinite(self._variances), FRESH, CONSTANT).astype(np.float32)
        self._genes, columns = len(statistics.scaler.means), len(statistics.within)
        self._most_steps = min(MOST_STEPS, int((self._tiers[: self._genes] == FRESH).sum()))
        self._factor = np.empty((columns - self._genes + len(required) + self._most_steps, columns), np.float32)
        self._taken: list[int] = []
        for column in (*range(self._genes, columns), *required):
            self._take(column)

    def best(self, keep: int) -> Indices:
        """Up to `keep` genes, in the order of their choice."""
        covariates = len(self._tiers) - self._genes
        while len(self._taken) - covariates < min(keep, self._most_steps):
            self._take(int((self._confusion_left() + self._tiers).argmin()))
        chosen = np.array(self._taken[covariates:], np.intp)
        if keep > len(chosen):
            others = np.lexsort((self._confusion_left(), self._tiers))[: self._genes - len(chosen)]
            chosen = np.concatenate([chosen, others])
        return chosen[:keep]

    def substitutes(self, panel: Indices) -> dict[int, Indices]:
        return find_substitutes(self._statistics, panel, STEEPNESS) if len(panel) <= MOST_STEPS else {}

    def _confusion_left(self) -> Floats:
        """From 0 to 1 for each gene, were it the next."""
        if len(self._first) == 1:  # the usual case, in half the time
            return np.exp(np.square(self._centroids[0] - self._centroids[1]) * (-STEEPNESS / self._variances))
        pairs = np.argsort(-self._log_confusions, kind="stable")[:MOST_PAIRS]
        weights = np.exp(self._log_confusions[pairs] - self._log_confusions.max(initial=-np.inf))
        gaps = self._centroids[self._first[pairs]]
        gaps -= self._centroids[self._second[pairs]]
        gaps *= gaps
        gaps *= -STEEPNESS / self._variances
        return np.dot((weights / weights.sum()).astype(np.float32), np.exp(gaps, out=gaps))

    def _take(self, column: int) -> None:
        statistics, step = self._statistics, len(self._taken)
        residuals = statistics.values[:, column] - statistics.means[statistics.labels, column]
        covariances = (residuals * statistics.shares) @ statistics.values
        repeats = (np.abs(covariances) > self._reaches[column] * self._reaches + 1e-6).nonzero()
        self._tiers[repeats] = np.maximum(self._tiers[repeats], REPEAT)
        self._tiers[column] = TAKEN
        if len(statistics.drifts):
            covariances += statistics.drifts[:, column] @ statistics.drifts
        deviation = np.sqrt(self._variances[column])
        covariances -= np.dot(self._factor[:step, column], self._factor[:step])
        row = np.divide(covariances, deviation, out=self._factor[step])
        places = self._centroids[:, column] / deviation
        self._log_confusions -= STEEPNESS * np.square(places[self._first] - places[self._second])
        self._centroids -= places[:, None] * row
        self._variances = np.maximum(self._variances - np.square(row), statistics.penalties)
        self._taken.append(column)
