"""`encode 3bit` and `encode 2bit`, the codes of O'Neill & Song (2003)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from annlang.plugin import Encoder, Encoding, Floats, Mask
from annlang.plugin.matrices import blocks
from annlang_encoders.ratios import require_log_ratios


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
