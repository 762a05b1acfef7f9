"""Reading a table as text: a sample sheet, any of whose columns may hold the ids, or a table about genes."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from annlang.plugin import Mistake, Reader, ReadOptions
from annlang.reading.header import find_header
from annlang.reading.inputs import Input, open_input
from annlang.reading.numbers import MISSING, Notation, cell_text, find_notation, is_number
from annlang.reading.parsing import frame_grid, text_rows
from annlang.reading.sample_ids import made_unique

UNNAMED = "row names"
_GUARD = re.compile(r"^'(?=\s*[=+\-@])")  # the apostrophe that keeps a spreadsheet from running text as a formula


@dataclass(frozen=True, eq=False)
class Sheet:
    columns: Mapping[str, tuple[str, ...]]
    place: str
    files: tuple[Path, ...] = ()
    remarks: tuple[str, ...] = ()
    headless: bool = False
    by_position: bool = False  # it has no ids, and lists the samples in the data's order
    is_frame: bool = False

    @property
    def length(self) -> int:
        return len(next(iter(self.columns.values()), ()))


def read_sheets(labels: Any, readers: Sequence[Reader], data_place: str = "") -> list[Sheet]:
    """The sheet, or each worksheet that could be it."""
    if labels is None:
        return []
    whole = open_input(labels, readers, ReadOptions(), "labels")
    parts = [part for part in whole.parts() if part.place != data_place] or [whole]
    if len(parts) == 1:
        return [read_sheet(parts[0])]
    sheets = []
    for part in parts:
        with suppress(Mistake):  # a cover page or a chart's cells need not be a table
            sheets.append(read_sheet(part))
    if not sheets:
        raise Mistake(f"No worksheet of {whole.name} is a table.", "Give the sheet a header, and each sample a row.")
    return [sheet for sheet in sheets if not _is_of_values(sheet)] or sheets


def _is_of_values(sheet: Sheet) -> bool:
    """Whether it is so wide and so full of numbers that it can only be another worksheet of data."""
    return sum(is_number(cells[-1]) for cells in sheet.columns.values() if cells) > max(50, 0.9 * len(sheet.columns))


def read_sheet(source: Input) -> Sheet:
    """A file of values serves too, with what it says about its samples."""
    table = source.table
    if dataset := source.whole_dataset():
        return Sheet({"sample": dataset.samples, **dataset.sample_annotations}, source.place, source.files)
    if table.layout:
        header = find_header(source)
        places = [place for place in table.layout.value_columns if place < len(header.names)]
        samples = tuple(header.names[place] for place in places)
        notes = {row[0]: tuple(row[place] for place in places) for row in header.notes}
        return Sheet({"sample": samples} | source.annotations(notes, samples), source.place, source.files)
    names, columns, headless, remarks = text_columns(source)
    used = [place for place, name in enumerate(names) if name or any(columns[place])]
    headings = [_GUARD.sub("", names[x]) or (f"column {x + 1}" if x != used[0] else UNNAMED) for x in used]
    notation = Notation()
    with suppress(Mistake):  # where the numbers are ambiguous they stay as written, and a study that uses them refuses
        notation = find_notation((cells[:1000] for cells in columns), table.separator, source.place) or notation
    return Sheet(
        dict(zip(made_unique(headings), (_with_points(columns[place], notation) for place in used), strict=True)),
        source.place,
        source.files,
        (*remarks, *notation.remarks(source.place), *([] if table.part else table.remarks)),
        headless,
        table.by_position,
        source.is_frame,
    )


def text_columns(source: Input) -> tuple[list[str], list[Sequence[str]], bool, list[str]]:
    """A table's headings, its columns as they were written, whether it has no header, and remarks."""
    if source.is_frame:
        grid = frame_grid(source)
        return grid.names, list(map(grid.column, range(len(grid.names)))), False, []
    header = find_header(source)
    rows, remarks = text_rows(header)
    columns: list[Sequence[str]] = list(zip(*(cells for _, cells in rows), strict=True)) or [()] * len(header.names)
    return header.names, columns, header.headless, remarks


def _with_points(cells: Sequence[str], notation: Notation) -> tuple[str, ...]:
    """A column of numbers gets decimal points, and loses its separators of thousands. Any other stays as written."""
    cells = [_GUARD.sub("", cell) if cell.startswith("'") else cell for cell in cells]
    if notation == Notation():
        return tuple(cells)
    numbers = Notation(notation.decimal, "." if notation.decimal == "," else ",").numbers(cells)
    is_numeric = all(cell.casefold() in MISSING for cell in np.array(cells, object)[np.isnan(numbers)])
    marks = ",." if is_numeric else ","
    return tuple(
        cell_text(float(number)) if not np.isnan(number) and any(mark in cell for mark in marks) else cell
        for cell, number in zip(cells, numbers, strict=True)
    )
