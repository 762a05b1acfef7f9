"""How often calls are right, and how close predicted numbers come."""

from dataclasses import replace

import numpy as np

from annlang.plugin import Floats, Mask
from annlang.stats.estimates import Design, Statistic, mean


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
    return replace(mean(np.abs(predicted - values), design), scale="log", freedom=max(len(values) - 1, 1))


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
    return Statistic(1 - unexplained, influence, design, "log of the rest", freedom=max(len(values) - 1, 1))
