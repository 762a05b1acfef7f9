"""Reading a sample sheet: columns of text, any of which may hold the ids."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import isnan
from pathlib import Path
from typing import Any

from annlang.plugin import Dataset, Mistake, Reader, ReadOptions, Table
from annlang.reading.frames import anndata_dataset, frame_grid, is_anndata, is_frame
from annlang.reading.header import Top, top_of
from annlang.reading.inputs import Input, open_input
from annlang.reading.lines import Body, Cells, as_lines, check_text_cells
from annlang.reading.notations import find_notation
from annlang.reading.numbers import Notation, is_number, number_text
from annlang.reading.sample_ids import made_unique

UNNAMED = "row names"
_GUARD = re.compile(r"^'(?=\s*[=+\-@])")  # the apostrophe that keeps a spreadsheet from running text as a formula


@dataclass(frozen=True, eq=False)
class Sheet:
    input: Input
    columns: Mapping[str, tuple[str, ...]]
    remarks: tuple[str, ...] = ()
    headless: bool = False

    @property
    def place(self) -> str:
        return self.input.place

    @property
    def files(self) -> tuple[Path, ...]:
        return self.input.files

    @property
    def by_position(self) -> bool:
        return self.input.table.by_position

    @property
    def is_frame(self) -> bool:
        return is_frame(self.input.table.content)

    @property
    def length(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @property
    def is_of_values(self) -> bool:
        """Whether it is so wide and so full of numbers that it can only be another worksheet of data."""
        return sum(is_number(cells[-1]) for cells in self.columns.values() if cells) > max(50, 0.9 * len(self.columns))


def read_sheets(labels: Any, readers: Sequence[Reader], data_place: str = "") -> list[Sheet]:
    """The sheet, or each worksheet that could be it."""
    if labels is None:
        return []
    whole = open_input(labels, readers, ReadOptions(), "labels")
    parts = [part for part in whole.alternatives() if part.place != data_place] or [whole]
    if len(parts) == 1:
        return [read_sheet(parts[0])]
    sheets = []
    for part in parts:
        with suppress(Mistake):  # a cover page or a chart's cells need not be a table
            sheets.append(read_sheet(part))
    if not sheets:
        raise Mistake(f"No worksheet of {whole.name} is a table.", "Give the sheet a header, and each sample a row.")
    return [sheet for sheet in sheets if not sheet.is_of_values] or sheets


def read_sheet(source: Input) -> Sheet:
    table = source.table
    if is_anndata(table.content) or isinstance(table.content, Dataset):
        whole = table.content
        dataset = whole if isinstance(whole, Dataset) else anndata_dataset(whole, None, source.place)
        return Sheet(source, {"sample": dataset.samples, **dataset.sample_annotations})
    if table.layout:
        grid = source.grid()
        places = [place for place in table.layout.value_columns if place < len(grid.names)]
        samples = tuple(grid.names[place] for place in places)
        notes = range(min(table.layout.annotation_rows, len(grid.numbers)))
        columns = {grid.cell(row, 0): tuple(grid.cell(row, place) for place in places) for row in notes}
        columns = {name: without_null(cells, table.null) for name, cells in columns.items()}
        return Sheet(source, {"sample": samples} | columns | keyed_annotations(source, samples))
    top, cells = text_columns(table, source.place)
    used = [place for place, name in enumerate(top.names) if name or any(cells[place])]
    header = [
        _GUARD.sub("", top.names[place]) or (f"column {place + 1}" if place != used[0] else UNNAMED) for place in used
    ]
    notation = _notation(cells, table.separator)
    columns = dict(zip(made_unique(header), (_column(cells[place], notation) for place in used), strict=True))
    remarks = (*top.remarks, *notation.remarks(source.place), *([] if table.part else table.remarks))
    return Sheet(source, columns, remarks, top.headless)


def text_columns(table: Table, place: str) -> tuple[Top, list[Sequence[str]]]:
    """A table's header, and its columns as they were written."""
    if is_frame(table.content):
        grid = frame_grid(table.content, place)
        return Top(grid.names, []), list(map(grid.column, range(len(grid.names))))
    top, rest = top_of(table, place, lambda _: False)
    body = Body(place, top.names, table.separator, "row" if table.part else "line", may_be_short=True)
    rows: list[Cells] = []
    for line in as_lines(rest, table.separator):
        if (cells := body.cells(*line)) is not None:
            rows.append(cells)
            check_text_cells(place, len(rows) * len(cells))
    columns: list[Sequence[str]] = list(zip(*rows, strict=True)) or [()] * len(top.names)
    return replace(top, remarks=(*top.remarks, *body.remarks())), columns


def keyed_annotations(source: Input, samples: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """What the reader knows of these samples from outside the table."""
    annotations = source.table.sample_annotations.items()
    columns = {name: tuple(values.get(sample, "") for sample in samples) for name, values in annotations}
    return {name: without_null(cells, source.table.null) for name, cells in columns.items()}


def without_null(cells: tuple[str, ...], null: Collection[str]) -> tuple[str, ...]:
    return tuple("" if cell in null else cell for cell in cells) if null else cells


def _notation(columns: Sequence[Sequence[str]], separator: str) -> Notation:
    """A sheet's numbers are seldom used, so where they are ambiguous they stay as they were written."""
    rows = enumerate(zip(*(cells[:1000] for cells in columns), strict=True))
    with suppress(Mistake):
        return find_notation([line for _, line in as_lines(rows, separator)], separator, "") or Notation()
    return Notation()


def _column(cells: Sequence[str], notation: Notation) -> tuple[str, ...]:
    """The cells as they were written, but numbers with a decimal point."""
    return tuple(
        number_text(value) if "," in cell and not isnan(value := notation.number(cell)) else _GUARD.sub("", cell)
        for cell in cells
    )
