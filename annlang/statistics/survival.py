"""Kaplan-Meier curves, the log-rank test and the concordance index."""

import numpy as np

from annlang.plugin import Floats, Indices, Mask


def _risk_table(times: Floats, events: Mask, at: Floats) -> tuple[Indices, Indices]:
    """At each of the times `at`: how many are still followed, and how many have their event."""
    event_times = np.sort(times[events])
    at_risk = len(times) - np.searchsorted(np.sort(times), at)
    return at_risk, np.searchsorted(event_times, at, "right") - np.searchsorted(event_times, at)


def kaplan_meier(times: Floats, events: Mask) -> tuple[Floats, Floats]:
    """Every distinct time, and the share free of the event just after it."""
    at = np.unique(times)
    at_risk, happened = _risk_table(times, events, at)
    return at, np.cumprod(1 - happened / at_risk)


def log_rank(times: Floats, events: Mask, arms: Indices) -> tuple[float, float] | None:
    """The chi-squared statistic and its p-value; None where there is nothing to compare."""
    from scipy.special import chdtrc

    at = np.unique(times[events])
    tables = [_risk_table(times[arms == arm], events[arms == arm], at) for arm in np.unique(arms)]
    at_risk, happened = np.array(tables, dtype=float).transpose(1, 0, 2)
    everyone, all_events = at_risk.sum(axis=0), happened.sum(axis=0)
    shares = at_risk / everyone
    excess = (happened - shares * all_events).sum(axis=1)
    weights = all_events * (everyone - all_events) / np.maximum(everyone - 1, 1)
    covariance = np.diag(shares @ weights) - (shares * weights) @ shares.T
    freedom = np.linalg.matrix_rank(covariance, tol=1e-9)
    if freedom == 0:
        return None
    statistic = float(excess @ np.linalg.pinv(covariance, rcond=1e-9, hermitian=True) @ excess)
    return statistic, float(chdtrc(freedom, statistic))


def concordance(times: Floats, events: Mask, risks: Floats) -> float | None:
    """Harrell's C: how often the sample whose event came first had the higher risk."""
    agreeing, pairs = 0.0, 0
    for first in np.flatnonzero(events):
        later = risks[(times > times[first]) | ((times == times[first]) & ~events)]
        agreeing += np.sum(later < risks[first]) + np.sum(later == risks[first]) / 2
        pairs += len(later)
    return float(agreeing / pairs) if pairs else None
