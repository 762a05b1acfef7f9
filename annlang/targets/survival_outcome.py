"""Follow-up, from the sample sheet to the report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from annlang.blocks import Block, Cell, Method, Paragraph, Picture, Row, Table, charts, identifier, number
from annlang.blocks.charts import GREY, JOINED_DOTS, Axis, Panel, Plot
from annlang.language.plan import Decisions, Plan
from annlang.language.target_words import FollowUp
from annlang.plugin import Dataset, Floats, Indices, Mask, Mistake, Survival, counted
from annlang.stats.discrimination import compares_within_folds
from annlang.stats.survival import kaplan_meier
from annlang.targets import risk_groups, sizes
from annlang.targets.evaluation import Evaluation, places
from annlang.targets.links import Link, ProportionalHazards
from annlang.targets.outcome import INNER_LOOP, MOST_PANELS, Outcome, Truth, no_labels
from annlang.targets.predictions import Predictions, Rule
from annlang.targets.risks import EventRisks, Risks
from annlang.targets.survival import RISK_GROUPS, RiskRule, SurvivalTask

FEWEST_EVENTS = 5
_COLOURS = charts.class_colours(RISK_GROUPS)


@dataclass(frozen=True, eq=False)
class SurvivalOutcome(Outcome):
    kind = Survival.kind
    task = SurvivalTask
    sample_sizes = sizes.for_survival
    question = "How well does it rank risk?"
    guessing = "drawing the risks by lot"
    headline_chart = "concordance"
    stage_columns = ("concordance",)
    response_name = "early events (martingale residuals)"
    ratio_name = "hazard ratio"
    assumes_proportional_hazards = True
    calibration_method = (
        "Calibration at a time was judged on the scale of the log cumulative hazard. The slope came from a Cox model "
        "with follow-up cut at that time, and the intercept was the shift that brought the mean risk to the "
        "Kaplan-Meier estimate."
    )

    @property
    def _named(self) -> FollowUp:
        assert self.follow_up is not None
        return self.follow_up

    def _time(self, time: float) -> str:
        return risk_groups.time_text(time, self._named)

    @classmethod
    def of_study(cls, plan: Plan, dataset: Dataset, held_out: Mask) -> Self:
        return cls(follow_up=plan.follow_up)

    def read(self, dataset: Dataset) -> Truth:
        follow_up = self.follow_up_reader(dataset, self._named)
        return Truth(self, follow_up, no_labels(len(dataset.samples)), follow_up)

    def unknown(self, count: int) -> Truth:
        return Truth(self, Survival(np.full(count, np.nan), np.zeros(count, bool)), no_labels(count))

    def read_new(self, dataset: Dataset, column: str | None, expected: bool) -> Truth:
        if column:
            raise Mistake("The model predicts survival, so `--column` has no meaning.", "Leave it out.")
        return super().read_new(dataset, column, expected)

    def check_training(self, plan: Plan, target: Survival, groups: Indices) -> None:
        super().check_training(plan, target, groups)
        span, end = plan.spans["target"], target.times.max()
        if (events := len(set(groups[target.events]))) < FEWEST_EVENTS:
            message = f"The training samples have {counted(events, 'event')}, and survival needs {FEWEST_EVENTS}."
            raise Mistake(message, "Check how events are coded; `happened VALUE` names their value.", span)
        if late := [time for time in plan.recipe.decisions.times if time > end]:
            raise Mistake(f"Follow-up ends at {self._time(end)}, before {late[0]:g}.", "Use the column's unit.", span)

    @property
    def name(self) -> str:
        return f"survival (`{self._named.time}`, `{self._named.event}`)"

    def describe(self, target: Survival) -> str:
        end = float(f"{target.times.max():.3g}")
        return f"{counted(int(target.events.sum()), 'event')}, followed up to {self._time(end)}"

    def link(self, rule: Rule) -> Link:
        assert isinstance(rule, RiskRule)
        return ProportionalHazards("risk", rule=rule, unit=f" {self._named.unit}" if self._named.unit else "")

    def trait(self, target: Survival) -> pd.Series:
        return pd.Series(pd.Categorical.from_codes(1 * ~target.events, ["event", "censored"]), name="Outcome")

    def risks(self, evaluation: Evaluation) -> list[Risks]:
        """Of cross-validation, only the first repeat has them."""
        chances, rule, follow_up = evaluation.predictions.probabilities, evaluation.rule, evaluation.task.target
        if chances is None or np.isnan(chances[0]).any() or evaluation.lacks_level:
            return []
        assert isinstance(rule, RiskRule)
        curve = kaplan_meier(follow_up)
        return [
            EventRisks(
                f"the event by {self._time(time)}",
                chances[:1, :, at],
                evaluation.design,
                time=time,
                follow_up=follow_up,
            )
            for at, time in enumerate(rule.at)
            if curve.at(time)
        ]

    def kinds(self, target: Survival) -> tuple[str, Indices, dict[str, str]]:
        time = float(f"{np.median(target.times[target.events]):.2g}")
        colours = {f"No event by {self._time(time)}": _COLOURS["low"], "Censored by then": GREY}
        kinds = np.select([target.times > time, ~target.events], [0, 1], 2)
        return "Outcome", kinds, colours | {"Event by then": _COLOURS["high"]}

    def columns(self, truth: Truth, predictions: Predictions) -> dict[str, Any]:
        return {
            "time": truth.target.times,
            "event": pd.Series(truth.target.events, dtype="Int64").where(truth.target.known),
            "risk": predictions.votes[:, 0],
            "group": [RISK_GROUPS[call] for call in predictions.calls],
            "diagnosed": predictions.given,
        }

    def from_columns(self, samples: pd.DataFrame) -> tuple[Survival, Floats, Floats]:
        risks = samples[["risk"]].to_numpy(float)
        return Survival(samples["time"].to_numpy(float), samples["event"].to_numpy(float) == 1), risks, risks

    def rule_at(self, times: Sequence[float], rule: Rule) -> Rule:
        assert isinstance(rule, RiskRule)
        if not len(rule.hazards):
            message = "Without known outcomes from this laboratory, the model gives no survival for `--at`."
            raise Mistake(message, "Give some to `annlang adapt --labels`.")
        if beyond := [time for time in times if not 0 < time <= rule.followed_to]:
            followed = f"The training samples were followed from 0 to {self._time(rule.followed_to)}"
            hint = "Give times in the unit of the study's follow-up."
            raise Mistake(f"{followed}, so {beyond[0]:g} is out of reach.", hint)
        return replace(rule, at=tuple(sorted(set(times))))

    def add_columns_at(self, table: pd.DataFrame, predictions: Predictions, rule: Rule) -> None:
        assert isinstance(rule, RiskRule)
        if predictions.probabilities is not None:
            for time, chances in zip(rule.at, predictions.probabilities.T, strict=True):
                table.insert(table.columns.get_loc("diagnosed"), f"survival_{time:g}", 1 - chances)

    def keep_scores_only(self, table: pd.DataFrame, rows: Mask) -> None:
        table.loc[rows, "group"] = ""
        table.loc[rows, table.filter(regex="^survival_").columns] = np.nan

    def cells(self, sample: Mapping[str, Any], rule: Rule) -> Row:
        times = {name: float(name.removeprefix("survival_")) for name in sample if name.startswith("survival_")}
        return {
            "Risk group": Cell(sample["group"], colour=_COLOURS.get(sample["group"], "")),
            "Risk": number(sample["risk"], ".2f"),
            **{f"Survival at {self._time(time)}": number(sample[name], ".0%") for name, time in times.items()},
            f"Followed ({self._named.unit})" if self._named.unit else "Followed": number(sample["time"], ".4g"),
            "Event": "" if pd.isna(sample["event"]) else "yes" if sample["event"] else "no",
        }

    def explain_cells(self, rule: Rule) -> str:
        return "A risk of 0 is that of the average training sample, and 1 is one standard deviation above it."

    def study_facts(
        self, target: Survival, rule: Rule, decisions: Decisions, tests: Sequence[Evaluation]
    ) -> dict[str, Any]:
        return {"events": int(target.events.sum()), "unit": self._named.unit}

    def facts(self, evaluation: Evaluation) -> dict[str, Any]:
        return {"survival": risk_groups.of_risk_groups(evaluation)}

    def blocks(self, evaluations: Sequence[Evaluation]) -> Iterator[Block]:
        pairs = ""
        if any(compares_within_folds(one.design) and one.design.cohorts is None for one in evaluations):
            pairs = " In cross-validation, only patients of one fold were compared, as with `strata(fold)` in R."
        yield Method(
            "The concordance was Harrell's C, with tied risks counting half. The time-dependent AUC compared those who "
            "had the event by a time with those followed beyond it, with inverse probability of censoring weights from "
            f"the Kaplan-Meier estimate (Uno).{pairs}"
        )
        found = {one: groups for one in evaluations if (groups := risk_groups.of_risk_groups(one))}
        yield from risk_groups.blocks(found, self._named, {name: f"{name.title()} risk" for name in RISK_GROUPS})
        if evaluations[0].cross_validated and not evaluations[0].decisions.times:
            yield Paragraph(
                "To test the predicted survival itself in cross-validation, by its calibration and a decision curve, "
                "state the times that matter, as in `target survival TIME EVENT at 2, 5`."
            )
        yield Table(
            "time",
            "How well the risks tell who has had the event by a time: the time-dependent AUC, with its 95% interval.",
            [
                {
                    "Tested in": identifier(one.name),
                    risk_groups.time_label(self._named): number(area.time, "g"),
                    "AUC": number(area.auc, ".2f", area.interval),
                }
                for one in evaluations
                for area in one.figures.auc_at
            ],
            saved=True,
        )
        many = sum(len(one.figures.auc_at) for one in evaluations) > 3
        yield Picture("auc-over-time", lambda: self._auc_over_time(evaluations[:MOST_PANELS]), on_page=many)

    def _auc_over_time(self, evaluations: Sequence[Evaluation]) -> Plot | None:
        if not (shown := [one for one in evaluations if one.figures.auc_at]):
            return None
        areas = [np.array([(at.time, at.auc, *at.interval) for at in one.figures.auc_at]) for one in shown]
        x_axis = Axis(risk_groups.time_label(self._named), (0, 1.1 * np.vstack(areas)[:, 0].max()))
        y_axis = Axis("AUC", (min(0.45, np.vstack(areas)[:, 2].min()) - 0.03, 1))
        panels = [
            Panel(
                one.name,
                x_axis,
                y_axis,
                [charts.across(0.5), *charts.with_whiskers(its[:, 0], its[:, 1], its[:, 2:], JOINED_DOTS)],
            )
            for one, its in zip(shown, areas, strict=True)
        ]
        caption = (
            f"In {places(shown)}, the chance that a patient who has had the event by a time was given a higher risk "
            "than one who has not, with its 95% interval. The dashed line is guessing."
        )
        return Plot("Time-dependent AUC", caption, panels, 122)

    def rule_blocks(
        self, rule: Rule, decisions: Decisions, balance: bool | None, tests: Sequence[Evaluation]
    ) -> Iterator[Block]:
        yield Method(
            "A new sample's risk was the last committee's mean log hazard, standardised by that of the training "
            "samples, whose median parted the low-risk from the high-risk group. Survival at stated times came from a "
            f"Cox model of the risks in {INNER_LOOP}, with Efron's estimate of the baseline hazard."
        )
        if decisions.times and tests and tests[0].cross_validated:
            first = " of the first repeat" if tests[0].repeated else ""
            yield Method(f"To test that survival, each outer fold{first} did the same with its own training samples.")
