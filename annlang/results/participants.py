"""Who took part: the flow from samples read to samples analysed, and their characteristics."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from annlang.blocks import Block, Cell, Heading, Method, Paragraph, Picture, Row, Table, number
from annlang.blocks.charts import Box, Flow
from annlang.blocks.wording import and_list, median_text, rounded
from annlang.language.plan import Reporting
from annlang.plugin import Dataset, Indices, Mask, Survival, counted
from annlang.reading.covariates import MOST_LEVELS, Covariate
from annlang.samples.assignment import Roster
from annlang.samples.traits import traits
from annlang.stats.survival import kaplan_meier
from annlang.targets.evaluation import Evaluation
from annlang.targets.outcome import Outcome

_DEMOGRAPHIC = re.compile(r"age([ _.(].*)?|sex|gender", re.IGNORECASE)  # REMARK asks for these in any study
_LEFT_OUT = {"unlabelled": "with no known outcome", "outsider": "of other classes", "relative": "related to training"}
_MOST_COLUMNS = 10  # on the page
_GAP = "missing"


@dataclass(frozen=True, eq=False)
class Participants:
    """The samples of one analysis, such as the training samples."""

    name: str
    traits: pd.DataFrame  # the outcome comes first
    groups: Indices
    follow_up: Survival | None
    cohorts: np.ndarray | None

    def take(self, rows: Mask, name: str) -> "Participants":
        return Participants(
            name, self.traits[rows], self.groups[rows], self.follow_up and self.follow_up.take(rows), None
        )


def of_run(roster: Roster, asked: Reporting) -> Iterator[Block]:
    outcome, follow_up, parts = roster.truth.outcome, roster.truth.follow_up, []
    for name, kind in (("Training", "train"), ("Holdout", "holdout")):
        if len(rows := np.flatnonzero(roster.sets == kind)):
            table = _traits(outcome, roster.target.take(rows), roster.dataset, rows, roster.covariates, asked)
            cohorts = np.array(roster.cohorts.names)[roster.cohorts.numbers[rows]]
            parts.append(Participants(name, table, roster.groups[rows], follow_up and follow_up.take(rows), cohorts))
    return _blocks(outcome, parts, roster.dropped | _left_out(roster.sets))


def of_validation(outcome: Outcome, evaluations: Sequence[Evaluation], sets: Sequence[str]) -> Iterator[Block]:
    parts = [
        Participants(
            one.name,
            _traits(outcome, one.task.target, one.dataset, one.rows, one.covariates, one.reporting),
            one.design.groups,
            one.follow_up,
            one.cohorts,
        )
        for one in evaluations
    ]
    refused = list(sets).count("holdout") - sum(map(len, evaluations))
    return _blocks(outcome, parts, _left_out(sets) | {"in a refused file": refused}) if parts else iter(())


def _left_out(sets: Any) -> dict[str, int]:
    counts = Counter(sets)
    return {reason: counts[kind] for kind, reason in _LEFT_OUT.items()}


def _traits(
    outcome: Outcome, target: Any, dataset: Dataset, rows: Indices, covariates: Sequence[Covariate], asked: Reporting
) -> pd.DataFrame:
    names = [
        *filter(_DEMOGRAPHIC.fullmatch, dataset.sample_annotations),
        *(one.name for one in covariates),
        *asked.subgroups,
    ]
    table, answer = traits(dataset, names, asked).iloc[rows].reset_index(drop=True), outcome.trait(target)
    few = [name for name, its in table.items() if its.dtype == float or its.nunique() <= MOST_LEVELS]
    return pd.concat([answer, table[few].drop(columns=answer.name, errors="ignore")], axis=1)


def _blocks(outcome: Outcome, parts: Sequence[Participants], left_out: Mapping[str, int]) -> Iterator[Block]:
    left_out = {reason: count for reason, count in left_out.items() if count}
    analysed = sum(len(part.groups) for part in parts)
    read, reasons = analysed + sum(left_out.values()), [f"{count:,} {reason}" for reason, count in left_out.items()]
    yield Heading("Participants")
    if left_out:
        yield Method(f"Of {counted(read, 'sample')} read, {analysed:,} were analysed, leaving out {and_list(reasons)}.")
    steps = {"Read": read, **{f"Left out: {reason}": count for reason, count in left_out.items()}, "Analysed": analysed}
    steps |= {f"Analysed: {part.name}": len(part.groups) for part in parts}
    yield Table(
        "flow",
        "",
        [{"Step": step, "Samples": number(count)} for step, count in steps.items()],
        saved=True,
        on_page=False,
    )
    if left_out or len(parts) > 1:
        yield Picture("flow", lambda: _flow(read, reasons, parts))

    by_cohort, by_outcome = [], []
    for part in parts:
        prefix, answers = f"{part.name}: " if len(parts) > 1 else "", part.traits.iloc[:, 0]
        cohorts = list(dict.fromkeys(() if part.cohorts is None else part.cohorts.tolist()))
        by_cohort += [part, *(part.take(part.cohorts == name, prefix + name) for name in cohorts if len(cohorts) > 1)]
        if answers.dtype != float and part.traits.shape[1] > 1:
            by_outcome += [
                part.take((answers == name).to_numpy(), prefix + name)
                for name in answers.dropna().unique().sort_values()
            ]
    caption = "Numbers are medians with their quartiles, and categories are counts with their share of the samples."
    if parts[0].follow_up:
        caption += " The median follow-up is the reverse Kaplan-Meier estimate."
    # Without more to tell, the opening of the page has said it all.
    tells_more = len(by_cohort) > 1 or parts[0].traits.shape[1] > 1 or parts[0].follow_up is not None
    for name, title, columns, rows in (
        ("participants", f"The samples that were analysed. {caption}", by_cohort, _rows(outcome, by_cohort, 0)),
        ("participants-by-outcome", "The same samples, by their outcome.", by_outcome, _rows(outcome, by_outcome, 1)),
    ):
        yield Table(name, title, rows, saved=True, on_page=tells_more and len(columns) <= _MOST_COLUMNS, sortable=False)
        if len(columns) > _MOST_COLUMNS:
            yield Paragraph(f"`tables/{name}.csv` has {len(columns)} columns, too many for this page.")


def _rows(outcome: Outcome, parts: Sequence[Participants], first_trait: int) -> Iterator[Row]:
    """The classic table 1: a column for each part, and a row for each number or category."""
    cells: dict[str, dict[str, dict[str, str]]] = {}  # by trait, row and column
    for part in parts:
        described = {"Samples": {"": f"{len(part.groups):,}"}}
        if any(len(set(one.groups.tolist())) < len(one.groups) for one in parts):
            described["Patients or groups"] = {"": f"{len(set(part.groups.tolist())):,}"}
        if part.follow_up and outcome.follow_up and not first_trait and part.follow_up.known.any():
            known = part.follow_up.take(part.follow_up.known)
            median = kaplan_meier(Survival(known.times, ~known.events)).median()[0]
            described[f"Median follow-up, {outcome.follow_up.unit or 'as in the sheet'}"] = {"": median_text(median)}
        described |= {str(name): _described(values) for name, values in part.traits.iloc[:, first_trait:].items()}
        for trait, texts in described.items():
            for row, text in texts.items():
                cells.setdefault(trait, {}).setdefault(row, {})[part.name] = text
    for trait, rows in cells.items():
        for row in sorted(rows, key=lambda row: row == _GAP):
            blank = "0" if row else ""
            texts = {part.name: rows[row].get(part.name, blank) for part in parts}
            yield {
                "Characteristic": f"{trait}: {row}" if row else trait,
                **{name: Cell(text, unbroken=True) for name, text in texts.items()},
            }


def _described(values: pd.Series) -> dict[str, str]:
    counts, texts = {_GAP: int(values.isna().sum())} if values.hasnans else {}, {}
    if values.dtype != float:
        counts = values.value_counts(sort=False).to_dict() | counts
    elif values.count():
        texts[""] = "{} ({} to {})".format(*map(rounded, values.quantile([0.5, 0.25, 0.75])))
    return texts | {name: f"{count:,} ({count / len(values):.0%})" if count else "0" for name, count in counts.items()}


def _flow(read: int, reasons: Sequence[str], parts: Sequence[Participants]) -> Flow:
    lines = []
    for part in parts:
        answers = part.traits.iloc[:, 0]
        counts = {} if answers.dtype == float else answers.value_counts(sort=False).to_dict()
        lines.append(f"{part.name}: {counted(len(answers), 'sample')}")
        if 0 < len(counts) <= 4:
            lines.append(f"({', '.join(f'{name} {count:,}' for name, count in counts.items())})")
    boxes = [
        Box(f"{counted(read, 'sample')} read", right=[Box("Left out", reasons)] if reasons else []),
        Box(f"{sum(len(part.groups) for part in parts):,} analysed", lines, "result"),
    ]
    return Flow("The flow of samples", "The counts are in `tables/flow.csv`.", boxes)
