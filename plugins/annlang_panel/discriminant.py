"""`backend discriminant`: the model that `panel` chooses its genes for."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Backend, Committee, Covariance, Floats, Indices, Linear, Mask, Training, option
from annlang.plugin.matrices import blocks
from annlang.plugin.voting import NEVER, TYPICAL_LEAD, softmax
from annlang_panel.evidence import unexplained
from annlang_panel.scaling import TanhScaler, ridge_penalty, scale_inputs

BELIEF = 2 / 3  # chosen genes look better than they are, so their evidence is discounted against the class sizes
LEAST_VARIANCE = 1e-3  # of scaled values, for a gene that is constant within each class
COVARIATE_RIDGE = 1  # in samples: a category that one class lacks must not count as proof
LEAST_CREDIT = 0.1  # beside covariates, for a gene that does no better than luck


@dataclass(frozen=True, eq=False)
class Discriminants(Committee):
    scaler: TanhScaler
    weights: Floats  # models x classes x inputs
    biases: Floats  # models x classes

    def votes(self, inputs: Floats) -> Floats:
        return self._votes(self.scaler.apply(inputs))

    def formula(self) -> Linear:
        # A class's score is the mean over the models that have seen it.
        seen = self.biases > NEVER / 2
        shares = seen / np.maximum(seen.mean(axis=0), 1e-9)
        return self.scaler.formula(
            self.weights * shares[..., None], np.where(seen.any(axis=0), self.biases * shares, NEVER)
        )

    def sensitivity(self, inputs: Floats) -> Floats:
        values = self.scaler.apply(inputs)
        all_votes = self._votes(values)
        total = np.zeros(values.shape[1])
        for rows in blocks(len(values), self.weights[0].size):
            tanh_slopes = self.scaler.flattening(values[rows])
            for weights, votes in zip(self.weights, all_votes[:, rows], strict=True):
                pulls = np.abs(weights - (votes @ weights)[:, None])
                total += np.einsum("sc,sci,si->i", votes, pulls, tanh_slopes)
        return total * self.scaler.slopes / all_votes.size

    def _votes(self, values: Floats) -> Floats:
        return softmax(values @ self.weights.transpose(0, 2, 1) + self.biases[:, None])


@dataclass(frozen=True)
class Discriminant(Backend):
    """Linear discriminants that resist outlying values: the recommended models to train after `panel`.

    Each gene is centred, scaled and softly limited to about 1.5 standard deviations. A sample then goes to the class
    whose mean is nearest, allowing for the correlations between genes, which are trusted more as the samples grow in
    number. After a selection, a gene that does no better than luck counts for less. There is nothing to
    tune. Votes order the samples; they are not probabilities.
    """

    word = "discriminant"
    offers = ("sensitivity",)

    balance: bool = option(False, help="Give no advantage to the classes that have more samples.")

    def methods(self) -> str:
        priors = " and equal class priors" if self.balance else ""
        return f"The models were linear discriminants on standardised values, with shrunken covariances{priors}."

    def memory(self, samples: int, inputs: int, models: int) -> int:
        return 8 * models * inputs

    def fit(self, training: Training) -> Discriminants:
        scaler, values, drift = scale_inputs(training)
        genes, covariates = np.hsplit(values, [values.shape[1] - training.covariates])
        credits: Floats = np.ones(genes.shape[1])
        if training.candidates and genes.size:
            credits = _credits(genes, covariates, training.labels, training.candidates)

        def fit_some(some: slice) -> tuple[Floats, Floats]:
            return self._fit_together(values, training, training.train[some], credits, drift)

        parts = training.map(fit_some, blocks(len(training.train), values.size))
        weights, biases = (np.concatenate(part, dtype=np.float32) for part in zip(*parts, strict=True))
        return Discriminants(scaler, weights, biases)

    def _fit_together(
        self, values: Floats, training: Training, train: Mask, credits: Floats, drift: Covariance | None
    ) -> tuple[Floats, Floats]:
        """Weights and biases. The first axis of each array here is the models'."""
        members = train[:, None] & (training.labels == np.arange(training.classes)[:, None])
        counts = members.sum(axis=2)
        seen = counts > 0
        means = (members / np.maximum(counts, 1)[..., None]).astype(np.float32) @ values
        centres = means.sum(axis=1, keepdims=True) / np.maximum(seen.sum(axis=1, dtype=np.float32), 1)[:, None, None]
        residuals = means[:, training.labels]
        np.subtract(values, residuals, out=residuals)
        residuals *= train[..., None]
        offsets = (means - centres) * seen[..., None]
        weights = _solve_shrunken(residuals, counts, offsets, credits, drift)
        priors = 0 if self.balance else np.log(np.maximum(counts, 1))
        biases = np.where(seen, priors - (weights * (means + centres)).sum(axis=2) / 2, NEVER)
        leads = _median_leads(weights @ values.T + biases[..., None], train)
        softness = np.where(seen.sum(axis=1) > 1, np.maximum(1, leads / TYPICAL_LEAD), 1)[:, None]
        return weights / softness[..., None], np.where(seen, biases / softness, NEVER)


