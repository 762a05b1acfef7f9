"""`backend discriminant`: the model that `panel` chooses its genes for."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Backend, Committee, Floats, Indices, Training, option
from annlang.plugin.matrices import blocks
from annlang.plugin.voting import NEVER, TYPICAL_LEAD, softmax
from annlang_panel.softening import Softening, caution, fit_softening

BELIEF = 2 / 3  # chosen genes look better than they are, so their evidence is discounted against the class sizes
LEAST_VARIANCE = 1e-3  # of softened values, for a gene that is constant within each class


@dataclass(frozen=True, eq=False)
class Discriminants(Committee):
    softening: Softening
    weights: Floats  # models x classes x inputs
    biases: Floats  # models x classes

    def votes(self, inputs: Floats) -> Floats:
        return self._votes(self.softening.apply(inputs))

    def sensitivity(self, inputs: Floats) -> Floats:
        values = self.softening.apply(inputs)
        all_votes = self._votes(values)
        total = np.zeros(values.shape[1])
        for rows in blocks(len(values), self.weights[0].size):
            tanh_slopes = 1 - np.square(values[rows])
            for weights, votes in zip(self.weights, all_votes[:, rows], strict=True):
                pulls = np.abs(weights - (votes @ weights)[:, None])
                total += np.einsum("sc,sci,si->i", votes, pulls, tanh_slopes)
        return total * self.softening.slopes / all_votes.size

    def _votes(self, values: Floats) -> Floats:
        return softmax(values @ self.weights.transpose(0, 2, 1) + self.biases[:, None])


@dataclass(frozen=True)
class Discriminant(Backend):
    """Linear discriminants that resist outlying values: the recommended models to train after `panel`.

    Each gene is centred, scaled and softly limited to about 1.5 standard deviations. A sample then goes to the class
    whose mean is nearest, allowing for the correlations between genes, which are trusted more as the samples grow in
    number. There is nothing to tune. Votes order the samples; they are not probabilities.
    """

    word = "discriminant"
    offers = ("sensitivity",)

    balance: bool = option(False, help="Give no advantage to the classes that have more samples.")

    def methods(self) -> str:
        return (
            "The models were linear discriminants on standardised, tanh-limited values, with the covariance matrix "
            f"shrunk towards its diagonal{' and equal class priors' if self.balance else ''}."
        )

    def memory(self, samples: int, inputs: int, models: int) -> int:
        return 8 * models * inputs

    def fit(self, training: Training) -> Discriminants:
        softening = fit_softening(training.inputs)
        values = softening.apply(training.inputs)
        models = len(training.train)
        weights = np.zeros((models, training.classes, values.shape[1]), np.float32)
        biases = np.full((models, training.classes), NEVER, np.float32)

        def fit_some(some: slice) -> None:
            for model in range(models)[some]:
                train = training.train[model]
                seen, labels = np.unique(training.labels[train], return_inverse=True)
                weights[model, seen], biases[model, seen] = self._fit_one(values[train], labels)

        list(training.map(fit_some, blocks(models, values.size)))
        return Discriminants(softening, weights, biases)

    def _fit_one(self, values: Floats, labels: Indices) -> tuple[Floats, Floats]:
        """Weights and biases for labels that leave out no class. It overwrites the values."""
        counts = np.bincount(labels)
        means = ((labels == np.arange(len(counts))[:, None]) / counts[:, None]).astype(np.float32) @ values
        residuals = values
        for rows in blocks(*values.shape):
            residuals[rows] -= means[labels[rows]]
        centre = means.mean(axis=0)
        weights = BELIEF * _solve_shrunken(residuals, max(1, len(labels) - len(counts)), means - centre)
        biases = (0 if self.balance else np.log(counts)) - (weights * (means + centre)).sum(axis=1) / 2
        if len(counts) == 1:
            return weights, biases
        ordered = np.sort(residuals @ weights.T + (means @ weights.T + biases)[labels], axis=1)
        softness = max(1, np.median(ordered[:, -1] - ordered[:, -2]) / TYPICAL_LEAD)
        return weights / softness, biases / softness


def _solve_shrunken(residuals: Floats, freedom: int, offsets: Floats) -> Floats:
    """offsets @ inverse of the residuals' covariance, which is shrunk towards its diagonal."""
    samples, inputs = residuals.shape
    ridge = caution(samples)
    deviations = np.sqrt(np.einsum("ij,ij->j", residuals, residuals) / freedom + LEAST_VARIANCE)
    rows, targets = residuals / (deviations * freedom**0.5), (offsets / deviations).T
    if inputs <= samples:
        solved = np.linalg.solve(rows.T @ rows + ridge * np.eye(inputs), targets)
    else:  # Woodbury's identity
        amounts = np.linalg.solve(rows @ rows.T + ridge * np.eye(samples), rows @ targets)
        solved = (targets - rows.T @ amounts.astype(np.float32)) / ridge
    return (1 + ridge) * solved.T / deviations
