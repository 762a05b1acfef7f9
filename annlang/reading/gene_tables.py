"""`annotate`: reading a table about genes, such as a GEO platform or a GTF, and joining it to the data."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

from annlang.plugin import DataFile, Dataset, Mistake, Reader, ReadOptions, Row, Table, listing
from annlang.reading.gene_ids import locate, loosest
from annlang.reading.gene_names import (
    ENSEMBL,
    FORMER_SYMBOLS,
    NAMELESS,
    SYMBOL,
    TRANSCRIPT,
    distinct,
    find_column,
    ids_in_file,
    names_in,
)
from annlang.reading.inputs import Input, open_input
from annlang.reading.names import plain
from annlang.reading.sheets import text_columns

_SOFT = re.compile(r"\^(platform|annotation|database)\b", re.IGNORECASE)
_FEATURE = re.compile(r"^(?:[^\t\n]*\t){3}\d+\t\d+\t[^\t\n]*\t[-+.?]\t[012.]\t", re.MULTILINE)
_ATTRIBUTE = re.compile(
    r'(?:^|;) ?(gene_id|transcript_id|gene_name|gene|gene_type|gene_biotype|Name|Parent)[ =]"?([^";]*)'
)
_ID_LIKE = re.compile(r"\S*\d\S*")
_NUMBERED_COLUMN = re.compile(r"[VX]1")
_FEW_COLUMNS = 12  # of a wider table, only those that name a gene are kept
_NAMING = re.compile(
    r"(gene)?(symbol|name|title|description|id|type|biotype)|entrez.*|ensembl(gene)?(id)?|definition"
    rf"|locustype|typeofgene|(map|chromosome)?location|cytoband|{FORMER_SYMBOLS.pattern}"
)
_NUMBERED_BY = re.compile(r".*(id|entrez.*|locuslink)|probe|gene")
_NO_KEY = re.compile(r"alias.*|prev.*|synonyms|.*(description|title)|go[a-z]+|geneontology.*|pubmed.*|date.*|mane.*")


@dataclass(frozen=True, eq=False)
class GeneTable:
    path: Path
    columns: dict[str, tuple[str, ...]]
    keys: dict[str, frozenset[str]] = field(default_factory=dict)  # each column's ids, kept for the next cohort


def read_gene_table(path: Path, readers: Sequence[Reader]) -> GeneTable:
    file = DataFile(path)
    if _FEATURE.search(file.opening):
        source = Input(Table(enumerate(_features(file)), rows="genes"), str(path))
    elif _SOFT.match(file.opening):
        source = Input(Table(_platform(file), rows="genes"), str(path))
    else:
        source = open_input(path, readers, ReadOptions())
    headings, found = ([], []) if source.whole_dataset() else text_columns(source)[:2]
    if len(found) < 2 or not found[0]:
        hint = "Give a GEO platform, a GTF, or a table with a column of the data's ids and a column of names."
        raise Mistake(f"{path} has no table about genes.", hint)
    columns: dict[str, tuple[str, ...]] = {}
    for name, cells in _with_header(headings, found):
        if not NAMELESS.issuperset(cells):
            columns.setdefault(name or "row names", tuple("" if cell in NAMELESS else cell for cell in cells))
    # Affymetrix's later platforms give "transcript // symbol // title", for each transcript.
    if (assigned := next((name for name in columns if plain(name) == "geneassignment"), None)) is not None:
        symbols = (distinct(re.findall(r"(?:^|/// )[^/]+ // (\S+)", cell)) for cell in columns.pop(assigned))
        columns.setdefault("symbol", tuple(symbols))
    if links := columns.pop("dbXrefs", None):  # where NCBI's gene_info keeps them
        columns["ensembl"] = tuple(distinct(re.findall(r"Ensembl:(\w+)", cell)) for cell in links)
    return GeneTable(path, columns)


def _platform(file: DataFile) -> Iterator[Row]:
    lines, entrez = file.lines(), ""
    for _, line in lines:
        if line.lower().startswith("!platform_table_begin"):
            break
        if described := re.match(r"#(\w+) = (NCBI )?Entrez ?Gene( (ID|identifier))?\W*$", line, re.IGNORECASE):
            entrez = described[1]  # Agilent's platforms call this column GENE
    else:
        return
    number, header = next(lines, (0, ""))
    is_renamed = entrez and "entrez" not in header.lower()
    yield number, ["ENTREZ_GENE_ID" if is_renamed and name == entrez else name for name in header.split("\t")]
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
            if (parent := attributes.get("Parent", "")).startswith("gene:"):  # as Ensembl's GFF3 has it
                attributes.setdefault("gene_id", parent.removeprefix("gene:"))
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


def annotated(dataset: Dataset, table: GeneTable, match: str | None, optional: bool) -> tuple[Dataset, str, str | None]:
    """The data, the table's column that holds its ids, and the one that `match` means, if the table has it."""
    # GENCODE's transcripts and TCGA's genes carry further names after a bar.
    ids = [gene.partition("|")[0] for gene in ids_in_file(dataset)]
    key = _key_column(ids, table)
    if not key and optional:
        return replace(dataset, remarks=(*dataset.remarks, f"{table.path} is not about these gene ids.")), "", None
    if not key:
        raise unfitting(table, ids)
    rows = _rows(ids, table.columns[key])
    column = find_column(match, table.columns) if match else None
    renamed = _renamed(ids, rows, table) if SYMBOL.is_called(key) else {}
    rows = [renamed.get(place, own) for place, own in enumerate(rows)]
    remarks = [f"Joined {table.path} by its column `{key}`, which has {sum(map(bool, rows)):,} of {len(ids):,} genes."]
    if renamed:
        remarks.append(f"Known by a former symbol ({len(renamed):,}): {listing([ids[x] for x in renamed], 4)}.")
    added = {}
    for name, cells in table.columns.items():
        is_useful = len(table.columns) <= _FEW_COLUMNS or _NAMING.fullmatch(plain(name))
        if name == column or (is_useful and (name != key or renamed)):
            added[name] = tuple(cells[own[0]] if len(own) == 1 else distinct(cells[row] for row in own) for own in rows)
    if column == key:  # the ids are such names already, so none is lost for being absent from the table
        added[key] = tuple(
            cell if names_in(cell)[:1] == [cell] else own for cell, own in zip(added[key], ids, strict=True)
        )
    replaced = set(map(plain, added))
    own_columns = {name: cells for name, cells in dataset.gene_annotations.items() if plain(name) not in replaced}
    dataset = replace(dataset, gene_annotations=added | own_columns, files=(*dataset.files, table.path))
    return dataset.with_remarks(*remarks), key, column


