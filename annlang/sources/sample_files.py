"""The file that a quantifier writes for one sample."""

import csv
import re
from codecs import BOM_UTF16
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from annlang.plugin import DataFile, Floats, Mistake, ReadOptions, did_you_mean, listing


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

COUNTER = re.compile(
    r"__[A-Za-z_]+|N_(unmapped|multimapping|noFeature|ambiguous)"
    r"|no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique"
)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
_MISSING = frozenset({"", "na", "nan", "n/a", "null"})
_UNDETECTED = re.compile(r"undetermined|undetected|<.*", re.IGNORECASE)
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

    def read(self, options: ReadOptions) -> tuple[dict[str, tuple[str, ...]], Floats]:
        """The cells of each column, and the values."""
        lines = islice(DataFile(self.path).lines(), self.preamble, None)
        rows = {number: cells for number, line in lines if any(cells := _cells(line, self.separator))}
        place, values = self.columns.index(self.measure(options.measure)), []
        for number, cells in rows.items():
            if len(cells) < len(self.columns) or any(cells[len(self.columns) :]):
                message = f"Line {number:,} of {self.path} has {len(cells)} cells, and not {len(self.columns)}."
                raise Mistake(message, "The file may be cut short: make or copy it again.")
            values.append(self._number(cells[place], number, options.undetected))
        return dict(zip(self.columns, zip(*rows.values(), strict=False), strict=False)), np.array(values)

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
        is_alike = np.array_equal(table["id"], ids) and not np.isinf(table["value"]).any()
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

    def _number(self, cell: str, line: int, undetected: float | None) -> float:
        if _NUMBER.fullmatch(cell) and ("," not in cell or self.separator == ";"):
            return float(cell.replace(",", "."))
        if cell.casefold() in _MISSING:
            return np.nan
        if undetected is not None and _UNDETECTED.fullmatch(cell):
            return undetected
        hint = "Say with `undetected` what it stands for." if _UNDETECTED.fullmatch(cell) else "Correct the file."
        raise Mistake(f"Line {line:,} of {self.path} has `{cell[:40]}` in place of a number.", hint)


def recognise(path: Path) -> SampleFile | None:
    """The file's columns, if it is a table of ids and numbers."""
    # The names and numbers that tell a tool are ASCII, so a thousand files are spared a search for their encoding.
    start = DataFile(path).head[:_ENOUGH_TO_RECOGNISE]
    text = start.decode("utf-16" if start.startswith(BOM_UTF16) else "utf-8-sig", "replace")
    lines = re.split(r"\r\n?|\n", text, maxsplit=_FIRST_LINES)[:_FIRST_LINES]
    filled = [line for line in lines if line.strip() and not line.startswith("#")]
    if not filled or "\0" in text:
        return None
    separator = next((mark for mark in "\t;," if mark in filled[0]), " ")
    rows = [_cells(line, separator) for line in filled]
    has_header = not _NUMBER.fullmatch(rows[0][-1]) or rows[0][0] == FEATURE_COUNTS.id
    body = rows[has_header:]
    counters = next((place for place, cells in enumerate(body) if not COUNTER.fullmatch(cells[0])), None)
    if counters is None or len(body[counters]) < 2:
        return None
    named = _by_header(rows[0], body[counters]) if has_header else _by_shape(body[0])
    if not named:
        return None
    preamble = lines.index(filled[has_header + counters])
    with path.open("rb") as raw:
        is_packed = not start.startswith(raw.read(16))
    return SampleFile(path, *named, separator, preamble, tuple(cells[0] for cells in body[:counters]), is_packed)


def _by_header(header: list[str], first: Sequence[str]) -> tuple[Tool, tuple[str, ...]] | None:
    header = ["", *header] if len(header) == len(first) - 1 else header  # as R writes row names
    if len(set(header)) < len(header):
        return None
    for tool in _WITH_HEADER:
        if header[0] == tool.id and tool.measures[0] in header:
            measures = tuple(name for name in tool.measures if name in header)
            return Tool(tool.name, tool.id, measures, tool.about_genes), tuple(header)
    if header[0] == FEATURE_COUNTS.id and header[-2:-1] == ["Length"]:
        return FEATURE_COUNTS, (*header[:-1], *FEATURE_COUNTS.measures)
    if len(header) != len(first):
        return None
    is_value = [bool(_NUMBER.fullmatch(cell)) or cell.casefold() in _MISSING - {""} for cell in first]
    measures, others = (
        tuple(name for name, value in zip(header[1:], is_value[1:], strict=True) if value == wanted)
        for wanted in (True, False)
    )
    return (Tool(ANY_TABLE, header[0], measures, others), tuple(header)) if measures else None


def _by_shape(first: Sequence[str]) -> tuple[Tool, tuple[str, ...]] | None:
    if first[0] == "N_unmapped" and len(first) == 4:
        return STAR, (STAR.id, *STAR.measures)
    if len(first) == 2 or (len(first) == 3 and not _NUMBER.fullmatch(first[1])):
        return HTSEQ, (HTSEQ.id, *HTSEQ.about_genes[: len(first) - 2], *HTSEQ.measures)
    return None


def _cells(line: str, separator: str) -> list[str]:
    if '"' in line and len(line) < csv.field_size_limit():
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator))]
    return [cell.strip() for cell in line.split(separator.strip(" ") or None)]
