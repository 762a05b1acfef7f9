"""Reading a sample sheet: columns of text, any of which may hold the ids."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from annlang.data import names
from annlang.data.columns import spelt
from annlang.data.frames import anndata_dataset, is_anndata
from annlang.data.grid import Grid
from annlang.data.ids import made_unique
from annlang.data.numbers import number_text
from annlang.data.sources import Source

UNNAMED = "row names"
_GUARD = re.compile(r"^'(?=\s*[=+\-@])")  # the apostrophe that keeps a spreadsheet from running text as a formula


@dataclass(frozen=True, eq=False)
class Sheet:
    source: Source
    columns: Mapping[str, tuple[str, ...]]
    remarks: tuple[str, ...] = ()
    headless: bool = False

    @property
    def length(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def id_columns(self, typed: str | None = None) -> list[str]:
        """The columns that could name samples, the likeliest first."""
        if typed:
            return [spelt(typed, self.columns, f"{self.source.place} has")]
        merits = {}
        for place, (name, cells) in enumerate(self.columns.items()):
            filled = [cell for cell in cells if cell]
            are_numbers = all(re.fullmatch(r"[-\d.]+|NA", cell) for cell in filled)
            is_named = name != UNNAMED and names.is_id_name(name)
            # Numbers such as ages could match numbered samples by chance.
            if is_named or place == 0 or (len(set(filled)) > len(filled) / 2 and not are_numbers):
                merits[name] = (
                    are_numbers and not is_named,
                    len(set(filled)) < len(filled),
                    name not in names.SAMPLE_ID,
                )
        return sorted(merits, key=merits.__getitem__)

    def numbers_the_rows(self, name: str) -> bool:
        """Whether a column has only running numbers, such as R, pandas and people put before the ids."""
        cells = [cell for cell in self.columns[name] if cell]
        is_called_so = name in (UNNAMED, *names.NO_NAME) or name in names.ROW_NUMBER or not any(map(str.isalpha, name))
        if not cells or not all(cell.isdecimal() and len(cell) < 9 for cell in cells):
            return False
        # A sort or a filter leaves them in any order, but small.
        return is_called_so and max(map(int, cells)) < 10 * len(cells)

    def counts(self, name: str) -> bool:
        """Whether a column is 1, 2, 3 or 0, 1, 2."""
        cells = [cell for cell in self.columns[name] if cell]
        return any(cells == [str(start + row) for row in range(len(cells))] for start in (0, 1))

    def rearranged(self) -> list["Sheet"]:
        """The sheet as it would be if its first row were a sample, and if its samples ran across."""
        rows = [tuple(self.columns), *zip(*self.columns.values(), strict=True)]
        down = {f"column {place}": cells for place, cells in enumerate(zip(*rows, strict=True), 1)}
        across = dict(zip(made_unique([row[0] for row in rows]), (row[1:] for row in rows), strict=True))
        return (
            [replace(self, columns=down), replace(self, columns=across)] if self.columns and not self.headless else []
        )


def read_sheet(source: Source) -> Sheet:
    table = source.table
    if is_anndata(table.content):
        dataset = anndata_dataset(table.content, None, source.place)
        return Sheet(source, {"sample": dataset.samples, **dataset.sample_annotations})
    grid = source.grid(as_text=not table.layout)
    if table.layout:
        places = [place for place in table.layout.value_columns if place < len(grid.names)]
        samples = tuple(grid.names[place] for place in places)
        notes = range(min(table.layout.annotation_rows, len(grid.numbers)))
        columns = {grid.cell(row, 0): tuple(grid.cell(row, place) for place in places) for row in notes}
        columns = {name: without_null(cells, table.null) for name, cells in columns.items()}
        return Sheet(source, {"sample": samples} | columns | keyed_annotations(source, samples))
    cells = {place: _column(grid, place) for place in range(len(grid.names))}
    used = [place for place in cells if grid.names[place] or any(cells[place])]
    header = [
        _GUARD.sub("", grid.names[place]) or (f"column {place + 1}" if place != used[0] else UNNAMED) for place in used
    ]
    columns = dict(zip(made_unique(header), (cells[place] for place in used), strict=True))
    return Sheet(source, columns, (*grid.remarks, *([] if table.part else table.remarks)), grid.headless)


def keyed_annotations(source: Source, samples: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """What the reader knows of these samples from outside the table."""
    annotations = source.table.sample_annotations.items()
    columns = {name: tuple(values.get(sample, "") for sample in samples) for name, values in annotations}
    return {name: without_null(cells, source.table.null) for name, cells in columns.items()}


def without_null(cells: tuple[str, ...], null: Collection[str]) -> tuple[str, ...]:
    return tuple("" if cell in null else cell for cell in cells) if null else cells


def _column(grid: Grid, place: int) -> tuple[str, ...]:
    """The cells as they were written, but numbers with a decimal point."""
    cells = zip(grid.column(place), grid.numbers[:, place], strict=True)
    return tuple(
        number_text(value) if "," in cell and not np.isnan(value) else _GUARD.sub("", cell) for cell, value in cells
    )
