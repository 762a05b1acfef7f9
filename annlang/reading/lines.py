"""A reader's rows as lines of text, and a line's cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from annlang.plugin import Mistake, Row, counted
from annlang.reading.numbers import number_text

Line: TypeAlias = tuple[int, str]
Cells: TypeAlias = list[str]

NOTE = ("#", "!")  # how a comment starts, and the last line of a table cut from a GEO file
MOST_TEXT_CELLS = 10_000_000


def cell_text(cell: Any) -> str:
    return number_text(cell) if isinstance(cell, float) else "" if cell is None else str(cell)


def as_lines(rows: Iterable[Row], separator: str) -> Iterator[Line]:
    """The rows that are not empty, each as one line of text."""
    is_filled = re.compile(rf'[^\s"\x1a{re.escape(separator)}]').search
    awkward = re.compile(rf'["\r\n{re.escape(separator)}]')

    def quoted(cell: Any) -> str:
        text = cell_text(cell)
        return '"' + " ".join(text.replace('"', '""').splitlines()) + '"' if awkward.search(text) else text

    for number, row in rows:
        line = row if isinstance(row, str) else separator.join(map(quoted, row))
        if is_filled(line):
            yield number, line


def split(line: str, separator: str) -> Cells:
    """The cells of a line, stripped. Quotes that do not pair up are left as they are."""
    return list(map(str.strip, unstripped(line, separator)))


def unstripped(line: str, separator: str) -> Cells:
    if '"' in line:
        try:
            cells = next(csv.reader([line.rstrip(" ")], delimiter=separator, skipinitialspace=True))
        except csv.Error:  # a cell longer than the module allows
            return line.split(separator)
        if line.count('"') % 2 == 0 or len(cells) == line.count(separator) + 1:
            return cells
    return line.split(separator)


def extent(cells: Cells) -> int:
    """The number of cells, up to the last that is filled."""
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell), 0)


def check_text_cells(place: str, count: int) -> None:
    if count > MOST_TEXT_CELLS:
        message = f"{place} has more than {MOST_TEXT_CELLS:,} cells of text, which is the limit."
        raise Mistake(message, "Remove the columns of text that are not needed. Values go in the data, not the sheet.")


class Body:
    """The lines below a header. Each has as many cells as the header, or is no row."""

    def __init__(self, place: str, names: Cells, separator: str, line_word: str, may_be_short: bool) -> None:
        self.place, self.names, self.separator, self.line_word = place, names, separator, line_word
        self._may_be_short = may_be_short
        self._notes = self._first_short = 0

    def cells(self, number: int, line: str) -> Cells | None:
        cells, width = split(line, self.separator), len(self.names)
        filled = extent(cells)
        if width > 1 and filled == 1 and (line.startswith(NOTE) or (len(cells[0].split()) > 2 and len(cells) < width)):
            self._notes += 1
            return None
        if cells[:width] == self.names:  # files put end to end repeat their header
            return None
        if len(cells) < width and self._may_be_short:
            self._first_short = self._first_short or number
        elif len(cells) < width or filled > width:
            raise Mistake(
                f"{self.place}, {self.line_word} {number}: the row has {counted(len(cells), 'cell')}, "
                f"but the table has {counted(width, 'column')}.",
                "Correct the row, or fetch the file again if it was cut short.",
            )
        return cells if len(cells) == width else (cells + [""] * width)[:width]

    def remarks(self) -> Iterator[str]:
        if self._notes:
            yield f"Skipped {counted(self._notes, 'line')} of notes in {self.place}."
        if self._first_short:
            yield f"{self.place}, {self.line_word} {self._first_short}: the row is short, so its last cells are blank."
