"""Whether a hazard ratio stays the same over time."""

import numpy as np

from annlang.plugin import Floats, Indices, Survival
from annlang.stats.regression import regress
from annlang.stats.survival import kaplan_meier


def proportional_hazards(inputs: Floats, survival: Survival, strata: list[Indices]) -> Floats:
    """For each input of one Cox model, the p-value of Grambsch and Therneau's score test; NaN where there is none.

    The alternative is a log hazard ratio that is linear in the Kaplan-Meier estimate at the time.
    """
    from scipy.special import chdtrc

    coefficients = regress(inputs, survival, strata).coefficients
    found, fitted = np.full(len(coefficients), np.nan), ~np.isnan(coefficients)
    curve, values = kaplan_meier(survival), inputs[:, fitted] - inputs[:, fitted].mean(axis=0)
    clock = np.append(1, curve.survival)[np.searchsorted(curve.times, survival.times)]
    weights = np.exp(np.clip(values @ coefficients[fitted], -200, 200))

    # At each event: its Schoenfeld residual, and the covariance of the inputs among those at risk.
    each_stratum = []
    for rows in strata:
        rows = rows[np.argsort(-survival.times[rows], kind="stable")]
        events, x, w = rows[survival.events[rows]], values[rows], weights[rows]
        last = np.searchsorted(-survival.times[rows], -survival.times[events], "right") - 1
        totals = np.cumsum(w)[last]
        means = np.cumsum(w[:, None] * x, axis=0)[last] / totals[:, None]
        squares = np.cumsum(np.einsum("s,si,sj->sij", w, x, x), axis=0)[last] / totals[:, None, None]
        each_stratum.append((clock[events], values[events] - means, squares - np.einsum("ei,ej->eij", means, means)))
    times, residuals, covariances = map(np.concatenate, zip(*each_stratum, strict=True))

    information, mixed, timed = (np.tensordot(times**power, covariances, 1) for power in range(3))
    projection = mixed @ np.linalg.pinv(information)
    scores, variances = times @ residuals - projection @ residuals.sum(axis=0), np.diag(timed - projection @ mixed)
    found[fitted] = chdtrc(1, scores**2 / np.where(variances > 1e-9 * np.diag(timed), variances, np.nan))
    return found
