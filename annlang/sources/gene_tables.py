"""Reading a table about genes: a GEO platform, a GTF or GFF3, or any table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile
from pathlib import Path

from annlang.plugin import DataFile, Mistake, Reader
from annlang.sources.gene_names import BLANKS, ENSEMBL, SYMBOL, TRANSCRIPT, distinct, plain
from annlang.sources.plain_tables import read_table, squared, text_rows

_SOFT = re.compile(r"\^(platform|annotation|database)\b", re.IGNORECASE)
_FEATURE = re.compile(r"^(?:[^\t\n]*\t){3}\d+\t\d+\t[^\t\n]*\t[-+.?]\t[012.]\t", re.MULTILINE)
_ATTRIBUTE = re.compile(r'(?:^|;) ?(gene_id|transcript_id|gene_name|gene|gene_type|gene_biotype)[ =]"?([^";]*)')
_ID_LIKE = re.compile(r"\S*\d\S*")
_NUMBERED_COLUMN = re.compile(r"[VX]1")


@dataclass(frozen=True, eq=False)
class GeneTable:
    path: Path
    columns: dict[str, tuple[str, ...]]
    keys: dict[str, frozenset[str]] = field(default_factory=dict)  # each column's ids, kept for the next cohort


def read_gene_table(path: Path, readers: Sequence[Reader]) -> GeneTable:
    file = DataFile(path)
    if _SOFT.match(file.opening):
        rows = _platform(file)
    elif _FEATURE.search(file.opening):
        rows = _features(file)
    else:
        rows = _with_header(text_rows(read_table(file, readers)))
    if len(rows) < 2 or len(rows[0]) < 2:
        hint = "Give a GEO platform, a GTF, or a table with a column of the data's ids and a column of names."
        raise Mistake(f"{path} has no table about genes.", hint)
    columns: dict[str, tuple[str, ...]] = {}
    for name, *cells in zip(*rows, strict=True):
        if not BLANKS.issuperset(cells):
            columns.setdefault(name or "row names", tuple("" if cell in BLANKS else cell for cell in cells))
    # Affymetrix's later platforms give "transcript // symbol // title", for each transcript.
    if (assigned := next((name for name in columns if plain(name) == "geneassignment"), None)) is not None:
        symbols = (distinct(re.findall(r"(?:^|/// )[^/]+ // (\S+)", cell)) for cell in columns.pop(assigned))
        columns.setdefault("symbol", tuple(symbols))
    return GeneTable(path, columns)


def _platform(file: DataFile) -> list[list[str]]:
    lines = dropwhile(lambda line: not line.lower().startswith("!platform_table_begin"), (x for _, x in file.lines()))
    if next(lines, None) is None:
        return []
    rows: list[list[str]] = []
    for line in lines:
        if line.lower().startswith("!platform_table_end"):
            return squared(rows)
        rows.append([cell.strip('" ') for cell in line.split("\t")])
    raise Mistake(f"{file.path} is cut short: it has no line `!platform_table_end`.", "Download it again.")


def _features(file: DataFile) -> list[list[str]]:
    """A row for each transcript, and for each gene that has none."""
    genes: dict[str, dict[str, str]] = {}
    transcripts: dict[str, dict[str, str]] = {}
    last = "\n"
    for line in takewhile(lambda line: line != "##FASTA", (line for _, line in file.lines())):
        if last in line or line.startswith("#"):  # a further exon of the same transcript
            continue
        attributes = dict(_ATTRIBUTE.findall(line.rpartition("\t")[2]))
        if transcript := attributes.pop("transcript_id", ""):
            transcripts.setdefault(transcript, attributes)
            last = f'transcript_id "{transcript}"'
        if gene := attributes.get("gene_id"):
            genes[gene] = attributes | genes.get(gene, {})
    rows = [(name, genes.get(own.get("gene_id", ""), own)) for name, own in transcripts.items()]
    transcribed = {own.get("gene_id") for own in transcripts.values()}
    rows += [("", about) for gene, about in genes.items() if gene not in transcribed]
    names = ("gene_id", "gene_name", "gene", "gene_type", "gene_biotype")
    return [["transcript_id", *names], *([name, *(about.get(key, "") for key in names)] for name, about in rows)]


def _with_header(rows: list[list[str]]) -> list[list[str]]:
    """A tx2gene table often has no header, or R's V1 and V2, so its columns are named by what they hold."""
    if not rows or not _ID_LIKE.fullmatch(rows[0][0]):
        return rows
    rows = rows[1:] if _NUMBERED_COLUMN.fullmatch(rows[0][0]) else rows
    names: list[str] = []
    for cells in zip(*rows[:200], strict=True):
        kinds = (("transcript_id", TRANSCRIPT), ("gene_id", ENSEMBL), ("symbol", SYMBOL))
        fitting = (name for name, kind in kinds if name not in names and (names or kind != SYMBOL) and kind.fits(cells))
        names.append(next(fitting, ("id", "gene_id")[len(names)] if len(names) < 2 else f"column {len(names) + 1}"))
    return [names, *rows]
