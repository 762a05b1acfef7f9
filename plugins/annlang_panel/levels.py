"""Each sample's overall level, which depth or loading sets, and how faithfully each gene follows it."""

from typing import NamedTuple

import numpy as np

from annlang.plugin import Floats, Indices, Mask
from annlang.plugin.matrices import blocks, gene_means, looks_logged, varies

LEVEL_GENES = 1000  # enough to tell a sample's level
SHALLOW = 1 / 4  # the share of the usual depth at which counts must still serve
CYCLES = (10, 50)  # Ct values have their median above the first, and end at the second


def level_adds(matrix: Floats) -> bool:
    """Whether the values are logs or Ct values, so that more material adds a constant to them."""
    some = _some_values(matrix)
    return looks_logged(some[None]) or bool(np.median(some) > CYCLES[0] and some.max() <= CYCLES[1])


def without_levels(matrix: Floats) -> tuple[Floats, Floats]:
    """The values less their sample's level and a constant, and each gene's variance for want of following the level.

    A value at a limit of detection, such as 0 reads or 40 cycles, stays there whatever the level. Less the level, it
    would be a gauge of the loading, so it is given one value in all samples.
    """
    limits = [limit for extreme in (np.fmin, np.fmax) if (limit := _limit(matrix, extreme))]
    unmeasured = sum(limit.shares for limit in limits) + np.zeros(matrix.shape[1], np.float32)
    if np.isnan(np.ones(len(matrix), np.float32) @ matrix).any():
        unmeasured += _shares(np.isnan(matrix))
    levels = _levels(matrix, unmeasured)
    places = [(limit.ends - levels)[limit.rows] for limit in limits]
    origin = places[0].mean() if limits else 0
    levelled, errors = matrix - (levels + origin)[:, None], np.zeros(matrix.shape[1], np.float32)
    for limit, seen_at in zip(limits, places, strict=True):
        if seen_at.mean() != origin:  # the limit goes to 0, as a product with a mask is far quicker than a masked copy
            levelled -= seen_at.mean() - origin
        levelled *= limit.free
        errors += limit.shares * seen_at.var()
    levelled[:, _constant(matrix, unmeasured < 1)] = 0
    return levelled, errors


class _Limit(NamedTuple):
    ends: Floats  # each sample's most extreme value
    rows: Mask  # the samples in which that is a limit
    free: Mask  # the values that are not at it
    shares: Floats  # of each gene's values, those that are


def _limit(matrix: Floats, extreme: np.ufunc) -> _Limit | None:
    """A sample's most extreme value is a limit if several genes share it, or if no sample passes it."""
    ends = extreme.reduce(matrix, axis=1)
    free = matrix != ends[:, None]
    rows = ends == extreme.reduce(ends)
    if not rows.all() and free.size - np.count_nonzero(free) > len(free):
        rows |= [len(row) - np.count_nonzero(row) > 1 for row in free]
    if rows.sum() < 2:
        return None
    free[~rows] = True
    return _Limit(ends, rows, free, 1 - _shares(free))


def _constant(matrix: Floats, among: Mask) -> Indices:
    suspects = np.flatnonzero(among & ~varies(matrix[::5]))
    return suspects[~varies(matrix.take(suspects, axis=1))]


def _shares(marks: Mask) -> Floats:
    return marks.view(np.uint8).sum(axis=0, dtype=np.min_scalar_type(len(marks))) / np.float32(len(marks))


def _levels(matrix: Floats, unmeasured: Floats) -> Floats:
    """Each sample's median distance from the genes' means, over genes that are nearly always measured."""
    usable = np.flatnonzero(unmeasured <= max(0.1, np.sort(unmeasured)[len(unmeasured) // 10]))
    values = matrix.take(usable[:: -(-len(usable) // LEVEL_GENES)], axis=1)
    gaps = np.sort(values - gene_means(values)[0].astype(np.float32), axis=1)  # NaN goes last
    rows, known = np.arange(len(gaps)), (~np.isnan(gaps)).sum(axis=1, dtype=np.int16)
    return np.where(known, gaps[rows, (known - 1) // 2] + gaps[rows, known // 2], 0) / 2


def thinning_errors(matrix: Floats) -> Floats:
    """For log2(count + 1): each gene's mean squared error in a shallow run."""
    errors = np.zeros(matrix.shape[1], np.float32)
    for rows in blocks(*matrix.shape):
        logs = np.fmax(np.fmin(matrix[rows], np.float32(30)), np.float32(0))  # a gap counts as a high count
        counts = np.exp2(logs) - 1
        padded = counts + 1 / SHALLOW  # the + 1 does not shrink with the depth, so a low count lags behind the level
        lags, scatters = np.log2(padded) - logs, counts / np.square(padded)
        errors += (1 / SHALLOW - 1) / np.log(2) ** 2 * scatters.sum(axis=0)
        errors += np.einsum("ij,ij->j", lags, lags) / 9  # lags partly cancel between rising and falling genes
    return errors / len(matrix)


def are_log_counts(matrix: Floats) -> bool:
    """Whether many of the values were whole. Estimated counts pass too, and so do whole intensities."""
    values = _some_values(matrix)
    small = values[(values > 0) & (values < 10)]
    return bool((np.abs(np.log2(np.exp2(small).round()) - small) < 1e-4).sum() > len(small) / 4)


def _some_values(matrix: Floats) -> Floats:
    """A thousand or fewer that have the distribution of all, and include the highest that was seen."""
    values = np.sort(matrix[:: max(1, matrix.size // 30_000)], axis=None)
    known = np.searchsorted(values, np.inf, side="right")  # NaN goes last
    return values[:known][:: -1 - known // 1000]
