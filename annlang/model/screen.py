"""Is a new sample fit to be diagnosed at all? A model's vote on data of the wrong kind can look perfectly sure."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from annlang.plugin import Fitted, Floats, Indices, Mask

MISSING = "most panel values are missing"
OTHER_SCALE = "values are on another scale than in training"

_MOST_PROBES = 200
_INDEPENDENT_GENES = 30  # genes move together, so no more than this many count as separate evidence
_MARGIN = 2.0  # in log-likelihood, beyond the most doubtful training sample
_TAILS = 4  # degrees of freedom

# Each undoes one way in which a file's scale can differ: the values as training would have had them, and the slope.
Rescaling = Callable[[Floats], tuple[Floats, Floats]]
_LN_BASES = np.log([2, np.e, 10])


def _logarithm(ln_base: float, plus: int) -> Rescaling:
    return lambda x: (np.log(np.where(x >= 0, x + plus, -1)) / ln_base, 1 / ((x + plus) * ln_base))


def _power(ln_base: float, minus: int) -> Rescaling:
    return lambda x: (np.exp(x * ln_base) - minus, np.exp(x * ln_base) * ln_base)


def _multiple(factor: float) -> Rescaling:
    return lambda x: (x * factor, np.full_like(x, factor))


_IF_UNLOGGED = [_logarithm(ln_base, plus) for ln_base in _LN_BASES for plus in (0, 1)]
_IF_LOGGED = [_power(ln_base, minus) for ln_base in _LN_BASES for minus in (0, 1)]
_IF_OTHER_BASE = [_multiple(np.log2(10)), _multiple(np.log10(2))]


@dataclass(frozen=True, eq=False)
class ScaleProbe(Fitted):
    """Asks whether a sample would look more like some class of the training data after taking or undoing a log."""

    genes: Indices  # a few of the model's inputs
    centres: Floats  # classes x genes, of asinh(value), which is near linear for ratios and near log for counts
    spreads: Floats
    small: bool  # the training values could be logarithms
    signed: bool  # and many were negative, so they surely were
    threshold: float

    @classmethod
    def fit(cls, matrix: Floats, labels: Indices) -> "ScaleProbe":
        varying = np.flatnonzero(np.nanmax(matrix, axis=0) > np.nanmin(matrix, axis=0))
        genes = varying[np.linspace(0, len(varying) - 1, min(len(varying), _MOST_PROBES)).astype(np.intp)]
        raw = matrix[:, genes].astype(np.float64)
        values = np.arcsinh(raw)
        centres = np.stack([np.nanmedian(values[labels == label], axis=0) for label in np.unique(labels)])
        centres = np.where(np.isnan(centres), np.nanmedian(values, axis=0), centres)
        within = np.nanstd(values - centres[np.unique(labels, return_inverse=True)[1]], axis=0)
        spreads = np.maximum(within, np.nanstd(values, axis=0) / 4)
        small = not (np.abs(raw) > 50).any()
        probe = cls(genes, centres, spreads, small, small and bool(np.sum(raw < 0) > 0.05 * raw.size), 0.0)
        # Not the very largest: one freak training sample must not switch the test off.
        return replace(probe, threshold=max(0.0, float(np.quantile(probe.doubt(matrix), 0.99))) + _MARGIN)

    def doubt(self, matrix: Floats) -> Floats:
        """How much likelier each sample is under the best rescaling than as it stands, as a log-likelihood."""
        values = matrix[:, self.genes].astype(np.float64)
        telling = ~np.isnan(values) & (values != 0)  # a zero count is a zero on most scales
        rescalings = [*(_IF_UNLOGGED + _IF_OTHER_BASE if self.small else []), *([] if self.signed else _IF_LOGGED)]
        as_given, *rescaled = (self._likelihood(values, telling, way) for way in [_multiple(1), *rescalings])
        counts = np.maximum(telling.sum(axis=1), 1)
        return np.maximum(np.max(rescaled, axis=0) - as_given, -1e3) * np.minimum(1, _INDEPENDENT_GENES / counts)

    def _likelihood(self, values: Floats, telling: Mask, rescaling: Rescaling) -> Floats:
        with np.errstate(all="ignore"):
            rescaled, slope = rescaling(values)
            stretch = np.log(slope) - np.log(np.hypot(1, rescaled))
            scores = (np.arcsinh(rescaled) - self.centres[:, None]) / self.spreads
            by_gene = stretch - (_TAILS + 1) / 2 * np.log1p(np.square(scores) / _TAILS)
        by_gene[~np.isfinite(by_gene)] = -1e6
        return by_gene.sum(axis=2, where=telling).max(axis=0)


@dataclass(frozen=True, eq=False)
class Screen(Fitted):
    typical: Floats  # each input's training median, which fills in for an absent gene
    expected: float  # how many panel values a training sample had, on average
    low: Floats  # for each panel gene, the asinh of its prepared value is plausible from here
    high: Floats
    probe: ScaleProbe

    @classmethod
    def fit(cls, matrix: Floats, labels: Indices, panel: Indices, prepared: Floats) -> "Screen":
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # genes with no value at all
            lowest, highest = np.arcsinh(np.nanmin(prepared, axis=0)), np.arcsinh(np.nanmax(prepared, axis=0))
            leeway = (highest - lowest) / 2
            expected = float(np.sum(~np.isnan(matrix[:, panel])) / len(matrix))
            return cls(_medians(matrix), expected, lowest - leeway, highest + leeway, ScaleProbe.fit(matrix, labels))

    def lacks_values(self, measured: Mask) -> Mask:
        """`measured` is samples x panel genes."""
        return measured.sum(axis=1) < max(self.expected / 2, 1)

    def off_scale(self, matrix: Floats, prepared: Floats, measured: Mask) -> Mask:
        values = np.arcsinh(prepared)
        informative = measured & (self.high > self.low)
        far = informative & ((values < self.low) | (values > self.high))
        return (2 * far.sum(axis=1) > informative.sum(axis=1)) | (self.probe.doubt(matrix) > self.probe.threshold)


def _medians(matrix: Floats, genes_at_once: int = 2_048) -> Floats:
    """As np.nanmedian, which is many times slower; 0 for a gene with no value."""
    medians = []
    for start in range(0, matrix.shape[1], genes_at_once):
        ordered = np.sort(matrix[:, start : start + genes_at_once].T.copy(), axis=1)  # NaN sorts last
        last = np.maximum(np.sum(~np.isnan(ordered), axis=1) - 1, 0)
        rows = np.arange(len(ordered))
        medians.append(ordered[rows, last // 2] / 2 + ordered[rows, (last + 1) // 2] / 2)
    return np.nan_to_num(np.concatenate(medians))
