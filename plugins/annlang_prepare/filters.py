"""The `filter` word."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from annlang.plugin import Floats, Keep, Mask, Mistake, Percent, Prepare, Scale, counted, option
from annlang.plugin.matrices import gene_means
from annlang_prepare.summaries import gene_variances


@dataclass(frozen=True)
class Filter(Prepare):
    """Keep only the genes that pass a test on the training samples; the labels play no part.

    The statement names the genes that stay: `filter missing below 20%`, `filter variance keep 2000`.

    `missing` counts the samples with no value, and `detected` those with a value above 0. Their limit is a number of
    samples or a share of them (20% or 0.2). For `variance` and `mean` it is a value, or a percentile of the genes:
    `filter variance above 75%` keeps the most variable quarter. Filter on variance after `log2` and before `scale`.
    """

    word = "filter"

    measure: Literal["variance", "mean", "missing", "detected"] = option(
        positional=True, help="What is measured for each gene."
    )
    above: float | Percent | None = option(None, help="Keep the genes whose measure is above this.")
    below: float | Percent | None = option(None, help="Keep the genes whose measure is below this.")
    keep: int | None = option(None, least=1, help="Keep this many: the highest, or for `missing` the lowest.")

    def __post_init__(self) -> None:
        limits = [limit for limit in (self.above, self.below) if limit is not None]
        if bool(limits) == (self.keep is not None):
            example = f"`filter {self.measure} {'below' if self.measure == 'missing' else 'above'} 20%`"
            raise Mistake(
                "`filter` needs either a limit (`above`, `below`) or `keep`.",
                f"Write, for example, {example} or `filter {self.measure} keep 1000`.",
            )
        if any(isinstance(limit, Percent) and not 0 <= limit.value <= 100 for limit in limits):
            raise Mistake("A percentage in `filter` must be from 0% to 100%.")

    def gives(self, scale: Scale | None) -> Scale | None:
        return scale

    def fit(self, matrix: Floats) -> Keep:
        scores = self.scores(matrix)
        if self.keep is not None:
            best_first = np.argsort(scores if self.measure == "missing" else -scores, kind="stable")
            return Keep(np.sort(best_first[: self.keep]))
        passing = self.passing(scores, len(matrix))
        if not passing.any():
            raise self.nothing_left(scores, len(matrix))
        return Keep(np.flatnonzero(passing))

    def scores(self, matrix: Floats) -> Floats:
        if self.measure == "variance":
            return gene_variances(matrix)
        if self.measure == "mean":
            means, counts = gene_means(matrix)
            return np.where(counts > 0, means, np.nan) if counts.any() else means
        counted = np.isnan(matrix) if self.measure == "missing" else matrix > 0
        return counted.sum(axis=0, dtype=np.int32).astype(np.float64)

    def passing(self, scores: Floats, samples: int) -> Mask:
        low = -np.inf if self.above is None else self.threshold(self.above, scores, samples)
        high = np.inf if self.below is None else self.threshold(self.below, scores, samples)
        return (scores > low) & (scores < high)

    def threshold(self, limit: float | Percent, scores: Floats, samples: int) -> float:
        if self.measure in ("variance", "mean"):
            return float(np.nanquantile(scores, limit.share)) if isinstance(limit, Percent) else limit
        # Rounding makes 7% of 100 samples exactly 7.
        if isinstance(limit, Percent):
            return round(limit.share * samples, 9)
        return round(limit * samples, 9) if 0 < limit < 1 else limit

    def nothing_left(self, scores: Floats, samples: int) -> Mistake:
        side, middle = "below" if self.above is None else "above", np.nanmedian(scores)
        extent = f"{np.nanmin(scores):,.4g} to {np.nanmax(scores):,.4g}"
        if self.measure in ("variance", "mean"):
            found = f"the {self.measure}s run from {extent}"
            limit = float(f"{middle:.3g}")
        else:
            found = f"genes are {self.measure} in {extent} of the {counted(samples, 'training sample')}"
            limit = int(middle) + 1 if side == "below" else int(np.ceil(middle)) - 1
        left = int((scores < limit if side == "below" else scores > limit).sum())
        typed = f"{side} {np.format_float_positional(limit, trim='-')}"
        if not left:
            left = max(1, len(scores) // 2)
            typed = f"keep {left}"
        return Mistake(
            f"`filter {self.measure}` leaves no gene: {found}.",
            f"`filter {self.measure} {typed}` would keep {counted(left, 'gene')}.",
        )
