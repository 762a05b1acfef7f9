"""Normalizing read counts: per million, and by the trimmed mean of M values (Robinson & Oshlack 2010)."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Floats, Mask, Mistake
from annlang_prepare.samplewise import Samplewise, measured
from annlang_prepare.summaries import lowest

RATIO_TRIM = 0.3
ABUNDANCE_TRIM = 0.05


@dataclass(frozen=True, eq=False)
class PerMillion(Samplewise):
    learns_nothing = True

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
        return per_million(values) * (self.typical_factor / 2 ** log_factor(values, self.reference, columns))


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
    logs = [log_factor(counts, reference, columns) for _, columns, counts in measured(matrix) if counts.any()]
    return TrimmedMean(reference, float(2 ** np.mean(logs or [0])))


def reference_row(matrix: Floats) -> int:
    """The sample whose upper quartile is most typical or, in sparse data, the one with the broadest coverage."""
    expressed = np.fmax.reduce(matrix, axis=0) > 0
    libraries = [
        (row, upper_quartile(counts[expressed[columns]]) / counts.sum(), np.sqrt(counts).sum())
        for row, columns, counts in measured(matrix)
        if counts.any()
    ]
    if not libraries:
        return 0
    rows, quartiles, coverage = np.transpose(libraries)
    return int(rows[np.abs(quartiles - quartiles.mean()).argmin() if np.median(quartiles) > 0 else coverage.argmax()])


def upper_quartile(values: Floats) -> float:
    """As np.quantile gives it; a vectorised sort is faster than its search."""
    ascending = np.sort(values)
    place, quarters = divmod(3 * (len(values) - 1), 4)
    return float(np.interp(quarters, [0, 4], ascending.take([place, place + 1], mode="clip")))


def log_factor(counts: Floats, reference: Floats, columns: Mask | slice) -> float:
    """The weighted mean log2 ratio of a sample to the reference, without the extreme genes."""
    total, reference_total = counts.sum(), reference.sum()
    reference = reference[columns]
    shared = np.flatnonzero((counts > 0) & (reference > 0))
    if len(shared) < 2:
        return 0.0
    counts, reference = counts[shared], reference[shared]
    share, reference_share = counts / total, reference / reference_total
    ratios = np.log2(share / reference_share)
    abundances = np.log2(share) + np.log2(reference_share)
    kept = np.flatnonzero(middle_ranks(ratios, RATIO_TRIM) & middle_ranks(abundances, ABUNDANCE_TRIM))
    variances = (1 - share[kept]) / counts[kept] + (1 - reference_share[kept]) / reference[kept]
    return float((ratios[kept] / variances).sum() / (1 / variances).sum()) if len(kept) else 0.0


def middle_ranks(values: Floats, trim: float) -> Mask:
    """The values left when a share is trimmed from each end. Ties stay or go together, by their mean rank."""
    ascending = np.sort(values)
    first = int(len(values) * trim)
    last = len(values) - 1 - first
    low, high = edges = ascending[[first, last]]
    low_rank, high_rank = (ascending.searchsorted(edges, "left") + ascending.searchsorted(edges, "right") - 1) / 2
    return (values >= low if low_rank >= first else values > low) & (
        values <= high if high_rank <= last else values < high
    )
