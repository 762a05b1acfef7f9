"""Normalizing read counts: per million, and by the trimmed mean of M values (Robinson & Oshlack 2010)."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from annlang.plugin import Floats, Indices, Mask, Mistake, Transform
from annlang.plugin.matrices import blocks
from annlang_prepare.summaries import lowest

RATIO_TRIM = 0.3
ABUNDANCE_TRIM = 0.05


@dataclass(frozen=True, eq=False)
class PerMillion(Transform):
    def apply(self, matrix: Floats) -> Floats:
        require_counts(matrix, "cpm")
        return per_million(matrix, library_sizes(matrix))


@dataclass(frozen=True, eq=False)
class TrimmedMean(Transform):
    reference: Floats  # the counts of the most typical training sample, with 0 for a missing one
    typical_factor: float  # the geometric mean of the training samples' factors

    def apply(self, matrix: Floats) -> Floats:
        training, sizes = _JUST_FITTED.pop(self, (None, None))
        if sizes is None or training() is not matrix:
            require_counts(matrix, "tmm")
            sizes = library_sizes(matrix)
            sizes = sizes * 2 ** log_factors(matrix, sizes, self.reference)
        return per_million(matrix, sizes / self.typical_factor)


# A fit is applied to its own training matrix next, whose effective library sizes it has just worked out.
_JUST_FITTED: weakref.WeakKeyDictionary[TrimmedMean, tuple] = weakref.WeakKeyDictionary()


def require_counts(matrix: Floats, method: str) -> None:
    if (low := lowest(matrix)) < 0:
        raise Mistake(
            f"`normalize {method}` needs read counts, but these values go down to {low:,.6g}.",
            "Put it before `log2` and `center`. For intensities or logged values, use `normalize quantile`.",
        )


def library_sizes(matrix: Floats) -> Floats:
    sizes = matrix.sum(axis=1, dtype=np.float64)
    for row in np.flatnonzero(np.isnan(sizes)):
        sizes[row] = np.nansum(matrix[row], dtype=np.float64)
    return sizes


def per_million(matrix: Floats, sizes: Floats) -> Floats:
    return np.multiply(matrix, 1e6 / np.where(sizes > 0, sizes, 1)[:, None], dtype=np.float32)


def fit_tmm(matrix: Floats) -> TrimmedMean:
    require_counts(matrix, "tmm")
    sizes = library_sizes(matrix)
    reference = np.nan_to_num(matrix[reference_row(matrix, sizes)]).astype(np.float64)
    logs = log_factors(matrix, sizes, reference)
    fitted = TrimmedMean(reference, float(2 ** logs[sizes > 0].mean()) if sizes.any() else 1.0)
    _JUST_FITTED[fitted] = weakref.ref(matrix), sizes * 2**logs
    return fitted


def reference_row(matrix: Floats, sizes: Floats) -> int:
    """The sample whose upper quartile is most typical or, in sparse data, the one with the broadest coverage."""
    rows, expressed = np.flatnonzero(sizes), np.fmax.reduce(matrix, axis=0) > 0
    if not len(rows):
        return 0
    quartiles = np.concatenate([upper_quartiles(matrix[some], expressed) for some in _blocks(matrix)])
    quartiles = quartiles[rows] / sizes[rows]
    if np.median(quartiles) > 0:
        return int(rows[np.abs(quartiles - quartiles.mean()).argmin()])
    return int(np.argmax([np.nansum(np.sqrt(counts, dtype=np.float64)) for counts in matrix]))


def upper_quartiles(counts: Floats, expressed: Mask) -> Floats:
    """Of each sample's known counts of the expressed genes. All others are made 0, and so come first in order."""
    missing = np.isnan(counts)
    known, counts = _count(expressed & ~missing), counts.astype(np.float32)
    counts[missing] = 0
    places, quarters = np.divmod(3 * np.maximum(known - 1, 0), 4)
    last = counts.shape[1] - 1
    places = np.minimum(places + counts.shape[1] - known, last)
    low, high = _order_statistics(counts, places, np.minimum(places + 1, last))
    return (high.astype(np.float64) - low) / 4 * quarters + low


