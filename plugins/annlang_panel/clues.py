"""What each gene says about the target, and how far to trust it: all that the search needs."""

from dataclasses import dataclass, replace

import numpy as np

from annlang.plugin import Classes, Floats, Indices, Survival, Target
from annlang_panel.agreement import agreement
from annlang_panel.residuals import Residuals, left_by
from annlang_panel.softening import COVARIATE_PENALTY, LIMIT, REGRESSION_STRETCH, Softening, caution, median, soften

LEADERS = 200  # the best single genes, which set the scale of the penalties
SURVIVAL_WARINESS = 2  # a prognosis rests on many weak genes, which are better averaged than set against each other


@dataclass(frozen=True, eq=False)
class Clues:
    """The columns are the genes and then the covariates. Without classes, all samples count as one class."""

    softening: Softening  # of the genes
    values: Floats  # samples x columns, softened
    labels: Indices  # from 0, with no class absent
    shares: Floats  # each sample's weight in a covariance; they sum to 1
    means: Floats  # classes x columns
    within: Floats  # each column's variance within classes
    poles: Floats  # the points to be moved apart: the class means, or else 0 and the covariances with the target
    sizes: Indices  # the samples behind each pole
    penalties: Floats  # infinite for a column that does not vary

    def of(self, genes: Indices) -> "Clues":
        """Of some genes, and all the covariates."""
        columns = np.append(genes, np.arange(len(self.softening.means), len(self.within)))
        by_column = ("values", "means", "within", "poles", "penalties")
        softening = Softening(self.softening.means[genes], self.softening.deviations[genes])
        return replace(self, softening=softening, **{name: getattr(self, name).take(columns, -1) for name in by_column})


def gather_clues(
    matrix: Floats,
    target: Target,
    covariates: Floats | None = None,
    cohorts: Indices | None = None,
    overwrite: bool = False,
) -> Clues:
    softening, values = soften(matrix, 1 if isinstance(target, Classes) else REGRESSION_STRETCH, overwrite)
    if covariates is None:
        covariates = np.empty((len(matrix), 0))
    else:
        values = np.hstack([values, covariates / LIMIT], dtype=np.float32)
    if isinstance(target, Classes):
        return _about_classes(softening, values, target.labels, cohorts)
    wariness = SURVIVAL_WARINESS if isinstance(target, Survival) else 1
    return _about_residuals(softening, values, left_by(covariates, target), wariness)


def _about_classes(softening: Softening, values: Floats, labels: Indices, cohorts: Indices | None) -> Clues:
    _, labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
    samples = len(labels)
    means = ((labels == np.arange(len(counts))[:, None]) / counts[:, None]).astype(np.float32) @ values
    mix = (counts / samples).astype(np.float32)
    between = mix @ np.square(means - mix @ means)
    within = np.maximum(np.einsum("ij,ij->j", values, values) / samples - mix @ np.square(means), 0)

    penalties = _covariate_penalties(between + within, len(softening.means), samples)
    varies = np.flatnonzero(softening.deviations)
    if len(varies):
        total = (between + within)[varies]
        explained = between[varies] / total
        trust = _trust(softening.deviations[varies] * np.sqrt(total), explained, samples, len(counts))
        if cohorts is not None:
            trust *= agreement(values, labels, cohorts)[varies]
        penalties[varies] = caution(samples) * total * trust[leaders(explained * trust)].mean() / trust
    shares = np.full(samples, 1 / samples, np.float32)
    return Clues(softening, values, labels, shares, means, within, means, counts, penalties)


def _about_residuals(softening: Softening, values: Floats, residuals: Residuals, wariness: float) -> Clues:
    """The score test of a regression, for every gene. Large changes get no favour."""
    information = residuals.weights.sum()
    shares = (residuals.weights / information).astype(np.float32)
    means = shares[None] @ values
    within = np.maximum(np.einsum("i,ij,ij->j", shares, values, values) - np.square(means[0]), 0)
    poles = np.zeros((2, len(within)), np.float32)
    poles[1] = (residuals.slopes / information).astype(np.float32) @ values
    penalties = _covariate_penalties(within, len(softening.means), residuals.outcomes)
    varies = np.flatnonzero(softening.deviations)
    penalties[varies] = wariness * caution(residuals.outcomes) * (within[varies] + 1e-3)
    labels = np.zeros(len(values), np.intp)
    return Clues(softening, values, labels, shares, means, within, poles, np.ones(2, int), penalties)


def _covariate_penalties(variances: Floats, genes: int, samples: int) -> Floats:
    penalties = np.full(len(variances), np.inf, np.float32)
    penalties[genes:] = COVARIATE_PENALTY / samples * (variances[genes:] + 0.1)
    return penalties


def leaders(merits: Floats) -> Indices:
    return np.argpartition(-merits, min(LEADERS, len(merits)) - 1)[:LEADERS]


def _trust(deviations: Floats, explained: Floats, samples: int, classes: int) -> Floats:
    """From 0 to 1 for each gene. Large changes recur in new samples more often than small ones of equal p-value."""
    genes = len(deviations)
    loudness = deviations.astype(np.float64) / median(deviations)
    # A quiet gene that parts the classes far better than the luckiest gene could is trusted like the median gene.
    likelihood_ratio = -samples * np.log(np.maximum(1 - explained, 1e-6))
    luckiest = max(2 * np.log(genes) + classes - 1, 1)
    loudness = np.maximum(loudness, np.clip(likelihood_ratio / luckiest - 1, 1e-6, 1))
    # The more genes there are, the more of them look good by chance, and the more loudness counts.
    return np.square(loudness / (loudness + genes**0.5 / 20))
