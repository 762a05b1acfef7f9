"""Samples whose values show them to be one specimen, entered or measured more than once.

Near copies lie far closer to each other than to anything else, and than other samples lie to their neighbours.
Members of a class or a batch are close too, but there are more of them, and none stands out among the rest.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from annlang.plugin import Floats, Indices

MOST_COMPARED = 10_000  # samples; every pair is compared, so among more only identical ones are looked for

_GENES = 800  # evenly spaced, which measure a distance as well as all would
_FEWEST_GENES = 20  # with fewer, two samples can be close by chance
_FEWEST_LEVELS, _FEWEST_NONZERO = 10, 50  # either keeps two samples from being identical by chance
_BLOCK = 1_000  # samples whose distances are held at once
_LARGEST_SET, _SMALL_SET = 16, 4
_MANY = 8  # independent samples or sets; fewer sets could be the classes

# The squared distance within a set, as a share of that to the nearest other sample.
_BEYOND_DOUBT = 0.02
_CLOSE = 0.12  # enough for a small set among many samples
_REPLICATED = 0.5  # enough where many samples lie in such small sets, which neither chance nor subtypes bring about


class _Apart(NamedTuple):
    members: list[int]
    within: float  # the largest distance between two of them
    beyond: float  # the smallest from one of them to another sample


def identical(matrix: Floats, rows: Indices) -> list[list[int]]:
    alike: dict[bytes, list[int]] = defaultdict(list)
    for row, values in zip(rows.tolist(), _some_genes(matrix, rows), strict=True):
        alike[values.tobytes()].append(row)
    same: dict[int, list[int]] = defaultdict(list)
    for row in (row for members in alike.values() if len(members) > 1 for row in members):
        if _is_distinctive(matrix[row]):
            same[hash(matrix[row].tobytes())].append(row)
    return [members for members in same.values() if len(members) > 1]


def nearly_identical(matrix: Floats, rows: Indices) -> list[list[int]]:
    if not 4 <= len(rows) <= MOST_COMPARED or matrix.shape[1] < _FEWEST_GENES:
        return []
    profiles, measured = _profiles(_some_genes(matrix, rows))
    if profiles.shape[1] < _FEWEST_GENES:
        return []
    neighbours, distances = _nearest(profiles, measured)
    largest = max(len(rows) // _MANY, min(_SMALL_SET, len(rows) // 4), 2)
    apart = [found for found in _sets_apart(neighbours, distances) if len(found.members) <= largest]
    if not apart:
        return []
    # Two outliers may be far from all the others, and yet no closer to each other than any two samples are.
    spacing = distances[:, 0].copy()
    for members, _, beyond in apart:
        spacing[members] = beyond
    farthest = 2 * float(np.median(spacing[np.isfinite(spacing)]))
    for_small, for_large = _allowances([found.members for found in apart], len(rows))
    widest = {  # a set may lie within a later one
        row: tuple(rows[members].tolist())
        for members, within, beyond in apart
        if within < min(beyond, farthest) * (for_small if len(members) <= _SMALL_SET else for_large)
        for row in members
    }
    return [list(members) for members in dict.fromkeys(widest.values())]


def _allowances(sets: list[list[int]], samples: int) -> tuple[float, float]:
    """How wide a small and a large set may be. The more sets there are, the less likely that they are classes."""
    small = [members for members in sets if len(members) <= _SMALL_SET]
    large = {members[0] for members in sets if len(members) > _SMALL_SET}
    in_small, families = len({row for members in small for row in members}), len({members[0] for members in small})
    for_large = _CLOSE if len(large) >= 2 * _MANY else _BEYOND_DOUBT
    if families >= _MANY and in_small >= samples / 5:
        return _REPLICATED, for_large
    return _CLOSE if samples - in_small + families >= _MANY else _BEYOND_DOUBT, for_large


def _some_genes(matrix: Floats, rows: Indices) -> Floats:
    return matrix[:, :: max(1, matrix.shape[1] // _GENES)][rows].astype(np.float32, copy=False)


def _is_distinctive(values: Floats) -> bool:
    values = values[~np.isnan(values)]
    levels = len(np.unique(values))
    return levels >= _FEWEST_LEVELS or (levels > 1 and int(np.count_nonzero(values)) >= _FEWEST_NONZERO)


def _profiles(values: Floats) -> tuple[Floats, Floats]:
    """Values that do not depend on a sample's scale or depth, with 0 for a missing one; and 1 where one is measured."""
    measured = (~np.isnan(values)).astype(np.float32)
    values = np.where(measured, values, 0)
    nonzero = values != 0
    measured[nonzero.sum(axis=1) < _FEWEST_GENES / 2] = 0
    typical = np.exp(_mean(np.log(np.abs(values) + ~nonzero), nonzero, axis=1))
    values, spread = _centred(np.arcsinh(values / typical), measured, axis=1)  # a logarithm, where they are counts
    measured *= spread > 1e-4
    values, spread = _centred(values / np.maximum(spread, 1e-4), measured, axis=0)
    varying = spread[0] > 1e-4
    # Quiet genes are mostly noise, and a few loud ones may only tell the class: neither should decide.
    values /= spread + max(spread.mean(), 1e-4)
    return values.compress(varying, axis=1), measured.compress(varying, axis=1)


def _mean(values: Floats, counted: np.ndarray, axis: int) -> Floats:
    return values.sum(axis, keepdims=True) / np.maximum(counted.sum(axis, np.float32, keepdims=True), 1)


def _centred(values: Floats, measured: Floats, axis: int) -> tuple[Floats, Floats]:
    values = (values - _mean(values * measured, measured, axis)) * measured
    return values, np.sqrt(_mean(values * values, measured, axis))


def _nearest(profiles: Floats, measured: Floats) -> tuple[Indices, Floats]:
    """Each sample's nearest others in order, and the mean squared differences over the genes that both have."""
    count = min(_LARGEST_SET, len(profiles) - 1)
    squares, complete = profiles * profiles, measured.all()
    lengths = squares.sum(axis=1)
    neighbours, distances = [], []
    for start in range(0, len(profiles), _BLOCK):
        block = slice(start, start + _BLOCK)
        table = -2 * (profiles[block] @ profiles.T)
        if complete:
            table = (table + lengths[block, None] + lengths) / profiles.shape[1]
        else:
            shared = measured[block] @ measured.T
            table = (table + squares[block] @ measured.T + measured[block] @ squares.T) / np.maximum(shared, 1)
            table[shared < _FEWEST_GENES] = np.inf
        np.fill_diagonal(table[:, block], np.inf)
        nearest = np.argpartition(table, count - 1, axis=1)[:, :count]
        nearest = np.take_along_axis(nearest, np.argsort(np.take_along_axis(table, nearest, 1), axis=1), 1)
        neighbours.append(nearest)
        distances.append(np.take_along_axis(table, nearest, 1))
    return np.concatenate(neighbours), np.maximum(np.concatenate(distances), 1e-6)  # below that is rounding


def _sets_apart(neighbours: Indices, distances: Floats) -> Iterator[_Apart]:
    """Sets whose members all see a gap beyond the others, the smallest first."""
    gaps = (distances[:, :-1] < _REPLICATED * distances[:, 1:]) & np.isfinite(distances[:, 1:])
    views = defaultdict(list)
    for last, row in np.argwhere(gaps.T).tolist():
        views[frozenset([row, *neighbours[row, : last + 1].tolist()])].append(distances[row, last : last + 2])
    for members, seen in views.items():
        if len(seen) == len(members):
            yield _Apart(sorted(members), max(within for within, _ in seen), min(beyond for _, beyond in seen))
