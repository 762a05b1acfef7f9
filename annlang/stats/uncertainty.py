"""From each sample's part in a figure to the figure's interval and p-value."""

import math
from dataclasses import dataclass

import numpy as np

from annlang.plugin import Floats, Indices
from annlang.stats.distributions import Z_95, normal_tail, student_95, student_tail, wilson_interval
from annlang.stats.scoring import Difference, Estimate, Gain, Scoring


@dataclass(frozen=True, eq=False)
class Figure:
    value: float
    influence: Floats  # repeats x samples: how far each sample moves the value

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
    """Repeats x groups or cohorts."""
    numbered = np.unique(units, return_inverse=True)[1]
    return np.array([np.bincount(numbered, weights=repeat) for repeat in parts])


def inflation(scoring: Scoring) -> float:
    """Each sample trains the models that score the others, so outcomes move together and variances grow."""
    return min(1 + 0.45 * math.sqrt(scoring.fold_count), 4)


def growth(scoring: Scoring) -> float:
    """The final model has this many times a fold's samples, so it may be that much further from chance."""
    return scoring.fold_count / (scoring.fold_count - 1) if scoring.fold_count > 1 else 1


def squares(parts: Floats, groups: Indices) -> float:
    """The variance of a sum of parts. Repeats earn half of what they seem to save: the final model is fitted once."""
    each = totals(parts, groups)
    return float(np.mean(np.sum(each**2, axis=1)) + np.sum(each.mean(axis=0) ** 2)) / 2


def spread(influence: Floats, scoring: Scoring, more: float = 0) -> Spread:
    """Estimated from the differences between groups. `more` raises the inflation by that many times itself."""
    factor = 1 if scoring.folds is None else inflation(scoring) * (1 + more)
    freedom = max(len(np.unique(scoring.groups)) - 1, 1)
    variance = squares(influence, scoring.groups) * (1 + 1 / freedom) * factor
    return between_cohorts(Spread(variance, freedom), influence, scoring)


def between_cohorts(within: Spread, influence: Floats, scoring: Scoring) -> Spread:
    """Cohorts may differ by more than their samples explain."""
    if not scoring.by_cohort or scoring.folds is None:
        return within
    parts = totals(influence, scoring.folds[0]).mean(axis=0)
    others = max(len(parts) - 1, 1)
    between = float(parts @ parts) * len(parts) / others
    if between <= within.variance:
        return within
    return Spread(between, min(within.freedom, others / (1 - within.variance / between) ** 2))  # Satterthwaite


def bounded(figure: Figure, fewest: float, scoring: Scoring) -> Estimate:
    """A share, with Wilson's interval on as many independent trials as would be as precise.

    It is worth `fewest` trials at least. A share near 0 or 1 says little of its variance, so that is where it leans.
    """
    lean = 1 / len(np.unique(scoring.groups))
    trial = figure.value * (1 - figure.value) + lean
    variance = squares(figure.influence, scoring.groups) + lean / fewest
    drift = 0 if scoring.drift is None else trial * float(scoring.drift.mean()) ** 2

    def limits(factor: float) -> tuple[float, float]:
        found = between_cohorts(Spread(variance * factor + drift, math.inf), figure.influence, scoring)
        return wilson_interval(figure.value, trial * (Z_95 / found.reach) ** 2)

    # Models that are nearly always right agree, whatever they were trained on, so less is shared far from a half.
    nearest = float(np.clip(0.5, *limits(inflation(scoring))))
    found = limits(1 + (inflation(scoring) - 1) * 2 * math.sqrt(nearest * (1 - nearest)))
    power = growth(scoring)
    low, high = (limit**power / (limit**power + (1 - limit) ** power) for limit in found)
    return Estimate(figure.value, (min(low, found[0]), max(high, found[1])))


def gain(without: Figure, with_genes: Figure, chance: float, scoring: Scoring) -> Gain:
    """The genes must beat chance too: cross-validation can put useless covariates far below it."""
    added = with_genes.minus(without)
    over_covariates, over_chance = spread(added.influence, scoring), spread(with_genes.influence, scoring)
    low = min(added.value - over_covariates.reach, with_genes.value - chance - over_chance.reach)
    # Genes gain more than covariates from the final model's extra samples, so the truth is more often above.
    high = added.value + spread(added.influence, scoring, more=1).reach
    p = max(over_covariates.tail(added.value), over_chance.tail(with_genes.value - chance))
    return Gain(without.value, with_genes.value, added.value, (low, high), p)


def contrast(difference: float, gaps: Floats, scoring: Scoring) -> Difference:
    """McNemar's test with the continuity correction, for any loss. `gaps` is the second loss less the first."""
    parts = totals(gaps, scoring.groups).mean(axis=0)
    parts = parts[np.abs(parts) > 1e-9 * np.abs(gaps).max()]
    if len(parts) == 0:
        return Difference(difference, 0, 0, 1.0)
    excess = max(0.0, abs(parts.sum()) - np.abs(parts).min())
    p = 2 * normal_tail(excess / math.sqrt(squares(gaps, scoring.groups) * inflation(scoring)))
    return Difference(difference, int(np.sum(parts < 0)), int(np.sum(parts > 0)), p)
