"""A table's cells, before anything is known of what they mean."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from annlang.data.columns import spelt
from annlang.data.numbers import MISSING, number_text
from annlang.plugin import Floats, Indices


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
        return [texts[row] if row in texts else number_text(self.numbers[row, column]) for row in rows]

    def find_column(self, typed: str) -> int:
        return self.names.index(spelt(typed, self.names, f"{self.place} has"))

    def where(self, row: int, column: int) -> str:
        name = f"`{self.names[column]}`" if self.names[column] else column + 1
        return f"{self.place}, {self.line_word} {self.lines[row]}, column {name}"

    @cached_property
    def words(self) -> tuple[Indices, Indices]:
        """The rows and columns of the cells that are neither numbers nor missing."""
        found = [[row for row, cell in cells.items() if cell.lower() not in MISSING] for cells in self.text.values()]
        places = np.array([list(chain(*found)), np.repeat([*self.text, 0], [*map(len, found), 0])], dtype=np.intp)
        places = places[:, np.isnan(self.numbers[places[0], places[1]])]
        return places[0], places[1]

    def take(self, rows: Indices, columns: Indices) -> Floats:
        """The numbers at ascending rows and columns. They are moved up in place, which spends the grid."""
        taken = self.numbers.reshape(-1)[: len(rows) * len(columns)].reshape(len(rows), len(columns))
        step = 1 + 100_000 // max(1, len(self.names))
        for start in range(0, len(rows), step):
            taken[start : start + step] = self.numbers[rows[start : start + step]].take(columns, axis=1)
        return taken
