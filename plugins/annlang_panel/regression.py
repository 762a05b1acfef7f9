"""`backend cox` and `backend ridge`: the models that `panel` chooses its genes for, where there are no classes."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from annlang.plugin import Backend, Committee, Floats, Linear, Mask, Numbers, Survival, Target, Training
from annlang.plugin.hazards import fit_cox_models
from annlang.plugin.matrices import blocks
from annlang_panel.softening import Softening, caution, soften_inputs

COVARIATE_PENALTY = 0.25  # for a standardised input: enough to hold a rare category's weight finite
PENALTY_PER_GENE = 4  # the more genes share an effect, the less of it each is expected to have


@dataclass(frozen=True, eq=False)
class Regressions(Committee):
    softening: Softening
    weights: Floats  # models x inputs
    biases: Floats  # models

    def votes(self, inputs: Floats) -> Floats:
        return (self.weights @ self.softening.apply(inputs).T + self.biases[:, None])[..., None]

    def formula(self) -> Linear:
        return self.softening.formula(self.weights[:, None], self.biases[:, None])

    def sensitivity(self, inputs: Floats) -> Floats:
        tanh_slopes = 1 - np.square(self.softening.apply(inputs)).mean(axis=0)
        return np.abs(self.weights).mean(axis=0) * tanh_slopes * self.softening.slopes


@dataclass(frozen=True)
class Regression(Backend):
    """Penalised models that are linear in the softened inputs."""

    offers = ("sensitivity",)

    def memory(self, samples: int, inputs: int, models: int) -> int:
        return 8 * models * inputs + 48 * samples * min(samples, inputs)

    @abstractmethod
    def gene_penalty(self, genes: Floats, target: Target) -> float:
        """The ridge penalty for each of these standardised genes."""

    @abstractmethod
    def solve(self, values: Floats, target: Target, penalties: Floats, train: Mask) -> tuple[Floats, Floats]:
        """Weights and biases, for centred values."""

    def fit(self, training: Training) -> Regressions:
        target = training.target
        assert target is not None
        softening, values, stretches = soften_inputs(training)
        centres = values.mean(axis=0)
        values -= centres
        spreads = np.sqrt(np.einsum("ij,ij->j", values, values) / len(values))
        spreads[spreads == 0] = 1
        values /= spreads
        genes, covariates = np.hsplit(values, [values.shape[1] - training.covariates])
        scores, axes = _components(genes)
        inputs = np.hstack([scores, covariates], dtype=np.float64)
        penalties = np.full(inputs.shape[1], COVARIATE_PENALTY)
        penalties[: scores.shape[1]] = self.gene_penalty(genes, target)

        def fit_some(some: slice) -> tuple[Floats, Floats]:
            return self.solve(inputs, target, penalties, training.train[some])

        parts = training.map(fit_some, blocks(len(training.train), inputs.size))
        weights, biases = (np.concatenate(part) for part in zip(*parts, strict=True))
        if axes is not None:
            on_scores, on_covariates = np.hsplit(weights, [len(axes)])
            weights = np.hstack([(on_scores @ axes).astype(np.float32) @ genes, on_covariates])
        weights /= spreads
        return Regressions(softening, weights * stretches, biases - weights @ centres)


def _components(genes: Floats) -> tuple[Floats, Floats | None]:
    """Where genes outnumber samples, the same ridge problem in fewer inputs: genes @ (axes @ genes).T, and the axes."""
    if genes.shape[1] <= len(genes):
        return genes, None
    squares, vectors = np.linalg.eigh((genes @ genes.T).astype(np.float64))
    real = squares > 1e-6 * squares[-1]
    lengths = np.sqrt(squares[real])
    return vectors[:, real] * lengths, (vectors[:, real] / lengths).T


@dataclass(frozen=True)
class Cox(Regression):
    """Cox proportional-hazards models with a ridge penalty, for `target survival`.

    Genes are softly limited, as in `discriminant`, and penalised more where events are few or genes many. Covariates
    enter as they are, almost unpenalised. Tied times follow Efron. There is nothing to tune.
    """

    word = "cox"
    targets = ("survival",)

    def methods(self) -> str:
        return (
            "The models were Cox proportional-hazards regressions, with Efron's method for ties and a ridge penalty on "
            "the standardised, tanh-limited gene values."
        )

    def gene_penalty(self, genes: Floats, target: Target) -> float:
        assert isinstance(target, Survival)
        events = max(1, int(target.events.sum()))
        return events * caution(events) + PENALTY_PER_GENE * genes.shape[1]

    def solve(self, values: Floats, target: Target, penalties: Floats, train: Mask) -> tuple[Floats, Floats]:
        assert isinstance(target, Survival)
        return fit_cox_models(values, target, penalties, train), np.zeros(len(train))


@dataclass(frozen=True)
class Ridge(Regression):
    """Linear regressions with a ridge penalty, for `target number`.

    Genes are softly limited, as in `discriminant`, and penalised more where samples are few or genes many. Covariates
    enter as they are, almost unpenalised. There is nothing to tune.
    """

    word = "ridge"
    targets = ("number",)

    def methods(self) -> str:
        return "The models were linear regressions with a ridge penalty on the standardised, tanh-limited gene values."

    def gene_penalty(self, genes: Floats, target: Target) -> float:
        return len(genes) * caution(len(genes)) / 4 + genes.shape[1]

    def solve(self, values: Floats, target: Target, penalties: Floats, train: Mask) -> tuple[Floats, Floats]:
        assert isinstance(target, Numbers)
        numbers = target.values.astype(np.float64)
        shares = train / train.sum(axis=1, keepdims=True)
        centres, levels = shares @ values, shares @ numbers
        seen = (values.T - centres[..., None]) * train[:, None]
        products = seen @ seen.transpose(0, 2, 1) + np.diag(penalties)
        weights = np.linalg.solve(products, seen @ (numbers - levels[:, None])[..., None])[..., 0]
        return weights, levels - (weights * centres).sum(axis=1)