def _credits(genes: Floats, covariates: Floats, labels: Indices, candidates: int) -> Floats:
    """A factor for each gene's prior variance, by how far its evidence exceeds the luck of selection."""
    samples, count = genes.shape
    members = 1.0 * (labels[:, None] == np.unique(labels)[1:])
    before, after = unexplained(genes, covariates), unexplained(genes, np.hstack([covariates, members]))
    likelihood_ratios = samples * np.log((np.square(before).sum(axis=0) + 1e-6) / (np.square(after).sum(axis=0) + 1e-6))
    freedom = max(1, members.shape[1])
    if covariates.size:  # lucky genes must not drown them
        luck = 2 * np.log(max(1, candidates / count)) + freedom  # of a panel's typical gene, were all candidates noise
        return np.clip(likelihood_ratios / luck - 1, LEAST_CREDIT, 1)
    # Genes that part the classes repeat each other and are best averaged, unless one stands far above the rest.
    bar = max(2 * np.log(candidates) + freedom, 2 * float(np.median(likelihood_ratios)))
    credits = np.maximum(likelihood_ratios / bar, 1)
    return credits / credits.mean()


def _median_leads(scores: Floats, train: Mask) -> Floats:
    """By how much the best class leads the next, for the median training sample. Models x classes x samples."""
    best, second = scores[:, 0], np.full(train.shape, -np.inf)
    for one in scores.transpose(1, 0, 2)[1:]:
        best, second = np.maximum(best, one), np.maximum(second, np.minimum(best, one))
    leads = np.sort(np.where(train, best - second, np.inf), axis=1)
    models, sizes = np.arange(len(train)), train.sum(axis=1)
    return (leads[models, (sizes - 1) // 2] + leads[models, sizes // 2]) / 2


def _solve_shrunken(
    residuals: Floats, counts: Indices, offsets: Floats, credits: Floats, drift: Covariance | None
) -> Floats:
    """offsets @ inverse of the residuals' covariance, which is shrunk towards its diagonal. It overwrites residuals.

    The covariates are few and were not chosen, so they are taken at their word. Only what they leave unexplained of
    the genes is shrunk and discounted. A gene's ridge penalty is divided by its credit.
    """
    sizes = np.maximum(counts.sum(axis=1), 1)[:, None, None]
    freedom = np.maximum(1, sizes - (counts > 0).sum(axis=1)[:, None, None])
    residuals /= np.sqrt(freedom, dtype=np.float32)
    genes, covariates = len(credits), residuals.shape[2] - len(credits)
    if not covariates:
        return _solve_for_genes(residuals, offsets, ridge_penalty(sizes), credits, drift)
    rows, known = np.split(residuals, [genes], axis=2)
    offsets, known_offsets = np.split(offsets, [genes], axis=2)
    products = known.transpose(0, 2, 1) @ known
    inverse = np.linalg.inv(products + COVARIATE_RIDGE / sizes * np.eye(covariates)).astype(np.float32)
    slopes = inverse @ known.transpose(0, 2, 1) @ rows
    weights = _solve_for_genes(
        rows - known @ slopes, offsets - known_offsets @ slopes, ridge_penalty(sizes), credits, drift
    )
    return np.concatenate([weights, known_offsets @ inverse - weights @ slopes.transpose(0, 2, 1)], axis=2)


def _solve_for_genes(
    rows: Floats, offsets: Floats, ridges: Floats, credits: Floats, drift: Covariance | None
) -> Floats:
    """The covariance is rows.T @ rows, plus the ridge penalties, plus any drift."""
    penalties = ridges * (np.einsum("mij,mij->mj", rows, rows)[:, None] + LEAST_VARIANCE) / credits
    if drift:
        penalties += drift.variances
        rows = np.concatenate([rows, np.broadcast_to(drift.directions, (len(rows), *drift.directions.shape))], axis=1)
    units = np.sqrt(penalties).astype(rows.dtype)  # in which every penalty is 1
    rows /= units
    _, samples, genes = rows.shape
    columns, targets = rows.transpose(0, 2, 1), (offsets / units).transpose(0, 2, 1)
    if genes <= samples:
        solved = np.linalg.solve(columns @ rows + np.eye(genes), targets)
    else:  # Woodbury's identity
        amounts = np.linalg.solve(rows @ columns + np.eye(samples), rows @ targets)
        solved = targets - columns @ amounts.astype(rows.dtype)
    return BELIEF * (1 + ridges) * solved.transpose(0, 2, 1) / units
