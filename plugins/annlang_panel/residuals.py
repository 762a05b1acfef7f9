"""What is left for genes to explain of a number or of survival, once the covariates have had their say."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Floats, Numbers, Survival
from annlang.plugin.hazards import expected_events, fit_cox
from annlang_panel.softening import COVARIATE_PENALTY


@dataclass(frozen=True, eq=False)
class Residuals:
    """The slope and the curvature of the log likelihood in each sample's score."""

    slopes: Floats  # standardised residuals, or martingale residuals
    weights: Floats  # 1, or the expected number of events
    outcomes: int  # samples, or events


def left_by(covariates: Floats, target: Numbers | Survival) -> Residuals:
    if isinstance(target, Survival):
        coefficients = fit_cox(covariates, target, COVARIATE_PENALTY) if covariates.size else np.zeros(0)
        expected = expected_events(covariates @ coefficients, target)
        return Residuals(target.events - expected, expected + 1e-9, max(1, int(target.events.sum())))
    ones = np.ones(len(covariates))
    left = unexplained(target.values.astype(np.float64)[:, None] - target.values[0], covariates, ones)[:, 0]
    return Residuals(left / (left.std() or 1), ones, len(ones))


def unexplained(columns: Floats, covariates: Floats, weights: Floats) -> Floats:
    """The residuals of each column's weighted regression on the covariates, times the roots of the weights."""
    roots = np.sqrt(weights)[:, None]
    if not covariates.size:
        return roots * (columns - weights @ columns / weights.sum())
    known, columns = np.hstack([roots, roots * covariates]), roots * columns
    return columns - known @ np.linalg.lstsq(known, columns, rcond=1e-6)[0]
