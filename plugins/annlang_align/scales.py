"""Brings a cohort's values to a log scale, and measures each gene on it."""

import numpy as np

from annlang.plugin import Floats, Indices
from annlang.plugin.matrices import gene_means, looks_logged

LOGGED = 0.0  # in place of a pseudocount


def pseudocount_of(matrix: Floats) -> float:
    """What to add before taking logs, or LOGGED."""
    if looks_logged(matrix):
        return LOGGED
    positive = matrix[matrix > 0]
    return min(1.0, float(np.median(positive)) / 16) if len(positive) else 1.0


def logs_of(matrix: Floats, pseudocount: float) -> Floats:
    """A new array."""
    logs = matrix.astype(np.float32)
    if pseudocount != LOGGED:
        np.maximum(logs, 0, out=logs)
        logs += pseudocount
        np.log2(logs, out=logs)
    return logs


def moments(logs: Floats) -> tuple[Floats, Floats, Indices]:
    """Each gene's mean (NaN without values), variance (0 with fewer than two) and number of values."""
    means, counts = gene_means(logs)
    squares, _ = gene_means(np.square(logs - means.astype(logs.dtype)))
    return np.where(counts > 0, means, np.nan), squares * counts / np.maximum(counts - 1, 1), counts
