"""`backend cox` and `backend ridge`: the models that `panel` chooses its genes for, where there are no classes."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from annlang.plugin import Backend, Committee, Floats, Linear, Mask, Numbers, Survival, Target, Training
from annlang.plugin.hazards import fit_cox_models
from annlang.plugin.matrices import blocks
from annlang_panel.penalties import gene_penalties
from annlang_panel.softening import COVARIATE_PENALTY, REGRESSION_STRETCH, Softening, soften_inputs

PENALISED = (
    "a ridge penalty on each standardised, tanh-limited gene, set by empirical Bayes with allowance for selection."
)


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

    def work(self, samples: int, inputs: int) -> int:
        """The values that one model's fit holds."""
        return samples * inputs

    @abstractmethod
    def solve(self, values: Floats, target: Target, penalties: Floats, train: Mask) -> tuple[Floats, Floats]:
        """Weights and biases, for centred values."""

    def fit(self, training: Training) -> Regressions:
        target = training.target
        assert isinstance(target, Numbers | Survival)
        softening, values, stretches = soften_inputs(training, REGRESSION_STRETCH)
        centres = values.mean(axis=0)
        values -= centres
        spreads = np.sqrt(np.einsum("ij,ij->j", values, values) / len(values))
        spreads[spreads == 0] = 1
        values /= spreads
        genes, covariates = np.hsplit(values, [values.shape[1] - training.covariates])
        if genes.size:  # with each gene in a unit of its own, one penalty serves all
            units = np.sqrt(gene_penalties(genes, covariates, target, training.candidates))
            genes /= units
            spreads[: len(units)] *= units
        scores, axes = _components(genes)
        inputs = np.hstack([scores, covariates], dtype=np.float64)
        penalties = np.full(inputs.shape[1], COVARIATE_PENALTY)
        penalties[: scores.shape[1]] = 1

        def fit_some(some: slice) -> tuple[Floats, Floats]:
            return self.solve(inputs, target, penalties, training.train[some])

        parts = training.map(fit_some, blocks(len(training.train), self.work(*inputs.shape)))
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

    Genes are softly limited to about 3 standard deviations. Each is penalised less, the further its evidence goes
    beyond the luck of selection. Covariates enter as they are, almost unpenalised. Tied times follow Efron. There is
    nothing to tune.
    """

    word = "cox"
    targets = ("survival",)

    def methods(self) -> str:
        return "The models were Cox proportional-hazards regressions, with Efron's method for ties and " + PENALISED

    def work(self, samples: int, inputs: int) -> int:
        return samples + inputs

    def solve(self, values: Floats, target: Target, penalties: Floats, train: Mask) -> tuple[Floats, Floats]:
        assert isinstance(target, Survival)
        return fit_cox_models(values, target, penalties, train), np.zeros(len(train))


@dataclass(frozen=True)
class Ridge(Regression):
    """Linear regressions with a ridge penalty, for `target number`.

    Genes and covariates are treated as in `cox`. There is nothing to tune.
    """

    word = "ridge"
    targets = ("number",)

    def methods(self) -> str:
        return "The models were linear regressions with " + PENALISED

    def solve(self, values: Floats, target: Target, penalties: Floats, train: Mask) -> tuple[Floats, Floats]:
        assert isinstance(target, Numbers)
        numbers = target.values.astype(np.float64)
        shares = train / train.sum(axis=1, keepdims=True)
        centres, levels = shares @ values, shares @ numbers
        seen = (values.T - centres[..., None]) * train[:, None]
        products = seen @ seen.transpose(0, 2, 1) + np.diag(penalties)
        weights = np.linalg.solve(products, seen @ (numbers - levels[:, None])[..., None])[..., 0]
        return weights, levels - (weights * centres).sum(axis=1)
