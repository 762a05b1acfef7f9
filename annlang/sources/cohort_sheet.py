"""One sample sheet for several cohorts, whose ids may collide."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from annlang.data import load_data
from annlang.plugin import DataFile, Dataset, Mistake, Reader, ReadOptions, Table, listing
from annlang.sources.cohort_samples import COHORT, stacked_columns
from annlang.sources.numbering import merely_numbered
from annlang.sources.plain_tables import PlainSheet

_OFFERED = "name_prefix"  # the column that data without a sheet is offered as its classes
_COHORT_COLUMNS = frozenset({"study", "dataset", "data set", "series", "site", "centre", "center", "source", "batch"})


def with_sheet(
    cohorts: Mapping[str, Dataset],
    with_own: Collection[str],
    sheet: PlainSheet,
    labels_id: str | None,
    label_column: str | None,
    named: Collection[str],
) -> tuple[dict[str, Dataset], list[str]]:
    """The cohorts with the columns of the study's sheet, and remarks. Those in `with_own` have a sheet already."""
    hints: dict[str, Any] = {"labels_id": labels_id, "label_column": label_column, "annotation_columns": named}
    rows, rows_of = _rows_by_cohort(sheet, cohorts)
    cohorts = {name: _without_offer(own, label_column) for name, own in cohorts.items()}
    joined, remarks, rest = {}, [], {}
    for name, own in cohorts.items():
        if places := rows_of.get(name.casefold()):
            found = load_data(_samples_only(own), **_part(sheet, rows, places), **hints)
            joined[name] = _labelled(own, found, range(len(own.samples)), name in with_own)
            remarks += [f"{name}: {remark}" for remark in found.remarks]
        elif _is_served(own, name in with_own, sheet, label_column):
            rest[name] = own
    if rest:
        places = [place for key, own in rows_of.items() if key not in map(str.casefold, joined) for place in own]
        if joined and not places:
            remarks.append(f"Not in the sheet's column of cohorts, so unlabelled: {listing(list(rest))}.")
        else:
            source = (
                _part(sheet, rows, sorted(places)) if joined else {"readers": sheet.readers, "labels": sheet.source}
            )
            samples, rows_in = _for_one_sheet(rest, sheet)
            found = load_data(samples, **source, **hints)
            joined |= {name: _labelled(own, found, rows_in[name], name in with_own) for name, own in rest.items()}
            remarks += found.remarks
    if not joined:
        remarks.append("The study's sheet is not used: each cohort has its own classes, and no sample in it.")
    return cohorts | joined, remarks


def _without_offer(dataset: Dataset, label_column: str | None) -> Dataset:
    if label_column == _OFFERED:
        return dataset
    columns = {name: cells for name, cells in dataset.sample_annotations.items() if name != _OFFERED}
    return replace(dataset, sample_annotations=columns, remarks=tuple(x for x in dataset.remarks if _OFFERED not in x))


def _is_served(dataset: Dataset, has_sheet: bool, sheet: PlainSheet, label_column: str | None) -> bool:
    """A cohort with classes of its own takes from the study's sheet only if that surely names its samples."""
    named = {sample for sample in dataset.samples if sample.casefold() in sheet.cells}
    if has_sheet:
        return bool(named - merely_numbered([dataset.samples, dataset.samples]))
    return bool(named) or (label_column or "").casefold() not in map(str.casefold, dataset.sample_annotations)


