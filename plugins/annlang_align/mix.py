"""Estimates a cohort's mix of classes without its labels.

Each possible mix is weighed by two kinds of evidence: the shape of the cohort's scores (one cloud or several, and of
what sizes), and its mean levels, which alone can say which class a cohort of one class is.
"""

from math import comb, log
from typing import NamedTuple

import numpy as np

from annlang.plugin import Floats
from annlang_align.pattern import TINY, Pattern, chances_of

# In a new cohort the classes lie closer than in training, and spread more. Both factors are log-normal.
_STEPS = np.arange(-2.0, 3)
_LOG_PRIOR = -(_STEPS**2) / 2
USUAL_GAP = 0.75
GAPS = USUAL_GAP * np.exp(0.35 * _STEPS)
SPREADS = 1.15 * np.exp(0.3 * _STEPS)
TAILS = 8  # degrees of freedom of the scores' t distribution
CREDIBLE = 100  # the model is rough, so the shape of no cohort counts for more than this many samples
SHARES = 20  # steps from none of a class to all
NEARLY_ALL = 0.9


class Mix(NamedTuple):
    shares: Floats  # of each class
    alone: Floats  # for each class, the chance that nearly all samples are of it
    position: Floats  # times the class effects, the cohort's mean standard values
    between: Floats  # classes x classes: the covariance of the samples' such positions


def even_mix(classes: int) -> Mix:
    shares = np.full(classes, 1 / classes)
    return Mix(shares, np.zeros(classes), shares, USUAL_GAP**2 * (np.diag(shares) - np.outer(shares, shares)))


def refine(mix: Mix, pattern: Pattern, standard: Floats, levels: Floats) -> Mix:
    """`standard` is centred on the cohort's mean, and `levels` are in its unit."""
    size = len(standard)
    to_scores, to_rest = pattern.axes()
    # What does not part the classes gives the scores a unit that is the same for any mix.
    unit = np.sqrt((np.square(standard @ to_rest).sum() + size) / ((size - 1) * to_rest.shape[1] + size))
    scores, centres = standard @ to_scores / unit, pattern.effects @ to_scores
    if size > 2 * CREDIBLE:
        scores = scores[np.lexsort(scores.T)[np.linspace(0, size - 1, 2 * CREDIBLE).round().astype(int)]]

    mixes, log_priors = _candidates(mix.shares, min(size, SHARES))
    shapes, found = zip(*(_shapes(scores, gap * centres, pattern.breadths, mixes, size) for gap in GAPS), strict=True)
    positions = unit * GAPS[:, None, None] * mixes
    logs = np.array(shapes) + _LOG_PRIOR[:, None] + log_priors
    # Levels that lie nearer to 0 than sampling allows were centred, and say nothing.
    if size * np.square(levels / pattern.loudness).mean() > 1:
        logs += pattern.read_levels(levels, size, np.vstack(positions) @ pattern.effects).logs.reshape(logs.shape)
    chances = chances_of(logs)
    weights = (unit * GAPS) ** 2 @ chances
    return Mix(
        np.einsum("gm,gmc->c", chances, np.array(found)),
        chances.sum(axis=0) @ (mixes >= NEARLY_ALL),
        np.einsum("gm,gmc->c", chances, positions),
        np.diag(weights @ mixes) - (mixes.T * weights) @ mixes,
    )


def _candidates(shares: Floats, steps: int) -> tuple[Floats, Floats]:
    """Mixes in which one class has each share from none to all, while the others keep their proportions."""
    classes = np.eye(len(shares))[: 1 if len(shares) == 2 else None]
    others = (shares + 0.01) * (1 - classes)
    others /= others.sum(axis=1, keepdims=True)
    parts = np.linspace(0, 1, steps + 1)
    mixes = parts[:, None, None] * classes + (1 - parts[:, None, None]) * others
    # A mix here is the cohort's exact make-up. Samples drawn at random would have it only by this chance.
    exact = [comb(steps, count) * part**count * (1 - part) ** (steps - count) for count, part in enumerate(parts)]
    return mixes.reshape(-1, len(shares)), np.repeat([-log(chance) for chance in exact], len(classes))


def _shapes(scores: Floats, centres: Floats, breadths: Floats, mixes: Floats, size: int) -> tuple[Floats, Floats]:
    """For each mix, the log likelihood of the centred scores, and the share of them that each class then claims."""
    axes = scores.shape[1]
    moved = scores[:, None] + mixes @ centres
    distances = np.square(moved).sum(axis=2, keepdims=True) - 2 * moved @ centres.T + np.square(centres).sum(axis=1)
    logs, claims = [], []
    for spread in SPREADS:
        widths = spread * breadths
        densities = (1 + distances / ((TAILS - 2) * widths**2)) ** (-(TAILS + axes) / 2) * (mixes / breadths**axes)
        totals = densities.sum(axis=2, keepdims=True) + TINY**20
        logs.append(size * np.log(totals).mean(axis=(0, 2)) - (size - 1) * axes * np.log(spread))
        claims.append((densities / totals).mean(axis=0))
    weighed = np.array(logs) * CREDIBLE / (CREDIBLE + size) + _LOG_PRIOR[:, None]
    total = np.logaddexp.reduce(weighed)
    return total, np.einsum("sm,smc->mc", np.exp(weighed - total), np.array(claims))
