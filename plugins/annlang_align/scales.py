"""Brings a cohort's values to a log scale, and measures each gene on it."""

import numpy as np

from annlang.plugin import Floats, Indices
from annlang.plugin.matrices import gene_means, looks_logged

LOGGED = 0.0  # in place of a pseudocount
BORROWED = 6  # a gene's variance in a cohort leans on its variance elsewhere, as if on this many samples


def pseudocount_of(matrix: Floats) -> float:
    """What to add before taking logs, or LOGGED."""
    some = matrix[:, :: 1 + matrix.size // 50_000]  # of the genes, so that the order of samples does not matter
    if looks_logged(some):
        return LOGGED
    positive = some[some > 0]
    return min(1.0, float(np.median(positive)) / 16) if len(positive) else 1.0


def logs_of(matrix: Floats, pseudocount: float) -> Floats:
    """A new array."""
    logs = matrix.astype(np.float32)
    if pseudocount != LOGGED:
        np.maximum(logs, 0, out=logs)
        logs += pseudocount
        np.log2(logs, out=logs)
    return logs


def centre(logs: Floats) -> tuple[Floats, Indices]:
    """Takes each gene's mean off, in place. Returns the means (NaN for a gene without values) and the counts."""
    means, counts = gene_means(logs)
    logs -= means.astype(logs.dtype)
    return np.where(counts > 0, means, np.nan), counts


def squares_of(centred: Floats) -> Floats:
    means, counts = gene_means(np.square(centred))
    return means * counts


def scales_of(squares: Floats, freedom: Indices, expected: Floats) -> Floats:
    """Each gene's standard deviation, leaning on the expected variance."""
    return np.sqrt((squares + BORROWED * expected) / (freedom + BORROWED))
