"""`panel`, `discriminant`, `align` and `adapt`, written from docs/methods.md with full matrices.

Nothing here imports annlang. There are no gaps and no covariates, and the target is classes.
"""

from itertools import combinations

import numpy as np
from numpy.linalg import inv, lstsq


def scaled(x, training, limited):
    u = (x - training.mean(axis=0)) / (1.5 * training.std(axis=0))
    return np.tanh(u) if limited else u


def class_means(v, labels):
    return np.array([v[labels == k].mean(axis=0) for k in np.unique(labels)])


def drift_in_units(drift, x):
    return 0 if drift is None else drift / np.outer(1.5 * x.std(axis=0), 1.5 * x.std(axis=0))


def panel(x, labels, keep, drift=None):
    v, n, sizes = scaled(x, x, drift is None), len(x), np.bincount(labels)
    means = class_means(v, labels)
    within = np.cov((v - means[labels]).T, bias=True)
    total = v.var(axis=0)
    loudness = x.std(axis=0) * np.sqrt(total)
    r = np.maximum(1, loudness / np.median(loudness))
    trust = (r / (r + np.sqrt(len(r)) / 20)) ** 2 if drift is None else np.ones(len(r))
    leading = np.argsort(-trust * (total - np.diag(within)) / total)[:200]
    covariance = within + np.diag(13 / np.sqrt(n) * total * trust[leading].mean() / trust) + drift_in_units(drift, x)

    def confusion(genes):
        inverse, found = inv(covariance[np.ix_(genes, genes)]), 0
        for one, other in combinations(range(len(sizes)), 2):
            gap = means[one, genes] - means[other, genes]
            found += np.sqrt(sizes[one] * sizes[other]) * np.exp(-0.4 * gap @ inverse @ gap)
        return found

    chosen = []
    for _ in range(keep):
        chosen.append(min(set(range(x.shape[1])) - set(chosen), key=lambda gene: confusion([*chosen, gene])))
    return chosen


def discriminant(x, labels, train, candidates=0, balance=False, drift=None):
    """One model, as a function from values to its scores."""
    v, classes, credit = scaled(x, x, drift is None), labels.max() + 1, 1
    if candidates:
        ratios = len(v) * np.log(v.var(axis=0) / (v - class_means(v, labels)[labels]).var(axis=0))
        credit = np.maximum(1, ratios / max(2 * np.log(candidates) + classes - 1, 2 * np.median(ratios)))
        credit /= credit.mean()
    v, labels = v[train], labels[train]
    means, ridge = class_means(v, labels), 13 / np.sqrt(len(v))
    within, middle = np.cov((v - means[labels]).T, ddof=classes), means.mean(axis=0)
    sigma = within + np.diag(ridge * (np.diag(within) + 0.001) / credit) + drift_in_units(drift, x)
    weights = 2 / 3 * (1 + ridge) * (means - middle) @ inv(sigma)
    biases = (0 if balance else np.log(np.bincount(labels))) - (weights * (means + middle) / 2).sum(axis=1)
    ordered = np.sort(v @ weights.T + biases)
    divisor = max(1, np.median(ordered[:, -1] - ordered[:, -2]) / 4)
    return lambda new: (scaled(new, x, drift is None) @ weights.T + biases) / divisor


def explained(values, responses):
    centred = responses - responses.mean(axis=0)
    return centred @ lstsq(centred, values, rcond=1e-9)[0]


