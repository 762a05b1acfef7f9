"""A table's cells, before anything is known of what they mean."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from annlang.plugin import Floats, Indices, Mask
from annlang.reading.columns import spelt
from annlang.reading.numbers import FAILED, MISSING, number_text


@dataclass(frozen=True, eq=False)
class Grid:
    """The cells below the header. Nearly all are numbers, so text is kept only where it is needed."""

    place: str  # the file, for messages
    names: list[str]
    numbers: Floats  # NaN where a cell is not a number
    text: dict[int, dict[int, str]]  # by column, then row
    lines: Sequence[int]  # the number of each row in the file
    line_word: str = "line"
    headless: bool = False
    remarks: tuple[str, ...] = ()
    preamble: int = 0  # the rows at the top that describe the columns, although they hold numbers

    @property
    def stem(self) -> str:
        return Path(self.place).name.partition(".")[0]

    def cell(self, row: int, column: int) -> str:
        text = self.text.get(column, {}).get(row)
        return number_text(self.numbers[row, column]) if text is None else text

    def column(self, column: int, rows: Iterable[int] | None = None) -> list[str]:
        texts, rows = self.text.get(column, {}), range(len(self.numbers)) if rows is None else rows
        if len(texts) == len(self.numbers):
            return list(map(texts.__getitem__, rows))
        return [texts[row] if row in texts else number_text(self.numbers[row, column]) for row in rows]

    def find_column(self, typed: str) -> int:
        return self.names.index(spelt(typed, self.names, f"{self.place} has"))

    def where(self, row: int, column: int) -> str:
        name = f"`{self.names[column]}`" if self.names[column] else column + 1
        return f"{self.place}, {self.line_word} {self.lines[row]}, column {name}"

    @cached_property
    def words(self) -> tuple[Indices, Indices, Mask]:
        """The rows and columns of the cells that are neither numbers nor missing, and which are values that failed."""
        cells = list(chain.from_iterable(map(dict.values, self.text.values())))
        rows = np.fromiter(chain.from_iterable(self.text.values()), np.intp)
        columns = np.repeat(np.fromiter(self.text, np.intp), np.fromiter(map(len, self.text.values()), np.intp))
        distinct = set(cells)

        def among(some: set[str]) -> Mask:
            return np.fromiter(map(some.__contains__, cells), bool) if some else np.zeros(len(cells), bool)

        kept = np.isnan(self.numbers[rows, columns]) & ~among({cell for cell in distinct if cell.lower() in MISSING})
        return rows[kept], columns[kept], among(set(filter(FAILED.fullmatch, distinct)))[kept]

    def take(self, rows: Indices, columns: Indices) -> Floats:
        """The numbers at ascending rows and columns. They are moved up in place, which spends the grid."""
        taken = self.numbers.reshape(-1)[: len(rows) * len(columns)].reshape(len(rows), len(columns))
        step = 1 + 100_000 // max(1, len(self.names))
        for start in range(0, len(rows), step):
            taken[start : start + step] = self.numbers[rows[start : start + step]].take(columns, axis=1)
        return taken
