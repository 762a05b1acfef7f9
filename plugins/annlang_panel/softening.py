"""What the selector and its backend have in common: how they see values, and how far they trust correlations."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Fitted, Floats, Linear, Training
from annlang.plugin.matrices import blocks

LIMIT = 1.5  # standard deviations from a gene's mean, beyond which values count for little more
COVARIATE_STRETCH = 64  # a covariate's limit is so many times further out that it enters in a straight line


def caution(samples: int) -> float:
    """The ridge penalty, as a multiple of a gene's variance. More samples need less of it."""
    return 13 / samples**0.5


@dataclass(frozen=True, eq=False)
class Softening(Fitted):
    """Maps each gene into -1 to 1 with tanh, so that no outlying sample decides. A missing value becomes 0."""

    means: Floats
    deviations: Floats  # 0 for a gene that does not vary

    @property
    def slopes(self) -> Floats:
        """The derivative of the map at each gene's mean."""
        return np.divide(1 / LIMIT, self.deviations, out=np.zeros_like(self.deviations), where=self.deviations > 0)

    def formula(self, weights: Floats, biases: Floats) -> Linear:
        """The mean of models that are linear in the softened values. Weights are models x outputs x inputs."""
        return Linear(
            self.means, self.slopes, True, weights.mean(axis=0, dtype=float), biases.mean(axis=0, dtype=float)
        )

    def apply(self, matrix: Floats) -> Floats:
        soft = np.empty(matrix.shape, np.float32)
        slopes = self.slopes
        for rows in blocks(*matrix.shape):
            block = np.subtract(matrix[rows], self.means, out=soft[rows])
            with np.errstate(over="ignore"):
                block *= slopes
            np.tanh(block, out=block)
            block[np.isnan(block)] = 0
        return soft


def fit_softening(matrix: Floats) -> Softening:
    """The means and deviations of the known values."""
    samples, genes = matrix.shape
    # Sums are taken about each gene's largest value, which keeps them precise, and exactly 0 for a constant gene.
    origins = np.nan_to_num(np.fmax.reduce(matrix, axis=0))
    counts, sums, squares = np.full(genes, samples), np.zeros(genes), np.zeros(genes)
    for rows in blocks(samples, genes):
        block = np.subtract(matrix[rows], origins, dtype=np.float64)
        missing = np.isnan(block)
        if missing.any():
            block[missing] = 0
            counts -= missing.sum(axis=0)
        sums += block.sum(axis=0)
        squares += np.einsum("ij,ij->j", block, block)
    counts = np.maximum(counts, 1)
    deviations = np.sqrt(np.maximum(squares / counts - (sums / counts) ** 2, 0)).astype(np.float32)
    deviations[deviations < np.finfo(np.float32).tiny] = 0
    return Softening((origins + sums / counts).astype(np.float32), deviations)


def soften_inputs(training: Training) -> tuple[Softening, Floats, Floats]:
    """The softening, the values to fit to, and the factor by which those exceed the softened inputs."""
    fitted = fit_softening(training.inputs)
    stretches = np.ones(len(fitted.means), np.float32)
    stretches[len(stretches) - training.covariates :] = COVARIATE_STRETCH
    softening = Softening(fitted.means, fitted.deviations * stretches)
    values = softening.apply(training.inputs)
    values *= stretches
    return softening, values, stretches
