"""Figures for follow-up, with intervals and p-values. A higher risk is worse."""

import math
from dataclasses import dataclass, replace

import numpy as np

from annlang.plugin import Floats, Indices, Mask, Survival
from annlang.stats.distributions import chi_squared_tail
from annlang.stats.pairs import Order, count_pairs
from annlang.stats.scoring import Difference, Estimate, Gain, Scoring
from annlang.stats.uncertainty import (
    Spread,
    between_cohorts,
    bounded,
    contrast,
    gain,
    growth,
    inflation,
    spread,
    squares,
)

_LARGEST_LOG_RATIO = 15.0


def kaplan_meier(times: Floats, events: Mask) -> tuple[Floats, Floats]:
    """Every distinct time, and the share free of the event just after it."""
    at = np.unique(times)
    at_risk, happened = _risk_table(times, events, at)
    return at, np.cumprod(1 - happened / at_risk)


def concordance(risks: Floats, survival: Survival, scoring: Scoring) -> Estimate | None:
    """Harrell's C: how often the sample whose event came first had the higher risk."""
    return _ordered_share(risks, _by_time(survival), scoring)


def auc_at(time: float, risks: Floats, survival: Survival, scoring: Scoring) -> Estimate | None:
    """Those with the event by `time` against those followed beyond it. Each event stands for the censored too."""
    at, followed = kaplan_meier(survival.times, ~survival.events)
    weights = 1 / np.concatenate([[1], followed])[np.searchsorted(at, survival.times)]
    later = survival.times > time
    rows = later | survival.events
    return _ordered_share(risks[:, rows], Order(1 * later[rows], (weights * ~later)[rows]), scoring.take(rows))


def concordance_gain(without: Floats, with_genes: Floats, survival: Survival, scoring: Scoring) -> Gain | None:
    first, second = (count_pairs(risks, _by_time(survival), scoring) for risks in (without, with_genes))
    return gain(first.share(), second.share(), 0.5, scoring) if first and second else None


def compare_risks(first: Floats, second: Floats, survival: Survival, scoring: Scoring) -> Difference | None:
    """Two stages. The difference is the concordance that the second loses."""
    before, after = (count_pairs(risks, _by_time(survival), scoring) for risks in (first, second))
    if before is None or after is None:
        return None
    lost = before.share().minus(after.share())
    p = min(1.0, 2 * spread(lost.influence, scoring).tail(abs(lost.value)))
    return replace(contrast(lost.value, before.right - after.right, scoring), p=p)


def hazard_ratio(high: Mask, survival: Survival, scoring: Scoring) -> Estimate | None:
    """Cox's, with Efron's rule for ties. None where it is 0 or infinite, as when one side has no events."""
    sets = _risk_sets(1 * high, 2, survival, scoring)
    each = np.repeat(np.arange(sets.happened.shape[1]), sets.happened.sum(axis=0).astype(np.intp))
    gone = (np.arange(len(each)) - np.searchsorted(each, each)) / sets.happened.sum(axis=0)[each]
    low_left, high_left = sets.at_risk[:, each] - gone * sets.happened[:, each]
    below, above = -_LARGEST_LOG_RATIO, _LARGEST_LOG_RATIO
    for _ in range(40):
        middle = (below + above) / 2
        chances = high_left / (high_left + low_left * math.exp(-middle))
        below, above = (middle, above) if chances.sum() < sets.happened[1].sum() else (below, middle)
    information = float(chances @ (1 - chances)) / len(high)
    if abs(middle) > _LARGEST_LOG_RATIO - 1 or information == 0:
        return None
    within = Spread(_variance_factor(sets.residuals, scoring) / information, math.inf)
    influence = (sets.residuals[1] - sets.residuals[1].mean()) / information
    reach = min(between_cohorts(within, influence, scoring).reach, 2 * _LARGEST_LOG_RATIO)
    limits = np.exp(np.outer([middle - reach, middle + reach], [1, growth(scoring)]))
    return Estimate(math.exp(middle), (float(limits.min()), float(limits.max())))


