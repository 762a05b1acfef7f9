"""Comparisons beyond one paired difference: with the covariates alone, with many rivals, and among finished runs."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from annlang.plugin import Floats, Indices
from annlang.stats.estimates import Difference, Estimate, Statistic, difference

BOOTSTRAPS = 1000


def added_value(with_genes: Statistic, without: Statistic, chance: float) -> Difference:
    """The genes must beat chance too, as cross-validation can put useless covariates far below it.

    So the lower limit is the lower of two (an intersection-union test). p is 1 where the genes lead in neither.
    """
    guessing = replace(without, value=chance, influence=np.zeros_like(without.influence))
    over_covariates, over_chance = difference(with_genes, without), difference(with_genes, guessing)
    p = max(lead.p if lead.difference > 0 else 1.0 for lead in (over_covariates, over_chance))
    low = min(over_covariates.interval[0], over_chance.interval[0])
    return Difference(over_covariates.difference, (low, over_covariates.interval[1]), p)


def holm(p_values: Sequence[float]) -> Floats:
    """Adjusted so that the chance of any false finding among them all is held (Holm 1979)."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    multiplied = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(multiplied), 1)
    return adjusted


def winners_figure(
    figures: Callable[[Indices], Sequence[float | None]], groups: Indices, random: np.random.Generator
) -> Estimate | None:
    """What the best of several runs is worth, once the choosing is allowed for.

    This is bootstrap bias-corrected cross-validation (Tsamardinos et al. 2018): the winner of each bootstrap sample of
    groups is judged on the groups left out. `figures` gives each run's figure on some rows; higher must be better.
    """
    names, numbered = np.unique(groups, return_inverse=True)
    rows, judged = np.arange(len(groups)), []
    for _ in range(BOOTSTRAPS):
        copies = np.bincount(random.integers(len(names), size=len(names)), minlength=len(names))[numbered]
        if copies.all():
            continue
        drawn, left_out = (np.array(figures(some), float) for some in (np.repeat(rows, copies), rows[copies == 0]))
        if np.isfinite(drawn).all() and np.isfinite(left_out).all():
            judged.append(left_out[drawn == drawn.max()].mean())
    if not judged:
        return None
    low, high = np.quantile(judged, [0.025, 0.975])
    return Estimate(float(np.mean(judged)), (float(low), float(high)))
