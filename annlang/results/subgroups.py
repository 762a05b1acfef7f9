"""The figures within each value of the columns that `subgroups` names."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from annlang.blocks import (
    Answer,
    Block,
    Heading,
    Method,
    Note,
    Picture,
    Row,
    Table,
    charts,
    estimated,
    identifier,
    number,
)
from annlang.blocks.charts import WIDE, Axis, ForestRow, Plot
from annlang.blocks.wording import YES, and_list, sentences
from annlang.reading.columns import folded
from annlang.results import accuracy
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
            title = f"{column} {name}"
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
        present = {folded(column) for column, _ in _parts(one)}
        if lacking := [f"`{column}`" for column in one.reporting.subgroups if folded(column) not in present]:
            yield Note(f"In {one.place}, no sample has a value of {and_list(lacking)}, so there are no such subgroups.")
    if not (found := {one: list(_parts(one).values()) for one in evaluations if _parts(one)}):
        return
    measure, texts, unproven = outcome.measure, [], 0
    for one, parts in found.items():
        values = [f"{measure.text(part.figures.value)} for {part.name}" for part in parts]
        texts.append(f"In {one.place}, the {measure.name} was {and_list(values, 20)}.")
        if unsure := [part.name for part in parts if not outcome.against_guessing(part)[0]]:
            texts.append(f"The 95% interval does not rule out guessing for {and_list(unsure)}.")
        unproven += len(unsure)
    short = f"Unproven in {unproven} of {sum(map(len, found.values()))}" if unproven else YES
    yield Heading("Subgroups")
    yield Answer("Does it work in each subgroup?", short, sentences(*texts))
    yield Method(sentences("The same predictions were also judged within subgroups, without refitting.", *texts))
    caption = (
        "Each subgroup, with 95% intervals. Samples with a gap in a column are in none of its subgroups. The "
        "intervals are not adjusted for the number of subgroups, so one of many will stand out by chance."
    )
    rows = [_row(outcome, one, len(found) > 1, *named, part) for one in found for named, part in _parts(one).items()]
    yield Table("subgroups", caption, rows, saved=True)
    yield Picture("subgroups", lambda: _forest(outcome, found))


def _row(outcome: Outcome, whole: Evaluation, is_one_of_several: bool, column: str, name: str, part: Evaluation) -> Row:
    figures = accuracy.figure_cells(outcome.measure, part.figures)
    rates = {rate.title(): estimated(its, ".1%") for rate, its in outcome.rates(part).items()}
    if rates:  # they say more than the balanced error, which is their mean
        del figures["Balanced error"]
    return {
        "Subgroup": f"{column}: {name}",
        "Tested in": identifier(whole.name if is_one_of_several else ""),
        "Samples": number(len(part)),
        "Classes": ", ".join(cell.text for cell in outcome.legend(part.task.target)),
        **rates,
        **figures,
    }


def _forest(outcome: Outcome, found: dict[Evaluation, list[Evaluation]]) -> Plot:
    rows = [(whole, part) for whole, parts in found.items() for part in (whole, *parts)][:_MOST_ROWS_DRAWN]
    names = [f"{whole.name}: all" if part is whole else part.name for whole, part in rows]
    caption = "Each subgroup stands under the whole of which it is a part."
    if not (kinds := outcome.rates(rows[0][0])):
        return accuracy.forest(
            outcome, "Subgroups", caption, [(name, part) for name, (_, part) in zip(names, rows, strict=True)]
        )
    panels = []
    for rate in kinds:
        drawn = []
        for name, pair in zip(names, rows, strict=True):
            overall, own = (outcome.rates(one)[rate] for one in pair)
            cell = estimated(own, ".1%")
            drawn.append(
                ForestRow(
                    name,
                    cell.value,
                    cell.interval,
                    {"Samples": f"{len(pair[1]):,}", rate.title(): cell.text},
                    overall.value if overall else None,
                )
            )
        panels.append(charts.forest(Axis(rate.title(), (0, 1), percent=True), drawn, "In the whole"))
    return Plot("Subgroups", caption, panels, 14, WIDE)
