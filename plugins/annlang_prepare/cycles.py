"""The `ct` word."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Arithmetic, Floats, Indices, Prepare, Scale, Transform
from annlang.plugin.scales import CYCLES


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
