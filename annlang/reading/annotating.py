"""Joining a table about genes to the data, by whichever of its columns holds the data's ids."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from annlang.plugin import Dataset, Mistake, counted, listing
from annlang.reading.gene_ids import locate, loosest
from annlang.reading.gene_names import SYMBOL, distinct, find_column, names_in, plain
from annlang.reading.gene_tables import GeneTable
from annlang.reading.naming import ids_in_file

_FEW_COLUMNS = 12  # of a wider table, only those that name a gene are kept
_NAMING = re.compile(
    r"(gene)?(symbol|name|title|description|id|type|biotype)|entrez.*|ensembl(gene)?(id)?|definition"
    r"|locustype|typeofgene|(map|chromosome)?location|cytoband"
)
_NUMBERED_BY = re.compile(r".*(id|entrez.*|locuslink)|probe|gene")
_NO_KEY = re.compile(r"alias.*|prev.*|synonyms|.*(description|title)|go[a-z]+|geneontology.*|pubmed.*|date.*|mane.*")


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
    remarks = []
    if SYMBOL.is_called(key) and "prev_symbol" in table.columns:
        taken = {row for own in rows for row in own}
        former = _rows(ids, table.columns["prev_symbol"])
        renamed = [
            place for place, own in enumerate(former) if not rows[place] and len(own) == 1 and own[0] not in taken
        ]
        for place in renamed:
            rows[place] = former[place]
        if renamed:
            remarks.append(f"Known by a former symbol ({len(renamed):,}): {listing([ids[i] for i in renamed], 4)}.")
    added = {}
    for name, cells in table.columns.items():
        if name == column or (name != key and (len(table.columns) <= _FEW_COLUMNS or _NAMING.fullmatch(plain(name)))):
            added[name] = tuple(cells[own[0]] if len(own) == 1 else distinct(cells[row] for row in own) for own in rows)
    if column == key:  # the ids are such names already, so none is lost for being absent from the table
        added[key] = tuple(
            cell if names_in(cell)[:1] == [cell] else own for cell, own in zip(added[key], ids, strict=True)
        )
    replaced = set(map(plain, added))
    own_columns = {name: cells for name, cells in dataset.gene_annotations.items() if plain(name) not in replaced}
    found = f"{sum(map(bool, rows)):,} of {counted(len(ids), 'gene')}"
    dataset = replace(
        dataset,
        gene_annotations=added | own_columns,
        remarks=(*dataset.remarks, f"Joined {table.path} by its column `{key}`, which has {found}.", *remarks),
        files=(*dataset.files, table.path),
    )
    return dataset, key, column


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
