"""Tables of text, with tabs, commas, semicolons, bars or spaces between the cells."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from annlang.plugin import DataFile, Mistake, Reader, ReadOptions, Row, Table

_SEPARATORS = "\t;,|"  # the earlier wins a tie: a decimal comma is as regular as the semicolon beside it
_QUOTED = re.compile(r'"[^"]*"')
_SPACED_CELL = re.compile(r'"[^"]*"|\S+')
_NO_DECIMAL_COMMA = re.compile(r",(?!\d+(?:[eE][-+]?\d+)?(?: |$))")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*[\r\n]', re.IGNORECASE)
_MOST_LINES_IN_A_CELL = 50


class Delimited(Reader):
    name = "a text table"
    general = True

    def recognises(self, file: DataFile) -> bool:
        return bool(file.opening)

    def read(self, file: DataFile, options: ReadOptions) -> Table:
        _refuse_other_text(file)
        hint = _EXCEL_HINT.match(file.opening)
        separator = hint[1] if hint else separator_of(file.opening)
        lines = islice(file.lines(), 1 if hint else 0, None)
        if separator == " ":
            return Table((number, _with_tabs(line)) for number, line in lines)
        return Table(_records(lines, separator), separator)


def separator_of(text: str) -> str:
    """The character that parts the most lines into the same number of cells (or one fewer, as in R's header)."""
    lines = [line for line in _QUOTED.sub("q", text).splitlines() if line.strip()]
    lines = [line for line in lines if not line.startswith("#")][:200] or lines

    def regular(counts: list[int]) -> int:
        usual = Counter(filter(None, counts)).most_common(1)
        return sum(count >= max(1, usual[0][0] - 1) for count in counts) if usual else 0

    scores = {separator: regular([line.count(separator) for line in lines]) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    spaces = regular([len(line.split()) - 1 for line in lines])
    if best == "," and spaces >= scores[best] and not any(map(_NO_DECIMAL_COMMA.search, lines)):
        return " "
    return " " if scores[best] < len(lines) / 3 and spaces > max(scores[best], len(lines) / 2) else best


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


def _refuse_other_text(file: DataFile) -> None:
    for start, kind, hint in (
        (r"<(!doctype|html|\?xml)", "a web page or XML", "If it was downloaded, fetch the raw file instead."),
        (r"version https://git-lfs", "a Git LFS pointer", "Fetch the real file with `git lfs pull`."),
        (r"%%MatrixMarket", "a Matrix Market file, which has no ids", "Save it with its ids as h5ad or a table."),
        (
            r"(!checksum.*\s+)?\^HEADER",
            "a SomaScan ADAT file",
            "Export its samples and analytes as CSV, with SomaDataIO.",
        ),
        (r"<Header>", "a NanoString RCC file, of one lane", "Export the counts of all lanes from nSolver."),
        (r"MTD\tmzTab", "an mzTab file", "Export the abundances, with a column for each sample."),
        (r"##fileformat=VCF", "a VCF file of variants", "Give a table of expression values."),
        (r"\[CEL\]", "an Affymetrix CEL file", "Summarise the arrays first, with RMA."),
        (r"ATF\s+1|TYPE\t.*\s+FEPARAMS", "a scanner's file of one array", "Join the arrays first, with limma."),
        (r"@HD\t|@.*\s+[ACGTN]{20,}\s+\+|>.*\s+[A-Z]{40}", "a file of sequences", "Count the reads by gene first."),
        (r'[\[{]\s*[\[{"]', "JSON", "Save the values as a table."),
    ):
        if re.match(start, file.opening, re.IGNORECASE):
            raise Mistake(f"{file.path} is {kind}, not a table that annlang reads.", hint)