def _renamed(symbols: Sequence[str], rows: list[list[int]], table: GeneTable) -> dict[int, list[int]]:
    """By place, the row of each symbol that has none of its own, but is the former symbol of one gene."""
    former = next((cells for name, cells in table.columns.items() if FORMER_SYMBOLS.fullmatch(plain(name))), None)
    taken = {row for own in rows for row in own}
    found = enumerate(_rows(symbols, former) if former else ())
    return {place: own for place, own in found if not rows[place] and len(own) == 1 and own[0] not in taken}


def _key_column(ids: Sequence[str], table: GeneTable) -> str:
    """The column that holds the most ids. Numbers match by chance, so more of them must."""
    wanted = set(loosest("\n".join(ids)).split("\n")) - {""}
    are_numbers = sum(name.isdigit() for name in ids) > len(ids) / 2
    best, most = "", 0
    for place, (name, cells) in enumerate(table.columns.items()):
        if place and (_NO_KEY.fullmatch(plain(name)) or (are_numbers and not _NUMBERED_BY.fullmatch(plain(name)))):
            continue
        if name not in table.keys:
            table.keys[name] = frozenset(loosest(re.sub(r" ?(///|[;|,]) ?", "\n", "\n".join(cells))).split("\n"))
        count = len(wanted & table.keys[name])
        if count > most and count >= (0.5 if are_numbers else 0.1) * min(len(wanted), len(cells)):
            best, most = name, count
        if most > 0.9 * len(wanted):
            break
    return best


def unfitting(table: GeneTable, ids: Sequence[str]) -> Mistake:
    name, cells = next(iter(table.columns.items()))
    return Mistake(
        f"No column of {table.path} holds the data's gene ids, or too few of them. "
        f"The data has {listing(ids[:3])}, and the table's `{name}` has {listing(cells[:3])}.",
        "Give the table of the data's own platform and species; for transcripts, a GTF or a tx2gene table.",
    )


def _rows(ids: Sequence[str], cells: Sequence[str]) -> list[list[int]]:
    """For each id, the rows that name it: those that name it alone, if there are any."""
    alone: dict[str, list[int]] = defaultdict(list)
    among_others: dict[str, list[int]] = defaultdict(list)
    for row, cell in enumerate(cells):
        for name in (names := names_in(cell)):
            (alone if len(names) == 1 else among_others)[name].append(row)
    rows_of = among_others | alone
    keys = list(rows_of)
    return [rows_of[keys[place]] if place >= 0 else [] for place in locate(ids, keys)]
