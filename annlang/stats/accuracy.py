"""How often calls are right, and how close predicted numbers come."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from annlang.plugin import Floats, Mask
from annlang.stats.estimates import Design, Statistic, mean

HEADROOM = 2  # a number's errors fall steeply once a selection has enough samples to find its genes
_NORMAL = NormalDist()


@dataclass(frozen=True)
class Rates:
    """Of the calls of two classes. Each is None where no sample bears on it."""

    error: Statistic
    sensitivity: Statistic | None
    specificity: Statistic | None
    positive_predictive_value: Statistic | None
    negative_predictive_value: Statistic | None


def rates(called: Mask, positive: Mask, design: Design, prevalence: float | None = None) -> Rates:
    """`called` marks the positive calls. A stated `prevalence` holds for the predictive values."""
    right, share = called == positive, float(positive.mean())
    found, cleared = (
        proportion(right[:, rows], design.take(rows)) if rows.any() else None for rows in (positive, ~positive)
    )
    error = proportion(~right, design)
    if found is None or cleared is None:
        return Rates(error, found, cleared, None, None)

    def with_cut_off(statistic: Statistic, figure: Callable[[float, float], float]) -> Statistic:
        """Adds how much the figure changes as the cut-off strays, for normal scores of one variance."""
        up, down = (
            figure(_shifted(found.value, shift), _shifted(cleared.value, -shift))
            for shift in (design.cut_off_error, -design.cut_off_error)
        )
        return replace(statistic, cut_off_variance=((up - down) / 2) ** 2)

    odds = prevalence / (1 - prevalence) if prevalence else share / (1 - share)
    ppv = predictive_value(called, positive, design, prevalence)
    npv = predictive_value(~called, ~positive, design, prevalence and 1 - prevalence)
    return Rates(
        with_cut_off(error, lambda sens, spec: 1 - share * sens - (1 - share) * spec),
        with_cut_off(found, lambda sens, spec: sens),
        with_cut_off(cleared, lambda sens, spec: spec),
        ppv and with_cut_off(ppv, lambda sens, spec: odds * sens / (odds * sens + 1 - spec)),
        npv and with_cut_off(npv, lambda sens, spec: spec / (spec + odds * (1 - sens))),
    )


def cut_off_error(aim: float, patients: int) -> float:
    """The standard error of a quantile of so many normal scores, in their standard deviations."""
    return math.sqrt(aim * (1 - aim) / patients) / _NORMAL.pdf(_NORMAL.inv_cdf(aim))


def _shifted(rate: float, shift: float) -> float:
    return _NORMAL.cdf(_NORMAL.inv_cdf(min(max(rate, 1e-3), 1 - 1e-3)) + shift)


def proportion(hits: Mask, design: Design) -> Statistic:
    """The error; or, on the samples of one class, the sensitivity or the specificity."""
    sizes = np.unique(design.groups, return_counts=True)[1]
    kish = float(sizes.sum() ** 2 / (sizes @ sizes))  # the effective number of samples, if relatives always agree
    return replace(mean(hits.astype(float), design), scale="proportion", trials=kish)


def predictive_value(called: Mask, actual: Mask, design: Design, prevalence: float | None = None) -> Statistic | None:
    """The share of those called a class that are of it; None if none were. `prevalence` is that class's, if stated.

    A stated prevalence is taken as exact, so each class's samples vary only among themselves (Mercaldo et al. 2007).
    """
    weights = np.ones(len(actual))
    if prevalence is not None:
        if actual.all() or not actual.any():
            return None
        weights = np.where(actual, prevalence / actual.mean(), (1 - prevalence) / (1 - actual.mean()))
    if not called.any():
        return None
    total = np.mean(called @ weights)
    value = float(np.mean(called @ (weights * actual)) / total)
    influence = called * weights * (actual - value) / total
    if prevalence is not None:
        for rows in (actual, ~actual):
            influence[:, rows] -= influence[:, rows].mean()
    # Without a mistake, what matters is how many samples of the other class could have been called.
    trials = float(total / weights[~actual if value > 0.5 else actual].max(initial=1))
    return Statistic(value, influence, design, "proportion", trials=trials)


def mean_absolute_error(predicted: Floats, values: Floats, design: Design) -> Statistic:
    error = mean(np.abs(predicted - values), design)
    return replace(error, scale="loss", freedom=max(len(values) - 1, 1), headroom=HEADROOM)


def r_squared(predicted: Floats, values: Floats, design: Design) -> Statistic | None:
    """1 less the squared errors over the squared deviations from the (cohort's) mean. None if the values are alike."""
    errors, deviations = (predicted - values) ** 2, np.zeros(len(values))
    for rows in design.strata:
        if np.ptp(values[rows]):
            deviations[rows] = (values[rows] - values[rows].mean()) ** 2
    if not deviations.any():
        return None
    unexplained = float(errors.mean() / deviations.mean())
    influence = (unexplained * deviations - errors) / (deviations.sum() - deviations)  # the jackknife's
    return Statistic(1 - unexplained, influence, design, "1 - loss", freedom=max(len(values) - 1, 1), headroom=HEADROOM)
