"""`encode 3bit` and `encode 2bit`, the codes of O'Neill & Song (2003)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from annlang.plugin import Encoder, Encoding, Floats, Mask, Mistake
from annlang.plugin.matrices import blocks, varies
from annlang.plugin.scales import LOG_SCALES, possible_scales

GENES_EXAMINED = 1000
FEWEST_VARYING = 0.25  # the share of genes whose sign must vary; in published log ratios it is far larger


def coded(matrix: Floats, width: int, code: Callable[[Floats], list[Mask]]) -> Floats:
    bits = np.empty((*matrix.shape, width), np.float32)
    for rows in blocks(*matrix.shape):
        # NumPy turns bytes into floats in vector lanes, but truth values one by one.
        bits[rows] = np.stack(code(matrix[rows]), axis=2).view(np.uint8)
    return bits


@dataclass(frozen=True, eq=False)
class ThreeBitEncoding(Encoding):
    def apply(self, matrix: Floats) -> Floats:
        def code(values: Floats) -> list[Mask]:
            size = np.abs(values)  # NaN fails every comparison, so it gets the code of 0
            large = size > 1
            return [values < 0, large, (size > 0.5) ^ large ^ (size > 2)]

        return coded(matrix, 3, code)


@dataclass(frozen=True, eq=False)
class TwoBitEncoding(Encoding):
    def apply(self, matrix: Floats) -> Floats:
        return coded(matrix, 2, lambda values: [~(values < 0), values < 0])


@dataclass(frozen=True)
class ThreeBit(Encoder):
    """Give the models each log ratio as three bits: one for its sign and two for its size.

    The first bit is 1 for a negative value. The others are 00 for a size up to 0.5, 01 up to 1, 10 up to 2 and 11
    beyond. A missing value counts as 0. Intensities and counts need `log2; center` first.
    """

    word = "3bit"

    def check(self, matrix: Floats) -> None:
        require_log_ratios(matrix, self.word)

    def methods(self) -> str:
        return "Each log ratio was coded as one bit for its sign and two for its size (O'Neill & Song 2003)."

    def fit(self, matrix: Floats) -> ThreeBitEncoding:
        return ThreeBitEncoding()


@dataclass(frozen=True)
class TwoBit(Encoder):
    """Give the models only the sign of each log ratio, as two bits.

    The code is 10 for a value of 0 or more and 01 for a negative one. A missing value counts as 0. Intensities and
    counts need `log2; center` first.
    """

    word = "2bit"

    def check(self, matrix: Floats) -> None:
        require_log_ratios(matrix, self.word)

    def methods(self) -> str:
        return "The sign of each log ratio was coded as two bits (O'Neill & Song 2003)."

    def fit(self, matrix: Floats) -> TwoBitEncoding:
        return TwoBitEncoding()


def require_log_ratios(matrix: Floats, word: str) -> None:
    """Raise a Mistake, with the cure, unless the genes' values fall on both sides of 0 on a log scale."""
    values = matrix[:, :: max(1, matrix.shape[1] // GENES_EXAMINED)]
    values = values[:, varies(values)].astype(np.float64)
    if not values.size or is_centred(values):
        return
    lowest = np.nanmin(values)
    problem = f"`encode {word}` needs log ratios, which lie on both sides of 0"
    extent = f"from {np.nanmin(matrix):,.6g} to {np.nanmax(matrix):,.6g}"
    if possible_scales(values)[0] not in LOG_SCALES:
        cure = "Put `log2; center` before it"
        if lowest <= 0:
            fitting = "plus 1" if lowest == 0 else "floor 20"
            cure += f"; as some values are 0 or less, write `log2 {fitting}; center`"
        raise Mistake(f"{problem}, but these values run {extent} and do not look logged.", f"{cure}.")
    negative = (values < 0).sum(axis=0) / (~np.isnan(values)).sum(axis=0)
    varying = (np.minimum(negative, 1 - negative) >= 0.05).mean()
    if varying < FEWEST_VARYING:
        raise Mistake(
            f"{problem}, but {1 - varying:.0%} of these genes have one sign in almost every sample "
            f"(the values run {extent}).",
            "Put `center` before it, or `log2; center` if the values are not logged yet.",
        )


def is_centred(values: Floats) -> bool:
    return bool((np.abs(np.nanmean(values, axis=0)) < 0.05 * np.nanstd(values, axis=0)).mean() > 0.9)
