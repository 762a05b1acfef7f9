"""What `panel` and its backends have in common: how they scale the genes, and how far they trust correlations."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from annlang.plugin import Covariance, Fitted, Floats, Linear, Mask, Training
from annlang.plugin.matrices import blocks

LIMIT = 1.5  # standard deviations from a gene's mean, beyond which values count for little more
REGRESSION_STRETCH = 2  # numbers and hazards follow a gene further out than classes do
COVARIATE_PENALTY = 0.25  # for a standardised covariate: enough to keep a rare category's weight finite


def ridge_penalty(samples: Any) -> Any:
    """As a multiple of a gene's variance. More samples need less of it."""
    return 13 / samples**0.5


@dataclass(frozen=True, eq=False)
class TanhScaler(Fitted):
    """Maps each gene into -1 to 1 with tanh, so that no outlying sample decides. A missing value becomes 0."""

    means: Floats
    deviations: Floats  # 0 for a gene that does not vary
    # There is no tanh for covariates, nor under `align`, where the genes' drifts must cancel in a weighted sum.
    limited: bool | Mask = True

    @property
    def slopes(self) -> Floats:
        """The derivative of the map at each gene's mean."""
        return 1 / LIMIT / np.where(self.deviations > 0, self.deviations, np.inf)

    def apply(self, matrix: Floats) -> Floats:
        scaled = self.scale_in_place(np.subtract(matrix, self.means, dtype=np.float32))
        scaled[np.isnan(scaled)] = 0
        return scaled

    def scale_in_place(self, centred: Floats) -> Floats:
        with np.errstate(over="ignore"):
            centred *= self.slopes
        return np.tanh(centred, out=centred, where=self.limited)

    def flattening(self, scaled: Floats) -> Floats:
        """The derivative at these scaled values, as a share of `slopes`."""
        return 1 - np.square(np.where(self.limited, scaled, 0))

    def formula(self, weights: Floats, biases: Floats) -> Linear:
        """The mean of models that are linear in the scaled values. Weights are models x outputs x inputs."""
        mean_weights, mean_biases = weights.mean(axis=0, dtype=float), biases.mean(axis=0, dtype=float)
        return Linear(self.means, self.slopes, self.limited, mean_weights, mean_biases)


def fit_scaler(
    matrix: Floats, stretch: float = 1, *, limited: bool | Mask = True, overwrite: bool = False
) -> tuple[TanhScaler, Floats]:
    """A scaler by the means and deviations of the known values, and the scaled matrix."""
    samples, genes = matrix.shape
    means, variances = np.empty(genes, np.float32), np.empty(genes)
    centred = matrix if overwrite else np.empty(matrix.shape, np.float32)
    for columns in blocks(genes, samples, 2**21):
        means[columns], variances[columns] = _centre(matrix[:, columns], centred[:, columns])
    deviations = (np.sqrt(variances) * stretch).astype(np.float32)
    deviations[deviations < np.finfo(np.float32).tiny] = 0
    scaler = TanhScaler(means, deviations, limited)
    return scaler, scaler.scale_in_place(centred)


def scale_inputs(training: Training, stretch: float = 1) -> tuple[TanhScaler, Floats, Covariance | None]:
    """The scaler, the scaled inputs, and the genes' drift in the same units."""
    inputs = training.inputs.shape[1]
    genes = inputs - training.covariates
    limited = (np.arange(inputs) < genes) & (training.drift is None)
    scaler, values = fit_scaler(training.inputs, stretch, limited=bool(limited.all()) or limited)
    return scaler, values, training.drift and training.drift.scaled(scaler.slopes[:genes])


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
