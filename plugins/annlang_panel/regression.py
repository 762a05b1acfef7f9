"""`backend cox` and `backend ridge`: the models that `panel` chooses its genes for, where there are no classes."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from annlang.plugin import Backend, Committee, Covariance, Floats, Linear, Mask, Numbers, Survival, Target, Training
from annlang.plugin.hazards import fit_cox_models
from annlang.plugin.matrices import blocks
from annlang_panel.evidence import residuals_of, unexplained
from annlang_panel.scaling import COVARIATE_PENALTY, LIMIT, REGRESSION_STRETCH, TanhScaler, scale_inputs

PENALISED = (
    "one ridge penalty on the standardised genes, set by empirical Bayes "
    "with allowance for selection. Genes that met the risk inflation criterion were penalised less."
)
PRIOR_VARIANCES = 2.0 ** np.arange(-12, 8)  # those tried for all the genes together, as multiples of the noise
STRONG_PENALTY = 2  # for a strong gene: so slight that its weight is nearly that of least squares
MOST_STRONG, PATIENCE = 20, 5  # the search for strong genes ends when so many in a row have not paid their way


@dataclass(frozen=True, eq=False)
class Regressions(Committee):
    scaler: TanhScaler
    weights: Floats  # models x inputs
    biases: Floats  # models

    def votes(self, inputs: Floats) -> Floats:
        return (self.weights @ self.scaler.apply(inputs).T + self.biases[:, None])[..., None]

    def formula(self) -> Linear:
        return self.scaler.formula(self.weights[:, None], self.biases[:, None])

    def sensitivity(self, inputs: Floats) -> Floats:
        tanh_slopes = self.scaler.flattening(self.scaler.apply(inputs)).mean(axis=0)
        return np.abs(self.weights).mean(axis=0) * tanh_slopes * self.scaler.slopes


@dataclass(frozen=True)
class Regression(Backend):
    """Penalised models that are linear in the scaled inputs."""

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
        scaler, values, drift = scale_inputs(training, REGRESSION_STRETCH)
        count = values.shape[1] - training.covariates
        if drift:  # the models must not lean on what differs between laboratories
            drift = Covariance(drift.variances + (LIMIT * REGRESSION_STRETCH) ** -2, drift.directions)
            values[:, :count] = drift.without_factors(values[:, :count])
        centres = values.mean(axis=0)
        values -= centres
        spreads = np.sqrt(np.einsum("ij,ij->j", values, values) / len(values))
        spreads[spreads == 0] = 1
        values /= spreads
        genes, covariates = np.hsplit(values, [count])
        if genes.size:  # with each gene in a unit of its own, one penalty serves all
            units = np.sqrt(_gene_penalties(genes, covariates, target, training.candidates))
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
        biases -= weights @ centres
        if drift:
            weights[:, :count] = drift.solve(weights[:, :count] * drift.variances)
        return Regressions(scaler, weights, biases)


def _gene_penalties(genes: Floats, covariates: Floats, target: Numbers | Survival, candidates: int) -> Floats:
    """For standardised genes. Survival is judged by a regression of its martingale residuals."""
    residuals, (samples, count) = residuals_of(target, covariates), genes.shape
    columns = unexplained(genes, covariates) * np.sqrt(residuals.weights.mean())
    response = unexplained(residuals.slopes[:, None], covariates)[:, 0]
    freedom, candidates = max(1, samples - 1 - covariates.shape[1]), max(candidates, count)
    penalty, cost = _shared_penalty(columns, response, freedom, candidates)

    # Forward selection of strong genes. Each pays for its choice, as in Foster and George's risk inflation criterion.
    tried: list[int] = []
    strong, prices = tried[:], 0.0
    while len(tried) < min(count, residuals.outcomes // 4, len(strong) + PATIENCE, MOST_STRONG):
        squares = np.einsum("ij,ij->j", columns, columns)
        best = int((np.square(response @ columns) / (squares + STRONG_PENALTY)).argmax())
        tried.append(best)
        axis = columns[:, best] / np.sqrt(squares[best] + 1e-12)
        columns, response = columns - np.outer(axis, axis @ columns), response - axis * (axis @ response)
        prices += np.log(candidates) + np.log1p(squares[best] / STRONG_PENALTY) / 2
        penalty_then, cost_then = _shared_penalty(columns, response, freedom, candidates)
        if cost_then + prices < cost:
            strong, penalty, cost = tried[:], penalty_then, cost_then + prices
    penalties = np.full(count, penalty)
    penalties[strong] = min(penalty, STRONG_PENALTY)
    return penalties


def _shared_penalty(columns: Floats, response: Floats, freedom: int, candidates: int) -> tuple[float, float]:
    """The ridge penalty by empirical Bayes, and minus the log of its marginal likelihood."""
    count = columns.shape[1]
    wide = count > len(columns)
    squares, axes = np.linalg.eigh(columns @ columns.T if wide else columns.T @ columns)
    squares = np.maximum(squares, 1e-9)
    along_axes = np.square(response @ axes) if wide else np.square(response @ columns @ axes) / squares
    variances = PRIOR_VARIANCES / count
    kept = 1 - 1 / (1 + variances[:, None] * squares)  # the share of each axis that a ridge fit keeps
    misfits = np.maximum(response @ response - kept @ along_axes, 1e-12)
    costs = (freedom * np.log(misfits) - np.log1p(-kept).sum(axis=1)) / 2
    costs += np.log(candidates / count) * np.square(kept).sum(axis=1)  # chosen genes fit better than they should
    costs += np.log1p(PRIOR_VARIANCES)  # thousands of genes can pass for the noise, so a near perfect fit needs proof
    cost = -np.logaddexp.reduce(-costs)
    # It is the shrinkage that is averaged: in a mean of variances, a faint chance of a large one would decide.
    information = squares.sum() / count
    lost = np.exp(cost - costs) @ (1 / (1 + information * variances))
    return float(information * lost / max(1 - lost, 1e-12)), float(cost)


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

    Genes are softly limited to about 3 standard deviations. They share one penalty, except the few that do better than
    the luckiest candidate could. Covariates enter as they are, almost unpenalised. Tied times follow Efron. There is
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
