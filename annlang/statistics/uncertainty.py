"""From each sample's part in a figure to the figure's interval and p-value."""

import math
from dataclasses import dataclass

import numpy as np

from annlang.plugin import Floats, Indices
from annlang.statistics.distributions import Z_95, normal_tail, student_95, student_tail, wilson_interval
from annlang.statistics.scoring import Difference, Estimate, Gain, Scoring


@dataclass(frozen=True, eq=False)
class Figure:
    value: float
    influence: Floats  # repeats x samples: how far each sample moves the value; the repeats' mean sums to 0

    def minus(self, other: "Figure") -> "Figure":
        return Figure(self.value - other.value, self.influence - other.influence)


@dataclass(frozen=True)
class Spread:
    variance: float
    freedom: float

    @property
    def reach(self) -> float:
        """Half the width of the 95% interval."""
        return student_95(self.freedom) * math.sqrt(self.variance)

    def tail(self, excess: float) -> float:
        return student_tail(excess / math.sqrt(self.variance), self.freedom) if self.variance > 1e-24 else 1.0


def mean_of(values: Floats) -> Figure:
    mean = float(values.mean())
    return Figure(mean, (values - mean) / values.shape[1])


def totals(parts: Floats, units: Indices) -> Floats:
    """For each group or cohort, the sum over its samples of the mean over the repeats."""
    return np.bincount(np.unique(units, return_inverse=True)[1], weights=parts.mean(axis=0)).astype(float)


def inflation(scoring: Scoring) -> float:
    """Each sample trains the models that score the others, so outcomes move together and variances grow."""
    return 1.0 if scoring.folds is None else 2.5


def spread(influence: Floats, scoring: Scoring) -> Spread:
    """Estimated from the differences between groups."""
    parts = totals(influence, scoring.groups)
    freedom = max(len(parts) - 1, 1)
    return widen(Spread(float(parts @ parts) * len(parts) / freedom, freedom), influence, scoring)


def widen(independent: Spread, influence: Floats, scoring: Scoring) -> Spread:
    """Allow for shared training samples, and for cohorts that differ by more than their samples explain."""
    within = Spread(independent.variance * inflation(scoring), independent.freedom)
    if not scoring.by_cohort or scoring.folds is None:
        return within
    parts = totals(influence, scoring.folds[0])
    others = max(len(parts) - 1, 1)
    between = float(parts @ parts) * len(parts) / others
    if between <= within.variance:
        return within
    return Spread(between, min(within.freedom, others / (1 - within.variance / between) ** 2))  # Satterthwaite


def bounded(figure: Figure, fewest: float, scoring: Scoring) -> Estimate:
    """A share, with Wilson's interval on as many independent trials as would be as precise.

    It is worth `fewest` trials at least. A share near 0 or 1 says little of its variance, so that is where it leans.
    """
    parts = totals(figure.influence, scoring.groups)
    lean = 1 / len(parts)
    trial = figure.value * (1 - figure.value) + lean
    found = widen(Spread(float(parts @ parts) + lean / fewest, math.inf), figure.influence, scoring)
    return Estimate(figure.value, wilson_interval(figure.value, trial * (Z_95 / found.reach) ** 2))


def on_log_scale(value: float, of_log: Spread) -> Estimate:
    factor = math.exp(min(of_log.reach, 50))
    return Estimate(value, (value / factor, value * factor))


def positive(figure: Figure, scoring: Scoring) -> Estimate:
    """A mean loss, which may be far greater than it seems but not far less."""
    return on_log_scale(figure.value, spread(figure.influence / (figure.value or 1), scoring))


def gain(without: Figure, with_genes: Figure, chance: float, scoring: Scoring) -> Gain:
    """The genes must beat chance too: cross-validation can put useless covariates far below it."""
    added = with_genes.minus(without)
    over_covariates, over_chance = spread(added.influence, scoring), spread(with_genes.influence, scoring)
    low = min(added.value - over_covariates.reach, with_genes.value - chance - over_chance.reach)
    p = max(over_covariates.tail(added.value), over_chance.tail(with_genes.value - chance))
    return Gain(without.value, with_genes.value, added.value, (low, added.value + over_covariates.reach), p)


def contrast(difference: float, gaps: Floats, scoring: Scoring) -> Difference:
    """McNemar's test with the continuity correction, for any loss. `gaps` is the second loss less the first."""
    parts = totals(gaps, scoring.groups)
    parts = parts[np.abs(parts) > 1e-9 * np.abs(gaps).max()]
    if len(parts) == 0:
        return Difference(difference, 0, 0, 1.0)
    excess = max(0.0, abs(parts.sum()) - np.abs(parts).min())
    p = 2 * normal_tail(excess / math.sqrt(parts @ parts * inflation(scoring)))
    return Difference(difference, int(np.sum(parts < 0)), int(np.sum(parts > 0)), p)