class Align:
    """For log values of 50 to 2,000 genes, in cohorts that have every class."""

    def __init__(self, x, labels, cohorts):
        (n, genes), classes = x.shape, labels.max() + 1
        responses, members = np.eye(classes)[labels], [cohorts == j for j in np.unique(cohorts)]
        z, contrasts, units, own = np.empty(x.shape), responses.copy(), [], 0
        for rows in members:
            centred = x[rows] - x[rows].mean(axis=0)
            medians = np.median(centred, axis=1, keepdims=True)
            centred -= medians - medians.mean()
            left = centred - explained(centred, responses[rows])
            units.append(np.sqrt(np.square(left).sum() / (rows.sum() - classes) / genes))
            z[rows] = centred / units[-1]
            contrasts[rows] -= responses[rows].mean(axis=0)
            own = own + np.square(explained(z[rows], responses[rows])).sum(axis=0)
        self.unit = sorted(units)[(len(units) - 1) // 2]
        common = np.square(explained(z, contrasts)).sum(axis=0)
        ratios = -(n - len(members) - classes + 1) * np.log(1 - common / np.square(z).sum(axis=0))
        ranks = 1 + np.argsort(np.argsort(-ratios))
        kappa = np.maximum(0, 1 - (2 * np.log(genes / ranks) + classes - 1) / ratios)
        effects = kappa * lstsq(contrasts, z, rcond=1e-9)[0]
        self.values = z + (responses - contrasts - 1 / classes) @ effects
        levels = np.array(
            [
                x[rows].mean(axis=0) / unit + kappa * class_means(z[rows], labels[rows]).mean(axis=0)
                for rows, unit in zip(members, units, strict=True)
            ]
        )
        levels -= levels.mean(axis=1, keepdims=True)
        squares = np.square(levels - levels.mean(axis=0)).sum(axis=0)
        self.totals = np.square(self.values).mean(axis=0) + 0.001
        faint = 1 - np.argsort(np.argsort(levels.mean(axis=0))) / genes
        self.own = (1 + (squares + squares.mean()) / 2) / len(levels) + 20 * (own - common) / n
        self.own += 3 * faint**2 * self.totals
        self.drift = 30**2 + levels.T @ levels / len(levels) + np.diag(self.own)

    def new(self, x, genes):
        y = x - x.mean(axis=1, keepdims=True)
        least = self.unit * np.quantile(self.values[:, genes].std(axis=1), 0.1)
        y = y * np.maximum(1, least / y.std(axis=1, keepdims=True)) / self.unit
        return y @ inv((self.drift + np.diag(self.totals))[np.ix_(genes, genes)]) * (self.own + self.totals)[genes]


def adapt(training, labels, drift, x, known):
    """A function from the laboratory's log values to those that the models get."""
    classes, genes, n = labels.max() + 1, training.shape[1], len(x)
    means = class_means(training, labels)
    centres, effects = means.mean(axis=0), means - means.mean(axis=0)
    s = np.cov((training - means[labels]).T, ddof=classes)
    variances, axes = (part[..., -10:] for part in np.linalg.eigh(s))
    w = 0.9 * axes * variances @ axes.T
    np.fill_diagonal(w, np.diag(s) + 0.001 * np.diag(s).mean())
    b = effects.T @ effects / classes
    a = inv(w + b + np.diag(np.diag(w + b))).sum(axis=1)
    a /= a.sum()
    dot, tilde = np.eye(genes) - 1 / genes, np.eye(genes) - a[:, None]

    r = np.eye(classes)[known]
    c, expected = x - x.mean(axis=0), (r - r.mean(axis=0)) @ effects
    usual = (n - 1) * np.diag(dot @ w @ dot) + 0.75**2 * np.square(expected @ dot).sum(axis=0)
    unit = np.sqrt(np.mean(np.square(c @ dot).sum(axis=0) / usual))
    prior, c, expected = 20 * np.diag(tilde.T @ b @ tilde), c @ tilde, expected @ tilde
    gain = ((expected * c).sum(axis=0) / (0.75 * unit) + prior) / (np.square(expected).sum(axis=0) + prior)
    gain = np.clip(gain, 0.01, 2)
    gain /= np.average(gain, weights=prior / np.diag(w))
    level = x.mean(axis=0) / unit - 0.75 * (r.mean(axis=0) - 1 / classes) @ effects
    if drift is not None:
        level = level - w / n @ inv(drift + 0.3 * b + w / n) @ dot @ (level - centres)
    return lambda new: centres + gain * ((new / unit - level) @ tilde)
