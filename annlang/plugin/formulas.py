"""How a fitted value says that it is simple enough to be written down."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin.values import Floats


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
class Linear:
    """A committee as one model: scores = biases + weights @ z, where z = (input - centres) * slopes."""

    centres: Floats  # inputs
    slopes: Floats  # inputs
    limited: bool  # z passes through tanh first
    weights: Floats  # outputs x inputs
    biases: Floats  # outputs

    def scores(self, inputs: Floats) -> Floats:
        """Samples x outputs."""
        scaled = (inputs.astype(np.float64) - self.centres) * self.slopes
        return (np.tanh(scaled) if self.limited else scaled) @ self.weights.T + self.biases
