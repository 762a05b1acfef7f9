"""The `normalize` word, and its methods for intensities: quantiles (Bolstad et al. 2003), medians and z-scores."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from annlang.plugin import Floats, Mask, Prepare, Scale, Transform, option
from annlang.plugin.scales import is_logged
from annlang_prepare.counts import PerMillion, fit_tmm
from annlang_prepare.summaries import Samplewise, measured, ordered_pair

FREE_BITS = 2**29 - 1  # those by which double precision exceeds single


@dataclass(frozen=True)
class Normalize(Prepare):
    """Make samples comparable, by removing differences in their overall level.

    For read counts, before `log2 plus 1`:
    `cpm` gives counts per million, and `tmm` does so with edgeR's correction for a few dominant genes.

    For intensities, best after `log2`:
    `quantile` gives every sample the training samples' mean distribution, as limma does.
    `median` moves every sample's median to the training samples' typical one. Logged values are shifted; unlogged
    ones are multiplied, and their zeros are not counted.
    `zscore` gives every sample mean 0 and standard deviation 1.

    A new sample is treated by itself, against references kept from training. All the genes that reach this step must
    be measured in it, however small the final panel.
    """

    word = "normalize"
    spoils_alone = True

    method: Literal["cpm", "tmm", "quantile", "median", "zscore"] = option(positional=True, help="The method.")

    @property
    def learns_nothing(self) -> bool:
        return self.method in ("cpm", "zscore")

    @property
    def takes(self) -> tuple[Scale, ...]:
        return ("linear", "counts") if self.method in ("cpm", "tmm") else ()

    def gives(self, scale: Scale | None) -> Scale | None:
        if self.method == "zscore" and scale == "log":
            return "ratio"
        return "linear" if self.takes or scale == "counts" else scale

    def methods(self) -> str:
        return {
            "cpm": "Counts were converted to counts per million.",
            "tmm": "Counts were converted to counts per million, with library sizes corrected by the trimmed mean of M "
            "values against a training sample (Robinson & Oshlack 2010).",
            "quantile": "Samples were quantile-normalized to the mean distribution of the training samples.",
            "median": "Samples were normalized to a common median, taken from the training samples.",
            "zscore": "Each sample was standardized to mean 0 and standard deviation 1.",
        }[self.method]

    def fit(self, matrix: Floats) -> Transform:
        return self.fit_on(matrix, None)

    def fit_on(self, matrix: Floats, scale: Scale | None) -> Transform:
        match self.method:
            case "cpm":
                return PerMillion()
            case "tmm":
                return fit_tmm(matrix)
            case "quantile":
                return fit_quantiles(matrix)
            case "median":
                return fit_median(matrix, is_logged(matrix, scale, "`normalize median`"))
            case "zscore":
                return SampleZScores()


@dataclass(frozen=True, eq=False)
class Quantiles(Samplewise):
    reference: Floats  # the training samples' mean distribution: one value for each gene, ascending

    def normalized(self, values: Floats, columns: Mask | slice) -> Floats:
        # The values came from single precision, so their last bits are free to carry their places through one sort.
        keys = values.view(np.int64) & ~FREE_BITS | np.arange(len(values))
        keys.view(np.float64).sort()
        places = keys & FREE_BITS
        ascending = (keys ^ places).view(np.float64)
        edges = np.flatnonzero(np.concatenate([[True], ascending[1:] != ascending[:-1], [True]]))
        mean_ranks = (edges[:-1] + edges[1:] - 1) / 2
        levels = at_shares(self.reference, mean_ranks / max(len(values) - 1, 1))
        normalized = np.empty(len(values))
        normalized[places] = levels.repeat(np.diff(edges))
        return normalized


def fit_quantiles(matrix: Floats) -> Quantiles:
    shares = np.linspace(0, 1, matrix.shape[1])
    total, samples = np.zeros(len(shares)), 0
    for _, _, values in measured(matrix):
        ascending = np.sort(values.astype(np.float32))
        total += ascending if len(values) == len(shares) else at_shares(ascending, shares)
        samples += 1
    return Quantiles(total / max(samples, 1))


def at_shares(ascending: Floats, shares: Floats) -> Floats:
    return np.interp(shares * (len(ascending) - 1), np.arange(len(ascending), dtype=np.float64), ascending)


@dataclass(frozen=True, eq=False)
class Medians(Samplewise):
    logged: bool
    typical: float

    def normalized(self, values: Floats, columns: Mask | slice) -> Floats:
        median = level(values, self.logged)
        if self.logged:
            return values + (self.typical - median)
        return values * (self.typical / median) if median > 0 and self.typical > 0 else values


def fit_median(matrix: Floats, logged: bool) -> Medians:
    medians = [level(values, logged) for _, _, values in measured(matrix)]
    return Medians(logged, float(np.median(medians or [0])))


def level(values: Floats, logged: bool) -> float:
    """A sample's median. Unlogged zeros are left out, as most counts may be 0."""
    counted = (values if logged else values[values != 0]).astype(np.float32)
    return sum(ordered_pair(counted, (len(counted) - 1) // 2, len(counted) // 2)) / 2 if len(counted) else 0.0


@dataclass(frozen=True, eq=False)
class SampleZScores(Samplewise):
    def normalized(self, values: Floats, columns: Mask | slice) -> Floats:
        deviations = values - values.mean()
        spread = np.sqrt(np.square(deviations).sum() / max(len(values) - 1, 1))
        return deviations / (spread or 1)
