"""The top of a table: titles and comments, then a header that may be short, absent or one of several."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice, takewhile
from typing import Any, TypeAlias

from annlang.plugin import Mistake, Row, counted
from annlang.reading.columns import folded
from annlang.reading.inputs import Input
from annlang.reading.names import ABOUT_SAMPLES, CLASS, GENE_ID, ReadHints, is_id_name
from annlang.reading.numbers import cell_text, is_number, is_word
from annlang.reading.vendors import Vendor, vendor_of

Cells: TypeAlias = list[str]

EDGE = 100  # in a wide table, so many columns at either end show what a row or a column is like
_ROWS_EXAMINED = 80
_MOST_COMMENTS = 10_000
_SECTION = re.compile(r"\[([A-Za-z ]+)\]")


@dataclass(frozen=True, eq=False)
class Header:
    source: Input
    names: Cells  # "" for a column without one
    first_rows: list[tuple[Row, Cells]]  # those below it that were examined
    later_rows: Iterator[Row]
    vendor: Vendor | None = None
    headless: bool = False
    notes: list[Cells] = field(default_factory=list)  # further rows of headings, which describe the columns
    remarks: tuple[str, ...] = ()

    @property
    def shape(self) -> str:
        return self.vendor.shape if self.vendor else "wide"

    def rows(self) -> Iterator[Row]:
        return chain((row for row, _ in self.first_rows), self.later_rows)


def split(row: str | Sequence[Any], separator: str) -> Cells:
    """The cells of a row, stripped. Quotes that do not pair up are left as they are."""
    if not isinstance(row, str):
        return list(map(cell_text, row))
    cells = row.split(separator)
    if '"' in row and max(map(len, cells)) < csv.field_size_limit() / 2:
        unquoted = next(csv.reader([row.rstrip(" ")], delimiter=separator, skipinitialspace=True))
        if row.count('"') % 2 == 0 or len(unquoted) == len(cells):
            cells = unquoted
    return list(map(str.strip, cells))


def extent(cells: Sequence[Any]) -> int:
    """The number of cells, up to the last that is filled."""
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell not in ("", None)), 0)


def find_header(source: Input, is_known: Callable[[str], bool] = lambda _: False) -> Header:
    """`is_known` tells the ids that the sample sheet or the model has."""
    table, rows = source.table, iter(source.table.content)
    if table.layout or table.text_columns or table.rows:  # the reader knows that the first row is the header
        (_, names), *below = _first_rows(rows, table.separator) or [((0, ""), [])]
        header = Header(source, names[: extent(names)], below, rows, vendor_of(names))
        return _with_declared_rows(header, table.layout.annotation_rows) if table.layout else header
    first = _first_rows(rows, table.separator)
    if any(cells[0].startswith(("[Results]", "[Sample Setup]", "* Block Type")) for _, cells in first):
        rows = _results_section(chain((row for row, _ in first), rows))
        first = _first_rows(rows, table.separator)
    comments = list(takewhile(lambda row: row[1][0].startswith("#"), first))
    first = first[len(comments) :]
    if not first:
        raise Mistake(f"{source.place} has no table in it.", "Check that it is the right file, or export it again.")

    # A vendor's headings may stand below titles, but have no numbers among them there.
    headings = {x: cells for x, (_, cells) in enumerate(first) if x == 0 or not any(map(is_number, cells[:EDGE]))}
    start, vendor = next(((x, found) for x, cells in headings.items() if (found := vendor_of(cells))), (0, None))
    if vendor and vendor.columns:
        return Header(source, list(vendor.columns), first, rows, vendor)
    if vendor and vendor.shape != "wide":
        return Header(source, first[start][1], first[start + 1 :], rows, vendor)
    return replace(_plain_header(source, comments, first, rows, is_known), vendor=vendor)


def _first_rows(rows: Iterator[Row], separator: str) -> list[tuple[Row, Cells]]:
    """The comments at the top and the first rows after them, without the empty ones."""
    found, size, examined = [], 0, 0
    for row in rows:
        if any(cells := split(row[1], separator)):
            found.append((row, cells))
            size += len(cells)
            examined += not cells[0].startswith(("#", "* "))
        if examined == _ROWS_EXAMINED or len(found) == _MOST_COMMENTS or (size > 50_000 and examined > 4):
            break
    return found


def _results_section(rows: Iterator[Row]) -> Iterator[Row]:
    """An instrument's export without its other sections, such as `[Sample Setup]` and `[Amplification Data]`."""
    section = "Results"
    for number, row in rows:
        start = cell_text(row[:50] if isinstance(row, str) else row[0]).lstrip('"')
        if found := _SECTION.match(start):
            section = found[1]
        elif section == "Results" and not start.startswith("* "):
            yield number, row


