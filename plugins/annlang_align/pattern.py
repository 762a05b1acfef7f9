"""What training says about a panel's genes, and what can be read from new samples by it."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from annlang.plugin import Fitted, Floats, Mask

# How far a gene's level may stray between laboratories, in a typical gene's standard deviations. The data choose.
STRAYS = 0.1 * 2.0 ** np.arange(8)
# How far the levels may move from one class towards another, in class gaps. Ratios and centred values do.
DRIFTS = (0.05, 0.2)
FREE = 1e4  # the variance of what is added to all genes alike
MOST_WEIGHT = 1.5
TINY = 1e-12


class Reading(NamedTuple):
    """One entry for each guess at the mean standard values of some samples."""

    logs: Floats  # the log likelihood of their levels
    means: Floats  # the guess, mended by what the levels show


@dataclass(frozen=True, eq=False)
class Pattern(Fitted):
    effects: Floats  # classes x genes: the class means of standard values, about their plain mean
    covariance: Floats  # of standard values, within classes
    loudness: Floats  # each gene's standard deviation within classes, in a cohort's unit
    breadths: Floats  # how widely each class's scores spread, beside the others'
    profiles: Floats  # genes x genes: the mean product of the training cohorts' levels, each in its own unit

    def take(self, genes: Mask) -> Self:
        square = np.ix_(genes, genes)
        return type(self)(
            self.effects[:, genes], self.covariance[square], self.loudness[genes], self.breadths, self.profiles[square]
        )

    @property
    def between(self) -> Floats:
        """The covariance between classes of equal size."""
        return self.effects.T @ self.effects / len(self.effects)

    def axes(self) -> tuple[Floats, Floats]:
        """Two maps from standard values to uncorrelated ones: the scores that part the classes, and the rest."""
        whitening = np.linalg.inv(np.linalg.cholesky(self.covariance)).T
        turned = whitening @ np.linalg.svd(self.effects @ whitening)[2].T
        return turned[:, : len(self.effects) - 1], turned[:, len(self.effects) - 1 :]

    def offsets(self, centred: Floats, scales: Floats) -> tuple[Floats, float]:
        """A rough guess at what was added to all of each sample's log values, and the variance of its error."""
        weights = np.linalg.solve(self.covariance + 2 * self.between, 1 / scales)
        error = 1 / float(np.sum(weights / scales))
        return np.nan_to_num(centred / scales) @ weights * error, error

    def weights(self, standard: Floats) -> Floats:
        """How well each gene works in a cohort, 1 being usual. One that fails there no longer moves with the others."""
        softened = np.tanh(np.nan_to_num(standard) / 2)
        softened -= softened.mean(axis=0)
        products, usual = softened.T @ softened, self.covariance + self.between
        others = self.between - np.diag(np.diag(self.between))
        weights = np.ones(len(others))
        for _ in range(3):
            found, expected = (_correlations(matrix, others * weights[:, None]) for matrix in (products, usual))
            expected *= max(float(found @ expected), 0) / (expected @ expected + TINY)
            evidence = (len(standard) - 1) * expected
            weights = np.clip((1 + evidence * found) / (1 + evidence * expected), 0, MOST_WEIGHT)
        return weights

    def read_levels(self, levels: Floats, size: int, guesses: Floats) -> Reading:
        """`levels` are the mean log values of `size` samples, in their cohort's unit.

        Without the classes' part, they are taken to be a blend of the training cohorts' levels, astray in each gene.
        """
        misses = levels - levels.mean() - guesses * self.loudness
        sampling = self.covariance * self.loudness / size
        logs, pulls = [], []
        for drift in DRIFTS:
            standard = self.covariance / size + (2 * drift) ** 2 * self.between
            covariance = standard * np.outer(self.loudness, self.loudness) + self.profiles + FREE
            variances, axes = np.linalg.eigh(covariance)
            variances = variances + STRAYS[:, None, None] ** 2
            turned = misses @ axes
            logs.append(-(turned**2 / variances + np.log(variances)).sum(axis=2) / 2)
            pulls.append(turned / variances @ (sampling @ axes).T)
        total = np.logaddexp.reduce(np.concatenate(logs))
        chances = np.exp(np.concatenate(logs) - total)
        means = guesses + np.einsum("hg,hgi->gi", chances, np.concatenate(pulls))
        return Reading(total, means)


def _correlations(covariance: Floats, sums: Floats) -> Floats:
    """Of each gene with the weighted sum in its column."""
    shared = covariance @ sums
    return np.diag(shared) / np.sqrt(np.diag(covariance) * (shared * sums).sum(axis=0) + TINY**2)


def chances_of(logs: Floats) -> Floats:
    return np.exp(logs - np.logaddexp.reduce(logs, axis=None))
