"""The rows of a table and its columns, in one form, so that the same rules can judge either."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from annlang.plugin import Dataset, Floats, Indices
from annlang.reading.grid import Grid
from annlang.reading.names import Family
from annlang.reading.numbers import number_text

EDGE = 30  # annotations stand this near to the start or the end


@dataclass(frozen=True, eq=False)
class Axis:
    """All the rows, or all the columns. One of either is called a line."""

    noun: str
    lines: list[int]
    names: dict[int, str]
    words: Indices  # for each line, how many of its cells are text
    numbers: Indices  # and how many are numbers
    values: Callable[[int], Floats]
    cells: Callable[[int, Iterable[int]], list[str]]  # of a line, where other lines cross it
    block: Callable[[list[int], list[int]], Floats]  # a copy of the numbers of some lines, where others cross them
    numbered: bool  # the names are made up
    preamble: int = 0  # so many lines at the start hold no values, whatever their cells

    def is_text(self, line: int) -> bool:
        return bool(self.words[line] > self.numbers[line])

    def is_empty(self, line: int) -> bool:
        return not (self.words[line] or self.numbers[line])

    def is_counting(self, line: int) -> bool:
        """Whether the line only counts the others: 1, 2, 3 or 0, 1, 2."""
        values = self.values(line)
        values = values[~np.isnan(values)]
        return len(values) > 0 and values[0] in (0, 1) and np.array_equal(values, values[0] + np.arange(len(values)))

    @cached_property
    def outer(self) -> list[int]:
        return list(dict.fromkeys(self.lines[:EDGE] + self.lines[-EDGE:]))

    @cached_property
    def family(self) -> Family:
        """How the lines of numbers are named."""
        some = [] if self.numbered else self.outer + self.lines[:: 1 + len(self.lines) // 500]
        return Family(self.names[line] for line in some if not self.is_text(line))


def gene_axis(dataset: Dataset) -> Axis:
    matrix, count = dataset.matrix, len(dataset.genes)
    return Axis(
        noun="row",
        lines=list(range(count)),
        names=dict(enumerate(dataset.genes)),
        words=np.zeros(count, int),
        numbers=np.full(count, len(matrix)),
        values=lambda gene: matrix[:, gene],
        cells=lambda gene, across: [number_text(float(matrix[sample, gene])) for sample in across],
        block=lambda lines, across: matrix[np.ix_(across, lines)].T.astype(float),
        numbered=False,
    )


def axes_of(grid: Grid, text_columns: Collection[str] = ()) -> tuple[Axis, Axis]:
    """Rows, then columns. A column of text does not count against the rows that cross it, nor the other way round."""
    height, width = grid.numbers.shape
    is_nan = np.isnan(grid.numbers)
    word_rows, word_columns, failed = grid.words
    # A value that failed says nothing about its line: `ND` may be a class, or stand for a number.
    word_rows, word_columns = word_rows[~failed], word_columns[~failed]
    numbers = height - is_nan.sum(axis=0, dtype=np.int32)
    is_numeric = numbers >= np.maximum(1, np.bincount(word_columns, minlength=width) / 3)
    row_numbers = width - is_nan.sum(axis=1, dtype=np.int32) - (~is_nan[:, ~is_numeric]).sum(axis=1)
    row_words = np.bincount(word_rows[is_numeric[word_columns]], minlength=height)
    # One word is a slip, not a row of labels.
    row_words[(row_words < 2) & ((row_numbers > 0) | (is_numeric.sum() < 3))] = 0
    is_body = row_words <= row_numbers
    is_body[: grid.preamble] = False
    words = np.bincount(word_columns[is_body[word_rows]], minlength=width)
    declared = set(text_columns)
    words[[column for column, name in enumerate(grid.names) if name in declared]] = height + 1

    rows = Axis(
        noun="row",
        lines=list(range(height)),
        names={},  # until the column of ids is known
        words=row_words,
        numbers=row_numbers,
        values=lambda row: grid.numbers[row, is_numeric],
        cells=lambda row, across: [grid.cell(row, column) for column in across],
        block=lambda lines, across: grid.numbers[np.ix_(lines, across)],
        numbered=True,
        preamble=grid.preamble,
    )
    used = [column for column in range(width) if grid.names[column] or words[column] or numbers[column]]
    columns = Axis(
        noun="column",
        lines=used,
        names={column: grid.names[column] or f"column {column + 1}" for column in used},
        words=words,
        numbers=numbers,
        values=lambda column: grid.numbers[is_body, column],
        cells=grid.column,
        block=lambda lines, across: grid.numbers[np.ix_(across, lines)].T,
        numbered=grid.headless,
    )
    return rows, columns