def _plain_header(
    source: Input,
    comments: list[tuple[Row, Cells]],
    first: list[tuple[Row, Cells]],
    later: Iterator[Row],
    is_known: Callable[[str], bool],
) -> Header:
    margin = min(next(column for column, cell in enumerate(cells) if cell) for _, cells in first)
    rows = [cells[margin:] for _, cells in first]
    lengths = Counter(len(row) for row in rows if extent(row) > 1) or Counter(map(len, rows))
    length = max(lengths, key=lambda length: (lengths[length], length))
    width = max(extent(row) for row in rows if len(row) == length)
    start = next(place for place in range(len(rows)) if not _is_title(rows[place], rows[place + 1 :], width))
    names, below = rows[start], rows[start + 1 :]
    remarks = [f"Skipped {counted(start, 'line')} above the header of {source.place}."] if start else []
    headless = _is_data(names, below, is_known)

    # A header may begin with "#", as comments do. It counts only if the table has no other.
    if marked := [cells for _, cells in comments if extent(cells) == width > 1]:
        commented = [marked[0][0].lstrip("# "), *marked[0][1:width]]
        if headless or (_names_ids(commented[:2]) and not _names_ids(names)):
            return Header(source, commented, [row for row in comments if row[1] in marked[1:]] + first[start:], later)
    if headless:
        remarks.append(f"{source.place} has no header, so its columns are numbered.")
        return Header(source, [""] * (margin + length), first[start:], later, headless=True, remarks=tuple(remarks))
    if _lacks_corner(names, below, width):
        if names[0] in GENE_ID and all(is_number(row[1]) and not row[0].isdecimal() for row in below if row[1:]):
            cells = f"the header has {counted(width - 1, 'cell')}, but the rows have {width}"
            raise Mistake(f"{source.where(first[start][0][0])}: {cells}.", "Give every column a name.")
        names = ["", *names]
    names = (names + [""] * length)[: max(length, extent(names))]
    return Header(source, [""] * margin + names, first[start + 1 :], later, remarks=tuple(remarks))


def _names_ids(cells: Cells) -> bool:
    return any(is_id_name(cell) for cell in cells if cell)


def _is_title(row: Cells, below: list[Cells], width: int) -> bool:
    """A title is shorter than the table. So is R's header, by one cell, but then no other header follows."""
    full = [later for later in below if extent(later) >= width]
    filled = sum(map(bool, row))
    if not full:
        return False
    if row[0].endswith(":") and filled <= 2:
        return True
    if extent(row) >= width - 1 and filled >= width - 1 and row[width - 1 :][:1] not in ([], [""]):
        return False
    is_header_below = is_id_name(full[0][0]) and all(map(is_word, full[0][1 : min(width, EDGE)]))
    if row[0] and is_id_name(row[0]) and filled > 1:
        return extent(row) < width - 1 and is_header_below
    is_sparse = filled < width / 2 and not any(map(is_number, row[2:]))
    return is_header_below or is_sparse or (filled == 1 and " " in row[0])


def _is_data(row: Cells, below: list[Cells], is_known: Callable[[str], bool]) -> bool:
    """Whether a first row holds values. Samples, time points and peaks are named by numbers too."""
    numbers = [cell for cell in row[:EDGE] if is_number(cell)]
    if not numbers or is_id_name(row[0]) or row[0] in ABOUT_SAMPLES:
        return False
    if below and extent(row) < min(map(extent, below)):
        return False
    if len(numbers) <= sum(map(is_word, row[1:EDGE])):
        return bool(re.match(r"ENS[A-Z]*[GT]\d", row[0]))  # HTSeq may write several attributes before the count
    if len(set(numbers)) < len(numbers):
        return True
    values = [float(cell) for cell in numbers if cell.replace(".", "", 1).isdecimal()]
    are_in_order = len(values) > 6 and values == sorted(values)
    fractions_below = any(is_number(cell) and not cell.isdecimal() for later in below[:3] for cell in later[1:EDGE])
    are_whole_above_fractions = len(numbers) > 1 and all(map(str.isdecimal, numbers)) and fractions_below
    return not (sum(map(is_known, numbers)) > len(numbers) / 2 or are_in_order or are_whole_above_fractions)


