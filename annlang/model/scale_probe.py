"""Telling whether new values have had a logarithm more or less than the training data."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from annlang.plugin import Fitted, Floats, Indices, Mask

_MOST_PROBES = 200
_INDEPENDENT = 30  # genes move together, so no more than this many count as separate evidence
# In log-likelihood, beyond the most doubtful training samples. New samples are never quite like the old ones.
_MARGIN, _MARGIN_PER_GENE, _MARGIN_PER_SAMPLE = 2.0, 0.15, 0.1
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


# By what the training values were. A rescaling that is nearly the identity there would raise false alarms.
_RESCALINGS: dict[str, list[Rescaling]] = {
    "log ratios": [*(_logarithm(base, 0) for base in _LN_BASES), _multiple(np.log2(10)), _multiple(np.log10(2))],
    "unlogged ratios": [_power(base, 0) for base in _LN_BASES],
    "logs or low counts": [*(_logarithm(base, 1) for base in _LN_BASES), _power(np.log(2), 1)],
    "amounts": [_power(base, minus) for base in _LN_BASES for minus in (0, 1)],
}


def _kind_of(values: Floats) -> str:
    telling = values[~np.isnan(values) & (values != 0)]
    if not telling.size or np.abs(telling).max() > 50:
        return "amounts"
    if np.mean(telling < 0) > 0.05:
        return "log ratios"
    return "unlogged ratios" if np.quantile(telling, 0.2) < 1 else "logs or low counts"


@dataclass(frozen=True, eq=False)
class ScaleProbe(Fitted):
    """Asks whether a sample would look more like some class of the training data after taking or undoing a log."""

    genes: Indices  # a few of the model's inputs
    centres: Floats  # classes x genes, of asinh(value), which is near linear for ratios and near log for counts
    spreads: Floats
    kind: str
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
        probe = cls(genes, centres, np.maximum(within, np.nanstd(values, axis=0) / 4), _kind_of(raw), 0.0)
        # Not the very largest: one freak training sample must not switch the test off.
        usual = float(np.quantile(probe._doubts(matrix).max(axis=0), 0.99))
        return replace(probe, threshold=max(0.0, usual) + _MARGIN + _MARGIN_PER_GENE * min(len(genes), _INDEPENDENT))

    def doubts_samples(self, matrix: Floats) -> Mask:
        return self._doubts(matrix).max(axis=0) > self.threshold

    def doubts_batch(self, matrix: Floats) -> bool:
        """A small panel tells little about one sample, but a file has one scale, so its samples' evidence adds up."""
        pooled = self._doubts(matrix).sum(axis=1).max()
        return bool(pooled > self.threshold + _MARGIN_PER_SAMPLE * len(matrix))

    def _doubts(self, matrix: Floats) -> Floats:
        """Rescalings x samples: how much likelier a sample is after each than as it stands, as a log-likelihood."""
        values = matrix[:, self.genes].astype(np.float64)
        telling = ~np.isnan(values) & (values != 0)  # a zero count is a zero on most scales
        ways = [_multiple(1), *_RESCALINGS[self.kind]]
        as_given, *rescaled = (self._likelihood(values, telling, way) for way in ways)
        return (np.array(rescaled) - as_given) * np.minimum(1, _INDEPENDENT / np.maximum(telling.sum(axis=1), 1))

    def _likelihood(self, values: Floats, telling: Mask, rescaling: Rescaling) -> Floats:
        with np.errstate(all="ignore"):
            rescaled, slope = rescaling(values)
            stretch = np.log(slope) - np.log(np.hypot(1, rescaled))
            scores = (np.arcsinh(rescaled) - self.centres[:, None]) / self.spreads
            by_gene = stretch - (_TAILS + 1) / 2 * np.log1p(np.square(scores) / _TAILS)
        by_gene[~np.isfinite(by_gene)] = -1e6
        return by_gene.sum(axis=2, where=telling).max(axis=0)
