"""How a fitted value says that it is simple enough to be written down."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin.values import Floats, Mask


@dataclass(frozen=True, eq=False)
class Arithmetic:
    """What a Transform or an Encoding does to a sample that has every value: log, multiply, shift."""

    logged: tuple[float, float] | None = None  # a floor and a sum: x = log2(max(x, floor) + sum)
    factors: Floats | float = 1.0
    shifts: Floats | float = 0.0
    level_weights: Floats | None = None  # before the shift, the level x @ level_weights is taken from every value

    def apply(self, matrix: Floats) -> Floats:
        values = matrix.astype(np.float64)
        if self.logged:
            values = np.log2(np.maximum(values, self.logged[0]) + self.logged[1])
        level = 0 if self.level_weights is None else (values * self.factors) @ self.level_weights[:, None]
        return values * self.factors + self.shifts - level


@dataclass(frozen=True, eq=False)
class Projection:
    """What an Alignment does to a sample that has every value: its log2 values times a matrix."""

    matrix: Floats  # genes x genes
    least_spread: float = 0  # values whose standard deviation is less are first multiplied up to it


@dataclass(frozen=True, eq=False)
class Linear:
    """A committee as one model: scores = biases + weights @ z, where z = (input - centres) * slopes."""

    centres: Floats  # inputs
    slopes: Floats  # inputs
    limited: bool | Mask  # z passes through tanh first: for all inputs, for none, or for those marked
    weights: Floats  # outputs x inputs
    biases: Floats  # outputs

    def scores(self, inputs: Floats) -> Floats:
        """Samples x outputs."""
        scaled = (inputs.astype(np.float64) - self.centres) * self.slopes
        return np.where(self.limited, np.tanh(scaled), scaled) @ self.weights.T + self.biases