def _lacks_corner(header: Cells, below: list[Cells], width: int) -> bool:
    """R gives the column of row names no cell in the header, and a spreadsheet pads such a header at the wrong end."""
    if extent(header) != width - 1 or len(header) < width:
        return extent(header) == width - 1
    # Either the header is padded, or its last column has no name.
    if not header[0] or not below or not all(extent(row) == width for row in below):
        return False
    if is_id_name(header[0]):
        return all(row[0] == str(number) and not is_number(row[1]) for number, row in enumerate(below, 1))
    return not (width > 3 and is_word(below[0][width - 1]) and not any(map(is_word, below[0][1 : width - 1])))


def _with_declared_rows(header: Header, count: int) -> Header:
    """For a format that fixes its layout: take so many rows of annotations out of the body."""
    rows = [cells for _, cells in header.first_rows[:count]]
    rows += [split(row, header.source.table.separator) for _, row in islice(header.later_rows, count - len(rows))]
    notes = [(cells + [""] * len(header.names))[: len(header.names)] for cells in rows]
    return replace(header, notes=notes, first_rows=header.first_rows[count:])


def with_headings(header: Header, hints: ReadHints) -> Header:
    """Take further rows of headings out of the body. The first that has different names becomes the header."""
    rows = [(cells + [""] * len(header.names))[: len(header.names)] for _, cells in header.first_rows]
    columns = range(1, min(len(header.names), 10 * EDGE))
    values = [column for column in columns if any(is_number(row[column]) for row in rows[len(rows) // 2 :])]
    if len(values) < 2 or header.headless or header.source.table.layout:
        return header

    def is_heading(row: Cells) -> bool:
        cells = [row[column] for column in values[:EDGE]]
        return sum(map(is_word, cells)) > max(1, sum(map(is_number, cells)))

    def is_stub(row: Cells) -> bool:
        """It names the columns of ids, and no values. NanoString's lanes are described above such a row."""
        return extent(row) <= values[0] and all(row[: values[0]]) and any(map(is_id_name, row[: values[0]]))

    names, count = header.names, next((place for place, row in enumerate(rows) if not is_heading(row)), 0)
    stub = None if all(names[1 : values[0]]) else next(filter(is_stub, rows), None)
    count = rows.index(stub) + 1 if stub else count
    if not count:
        return header
    headings = [names, *rows[:count]]

    def merit(row: Cells) -> tuple[bool, bool, float]:
        cells = [row[column] for column in values]
        is_class = row[0] in CLASS or folded(row[0]) in hints.annotations
        if len(set(cells) - {""}) <= 0.75 * len(cells) or (row is not names and (is_class or not is_heading(row))):
            return False, False, 0
        likeness = max(hints.likeness_to_genes(cells), hints.likeness_to_samples(cells))
        return True, folded(row[0]) == folded(hints.options.id or "\n"), round(likeness, 1)

    best, remarks = max(headings, key=merit), header.remarks
    notes = [row for row in headings if row is not best and row is not stub]
    if not merit(best)[0] and len(set(zip(names, rows[0], strict=True))) > 0.75 * len(names):
        # One row names the samples and the other their measures, so a column's name is both.
        best = [
            f"{top} {low}" if place >= values[0] else low
            for place, (top, low) in enumerate(zip(names, rows[0], strict=True))
        ]
        notes = notes[1:]
    elif best is not names:
        number = header.first_rows[rows.index(best)][0][0]
        remarks += (f"The columns are named by {header.source.where(number)}.",)
        best = [own or next(filter(None, (row[place] for row in headings)), "") for place, own in enumerate(best)]
    # An unnamed row gives the classes, unless it says the same of every column, as a row of units does.
    notes = [[row[0] or "class", *row[1:]] for row in notes if row[0] or len(set(row) - {""}) > 1]
    names = [*stub[: values[0]], *best[values[0] :]] if stub else best
    return replace(header, names=names, notes=notes, first_rows=header.first_rows[count:], remarks=remarks)
