"""Normalizing read counts: per million, and by the trimmed mean of M values (Robinson & Oshlack 2010)."""

import hashlib
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from annlang.plugin import Floats, Mask, Mistake
from annlang_prepare.summaries import Samplewise, lowest, measured, ordered_pair

RATIO_TRIM = 0.3
ABUNDANCE_TRIM = 0.05


@dataclass(frozen=True, eq=False)
class PerMillion(Samplewise):
    def apply(self, matrix: Floats) -> Floats:
        require_counts(matrix, "cpm")
        return super().apply(matrix)

    def normalized(self, values: Floats, columns: Mask | slice) -> Floats:
        return per_million(values)


@dataclass(frozen=True, eq=False)
class TrimmedMean(Samplewise):
    reference: Floats  # the counts of the most typical training sample, with 0 for a missing one
    typical_factor: float  # the geometric mean of the training samples' factors

    def apply(self, matrix: Floats) -> Floats:
        require_counts(matrix, "tmm")
        return super().apply(matrix)

    def normalized(self, values: Floats, columns: Mask | slice) -> Floats:
        return per_million(values) * (self.typical_factor / 2 ** self._comparer.log_factor(values, columns))

    @cached_property
    def _comparer(self) -> "Comparer":
        return comparer(self.reference.astype(np.float64).tobytes())


def require_counts(matrix: Floats, method: str) -> None:
    if (low := lowest(matrix)) < 0:
        raise Mistake(
            f"`normalize {method}` needs read counts, but these values go down to {low:,.6g}.",
            "Put it before `log2` and `center`. For intensities or logged values, use `normalize quantile`.",
        )


def per_million(counts: Floats) -> Floats:
    return counts * (1e6 / (counts.sum() or 1))


def fit_tmm(matrix: Floats) -> TrimmedMean:
    require_counts(matrix, "tmm")
    reference = np.nan_to_num(matrix[reference_row(matrix)]).astype(np.float64)
    log_factor = comparer(reference.tobytes()).log_factor
    logs = [log_factor(counts, columns) for _, columns, counts in measured(matrix) if counts.any()]
    return TrimmedMean(reference, float(2 ** np.mean(logs or [0])))


def reference_row(matrix: Floats) -> int:
    """The sample whose upper quartile is most typical or, in sparse data, the one with the broadest coverage."""
    expressed = np.fmax.reduce(matrix, axis=0) > 0
    libraries = [
        (row, upper_quartile(counts[expressed[columns]]) / total)
        for row, columns, counts in measured(matrix)
        if (total := counts.sum())
    ]
    if not libraries:
        return 0
    rows, quartiles = np.transpose(libraries)
    if np.median(quartiles) > 0:
        return int(rows[np.abs(quartiles - quartiles.mean()).argmin()])
    return max(measured(matrix), key=lambda library: np.sqrt(library[2]).sum())[0]


def upper_quartile(values: Floats) -> float:
    """As np.quantile gives it, but sooner."""
    place, quarters = divmod(3 * (len(values) - 1), 4)
    low, high = ordered_pair(values.astype(np.float32), place, min(place + 1, len(values) - 1))
    return (high - low) / 4 * quarters + low


class Comparer:
    """Compares samples with one reference, and each only once: a fit and its use share it, and folds often do."""

    def __init__(self, reference: bytes) -> None:
        self._reference = np.frombuffer(reference)
        self._known: dict[bytes, float] = {}

    def log_factor(self, counts: Floats, columns: Mask | slice) -> float:
        digest = hashlib.sha1(counts.astype(np.float32).data, usedforsecurity=False)
        digest.update(b"" if isinstance(columns, slice) else columns.data)
        if (key := digest.digest()) not in self._known:
            self._known[key] = trimmed_mean(counts, self._reference[columns], self._reference.sum())
        return self._known[key]


comparer = lru_cache(maxsize=64)(Comparer)


def trimmed_mean(counts: Floats, reference: Floats, reference_total: float) -> float:
    """The weighted mean log2 ratio of a sample to the reference, without the extreme genes."""
    total = counts.sum()
    shared = np.flatnonzero((counts > 0) & (reference > 0))
    if len(shared) < 2:
        return 0.0
    counts, reference = counts.take(shared), reference.take(shared)
    share, reference_share = counts / total, reference / reference_total
    ratios = np.log2(share / reference_share)
    abundances = np.log2(share) + np.log2(reference_share)
    kept = np.flatnonzero(middle_ranks(ratios, RATIO_TRIM) & middle_ranks(abundances, ABUNDANCE_TRIM))
    variances = (1 - share[kept]) / counts[kept] + (1 - reference_share[kept]) / reference[kept]
    return float((ratios[kept] / variances).sum() / (1 / variances).sum()) if len(kept) else 0.0


def middle_ranks(values: Floats, trim: float) -> Mask:
    """The values left when a share is trimmed from each end. Ties stay or go together, by their mean rank."""
    first = int(len(values) * trim)
    last = len(values) - 1 - first
    low, high = ordered_pair(values, first, last)
    over, from_low, under, to_high = values > low, values >= low, values < high, values <= high
    low_rank = len(values) - (np.count_nonzero(over) + np.count_nonzero(from_low) + 1) / 2
    high_rank = (np.count_nonzero(under) + np.count_nonzero(to_high) - 1) / 2
    return (from_low if low_rank >= first else over) & (to_high if high_rank <= last else under)
