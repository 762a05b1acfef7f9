"""Samples that are in the data twice. On two sides of a split, one would give away the other's label."""

from collections import defaultdict

import numpy as np

from annlang.plugin import Floats, Indices

_ENOUGH_TO_BE_UNIQUE = 50  # genes with a value other than 0; with fewer, two samples can agree by chance


def find_copies(matrix: Floats, rows: Indices) -> list[tuple[int, int]]:
    """Pairs of a row and a later one with the same values."""
    some_genes = matrix[:, :: max(1, matrix.shape[1] // 1_000)]
    alike: dict[bytes, list[int]] = defaultdict(list)
    pairs = []
    for row in rows:
        earlier = alike[some_genes[row].tobytes()]
        first = next((one for one in earlier if np.array_equal(matrix[one], matrix[row], equal_nan=True)), None)
        if first is None:
            earlier.append(row)
        elif np.count_nonzero(np.nan_to_num(matrix[row])) >= _ENOUGH_TO_BE_UNIQUE and np.nanstd(matrix[row]) > 0:
            pairs.append((first, row))
    return pairs


def joined(groups: Indices, copies: list[tuple[int, int]]) -> Indices:
    groups = groups.copy()
    for first, second in copies:
        groups[groups == groups[second]] = groups[first]
    return groups
