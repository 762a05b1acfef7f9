"""Learning follow-up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from annlang.language.plan import Decisions
from annlang.plugin import Floats, Indices, Survival, Target
from annlang.plugin.guard import read_only
from annlang.plugin.hazards import baseline_hazard, expected_events, fit_cox
from annlang.stats.discrimination import auc_at, concordance
from annlang.stats.estimates import Design, Statistic, estimate
from annlang.targets.predictions import Predictions, Rule
from annlang.targets.task import Figures, Measure, RuleInputs, Task, same_order, separates, shown

RISK_GROUPS = ("low", "high")
_SMALLEST_STRATUM = 10  # fewer censored samples would cap the number of folds


@dataclass(frozen=True)
class TimedAuc:
    time: float
    auc: float
    interval: tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class SurvivalFigures(Figures):
    concordance: float | None  # None where no event is known to come before another sample's
    interval: tuple[float, float] | None
    events: int = shown("number of events", ",")
    auc_at: list[TimedAuc]

    chance = 0.5

    @property
    def value(self) -> float | None:
        return self.concordance

    @property
    def failure(self) -> str | None:
        return "the risks order them no better than chance" if (self.concordance or 1) <= self.chance else None


@dataclass(frozen=True, eq=False)
class RiskRule(Rule):
    """A risk is the models' mean log hazard, in standard deviations from that of the training samples."""

    mean: float
    deviation: float
    cut: float  # the training samples' median risk, above which the group is `high`
    # The rest comes from honest risks, and only a final model or one that is tested `at` stated times has it.
    slope: float = 0.0  # the log hazard for one unit of risk
    event_times: Floats = field(default_factory=lambda: np.empty(0))
    hazards: Floats = field(default_factory=lambda: np.empty(0))  # cumulative, at a risk of 0
    followed_to: float = 0.0
    at: tuple[float, ...] = ()  # the times that results give

    def decide(self, predictions: Predictions) -> Predictions:
        risks = (predictions.votes - self.mean) / self.deviation
        chances = 1 - self.survival(risks[:, 0], self.at) if self.at else None
        decision_values = np.hstack([np.full_like(risks, self.cut), risks])
        return replace(predictions, votes=risks, decision_values=decision_values, probabilities=chances)

    def recalibrated(self, predictions: Callable[[], Predictions], target: Target | None) -> Rule:
        """The baseline hazard times the ratio of observed to expected events, with one of each added."""
        if not isinstance(target, Survival):
            return replace(self, event_times=np.empty(0), hazards=np.empty(0), at=())
        if not len(self.hazards):
            return self
        expected = self.baseline(target.times.tolist()) @ np.exp(np.minimum(self.slope * predictions().votes[:, 0], 50))
        observed = np.sum(target.events & (target.times <= self.followed_to))
        return replace(self, hazards=self.hazards * (observed + 1) / (expected + 1))

    def ranking_only(self, predictions: Predictions) -> Predictions:
        """No chances, and groups that are parted at these samples' own median."""
        risks = predictions.votes
        parted = np.hstack([np.full_like(risks, np.median(risks)), risks])
        return replace(predictions, decision_values=parted, probabilities=None)

    def baseline(self, times: Sequence[float]) -> Floats:
        """The cumulative hazard at a risk of 0."""
        return np.append(0, self.hazards)[np.searchsorted(self.event_times, times, "right")]

    def survival(self, risks: Floats, times: Sequence[float]) -> Floats:
        """Samples x times: the chance of being free of the event."""
        return np.exp(-np.outer(np.exp(np.minimum(self.slope * risks, 50)), self.baseline(times)))


@dataclass(frozen=True, eq=False)
class SurvivalTask(Task[Survival, SurvivalFigures]):
    measure = Measure(
        "concordance",
        is_loss=False,
        meaning="The concordance is how often, of two patients, the one whose event came first had the higher risk.",
    )
    discrimination_name = tuning_name = measure.name
    chance_discrimination = 0.5
    directions = ("low risk", "high risk")

    @property
    def strata(self) -> Indices:
        events = self.target.events
        return 1 * events if np.sum(~events) >= _SMALLEST_STRATUM else np.zeros(len(events), np.intp)

    @property
    def identities(self) -> Indices:
        return 2 * np.unique(self.target.times, return_inverse=True)[1] + self.target.events

    @property
    def response(self) -> Floats:
        """The martingale residuals."""
        return self.target.events - expected_events(np.zeros(len(self.target.times)), self.target)

    def loss(self, decision_values: Floats, design: Design) -> float:
        found = concordance(decision_values[..., -1], self.target, design)
        return 1 - found.value if found else 0.5

    def plain_rule(self, own_votes: Callable[[], Floats]) -> Rule:
        scores = own_votes()
        mean, deviation = float(scores.mean()), float(scores.std()) or 1.0
        return RiskRule(mean, deviation, (float(np.median(scores)) - mean) / deviation)

    def needs_inner_loop(self, asked: Decisions, final: bool) -> bool:
        return final or bool(asked.times)

    def last_rule(self, plain: Rule, inputs: RuleInputs) -> Rule:
        """A model's own risks are too far apart after a selection, so survival comes from the inner loop's."""
        if inputs.inner is None or not isinstance(plain, RiskRule):
            return plain
        risks = inputs.inner.votes
        slope = max(0.0, float(fit_cox(risks, self.target, 1.0)[0]))
        times, hazards = baseline_hazard(slope * risks[:, 0], self.target)
        at = inputs.asked.times or self._round_times()
        return replace(
            plain, slope=slope, event_times=times, hazards=hazards, followed_to=float(self.target.times.max()), at=at
        )

    def assess(self, predictions: Predictions, design: Design, rule: Rule) -> SurvivalFigures:
        risks = predictions.votes[..., 0]
        found = concordance(risks, self.target, design)
        times = rule.at if isinstance(rule, RiskRule) else ()
        areas = {time: auc_at(time, risks, self.target, design) for time in times}
        return SurvivalFigures(
            concordance=found.value if found else None,
            interval=estimate(found).interval if found else None,
            auc_at=[TimedAuc(time, area.value, estimate(area).interval) for time, area in areas.items() if area],
            events=int(self.target.events.sum()),
        )

    def discrimination(self, votes: Floats, design: Design, *, within_folds: bool = False) -> Statistic | None:
        return concordance(votes[..., 0], self.target, design)

    def is_repeated_by(self, inputs: Floats) -> bool:
        times, events = self.target.times, self.target.events
        timed = same_order(inputs, times) or (events.sum() >= 10 and same_order(inputs[events], times[events]))
        return bool(timed or separates(inputs, 1 * events))

    def within(self, cohorts: Indices) -> Self:
        """Each cohort's cumulative hazard takes the place of time, so that all have one baseline."""
        clock = np.empty(len(cohorts))
        for rows in (cohorts == cohort for cohort in np.unique(cohorts)):
            clock[rows] = expected_events(np.zeros(rows.sum()), self.target.take(rows))
        return replace(self, target=Survival(read_only(clock), self.target.events))

    def _round_times(self) -> tuple[float, ...]:
        """Near the quartiles of the events' times."""
        times = self.target.times
        quartiles = np.quantile(times[self.target.events], [0.25, 0.5, 0.75])
        return tuple(sorted({one for time in quartiles if 0 < (one := float(f"{time:.1g}")) < times.max()}))
