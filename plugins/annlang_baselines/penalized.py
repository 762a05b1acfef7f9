"""Linear models with an L2 penalty, fitted by scikit-learn.

Their best weights are a weighted sum of the samples. So wide data is fitted on the samples' inner products, with the
same result as on all the inputs.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TypeAlias

import numpy as np

from annlang.plugin import Floats, Indices, Mistake, Training, option
from annlang.plugin.voting import NEVER
from annlang_baselines.baseline import Baseline
from annlang_baselines.linear import LinearCommittee
from annlang_baselines.scaled import ScaledInputs

MOST_GRAM_SAMPLES = 4000  # their inner products take 128 MB
MARGIN_LOG_ODDS = 3  # a sample on the margin gets a vote of 0.95

# Takes a model's rows, their labels and their weights. Gives coefficients and a bias for each class that is there,
# or for the second alone where there are two.
Solve: TypeAlias = Callable[[Indices, Indices, Floats], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Solver:
    size: int  # of a row of coefficients
    solve: Solve
    to_weights: Callable[[Floats], Floats]  # from rows of coefficients to weights on the scaled inputs


@dataclass(frozen=True)
class Penalized(Baseline, ABC):
    cost: float = option(1.0, above=0, most=1e4, help="The price of a training error (C); less gives a smoother model.")

    @abstractmethod
    def solver(self, scaled: ScaledInputs) -> Solver: ...

    def fit(self, training: Training) -> LinearCommittee:
        if find_spec("sklearn") is None:
            raise Mistake(
                f"`backend {self.word}` needs scikit-learn, which is not installed.",
                "Run `pip install scikit-learn`, or use `backend centroid`.",
            )
        scaled = ScaledInputs(training.inputs)
        solver = self.solver(scaled)

        def fit_model(sample_weights: Floats) -> tuple[Floats, Floats]:
            rows = np.flatnonzero(sample_weights)
            present = np.unique(training.labels[rows])
            coefficients, biases = np.zeros((training.classes, solver.size)), np.full(training.classes, NEVER)
            biases[present] = 0
            if len(present) > 1:
                scored = present[1:] if len(present) == 2 else present
                coefficients[scored], biases[scored] = solver.solve(rows, training.labels[rows], sample_weights[rows])
            return coefficients, biases

        coefficients, biases = zip(*training.map(fit_model, self.sample_weights(training)), strict=True)
        weights = solver.to_weights(np.vstack(coefficients)).astype(np.float32, copy=False)
        weights *= scaled.factors
        return LinearCommittee(
            scaled.means, weights.reshape(len(biases), training.classes, -1), np.array(biases, np.float32)
        )


@dataclass(frozen=True)
class Logistic(Penalized):
    """Logistic regression with a ridge penalty, multinomial for more than two classes.

    Genes are centred and brought to a similar scale first, so `cost` means the same in any units. It needs
    scikit-learn (the extra `sklearn`) to train, but not to predict.
    """

    word = "logistic"

    def methods(self) -> str:
        return self.described(f"L2-penalized logistic regressions on scaled inputs (scikit-learn, C = {self.cost:g})")

    def solver(self, scaled: ScaledInputs) -> Solver:
        from scipy.linalg import solve_triangular
        from sklearn.linear_model import LogisticRegression

        samples, width = scaled.inputs.shape
        wide = width > samples
        if wide:
            gram = scaled.gram()
            gram[np.diag_indices(samples)] += 1e-8  # centring, or a repeated sample, makes it singular
            features = np.linalg.cholesky(gram)
        else:
            features = scaled.whole()

        def solve(rows: Indices, labels: Indices, weights: Floats) -> tuple[Floats, Floats]:
            # The same as C, which scikit-learn names differently from 1.10.
            model = LogisticRegression(max_iter=10_000).fit(features[rows], labels, weights * self.cost)
            return model.coef_, model.intercept_

        def to_weights(coefficients: Floats) -> Floats:
            return scaled.combined(solve_triangular(features.T, coefficients.T).T) if wide else coefficients

        return Solver(features.shape[1], solve, to_weights)


@dataclass(frozen=True)
class Svm(Penalized):
    """A linear support vector machine; with more than two classes, one for each class against the rest.

    Genes are centred and brought to a similar scale first, so `cost` means the same in any units. Votes grow with the
    distance from the boundary and are not probabilities. It needs scikit-learn (the extra `sklearn`) to train, but
    not to predict.
    """

    word = "svm"

    def methods(self) -> str:
        return self.described(f"linear support vector machines on scaled inputs (scikit-learn, C = {self.cost:g})")

    def solver(self, scaled: ScaledInputs) -> Solver:
        from sklearn.svm import SVC

        samples, width = scaled.inputs.shape
        precomputed = samples <= max(width, MOST_GRAM_SAMPLES)
        features = scaled.gram() if precomputed else scaled.whole()

        def solve(rows: Indices, labels: Indices, weights: Floats) -> tuple[Floats, Floats]:
            present = np.unique(labels)
            scored = present[1:] if len(present) == 2 else present
            own = features[np.ix_(rows, rows)] if precomputed else features[rows]
            shares, biases = np.zeros((len(scored), samples)), np.zeros(len(scored))
            for place, label in enumerate(scored):
                model = SVC(C=self.cost, kernel="precomputed" if precomputed else "linear", random_state=0)
                model.fit(own, labels == label, weights)
                shares[place, rows[model.support_]], biases[place] = model.dual_coef_[0], model.intercept_[0]
            return MARGIN_LOG_ODDS * shares, MARGIN_LOG_ODDS * biases

        return Solver(samples, solve, scaled.combined)
