"""The figures within each value of the columns that `subgroups` names."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from annlang.blocks import Answer, Block, Heading, Method, Note, Picture, Row, Table, estimated, identifier, number
from annlang.blocks.charts import WIDE, Axis, ForestRow, Plot, forest
from annlang.blocks.wording import YES, and_list, sentences
from annlang.plugin import counted
from annlang.reading.columns import folded
from annlang.results import accuracy, aim
from annlang.samples.traits import traits
from annlang.targets.evaluation import Evaluation, once
from annlang.targets.outcome import Outcome

_MOST_ROWS_DRAWN = 40


@once
def _parts(evaluation: Evaluation) -> dict[tuple[str, str], Evaluation]:
    """By column and value. A sample with a gap is in none of that column's subgroups."""
    parts = {}
    for column, values in traits(evaluation.dataset, evaluation.reporting.subgroups, evaluation.reporting).items():
        if values.dtype == float:
            middle = values.median()
            values = pd.cut(values, [-np.inf, middle, np.inf], labels=[f"up to {middle:g}", f"above {middle:g}"])
        own = values.iloc[evaluation.rows]
        for name in own.cat.remove_unused_categories().cat.categories:
            title = f"{column} {name}" if own.cat.ordered else f"{column} = {name}"
            parts[column, name] = evaluation.take((own == name).to_numpy(), name=title, place=title)
    return parts


def facts(outcome: Outcome, evaluation: Evaluation) -> list[dict[str, Any]]:
    found = []
    for (column, name), part in _parts(evaluation).items():
        row = {"column": column, "name": name, "samples": len(part), **vars(part.figures)}
        for rate, its in outcome.rates(part).items():
            row |= {rate: its and its.value, f"{rate}_interval": its and its.interval}
        found.append(row)
    return found


def blocks(outcome: Outcome, evaluations: Sequence[Evaluation]) -> Iterator[Block]:
    for one in evaluations:
        for column in one.reporting.subgroups:
            known = sum(len(part) for (its, _), part in _parts(one).items() if folded(its) == folded(column))
            if gaps := len(one) - known:
                lacking = f"`{column}` is not known for {gaps:,} of {counted(len(one), 'sample')}"
                yield Note(f"In {one.place}, {lacking}, so its subgroups leave those out.")
    if not (found := {one: list(_parts(one).values()) for one in evaluations if _parts(one)}):
        return
    measure, texts, unproven = outcome.measure, [], 0
    for one, parts in found.items():
        values = [f"{measure.text(part.figures.value)} for {part.name}" for part in parts]
        unsure = [part.name for part in parts if not outcome.against_guessing(part)[0]]
        ruled_out = f"does not rule out guessing for {and_list(unsure)}" if unsure else "rules out guessing for each"
        texts.append(f"In {one.place}, the {measure.name} was {and_list(values, 20)}. The 95% interval {ruled_out}.")
        unproven += len(unsure)
    short = f"Unproven in {unproven} of {sum(map(len, found.values()))}" if unproven else YES
    yield Heading("Subgroups")
    yield Answer("Does it work in each subgroup?", short, sentences(*texts))
    yield Method(sentences("The same predictions were also judged within subgroups, without refitting.", *texts))
    caption = (
        "Each subgroup, with 95% intervals. They are not adjusted for the number of subgroups, so one of many will "
        "stand out by chance."
    )
    rows = [_row(outcome, part, one.name if len(found) > 1 else "") for one, parts in found.items() for part in parts]
    yield Table("subgroups", caption, rows, saved=True)
    yield Picture("subgroups", lambda: _forest(outcome, found))


def _row(outcome: Outcome, part: Evaluation, place: str) -> Row:
    figures, judged = accuracy.figure_cells(outcome.measure, part.figures), aim.facts(outcome, part)
    if rates := {rate.title(): estimated(its, ".1%") for rate, its in outcome.rates(part).items()}:
        figures = {
            "Positives": number(np.sum(part.task.target.labels)),
            **rates,
            "AUC": figures.get("AUC", number(None)),
        }
    named: Row = {"Subgroup": part.name, "Tested in": identifier(place)}
    return {**named, "Samples": number(len(part)), **figures, "Aim": judged["verdict"] if judged else ""}


def _forest(outcome: Outcome, found: dict[Evaluation, list[Evaluation]]) -> Plot:
    rows = [
        (f"{whole.name}: all" if part is whole else part.name, part, whole)
        for whole, parts in found.items()
        for part in (whole, *parts)
    ][:_MOST_ROWS_DRAWN]
    caption, panels = "Each subgroup stands under the whole of which it is a part.", []
    for rate in outcome.rates(next(iter(found))):
        drawn = []
        for name, part, whole in rows:
            own, overall = (estimated(outcome.rates(one)[rate], ".1%") for one in (part, whole))
            texts = {"Samples": f"{len(part):,}", rate.title(): own.text}
            drawn.append(ForestRow(name, own.value, own.interval, texts, overall.value))
        panels.append(forest(Axis(rate.title(), (0, 1), percent=True), drawn, "In the whole"))
    if not panels:
        return accuracy.forest(outcome, "Subgroups", caption, [(name, part) for name, part, _ in rows])
    return Plot("Subgroups", caption, panels, 14, WIDE)
