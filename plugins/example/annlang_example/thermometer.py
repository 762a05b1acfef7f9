from dataclasses import dataclass

import numpy as np

from annlang.plugin import Encoder, Encoding, Floats, option


@dataclass(frozen=True, eq=False)
class ThermometerEncoding(Encoding):
    thresholds: Floats  # genes x bits

    def apply(self, matrix: Floats) -> Floats:
        values = matrix[:, :, None]  # samples x genes x 1
        return np.where(np.isnan(values), 0.5, values > self.thresholds)


@dataclass(frozen=True)
class Thermometer(Encoder):
    """Give the models each value as a row of bits, of which more are on the higher the value is.

    The thresholds cut each gene's training values into equal shares. A missing value turns every bit half on.
    """

    word = "thermometer"
    bits: int = option(3, least=1, most=32, help="The number of thresholds for each gene.")

    def fit(self, matrix: Floats) -> ThermometerEncoding:
        shares = np.arange(1, self.bits + 1) / (self.bits + 1)
        known = (~np.isnan(matrix)).sum(axis=0)
        ascending = np.sort(matrix, axis=0).T  # missing values come last
        places = (known[:, None] * shares).astype(int)
        return ThermometerEncoding(np.take_along_axis(ascending, places, axis=1))

    def methods(self) -> str:
        return f"Each value was compared with {self.bits} quantiles of the gene's training values."
