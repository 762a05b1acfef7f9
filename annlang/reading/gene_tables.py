"""Reading a table about genes: a GEO platform, a GTF or GFF3, or any table."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile
from pathlib import Path

from annlang.plugin import DataFile, Mistake, Reader, ReadOptions, Table
from annlang.reading.gene_names import ENSEMBL, NAMELESS, SYMBOL, TRANSCRIPT, distinct, plain
from annlang.reading.inputs import open_input
from annlang.reading.lines import Line
from annlang.reading.sheets import text_columns

_SOFT = re.compile(r"\^(platform|annotation|database)\b", re.IGNORECASE)
_FEATURE = re.compile(r"^(?:[^\t\n]*\t){3}\d+\t\d+\t[^\t\n]*\t[-+.?]\t[012.]\t", re.MULTILINE)
_ATTRIBUTE = re.compile(r'(?:^|;) ?(gene_id|transcript_id|gene_name|gene|gene_type|gene_biotype|Name)[ =]"?([^";]*)')
_ID_LIKE = re.compile(r"\S*\d\S*")
_NUMBERED_COLUMN = re.compile(r"[VX]1")


@dataclass(frozen=True, eq=False)
class GeneTable:
    path: Path
    columns: dict[str, tuple[str, ...]]
    keys: dict[str, frozenset[str]] = field(default_factory=dict)  # each column's ids, kept for the next cohort


def read_gene_table(path: Path, readers: Sequence[Reader]) -> GeneTable:
    file = DataFile(path)
    if _FEATURE.search(file.opening):
        table = Table(enumerate(_features(file)), rows="genes")
    elif _SOFT.match(file.opening):
        table = Table(_platform(file), rows="genes")
    else:
        table = open_input(path, readers, ReadOptions()).table
    is_plain = isinstance(table.content, Iterable) and not hasattr(table.content, "obs_names")
    top, found = text_columns(table, str(path)) if is_plain else (None, [])
    if not top or len(found) < 2 or not found[0]:
        hint = "Give a GEO platform, a GTF, or a table with a column of the data's ids and a column of names."
        raise Mistake(f"{path} has no table about genes.", hint)
    columns: dict[str, tuple[str, ...]] = {}
    for name, cells in _with_header(top.names, found):
        if not NAMELESS.issuperset(cells):
            columns.setdefault(name or "row names", tuple("" if cell in NAMELESS else cell for cell in cells))
    # Affymetrix's later platforms give "transcript // symbol // title", for each transcript.
    if (assigned := next((name for name in columns if plain(name) == "geneassignment"), None)) is not None:
        symbols = (distinct(re.findall(r"(?:^|/// )[^/]+ // (\S+)", cell)) for cell in columns.pop(assigned))
        columns.setdefault("symbol", tuple(symbols))
    if links := columns.pop("dbXrefs", None):  # where NCBI's gene_info keeps them
        columns["ensembl"] = tuple(distinct(re.findall(r"Ensembl:(\w+)", cell)) for cell in links)
    return GeneTable(path, columns)


def _platform(file: DataFile) -> Iterator[Line]:
    lines = dropwhile(lambda line: not line[1].lower().startswith("!platform_table_begin"), file.lines())
    if next(lines, None) is None:
        return
    for number, line in lines:
        if line[:30].lower().startswith("!platform_table_end"):
            return
        yield number, line.replace('"', "")  # GEO writes unpaired ones, and no tab in a cell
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
            if "Name" in attributes and not transcript:  # as Ensembl's GFF3 has it
                attributes.setdefault("gene_name", attributes["Name"])
            genes[gene] = attributes | genes.get(gene, {})
    rows = [(name, genes.get(own.get("gene_id", ""), own)) for name, own in transcripts.items()]
    transcribed = {own.get("gene_id") for own in transcripts.values()}
    rows += [("", about) for gene, about in genes.items() if gene not in transcribed]
    names = ("gene_id", "gene_name", "gene", "gene_type", "gene_biotype")
    return [["transcript_id", *names], *([name, *(about.get(key, "") for key in names)] for name, about in rows)]


def _with_header(header: list[str], columns: list[Sequence[str]]) -> Iterable[tuple[str, Sequence[str]]]:
    """A tx2gene table often has no header, or R's V1 and V2, so its columns are named by what they hold."""
    if (_ID_LIKE.fullmatch(header[0]) or ENSEMBL.fits(header[1:2])) and not _NUMBERED_COLUMN.fullmatch(header[0]):
        columns = [(first, *cells) for first, cells in zip(header, columns, strict=True)]
    elif any(header) and not _NUMBERED_COLUMN.fullmatch(header[0]):
        return zip(header, columns, strict=True)
    names: list[str] = []
    for cells in columns:
        kinds = (("transcript_id", TRANSCRIPT), ("gene_id", ENSEMBL), ("symbol", SYMBOL))
        fitting = (
            name
            for name, kind in kinds
            if name not in names and (names or kind != SYMBOL or ENSEMBL.fits(columns[1])) and kind.fits(cells)
        )
        names.append(next(fitting, ("id", "gene_id")[len(names)] if len(names) < 2 else f"column {len(names) + 1}"))
    return zip(names, columns, strict=True)
