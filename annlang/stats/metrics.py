"""Plain figures of calls, votes and panels. Arrays have an axis of repeats first, over which figures are means."""

from collections.abc import Sequence

import numpy as np

from annlang.plugin import Floats, Indices, Mask

_NEIGHBOURS, _RARELY = 20, 0.15


def surprising_mistakes(wrong: Mask, votes: Floats, labels: Indices) -> Indices:
    """Samples that are surely wrong in every repeat, though votes as sure are nearly always right. Surest first.

    On a hard problem many samples are always wrong, and that says nothing about their labels. `votes` has no repeats.
    """
    rates = wrong.mean(axis=0)
    if rates.mean() > guessing_error(labels) / 2:
        return np.empty(0, np.intp)
    leading = np.sort(votes, axis=1)
    margins = leading[:, -1] - leading[:, -2]
    order = np.argsort(-margins, kind="stable")
    sure = margins[order] >= np.median(margins) / 2
    window = min(_NEIGHBOURS + 1, len(order))
    totals = np.concatenate([[0], rates[order].cumsum()])
    starts = np.clip(np.arange(len(order)) - window // 2, 0, len(order) - window)
    others_wrong = totals[starts + window] - totals[starts] - rates[order]
    return order[sure & (rates[order] == 1) & (others_wrong <= _RARELY * (window - 1))]


def confusion(calls: Indices, labels: Indices, classes: int) -> Floats:
    """Truth x call."""
    return np.bincount((labels * classes + calls).ravel(), minlength=classes**2).reshape(classes, classes) / len(calls)


def brier(probabilities: Floats, labels: Indices, prevalence: float | None = None) -> float:
    """The mean squared error: of the positive class's probability, or summed over more than two classes."""
    classes = probabilities.shape[-1]
    squares = np.square(probabilities - np.eye(classes)[labels]).sum(axis=-1).mean(axis=0) / (2 if classes == 2 else 1)
    return float(np.average(squares, weights=prevalence_weights(labels, prevalence)))


def prevalence_weights(labels: Indices, prevalence: float | None) -> Floats:
    """A weight for each sample, with which the positive class has this share."""
    if prevalence is None:
        return np.ones(len(labels))
    return np.array([1 - prevalence, prevalence])[labels] / np.bincount(labels)[labels]


def guessing_error(labels: Indices) -> float:
    return float(1 - np.bincount(labels).max() / len(labels))


def selection_frequency(panels: Sequence[Indices], genes: int) -> Floats:
    return np.bincount(np.concatenate(panels), minlength=genes) / len(panels)


def stability(panels: Sequence[Indices], genes: int) -> float | None:
    """The index of Nogueira et al. (2018): 1 for identical panels, about 0 for random ones."""
    frequency = selection_frequency(panels, genes)
    chance = frequency.mean() * (1 - frequency.mean())
    if len(panels) < 2 or chance == 0:
        return None
    return float(1 - np.mean(frequency * (1 - frequency)) * len(panels) / (len(panels) - 1) / chance)


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
