"""`backend discriminant`: the model that `panel` chooses its genes for."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Backend, Committee, Floats, Indices, Linear, Mask, Training, option
from annlang.plugin.matrices import blocks
from annlang.plugin.voting import NEVER, TYPICAL_LEAD, softmax
from annlang_panel.penalties import standing_out
from annlang_panel.softening import Softening, caution, soften_inputs

BELIEF = 2 / 3  # chosen genes look better than they are, so their evidence is discounted against the class sizes
LEAST_VARIANCE = 1e-3  # of softened values, for a gene that is constant within each class
COVARIATE_RIDGE = 1  # in samples: a category that one class lacks must not count as proof


@dataclass(frozen=True, eq=False)
class Discriminants(Committee):
    softening: Softening
    weights: Floats  # models x classes x inputs
    biases: Floats  # models x classes

    def votes(self, inputs: Floats) -> Floats:
        return self._votes(self.softening.apply(inputs))

    def formula(self) -> Linear:
        # A class's score is the mean over the models that have seen it.
        seen = self.biases > NEVER / 2
        shares = seen / np.maximum(seen.mean(axis=0), 1e-9)
        return self.softening.formula(
            self.weights * shares[..., None], np.where(seen.any(axis=0), self.biases * shares, NEVER)
        )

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
    number. After a selection, a gene that stands far above a panel of lucky ones counts for more. There is nothing to
    tune. Votes order the samples; they are not probabilities.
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
        softening, values, stretches = soften_inputs(training)
        genes, covariates = np.hsplit(values, [values.shape[1] - training.covariates])
        favours: Floats = np.ones(genes.shape[1])
        if training.candidates and genes.size:
            favours = standing_out(genes, covariates, training.labels, training.candidates)

        def fit_some(some: slice) -> tuple[Floats, Floats]:
            return self._fit_together(values, training, training.train[some], favours)

        parts = training.map(fit_some, blocks(len(training.train), values.size))
        weights, biases = (np.concatenate(part, dtype=np.float32) for part in zip(*parts, strict=True))
        return Discriminants(softening, weights * stretches, biases)

    def _fit_together(self, values: Floats, training: Training, train: Mask, favours: Floats) -> tuple[Floats, Floats]:
        """Weights and biases. The first axis of each array here is the models'."""
        members = train[:, None] & (training.labels == np.arange(training.classes)[:, None])
        counts = members.sum(axis=2)
        seen = counts > 0
        means = (members / np.maximum(counts, 1)[..., None]).astype(np.float32) @ values
        centres = means.sum(axis=1, keepdims=True) / seen.sum(axis=1, dtype=np.float32)[:, None, None]
        residuals = means[:, training.labels]
        np.subtract(values, residuals, out=residuals)
        residuals *= train[..., None]
        offsets = (means - centres) * seen[..., None]
        weights = _solve_shrunken(residuals, counts, offsets, favours)
        priors = 0 if self.balance else np.log(np.maximum(counts, 1))
        biases = np.where(seen, priors - (weights * (means + centres)).sum(axis=2) / 2, NEVER)
        leads = _median_leads(values @ weights.transpose(0, 2, 1) + biases[:, None], train)
        softness = np.where(seen.sum(axis=1) > 1, np.maximum(1, leads / TYPICAL_LEAD), 1)[:, None]
        return weights / softness[..., None], np.where(seen, biases / softness, NEVER)


def _median_leads(scores: Floats, train: Mask) -> Floats:
    """For each model: by how much the best class leads the next, for the median training sample."""
    best = np.sort(scores, axis=2)[..., -2:]
    leads = np.sort(np.where(train, best[..., -1] - best[..., 0], np.inf), axis=1)
    models, sizes = np.arange(len(train)), train.sum(axis=1)
    return (leads[models, (sizes - 1) // 2] + leads[models, sizes // 2]) / 2


def _solve_shrunken(residuals: Floats, counts: Indices, offsets: Floats, favours: Floats) -> Floats:
    """offsets @ inverse of the residuals' covariance, which is shrunk towards its diagonal. It overwrites residuals.

    The covariates are few and were not chosen, so they are taken at their word. Only what they leave unexplained of
    the genes is shrunk and discounted. A gene's penalty is divided by its favour.
    """
    sizes = counts.sum(axis=1)[:, None, None]
    freedom = np.maximum(1, sizes - (counts > 0).sum(axis=1)[:, None, None])
    residuals /= np.sqrt(freedom, dtype=np.float32)
    genes, covariates = len(favours), residuals.shape[2] - len(favours)
    if not covariates:
        return _solve_for_genes(residuals, offsets, caution(sizes), favours)
    rows, known = np.split(residuals, [genes], axis=2)
    offsets, known_offsets = np.split(offsets, [genes], axis=2)
    products = known.transpose(0, 2, 1) @ known
    inverse = np.linalg.inv(products + COVARIATE_RIDGE / sizes * np.eye(covariates)).astype(np.float32)
    slopes = inverse @ known.transpose(0, 2, 1) @ rows
    weights = _solve_for_genes(rows - known @ slopes, offsets - known_offsets @ slopes, caution(sizes), favours)
    return np.concatenate([weights, known_offsets @ inverse - weights @ slopes.transpose(0, 2, 1)], axis=2)


def _solve_for_genes(rows: Floats, offsets: Floats, ridges: Floats, favours: Floats) -> Floats:
    _, samples, genes = rows.shape
    deviations = np.sqrt((np.einsum("mij,mij->mj", rows, rows) + LEAST_VARIANCE) / favours, dtype=np.float32)[:, None]
    rows /= deviations
    columns, targets = rows.transpose(0, 2, 1), (offsets / deviations).transpose(0, 2, 1)
    if genes <= samples:
        solved = np.linalg.solve(columns @ rows + ridges * np.eye(genes), targets)
    else:  # Woodbury's identity
        amounts = np.linalg.solve(rows @ columns + ridges * np.eye(samples), rows @ targets)
        solved = (targets - columns @ amounts.astype(np.float32)) / ridges
    return BELIEF * (1 + ridges) * solved.transpose(0, 2, 1) / deviations
