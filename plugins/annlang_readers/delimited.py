"""Tables of text, with tabs, commas, semicolons, bars or spaces between the cells."""

import re
from collections import Counter
from collections.abc import Iterator

from annlang.plugin import DataFile, Reader, ReadOptions, Row, Table

_SEPARATORS = "\t;,|"  # the earlier wins a tie: a decimal comma is as regular as the semicolon beside it
_QUOTED = re.compile(r'"[^"]*"')
_SPACED_CELL = re.compile(r'"[^"]*"|\S+')
_NO_DECIMAL_COMMA = re.compile(r",(?!\d+(?:[eE][-+]?\d+)?(?: |$))")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*[\r\n]', re.IGNORECASE)
_COMMENTS = re.compile(r"\A(#.*\n)+")
_EXAMINED = 20_000  # characters
_MOST_LINES_IN_A_CELL = 50


class Delimited(Reader):
    name = "a text table"
    general = True

    def recognises(self, file: DataFile) -> bool:
        return bool(file.opening)

    def read(self, file: DataFile, options: ReadOptions) -> Table:
        hint = _EXCEL_HINT.match(file.opening)
        separator = hint[1] if hint else separator_of(_COMMENTS.sub("", file.opening) or file.opening)
        lines = file.lines()
        if hint:
            next(lines)
        if separator == " ":
            return Table((number, _with_tabs(line)) for number, line in lines)
        return Table(_records(lines, separator) if _has_open_quote(file.opening) else lines, separator)


def separator_of(text: str) -> str:
    """The character that parts the most lines into the same number of cells (or one fewer, as in R's header)."""
    lines = [line for line in _QUOTED.sub("q", text[:_EXAMINED]).splitlines() if line.strip()]
    lines = [line for line in lines if not line.startswith(("#", "* ", "["))][:200] or lines

    def regular(counts: list[int]) -> int:
        usual = Counter(filter(None, counts)).most_common(1)
        return sum(count >= max(1, usual[0][0] - 1) for count in counts) if usual else 0

    scores = {separator: regular([line.count(separator) for line in lines]) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    spaces = regular([len(line.split()) - 1 for line in lines])
    if best == "," and spaces >= scores[best] and not any(map(_NO_DECIMAL_COMMA.search, lines)):
        return " "
    return " " if scores[best] < len(lines) / 3 and spaces > max(scores[best], len(lines) / 2) else best


def _has_open_quote(text: str) -> bool:
    return '"' in text and any(line.count('"') % 2 for line in text.splitlines()[:-1])


def _with_tabs(line: str) -> str:
    quoted, quote, rest = line.rpartition('"')
    return "\t".join(_SPACED_CELL.findall(quoted + quote) + rest.split())


def _records(lines: Iterator[tuple[int, str]], separator: str) -> Iterator[Row]:
    """The lines, with those that share a quoted cell joined. A stray quote must not swallow the rows below it."""
    left_open = re.compile(rf'(?:^|{re.escape(separator)})"(?:[^"]|"")*$')
    held: list[tuple[int, str]] = []  # the lines of a cell that is still open
    for number, line in lines:
        unpaired = '"' in line and line.count('"') % 2
        if held and (len(held) > _MOST_LINES_IN_A_CELL or 1 < held[0][1].count(separator) == line.count(separator)):
            yield from held  # this line is a whole row, so the quote was a stray one
            held = []
        if held and unpaired:
            yield held[0][0], " ".join([*(text for _, text in held), line])
            held = []
        elif held or (unpaired and left_open.search(line)):
            held.append((number, line))
        else:
            yield number, line
    yield from held
