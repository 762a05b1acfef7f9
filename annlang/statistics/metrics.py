"""How good votes are. `votes` is repeats x samples x classes throughout, and figures are means over the repeats."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from annlang.plugin import Floats, Indices, Mask

_Z_95 = 1.959964
_NEIGHBOURS, _RARELY = 20, 0.15


def assess(votes: Floats, labels: Indices, classes: Sequence[str], independent: int | None = None) -> dict[str, Any]:
    """`independent` is the number of groups, where samples are related."""
    table = confusion(votes, labels)
    right, actual, called = np.diag(table), table.sum(axis=1), table.sum(axis=0)
    error = float(mistake_rates(votes, labels).mean())
    return {
        "error": error,
        "interval": wilson_interval(error, independent or len(labels)),
        "balanced_error": float(1 - np.mean(right[actual > 0] / actual[actual > 0])),
        "guessing_error": guessing_error(labels),
        "auc": area_under_curve(votes, labels),
        "per_class": {
            name: {"sensitivity": _ratio(right[c], actual[c]), "precision": _ratio(right[c], called[c])}
            for c, name in enumerate(classes)
        },
        "confusion": table.tolist(),
    }


def assess_diagnoses(votes: Floats, labels: Indices, diagnosed: Mask) -> dict[str, float | None]:
    wrong = votes.argmax(axis=2) != labels
    return {
        "share_diagnosed": float(diagnosed.mean()),
        "error_among_diagnosed": _ratio(np.sum(wrong & diagnosed), diagnosed.sum()),
    }


def mistake_rates(votes: Floats, labels: Indices) -> Floats:
    """For each sample, the share of repeats that got it wrong."""
    return (votes.argmax(axis=2) != labels).mean(axis=0)


def surprising_mistakes(votes: Floats, labels: Indices) -> Indices:
    """Samples that are surely wrong in every repeat, though votes as sure are nearly always right. Surest first.

    On a hard problem many samples are always wrong, and that says nothing about their labels.
    """
    rates = mistake_rates(votes, labels)
    if rates.mean() > guessing_error(labels) / 2:
        return np.empty(0, np.intp)
    leading = np.sort(votes.mean(axis=0), axis=1)
    margins = leading[:, -1] - leading[:, -2]
    order = np.argsort(-margins, kind="stable")
    sure = margins[order] >= np.median(margins) / 2
    window = min(_NEIGHBOURS + 1, len(order))
    totals = np.concatenate([[0], rates[order].cumsum()])
    starts = np.clip(np.arange(len(order)) - window // 2, 0, len(order) - window)
    others_wrong = totals[starts + window] - totals[starts] - rates[order]
    return order[sure & (rates[order] == 1) & (others_wrong <= _RARELY * (window - 1))]


def confusion(votes: Floats, labels: Indices) -> Floats:
    """Truth x prediction."""
    repeats, _, classes = votes.shape
    cells = (labels * classes + votes.argmax(axis=2)).ravel()
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes) / repeats


def guessing_error(labels: Indices) -> float:
    return float(1 - np.bincount(labels).max() / len(labels))


def wilson_interval(share: float, count: int) -> list[float]:
    """Only approximate for a cross-validated error, whose folds share training samples."""
    pull = _Z_95**2 / count
    middle = (share + pull / 2) / (1 + pull)
    reach = _Z_95 * math.sqrt(share * (1 - share) / count + pull / (4 * count)) / (1 + pull)
    return [max(0.0, round(middle - reach, 12)), min(1.0, round(middle + reach, 12))]


def area_under_curve(votes: Floats, labels: Indices) -> float | None:
    """With more than two classes, the mean over each class against the rest."""
    present = np.unique(labels)
    if len(present) < 2:
        return None
    judged = [1] if votes.shape[2] == 2 else present
    return float(np.mean([_ordered_share(run[labels == c, c], run[labels != c, c]) for run in votes for c in judged]))


def _ordered_share(high: Floats, low: Floats) -> float:
    """The share of pairs in which `high` is the greater; a tie counts half."""
    low = np.sort(low)
    return float((np.searchsorted(low, high, "left") + np.searchsorted(low, high, "right")).mean() / (2 * len(low)))


def compare(first: Floats, second: Floats, groups: Indices) -> dict[str, Any]:
    """Two stages' mistake rates on the same samples, by an exact sign test over groups (McNemar's, without any)."""
    gaps = np.bincount(groups, weights=second - first).round(9)
    better, worse = int(np.sum(gaps < 0)), int(np.sum(gaps > 0))
    tail = sum(math.comb(better + worse, count) for count in range(min(better, worse) + 1))
    p = min(1.0, 2 * tail / 2 ** (better + worse))
    return {"difference": float(np.mean(second - first)), "better": better, "worse": worse, "p": p}


def selection_frequency(panels: Sequence[Indices], genes: int) -> Floats:
    return np.bincount(np.concatenate(panels), minlength=genes) / len(panels)


def stability(panels: Sequence[Indices], genes: int) -> float | None:
    """The index of Nogueira et al. (2018): 1 for identical panels, about 0 for random ones."""
    frequency = selection_frequency(panels, genes)
    chance = frequency.mean() * (1 - frequency.mean())
    if len(panels) < 2 or chance == 0:
        return None
    return float(1 - np.mean(frequency * (1 - frequency)) * len(panels) / (len(panels) - 1) / chance)


def _ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None
