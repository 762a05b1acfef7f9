"""Lists of genes that a study names: a plain list, a table of genes and weights, or the sets of a GMT file."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from annlang.plugin import DataFile, Dataset, Indices, Mistake, Reader, ReadOptions
from annlang.reading.gene_ids import locate
from annlang.reading.gene_names import FORMER_SYMBOLS, ORIGINAL_ID, SYMBOL, names_in
from annlang.reading.inputs import open_input
from annlang.reading.names import GENE_ID, is_id_name, plain
from annlang.reading.numbers import MISSING, Notation, is_number
from annlang.reading.sheets import UNNAMED, read_sheet

_WEIGHT = re.compile("weights?|coef(ficients?)?|beta")


class GeneList(NamedTuple):
    name: str
    genes: tuple[str, ...]
    weights: tuple[float, ...] | None = None  # NaN for a gene that has none, such as a reference gene


def read_gene_sets(path: Path, readers: Sequence[Reader]) -> list[GeneList]:
    """One for each line of a GMT file; else the one list that the file is, named after it."""
    if not path.is_file():
        raise Mistake(f"There is no file {path}.", "Check the path: in a study it is relative to the study's file.")
    if ".gmt" in map(str.casefold, path.suffixes):
        rows = ([cell.strip('" ') for cell in line.split("\t")] for _, line in DataFile(path).lines() if line.strip())
        sets = [GeneList(row[0], tuple(dict.fromkeys(filter(None, row[2:])))) for row in rows]
    else:
        sets = [_read_list(path, readers)]
    if not sets or not all(one.genes for one in sets):
        hint = "Put one gene on each line. A line of a GMT file has a name, a description and genes, parted by tabs."
        raise Mistake(f"{path} has a list without genes.", hint)
    return sets


def _read_list(path: Path, readers: Sequence[Reader]) -> GeneList:
    sheet, name = read_sheet(open_input(path, readers, ReadOptions(), "genes")), path.name.partition(".")[0]
    headings = list(sheet.columns)
    ids = next((heading for heading in headings if heading in GENE_ID), headings[0])
    genes = sheet.columns[ids]
    if not (sheet.headless or ids == UNNAMED or is_id_name(ids) or len(headings) > 1):
        genes = (ids, *genes)  # a list without a heading
    weighted = next((heading for heading in headings if _WEIGHT.fullmatch(plain(heading))), None)
    if weighted is None:
        if sheet.headless and len(headings) == 2 and all(map(is_number, sheet.columns[headings[1]])):
            hint = "Add the headings `gene` and `weight` if they are a score's weights, or else remove them."
            raise Mistake(f"{path} has a number beside each gene, but no header.", hint)
        return GeneList(name, tuple(dict.fromkeys(filter(None, genes))))
    cells = {gene: cell for gene, cell in zip(genes, sheet.columns[weighted], strict=True) if gene}
    if again := [gene for gene, count in Counter(genes).items() if gene and count > 1]:
        raise Mistake(f"{path} gives {again[0]} more than one weight.", "Keep one row for each gene.")
    weights = Notation().numbers(list(cells.values()))
    for (gene, cell), weight in zip(cells.items(), weights, strict=True):
        if not np.isfinite(weight) and cell.casefold() not in MISSING:
            raise Mistake(f"{path}: the weight of {gene}, `{cell[:60]}`, is not a number.", "Correct it.")
    return GeneList(name, tuple(cells), tuple(weights.tolist()))


def find_genes(names: Sequence[str], dataset: Dataset) -> Indices:
    """Each name's column, or -1. A name is a gene's id, else the symbol, first id or former symbol of just one gene."""
    about, places = dataset.gene_annotations, locate(names, dataset.genes)
    former = [heading for heading in about if FORMER_SYMBOLS.fullmatch(plain(heading))]
    for heading in filter(about.__contains__, [SYMBOL.column(about) or "", ORIGINAL_ID, *former]):
        if (places >= 0).all():
            break
        pairs = [(name, column) for column, cell in enumerate(about[heading]) for name in set(names_in(cell))]
        uses = Counter(name for name, _ in pairs)
        taken = set(places.tolist())
        owners = {name: column for name, column in pairs if uses[name] == 1 and column not in taken}
        found = np.array([*owners.values(), -1])[locate(names, list(owners))]
        places = np.where(places < 0, found, places)
    return places
