"""From a reader's rows to a Grid. NumPy parses whole blocks of lines; a block that it refuses is read cell by cell."""

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby, islice
from typing import Any

import numpy as np

from annlang.data.grid import Grid
from annlang.data.header import Line, extent, find_header, first_line_as_header, split
from annlang.data.numbers import MISSING, Notation, notation_of, number_text
from annlang.plugin import Floats, Mistake, Row, Table, check_size, counted
from annlang.plugin.matrices import blocks

MOST_TEXT_CELLS = 10_000_000

_BLOCK = 500_000  # characters
_SAMPLED = 1000  # cells of a block that show how numbers are written
_NOTE = "#!"  # how a comment starts, and the last line of a table cut from a GEO file
_FEW = 4  # lines that are not worth halving again
_COUNT = re.compile(r"[0-9]{1,18}")
_DIGIT_COMMA = re.compile(r",(?<=\d,)\d")
_QUOTED_COMMA = re.compile(r'" *[-+]?[\d.]+,\d')
# While NumPy parses, each spelling of a missing value has a number beyond any measurement. So a column that turns out
# to be of text gets its `None` or `-` back, wherever its first other word stood.
_STAND_INS = tuple(f"+{code}.e30" for code in range(11, 19))


def parse(table: Table, place: str, is_known: Callable[[str], bool], as_text: bool) -> Grid:
    """The table's cells. `as_text` keeps the spelling of every cell, as a sample sheet needs."""
    rows = iter(table.content)
    lines = _lines(rows, table.separator)
    is_fixed = table.layout or table.text_columns or table.rows
    top = (
        first_line_as_header(lines, table.separator)
        if is_fixed
        else find_header(lines, table.separator, place, is_known)
    )
    parser = _Parser(place, top.names, table.separator, "row" if table.part else "line", as_text)
    for has_numbers, run in groupby(chain(top.body, rows), lambda row: not as_text and _has_numbers(row[1])):
        if has_numbers:
            parser.add_cells(run)
        else:
            for block in _blocks(_lines(run, table.separator)):
                parser.add(block)
    numbers = parser.finished()
    remarks = (*top.remarks, *parser.remarks())
    return Grid(place, top.names, numbers, dict(parser.text), parser.lines, parser.line_word, top.headless, remarks)


def cell_text(cell: Any) -> str:
    return number_text(cell) if isinstance(cell, float) else "" if cell is None else str(cell)


def _has_numbers(row: str | Sequence[Any]) -> bool:
    """Whether a row has numbers that need no parsing, as those of a worksheet."""
    return not isinstance(row, str) and float in map(type, row)


def _lines(rows: Iterable[Row], separator: str) -> Iterator[Line]:
    """The rows that are not empty, each as one line of text."""
    filled = re.compile(rf'[^\s"\x1a{re.escape(separator)}]')
    awkward = re.compile(rf'["\r\n{re.escape(separator)}]')

    def quoted(cell: Any) -> str:
        text = cell_text(cell)
        return '"' + " ".join(text.replace('"', '""').splitlines()) + '"' if awkward.search(text) else text

    for number, row in rows:
        line = row if isinstance(row, str) else separator.join(map(quoted, row))
        if filled.search(line):
            yield number, line


def _blocks(lines: Iterator[Line]) -> Iterator[list[Line]]:
    block, size = [], 0
    for line in lines:
        block.append(line)
        size += len(line[1])
        if size > _BLOCK and len(block) > _FEW:
            yield block
            block, size = [], 0
    if block:
        yield block


