"""Tables with several rows of headings: which of them names the columns."""

from dataclasses import replace

from annlang.reading import names
from annlang.reading.axes import EDGE, Axis
from annlang.reading.clues import Clues
from annlang.reading.columns import folded
from annlang.reading.grid import Grid


def with_heading(grid: Grid, rows: Axis, columns: Axis, clues: Clues) -> Grid:
    """The grid with the best row as its header. The former header becomes a row of annotations."""
    values = [column for column in columns.lines[1:] if columns.numbers[column] and not columns.is_text(column)]
    if len(values) < 2:
        return grid
    first = columns.lines[0]
    grid = _with_stub(grid, [column for column in columns.lines if column < values[0]], values)
    top = next((row for row in rows.lines[grid.preamble :] if rows.numbers[row] > rows.words[row]), 0)
    choices = [row for row in range(min(top, EDGE)) if rows.is_text(row)]
    if not choices:
        return grid

    def merit(title: str, cells: list[str]) -> tuple[bool, bool, float]:
        is_typed = bool(clues.options.id) and folded(title) == folded(clues.options.id or "")
        is_distinct = len(set(cells) - {""}) > 0.75 * len(cells)
        likeness = max(clues.likeness_to_genes(cells), clues.likeness_to_samples(cells)) if is_distinct else 0
        return is_distinct, is_typed, round(likeness, 1)

    # A row of classes may differ from sample to sample too, but it is called so.
    merits = {
        row: merit(title, [grid.cell(row, column) for column in values])
        for row in choices
        if (title := grid.cell(row, first)) not in names.CLASS and folded(title) not in clues.annotations
    }
    own = merit(grid.names[first], [grid.names[column] for column in values])
    best = max(merits, key=merits.__getitem__, default=None)
    return (
        _swapped(grid, [best, *choices], first) if best is not None and merits[best][0] and merits[best] > own else grid
    )


def _with_stub(grid: Grid, left: list[int], values: list[int]) -> Grid:
    """A row with no values may name the columns of ids, which the header left blank. Above it are no genes."""
    if all(grid.names[column] for column in left[1:]):
        return grid
    for row in range(min(2 * EDGE, len(grid.numbers) - 1)):
        cells = {column: grid.cell(row, column) for column in left}
        is_stub = all(cells.values()) and any(map(names.is_id_name, cells.values()))
        if is_stub and not any(grid.cell(row, column) for column in values):
            header = [cells.get(column, name) for column, name in enumerate(grid.names)]
            return replace(grid, names=header, preamble=row + 1)
    return grid


def _swapped(grid: Grid, rows: list[int], first: int) -> Grid:
    """The first of the rows becomes the header, and the others name the columns that it leaves blank."""
    row = rows[0]
    header = [next(filter(None, grid.column(column, rows)), name) for column, name in enumerate(grid.names)]
    former = [name or ("class" if column == first else "") for column, name in enumerate(grid.names)]
    if grid.preamble:  # a stub has named the first column
        header[first], former[first] = grid.names[first], "header"
    text = {column: {**grid.text.get(column, {}), row: name} for column, name in enumerate(former)}
    remark = f"The columns are named by {grid.line_word} {grid.lines[row]} of {grid.place}."
    return replace(grid, names=header, text=text, remarks=(*grid.remarks, remark))
