"""The file that a quantifier writes for one sample."""

import re
from codecs import BOM_UTF16
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from annlang.plugin import DataFile, Floats, Mistake, ReadOptions, Table, did_you_mean, listing
from annlang.reading import names
from annlang.reading.controls import COUNTER
from annlang.reading.faults import settle_text
from annlang.reading.lines import extent, split
from annlang.reading.numbers import LARGEST_VALUE, MISSING, UNDETECTED, is_number
from annlang.reading.parsing import parse


@dataclass(frozen=True)
class Tool:
    name: str
    id: str
    measures: tuple[str, ...]  # the first is the default, and tells the tool
    about_genes: tuple[str, ...] = ()


_STRANDS = ("unstranded", "stranded_first", "stranded_second")
_GDC = Tool(
    "GDC", "gene_id", (*_STRANDS, "tpm_unstranded", "fpkm_unstranded", "fpkm_uq_unstranded"), ("gene_name", "gene_type")
)
_WITH_HEADER = (
    Tool("salmon", "Name", ("NumReads", "TPM")),
    Tool("kallisto", "target_id", ("est_counts", "tpm")),
    Tool("RSEM isoform", "transcript_id", ("expected_count", "TPM", "FPKM"), ("gene_id",)),
    Tool("RSEM gene", "gene_id", ("expected_count", "TPM", "FPKM")),
    _GDC,
)
STAR = Tool("STAR", "gene_id", _STRANDS)
HTSEQ = Tool("HTSeq", "gene_id", ("count",), ("gene_name",))
FEATURE_COUNTS = Tool("featureCounts", "Geneid", ("count",))
ANY_TABLE = "text"

_ENOUGH_TO_RECOGNISE = 50_000  # bytes
_FIRST_LINES = 60
_SURELY_WITHIN_LIMITS = 100_000_000  # bytes; a larger file is left to the reading that checks the limits


@dataclass(frozen=True)
class SampleFile:
    path: Path
    tool: Tool
    columns: tuple[str, ...]
    separator: str
    preamble: int  # the lines before the first gene
    counters: tuple[str, ...]  # those among them
    is_packed: bool

    def measure(self, typed: str | None) -> str:
        """The column of values."""
        choices = self.tool.measures
        if typed is None and self.tool.name == ANY_TABLE and len(choices) > 1:
            message = f"{self.path} has several columns of numbers: {listing(choices)}."
            raise Mistake(message, "Each file must hold one sample. Name the column to read with `measure`.")
        chosen = [name for name in choices if typed is None or name.casefold() == typed.casefold()]
        if not chosen:
            hint = f"{did_you_mean(typed or '', choices)} `measure` may be {listing(choices)}."
            raise Mistake(f"{self.path} has no measure `{typed}`.", hint.strip())
        return chosen[0]

    def read(self, options: ReadOptions) -> tuple[dict[str, list[str]], Floats]:
        """The cells of each column that names the genes, and the values."""
        lines = islice(DataFile(self.path).lines(), self.preamble, None)
        rows = ((number, _cells(line, " ")) for number, line in lines) if self.separator == " " else lines
        header = [name or "row names" for name in self.columns]
        table = Table(chain([(0, header)], rows), self.separator.strip(" ") or "\t", rows="genes")
        grid, place = parse(table, str(self.path), bool), self.columns.index(self.measure(options.measure))
        settle_text(grid, np.arange(len(grid.numbers)), np.array([place]), options.undetected)
        if (huge := np.abs(grid.numbers[:, place]) > LARGEST_VALUE).any():
            raise Mistake(f"{grid.where(int(huge.argmax()), place)}: the value is too large.", "Correct the file.")
        named = [name for name in (self.tool.id, *self.tool.about_genes) if name in self.columns]
        return {name: grid.column(self.columns.index(name)) for name in named}, grid.numbers[:, place]

    def values_if_alike(self, ids: np.ndarray, options: ReadOptions) -> Floats | None:
        """The values, many times sooner than by `read`, if the file has just these ids (as bytes) and plain numbers."""
        try:
            table = np.loadtxt(
                self._for_numpy(),
                np.dtype([("id", f"S{ids.itemsize + 1}"), ("value", float)]),
                comments=None,
                delimiter=self.separator,
                quotechar='"',
                skiprows=self.preamble,
                usecols=(self.columns.index(self.tool.id), self.columns.index(self.measure(options.measure))),
                ndmin=1,
                encoding="latin-1",  # byte for byte, as the ids are compared
            )
        except Exception:  # each decompressor has errors of its own, and `read` tells the cause
            return None
        is_alike = np.array_equal(table["id"], ids) and not (np.abs(table["value"]) > LARGEST_VALUE).any()
        return table["value"] if is_alike else None

    def _for_numpy(self) -> Path | list[str]:
        from xopen import xopen

        if not self.is_packed and self.path.stat().st_size < _SURELY_WITHIN_LIMITS:
            return self.path.absolute()
        with xopen(self.path, "rb", threads=0) as stream:
            content = stream.read(_SURELY_WITHIN_LIMITS)
        if len(content) == _SURELY_WITHIN_LIMITS:
            raise OverflowError
        return content.decode("latin-1").split("\n")


