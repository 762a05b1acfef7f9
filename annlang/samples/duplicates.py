"""Samples whose values show them to be one specimen, entered or measured more than once.

Each cohort's genes are standardised, and the distance of two samples is 1 minus their correlation. Duplicates are a set
of mutual nearest neighbours that lie far closer to each other than to any other sample. The members of a class or a
batch are close too, but there are more of them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from annlang.plugin import Floats, Indices

MOST_COMPARED = 10_000  # samples; every pair is compared, so among more only identical ones are looked for

_GENES = 800  # evenly spaced, which measure a distance as well as all would
_FEWEST_GENES = 20  # with fewer, two samples can be close by chance
_FEWEST_TO_STANDARDISE = 6  # samples of a cohort
_BLOCK = 1_000  # samples whose distances are held at once
_LARGEST_SET, _SMALL_SET = 16, 4
_MANY = 8  # sets; fewer could be the classes

# The largest distance within a set, as a share of that to the nearest other sample.
_BEYOND_DOUBT = 0.02
_CLOSE = 0.14  # enough among many samples
_EXPLAINED = 0.5  # enough for a small set that spans cohorts, or where a quarter of the samples lie in such sets


def identical(matrix: Floats, rows: Indices) -> list[list[int]]:
    same: dict[int, list[int]] = defaultdict(list)
    for row in rows.tolist():
        same[hash(matrix[row].tobytes())].append(row)
    return [members for members in same.values() if len(members) > 1 and _is_distinctive(matrix[members[0]])]


def _is_distinctive(values: Floats) -> bool:
    """Whether the values are so varied that no other sample has them by chance."""
    values = values[~np.isnan(values)]
    levels = len(np.unique(values))
    return levels >= 10 or (levels > 1 and int(np.count_nonzero(values)) >= 50)


def nearly_identical(matrix: Floats, rows: Indices, cohorts: Sequence[str]) -> list[list[int]]:
    """`cohorts` has a name for each row of the matrix."""
    if not _FEWEST_TO_STANDARDISE <= len(rows) <= MOST_COMPARED or matrix.shape[1] < _FEWEST_GENES:
        return []
    values = matrix[:, :: max(1, matrix.shape[1] // _GENES)][rows].astype(np.float32, copy=False)
    sizes = Counter(cohorts[row] for row in rows)
    origins = np.array([cohorts[row] if sizes[cohorts[row]] >= _FEWEST_TO_STANDARDISE else "" for row in rows])
    profiles, measured = np.empty_like(values), np.empty_like(values)
    for origin in set(origins):
        profiles[origins == origin], measured[origins == origin] = _profiles(values[origins == origin])

    ratios = dict(_isolated_sets(*_nearest(profiles, measured)))
    small = {members for members in ratios if len(members) <= min(_SMALL_SET, len(rows) / _MANY)}
    is_replicated = len(small) >= _MANY and len(set().union(*small)) >= len(rows) / 4

    def limit(members: frozenset[int]) -> float:
        if members in small and (is_replicated or len(set(origins[list(members)])) > 1):
            return _EXPLAINED
        if members in small or len(members) <= len(rows) / (2 * _MANY):
            return _CLOSE
        return _BEYOND_DOUBT if len(members) <= max(2, len(rows) / 4) else 0

    # A set may lie within a larger one, which comes later.
    widest = {row: members for members, ratio in ratios.items() if ratio < limit(members) for row in members}
    return [rows[sorted(members)].tolist() for members in dict.fromkeys(widest.values())]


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
    measured *= spread > 1e-4
    # Quiet genes are mostly noise, and a few loud ones may only tell the class: neither should decide.
    return values * measured / (spread + max(spread.mean(), 1e-4)), measured


def _mean(values: Floats, counted: np.ndarray, axis: int) -> Floats:
    return values.sum(axis, keepdims=True) / np.maximum(counted.sum(axis, np.float32, keepdims=True), 1)


def _centred(values: Floats, measured: Floats, axis: int) -> tuple[Floats, Floats]:
    values = (values - _mean(values * measured, measured, axis)) * measured
    return values, np.sqrt(_mean(values * values, measured, axis))


def _nearest(profiles: Floats, measured: Floats) -> tuple[Indices, Floats]:
    """Each sample's nearest others in order, and their distances over the genes that both have."""
    count = min(_LARGEST_SET, len(profiles) - 1)
    squares, is_complete = profiles * profiles, (measured == measured[0]).all()
    neighbours, distances = [], []
    for start in range(0, len(profiles), _BLOCK):
        block = slice(start, start + _BLOCK)
        if is_complete:
            shared, norms = measured[0].sum(), np.outer(squares[block].sum(axis=1), squares.sum(axis=1))
        else:
            shared, norms = measured[block] @ measured.T, (squares[block] @ measured.T) * (measured[block] @ squares.T)
        table = 1 - (profiles[block] @ profiles.T) / np.sqrt(np.maximum(norms, 1e-12))
        table = np.where(shared < _FEWEST_GENES, 1, table)
        np.fill_diagonal(table[:, block], np.inf)
        nearest = np.argpartition(table, count - 1, axis=1)[:, :count]
        nearest = np.take_along_axis(nearest, np.argsort(np.take_along_axis(table, nearest, 1), axis=1), 1)
        neighbours.append(nearest)
        distances.append(np.take_along_axis(table, nearest, 1))
    return np.concatenate(neighbours), np.maximum(np.concatenate(distances), 1e-6)  # below that is rounding


def _isolated_sets(neighbours: Indices, distances: Floats) -> Iterator[tuple[frozenset[int], float]]:
    """Sets whose members all see a gap beyond the others, the smallest first, with their ratio of distances."""
    gaps = distances[:, :-1] < _EXPLAINED * distances[:, 1:]
    views = defaultdict(list)
    for last, row in np.argwhere(gaps.T).tolist():
        views[frozenset([row, *neighbours[row, : last + 1].tolist()])].append(distances[row, last : last + 2])
    for members, seen in views.items():
        if len(seen) == len(members):
            yield members, max(within for within, _ in seen) / min(beyond for _, beyond in seen)
