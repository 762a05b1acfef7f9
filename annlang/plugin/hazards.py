"""Cox's proportional hazards: Efron's partial likelihood for tied times, and Breslow's baseline."""

import numpy as np

from annlang.plugin.targets import Survival
from annlang.plugin.values import Floats, Mask

LEAST_PENALTY = 1e-6  # times an input's variance: it keeps a coefficient finite where the input orders all events
SETTLED = 1e-7  # a step that promises less log likelihood than this is the last
MOST_STEPS = 60


def fit_cox(values: Floats, survival: Survival, penalties: float | Floats = 0) -> Floats:
    """The coefficients that maximise the log partial likelihood less sum(penalties * coefficients**2) / 2."""
    return fit_cox_models(values, survival, penalties, np.ones((1, len(values)), bool))[0]


def fit_cox_models(values: Floats, survival: Survival, penalties: float | Floats, train: Mask) -> Floats:
    """Models x inputs: `fit_cox` on the samples that each row of `train` marks, by Newton's method."""
    sets = _RiskSets(survival, train)
    values = values[sets.order].astype(np.float64) - values[:1]
    values -= values.mean(axis=0)
    spreads = values.std(axis=0)
    spreads[spreads == 0] = 1
    values /= spreads
    penalties = penalties / spreads**2 + LEAST_PENALTY

    best = np.zeros((len(train), values.shape[1]))
    steps, least_costs = np.zeros_like(best), np.full(len(train), np.inf)
    for _ in range(MOST_STEPS):
        tried = best + steps
        costs, slopes, curvatures = sets.derivatives(values, tried)
        costs += np.square(tried) @ penalties / 2
        slopes += tried * penalties
        onward = -np.linalg.solve(curvatures + np.diag(penalties), slopes[..., None])[..., 0]
        better = costs <= least_costs + SETTLED
        best[better], least_costs[better] = tried[better], costs[better]
        steps = np.where(better[:, None], onward, steps / 2)
        if better.all() and (np.abs((slopes * onward).sum(axis=1)) < SETTLED).all():
            best += steps
            break
    return best / spreads


def baseline_hazard(scores: Floats, survival: Survival) -> tuple[Floats, Floats]:
    """The distinct times of events, ascending, and the cumulative hazard at each for a score of 0."""
    times, deaths = np.unique(survival.times[survival.events], return_counts=True)
    order = np.argsort(-survival.times, kind="stable")
    log_totals = np.logaddexp.accumulate(scores[order].astype(np.float64))
    at_risk = np.searchsorted(-survival.times[order], -times, side="right")
    return times, np.cumsum(deaths * np.exp(np.minimum(-log_totals[at_risk - 1], 600)))


def expected_events(scores: Floats, survival: Survival) -> Floats:
    """Each sample's cumulative hazard at its own time. Its event less this is its martingale residual."""
    scores = scores - scores.mean()
    times, hazards = baseline_hazard(scores, survival)
    return np.append(0, hazards)[np.searchsorted(times, survival.times, side="right")] * np.exp(np.minimum(scores, 100))


class _RiskSets:
    """The samples from the latest to the earliest, so that each event's risk set is a running sum.

    Among equal times the censored come first. So an event and its ties fill the places `starts` to `ends` - 1.
    """

    def __init__(self, survival: Survival, train: Mask) -> None:
        self.order = np.lexsort((survival.events, -survival.times))
        self.train = train[:, self.order]
        self.places = np.flatnonzero(survival.events[self.order])
        times = -survival.times[self.order][self.places]
        self.first, self.last = np.searchsorted(times, times), np.searchsorted(times, times, side="right")
        self.starts, self.ends = self.places[self.first], self.places[self.last - 1] + 1
        self.counted = self.train[:, self.places]
        before = _running(self.counted)
        # Efron: of d tied events, the one of rank r is set against a share (d - r) / d of them all.
        ranks, ties = before[:, :-1] - before[:, self.first], before[:, self.last] - before[:, self.first]
        self.gone = ranks / np.maximum(ties, 1)
        samples = np.arange(len(self.order))
        self.after_start = np.searchsorted(self.starts, samples, side="right")
        self.after_end = np.searchsorted(self.ends, samples, side="right")

    def derivatives(self, values: Floats, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        """For each model: minus the log partial likelihood, its gradient and its Hessian."""
        scores = np.where(self.train, coefficients @ values.T, -1e300)
        scores -= scores.max(axis=1, keepdims=True)
        risks = np.exp(np.maximum(scores, -600)) * self.train
        running = _running(risks)
        totals = np.where(
            self.counted, running[:, self.ends] * (1 - self.gone) + running[:, self.starts] * self.gone, 1
        )
        costs = (np.log(totals) - scores[:, self.places]).sum(axis=1, where=self.counted)

        at_start, at_end = self.counted * self.gone / totals, self.counted * (1 - self.gone) / totals
        hazards = _running(at_start[:, ::-1])[:, ::-1][:, self.after_start]
        hazards += _running(at_end[:, ::-1])[:, ::-1][:, self.after_end]
        expected = risks * hazards
        slopes = expected @ values - self.counted @ values[self.places]

        running = _running(risks[..., None] * values)
        means = running[:, self.ends] * at_end[..., None] + running[:, self.starts] * at_start[..., None]
        return costs, slopes, (values.T * expected[:, None]) @ values - means.transpose(0, 2, 1) @ means


def _running(terms: Floats | Mask) -> Floats:
    """Along the second axis: the sums of the first 0, 1, 2 ... terms."""
    sums = np.zeros((len(terms), terms.shape[1] + 1, *terms.shape[2:]))
    np.cumsum(terms, axis=1, out=sums[:, 1:])
    return sums