def log_rank(arms: Indices, survival: Survival, scoring: Scoring) -> tuple[float, float] | None:
    """The chi-squared statistic, corrected for how the samples were scored, and its p-value."""
    names, numbered = np.unique(arms, return_inverse=True)
    sets = _risk_sets(numbered.reshape(arms.shape), len(names), survival, scoring)
    everyone, events = sets.at_risk.sum(axis=0), sets.happened.sum(axis=0)
    shares = sets.at_risk / everyone
    excess = (sets.happened - shares * events).sum(axis=1) / len(arms)
    weights = events * (everyone - events) / np.maximum(everyone - 1, 1) / len(arms)
    covariance = np.diag(shares @ weights) - (shares * weights) @ shares.T
    freedom = int(np.linalg.matrix_rank(covariance, tol=1e-9))
    if freedom == 0:
        return None
    statistic = float(excess @ np.linalg.pinv(covariance, rcond=1e-9, hermitian=True) @ excess)
    statistic /= _variance_factor(sets.residuals, scoring)
    return statistic, chi_squared_tail(statistic, freedom)


def _by_time(survival: Survival) -> Order:
    """A sample censored at the time of an event outlived it."""
    return Order(2 * np.unique(survival.times, return_inverse=True)[1] + ~survival.events, 1.0 * survival.events)


def _ordered_share(risks: Floats, order: Order, scoring: Scoring) -> Estimate | None:
    pairs = count_pairs(risks, order, scoring)
    if pairs is None:
        return None
    sides = order.weights > 0, order.places > order.places.min()
    return bounded(pairs.share(), min(len(np.unique(scoring.groups[side])) for side in sides), scoring)


def _risk_table(times: Floats, events: Mask, at: Floats) -> tuple[Indices, Indices]:
    """At each of the times `at`: how many are still followed, and how many have their event."""
    event_times = np.sort(times[events])
    at_risk = len(times) - np.searchsorted(np.sort(times), at)
    return at_risk, np.searchsorted(event_times, at, "right") - np.searchsorted(event_times, at)


@dataclass(frozen=True, eq=False)
class _RiskSets:
    at_risk: Floats  # arms x the event times of every repeat and cohort, end to end
    happened: Floats
    residuals: Floats  # arms x repeats x samples: each sample's part in an arm's excess of events


def _risk_sets(arms: Indices, count: int, survival: Survival, scoring: Scoring) -> _RiskSets:
    """Cohorts differ in their outlook, so their patients are compared only with each other."""
    cohorts = scoring.folds[0] if scoring.by_cohort and scoring.folds is not None else np.zeros(arms.shape[1])
    tables, residuals = [], np.zeros((count, *arms.shape))
    for repeat, assigned in enumerate(arms):
        for cohort in np.unique(cohorts):
            rows = cohorts == cohort
            times, events, members = survival.times[rows], survival.events[rows], assigned[rows] == np.c_[:count]
            at = np.unique(times[events])
            table = np.array([_risk_table(times[arm], events[arm], at) for arm in members], float).transpose(1, 0, 2)
            at_risk, happened = table.sum(axis=1)
            expected = np.concatenate([[0], np.cumsum(happened / at_risk)])[np.searchsorted(at, times, "right")]
            residuals[:, repeat, rows] = (members - members.mean(axis=1, keepdims=True)) * (events - expected)
            tables.append(table)
    at_risk, happened = np.concatenate(tables, axis=2)
    return _RiskSets(at_risk, happened, residuals)


def _variance_factor(residuals: Floats, scoring: Scoring) -> float:
    """Groups and cross-validation raise a textbook variance, and repeats lower it."""
    alone = np.sum(residuals**2) / residuals.shape[1]
    together = sum(squares(arm, scoring.groups) for arm in residuals)
    return inflation(scoring) * (max(float(together / alone), 0.5) if alone else 1.0)
