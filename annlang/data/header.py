"""The top of a table: titles and comments, then a header that may be short or absent."""

import csv
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeAlias

from annlang.data.names import ABOUT_SAMPLES, is_id_name
from annlang.data.numbers import MISSING, is_number
from annlang.plugin import Mistake, counted

Line: TypeAlias = tuple[int, str]

_LOOKED_AT = 60  # lines, or fewer if they are long
_MOST_COMMENTS = 10_000


@dataclass(frozen=True)
class Top:
    names: list[str]  # "" for a column without one
    body: Iterator[Line]
    headless: bool = False
    remarks: tuple[str, ...] = ()


def split(line: str, separator: str) -> list[str]:
    """The cells of a line, unstripped. Quotes that do not pair up are left as they are."""
    if '"' in line:
        try:
            cells = next(csv.reader([line.rstrip(" ")], delimiter=separator, skipinitialspace=True))
        except csv.Error:  # a cell longer than the module allows
            return line.split(separator)
        if line.count('"') % 2 == 0 or len(cells) == line.count(separator) + 1:
            return cells
    return line.split(separator)


def extent(cells: list[str]) -> int:
    """The number of cells, up to the last that is filled."""
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def first_line_as_header(lines: Iterator[Line], separator: str) -> Top:
    names = [name.strip() for name in split(next(lines, (0, ""))[1], separator)]
    return Top(names[: extent(names)], lines)


def find_header(lines: Iterator[Line], separator: str, place: str) -> Top:
    comments, head = _head(lines)
    if not head:
        raise Mistake(f"{place} has no table in it.", "Check that it is the right file.")
    rows = [[cell.strip() for cell in split(line, separator)] for _, line in head]
    margin = min(next((place for place, cell in enumerate(row) if cell), len(row)) for row in rows)
    rows = [row[margin:] for row in rows]
    width = _width(rows)
    start = next(number for number in range(len(rows)) if not _is_title(rows[number:], width))
    first, below = rows[start], rows[start + 1 :]
    remarks = [f"Skipped {counted(start, 'line')} above the header of {place}."] if start else []
    headless = _is_data(first, below)

    # A header may begin with "#", as comments do. It counts only if the table has no other.
    marked = [names for _, line in comments if extent(names := split(line.lstrip("# "), separator)) == width > 1]
    if marked and (headless or (is_id_name(marked[0][0]) and not any(map(is_id_name, filter(None, first))))):
        return Top([name.strip() for name in marked[0][:width]], chain(head[start:], lines))
    if headless:
        remarks.append(f"{place} has no header, so its columns are numbered.")
        return Top([""] * (margin + width), chain(head[start:], lines), True, tuple(remarks))

    # R names no column of row names. A spreadsheet pads such a header at the wrong end.
    is_short = extent(first) == width - 1 and (len(first) < width or not is_id_name(first[0]))
    if is_short and is_id_name(first[0]) and _has_ids_first(below):
        raise Mistake(
            f"{place}, line {head[start][0]}: the header has {width - 1} cells, but the rows have {width}.",
            "Give every column a name.",
        )
    names = ["", *first] if is_short else first
    names = (names + [""] * width)[: max(width, extent(names))]
    return Top([""] * margin + names, chain(head[start + 1 :], lines), False, tuple(remarks))


def _head(lines: Iterator[Line]) -> tuple[list[Line], list[Line]]:
    comments: list[Line] = []
    head: list[Line] = []
    size = 0
    for line in islice(lines, _MOST_COMMENTS):
        (comments if not head and line[1].lstrip('" ').startswith("#") else head).append(line)
        size += len(line[1])
        if len(head) == _LOOKED_AT or (size > 1_000_000 and len(head) > 8):
            break
    return comments, head


def _width(rows: list[list[str]]) -> int:
    """How far the rows of the usual length are filled."""
    lengths = Counter(len(row) for row in rows if extent(row) > 1) or Counter([len(rows[0])])
    usual = max(lengths, key=lambda length: (lengths[length], length))
    return max(extent(row) for row in rows if len(row) == usual)


def _is_title(rows: list[list[str]], width: int) -> bool:
    """Whether the first of these rows stands above the header."""
    row, filled = rows[0], sum(map(bool, rows[0]))
    if len(rows) == 1 or filled == width:
        return False
    if row[0] and is_id_name(row[0]) and filled > 1:
        return extent(row) < width - 1 and any(_names_ids(later, width) for later in rows[1:6])
    is_sparse = filled < width / 2 and not _is_data(row, rows[1:]) and any(extent(later) >= width - 1 for later in rows)
    is_phrase = filled == 1 and " " in row[0]
    return is_sparse or is_phrase or any(_names_ids(later, width) for later in rows[1:6])


def _names_ids(row: list[str], width: int) -> bool:
    """Whether a row is plainly a header: it is full, and starts with a word such as "gene", or an empty corner."""
    is_full = extent(row) == width and all(row[1:width])
    return is_full and is_id_name(row[0]) and not any(map(is_number, row[1:width]))


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    """Whether a first row holds values. Samples may be named by numbers, but then these are whole and differ."""
    numbers = [cell for cell in row if is_number(cell)]
    words = [cell for cell in row[1:] if cell.lower() not in MISSING and not is_number(cell)]
    if len(numbers) <= len(words) or is_id_name(row[0]) or row[0] in ABOUT_SAMPLES:
        return False
    if below and extent(row) < min(map(extent, below)):
        return False
    if not all(map(str.isdecimal, numbers)) or len(set(numbers)) < len(numbers):
        return True
    are_fractions_below = any(
        not cell.lstrip("-").isdecimal() for later in below[:3] for cell in later[1:] if is_number(cell)
    )
    is_rising = len(numbers) > 4 and numbers == sorted(numbers, key=lambda cell: (len(cell), cell))
    return not (is_rising or (are_fractions_below and len(numbers) > 1) or (len(numbers) > 12 and _are_alike(numbers)))


def _are_alike(numbers: list[str]) -> bool:
    return len(set(map(len, numbers))) == 1 and len(numbers[0]) > 4


def _has_ids_first(rows: list[list[str]]) -> bool:
    """Whether the rows start with an id and a measurement, and not with R's row name and then an id."""
    starts = [row[:2] for row in rows if len(row) > 1]
    is_measured = all(is_number(second) or second.lower() in MISSING for _, second in starts)
    return is_measured and not all(first.isdecimal() or first == second for first, second in starts)
