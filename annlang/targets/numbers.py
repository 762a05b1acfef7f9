"""A number: how it is learnt and scored, read from the sample sheet, and reported."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from annlang.blocks import Block, Method, Picture, Row, number
from annlang.blocks.charts import GREY, Axis, Panel, Plot, Series, dot_size, dots, line
from annlang.blocks.wording import sentences, with_interval
from annlang.language.plan import Decisions, Plan
from annlang.plugin import Dataset, Floats, Indices, Mask, Mistake, Numbers, Target
from annlang.plugin.guard import read_only
from annlang.reading.columns import column_name, column_numbers
from annlang.stats import accuracy
from annlang.stats.estimates import Design, Statistic, estimate
from annlang.targets import sizes
from annlang.targets.evaluation import Evaluation, places
from annlang.targets.links import Link
from annlang.targets.outcome import MOST_PANELS, Outcome, Truth, no_labels
from annlang.targets.predictions import NO_LEVEL, Predictions, Rule
from annlang.targets.task import Figures, Measure, Task, same_order, shown

_MOST_STRATA, _SMALLEST_STRATUM = 4, 20
_THIRDS = ("#0072b2", "#b8bcc2", "#d55e00")  # colours, from low to high


@dataclass(frozen=True, kw_only=True)
class NumberFigures(Figures):
    r2: float | None  # None where the true values are all the same
    interval: tuple[float, float] | None
    mean_absolute_error: float = shown("mean absolute error", ".3g")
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
    shift: float = 0.0  # a laboratory's own constant
    has_level: bool = True  # False if it was adapted without known outcomes

    def decide(self, predictions: Predictions) -> Predictions:
        shifted = replace(
            predictions, votes=predictions.votes + self.shift, decision_values=predictions.decision_values + self.shift
        )
        return shifted if self.has_level else shifted.withholding(shifted.given, NO_LEVEL)

    def recalibrated(self, predictions: Callable[[], Predictions], target: Target | None) -> Rule:
        if not isinstance(target, Numbers):
            return ValueRule(has_level=False)
        return ValueRule(self.shift + float(np.mean(target.values - predictions().votes[:, 0])))


@dataclass(frozen=True, eq=False)
class NumberTask(Task[Numbers, NumberFigures]):
    measure = Measure(
        "R\N{SUPERSCRIPT TWO}",
        is_loss=False,
        meaning="R\N{SUPERSCRIPT TWO} is the share of the values' variance that the predictions explain.",
    )
    discrimination_name = tuning_name = measure.name
    chance_discrimination = 0.0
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

    def loss(self, decision_values: Floats, design: Design) -> float:
        return float(np.square(decision_values[..., 0] - self.target.values).mean() / (self.target.values.var() or 1))

    def plain_rule(self, own_votes: Callable[[], Floats]) -> Rule:
        return ValueRule()

    def assess(self, predictions: Predictions, design: Design, rule: Rule) -> NumberFigures:
        r2 = self.discrimination(predictions.votes, design)
        off = accuracy.mean_absolute_error(predictions.votes[..., 0], self.target.values, design)
        return NumberFigures(
            r2=r2.value if r2 else None,
            interval=estimate(r2).interval if r2 else None,
            mean_absolute_error=off.value,
            mean_absolute_error_interval=estimate(off).interval if r2 else None,
        )

    def discrimination(self, votes: Floats, design: Design, *, within_folds: bool = False) -> Statistic | None:
        return accuracy.r_squared(votes[..., 0], self.target.values, design)

    def levelled(self, votes: Floats, design: Design) -> Floats:
        votes = votes.copy()
        for rows in design.strata:
            votes[:, rows] -= votes[:, rows].mean(axis=1, keepdims=True) - self.target.values[rows].mean()
        return votes

    def is_repeated_by(self, inputs: Floats) -> bool:
        return same_order(inputs, self.target.values)

    def within(self, cohorts: Indices) -> Self:
        values = self.target.values
        means = np.bincount(cohorts, values)[cohorts] / np.bincount(cohorts)[cohorts]
        return replace(self, target=Numbers(read_only(values - means + values.mean())))


@dataclass(frozen=True, eq=False)
class NumberOutcome(Outcome):
    kind = Numbers.kind
    task = NumberTask
    sample_sizes = sizes.for_numbers
    ratio_name = "difference"
    question = "How well does it predict?"
    guessing = "always predicting the mean"
    headline_chart = "r2"
    stage_columns = ("r2", "mean_absolute_error")
    response_name = "the true value"

    @classmethod
    def of_study(cls, plan: Plan, dataset: Dataset, held_out: Mask) -> Self:
        assert plan.target is not None
        return cls(column_name(dataset, plan.target.column))

    def read(self, dataset: Dataset) -> Truth:
        assert self.column is not None
        return Truth(self, Numbers(column_numbers(dataset, self.column)), no_labels(len(dataset.samples)))

    def unknown(self, count: int) -> Truth:
        return Truth(self, Numbers(np.full(count, np.nan)), no_labels(count))

    def check_training(self, plan: Plan, target: Numbers, groups: Indices) -> None:
        super().check_training(plan, target, groups)
        if len(set(target.values)) < 3:
            message = "The column has fewer than three different numbers."
            raise Mistake(message, "Learn them as classes.", plan.spans["target"])

    def describe(self, target: Numbers) -> str:
        return f"from {target.values.min():g} to {target.values.max():g}"

    def link(self, rule: Rule) -> Link:
        assert isinstance(rule, ValueRule)
        return replace(super().link(rule), has_level=rule.has_level)

    def trait(self, target: Numbers) -> pd.Series:
        return pd.Series(target.values, dtype=float, name=self.column)

    def kinds(self, target: Numbers) -> tuple[str, Indices, dict[str, str]]:
        limits = low, high = np.quantile(target.values, [1 / 3, 2 / 3], method="lower")
        names = f"Up to {low:g}", f"Above {low:g}, up to {high:g}", f"Above {high:g}"
        return "True value", np.searchsorted(limits, target.values), dict(zip(names, _THIRDS, strict=True))

    def columns(self, truth: Truth, predictions: Predictions) -> dict[str, Any]:
        return {"truth": truth.target.values, "value": predictions.votes[:, 0], "diagnosed": predictions.given}

    def from_columns(self, samples: pd.DataFrame) -> tuple[Numbers, Floats, Floats]:
        values = samples[["value"]].to_numpy(float)
        return Numbers(samples["truth"].to_numpy(float)), values, values

    def keep_scores_only(self, table: pd.DataFrame, rows: Mask) -> None:
        table.insert(table.columns.get_loc("value"), "score", table["value"])
        table.loc[rows, "value"] = np.nan

    def cells(self, sample: Mapping[str, Any], rule: Rule) -> Row:
        value, truth = sample["value"], sample["truth"]
        return {
            "Predicted": number(value, ".4g"),
            "Score": number(sample.get("score"), ".4g"),
            "Truth": number(truth, ".4g"),
            "Off by": number(value - truth, "+.3g"),
        }

    def explain_cells(self, rule: Rule) -> str:
        return ""

    def result(self, evaluation: Evaluation) -> str:
        figures = evaluation.figures
        off = with_interval(figures.mean_absolute_error, figures.mean_absolute_error_interval, ".3g")
        return f"{super().result(evaluation)} On average, a prediction was off by {off}."

    def blocks(self, evaluations: Sequence[Evaluation]) -> Iterator[Block]:
        within = " of each cohort" if any(len(one.design.strata) > 1 for one in evaluations) else ""
        yield Method(
            "R\N{SUPERSCRIPT TWO} was one less the sum of squared errors over the sum of squared deviations from the "
            f"mean{within}. Its interval, and that of the mean absolute error, were made on the log scale of the error."
        )
        yield Picture("predicted-against-true", lambda: _predicted_against_true(evaluations[:MOST_PANELS]))

    def rule_blocks(
        self, rule: Rule, decisions: Decisions, balance: bool | None, tests: Sequence[Evaluation]
    ) -> Iterator[Block]:
        yield Method("A new sample was given the mean value of the last committee.")


def _predicted_against_true(evaluations: Sequence[Evaluation]) -> Plot:
    pairs = [np.array([one.task.target.values, one.predictions.votes[..., 0].mean(axis=0)]) for one in evaluations]
    span = [np.nanmin(np.hstack(pairs)), np.nanmax(np.hstack(pairs))]
    panels = [
        Panel(
            f"{one.name}: {NumberTask.measure.name} {NumberTask.measure.text(one.figures.value)}",
            Axis("True value"),
            Axis("Predicted value"),
            [Series(span, span, line(GREY, 0.7, (4, 2.5))), Series(true, predicted, dots(size=dot_size(len(true))))],
        )
        for one, (true, predicted) in zip(evaluations, pairs, strict=True)
    ]
    caption = sentences(
        f"Each point is a sample of {places(evaluations)}, predicted by a model that had not seen it. A perfect "
        "prediction lies on the diagonal.",
        "Those of cross-validation are means over its repeats." if evaluations[0].repeated else "",
    )
    return Plot("Predicted against true values", caption, panels)
