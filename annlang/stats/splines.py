"""Linear splines, for covariates whose effect is not a straight line."""

import math
from collections.abc import Sequence

import numpy as np

from annlang.plugin import Classes, Floats, Indices, Target
from annlang.plugin.matrices import gene_means
from annlang.stats.regression import regress

LEVEL = 0.05  # of the test that a spline must pass
MOST_CODES = 20  # a column with so few distinct values may be codes for categories
SAMPLES_PER_INPUT = 5  # with fewer, the likelihood-ratio test cannot be trusted
Knot = tuple[int, float]  # a column, and the value at which its slope changes


def with_hinges(covariates: Floats, knots: Sequence[Knot]) -> Floats:
    """The columns, and then for each knot max(0, x - knot). A gap stays a gap."""
    return np.column_stack([covariates, *(np.maximum(covariates[:, column] - at, 0) for column, at in knots)])


def to_adjust_for(covariates: Floats, target: Target, strata: list[Indices]) -> Floats:
    """The covariates with their hinges and without gaps, so that a score which echoes a bend gets no credit."""
    return _filled(with_hinges(covariates, choose_knots(covariates, target, strata)))


def choose_knots(covariates: Floats, target: Target, strata: list[Indices]) -> tuple[Knot, ...]:
    """Each column in turn gets the spline with the least p against the model so far, if that is below LEVEL."""
    candidates = [_splines_for(column, values) for column, values in enumerate(covariates.T)]
    if not any(candidates):
        return ()
    from scipy.special import chdtrc

    # Of more than two classes, each is set against the rest, with Bonferroni's correction.
    targets = [target]
    if isinstance(target, Classes) and len(target.names) > 2:
        targets = [Classes(1 * (target.labels == label), ("", "")) for label in np.unique(target.labels)]

    def log_likelihoods(knots: tuple[Knot, ...]) -> Floats:
        inputs = _filled(with_hinges(covariates, knots))
        return np.array([regress(inputs, one, strata).log_likelihood for one in targets])

    chosen: tuple[Knot, ...] = ()
    reached = log_likelihoods(chosen)
    for splines in candidates:
        best, least = (chosen, reached), LEVEL
        for spline in splines:
            if len(covariates) >= SAMPLES_PER_INPUT * (covariates.shape[1] + len(chosen + spline)):
                tried = log_likelihoods(chosen + spline)
                p = len(targets) * chdtrc(len(spline), 2 * max(np.max(tried - reached), 0))
                if p < least:
                    best, least = (chosen + spline, tried), p
        chosen, reached = best
    return chosen


def _filled(inputs: Floats) -> Floats:
    return np.where(np.isnan(inputs), gene_means(inputs)[0], inputs)


def _splines_for(column: int, values: Floats) -> list[tuple[Knot, ...]]:
    """One with knots at the rounded quartiles; and for possible codes, one that gives each value its own effect."""
    known = values[~np.isnan(values)]
    distinct = np.unique(known)
    if len(distinct) < 3:
        return []
    quartiles = np.quantile(known, [0.25, 0.5, 0.75], method="inverted_cdf")
    spread = quartiles[2] - quartiles[0] or distinct[-1] - distinct[0]
    rounded = np.unique(quartiles.round(-math.floor(math.log10(spread / 5))))
    choices = [rounded[(rounded > distinct[0]) & (rounded < distinct[-1])]]
    if len(distinct) <= MOST_CODES:
        choices.append(distinct[1:-1])
    return list(dict.fromkeys(tuple((column, float(at)) for at in knots) for knots in choices if len(knots)))
