"""A file's cells as text, with no roles given to them."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from annlang.plugin import DataFile, Mistake, Reader, ReadOptions, Row, Table


@dataclass(frozen=True, eq=False)
class PlainSheet:
    """A look at a sample sheet before it is joined."""

    source: Any  # a path, a DataFrame or None
    readers: Sequence[Reader]

    @cached_property
    def parts(self) -> list[list[list[str]]]:
        """The rows of each worksheet."""
        table = read_table(DataFile(self.source), self.readers) if isinstance(self.source, Path) else Table(self.source)
        return [rows for part in (table, *table.alternatives) if (rows := text_rows(part))]

    @cached_property
    def cells(self) -> frozenset[str]:
        return frozenset(cell.casefold() for rows in self.parts for row in rows for cell in row)


def read_table(file: DataFile, readers: Sequence[Reader]) -> Table:
    for reader in sorted(readers, key=lambda reader: reader.general):
        if reader.recognises(file):
            return reader.read(file, ReadOptions())
    raise Mistake(f"{file.path} is empty, or no table.", "Give a table as text or as a workbook.")


def text_rows(table: Table) -> list[list[str]]:
    """The rows from the header on, all of one length. There are none where the content is no plain table."""
    content: Any = table.content
    if hasattr(content, "iloc"):
        frame = content if content.ndim == 2 else content.to_frame()
        frame = frame if frame.index.dtype.kind == "i" else frame.reset_index(allow_duplicates=True)
        cells = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
        return [[_text(cell) for cell in row] for row in (frame.columns, *cells)]
    if not isinstance(content, Iterable) or hasattr(content, "obs_names"):
        return []
    return squared([row for row in _split(content, table.separator) if any(row)])


def squared(rows: list[list[str]]) -> list[list[str]]:
    """Without the titles and comments above the header, and with the short rows filled."""
    if not rows:
        return []
    start = next((place for place, row in enumerate(rows) if not row[0].startswith("#") and sum(map(bool, row)) > 1), 0)
    width = Counter(map(len, rows[start : start + 200])).most_common(1)[0][0]
    if start and rows[start - 1][0].startswith("#") and sum(map(bool, rows[start - 1])) == width:  # as NCBI's header
        start -= 1
        rows[start][0] = rows[start][0].lstrip("# ")
    if len(rows[start]) == width - 1:  # as R writes row names
        rows[start].insert(0, "")
    width = max(width, len(rows[start]))
    return [row if len(row) == width else (row + [""] * width)[:width] for row in rows[start:]]


def _split(rows: Iterable[Row], separator: str) -> Iterator[list[str]]:
    for _, row in rows:
        if not isinstance(row, str):
            yield list(map(_text, row))
        elif '"' in row and len(row) < csv.field_size_limit():
            yield list(map(str.strip, next(csv.reader([row], delimiter=separator))))
        else:
            yield list(map(str.strip, row.split(separator)))


def _text(cell: Any) -> str:
    return "" if cell is None else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
