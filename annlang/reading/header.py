"""The top of a table: titles and comments, then a header that may be short or absent."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise

from annlang.plugin import Mistake, Row, Table, counted
from annlang.reading.lines import Cells, Line, as_lines, extent, split
from annlang.reading.names import ABOUT_SAMPLES, Family, is_id_name, is_symbol
from annlang.reading.numbers import MISSING, is_number

_LOOKED_AT = 60  # lines, or fewer if they are long
_MOST_COMMENTS = 10_000


@dataclass(frozen=True)
class Top:
    names: Cells  # "" for a column without one
    body: list[Line]  # the lines below it that were looked at
    headless: bool = False
    remarks: tuple[str, ...] = ()


def top_of(table: Table, place: str, is_known: Callable[[str], bool]) -> tuple[Top, Iterator[Row]]:
    """The header, and all the rows below it. `is_known` tells the ids that the sample sheet or the model has."""
    rows = iter(table.content)
    lines = as_lines(rows, table.separator)
    if table.layout or table.text_columns or table.rows:
        names = split(next(lines, (0, ""))[1], table.separator)
        return Top(names[: extent(names)], []), rows
    top = _find_header(lines, table.separator, place, is_known)
    return top, chain(top.body, rows)


def _find_header(lines: Iterator[Line], separator: str, place: str, is_known: Callable[[str], bool]) -> Top:
    comments, head = _head(lines)
    rows = [split(line, separator) for _, line in head]
    if not any(map(any, rows)):
        raise Mistake(f"{place} has no table in it.", "Check that it is the right file.")
    margin = min(next(column for column, cell in enumerate(row) if cell) for row in rows if any(row))
    rows = [row[margin:] or [""] for row in rows]
    width = _width(rows)
    start = next(number for number in range(len(rows)) if not _is_title(rows[number], rows[number + 1 :], width))
    first, below = rows[start], rows[start + 1 :]
    remarks = [f"Skipped {counted(start, 'line')} above the header of {place}."] if start else []
    headless = _is_data(first, below, is_known)

    # A header may begin with "#", as comments do. It counts only if the table has no other.
    marked = [(number, line) for number, line in comments if extent(split(line, separator)) == width > 1]
    if marked:
        names = split(marked[0][1], separator)[:width]
        names[0] = names[0].lstrip("# ")
        own, other = (any(map(is_id_name, filter(None, cells))) for cells in (names[:2], first))
        if headless or (own and not other):
            return Top(names, marked[1:] + head[start:])
    if headless:
        remarks.append(f"{place} has no header, so its columns are numbered.")
        return Top([""] * (margin + width), head[start:], True, tuple(remarks))

    is_short = _lacks_corner(first, below, width)
    if is_short and is_id_name(first[0]) and _has_values_second(below):
        raise Mistake(
            f"{place}, line {head[start][0]}: the header has {counted(width - 1, 'cell')}, but the rows have {width}.",
            "Give every column a name.",
        )
    if is_short and len(first) >= width:
        remarks.append(f"The header of {place} ends one cell early, so the first column is taken to have no name.")
    names = ["", *first] if is_short else first
    names = (names + [""] * width)[: max(width, extent(names))]
    return Top([""] * margin + names, head[start + 1 :], False, tuple(remarks))


def _head(lines: Iterator[Line]) -> tuple[list[Line], list[Line]]:
    """The comments at the top, and the first lines after them."""
    comments: list[Line] = []
    head: list[Line] = []
    size = 0
    for line in islice(lines, _MOST_COMMENTS):
        (comments if not head and line[1].lstrip('" ').startswith("#") else head).append(line)
        size += len(line[1])
        if len(head) == _LOOKED_AT or (size > 1_000_000 and len(head) > 8):
            break
    return comments, head


def _width(rows: list[Cells]) -> int:
    """How far the rows of the usual length are filled."""
    lengths = Counter(len(row) for row in rows if extent(row) > 1) or Counter(len(row) for row in rows if any(row))
    usual = max(lengths, key=lambda length: (lengths[length], length))
    return max(extent(row) for row in rows if len(row) == usual)


def _is_value(cell: str) -> bool:
    return is_number(cell) or cell.lower() in MISSING


def _is_title(row: Cells, below: list[Cells], width: int) -> bool:
    full = [later for later in below if extent(later) >= width]
    if not full:
        return False
    filled = sum(map(bool, row))
    if row[0].endswith(":") and filled <= 2:
        return True
    if extent(row) >= width and all(row[1:width]):
        return False
    if filled > 2 and len(set(full[0])) <= width / 2 + 1 and not any(map(_is_value, full[0][1:])):
        return False  # its names span several columns each, which the row below tells apart
    is_header_below = _is_plainly_header(full, width)
    if row[0] and is_id_name(row[0]) and filled > 1:
        return extent(row) < width - 1 and is_header_below
    is_sparse = filled < width / 2 and not any(map(is_number, row[2:]))
    return is_header_below or is_sparse or (filled == 1 and " " in row[0])


def _is_plainly_header(rows: list[Cells], width: int) -> bool:
    """Whether the first row has different words all along, and they are of another kind than the cells below."""
    row, below = rows[0][:width], [later[:50] for later in rows[1:]]
    if not all(row[1:]) or len(set(row)) < width or any(map(is_number, row[1:50])):
        return False
    if is_id_name(row[0]):
        return True
    columns = list(zip(row, zip(*below, strict=False), strict=False))
    is_new = len(below) > 3 and not any(cell in column or cell in Family(column) for cell, column in columns)
    return is_new and any(len(set(column)) <= len(column) / 2 or all(map(is_number, column)) for _, column in columns)


def _is_data(row: Cells, below: list[Cells], is_known: Callable[[str], bool]) -> bool:
    """Whether a first row holds values. Samples, time points and peaks are named by numbers too."""
    numbers = [cell for cell in row[:1000] if is_number(cell)]
    words = [cell for cell in row[1:1000] if not _is_value(cell)]
    if len(numbers) <= len(words) or is_id_name(row[0]) or row[0] in ABOUT_SAMPLES:
        return False
    if below and extent(row) < min(map(extent, below)):
        return False
    if len(set(numbers)) < len(numbers):
        return True
    are_known = sum(map(is_known, numbers)) > len(numbers) / 2
    values = [float(cell) for cell in numbers if cell.replace(".", "", 1).isdecimal()]
    are_in_order = len(values) > 7 and len({first < second for first, second in pairwise(values)}) == 1
    if are_known or are_in_order or _is_odd_one(row[0], [later[0] for later in below]):
        return False
    if len(numbers) < 2 or not all(map(str.isdecimal, numbers)):
        return True
    are_fractions_below = any(
        is_number(cell) and "." in cell.replace(",", ".") for later in below[:3] for cell in later[1:50]
    )
    are_consecutive = len(values) > 2 and all(second - first == 1 for first, second in pairwise(values))
    return not (are_fractions_below or are_consecutive)


def _is_odd_one(name: str, others: Cells) -> bool:
    """Whether the name is a word, among ids that are all of a kind."""
    family = Family(others)
    is_word = any(map(str.isalpha, name)) and not is_symbol(name) and name not in family
    return is_word and len(others) > 2 and all(other in family or other.isupper() for other in others)


def _lacks_corner(header: Cells, below: list[Cells], width: int) -> bool:
    """R gives the column of row names no cell in the header, and a spreadsheet pads such a header at the wrong end."""
    if extent(header) != width - 1 or len(header) < width:
        return extent(header) == width - 1
    # Either the header is padded, or its last column has no name.
    if not header[0] or not below or not all(extent(row) == width for row in below):
        return False
    if is_id_name(header[0]):
        return all(row[0] == str(number) and not is_number(row[1]) for number, row in enumerate(below, 1))
    ends_in_note = width > 3 and all(map(_is_value, below[0][1 : width - 1])) and not _is_value(below[0][width - 1])
    return not (ends_in_note or _is_odd_one(header[0], header[1 : width - 1]))


def _has_values_second(rows: list[Cells]) -> bool:
    """Whether the rows start with an id and a value, and not with R's row name and then an id."""
    starts = [row[:2] for row in rows if len(row) > 1]
    are_row_names = all(first.isdecimal() or first == second for first, second in starts)
    return all(_is_value(second) for _, second in starts) and not are_row_names
