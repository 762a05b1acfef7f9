"""The steps that give values on a log scale: `log2` and `ct`."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Arithmetic, Floats, Indices, Mistake, Prepare, Scale, Transform, option
from annlang.plugin.matrices import blocks
from annlang.plugin.scales import CYCLES, LOG_SCALES, possible_scales
from annlang_prepare.summaries import highest, lowest

LOGGED_ALREADY = "If they are logged already, as their range suggests, leave out `log2`."


@dataclass(frozen=True, eq=False)
class Logarithm(Transform):
    floor: float | None
    plus: float

    def apply(self, matrix: Floats) -> Floats:
        if self.floor is None and lowest(matrix) + self.plus <= 0:
            raise self.no_logarithm(matrix)
        logged = np.empty(matrix.shape, np.float32)
        for rows in blocks(*matrix.shape):
            positive = matrix[rows] + self.plus if self.floor is None else np.maximum(matrix[rows], self.floor)
            np.log(positive, out=logged[rows])  # unlike log2, it is vectorised without AVX-512
            logged[rows] /= np.log(np.float32(2))
        return logged

    def restrict(self, genes: Indices) -> "Logarithm":
        return self

    def formula(self) -> Arithmetic:
        return Arithmetic(logged=(-np.inf if self.floor is None else self.floor, self.plus))

    def no_logarithm(self, matrix: Floats) -> Mistake:
        low, high = lowest(matrix), highest(matrix)
        if low == 0:
            cure = "Write `log2 plus 1` for counts, or `log2 floor F` to raise all values below F to F."
        elif possible_scales(matrix)[0] in LOG_SCALES:
            cure = f"{LOGGED_ALREADY} Otherwise write `log2 floor F` to raise all values below F to F."
        else:
            cure = "Write `log2 floor 20`, or another floor near the noise level, to raise the low values first."
        return Mistake(
            f"`log2` cannot take values of {0 - self.plus:g} or less, and these run from {low:,.6g} to {high:,.6g}.",
            cure,
        )


@dataclass(frozen=True)
class Log2(Prepare):
    """Take the base-2 logarithm of every value.

    Values of 0 or less have no logarithm: use `plus 1` for counts, and a floor for intensities (20 is usual for
    Affymetrix average differences). Missing values stay missing.
    """

    word = "log2"
    learns_nothing = True
    takes = ("linear", "counts")

    floor: float | None = option(None, above=0, help="Raise lower values to this first.")
    plus: float | None = option(None, above=0, help="Add this to every value first.")

    def __post_init__(self) -> None:
        if self.floor is not None and self.plus is not None:
            raise Mistake("`log2` takes `floor` or `plus`, not both.", "Use `plus 1` for counts, or else a floor.")

    def gives(self, scale: Scale | None) -> Scale:
        return "log"

    def methods(self) -> str:
        first = (
            f" after adding {self.plus:g}" if self.plus else f" with a floor of {self.floor:g}" if self.floor else ""
        )
        return f"Values were log2-transformed{first}."

    def fit(self, matrix: Floats) -> Logarithm:
        if self.floor is not None and (high := highest(matrix)) <= self.floor:
            raise Mistake(
                f"`log2 floor {self.floor:g}` would make all values equal, because the largest is {high:,.6g}.",
                f"{LOGGED_ALREADY} Otherwise lower the floor."
                if possible_scales(matrix)[0] in LOG_SCALES
                else "Lower the floor.",
            )
        return Logarithm(self.floor, self.plus or 0.0)


@dataclass(frozen=True, eq=False)
class CyclesLeft(Transform):
    def apply(self, matrix: Floats) -> Floats:
        return np.subtract(CYCLES, matrix, dtype=np.float32)

    def restrict(self, genes: Indices) -> "CyclesLeft":
        return self

    def formula(self) -> Arithmetic:
        return Arithmetic(factors=-1.0, shifts=CYCLES)


@dataclass(frozen=True)
class Ct(Prepare):
    """Turn qPCR's Ct values round, to 40 - Ct, so that a higher value means more RNA.

    They are on a log2 scale already, so they need no `log2`. It suits delta Ct values too.
    """

    word = "ct"
    learns_nothing = True
    takes = ("ct",)

    def gives(self, scale: Scale | None) -> Scale:
        return "log"

    def methods(self) -> str:
        return f"Ct values were subtracted from {CYCLES}."

    def fit(self, matrix: Floats) -> CyclesLeft:
        return CyclesLeft()
