"""How well a model did on samples that it never saw, as a whole and in each cohort."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from annlang.blocks import Answer, Block, Cell, Method, Picture, Row, Table, charts, identifier, number
from annlang.blocks.charts import WIDE, Axis, ForestRow, Plot
from annlang.blocks.wording import PARTLY, YES, and_list, capitalised, sentences, verdict, with_interval
from annlang.plugin import counted
from annlang.results import intervals, transfer
from annlang.targets.evaluation import Evaluation
from annlang.targets.outcome import Outcome
from annlang.targets.task import Measure

AGAINST_CHANCE = "Is that better than chance?"
_MOST_COHORTS_DRAWN = 30
_LOWEST = -1.0  # an R squared has no lower bound


def cohort_facts(evaluation: Evaluation) -> list[dict[str, Any]]:
    return [
        {
            "name": one.name,
            "samples": len(one),
            **vars(one.figures),
            "failure": one.figures.failure,
            "one_at_a_time": one.figures.value,
            "adapted": transfer.facts(one),
        }
        for one in evaluation.by_cohort
    ]


def figure_cells(measure: Measure, figures: Any, heading: str = "") -> dict[str, Cell]:
    """The headline's figure, and then the others."""
    further = {capitalised(name): number(value, form, bounds) for name, value, bounds, form in figures.further()}
    return {heading or measure.title: number(figures.value, measure.form, figures.interval), **further}


def how_well(outcome: Outcome, evaluations: Sequence[Evaluation], short: str, opening: str, *more: str) -> Answer:
    covariates = [
        covariate.name
        for one in evaluations[:1]
        for covariate in one.covariates
        if not np.isnan(covariate.read(one.dataset, strict=False)[one.rows]).all()
    ]
    helped = f"That is with the help of {and_list(covariates)}." if covariates else ""
    results = [outcome.result(one) for one in evaluations]
    meaning = outcome.measure.meaning if evaluations else ""
    return Answer(outcome.question, short, sentences(opening, *results, helped, meaning, *more))


def headline(measure: Measure, evaluation: Evaluation) -> str:
    return f"{measure.title}: {measure.text(evaluation.figures.value)}"


def outsiders_text(evaluation: Evaluation | None) -> str:
    if evaluation is None or not (diagnosed := evaluation.outsiders_diagnosed):
        return ""
    rejected = len(diagnosed) - sum(diagnosed)
    return f"The model rejected {rejected:,} of {counted(len(diagnosed), 'sample')} of other classes (outsiders)."


def against_chance(outcome: Outcome, evaluations: Sequence[Evaluation], first_passes: bool | None = None) -> Answer:
    """It says Yes only if every evaluation does. A permutation test may have judged the first."""
    passed, texts = map(list, zip(*map(outcome.against_guessing, evaluations), strict=True))
    if first_passes is not None:
        passed[0] = first_passes
    parts = [part for one in evaluations for part in (one, *one.by_cohort) if not part.cross_validated]
    failures = [f"It fails in {one.place}: {one.figures.failure}." for one in parts if one.figures.failure]
    short = PARTLY if failures and verdict(passed) == YES else verdict(passed)
    return Answer(AGAINST_CHANCE, short, sentences(*texts, *failures[:12]), warns=short == PARTLY or bool(failures))


def blocks(outcome: Outcome, evaluations: Sequence[Evaluation]) -> Iterator[Block]:
    if not evaluations:
        return
    measure = outcome.measure
    for one in evaluations:
        yield Method(_result_for_methods(measure, one))
        if one.by_cohort:
            each_cohort = _each_cohort(outcome, one)
            yield from (each_cohort, Method(each_cohort.text))
    yield from transfer.blocks(outcome, evaluations)
    parts = [part for one in evaluations for part in (one, *one.by_cohort)]
    rows = [_row(measure, one) for one in parts]
    caption = "The model on samples that it had not seen, with 95% intervals."
    if any(row["After adapt"] for row in rows):
        caption += (
            f" “After adapt” is the {measure.name} once a laboratory has given {transfer.known_samples(outcome)}."
        )
    shown = len(rows) if len(parts) > len(evaluations) or len(parts) > 2 else 0
    yield Table("accuracy", caption, rows, shown, page_only=["Brier score", "Fails because"], saved=True)
    yield Picture(outcome.headline_chart, lambda: _forest(outcome, evaluations), on_page=len(parts) > 1)
    yield from outcome.blocks(evaluations)
    yield from map(Method, intervals.methods(evaluations))


