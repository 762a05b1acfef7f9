"""Logistic, Cox and linear regression without a penalty, for ratios and tests. The target says which."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from annlang.plugin import Classes, Floats, Indices, Mask, Numbers, Survival, Target
from annlang.plugin.hazards import RiskSets
from annlang.stats.estimates import Design, Estimate, Interval, Statistic, estimate, p_value

_RIDGE = 1e-9  # on standardised inputs: it only keeps the equations solvable
_UNDETERMINED = 100  # a standard error, for a standardised input, that only separation or collinearity gives
_MOST_STEPS = 50

# From the linear predictor: the log likelihood, its gradient, and what multiplies changes by minus its Hessian.
Likelihood = Callable[[Floats], tuple[float, Floats, Callable[[Floats], Floats]]]


@dataclass(frozen=True, eq=False)
class Regression:
    coefficients: Floats  # NaN for one that is infinite, or that the other inputs make redundant
    influence: Floats  # inputs x samples, scaled so that the squares add up to the model's own variance
    log_likelihood: float
    freedom: float  # of the residuals of a linear regression


@dataclass(frozen=True)
class Ratio:
    """An odds ratio, a hazard ratio, or for numbers a slope, for one unit of an input."""

    value: float
    interval: Interval
    p: float


def ratios(score: Floats, covariates: Floats, target: Target, design: Design) -> list[tuple[Ratio | None, ...]]:
    """For the score (repeats x samples) and then each column of the covariates: its ratio alone, and adjusted for all.

    There must be no gaps. Only the score was cross-validated, so the covariates get the textbook's intervals.
    """
    adjusted = effects(_beside(score, covariates), target, design)
    alone = [effects(one[..., None], target, design)[0] for one in (score, *covariates.T[:, None])]
    designs = [design] + [replace(design, folds=None)] * covariates.shape[1]
    return [
        tuple(_ratio(replace(one, design=tested)) if one else None for one in pair)
        for *pair, tested in zip(alone, adjusted, designs, strict=True)
    ]


def hazard_ratio(high: Mask, survival: Survival, design: Design, covariates: Floats | None = None) -> Estimate | None:
    """Of one group against the rest, adjusted for any covariates. None where it is 0, infinite or not determined."""
    effect = effects(
        _beside(high, np.empty((high.shape[1], 0)) if covariates is None else covariates), survival, design
    )[0]
    return estimate(effect) if effect else None


def effects(inputs: Floats, target: Target, design: Design) -> list[Statistic | None]:
    """The `coefficients`, as odds or hazard ratios where the target has such."""
    found = coefficients(inputs, target, design)
    return found if isinstance(target, Numbers) else [_exponential(one) if one else None for one in found]


def coefficients(inputs: Floats, target: Target, design: Design) -> list[Statistic | None]:
    """Of inputs that are repeats x samples x inputs. Each cohort has its own intercept, or baseline hazard."""
    fits = [regress(repeat, target, design.strata) for repeat in inputs]
    values, influences = np.mean([fit.coefficients for fit in fits], axis=0), [fit.influence for fit in fits]
    return [
        None if np.isnan(value) else Statistic(float(value), influence, design, freedom=fits[0].freedom)
        for value, influence in zip(values, np.stack(influences, axis=1), strict=True)
    ]


def regress(inputs: Floats, target: Target, strata: list[Indices]) -> Regression:
    """Maximum likelihood. Of classes, it is the second against the rest; tied times follow Efron."""
    count, width = inputs.shape
    members, centred = np.zeros((count, len(strata))), inputs.astype(np.float64)
    for column, rows in enumerate(strata):
        members[rows, column] = 1
        centred[rows] -= centred[rows].mean(axis=0)
    spreads = np.where(centred.std(axis=0) > 1e-12, centred.std(axis=0), 1)
    terms = centred / spreads if isinstance(target, Survival) else np.hstack([centred / spreads, members])
    best, log_likelihood, residuals, covariance = _newton(terms, _likelihood(target, strata))
    variances = np.diag(covariance)[:width]
    determined, freedom = variances < _UNDETERMINED**2, math.inf
    if isinstance(target, Numbers):
        freedom, squares = max(count - terms.shape[1], 1), max(float(residuals @ residuals), 1e-300)
        variances, log_likelihood = variances * squares / freedom, -count / 2 * math.log(squares / count)
    influence = covariance[:width] @ (terms.T * residuals)
    influence *= np.sqrt(variances / np.maximum(np.sum(influence**2, axis=1), 1e-200))[:, None]
    found = np.where(determined, best[:width] / spreads, np.nan)
    return Regression(found, influence / spreads[:, None], log_likelihood, freedom)


def _newton(terms: Floats, likelihood: Likelihood) -> tuple[Floats, float, Floats, Floats]:
    """The coefficients, and there the log likelihood, the residuals and the inverse of the information."""
    best = step = np.zeros(terms.shape[1])
    highest = -np.inf
    for _ in range(_MOST_STEPS):
        log_likelihood, gradient, curvature = likelihood(terms @ (best + step))
        if log_likelihood < highest - 1e-9:
            step = step / 2
            continue
        best, highest, residuals = best + step, log_likelihood, gradient
        covariance = np.linalg.inv(curvature(terms.T) @ terms + _RIDGE * np.eye(len(best)))
        step = covariance @ (residuals @ terms)
        if residuals @ terms @ step < 1e-10:
            break
    return best, highest, residuals, covariance


def _likelihood(target: Target, strata: list[Indices]) -> Likelihood:
    def logistic(scores: Floats) -> tuple[float, Floats, Callable[[Floats], Floats]]:
        assert isinstance(target, Classes)
        positive, chances = target.labels == 1, (1 + np.tanh(scores / 2)) / 2
        total = np.sum(positive * scores - np.logaddexp(0, scores))
        return float(total), positive - chances, lambda changes: changes * chances * (1 - chances)

    def linear(scores: Floats) -> tuple[float, Floats, Callable[[Floats], Floats]]:
        assert isinstance(target, Numbers)
        residuals = target.values - scores
        return float(-residuals @ residuals / 2), residuals, lambda changes: changes

    if not isinstance(target, Survival):
        return logistic if isinstance(target, Classes) else linear
    risk_sets = [RiskSets(target.take(rows), np.ones((1, len(rows)), bool)) for rows in strata]
    orders = [rows[sets.order] for rows, sets in zip(strata, risk_sets, strict=True)]
    back = np.argsort(np.concatenate(orders))

    def cox(scores: Floats) -> tuple[float, Floats, Callable[[Floats], Floats]]:
        each = (sets.derivatives(scores[rows]) for sets, rows in zip(risk_sets, orders, strict=True))
        costs, residuals, bends = zip(*each, strict=True)

        def curvature(changes: Floats) -> Floats:
            return np.hstack([bend(changes[:, rows]) for bend, rows in zip(bends, orders, strict=True)])[:, back]

        return float(-np.sum(costs)), np.hstack(residuals)[0, back], curvature

    return cox


def _beside(score: Floats | Mask, covariates: Floats) -> Floats:
    return np.dstack([score, np.broadcast_to(covariates, (len(score), *covariates.shape))])


def _exponential(coefficient: Statistic) -> Statistic:
    value = math.exp(np.clip(coefficient.value, -300, 300))
    return replace(coefficient, value=value, influence=value * coefficient.influence, scale="ratio")


def _ratio(effect: Statistic) -> Ratio:
    return Ratio(effect.value, estimate(effect).interval, p_value(effect))
