"""Cox's proportional hazards: the partial likelihood and the baseline, with Efron's method for tied times."""

from collections.abc import Callable

import numpy as np

from annlang.plugin.matrices import running_sums
from annlang.plugin.targets import Survival
from annlang.plugin.values import Floats, Mask

LEAST_PENALTY = 1e-6  # times an input's variance: it keeps a coefficient finite where the input orders all events
SETTLED = 1e-7  # a step that promises less log likelihood than this is the last
MOST_STEPS = 60
Bend = Callable[[Floats], Floats]  # multiplies changes of the scores, models x samples, by each model's Hessian


def fit_cox(values: Floats, survival: Survival, penalties: float | Floats = 0) -> Floats:
    """The coefficients that maximise the log partial likelihood less sum(penalties * coefficients**2) / 2."""
    return fit_cox_models(values, survival, penalties, np.ones((1, len(values)), bool))[0]


def fit_cox_models(values: Floats, survival: Survival, penalties: float | Floats, train: Mask) -> Floats:
    """Models x inputs: `fit_cox` on the samples that each row of `train` marks, by Newton's method."""
    sets = RiskSets(survival, train)
    values = values[sets.order].astype(np.float64) - values[:1]
    values -= values.mean(axis=0)
    spreads = values.std(axis=0)
    spreads[spreads == 0] = 1
    values /= spreads
    penalties = penalties / spreads**2 + LEAST_PENALTY

    typical = sets.counted.sum(axis=1).mean() / len(values) * (values.T @ values)
    guess = np.linalg.inv(typical + np.diag(penalties))

    best = np.zeros((len(train), values.shape[1]))
    steps, least_costs = np.zeros_like(best), np.full(len(train), np.inf)
    for _ in range(MOST_STEPS):
        tried = best + steps
        costs, residuals, bend = sets.derivatives(tried @ values.T)
        costs += np.square(tried) @ penalties / 2
        downhill = residuals @ values - tried * penalties
        onward = _newton_steps(downhill, bend, values, penalties, guess)
        better = costs <= least_costs + SETTLED
        best[better], least_costs[better] = tried[better], costs[better]
        steps = np.where(better[:, None], onward, steps / 2)
        if better.all() and (_dots(downhill, onward) < SETTLED).all():
            best += steps
            break
    return best / spreads


def baseline_hazard(scores: Floats, survival: Survival) -> tuple[Floats, Floats]:
    """The distinct times of events, ascending, and the cumulative hazard at each for a score of 0, as R's survfit."""
    sets, highest = RiskSets(survival, np.ones((1, len(scores)), bool)), scores.max()
    risks = np.exp(np.maximum(scores[sets.order].astype(np.float64) - highest, -300))
    jumps = np.exp(min(-float(highest), 300)) / sets.sum_over_samples(risks[None])[0]
    times, which = np.unique(survival.times[sets.order][sets.places], return_inverse=True)
    return times, np.cumsum(np.bincount(which, jumps))


def expected_events(scores: Floats, survival: Survival) -> Floats:
    """Each sample's cumulative hazard (Breslow's) at its own time. Its event less this is its martingale residual."""
    scores = scores - scores.mean()
    times, deaths = np.unique(survival.times[survival.events], return_counts=True)
    order = np.argsort(-survival.times, kind="stable")
    log_totals = np.logaddexp.accumulate(scores[order].astype(np.float64))
    at_risk = np.searchsorted(-survival.times[order], -times, side="right")
    hazards = np.cumsum(deaths * np.exp(np.minimum(-log_totals[at_risk - 1], 600)))
    return np.append(0, hazards)[np.searchsorted(times, survival.times, side="right")] * np.exp(np.minimum(scores, 100))


class RiskSets:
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
        before = running_sums(self.counted)
        # Efron: of d tied events, the one of rank r is set against a share (d - r) / d of them all.
        ranks, ties = before[:, :-1] - before[:, self.first], before[:, self.last] - before[:, self.first]
        self.gone = ranks / np.maximum(ties, 1)
        samples = np.arange(len(self.order))
        self.after_start = np.searchsorted(self.starts, samples, side="right")
        self.after_end = np.searchsorted(self.ends, samples, side="right")

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats, Bend]:
        """Minus each model's log partial likelihood; and in the scores, minus its gradient, and its Hessian."""
        scores = np.where(self.train, scores, -1e300)
        scores -= scores.max(axis=1, keepdims=True)
        risks = np.exp(np.maximum(scores, -300)) * self.train
        totals = np.where(self.counted, self.sum_over_samples(risks), 1)
        costs = (np.log(totals) - scores[:, self.places]).sum(axis=1, where=self.counted)
        jumps = self.counted / totals
        expected = risks * self._sum_over_events(jumps)
        residuals = -expected
        residuals[:, self.places] += self.counted

        def bend(changes: Floats) -> Floats:
            means = self.sum_over_samples(risks * changes) * jumps
            return expected * changes - risks * self._sum_over_events(means * jumps)

        return costs, residuals, bend

    def sum_over_samples(self, terms: Floats) -> Floats:
        """For each event, over the samples at risk."""
        running = running_sums(terms)
        return running[:, self.ends] * (1 - self.gone) + running[:, self.starts] * self.gone

    def _sum_over_events(self, terms: Floats) -> Floats:
        """For each sample, over the events at which it was at risk."""
        gone = terms * self.gone
        from_start, from_end = (running_sums(part[:, ::-1])[:, ::-1] for part in (gone, terms - gone))
        return from_start[:, self.after_start] + from_end[:, self.after_end]


def _newton_steps(downhill: Floats, bend: Bend, values: Floats, penalties: Floats, guess: Floats) -> Floats:
    """By conjugate gradients from a guess at the inverse Hessian, since each model's own would cost far more."""
    steps, left = np.zeros_like(downhill), downhill.copy()
    ways = left @ guess
    sizes = _dots(left, ways)
    enough = 1e-4 * sizes + 1e-30
    for _ in range(2 * len(guess)):
        going = sizes > enough
        if not going.any():
            break
        bent = bend(ways @ values.T) @ values + ways * penalties
        lengths = (going * sizes / np.maximum(_dots(ways, bent), np.square(ways) @ penalties + 1e-200))[:, None]
        steps += lengths * ways
        left -= lengths * bent
        guessed = left @ guess
        sizes, earlier = _dots(left, guessed), sizes
        ways = guessed + (going * sizes / (earlier + 1e-200))[:, None] * ways
    return steps


def _dots(one: Floats, other: Floats) -> Floats:
    return np.einsum("mi,mi->m", one, other)
