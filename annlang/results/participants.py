"""Who took part: the flow from samples read to samples analysed, and their characteristics."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from annlang.blocks import Block, Heading, Method, Paragraph, Picture, Row, Table, number
from annlang.blocks.charts import Box, Flow
from annlang.blocks.wording import and_list, median_text, rounded, sentences
from annlang.language.plan import Reporting
from annlang.language.target_words import FollowUp
from annlang.plugin import Dataset, Indices, Mask, Survival, counted
from annlang.reading.covariates import MOST_LEVELS, Covariate
from annlang.samples.assignment import Roster
from annlang.samples.traits import traits
from annlang.stats.survival import kaplan_meier
from annlang.targets.evaluation import Evaluation
from annlang.targets.outcome import Outcome

_DEMOGRAPHIC = re.compile(r"age([ _.(].*)?|sex|gender", re.IGNORECASE)  # REMARK asks for these in any study
_ANALYSED = {"train": "Training", "holdout": "Holdout"}
_LEFT_OUT = {
    "unlabelled": "with no known outcome",
    "outsider": "of other classes",
    "relative": "related to training",
    "training": "that the model had learnt from",
}
_MOST_COLUMNS = 10  # on the page
_GAP = "no value"


@dataclass(frozen=True, eq=False)
class Participants:
    """The samples of one analysis, such as the training samples, or a part of those."""

    traits: pd.DataFrame  # the outcome comes first
    groups: Indices
    follow_up: Survival | None
    cohorts: np.ndarray

    def take(self, rows: Mask) -> "Participants":
        follow_up = self.follow_up and self.follow_up.take(rows)
        return Participants(self.traits[rows], self.groups[rows], follow_up, self.cohorts[rows])


def of_run(roster: Roster, asked: Reporting) -> Iterator[Block]:
    outcome, cohorts = roster.truth.outcome, np.array(roster.cohorts.names)[roster.cohorts.numbers]
    table = _traits(outcome.trait(roster.target), roster.dataset, np.arange(len(cohorts)), roster.covariates, asked)
    everyone = Participants(table, roster.groups, roster.truth.follow_up, cohorts)
    parts = {name: everyone.take(roster.sets == kind) for kind, name in _ANALYSED.items() if kind in roster.sets}
    return _blocks(outcome, parts, roster.dropped | _left_out(roster.sets.tolist()))


def of_validation(outcome: Outcome, evaluations: Sequence[Evaluation], sets: Iterable[str]) -> Iterator[Block]:
    parts, sets = {}, list(sets)
    for one in evaluations:
        table = _traits(outcome.trait(one.task.target), one.dataset, one.rows, one.covariates, one.reporting)
        parts[one.name] = Participants(table, one.design.groups, one.follow_up, np.full(len(one), ""))
    refused = sets.count("holdout") - sum(map(len, evaluations))
    return _blocks(outcome, parts, _left_out(sets) | {"in a refused file": refused}) if parts else iter(())


def _left_out(sets: list[str]) -> dict[str, int]:
    return {reason: sets.count(kind) for kind, reason in _LEFT_OUT.items()}


def _traits(
    answers: pd.Series, dataset: Dataset, rows: Indices, covariates: Sequence[Covariate], asked: Reporting
) -> pd.DataFrame:
    demographic = filter(_DEMOGRAPHIC.fullmatch, dataset.sample_annotations)
    table = traits(dataset, [*demographic, *(one.name for one in covariates), *asked.subgroups], asked).iloc[rows]
    few = [name for name, its in table.items() if its.count() and (its.dtype == float or its.nunique() <= MOST_LEVELS)]
    return pd.concat([answers, table[[name for name in few if name != answers.name]].reset_index(drop=True)], axis=1)


def _blocks(outcome: Outcome, parts: Mapping[str, Participants], left_out: Mapping[str, int]) -> Iterator[Block]:
    yield Heading("Participants")
    # Without more to tell than the classes' sizes, the rest of the page has said it all.
    on_page = any(one.traits.shape[1] > 1 or one.follow_up or len(set(one.cohorts)) > 1 for one in parts.values())
    yield from _flow_blocks(parts, {reason: count for reason, count in left_out.items() if count}, on_page)
    by_cohort, by_outcome = dict[str, Participants](), dict[str, Participants]()
    for name, part in parts.items():
        prefix, answers = f"{name}: " if len(parts) > 1 else "", part.traits.iloc[:, 0]
        cohorts = list(filter(None, dict.fromkeys(part.cohorts.tolist())))
        if len(cohorts) != 1:
            by_cohort[name if prefix else "All samples"] = part
        by_cohort |= {prefix + cohort: part.take(part.cohorts == cohort) for cohort in cohorts}
        if answers.dtype != float and part.traits.shape[1] > 1:
            kinds = answers.unique().sort_values()
            by_outcome |= {prefix + kind: part.take((answers == kind).to_numpy()) for kind in kinds}
    caption = sentences(
        "The samples that were analysed. Numbers are medians with their quartiles. Categories are counts, with their",
        "share of the samples that have a value.",
        "The median follow-up is the reverse Kaplan-Meier estimate." if outcome.follow_up else "",
    )
    tables = {
        "participants": (caption, by_cohort, _rows(by_cohort, outcome.follow_up, 0)),
        "participants-by-outcome": ("The same samples, by their outcome.", by_outcome, _rows(by_outcome, None, 1)),
    }
    for name, (caption, columns, rows) in tables.items():
        fits = len(columns) <= _MOST_COLUMNS
        yield Table(name, caption, rows, saved=True, on_page=on_page and fits, sortable=False)
        if not fits:
            yield Paragraph(f"`tables/{name}.csv` has {len(columns)} columns, too many for this page.")


def _flow_blocks(parts: Mapping[str, Participants], left_out: Mapping[str, int], drawn: bool) -> Iterator[Block]:
    sizes = {name: len(part.groups) for name, part in parts.items()}
    analysed, reasons = sum(sizes.values()), [f"{count:,} {reason}" for reason, count in left_out.items()]
    read = analysed + sum(left_out.values())
    steps = {"Read": read, **{f"Left out: {reason}": count for reason, count in left_out.items()}}
    steps |= {"Analysed": analysed, **{f"Analysed: {name}": size for name, size in sizes.items()}}
    rows: list[Row] = [{"Step": step, "Samples": number(count)} for step, count in steps.items()]
    yield Table("flow", "", rows, saved=True, on_page=False)
    if left_out:
        yield Method(f"Of {counted(read, 'sample')} read, {analysed:,} were analysed, leaving out {and_list(reasons)}.")
    if drawn and (left_out or len(parts) > 1):
        boxes = [
            Box(f"{counted(read, 'sample')} read", right=[Box("Left out", reasons)] if reasons else []),
            Box(f"{analysed:,} analysed", [f"{name}: {size:,}" for name, size in sizes.items()], "result"),
        ]
        yield Picture("flow", lambda: Flow("The flow of samples", "The counts are in `tables/flow.csv`.", boxes))


def _rows(parts: Mapping[str, Participants], named: FollowUp | None, first_trait: int) -> Iterator[Row]:
    """The classic table 1: a column for each part, and a row for each number or category."""
    cells: dict[str, dict[str, dict[str, str]]] = {}  # by trait, row and column
    for column, part in parts.items():
        described = {"Samples": {"": f"{len(part.groups):,}"}}
        if any(len(np.unique(one.groups)) < len(one.groups) for one in parts.values()):
            described["Patients or groups"] = {"": f"{len(np.unique(part.groups)):,}"}
        if named and part.follow_up and part.follow_up.known.any():
            known = part.follow_up.take(part.follow_up.known)
            median = kaplan_meier(Survival(known.times, ~known.events)).median()[0]
            described[f"Median follow-up ({named.unit or named.time})"] = {"": median_text(median)}
        described |= {str(name): _described(values) for name, values in part.traits.iloc[:, first_trait:].items()}
        for trait, texts in described.items():
            for row, text in texts.items():
                cells.setdefault(trait, {}).setdefault(row, {})[column] = text
    for trait, rows in cells.items():
        for row in sorted(rows, key=lambda row: row == _GAP):
            texts = {column: rows[row].get(column, "0" if row else "") for column in parts}
            yield {"Characteristic": f"{trait}: {row}" if row else trait, **texts}


def _described(values: pd.Series) -> dict[str, str]:
    gaps, known = {_GAP: f"{values.isna().sum():,}"} if values.hasnans else {}, values.count()
    if not known:
        return gaps
    if values.dtype == float:
        return {"": "{} ({} to {})".format(*map(rounded, values.quantile([0.5, 0.25, 0.75]))), **gaps}
    return {name: f"{count:,} ({count / known:.0%})" for name, count in values.value_counts(sort=False).items()} | gaps
