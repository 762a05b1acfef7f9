"""Is a new sample fit to be diagnosed at all? A model's vote on data of the wrong kind can look perfectly sure."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from annlang.model.scale_probe import ScaleProbe
from annlang.plugin import Fitted, Floats, Indices, Mask
from annlang.plugin.matrices import LARGEST_LOG, blocks, gene_means

MISSING = "most panel values are missing"
FLAT = "all its values are the same"
OTHER_SCALE = "values are on another scale than in training"

_SMALLEST_BATCH = 5


@dataclass(frozen=True, eq=False)
class Screen(Fitted):
    typical: Floats  # each input's training median, which fills in for an absent gene
    expected: float  # how many panel values a training sample had, on average
    flat_is_normal: bool  # some training sample had one value for all inputs, as with a single gene
    probe: ScaleProbe
    # The rest describes the prepared panel values: as they are if they are logs, and else their asinh.
    logged: bool
    means: Floats
    low: Floats
    high: Floats
    level_range: Floats  # the lowest and highest of the training samples' mean distances from `means`
    spread: float  # of a typical gene

    @classmethod
    def fit(cls, matrix: Floats, labels: Indices, panel: Indices, prepared: Floats) -> "Screen":
        measured = ~np.isnan(matrix[:, panel])
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # genes with no value at all
            logged = not max(np.nanmax(prepared), -np.nanmin(prepared)) > LARGEST_LOG
            values = prepared if logged else np.arcsinh(prepared)
            low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
            screen = cls(
                typical=_medians(matrix),
                expected=float(measured.sum() / len(matrix)),
                flat_is_normal=bool(_flat(matrix).any()),
                probe=ScaleProbe.fit(matrix, labels),
                logged=logged,
                means=gene_means(values)[0].astype(np.float32),
                low=low,
                high=high,
                level_range=np.zeros(2),
                spread=float(np.nan_to_num(np.nanmean(high - low) / 4)),
            )
        levels = screen.levels(prepared, measured)
        return replace(screen, level_range=np.array([levels.min(), levels.max()]))

    def lacks_values(self, measured: Mask) -> Mask:
        """`measured` is samples x panel genes."""
        return measured.sum(axis=1) < max(self.expected / 2, 1)

    def is_flat(self, matrix: Floats) -> Mask:
        """As a failed array or an empty library is."""
        return _flat(matrix) & (not self.flat_is_normal)

    def levels(self, prepared: Floats, measured: Mask) -> Floats:
        gaps = self._comparable(prepared) - self.means
        known = measured & ~np.isnan(gaps)
        return gaps.sum(axis=1, where=known, dtype=np.float64) / np.maximum(known.sum(axis=1), 1)

    def off_scale(self, matrix: Floats, prepared: Floats, measured: Mask) -> Mask:
        values, leeway = self._comparable(prepared), (self.high - self.low) / 2
        informative = measured & (leeway > 0)
        far = informative & ((values < self.low - leeway) | (values > self.high + leeway))
        # A common factor or offset moves every gene a little, though it may take none out of its range.
        shifted = self._beyond(self.levels(prepared, measured), self.spread * (1 + 1 / len(self.means)))
        return (2 * far.sum(axis=1) > informative.sum(axis=1)) | shifted | self.probe.doubts_samples(matrix)

    def shifted_batch(self, levels: Floats | None) -> bool:
        """Whether the middle sample of a file lies beyond every training sample."""
        if levels is None or len(levels) < _SMALLEST_BATCH:
            return False
        return bool(self._beyond(np.median(levels, keepdims=True), self.spread / 2)[0])

    def _beyond(self, levels: Floats, leeway: float) -> Mask:
        return (levels < self.level_range[0] - leeway) | (levels > self.level_range[1] + leeway)

    def _comparable(self, prepared: Floats) -> Floats:
        return prepared if self.logged else np.arcsinh(prepared)


def _flat(matrix: Floats) -> Mask:
    return np.fmax.reduce(matrix, axis=1) == np.fmin.reduce(matrix, axis=1)


def _medians(matrix: Floats) -> Floats:
    """As np.nanmedian, which is many times slower; 0 for a gene with no value."""
    medians = []
    for genes in blocks(matrix.shape[1], len(matrix)):
        ordered = np.sort(matrix[:, genes].T.copy(), axis=1)  # NaN sorts last
        last = np.maximum(np.sum(~np.isnan(ordered), axis=1) - 1, 0)
        rows = np.arange(len(ordered))
        medians.append(ordered[rows, last // 2] / 2 + ordered[rows, (last + 1) // 2] / 2)
    return np.nan_to_num(np.concatenate(medians))