def log_factors(matrix: Floats, sizes: Floats, reference: Floats) -> Floats:
    """Each sample's weighted mean log2 ratio to the reference, without the extreme genes."""
    genes, logs = np.flatnonzero(reference), np.zeros(len(matrix))
    for rows in _blocks(matrix) if len(genes) > 1 else ():
        counts = matrix[rows].take(genes, axis=1, mode="wrap").astype(np.float32, copy=False)  # the quickest mode
        counts[np.isnan(counts)] = 0
        with np.errstate(all="ignore"):
            logs[rows] = _trimmed_means(counts, sizes[rows], reference[genes])
    return np.where(np.isfinite(logs), logs, 0)


def _trimmed_means(counts: Floats, sizes: Floats, reference: Floats) -> Floats:
    """NaN for a sample that shares too few genes with the reference."""
    reference_shares = reference / reference.sum()

    def m_values(samples: Indices, genes: Indices) -> Floats:
        return np.log2(counts[samples, genes] / sizes[samples] / reference_shares[genes])

    def a_values(samples: Indices, genes: Indices) -> Floats:
        return np.log2(counts[samples, genes] / sizes[samples]) + np.log2(reference_shares[genes])

    shared = _count(counts > 0)
    single: Floats = reference.astype(np.float32)
    ratios, products = counts / single, np.multiply(counts, single)
    kept = _middle(ratios, m_values, shared, RATIO_TRIM) & _middle(products, a_values, shared, ABUNDANCE_TRIM)
    variances = np.divide(1, counts, out=products)  # of the log ratios, by the delta method
    variances -= 1 / sizes.astype(np.float32)[:, None]
    variances += ((1 - reference_shares) / reference).astype(np.float32)
    weights = np.divide(kept, variances, out=variances)
    logs = np.log(np.add(ratios, ~kept, out=ratios), out=ratios)  # a count of 0 has no weight, but needs a logarithm
    mean_logs = np.vecdot(weights, logs) / weights.sum(axis=1)
    return np.where(shared > 1, mean_logs / np.log(2) - np.log2(sizes / reference.sum()), np.nan)


def _middle(keys: Floats, precise: Callable[[Indices, Indices], Floats], positive: Indices, trim: float) -> Mask:
    """Each row's positive keys that are left when a share is trimmed from each end.

    The keys are in the order of the `precise` values, and far cheaper. Those values are needed only to rank the keys
    that tie at a bound, as edgeR does. What still ties then stays or goes together, by its mean rank.
    """
    trimmed, last_place = (positive * trim).astype(np.intp), keys.shape[1] - 1
    first, last = np.minimum(keys.shape[1] - positive + trimmed, last_place), last_place - trimmed
    low, high = np.where(positive, _order_statistics(keys.copy(), first, last), np.nan)[..., None]
    kept, below = (keys > low) & (keys < high), _count(keys < low)
    rows, genes = np.divmod(np.flatnonzero((keys == low) | (keys == high)), keys.shape[1])
    ranks = below[rows] + _mean_ranks(precise(rows, genes), rows)
    ranks += np.where(keys[rows, genes] > low[rows, 0], _count(kept)[rows], 0)
    kept[rows, genes] = (ranks >= first[rows]) & (ranks <= last[rows])
    return kept


def _mean_ranks(values: Floats, rows: Indices) -> Floats:
    """From 0, among the values of the same row. The rows ascend."""
    levels = np.unique(values)
    cells = rows * len(levels) + np.searchsorted(levels, values)
    ties, sizes = np.bincount(cells), np.bincount(rows)
    return (np.cumsum(ties) - (ties + 1) / 2)[cells] - (np.cumsum(sizes) - sizes)[rows]


def _order_statistics(keys: Floats, first: Indices, last: Indices) -> Floats:
    """2 x rows. It reorders the keys. Being float32 and not negative, they sort as integers, which is quicker."""
    for values, low, high in zip(keys.view(np.int32), first.tolist(), last.tolist(), strict=True):
        values.partition(low)
        if high > low:
            values[low + 1 :].partition(high - low - 1)
    return keys[np.arange(len(keys)), [first, last]]


def _blocks(matrix: Floats) -> list[slice]:
    """Of rows, and few even of short ones, as `_mean_ranks` grows with their square."""
    return blocks(len(matrix), max(matrix.shape[1], 2**11), 2**18)


def _count(marks: Mask) -> Indices:
    return np.bitwise_count(np.packbits(marks, axis=1)).sum(axis=1, dtype=np.intp)
