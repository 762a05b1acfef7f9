"""Comparisons beyond one paired difference: with the covariates alone, with many rivals, and among finished runs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from annlang.plugin import Floats, Indices
from annlang.stats.estimates import INFLATION, Difference, Estimate, Statistic, estimate, p_value

BOOTSTRAPS = 1000
# For the lower limit of added value. Genes lose more than covariates by a fold's fewer samples.
LOWER_INFLATION = 2


def added_value(with_genes: Statistic, without: Statistic, chance: float) -> Difference:
    """The genes must beat chance too, as cross-validation can put useless covariates far below it.

    So the lower limit is the lower of two (an intersection-union test). p is 1 unless the genes lead in both.
    """
    leads = [with_genes.minus(without), replace(with_genes, value=with_genes.value - chance, scale="linear")]
    difference, high = leads[0].value, estimate(leads[0]).interval[1]
    if leads[0].design.has_random_folds:
        narrowing = math.sqrt(LOWER_INFLATION / INFLATION)
        leads = [replace(lead, influence=narrowing * lead.influence) for lead in leads]
    p = max(p_value(lead) if lead.value > 0 else 1.0 for lead in leads)
    return Difference(difference, (min(estimate(lead).interval[0] for lead in leads), high), p)


def holm(p_values: Sequence[float]) -> Floats:
    """Adjusted so that the chance of any false finding among them all is held (Holm 1979)."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    multiplied = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(multiplied), 1)
    return adjusted


def winners_figure(
    runs: Sequence[Callable[[Indices], float | None]], groups: Indices, random: np.random.Generator
) -> Estimate | None:
    """What the best of several runs is worth, once the choosing is allowed for.

    This is bootstrap bias-corrected cross-validation (Tsamardinos et al. 2018): the winner of each bootstrap sample of
    groups is judged on the groups left out. Each of `runs` gives its figure on some rows; higher must be better.
    """
    names, numbered = np.unique(groups, return_inverse=True)
    rows, judged = np.arange(len(groups)), []
    for _ in range(BOOTSTRAPS):
        copies = np.bincount(random.integers(len(names), size=len(names)), minlength=len(names))[numbered]
        if copies.all():
            continue
        drawn = np.array([figure(np.repeat(rows, copies)) for figure in runs], float)
        winners = np.flatnonzero(drawn == drawn.max()).tolist()  # none if a figure is missing
        left_out = np.array([runs[winner](rows[copies == 0]) for winner in winners], float)
        if winners and np.isfinite(left_out).all():
            judged.append(left_out.mean())
    if not judged:
        return None
    low, high = np.quantile(judged, [0.025, 0.975])
    return Estimate(float(np.mean(judged)), (float(low), float(high)))
