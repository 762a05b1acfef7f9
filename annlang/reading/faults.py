"""Tables that have no matrix in them, and cells that spoil one."""

import numpy as np

from annlang.plugin import Indices, Mistake, counted, listing
from annlang.reading import names
from annlang.reading.axes import Axis
from annlang.reading.clues import Clues
from annlang.reading.columns import folded
from annlang.reading.grid import Grid
from annlang.reading.numbers import UNDETECTED, is_number


class NoValues(Mistake):
    """The file describes samples, but measures nothing."""


def no_values(grid: Grid) -> Mistake:
    """The reason that a table has no values: they carry a unit or a sign, or it is a sample sheet."""
    rows, columns, _ = grid.words
    cells = [(row, column) for row, column in zip(rows[-1000:], columns[-1000:], strict=True) if column]
    like_numbers = [place for place in cells if is_number(grid.cell(*place).strip("%$€£<> '"))]
    if len(like_numbers) > 0.8 * len(cells):
        return _not_a_number(grid, *min(like_numbers))
    return NoValues(
        f"{grid.place} holds no expression values, only annotations, as a sample sheet does.",
        "Name the file of values as the data, and a sample sheet with `--labels` or `labels`.",
    )


def refuse_sample_sheet(grid: Grid, columns: Axis, corner: str, row_ids: list[str], clues: Clues) -> None:
    """A sheet has numbers too, but they are the lesser part of it, and nothing in it is named like a gene."""
    numeric = [columns.names[line] for line in columns.lines if columns.numbers[line] and not columns.is_text(line)]
    if not numeric and not clues.genes:
        raise no_values(grid)
    is_about_genes = corner in names.GENE_ID or names.gene_likeness(row_ids) > 0 or names.gene_likeness(numeric)
    if clues.genes or clues.options.measure or is_about_genes or len(numeric) > 200 or len(row_ids) > 5000:
        return
    measured = [
        name
        for name in numeric
        if (name not in names.ABOUT_SAMPLES or name in columns.family) and folded(name) not in clues.annotations
    ]
    texts = sum(map(columns.is_text, columns.lines))
    is_mostly_notes = texts > 2 and len(measured) < len(columns.lines) / 2
    if not measured or (not clues.is_frame and is_mostly_notes and not all(map(names.is_symbol, measured))):
        raise no_values(grid)


def refuse_measures(grid: Grid, samples: list[str]) -> None:
    if len(samples) > 1 and all(name in names.MEASURE for name in samples):
        raise Mistake(
            f"The columns of {grid.place} ({listing(samples)}) are measures of one sample, not several samples.",
            "Choose one with `measure NAME`. To read a file for each sample, name their folder as the data.",
        )


def settle_text(grid: Grid, rows: Indices, columns: Indices, undetected: float | None) -> list[str]:
    """Put in the number for each value that was not detected, and say so. Any other text is refused."""
    word_rows, word_columns, _ = grid.words
    inside = np.isin(word_rows, rows) & np.isin(word_columns, columns)
    places = sorted(zip(word_rows[inside].tolist(), word_columns[inside].tolist(), strict=True))
    for place in places:
        if undetected is None or not UNDETECTED.fullmatch(grid.cell(*place)):
            raise _not_a_number(grid, *place)
        grid.numbers[place] = undetected
    return (
        [f"{counted(len(places), 'cell')} such as `{grid.cell(*places[0])}` read as {undetected:g}."] if places else []
    )


def _not_a_number(grid: Grid, row: int, column: int) -> Mistake:
    cell = grid.cell(row, column)
    hint = "Correct it, or leave the cell empty if the value is missing. `ignore` sets a whole column or row aside."
    if UNDETECTED.fullmatch(cell):
        hint = (
            "Give the limit that it stands for, as in `undetected 40` or `--undetected 40` for Ct values. "
            "A blank would get the gene's mean, which hides that nothing was found."
        )
    return Mistake(f"{grid.where(row, column)}: `{cell[:60]}` is not a number.", hint)
