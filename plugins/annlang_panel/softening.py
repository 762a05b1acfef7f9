"""What the selector and its backend have in common: how they see values, and how far they trust correlations."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from annlang.plugin import Fitted, Floats, Linear, Training
from annlang.plugin.matrices import blocks

LIMIT = 1.5  # standard deviations from a gene's mean, beyond which values count for little more
REGRESSION_STRETCH = 2  # numbers and hazards follow a gene further out than classes do
COVARIATE_STRETCH = 64  # a covariate's limit is so many times further out that it enters in a straight line
COVARIATE_PENALTY = 0.25  # for a standardised covariate: enough to keep a rare category's weight finite


def caution(samples: Any) -> Any:
    """The ridge penalty, as a multiple of a gene's variance. More samples need less of it."""
    return 13 / samples**0.5


def median(values: Floats) -> float:
    """Several times as fast as NumPy's, which does not sort."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


@dataclass(frozen=True, eq=False)
class Softening(Fitted):
    """Maps each gene into -1 to 1 with tanh, so that no outlying sample decides. A missing value becomes 0."""

    means: Floats
    deviations: Floats  # 0 for a gene that does not vary

    @property
    def slopes(self) -> Floats:
        """The derivative of the map at each gene's mean."""
        return 1 / LIMIT / np.where(self.deviations > 0, self.deviations, np.inf)

    def formula(self, weights: Floats, biases: Floats) -> Linear:
        """The mean of models that are linear in the softened values. Weights are models x outputs x inputs."""
        return Linear(
            self.means, self.slopes, True, weights.mean(axis=0, dtype=float), biases.mean(axis=0, dtype=float)
        )

    def apply(self, matrix: Floats) -> Floats:
        soft = _limit(np.subtract(matrix, self.means, dtype=np.float32), self.slopes)
        soft[np.isnan(soft)] = 0
        return soft


def soften(matrix: Floats, stretches: Floats | float = 1, overwrite: bool = False) -> tuple[Softening, Floats]:
    """A softening by the means and deviations of the known values, and the softened matrix."""
    samples, genes = matrix.shape
    means, squares = np.empty(genes, np.float32), np.empty(genes)
    soft = matrix if overwrite else np.empty(matrix.shape, np.float32)
    for columns in blocks(genes, samples, 2**21):
        means[columns], squares[columns] = _centre(matrix[:, columns], soft[:, columns])
    deviations = (np.sqrt(squares) * stretches).astype(np.float32)
    deviations[deviations < np.finfo(np.float32).tiny] = 0
    softening = Softening(means, deviations)
    return softening, _limit(soft, softening.slopes)


def soften_inputs(training: Training, stretch: float = 1) -> tuple[Softening, Floats, Floats]:
    """The softening, the values to fit to, and the factor by which those exceed the softened inputs."""
    stretches = np.full(training.inputs.shape[1], stretch, np.float32)
    stretches[len(stretches) - training.covariates :] = COVARIATE_STRETCH
    softening, values = soften(training.inputs, stretches)
    values *= stretches
    return softening, values, stretches


def _centre(matrix: Floats, centred: Floats) -> tuple[Floats, Floats]:
    """Each gene's mean and variance. It fills `centred`, with 0 for a missing value."""
    samples = len(matrix)
    # Sums are taken about one of each gene's values, which keeps them precise, and exactly 0 for a constant gene.
    origins = matrix[0].astype(np.float32)
    if (unknown := np.isnan(origins)).any():
        origins[unknown] = np.nan_to_num(np.fmax.reduce(matrix[:, unknown], axis=0))
    np.subtract(matrix, origins, out=centred)
    shares = np.full(samples, 1 / samples, np.float32)
    shifts, counts = shares @ centred, np.full(len(origins), samples)
    if np.isnan(shifts).any():
        rows, genes = np.divmod(np.flatnonzero(np.isnan(centred)), len(origins))
        centred[rows, genes] = 0
        counts = np.maximum(counts - np.bincount(genes, minlength=len(origins)), 1)
        shifts = (shares @ centred * (samples / counts)).astype(np.float32)
        centred[rows, genes] = shifts[genes]
    centred -= shifts
    squares = np.einsum("ij,ij->j", centred, centred).astype(np.float64)
    extreme = (squares < 1e-25) | (squares > 1e35)  # single precision cannot hold their squares
    if extreme.any():
        squares[extreme] = np.square(centred.compress(extreme, axis=1), dtype=np.float64).sum(axis=0)
    return origins + shifts, squares / counts


def _limit(centred: Floats, slopes: Floats) -> Floats:
    with np.errstate(over="ignore"):
        centred *= slopes
    return np.tanh(centred, out=centred)