def recognise(path: Path) -> SampleFile | None:
    """The file's columns, if it is a table of ids and numbers."""
    # The names and numbers that tell a tool are ASCII, so a thousand files are spared a search for their encoding.
    start = DataFile(path).head[:_ENOUGH_TO_RECOGNISE]
    text = start.decode("utf-16" if start.startswith(BOM_UTF16) else "utf-8-sig", "replace")
    lines = re.split(r"\r\n?|\n", text, maxsplit=_FIRST_LINES)[:_FIRST_LINES]
    filled = [line for line in lines if line.strip(' \t,;"') and not line.lstrip('"').startswith("#")]
    if not filled or "\0" in text:
        return None
    separator = next((mark for mark in "\t;," if mark in filled[len(filled) // 2]), " ")
    rows = [_cells(line, separator) for line in filled]
    width = extent(rows[len(rows) // 2])
    rows = [row[: max(width, extent(row))] for row in rows]
    while len(rows) > 2 and _is_title(rows[0], rows[1], width):
        del rows[0], filled[0]
    has_header = _is_header(rows[0])
    body = rows[has_header:]
    counters = next((place for place, cells in enumerate(body) if not COUNTER.match(cells[0])), None)
    if counters is None or len(body[counters]) < 2:
        return None
    fullest = max(body[counters:], key=lambda row: sum(map(_is_value, row)))
    named = _by_header(rows[0], fullest) if has_header else _by_shape(body[0])
    if not named:
        return None
    preamble = lines.index(filled[has_header + counters])
    with path.open("rb") as raw:
        is_packed = not start.startswith(raw.read(16))
    return SampleFile(path, *named, separator, preamble, tuple(cells[0] for cells in body[:counters]), is_packed)


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(UNDETECTED.fullmatch(cell)) or cell.casefold() in MISSING - {"", "-", "."}


def _is_header(cells: list[str]) -> bool:
    is_gene = len(cells) == 2 and names.has_digit(cells[0]) and not names.is_numbered(cells[0])  # with a faulty value
    return names.is_id_name(cells[0] or "-") or not (is_gene or any(map(_is_value, cells[1:])))


def _is_title(cells: list[str], below: list[str], width: int) -> bool:
    """Titles are short, but so is R's header, by one cell."""
    is_above_header = extent(below) >= width and _is_header(below) and not names.is_id_name(cells[0] or "-")
    return not is_number(cells[-1]) and (extent(cells) < width - 1 or is_above_header)


def _by_header(header: list[str], first: Sequence[str]) -> tuple[Tool, tuple[str, ...]] | None:
    header = ["", *header] if len(header) == len(first) - 1 else header  # as R writes row names
    if len(set(header)) < len(header):
        return None
    for tool in _WITH_HEADER:
        if header[0] == tool.id and tool.measures[0] in header:
            measures = tuple(name for name in tool.measures if name in header)
            return Tool(tool.name, tool.id, measures, tool.about_genes), tuple(header)
    if len(header) != len(first):
        return None
    is_value = dict(zip(header, map(_is_value, first), strict=True))
    after_length = header[header.index("Length") + 1 :] if "Length" in header else []
    if header[0] == FEATURE_COUNTS.id and [name for name in after_length if is_value[name]] == header[-1:]:
        return FEATURE_COUNTS, (*header[:-1], *FEATURE_COUNTS.measures)
    texts = [name for name in header if not is_value[name]]
    is_index = header[0] in names.NO_NAME or header[0] in names.ROW_NUMBER
    ids = texts[0] if texts and is_index else header[0]
    measures = tuple(name for name in header[1:] if is_value[name])
    tool = Tool(ANY_TABLE, ids, measures, tuple(name for name in texts if name != ids))
    return (tool, tuple(header)) if measures else None


def _by_shape(first: Sequence[str]) -> tuple[Tool, tuple[str, ...]] | None:
    if first[0] == "N_unmapped" and len(first) == 4:
        return STAR, (STAR.id, *STAR.measures)
    if len(first) == 2 or (len(first) == 3 and not is_number(first[1])):
        return HTSEQ, (HTSEQ.id, *HTSEQ.about_genes[: len(first) - 2], *HTSEQ.measures)
    return None


def _cells(line: str, separator: str) -> list[str]:
    return split(" ".join(line.split()) if separator == " " else line, separator)
