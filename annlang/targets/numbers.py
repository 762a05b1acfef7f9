"""Learning a number."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from annlang.plugin import Floats, Indices, Numbers
from annlang.plugin.guard import read_only
from annlang.stats import numbers, shares
from annlang.stats.scoring import Difference, Gain, Scoring
from annlang.targets.ballot import Ballot, Rule
from annlang.targets.task import Measure, Task, same_order

_MOST_STRATA, _SMALLEST_STRATUM = 4, 20


@dataclass(frozen=True)
class NumberFigures:
    r2: float | None  # None where the true values are all the same
    interval: tuple[float, float] | None
    mean_absolute_error: float
    mean_absolute_error_interval: tuple[float, float] | None

    chance = 0.0

    @property
    def value(self) -> float | None:
        return self.r2

    @property
    def failure(self) -> str | None:
        return "their own mean would predict them better" if self.r2 is not None and self.r2 <= 0 else None


@dataclass(frozen=True, eq=False)
class ValueRule(Rule):
    def decide(self, ballot: Ballot) -> Ballot:
        return ballot


@dataclass(frozen=True, eq=False)
class NumberTask(Task[Numbers, NumberFigures]):
    measure = Measure("R\N{SUPERSCRIPT TWO}", is_loss=False)
    gain_measure = measure.name
    directions = ("low values", "high values")

    @property
    def strata(self) -> Indices:
        count = len(self.target.values)
        ranks = np.argsort(np.argsort(self.target.values, kind="stable"))
        return ranks * np.clip(count // _SMALLEST_STRATUM, 1, _MOST_STRATA) // count

    @property
    def identities(self) -> Indices:
        return np.unique(self.target.values, return_inverse=True)[1]

    @property
    def response(self) -> Floats:
        return self.target.values

    def loss(self, leaning: Floats, scoring: Scoring) -> float:
        return float(self._squared_errors(leaning).mean())

    def plain_rule(self, own_votes: Callable[[], Floats]) -> Rule:
        return ValueRule()

    def assess(self, ballot: Ballot, scoring: Scoring, rule: Rule) -> NumberFigures:
        r2 = numbers.r_squared(ballot.votes[..., 0], self.target.values, scoring)
        off = numbers.mean_absolute_error(ballot.votes[..., 0], self.target.values, scoring)
        return NumberFigures(
            r2.value if r2 else None, r2.interval if r2 else None, off.value, off.interval if r2 else None
        )

    def compare(self, first: Ballot, second: Ballot, scoring: Scoring) -> Difference:
        return shares.compare(self._squared_errors(first.votes), self._squared_errors(second.votes), scoring)

    def gain(self, without: Floats, with_genes: Floats, scoring: Scoring) -> Gain:
        return numbers.r_squared_gain(without[..., 0], with_genes[..., 0], self.target.values, scoring)

    def is_repeated_by(self, inputs: Floats) -> bool:
        return same_order(inputs, self.target.values)

    def within(self, cohorts: Indices) -> Self:
        values = self.target.values
        means = np.bincount(cohorts, values)[cohorts] / np.bincount(cohorts)[cohorts]
        return replace(self, target=Numbers(read_only(values - means + values.mean())))

    def _squared_errors(self, votes: Floats) -> Floats:
        """As shares of the variance."""
        return np.square(votes[..., 0] - self.target.values) / (self.target.values.var() or 1)