def _result_for_methods(measure: Measure, evaluation: Evaluation) -> str:
    figures = evaluation.figures
    further = [f"the {name} {with_interval(value, bounds, form)}" for name, value, bounds, form in figures.further()]
    first = f"the {measure.name} was {with_interval(figures.value, figures.interval, measure.form)}"
    withheld = evaluation.withheld
    counting = f", counting the {withheld:,} whose answer was withheld" if withheld else ""
    result = f"In {evaluation.place} ({counted(len(evaluation), 'sample')}{counting}), {and_list([first, *further])}."
    return sentences(result, outsiders_text(evaluation))


def _row(measure: Measure, evaluation: Evaluation) -> Row:
    adapted = transfer.adapted_figures(evaluation)
    return {
        "Tested in": identifier(evaluation.name),
        "Samples": number(len(evaluation)),
        **figure_cells(measure, evaluation.figures),
        "After adapt": number(adapted.value, measure.form, adapted.interval) if adapted else "",
        "Fails because": evaluation.figures.failure or "",
    }


def _each_cohort(outcome: Outcome, evaluation: Evaluation) -> Answer:
    measure, cohorts = outcome.measure, evaluation.by_cohort
    opening = "With each left out of training in turn" if evaluation.cross_validated else f"In {evaluation.place}"
    values = and_list([f"{measure.text(one.figures.value)} in {one.name}" for one in cohorts], 20)
    clear = [outcome.against_guessing(one)[0] for one in cohorts]
    short, texts = verdict(clear), [f"{opening}, the {measure.name} was {values}."]
    if failed := [one for one in cohorts if one.figures.failure]:
        short = f"Fails in {failed[0].name if len(failed) == 1 else f'{len(failed)} of {len(cohorts)}'}"
        texts += [f"It fails in {one.name}: {one.figures.failure}." for one in failed[:12]]
    elif unsure := [one.name for one, beats in zip(cohorts, clear, strict=True) if not beats]:
        texts.append(f"It fails in none, but the 95% interval does not rule out guessing in {and_list(unsure)}.")
    texts.append(intervals.reach_of_cohorts(evaluation))
    return Answer(f"Does it work in each {evaluation.cohort_column}?", short, sentences(*texts), bool(failed))


def measure_axis(measure: Measure, figures: Sequence[Any], label: str = "") -> Axis:
    """It spans the figures with their intervals, and guessing."""
    values = [value for one in figures if one.interval for value in (*one.interval, one.chance)]
    low, high = min(values, default=0), max(values, default=1)
    if measure.is_loss:
        return Axis(label or measure.title, (0, min(1.0, high * 1.08) or 0.1), percent=True)
    return Axis(label or measure.title, (max(_LOWEST, low - 0.04), float(np.clip(high + 0.04, 0, 1))))


def forest(outcome: Outcome, title: str, caption: str, parts: Sequence[tuple[str, Evaluation]]) -> Plot:
    """The headline's figure in each of these evaluations, by the names of their rows."""
    measure = outcome.measure
    rows = [
        ForestRow(
            name,
            one.figures.value,
            one.figures.interval,
            {"Samples": f"{len(one):,}", measure.title: figure_cells(measure, one.figures)[measure.title].text},
            one.figures.chance,
            warns=bool(one.figures.failure),
        )
        for name, one in parts
    ]
    axis = measure_axis(measure, [one.figures for _, one in parts])
    panel = charts.forest(axis, rows, capitalised(outcome.guessing), "The model fails there")
    return Plot(title, caption, [panel], 20 if len(rows) < 12 else 14, WIDE)


def _forest(outcome: Outcome, evaluations: Sequence[Evaluation]) -> Plot:
    parts = []
    for one in evaluations:
        cohorts = one.by_cohort if len(one.by_cohort) <= _MOST_COHORTS_DRAWN else []
        prefix = "Left out" if one.cross_validated else "Held out"
        parts += [(one.name, one), *((f"{prefix}: {cohort.name}", cohort) for cohort in cohorts)]
    counting = ", counting answers that it withheld" if any(one.withheld for one in evaluations) else ""
    caption = f"The model's {outcome.measure.name} on samples that it had not seen{counting}."
    return forest(outcome, f"{outcome.measure.title} on unseen samples", caption, parts)
