"""The peers. Each learns from the training cohorts, and returns what calls the classes of a set of new samples.

All get log values, and count the classes equally. ComBat and the ranks need every gene measured, not just the panel.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy.stats import rankdata
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

Caller = Callable[[np.ndarray], np.ndarray]


def standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-6)


def lasso(values: np.ndarray, labels: np.ndarray, genes: int) -> Caller:
    """The last point of the path with at most so many genes. A refit of those genes transfers worse."""
    centre, spread = values.mean(axis=0), np.maximum(values.std(axis=0), 1e-6)
    near = np.argsort(-np.nan_to_num(f_classif(values, labels)[0]))[:1000]
    inputs = ((values - centre) / spread)[:, near]
    model = None
    for strength in 0.004 * 1.1 ** np.arange(80):
        options = {"C": strength, "l1_ratio": 1, "solver": "liblinear", "class_weight": "balanced", "random_state": 0}
        fits = OneVsRestClassifier(LogisticRegression(**options, intercept_scaling=10)).fit(inputs, labels)
        if np.any([fit.coef_[0] for fit in fits.estimators_], axis=0).sum() > genes and model:
            break
        model = fits
    return lambda new: model.predict((new[:, near] - centre[near]) / spread[near])


def on_standardised(cohorts: list[np.ndarray], labels: np.ndarray, genes: int) -> Caller:
    call = lasso(np.vstack([standardised(values) for values in cohorts]), labels, genes)
    return lambda new: call(standardised(new))


def combat(values: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """One batch, by the parametric empirical Bayes of Johnson, Li and Rabinovic (2007)."""
    values, size = (values - centre) / spread, len(values)
    means, variances = values.mean(axis=0), values.var(axis=0, ddof=1)
    shape = 2 + variances.mean() ** 2 / variances.var()
    rate, weight, scales = variances.mean() * (shape - 1), size * means.var(), variances
    for _ in range(20):
        shifts = (weight * means + scales * means.mean()) / (weight + scales)
        squares = (size - 1) * variances + size * (means - shifts) ** 2
        scales = (rate + squares / 2) / (size / 2 + shape - 1)
    return (values - shifts) / np.sqrt(scales)


def on_combat(cohorts: list[np.ndarray], labels: np.ndarray, genes: int) -> Caller:
    """A new cohort is adjusted to the training cohorts, which stay as they are."""
    centre = np.vstack(cohorts).mean(axis=0)
    spread = np.maximum(np.vstack([values - values.mean(axis=0) for values in cohorts]).std(axis=0), 1e-6)
    call = lasso(np.vstack([combat(values, centre, spread) for values in cohorts]), labels, genes)
    return lambda new: call(combat(new, centre, spread))


def on_ranks(cohorts: list[np.ndarray], labels: np.ndarray, genes: int) -> Caller:
    call = lasso(rankdata(np.vstack(cohorts), axis=1), labels, genes)
    return lambda new: call(rankdata(new, axis=1))


def top_scoring_pairs(cohorts: list[np.ndarray], labels: np.ndarray, genes: int) -> Caller:
    """Disjoint pairs vote (Tan and others, 2005); more than two classes share them out, one against one."""
    ranks, classes = rankdata(np.vstack(cohorts), axis=1).astype(np.float32), np.unique(labels)
    contests = list(combinations(range(len(classes)), 2))
    pairs = [
        _best_pairs(ranks[labels == classes[one]], ranks[labels == classes[other]], max(1, genes // 2 // len(contests)))
        for one, other in contests
    ]

    def call(new: np.ndarray) -> np.ndarray:
        votes = np.zeros((len(new), len(classes)))
        for (one, other), (ups, downs) in zip(contests, pairs, strict=True):
            weights = 1 - 1e-3 * np.arange(len(ups))  # the better pairs break a tie
            lead = np.sign(new[:, ups] - new[:, downs]) @ weights
            votes[:, one] += np.sign(lead) + lead / 100
            votes[:, other] -= np.sign(lead) + lead / 100
        return classes[votes.argmax(axis=1)]

    return call


def _best_pairs(one: np.ndarray, other: np.ndarray, count: int) -> np.ndarray:
    """Among the 200 genes whose ranks rise most and the 200 whose ranks fall most."""
    gaps = one.mean(axis=0) - other.mean(axis=0)
    order = np.argsort(-gaps / (one.std(axis=0) + other.std(axis=0) + 1e-6))
    half = min(200, len(order) // 2)
    ups, downs = order[:half], order[-half:]
    above = [(ranks[:, ups, None] > ranks[:, None, downs]).mean(axis=0) for ranks in (one, other)]
    scores = above[0] - above[1] + 1e-9 * (gaps[ups, None] - gaps[downs])
    chosen = []
    for _ in range(count):
        up, down = np.unravel_index(scores.argmax(), scores.shape)
        chosen.append((ups[up], downs[down]))
        scores[up] = scores[:, down] = -np.inf
    return np.array(chosen).T


def mint(cohorts: list[np.ndarray], labels: np.ndarray, genes: int) -> Caller:
    """Sparse PLS-DA on cohorts that are each standardised (Rohart and others, 2017), as mixOmics' mint.splsda.

    It has one component fewer than there are classes, and they share the genes out.
    """
    classes, ends = np.unique(labels), np.cumsum([len(values) for values in cohorts])[:-1]
    dummies = np.split(1.0 * (labels[:, None] == classes), ends)
    x, y = (np.vstack([standardised(one) * np.sqrt(1 - 1 / len(one)) for one in some]) for some in (cohorts, dummies))
    keep, weights, x_loadings, y_loadings = max(1, genes // (len(classes) - 1)), [], [], []
    for _ in classes[1:]:
        products = x.T @ y
        toward = np.linalg.svd(products, full_matrices=False)[2][0]
        for _ in range(100):
            pulls = products @ toward
            weight = np.sign(pulls) * np.maximum(np.abs(pulls) - np.sort(np.abs(pulls))[-keep - 1], 0)
            weight /= np.linalg.norm(weight)
            toward = weight @ products / np.linalg.norm(weight @ products)
        scores = x @ weight
        weights.append(weight)
        x_loadings.append(scores @ x / (scores @ scores))
        y_loadings.append(scores @ y / (scores @ scores))
        x, y = x - np.outer(scores, x_loadings[-1]), y - np.outer(scores, y_loadings[-1])
    projection = np.transpose(weights)
    coefficients = projection @ np.linalg.solve(np.array(x_loadings) @ projection, np.array(y_loadings))
    return lambda new: classes[(standardised(new) @ coefficients).argmax(axis=1)]


# Each with what it needs of a new laboratory.
PEERS = {
    "MINT": (mint, "whole cohort"),
    "Lasso, standardised cohorts": (on_standardised, "whole cohort"),
    "Lasso, ComBat": (on_combat, "whole cohort"),
    "Lasso, sample ranks": (on_ranks, "one at a time"),
    "Top-scoring pairs": (top_scoring_pairs, "one at a time"),
}
