"""From a linear model's scores to its votes."""

import numpy as np

from annlang.plugin.values import Floats

NEVER = -1e30  # the score of a class that a model has no sample of
# Scores are softened until the best class leads the next by no more than these log odds, for the median training
# sample. Votes would otherwise all be 0 or 1 on easy data, and `reject` could not work.
TYPICAL_LEAD = 4


def softmax(scores: Floats) -> Floats:
    """Over the last axis, which holds the classes."""
    by_class = np.ascontiguousarray(scores.T)  # numpy is slow to reduce a short last axis
    odds = np.exp(by_class - by_class.max(axis=0))
    return np.ascontiguousarray((odds / sum(odds)).T)
