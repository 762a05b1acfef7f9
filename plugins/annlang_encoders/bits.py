"""`encode 3bit` and `encode 2bit`, the codes of O'Neill & Song (2003)."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Encoder, Encoding, Floats
from annlang.plugin.matrices import blocks
from annlang_encoders.ratios import require_log_ratios


@dataclass(frozen=True, eq=False)
class ThreeBitEncoding(Encoding):
    def apply(self, matrix: Floats) -> Floats:
        bits = np.empty((*matrix.shape, 3), np.float32)
        for rows in blocks(*matrix.shape):
            # NaN fails every comparison, so it gets the code of 0.
            size = np.abs(matrix[rows])
            large = size > 1
            bits[rows, :, 0] = matrix[rows] < 0
            bits[rows, :, 1] = large
            bits[rows, :, 2] = (size > 0.5) ^ large ^ (size > 2)
        return bits


@dataclass(frozen=True, eq=False)
class TwoBitEncoding(Encoding):
    def apply(self, matrix: Floats) -> Floats:
        bits = np.empty((*matrix.shape, 2), np.float32)
        for rows in blocks(*matrix.shape):
            below = matrix[rows] < 0
            bits[rows, :, 0] = ~below
            bits[rows, :, 1] = below
        return bits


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