class _Parser:
    """Gathers the cells. What it learns from the lines that it reads slowly lets it read later ones fast."""

    def __init__(self, place: str, names: list[str], separator: str, line_word: str, as_text: bool) -> None:
        self.place, self.names, self.separator, self.line_word = place, names, separator, line_word
        self.as_text = as_text
        self.numbers = bytearray()  # grows in place, where a list of arrays would need twice the memory to join
        self.text: dict[int, dict[int, str]] = defaultdict(dict)
        self.lines: list[int] = []
        self._notation: Notation | None = None
        self._text_columns = set(range(len(names) if as_text else min(1, len(names))))
        self._are_counts = True  # NumPy parses whole numbers a third faster if it is told so
        self._stand_ins: dict[str, str] = {}
        self._notes: list[Line] = []  # lines with only a phrase in them, which may stand below the table
        self._padded: list[int] = []

    def add(self, block: list[Line]) -> None:
        check_size(self.place, len(self.lines) + len(block), len(self.names))
        self._notation = self._notation or self._find_notation([line for _, line in block])
        self._add(block)
        self._check_text()

    def add_cells(self, rows: Iterable[Row]) -> None:
        width, notation = len(self.names), self._notation or Notation()
        for number, row in rows:
            if len(row) < width or any(cell not in ("", None) for cell in row[width:]):
                self.add(list(_lines([(number, row)], self.separator)))
                continue
            check_size(self.place, len(self.lines) + 1, width)
            values: list[Any] = list(row[:width])
            for column in [column for column, cell in enumerate(values) if type(cell) is not float]:
                text = " ".join(cell_text(values[column]).splitlines()).strip()
                values[column] = notation.number(text)
                if text and (column in self._text_columns or math.isnan(values[column])):
                    self.text[column][len(self.lines)] = text
            self._append([number], np.array(values))
        self._check_text()

    def finished(self) -> Floats:
        """The numbers, with NaN for the stand-ins."""
        numbers = np.frombuffer(self.numbers).reshape(len(self.lines), len(self.names))
        for missing, stand_in in self._stand_ins.items():
            for column in self._text_columns:
                rows = np.flatnonzero(numbers[:, column] == float(stand_in)).tolist()
                self.text[column].update(dict.fromkeys(rows, missing.strip('" ')))
            for part in blocks(*numbers.shape):
                np.putmask(numbers[part], numbers[part] == float(stand_in), np.nan)
        return numbers

    def _check_text(self) -> None:
        if sum(map(len, self.text.values())) > MOST_TEXT_CELLS:
            message = f"{self.place} has more than {MOST_TEXT_CELLS:,} cells of text, which is the limit."
            raise Mistake(
                message, "Remove the columns of text that are not needed. Values go in the data, not the sheet."
            )

    def remarks(self) -> Iterator[str]:
        if self._notation and self._notation.decimal == ",":
            yield f"The commas in the numbers of {self.place} are read as decimal points."
        if self._notation and self._notation.thousands:
            yield f"`{self._notation.thousands}` in the numbers of {self.place} is read as a separator of thousands."
        if self._notes:
            yield f"Skipped {counted(len(self._notes), 'line')} of notes in {self.place}."
        if self._padded:
            yield f"{self.place}, {self.line_word} {self._padded[0]}: the row is short, so its last cells are blank."

    def _find_notation(self, lines: list[str]) -> Notation | None:
        marks = '."' if self.separator == "," else ".,"
        if not any(line.rfind(mark) > line.find(self.separator) for line in lines for mark in marks):
            return None
        comma = _QUOTED_COMMA if self.separator == "," else _DIGIT_COMMA
        most = 1 + _SAMPLED // max(1, len(self.names))
        telling = list(islice(filter(comma.search, lines), most))
        telling += [line for line in lines[:: 1 + len(lines) // most] if line not in telling]
        rows = [split(line, self.separator)[1:_SAMPLED] for line in telling]
        try:
            return notation_of(rows, self.separator, self.place)
        except Mistake:
            if self.as_text:
                return Notation()
            raise

    def _add(self, block: list[Line]) -> None:
        try:
            self._add_fast(block)
        except ValueError as error:
            if isinstance(error.__cause__, KeyboardInterrupt):  # NumPy wraps whatever stops a converter
                raise error.__cause__ from None
            if len(block) <= _FEW:
                self._add_slowly(block)
            else:
                self._add(block[: len(block) // 2])
                self._add(block[len(block) // 2 :])

    def _add_fast(self, block: list[Line]) -> None:
        notation, mark = self._notation or Notation(), self.separator
        if self.as_text or notation.thousands or notation.decimal == mark or any(line[0] in _NOTE for _, line in block):
            raise ValueError
        lines = [line for _, line in block]
        if notation.decimal == ",":
            lines = [_swapped(line) for line in lines]
        for missing, stand_in in self._stand_ins.items():
            lines = _replaced(lines, missing, stand_in, mark)
        texts: dict[int, list[str]] = {column: [] for column in self._text_columns}
        keepers: dict[int | str, Callable[[str], float]] = {column: partial(_keep, texts[column]) for column in texts}
        kind = np.int64 if self._are_counts and not self._notation else np.float64
        with warnings.catch_warnings(action="error"):  # older NumPy cuts a fraction off with only a warning
            parsed = np.loadtxt(lines, kind, delimiter=mark, quotechar='"', comments=None, converters=keepers, ndmin=2)
        numbers = parsed.astype(np.float64, copy=False)
        if numbers.shape != (len(block), len(self.names)):
            raise ValueError
        for column, cells in texts.items():
            joined = "\n".join(cells)
            for missing, stand_in in reversed(self._stand_ins.items()):
                joined = joined.replace(stand_in, missing.strip('"'))
            cells = [cell.strip() for cell in (_swapped(joined) if notation.decimal == "," else joined).split("\n")]
            values = {cell: notation.number(cell) for cell in set(cells)}
            numbers[:, column] = list(map(values.__getitem__, cells))
            self.text[column].update(enumerate(cells, len(self.lines)))
        self._append([number for number, _ in block], numbers)

    def _add_slowly(self, block: list[Line]) -> None:
        notation = self._notation or Notation()
        for number, line in block:
            raw = self._cells(number, line)
            if raw is None:
                continue
            cells = [cell.strip() for cell in raw]
            numbers = list(map(notation.number, cells))
            others = [column for column, value in enumerate(numbers) if math.isnan(value)]
            words = {column for column in others if cells[column].lower() not in MISSING}
            if len(words) <= max(50, len(cells) / 2) and len(others) < len(cells):  # not a row of labels
                self._text_columns |= words
            kept = words | self._text_columns
            self._are_counts &= all(_COUNT.fullmatch(cell) for column, cell in enumerate(cells) if column not in kept)
            for missing in {raw[column] for column in others if column not in kept}:
                self._learn(f'"{missing}"' if f'"{missing}"' in line else missing)
            for column in kept.union(column for column in others if cells[column]):
                self.text[column][len(self.lines)] = cells[column]
            self._append([number], np.array(numbers))

    def _learn(self, missing: str) -> None:
        is_new = missing not in self._stand_ins and missing.strip('" ').lower() != "nan"
        if is_new and len(self._stand_ins) < len(_STAND_INS):
            self._stand_ins[missing] = _STAND_INS[len(self._stand_ins)]

    def _cells(self, number: int, line: str) -> list[str] | None:
        """As many cells as the header has, or None for a line that is no row."""
        cells, width = split(line, self.separator), len(self.names)
        filled = extent(cells)
        if width > 1 and filled == 1 and (line[0] in _NOTE or (len(cells[0].split()) > 2 and len(cells) < width)):
            self._notes.append((number, line))
            return None
        if [cell.strip() for cell in cells[:width]] == self.names:  # files put end to end repeat their header
            return None
        if len(cells) < width and self.as_text:
            self._padded.append(number)
        elif len(cells) < width or filled > width:
            raise Mistake(
                f"{self.place}, {self.line_word} {number}: the row has {counted(len(cells), 'cell')}, "
                f"but the table has {counted(width, 'column')}.",
                "Correct the row, or fetch the file again if it was cut short.",
            )
        return (cells + [""] * width)[:width]

    def _append(self, lines: list[int], numbers: Floats) -> None:
        self.lines += lines
        self.numbers += numbers.reshape(-1).data


def _keep(cells: list[str], cell: str) -> float:
    cells.append(cell)
    return 0


def _replaced(lines: list[str], missing: str, stand_in: str, separator: str) -> list[str]:
    """The lines with a stand-in for each cell that is `missing`. Both ways avoid stopping at every separator."""
    if missing:
        cell, mark = re.escape(missing), re.escape(separator)
        return list(map(partial(re.compile(f"{cell}(?<={mark}{cell})(?={mark}|$)").sub, stand_in), lines))

    def filled(line: str) -> str:
        parts = f"{line}{separator}.".split(separator * 2)  # the ending lets a blank last cell be found too
        # In a run of blank cells, every second one is left at the start of a part.
        parts = [part if part and part[0] != separator else stand_in + part for part in parts]
        return f"{separator}{stand_in}{separator}".join(parts)[:-2]

    return list(map(filled, lines))


def _swapped(text: str) -> str:
    return text.replace(".", "\0").replace(",", ".").replace("\0", ",")
