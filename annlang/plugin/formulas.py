"""How a fitted value says that it is simple enough to be written down."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin.values import Floats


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
