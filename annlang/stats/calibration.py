"""Whether predicted risks can be taken at their word, and what acting on them is worth.

Risks are repeats x samples: the probability of the positive class, or of the event by a time.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from annlang.plugin import Classes, Floats, Mask, Survival
from annlang.stats.estimates import Design, Estimate, Statistic, estimate
from annlang.stats.regression import coefficients
from annlang.stats.survival import risk_by

_SUREST = 1e-9  # risks are kept this far from 0 and 1


@dataclass(frozen=True)
class CalibrationLine:
    """Perfect risks have a slope of 1 and an intercept of 0. Each is None where it is not determined."""

    slope: Estimate | None  # below 1, the risks are too extreme
    intercept: Estimate | None  # with the slope held at 1 (calibration in the large); above 0, the risks are too low
    expected: float  # the mean risk
    observed: float


def calibration(risks: Floats, positive: Mask, design: Design) -> CalibrationLine:
    """Logistic regression on the log odds (Cox 1958)."""
    from scipy.special import expit, logit

    log_odds, observed = logit(np.clip(risks, _SUREST, 1 - _SUREST)), float(positive.mean())
    (slope,) = coefficients(log_odds[..., None], Classes(positive.astype(np.intp), ("", "")), design)
    intercept = None
    if 0 < observed < 1:
        shift = _shift_to(observed, lambda shift: expit(log_odds + shift))
        shifted = expit(log_odds + shift)
        residuals, information = positive - shifted, np.mean(np.sum(shifted * (1 - shifted), axis=1))
        influence = residuals / np.sqrt(information * np.mean(np.sum(residuals**2, axis=1)))
        intercept = estimate(Statistic(shift, influence, design))
    return CalibrationLine(estimate(slope) if slope else None, intercept, float(risks.mean()), observed)


def calibration_at(time: float, risks: Floats, survival: Survival, design: Design) -> CalibrationLine:
    """On the scale of the log cumulative hazard.

    The slope is Cox's, with the follow-up cut at the time. The intercept brings the mean risk to Kaplan-Meier's.
    """
    hazards, observed = -np.log1p(-np.clip(risks, _SUREST, 1 - _SUREST)), risk_by(time, survival, design)
    cut = Survival(np.minimum(survival.times, time), survival.events & (survival.times <= time))
    (slope,) = coefficients(np.log(hazards)[..., None], cut, design)
    intercept = None
    if 0 < observed.value < 1:
        shift = _shift_to(observed.value, lambda shift: -np.expm1(-hazards * np.exp(shift)))
        shifted = hazards * np.exp(shift)
        expected = (-np.expm1(-shifted) - observed.value) / risks.shape[1]
        influence = (observed.influence - expected) / np.mean(shifted * np.exp(-shifted))
        intercept = estimate(Statistic(shift, influence, design))
    return CalibrationLine(estimate(slope) if slope else None, intercept, float(risks.mean()), observed.value)


def net_benefit(risks: Floats, positive: Mask, thresholds: Floats, weights: Floats | None = None) -> Floats:
    """For each threshold, of treating those whose risk reaches it (Vickers & Elkin 2006). Risks of 1 treat all.

    `weights` can give the classes another prevalence.
    """
    worth = [np.where(positive, 1, -threshold / (1 - threshold)) for threshold in thresholds]
    treated = [np.mean(risks >= threshold, axis=0) for threshold in thresholds]
    return np.average(np.multiply(worth, treated), axis=1, weights=weights)


def net_benefit_at(time: float, risks: Floats, survival: Survival, thresholds: Floats) -> Floats:
    """The same for an event by a time, with Kaplan-Meier's risk among the treated (Vickers et al. 2008)."""
    benefits, design = np.zeros((len(risks), len(thresholds))), Design(np.arange(len(survival.times)))
    order = np.argsort(survival.times)  # each curve is then several times faster
    risks, survival = risks[:, order], survival.take(order)
    for repeat, column in np.ndindex(benefits.shape):
        threshold = thresholds[column]
        if (treated := risks[repeat] >= threshold).any():
            risk = risk_by(time, survival.take(treated), design.take(treated)).value
            benefits[repeat, column] = treated.mean() * (risk - (1 - risk) * threshold / (1 - threshold))
    return benefits.mean(axis=0)


def _shift_to(observed: float, shifted_risks: Callable[[float], Floats]) -> float:
    """The shift at which the mean risk is the observed one, by bisection."""
    low, high = -50.0, 50.0
    while high - low > 1e-9:
        middle = (low + high) / 2
        low, high = (middle, high) if shifted_risks(middle).mean() < observed else (low, middle)
    return low
