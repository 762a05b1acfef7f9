"""From a table's rows to its cells. pandas parses them in blocks, so that little memory is needed beside the matrix."""

import io
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from annlang.plugin import Floats, Indices, Mistake, Row, check_size, counted
from annlang.plugin.files import Lines
from annlang.reading.columns import spelt
from annlang.reading.header import EDGE, Cells, Header, extent, split
from annlang.reading.inputs import Input, series_texts
from annlang.reading.names import is_id_name
from annlang.reading.numbers import MISSING, UNDETECTED, Notation, cell_text, find_notation, is_number, is_word

MOST_TEXT_CELLS = 10_000_000
_FIRST_BLOCK, _BLOCK = 2_000, 400_000  # cells
_WIDE, _VERY_WIDE = 50, 2_000  # columns; pandas spends time on each column of each block
_END = "$"  # an extra cell after each line, which shows a short row: pandas would pad it in silence


@dataclass(eq=False)
class Grid:
    """The cells below the header. Nearly all are numbers, so text is kept only where there is some."""

    header: Header
    numbers: Floats  # NaN where a cell is not a number
    lines: Sequence[int] | Indices  # the number of each row in the file
    text: dict[int, np.ndarray]  # whole columns as they were written
    stray: dict[tuple[int, int], str] = field(default_factory=dict)  # by row and column, the text in other columns
    remarks: tuple[str, ...] = ()

    @property
    def names(self) -> Cells:
        return self.header.names

    @property
    def place(self) -> str:
        return self.header.source.place

    def cell(self, row: int, column: int) -> str:
        if column in self.text:
            return self.text[column][row]
        return self.stray.get((row, column)) or cell_text(float(self.numbers[row, column]))

    def column(self, column: int, rows: Sequence[int] | Indices | None = None) -> list[str]:
        if column in self.text:
            return (self.text[column] if rows is None else self.text[column][rows]).tolist()
        return [self.cell(row, column) for row in (range(len(self.numbers)) if rows is None else rows)]

    def find_column(self, typed: str) -> int:
        return self.names.index(spelt(typed, self.names, f"{self.place} has"))

    def where(self, row: int, column: int) -> str:
        name = f"`{self.names[column]}`" if self.names[column] else column + 1
        return f"{self.header.source.where(self.lines[row])}, column {name}"

    @cached_property
    def counts(self) -> Indices:
        """How many numbers each column has."""
        return len(self.numbers) - np.isnan(self.numbers).sum(axis=0, dtype=np.int32)

    @cached_property
    def words(self) -> list[tuple[int, int]]:
        """The stray cells that stand for no number."""
        words = set(filter(is_word, set(self.stray.values())))
        return [place for place, cell in self.stray.items() if cell in words]

    @cached_property
    def text_columns(self) -> set[int]:
        """Those with more words than numbers, and those that the reader calls text."""
        words = Counter(column for _, column in self.words)
        for column, cells in self.text.items():
            others = cells[np.isnan(self.numbers[:, column])]
            some = others[:: 1 + len(others) // 200]
            words[column] = len(others) * sum(map(is_word, some)) // max(1, len(some))
        declared = set(self.header.source.table.text_columns)
        return {x for x in words if words[x] > self.counts[x] or self.names[x] in declared}

    def settle_text(self, rows: Indices, columns: Indices, undetected: float | None) -> list[str]:
        """Put in the number for each value that was not detected, and say so. Any other text there is refused."""
        cells = dict(self.stray)
        for column in self.text.keys() & set(columns.tolist()):
            others = np.flatnonzero(np.isnan(self.numbers[:, column])).tolist()
            cells |= {(row, column): self.text[column][row] for row in others}
        texts = [place for place, cell in cells.items() if cell.casefold() not in MISSING]
        places = np.array(texts, int).reshape(-1, 2)
        inside = sorted(map(tuple, places[np.isin(places[:, 0], rows) & np.isin(places[:, 1], columns)].tolist()))
        for place in inside:
            if undetected is None or not UNDETECTED.fullmatch(cells[place]):
                raise not_a_number(self.where(*place), cells[place])
            self.numbers[place] = undetected
        if not inside:
            return []
        return [f"{counted(len(inside), 'cell')} such as `{cells[inside[0]]}` read as {undetected:g}."]

    def take(self, rows: Indices, columns: Indices) -> Floats:
        """The numbers at ascending rows and columns. They are moved up in place, which spends the grid."""
        taken = self.numbers.reshape(-1)[: len(rows) * len(columns)].reshape(len(rows), len(columns))
        step = 1 + 100_000 // max(1, len(self.names))
        for start in range(0, len(rows), step):
            taken[start : start + step] = self.numbers[rows[start : start + step]].take(columns, axis=1)
        return taken


def not_a_number(where: str, cell: str) -> Mistake:
    hint = "Correct it, or leave the cell empty if the value is missing. `ignore` sets a whole column or row aside."
    if UNDETECTED.fullmatch(cell):
        hint = (
            "Give the limit that it stands for, as in `undetected 40` or `--undetected 40` for Ct values. "
            "A blank would get the gene's mean, which hides that nothing was found."
        )
    return Mistake(f"{where}: `{cell[:60]}` is not a number.", hint)


def parse(header: Header) -> Grid:
    parser, later, width = _Parser(header), header.later_rows, max(1, len(header.names))
    first = [row for row, _ in header.first_rows]
    parser.add_cells(first[: 1 + _FIRST_BLOCK // width])  # these show the notation, and how missing values are spelt
    parser.add_rows(first[1 + _FIRST_BLOCK // width :])
    for numbers, text in later.remaining() if isinstance(later, Lines) else ():
        if not parser.add_text(numbers, text):
            parser.add_rows(list(zip(numbers, text.split("\n"), strict=True)))
    while rows := list(islice(later, 1 + _BLOCK // width)):
        parser.add_rows(rows)
    return parser.finished()


def frame_grid(source: Input) -> Grid:
    """A DataFrame with its index as the first column, as a file of it would have."""
    frame = source.table.content
    frame = frame.to_frame(frame.name or "class") if frame.ndim == 1 else frame
    check_size(source.place, *frame.shape)
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    labels = [*(level.name for level in levels), *frame.columns]
    names = [" ".join(map(cell_text, name if isinstance(name, tuple) else [name])).strip() for name in labels]
    numeric = np.array([kind.kind in "fiu" for kind in frame.dtypes], dtype=bool)
    numbers = np.full((len(frame), len(names)), np.nan)
    numbers[:, len(levels) + np.flatnonzero(numeric)] = frame.loc[:, numeric].to_numpy(float, na_value=np.nan)
    others = {len(levels) + int(column): frame.iloc[:, column] for column in np.flatnonzero(~numeric)}
    text = {}
    for column, values in (dict(enumerate(levels)) | others).items():
        text[column] = np.array(cells := series_texts(values), object)
        numbers[:, column] = Notation().numbers(cells)
    grid = Grid(Header(source, names, [], iter(())), numbers, range(1, len(frame) + 1), text)
    grid.text_columns.update(column for column, values in others.items() if values.dtype == "category")
    return grid


def text_rows(header: Header) -> tuple[list[tuple[int, Cells]], list[str]]:
    """The rows as they were written, for a table that is mostly text; and remarks. Short rows are padded."""
    found, remarks = [], list(header.remarks)
    for number, row in header.rows():
        cells = split(row, header.source.table.separator)
        if padded := _padded(header, number, cells, may_be_short=True):
            found.append((number, padded))
            _check_text_cells(header, len(found) * len(padded))
            if len(cells) < extent(header.names) and len(remarks) == len(header.remarks):
                remarks.append(f"{header.source.where(number)}: the row is short, so its last cells are blank.")
    return found, remarks


def _check_text_cells(header: Header, count: int) -> None:
    if count > MOST_TEXT_CELLS:
        message = f"{header.source.place} has more than {MOST_TEXT_CELLS:,} cells of text, which is the limit."
        raise Mistake(message, "Remove the columns of text that are not needed. Values go in the data, not the sheet.")


def _padded(header: Header, number: int, cells: list[Any], may_be_short: bool = False) -> list[Any] | None:
    """The row with as many cells as the header. None for an empty row, a note, or the header again."""
    width, filled, first = len(header.names), extent(cells), str(cells[0]) if cells else ""
    is_sentence = len(first.split()) > 2 and len(cells) < width
    is_note = width > 1 and filled == 1 and (first.startswith(("#", "!", "\x1a")) or is_sentence)
    if not filled or is_note or cells[:width] == header.names:
        return None
    if filled > width or (len(cells) < (width if header.headless else extent(header.names)) and not may_be_short):
        raise Mistake(
            f"{header.source.where(number)}: the row has {counted(len(cells), 'cell')}, "
            f"but the table has {counted(width, 'column')}.",
            "Correct the row, or fetch the file again if it was cut short.",
        )
    return cells if len(cells) == width else (cells + [""] * width)[:width]


class _Parser:
    """Gathers the blocks. One that pandas cannot take as it is, such as a worksheet's, is read cell by cell."""

    def __init__(self, header: Header) -> None:
        self._header, self._width, self._separator = header, len(header.names), header.source.table.separator
        self._text_columns = _columns_kept_as_text(header)
        self._number_columns = np.setdiff1d(np.arange(self._width), self._text_columns)
        self._are_side_by_side = len(self._number_columns) > 0 and bool(np.all(np.diff(self._number_columns) == 1))
        self._notation: Notation | None = None
        self._missing = {"", "NA", "NaN", "nan"}  # and the other spellings that are met among numbers
        self._numbers = bytearray()  # grows in place, where a list of arrays would need twice the memory to join
        self._text: list[np.ndarray] = [np.empty((0, len(self._text_columns)), object)]
        self._lines: list[Indices] = [np.empty(0, int)]
        self._stray: dict[tuple[int, int], str] = {}
        self._height = 0

    def add_rows(self, rows: list[Row]) -> None:
        rows = [row for row in rows if row[1]]
        lines = [line for _, line in rows if isinstance(line, str)]
        if len(lines) < len(rows) or not self.add_text([number for number, _ in rows], "\n".join(lines)):
            self.add_cells(rows)

    def add_text(self, lines: Sequence[int], text: str) -> bool:
        """False if pandas cannot be left alone with it: a row is irregular, or there is text among the numbers."""
        if not lines or (self._notation and self._notation.thousands):  # pandas would take 1,5 for 15
            return False
        if f"\n{self._separator * (self._width - 1)}\n" in f"\n{text}\n":  # a spreadsheet's empty row
            return False
        is_wide = self._are_side_by_side and len(self._number_columns) >= _WIDE
        block = self._read_wide(text.split("\n")) if is_wide else None
        if block is None and self._width < _VERY_WIDE:
            block = self._read(text, len(lines))
        # Until a point or a comma has shown the notation, pandas must not guess it.
        if not block or (self._notation is None and block[0].dtype == float and np.any(block[0] > np.floor(block[0]))):
            return False
        self._append(lines, *block)
        return True

    def _read(self, text: str, height: int) -> tuple[Floats, np.ndarray] | None:
        """The numbers, and the cells of the columns of text."""
        end, numeric = f"{self._separator}{_END}\n", self._number_columns.tolist()
        frame = self._read_csv(
            text.replace("\n", end) + end,
            height * self._width,
            sep=self._separator,
            names=range(self._width + 1),
            dtype=dict.fromkeys(self._text_columns, object) | {self._width: "category"},
            na_values=dict.fromkeys(numeric, self._missing),
        )
        if frame is None or len(frame) != height or not (frame[self._width] == _END).all():
            return None
        if not numeric or any(kind.kind not in "fiu" for kind in frame.dtypes[numeric]):
            return None
        return frame[numeric].to_numpy(float), frame[self._text_columns].to_numpy(object)

    def _read_wide(self, lines: list[str]) -> tuple[Floats, np.ndarray] | None:
        """As `_read`. The numbers between the text go to NumPy, or with gaps or commas to pandas as one column."""
        separator, columns = self._separator, self._number_columns
        middles, edges = [], []
        for line in lines:
            *left, rest = line.split(separator, columns[0])
            middle, *right = rest.rsplit(separator, self._width - 1 - columns[-1])
            middles.append(middle)
            edges.append(split(separator.join(left + right), separator))
        if any(len(cells) != len(self._text_columns) for cells in edges):
            return None
        with suppress(ValueError, Warning), warnings.catch_warnings(action="error"):
            if self._notation in (None, Notation()):
                kind = float if self._notation else np.int64  # whole numbers are read a third faster
                numbers = np.loadtxt(middles, kind, comments=None, delimiter=separator, ndmin=2)
                return (numbers, np.array(edges, object)) if numbers.shape == (len(lines), len(columns)) else None
        if any(middle.count(separator) != len(columns) - 1 for middle in middles):
            return None
        count, options = len(lines) * len(columns), {"sep": "\x1f", "lineterminator": separator, "names": [0]}
        frame = self._read_csv(separator.join([*middles, ""]), count, na_values=self._missing, **options)
        if frame is None or len(frame) != count or frame[0].dtype.kind not in "fiu":
            return None
        return frame.to_numpy(float).reshape(len(lines), -1), np.array(edges, object)

    def _read_csv(self, text: str, cells: int, **options: Any) -> Any:
        import pandas as pd

        options |= {"keep_default_na": False, "skip_blank_lines": False, "skipinitialspace": True, "low_memory": False}
        if len(text) > 14 * cells:  # the quicker way may get the last of 17 digits wrong
            options["float_precision"] = "round_trip"
        decimal = self._notation.decimal if self._notation else "."
        with suppress(ValueError, pd.errors.ParserWarning), warnings.catch_warnings(action="error"):
            return pd.read_csv(io.BytesIO(text.encode()), header=None, index_col=False, decimal=decimal, **options)
        return None

    def add_cells(self, rows: list[Row]) -> None:
        import pandas as pd

        kept = [
            (n, _padded(self._header, n, split(row, self._separator) if isinstance(row, str) else list(row)))
            for n, row in rows
        ]
        table = np.array([cells for _, cells in kept if cells], object).reshape(-1, max(1, self._width))
        if not len(table):
            return
        cells = table[:, self._number_columns]
        is_float = np.vectorize(type, "O")(cells) == np.array(float)  # a worksheet's numbers need no parsing
        codes, distinct = pd.factorize(np.where(is_float, "", cells).ravel(), use_na_sentinel=False)
        texts = np.array(list(map(cell_text, distinct)), object)
        written = texts[codes].reshape(cells.shape)
        self._notation = self._notation or self._notation_of(written)
        parsed = (self._notation or Notation()).numbers(texts.tolist())[codes].reshape(cells.shape)
        numbers = np.where(is_float, cells, parsed).astype(float)
        has_numbers = ~np.isnan(numbers).all(axis=0)
        for row, place in np.argwhere(np.isnan(numbers) & (written != "")).tolist():
            cell = self._stray[self._height + row, int(self._number_columns[place])] = written[row, place]
            if has_numbers[place] and cell.casefold() in MISSING:
                self._missing.add(cell)
        self._append([number for number, cells in kept if cells], numbers, table[:, self._text_columns])

    def _notation_of(self, cells: np.ndarray) -> Notation | None:
        """Judged by the first rows and columns that have a point or a comma."""
        is_marked = np.vectorize(lambda cell: "." in cell or "," in cell, "?")(cells)
        telling = cells[is_marked.any(axis=1)][:200, is_marked.any(axis=0)][:, :EDGE]
        return find_notation(telling.T.tolist(), self._separator, self._header.source.place)

    def _append(self, lines: Sequence[int], numbers: Floats, text: np.ndarray) -> None:
        self._height += len(lines)
        check_size(self._header.source.place, self._height, self._width)
        _check_text_cells(self._header, len(self._stray) + self._height * len(self._text_columns))
        block, columns = np.empty((len(lines), self._width)), self._number_columns
        block[:, slice(columns[0], columns[-1] + 1) if self._are_side_by_side else columns] = numbers
        self._numbers += block.reshape(-1).data
        self._text.append(text)
        self._lines.append(np.arange(lines.start, lines.stop) if isinstance(lines, range) else np.array(lines))

    def finished(self) -> Grid:
        import pandas as pd

        numbers, text = np.frombuffer(self._numbers).reshape(self._height, self._width), {}
        notation = self._notation or Notation()
        for column, cells in zip(self._text_columns, np.concatenate(self._text).T, strict=True):
            codes, distinct = pd.factorize(cells)
            texts = [*map(cell_text, distinct.tolist()), ""]
            text[column], numbers[:, column] = np.array(texts, object)[codes], notation.numbers(texts)[codes]
        remarks = (*self._header.remarks, *notation.remarks(self._header.source.place))
        return Grid(self._header, numbers, np.concatenate(self._lines), text, self._stray, remarks)


def _columns_kept_as_text(header: Header) -> list[int]:
    """Those that start with text, and those of ids, in which 007 is not 7."""
    names, declared, width = header.names, set(header.source.table.text_columns), len(header.names)
    columns = {column for column, name in enumerate(names) if name in declared or column == 0}
    for column in {*range(width)[:EDGE], *range(width)[-EDGE:]}:
        cells = [row[column] for _, row in header.first_rows if column < len(row) and row[column] not in ("", "NA")]
        if not all(map(is_number, cells[:3])):
            numbers = sum(map(is_number, cells))
            columns |= {column} if numbers == 0 or sum(map(is_word, cells)) > numbers else set()
        elif names[column] and is_id_name(names[column]):
            columns.add(column)
    if width >= _VERY_WIDE:  # the numbers that are left must lie side by side
        columns |= set(range(max(x for x in columns if x < EDGE)))
        columns |= set(range(min((x for x in columns if x >= width - EDGE), default=width), width))
    return sorted(columns)
