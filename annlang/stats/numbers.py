"""Figures for predicted numbers, with intervals and p-values."""

import math

import numpy as np

from annlang.plugin import Floats
from annlang.stats.scoring import Estimate, Gain, Scoring
from annlang.stats.uncertainty import Figure, gain, growth, mean_of, spread


def r_squared(predicted: Floats, values: Floats, scoring: Scoring) -> Estimate | None:
    """None where the values do not vary."""
    if np.ptp(values) == 0:
        return None
    left = _unexplained(predicted, values)
    # Near an R² of 0, all of its variance comes from what the folds learn, and that doubles the inflation.
    low, high = _limits(left, 1, scoring, more=min(left.value, 1) ** 4)
    return Estimate(1 - left.value, (1 - high, 1 - low))


def mean_absolute_error(predicted: Floats, values: Floats, scoring: Scoring) -> Estimate:
    error = mean_of(np.abs(predicted - values))
    return Estimate(error.value, _limits(error, float(np.abs(values - values.mean()).mean()), scoring))


def r_squared_gain(without: Floats, with_genes: Floats, values: Floats, scoring: Scoring) -> Gain:
    if np.ptp(values) == 0:
        return Gain(0.0, 0.0, 0.0, (-1.0, 1.0), 1.0)
    first, second = _unexplained(without, values), _unexplained(with_genes, values)
    return gain(Figure(1 - first.value, -first.influence), Figure(1 - second.value, -second.influence), 0.0, scoring)


def _limits(loss: Figure, chance: float, scoring: Scoring, more: float = 0) -> tuple[float, float]:
    """On the log scale. A loss can fall steeply once a selection has enough samples, so it gets more room below."""
    relative = loss.influence / (loss.value or 1)
    low = loss.value * math.exp(-spread(relative, scoring, more=2).reach)
    if low < chance:
        low = chance * (low / chance) ** growth(scoring) ** 2
    return min(low, loss.value), loss.value * math.exp(min(spread(relative, scoring, more).reach, 50))


def _unexplained(predicted: Floats, values: Floats) -> Figure:
    errors, deviations = (predicted - values) ** 2, (values - values.mean()) ** 2
    ratio = float(errors.mean() / deviations.mean())
    return Figure(ratio, (errors - ratio * deviations) / (deviations.sum() - deviations))  # as if each were left out
