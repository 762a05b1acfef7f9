"""Shrinks class effects to what new samples would show (empirical Bayes, with a scale mixture of normals).

A batch is centred by taking its mix of classes out of its mean. With raw effects, the genes that look good by chance
would carry that mix into the calls for the batch's test samples. Shrunken effects are fair even after a selection.
"""

import numpy as np

from annlang.plugin import Floats

# Variances of a true effect, in units of its estimate's variance. Correlated noise can mimic the smallest.
MIMICKED = (0.0, 0.5, 1.0)
REAL = (3.0, 6.0, 12.0, 25.0, 50.0, 100.0, 400.0)
NULL_GENES = 10  # imagined beside the real ones, so that a few lucky genes are not believed
STEPS = 200


def believed_shares(statistics: Floats, freedom: int) -> Floats:
    """The share of each gene's effect to keep, given statistics that are chi-squared for genes without an effect."""
    variances = np.array(MIMICKED + REAL)
    rounded, bins, counts = np.unique(np.sqrt(statistics).round(1), return_inverse=True, return_counts=True)
    logs = -(rounded[:, None] ** 2 / (1 + variances) + freedom * np.log1p(variances)) / 2
    likelihoods = np.exp(logs - logs.max(axis=1, keepdims=True))
    weights = 0.5 ** np.arange(len(variances))
    for _ in range(STEPS):
        chances = likelihoods * weights
        chances /= chances.sum(axis=1, keepdims=True)
        weights = counts @ chances + NULL_GENES * (variances == 0)
    return (chances @ np.where(variances > MIMICKED[-1], variances / (1 + variances), 0))[bins]
