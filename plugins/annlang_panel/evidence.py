"""What each gene says about the target, and how hard it is penalised: all that the search needs."""

from dataclasses import dataclass, replace

import numpy as np

from annlang.plugin import Classes, Context, Floats, Indices, Numbers, Survival
from annlang.plugin.hazards import expected_events, fit_cox
from annlang_panel.scaling import COVARIATE_PENALTY, LIMIT, REGRESSION_STRETCH, TanhScaler, fit_scaler, ridge_penalty

LEADERS = 200  # the best single genes, which set the scale of the penalties
SURVIVAL_PENALTY = 2  # times the usual: a prognosis rests on many weak genes, which are better averaged


@dataclass(frozen=True, eq=False)
class GeneStatistics:
    """The columns are the genes and then the covariates. Without classes, all samples count as one class."""

    scaler: TanhScaler  # of the genes
    values: Floats  # samples x columns, scaled
    labels: Indices  # from 0, with no class absent
    shares: Floats  # each sample's weight in a covariance; they sum to 1
    means: Floats  # classes x columns
    within: Floats  # each column's variance within classes
    centroids: Floats  # the points to be moved apart: the class means, or else 0 and the covariances with the target
    sizes: Indices  # the samples behind each centroid
    penalties: Floats  # added to each column's variance; infinite for one that does not vary
    drifts: Floats  # factors x columns: changes that new samples will show in many genes at once

    def of(self, genes: Indices) -> "GeneStatistics":
        """Of some genes, and all the covariates."""
        columns = np.append(genes, np.arange(len(self.scaler.means), len(self.within)))
        by_column = ("values", "means", "within", "centroids", "penalties", "drifts")
        scaler = replace(self.scaler, means=self.scaler.means[genes], deviations=self.scaler.deviations[genes])
        return replace(self, scaler=scaler, **{name: getattr(self, name).take(columns, -1) for name in by_column})


def gene_statistics(context: Context, own_matrix: Floats | None = None) -> GeneStatistics:
    """`own_matrix` takes the place of the context's, and is overwritten."""
    target, drift = context.target or Classes(context.labels, context.classes), context.drift
    matrix = context.matrix if own_matrix is None else own_matrix
    stretch = 1 if isinstance(target, Classes) else REGRESSION_STRETCH
    scaler, values = fit_scaler(matrix, stretch, limited=drift is None, overwrite=own_matrix is not None)
    covariates = np.empty((len(matrix), 0)) if context.covariates is None else context.covariates
    if covariates.size:
        values = np.hstack([values, covariates / LIMIT], dtype=np.float32)
    if isinstance(target, Classes):
        found = _about_classes(scaler, values, target.labels)
    else:
        found = _about_residuals(scaler, values, covariates, target)
    if drift is None:
        return found
    drift, no_covariates = drift.scaled(scaler.slopes), (0, covariates.shape[1])
    penalties = found.penalties + np.pad(drift.variances, no_covariates).astype(np.float32)
    drifts = np.pad(drift.directions, ((0, 0), no_covariates)).astype(np.float32)
    return replace(found, penalties=penalties, drifts=drifts)


def _about_classes(scaler: TanhScaler, values: Floats, labels: Indices) -> GeneStatistics:
    _, labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
    samples = len(labels)
    means = ((labels == np.arange(len(counts))[:, None]) / counts[:, None]).astype(np.float32) @ values
    mix = (counts / samples).astype(np.float32)
    between = mix @ np.square(means - mix @ means)
    within = np.maximum(np.einsum("ij,ij->j", values, values) / samples - mix @ np.square(means), 0)

    penalties = _covariate_penalties(between + within, len(scaler.means), samples)
    varies = np.flatnonzero(scaler.deviations)
    total = (between + within)[varies]
    penalties[varies] = ridge_penalty(samples) * total
    if len(varies) and scaler.limited:  # otherwise the drift already favours large changes
        deviations = scaler.deviations[varies].astype(np.float64) * np.sqrt(total)
        relative = np.maximum(deviations / np.median(deviations), 1)
        # As SAM's fudge factor does, this favours large changes: the more so, the more genes can look good by chance.
        trust = np.square(relative / (relative + np.sqrt(len(varies)) / 20))
        penalties[varies] *= trust[leaders(trust * between[varies] / total)].mean() / trust
    shares = np.full(samples, 1 / samples, np.float32)
    return GeneStatistics(scaler, values, labels, shares, means, within, means, counts, penalties, values[:0])


def _about_residuals(
    scaler: TanhScaler, values: Floats, covariates: Floats, target: Numbers | Survival
) -> GeneStatistics:
    """The score test of a regression, for every gene."""
    residuals = residuals_of(target, covariates)
    information = residuals.weights.sum()
    shares = (residuals.weights / information).astype(np.float32)
    means = shares[None] @ values
    within = np.maximum(np.einsum("i,ij,ij->j", shares, values, values) - np.square(means[0]), 0)
    centroids = np.zeros((2, len(within)), np.float32)
    centroids[1] = (residuals.slopes / information).astype(np.float32) @ values

    penalties = _covariate_penalties(within, len(scaler.means), residuals.outcomes)
    varies = np.flatnonzero(scaler.deviations)
    penalty = ridge_penalty(residuals.outcomes) * (SURVIVAL_PENALTY if isinstance(target, Survival) else 1)
    penalties[varies] = penalty * (within[varies] + 1e-3)
    labels, sizes = np.zeros(len(values), np.intp), np.ones(2, int)
    return GeneStatistics(scaler, values, labels, shares, means, within, centroids, sizes, penalties, values[:0])


def _covariate_penalties(variances: Floats, genes: int, samples: int) -> Floats:
    penalties = np.full(len(variances), np.inf, np.float32)
    penalties[genes:] = COVARIATE_PENALTY / samples * (variances[genes:] + 0.1)
    return penalties


def leaders(merits: Floats) -> Indices:
    return np.argpartition(-merits, min(LEADERS, len(merits)) - 1)[:LEADERS]


@dataclass(frozen=True, eq=False)
class Residuals:
    """The slope and the curvature of the log likelihood in each sample's score."""

    slopes: Floats  # standardised residuals, or martingale residuals
    weights: Floats  # 1, or the expected number of events
    outcomes: int  # samples, or events


def residuals_of(target: Numbers | Survival, covariates: Floats) -> Residuals:
    """What is left for the genes to explain, once the covariates have had their say."""
    if isinstance(target, Survival):
        coefficients = fit_cox(covariates, target, COVARIATE_PENALTY) if covariates.size else np.zeros(0)
        expected = expected_events(covariates @ coefficients, target)
        return Residuals(target.events - expected, expected + 1e-9, max(1, int(target.events.sum())))
    left = unexplained(target.values.astype(np.float64)[:, None] - target.values[0], covariates)[:, 0]
    return Residuals(left / (left.std() or 1), np.ones(len(left)), len(left))


def unexplained(columns: Floats, covariates: Floats) -> Floats:
    """The residuals of each column's regression on a constant and the covariates."""
    centred = columns - columns.mean(axis=0, dtype=np.float64)
    if not covariates.size:
        return centred
    known = covariates - covariates.mean(axis=0, dtype=np.float64)
    return centred - known @ np.linalg.lstsq(known, centred, rcond=1e-6)[0]
