"""From a reader's rows to a Grid. NumPy parses whole blocks of lines; a block that it refuses is read cell by cell."""

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby, islice, repeat
from operator import itemgetter
from typing import Any

import numpy as np

from annlang.plugin import Floats, Row, Table, check_size
from annlang.plugin.matrices import blocks
from annlang.reading.grid import Grid
from annlang.reading.header import top_of
from annlang.reading.lines import NOTE, Body, Line, as_lines, cell_text, check_text_cells, unstripped
from annlang.reading.notations import find_notation
from annlang.reading.numbers import MISSING, Notation

_BLOCK = 60_000  # cells
_FEW = 4  # lines that are not worth halving again
_COUNT = re.compile(r"[0-9]{1,18}")
# While NumPy parses, each spelling of a missing value has a number beyond any measurement. So a column that turns out
# to be of text gets its `None` or `-` back, wherever its first other word stood.
_STAND_INS = tuple(f"+{code}.e30" for code in range(11, 19))


def parse(table: Table, place: str, is_known: Callable[[str], bool]) -> Grid:
    top, rows = top_of(table, place, is_known)
    body = Body(place, top.names, table.separator, "row" if table.part else "line", may_be_short=False)
    parser = _Parser(body)
    while block := list(islice(rows, _FEW + 1 + _BLOCK // max(1, len(top.names)))):
        check_size(place, len(parser.lines) + len(block), len(top.names))
        parser.add(block)
        check_text_cells(place, sum(map(len, parser.text.values())))
    numbers = parser.finished()
    remarks = (*top.remarks, *(parser.notation or Notation()).remarks(place), *body.remarks())
    return Grid(place, top.names, numbers, dict(parser.text), parser.lines, body.line_word, top.headless, remarks)


class _Parser:
    """Gathers the cells. What it learns from the lines that it reads slowly lets it read later ones fast."""

    def __init__(self, body: Body) -> None:
        self.text: dict[int, dict[int, str]] = defaultdict(dict)
        self.lines: list[int] = []
        self.notation: Notation | None = None
        self._body, self._width, self._separator = body, len(body.names), body.separator
        self._numbers = bytearray()  # grows in place, where a list of arrays would need twice the memory to join
        self._text_columns = set(range(min(1, self._width)))
        self._are_counts = True  # NumPy parses whole numbers a third faster if it is told so
        self._stand_ins: dict[str, str] = {}

    def add(self, rows: list[Row]) -> None:
        are_lines = set(map(type, map(itemgetter(1), rows))) == {str}
        for has_numbers, run in [(False, iter(rows))] if are_lines else groupby(rows, self._has_numbers):
            if has_numbers:
                self._add_cells(run)
            elif block := list(as_lines(run, self._separator)):
                lines = list(map(itemgetter(1), block))
                self.notation = self.notation or find_notation(lines, self._separator, self._body.place)
                self._add_lines(block)

    def finished(self) -> Floats:
        """The numbers, with NaN for the stand-ins."""
        numbers = np.frombuffer(self._numbers).reshape(len(self.lines), self._width)
        for missing, stand_in in self._stand_ins.items():
            for column in self._text_columns:
                rows = np.flatnonzero(numbers[:, column] == float(stand_in)).tolist()
                self.text[column].update(dict.fromkeys(rows, missing.strip('" ')))
            for part in blocks(*numbers.shape):
                np.putmask(numbers[part], numbers[part] == float(stand_in), np.nan)
        return numbers

    def _has_numbers(self, row: Row) -> bool:
        """Whether a whole row has numbers that need no parsing, as those of a worksheet."""
        cells = row[1]
        is_whole = len(cells) >= self._width and all(cell in ("", None) for cell in cells[self._width :])
        return is_whole and not isinstance(cells, str) and float in map(type, cells)

    def _add_cells(self, rows: Iterable[Row]) -> None:
        notation = self.notation or Notation()
        for number, row in rows:
            values: list[Any] = list(row[: self._width])
            for column in [column for column, cell in enumerate(values) if type(cell) is not float]:
                text = " ".join(cell_text(values[column]).splitlines()).strip()
                values[column] = notation.number(text)
                if text and (column in self._text_columns or math.isnan(values[column])):
                    self.text[column][len(self.lines)] = text
            self._append([number], np.array(values))

    def _add_lines(self, block: list[Line]) -> None:
        try:
            self._add_fast(block)
        except ValueError:
            if len(block) <= _FEW:
                self._add_slowly(block)
            else:
                self._add_lines(block[: len(block) // 2])
                self._add_lines(block[len(block) // 2 :])

    def _add_fast(self, block: list[Line]) -> None:
        notation, mark = self.notation or Notation(), self._separator
        lines = list(map(itemgetter(1), block))
        if notation.thousands or notation.decimal == mark or any(map(str.startswith, lines, repeat(NOTE))):
            raise ValueError
        if notation.decimal == ",":
            lines = list(map(_swapped, lines))
        for missing, stand_in in self._stand_ins.items():
            lines = _replaced(lines, missing, stand_in, mark)
        fields = list(self._fields())
        with warnings.catch_warnings(action="error"):  # older NumPy cuts a fraction off with only a warning
            parsed = np.loadtxt(lines, np.dtype(fields), delimiter=mark, quotechar='"', comments=None, ndmin=1)
        if len(parsed) != len(block):
            raise ValueError
        numbers = np.empty((len(block), self._width))
        for start, kind, (size,) in fields:
            column = int(start)
            if kind == "O":
                cells = self._as_written(parsed[start][:, 0].tolist(), notation)
                numbers[:, column] = notation.numbers(cells)
                self.text[column].update(enumerate(cells, len(self.lines)))
            else:
                numbers[:, column : column + size] = parsed[start]
        self._append(map(itemgetter(0), block), numbers)

    def _fields(self) -> Iterator[tuple[str, str, tuple[int]]]:
        """Each column of text and each run of numbers, called after the column where it starts."""
        start, kind = 0, "i8" if self._are_counts and not self.notation else "f8"
        for column in (*sorted(self._text_columns), self._width):
            if start < column:
                yield str(start), kind, (column - start,)
            if column < self._width:
                yield str(column), "O", (1,)
            start = column + 1

    def _as_written(self, cells: list[str], notation: Notation) -> list[str]:
        distinct = list(set(cells))
        joined = "\n".join(distinct)
        for missing, stand_in in reversed(self._stand_ins.items()):
            joined = joined.replace(stand_in, missing.strip('"'))
        written = map(str.strip, (_swapped(joined) if notation.decimal == "," else joined).split("\n"))
        return list(map(dict(zip(distinct, written, strict=True)).__getitem__, cells))

    def _add_slowly(self, block: list[Line]) -> None:
        notation = self.notation or Notation()
        for number, line in block:
            if (cells := self._body.cells(number, line)) is None:
                continue
            numbers = notation.numbers(cells)
            others = np.flatnonzero(np.isnan(numbers)).tolist()
            words = {column for column in others if cells[column].lower() not in MISSING}
            if len(words) <= max(50, len(cells) / 2) and len(others) < len(cells):  # not a row of labels
                self._text_columns |= words
            kept, raw = words | self._text_columns, unstripped(line, self._separator)
            self._are_counts &= all(_COUNT.fullmatch(cell) for column, cell in enumerate(cells) if column not in kept)
            for missing in {raw[column] for column in others if column not in kept}:
                self._learn(f'"{missing}"' if f'"{missing}"' in line else missing)
            for column in kept.union(column for column in others if cells[column]):
                self.text[column][len(self.lines)] = cells[column]
            self._append([number], numbers)

    def _learn(self, missing: str) -> None:
        is_new = missing not in self._stand_ins and missing.strip('" ').lower() != "nan"
        if is_new and len(self._stand_ins) < len(_STAND_INS):
            self._stand_ins[missing] = _STAND_INS[len(self._stand_ins)]

    def _append(self, lines: Iterable[int], numbers: Floats) -> None:
        self.lines += lines
        self._numbers += numbers.reshape(-1).data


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
