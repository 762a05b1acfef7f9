"""The `normalize` word."""

from dataclasses import dataclass
from typing import Literal

from annlang.plugin import Floats, Prepare, Scale, Transform, option
from annlang.plugin.scales import is_logged
from annlang_prepare.counts import PerMillion, fit_tmm
from annlang_prepare.intensities import SampleZScores, fit_median, fit_quantiles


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
