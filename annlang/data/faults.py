"""Tables that have no matrix in them, and cells that spoil one."""

import numpy as np

from annlang.data import names
from annlang.data.clues import Clues
from annlang.data.columns import folded
from annlang.data.grid import Grid
from annlang.data.numbers import is_number
from annlang.data.sides import Side
from annlang.plugin import Indices, Mistake, listing


class NoValues(Mistake):
    """The file describes samples, but measures nothing."""


def no_values(grid: Grid) -> Mistake:
    """The reason that a table has no values: they carry a unit or a sign, or it is a sample sheet."""
    cells = [(row, column) for row, column in zip(*(places[-1000:] for places in grid.words), strict=True) if column]
    like_numbers = [place for place in cells if is_number(grid.cell(*place).strip("%$€£<> '"))]
    if len(like_numbers) > 0.8 * len(cells):
        return _not_a_number(grid, *min(like_numbers))
    return NoValues(
        f"{grid.place} holds no expression values, only annotations, as a sample sheet does.",
        "Name the file of values as the data, and a sample sheet with `--labels` or `labels`.",
    )


def refuse_sample_sheet(grid: Grid, columns: Side, corner: str, row_ids: list[str], clues: Clues) -> None:
    """A sheet has numbers too, but they are the lesser part of it, and nothing in it is named like a gene."""
    numeric = [columns.names[line] for line in columns.lines if columns.numbers[line] and not columns.is_text(line)]
    if not numeric and not clues.genes:
        raise no_values(grid)
    is_about_genes = corner in names.GENE_ID or names.gene_likeness(row_ids) > 0 or names.gene_likeness(numeric)
    if clues.genes or is_about_genes or len(numeric) > 200 or len(row_ids) > 5000:
        return
    measured = [
        name
        for name in numeric
        if (name not in names.ABOUT_SAMPLES or name in columns.family) and folded(name) not in clues.annotations
    ]
    texts = sum(map(columns.is_text, columns.lines))
    is_mostly_notes = texts > 2 and len(measured) < len(columns.lines) / 2
    if not measured or (is_mostly_notes and not all(map(names.is_symbol, measured))):
        raise no_values(grid)


def refuse_long_form(grid: Grid, columns: Side) -> None:
    """In long form, two columns of text between them name each row once, in nearly every combination."""
    texts = [line for line in columns.lines if columns.is_text(line)]
    if not (2 <= len(texts) <= 6 and 0 < len(columns.lines) - len(texts) <= 2):
        return
    keys = [grid.column(line) for line in texts]
    for first, second in ((first, second) for place, first in enumerate(keys) for second in keys[:place]):
        sizes = len(set(first)), len(set(second))
        if min(sizes) > 2 and len(set(zip(first, second, strict=True))) == len(first) > 0.8 * sizes[0] * sizes[1]:
            message = f"{grid.place} is in long form, with one value to a row."
            raise Mistake(message, "Pivot it, so that each gene has one row and each sample one column.")


def refuse_measures(grid: Grid, samples: list[str]) -> None:
    if len(samples) > 1 and all(name in names.MEASURE for name in samples):
        raise Mistake(
            f"The columns of {grid.place} ({listing(samples)}) are measures of one sample, not several samples.",
            "Join one measure of every sample into a table, or set all but one aside with `ignore`.",
        )


def refuse_text(grid: Grid, rows: Indices, columns: Indices) -> None:
    word_rows, word_columns = grid.words
    faults = np.isin(word_rows, rows) & np.isin(word_columns, columns)
    if faults.any():
        raise _not_a_number(grid, *min(zip(word_rows[faults], word_columns[faults], strict=True)))


def _not_a_number(grid: Grid, row: int, column: int) -> Mistake:
    return Mistake(
        f"{grid.where(row, column)}: `{grid.cell(row, column)[:60]}` is not a number.",
        "Correct it, or leave the cell empty if the value is missing. `ignore` sets a whole column or row aside.",
    )
