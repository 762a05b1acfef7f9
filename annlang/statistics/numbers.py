"""Figures for predicted numbers, with intervals and p-values."""

import numpy as np

from annlang.plugin import Floats
from annlang.statistics.scoring import Estimate, Gain, Scoring
from annlang.statistics.uncertainty import Figure, gain, mean_of, positive


def r_squared(predicted: Floats, values: Floats, scoring: Scoring) -> Estimate | None:
    """None where the values do not vary."""
    if np.ptp(values) == 0:
        return None
    unexplained = _unexplained(predicted, values)
    # Near an R² of 0, all of its variance comes from what the folds learn, and that doubles the inflation.
    left = positive(unexplained, scoring, doubled=min(unexplained.value, 1) ** 4)
    return Estimate(1 - left.value, (1 - left.interval[1], 1 - left.interval[0]))


def mean_absolute_error(predicted: Floats, values: Floats, scoring: Scoring) -> Estimate:
    return positive(mean_of(np.abs(predicted - values)), scoring)


def r_squared_gain(without: Floats, with_genes: Floats, values: Floats, scoring: Scoring) -> Gain:
    if np.ptp(values) == 0:
        return Gain(0.0, 0.0, 0.0, (-1.0, 1.0), 1.0)
    first, second = _unexplained(without, values), _unexplained(with_genes, values)
    return gain(Figure(1 - first.value, -first.influence), Figure(1 - second.value, -second.influence), 0.0, scoring)


def _unexplained(predicted: Floats, values: Floats) -> Figure:
    errors, deviations = (predicted - values) ** 2, (values - values.mean()) ** 2
    ratio = float(errors.mean() / deviations.mean())
    return Figure(ratio, (errors - ratio * deviations) / (deviations.sum() - deviations))  # as if each were left out
