"""Follow-up without a model: Kaplan-Meier curves and the log-rank test."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Floats, Indices, Survival
from annlang.stats.estimates import Z_95, Design, Estimate, Statistic, design_effect
from annlang.stats.regression import coefficients


@dataclass(frozen=True, eq=False)
class KaplanMeier:
    """At every distinct time, with Greenwood's variance and a 95% band on the log-log scale."""

    times: Floats
    at_risk: Indices  # just before each time
    events: Indices
    survival: Floats  # just after each time
    low: Floats
    high: Floats

    def at(self, time: float) -> Estimate | None:
        """None beyond the follow-up, unless nobody was left."""
        if time > self.times[-1] and self.survival[-1] > 0:
            return None
        if time < self.times[0]:
            return Estimate(1.0, (1.0, 1.0))
        last = np.searchsorted(self.times, time, "right") - 1
        return Estimate(float(self.survival[last]), (float(self.low[last]), float(self.high[last])))

    def median(self) -> tuple[float | None, float | None, float | None]:
        """The median and its limits (Brookmeyer & Crowley 1982). Each is None where it was not reached."""
        return self._halved(self.survival), self._halved(self.low), self._halved(self.high)

    def _halved(self, curve: Floats) -> float | None:
        """Where the curve rests at exactly a half, the middle of that stretch."""
        reached, passed = self.times[curve <= 0.5 + 1e-9], self.times[curve < 0.5 - 1e-9]
        if not len(reached):
            return None
        return float(reached[0] + (passed[0] if len(passed) else reached[0])) / 2


def kaplan_meier(survival: Survival) -> KaplanMeier:
    times = np.unique(survival.times)
    at_risk, events = _risk_table(survival, times)
    free = np.cumprod(1 - events / at_risk)
    greenwood = np.cumsum(events / at_risk / np.maximum(at_risk - events, 1))
    inside = (free > 0) & (free < 1)
    power = np.exp(Z_95 * np.sqrt(greenwood) / -np.log(np.where(inside, free, 0.5)))
    # At a survival of 0 the band is undefined, and its upper limit stays where it was.
    high = free ** (1 / power)
    high[free == 0] = high[free > 0].min(initial=1)
    return KaplanMeier(times, at_risk, events, free, free**power, high)


def risk_by(time: float, survival: Survival, design: Design) -> Statistic:
    """One less the Kaplan-Meier estimate, which stays level beyond the follow-up."""
    times = np.unique(survival.times[survival.times <= time])
    at_risk, events = _risk_table(survival, times)
    free, left = np.prod(1 - events / at_risk), np.maximum(at_risk - events, 1)
    last = np.searchsorted(times, survival.times, "right")
    observed = (survival.events & (survival.times <= time)) / np.append(1, left)[last]
    expected = np.append(0, np.cumsum(events / at_risk / left))[last]
    return Statistic(float(1 - free), free * (observed - expected)[None], design, "proportion", trials=len(last))


def chance_uncensored(survival: Survival) -> Floats:
    """For each sample, the chance of not being censored before its time. Of equal times, events come first."""
    curve = kaplan_meier(survival)
    censored = -np.diff(curve.at_risk, append=0) - curve.events
    after = np.cumprod(1 - censored / np.maximum(curve.at_risk - curve.events, 1))
    return np.append(1, after)[np.searchsorted(curve.times, survival.times)]


def log_rank(arms: Indices, survival: Survival, design: Design) -> tuple[float, float] | None:
    """The chi-squared statistic and its p-value, stratified by cohort. None where no arms can be compared.

    The textbook's variance is multiplied by the design effect of the arms' hazard ratios, so the two tests agree.
    """
    from scipy.special import chdtrc

    members = arms == np.unique(arms)[:, None, None]  # arms x repeats x samples
    excess, covariance = np.zeros(len(members)), np.zeros((len(members),) * 2)
    for rows in design.strata:
        patients = survival.take(rows)
        times = np.unique(patients.times[patients.events])
        at_risk, events = _risk_table(patients, times)
        weights = events * (at_risk - events) / np.maximum(at_risk - 1, 1)
        for repeat in members[..., rows].swapaxes(0, 1):
            shares = np.array([_risk_table(patients.take(arm), times)[0] for arm in repeat]) / at_risk
            excess += (np.sum(repeat & patients.events, axis=1) - shares @ events) / len(arms)
            covariance += (np.diag(shares @ weights) - (shares * weights) @ shares.T) / len(arms)
    freedom = int(np.linalg.matrix_rank(covariance, tol=1e-9))
    if freedom == 0:
        return None
    statistic = float(excess @ np.linalg.pinv(covariance, rcond=1e-9, hermitian=True) @ excess)
    log_ratios = coefficients(np.moveaxis(members[1:], 0, -1), survival, design)
    design_effects = [design_effect(one) for one in log_ratios if one] or [design.inflation]
    statistic /= max(float(np.mean(design_effects)), 1)
    return statistic, float(chdtrc(freedom, statistic))


def _risk_table(survival: Survival, times: Floats) -> tuple[Indices, Indices]:
    """At each of the times: how many are still followed, and how many have their event."""
    ends = np.sort(survival.times[survival.events])
    at_risk = len(survival.times) - np.searchsorted(np.sort(survival.times), times)
    return at_risk, np.searchsorted(ends, times, "right") - np.searchsorted(ends, times)
