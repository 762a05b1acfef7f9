"""From a statistic to its 95% interval and p-value, by one rule. docs/methods.md gives the equations.

Arrays with an entry for each sample are repeats x samples throughout this package.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from annlang.plugin import Floats, Indices, Mask

Z_95 = 1.959963984540054
INFLATION = 3  # of a cross-validated variance; benchmarks/calibration.py measures the coverage
SMALLEST_COHORT = 10  # samples, on average; smaller blocks have no figures of their own
Interval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Design:
    """How the samples were tested."""

    groups: Indices  # related samples share one
    folds: Indices | None = None  # repeats x samples; None for one fixed model, on samples that it never saw
    cohorts: Indices | None = None  # where a figure is the mean of the cohorts' own
    cut_off_error: float = 0  # how far one model's `threshold` strays from another's; see accuracy.cut_off_error

    def take(self, rows: Indices | Mask) -> "Design":
        folds = None if self.folds is None else self.folds[:, rows]
        cohorts = None if self.cohorts is None else self.cohorts[rows]
        return replace(self, groups=self.groups[rows], folds=folds, cohorts=cohorts)

    @property
    def has_random_folds(self) -> bool:
        return self.folds is not None and self.cohorts is None

    @property
    def inflation(self) -> float:
        """Each sample trains the models that test the others, so cross-validated outcomes are not independent.

        The models of a few left-out cohorts share fewer training samples. Ten cohorts are like ten random folds.
        """
        if self.folds is None:
            return 1
        return INFLATION if self.cohorts is None else min(1 + len(np.unique(self.cohorts)) / 5, INFLATION)

    @cached_property
    def strata(self) -> list[Indices]:
        """The sets of samples that may be compared with each other: each cohort, or else all."""
        if self.cohorts is None or len(self.cohorts) < SMALLEST_COHORT * len(np.unique(self.cohorts)):
            return [np.arange(len(self.groups))]
        return [np.flatnonzero(self.cohorts == cohort) for cohort in np.unique(self.cohorts)]


@dataclass(frozen=True, eq=False)
class Statistic:
    """A figure, as the mean over the repeats, and its influence function.

    The influences of one repeat add up to 0, and their squares to the textbook's variance for independent samples.
    """

    value: float
    influence: Floats
    design: Design
    scale: Literal["linear", "proportion", "ratio", "loss", "1 - loss"] = "linear"  # on which its interval is made
    freedom: float = math.inf  # of Student's t, where the textbook uses that
    trials: float = 1  # the independent trials that a proportion is nominally worth
    cut_off_variance: float = 0
    headroom: float = 1  # with random folds the better limit is so much further off: the final model has more samples

    def minus(self, other: "Statistic") -> "Statistic":
        """Of two statistics on the same samples. A fixed score has one repeat, and adds no dependence."""
        design = other.design if self.design.folds is None else self.design
        return Statistic(self.value - other.value, self.influence - other.influence, design)


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: Interval


@dataclass(frozen=True)
class Difference:
    difference: float
    interval: Interval
    p: float  # two-sided, and below 0.05 exactly where the interval leaves out 0


def estimate(statistic: Statistic) -> Estimate:
    value, margin = statistic.value, _quantile(statistic) * standard_error(statistic)
    headroom = statistic.headroom if statistic.design.has_random_folds else 1
    match statistic.scale:
        case "linear":
            return Estimate(value, (value - margin, value + margin))
        case "ratio" | "loss":
            return Estimate(value, _log_interval(value, headroom * margin, margin))
        case "1 - loss":
            low, high = _log_interval(1 - value, headroom * margin, margin)
            return Estimate(value, (1 - high, 1 - low))
        case "proportion":
            # A share near 0 or 1 says little of its own variance, so one more trial leans towards the nominal number.
            lean, variance = 1 / statistic.trials, (margin / Z_95) ** 2
            trials = (value * (1 - value) + lean) / (variance + statistic.design.inflation * lean**2)
            return Estimate(value, (wilson_interval(value, trials)[0], wilson_interval(value, trials / headroom**2)[1]))


def difference(first: Statistic, second: Statistic) -> Difference:
    """The first less the second, paired by sample."""
    gap = first.minus(second)
    return Difference(gap.value, estimate(gap).interval, p_value(gap))


def p_value(statistic: Statistic) -> float:
    """Wald's two-sided test against 0, or for a ratio against 1."""
    error = standard_error(statistic)
    excess = statistic.value * math.log(statistic.value) if statistic.scale == "ratio" else statistic.value
    if error == 0:
        return 1.0 if excess == 0 else 0.0
    if math.isinf(freedom := _freedom(statistic)):
        return math.erfc(abs(excess) / error / math.sqrt(2))
    from scipy.special import stdtr

    return float(2 * stdtr(freedom, -abs(excess) / error))


def standard_error(statistic: Statistic) -> float:
    """The sandwich variance of the mean influences, with each group as one cluster, times the design's inflation."""
    influence, design = statistic.influence.mean(axis=0), statistic.design
    variance = design.inflation * float(np.sum(np.bincount(design.groups, influence) ** 2))
    if design.cohorts is not None and np.ptp(design.cohorts):
        variance = max(variance, _random_effects_variance(influence, design.cohorts))
    return math.sqrt(variance + statistic.cut_off_variance)


def design_effect(statistic: Statistic) -> float:
    """The variance, over the textbook's for one repeat of independent samples."""
    textbook = float(np.sum(statistic.influence**2)) / len(statistic.influence)
    return standard_error(statistic) ** 2 / textbook if textbook else statistic.design.inflation


def wilson_interval(share: float, trials: float) -> Interval:
    pull = Z_95**2 / trials
    middle = (share + pull / 2) / (1 + pull)
    margin = Z_95 * math.sqrt(share * (1 - share) / trials + pull / (4 * trials)) / (1 + pull)
    return max(0.0, round(middle - margin, 12)), min(1.0, round(middle + margin, 12))


def mean(values: Floats, design: Design) -> Statistic:
    value = float(values.mean())
    return Statistic(value, (values - value) / values.shape[1], design)


def _random_effects_variance(influence: Floats, cohorts: Indices) -> float:
    """Of the cohorts' mean, weighted by size, with the moment estimate of tau squared (DerSimonian & Kacker 2007)."""
    _, numbered, sizes = np.unique(cohorts, return_inverse=True, return_counts=True)
    weights, totals = sizes / len(cohorts), np.bincount(numbered, influence)
    deviations = totals / weights  # each cohort's own figure less the mean
    within = np.bincount(numbered, (influence - (totals / sizes)[numbered]) ** 2) / weights**2
    spread = weights * (1 - weights)
    between = max(0.0, (weights @ deviations**2 - spread @ within) / spread.sum())
    return float(weights**2 @ (within + between))


def _log_interval(value: float, below: float, above: float) -> Interval:
    if value <= 0:
        return value, value
    return value * math.exp(-below / value), value * math.exp(min(above / value, 50))


def _freedom(statistic: Statistic) -> float:
    """A sandwich variance has only as many degrees of freedom as there are clusters."""
    groups = len(np.unique(statistic.design.groups))
    return statistic.freedom if groups == len(statistic.design.groups) else min(statistic.freedom, max(groups - 1, 1))


def _quantile(statistic: Statistic) -> float:
    if math.isinf(freedom := _freedom(statistic)):
        return Z_95
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))