def _rows_by_cohort(sheet: PlainSheet, names: Collection[str]) -> tuple[list[list[str]], dict[str, list[int]]]:
    """The sheet's rows, and their places by the cohort that they name. There are none if no column names cohorts."""
    wanted = set(map(str.casefold, names))
    columns = [(rows, place) for rows in sheet.parts for place in range(len(rows[0]))]

    def merit(column: tuple[list[list[str]], int]) -> tuple[int, bool]:
        rows, place = column
        return len(wanted & {row[place].casefold() for row in rows[1:]}), rows[0][place].casefold() == COHORT

    rows_of: dict[str, list[int]] = {}
    if not columns:
        return [], rows_of
    rows, place = best = max(columns, key=merit)
    count, is_called = merit(best)
    # Cohorts called A and B must not be taken for classes that are called so too.
    if count and (is_called or (count == len(wanted) and rows[0][place].casefold() in _COHORT_COLUMNS)):
        for number, row in enumerate(rows[1:], 1):
            rows_of.setdefault(row[place].casefold(), []).append(number)
    # Rows that name no cohort, or call it by a second name, could be anyone's.
    return rows, {} if "" in rows_of else rows_of


@dataclass(frozen=True)
class _ReadAlready(Reader):
    name = "a table"
    rows: Sequence[Sequence[str]]

    def recognises(self, file: DataFile) -> bool:
        return True

    def read(self, file: DataFile, options: ReadOptions) -> Table:
        return Table(list(enumerate(self.rows, 1)))


def _part(sheet: PlainSheet, rows: list[list[str]], places: Sequence[int]) -> dict[str, Any]:
    """Some rows of the sheet, as arguments for `load_data`."""
    if isinstance(sheet.source, Path):
        return {"readers": [_ReadAlready([rows[place] for place in (0, *places)])], "labels": sheet.source}
    return {"readers": sheet.readers, "labels": sheet.source.iloc[[place - 1 for place in places]]}


def _samples_only(dataset: Dataset) -> Dataset:
    return Dataset(np.empty((len(dataset.samples), 0)), dataset.samples, (), dataset.sample_annotations)


def _for_one_sheet(cohorts: Mapping[str, Dataset], sheet: PlainSheet) -> tuple[Dataset, dict[str, list[int]]]:
    """The samples under the ids that the sheet can have, each once; and where those of each cohort are among them."""
    ids = {
        name: [f"{name}:{x}" if f"{name}:{x}".casefold() in sheet.cells else x for x in own.samples]
        for name, own in cohorts.items()
    }
    if doubtful := sorted(merely_numbered(list(ids.values()))):
        raise Mistake(
            f"Several cohorts have samples called {listing(doubtful, 4)}, and the sheet does not say which it means.",
            f"Give the sheet a column `{COHORT}` that says {' or '.join(list(cohorts)[:2])} and so on, "
            "or give each cohort its own `labels`.",
        )
    every = [sample for own in ids.values() for sample in own]
    rows = {sample: row for row, sample in enumerate(every)}
    places = {sample: place for place, sample in enumerate(rows)}
    columns = stacked_columns(list(cohorts.values()))
    columns = {name: tuple(cells[row] for row in rows.values()) for name, cells in columns.items()}
    samples = Dataset(np.empty((len(rows), 0)), tuple(rows), (), columns)
    return samples, {name: [places[sample] for sample in own] for name, own in ids.items()}


def _labelled(dataset: Dataset, found: Dataset, rows: Sequence[int], has_sheet: bool) -> Dataset:
    """A cohort's own sheet comes before the study's, and that before what came with the data."""
    own = {name.casefold(): name for name in dataset.sample_annotations}
    columns = dict(dataset.sample_annotations)
    for name, cells in found.sample_annotations.items():
        cells = tuple(cells[row] for row in rows)
        if any(cells) and not (has_sheet and name.casefold() in own):
            columns[own.get(name.casefold(), name)] = cells
    ids = {found.samples[row]: sample for row, sample in zip(rows, dataset.samples, strict=True)}
    sharing = (tuple(ids[x] for x in together if x in ids) for together in found.sharing_a_row)
    return replace(
        dataset,
        sample_annotations=columns,
        label_column=(dataset.label_column if has_sheet else None) or found.label_column,
        files=(*dataset.files, *found.files),
        sharing_a_row=(*dataset.sharing_a_row, *(together for together in sharing if len(together) > 1)),
    )
