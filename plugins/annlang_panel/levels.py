"""Each sample's overall level, which depth or loading sets, and how faithfully each gene follows it."""

import numpy as np

from annlang.plugin import Floats, Mask
from annlang.plugin.matrices import blocks, gene_means, looks_logged

LEVEL_GENES = 1000  # enough to tell a sample's level
SHALLOW = 1 / 4  # the share of the usual depth at which counts must still serve
CYCLES = (10, 50)  # Ct values have their median above the first, and end at the second


def level_adds(matrix: Floats) -> bool:
    """Whether the values are logs or Ct values, so that more material adds a constant to them."""
    some = _some_values(matrix)
    return looks_logged(some[None]) or bool(np.median(some) > CYCLES[0] and some.max() <= CYCLES[1])


def without_levels(matrix: Floats) -> tuple[Floats, Floats]:
    """The values less their sample's level, and each gene's variance for want of following that level.

    A value at a limit of detection, such as 0 reads or 40 cycles, stays there whatever the level. Less the level, it
    would be a gauge of the loading, so it is given one value in all samples.
    """
    limits = [_at_limit(matrix, extreme) for extreme in (np.fmin, np.fmax)]
    levels = _levels(matrix, _shares(limits[0] | limits[1] | np.isnan(matrix)))
    levelled = matrix - levels[:, None]
    errors = np.zeros(matrix.shape[1], np.float32)
    for stuck in limits:
        rows = np.flatnonzero(stuck.any(axis=1))
        if len(rows):
            places = levelled[rows, stuck.argmax(axis=1)[rows]]
            np.copyto(levelled, places.mean(), where=stuck)
            errors += _shares(stuck) * places.var()
    levelled[:, np.fmin.reduce(matrix, axis=0) == np.fmax.reduce(matrix, axis=0)] = 0
    return levelled, errors


def _at_limit(matrix: Floats, extreme: np.ufunc) -> Mask:
    """A sample's most extreme value is a limit if several genes share it, or if no sample passes it."""
    ends = extreme.reduce(matrix, axis=1)
    stuck = matrix == ends[:, None]
    stuck[[np.count_nonzero(row) < 2 for row in stuck] & (ends != extreme.reduce(ends))] = False
    return stuck


def _shares(marks: Mask) -> Floats:
    return marks.view(np.uint8).sum(axis=0, dtype=np.min_scalar_type(len(marks))) / np.float32(len(marks))


def _levels(matrix: Floats, unmeasured: Floats) -> Floats:
    """Each sample's median distance from the genes' means, over genes that are nearly always measured."""
    usable = np.flatnonzero(unmeasured <= np.maximum(0.1, np.quantile(unmeasured, 0.1)))
    values = matrix[:, usable[:: -(-len(usable) // LEVEL_GENES)]]
    gaps = np.sort(values - gene_means(values)[0].astype(np.float32), axis=1)  # NaN goes last
    rows, known = np.arange(len(gaps)), (~np.isnan(gaps)).sum(axis=1)
    return np.nan_to_num(gaps[rows, (known - 1) // 2] + gaps[rows, known // 2]) / 2


def thinning_errors(matrix: Floats) -> Floats:
    """For log2(count + 1): each gene's mean squared error in a shallow run. It is 0 for other values."""
    errors = np.zeros(matrix.shape[1], np.float32)
    if not _are_log_counts(_some_values(matrix)):
        return errors
    for rows in blocks(*matrix.shape):
        logs = np.fmax(np.fmin(matrix[rows], np.float32(30)), np.float32(0))  # a gap counts as a high count
        counts = np.exp2(logs) - 1
        padded = counts + 1 / SHALLOW  # the + 1 does not shrink with the depth, so a low count lags behind the level
        lags, scatters = np.log2(padded) - logs, counts / np.square(padded)
        errors += (1 / SHALLOW - 1) / np.log(2) ** 2 * scatters.sum(axis=0)
        errors += np.einsum("ij,ij->j", lags, lags) / 9  # lags partly cancel between rising and falling genes
    return errors / len(matrix)


def _are_log_counts(values: Floats) -> bool:
    """Whether many of the values were whole. Estimated counts pass too, and so do whole intensities."""
    small = values[(values > 0) & (values < 10)]
    return bool((np.abs(np.log2(np.exp2(small).round()) - small) < 1e-4).sum() > len(small) / 4)


def _some_values(matrix: Floats) -> Floats:
    values = matrix[:: max(1, matrix.size // 30_000)]
    return values[~np.isnan(values)]
