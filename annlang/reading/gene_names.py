"""The kinds of name that genes have, and `match`, which makes one gene of the rows that share a name."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from annlang.plugin import Dataset, Floats, Mistake, Scale, counted, did_you_mean, listing
from annlang.plugin.scales import UNLOGGED_SCALES, scale_needed
from annlang.reading.folder import TRANSCRIPT_LENGTH
from annlang.reading.names import plain
from annlang.reading.non_genes import with_genes

ORIGINAL_ID = "original_id"
FORMER_SYMBOLS = re.compile(r"prev(ious)?(gene)?symbols?")  # HGNC's column, in its complete and its custom tables
SEVERAL = " /// "  # between the values of one cell, as GEO writes them
NAMELESS = frozenset(
    {"", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "-", "--", "---", ".", "?"}
)
_PLACEHOLDERS = frozenset({"0", "unknown", "none", "n.a.", "unannotated", "unassigned", "missing"})  # for a gene's name
_UNNAMED = re.compile(r"unnamed(_\d+)?|NA[._]+\d*")  # the second is how R keeps missing names apart
_SAMPLES_AT_ONCE = 64
_BETWEEN_NAMES = re.compile(r"///|[;|]|,(?!\d+-)")  # 1,6-Anhydroglucose is one name
_WHOLE_NUMBER = re.compile(r"(\d+)\.0")
_ACCESSION = (
    r"ENS[A-Z]*\d{6}|.*_[as]t$|ILMN_|A_\d+_P|[NX][MRP]_\d|cg\d{8}|[A-Z]{1,2}\d{5,}$|[OPQ]\d\w{3}\d$|Contig\d|Hs\.\d"
    r"|FBgn|WBGene|uc\d{3}|IMAGE|MIMAT|(?i:probe|transcript|feature|tx)[_.-]?\d"
)


@dataclass(frozen=True)
class Kind:
    plural: str
    columns: tuple[str, ...]  # patterns for a column's letters and digits in lower case, the best first
    doubtful_columns: tuple[str, ...]  # these count only if their values fit
    look: str

    def fits(self, cells: Sequence[str]) -> bool:
        return _mostly(self.look, cells)

    def is_called(self, name: str) -> bool:
        return any(re.fullmatch(pattern, plain(name)) for pattern in self.columns)

    def column(self, columns: Mapping[str, Sequence[str]]) -> str | None:
        for pattern in (*self.columns, *self.doubtful_columns):
            for name in [name for name in columns if re.fullmatch(pattern, plain(name))]:
                cells = columns[name]
                is_varied = len(set(cells)) > max(1, len(cells) / 50)
                # Bioconductor's GENENAME is a description.
                if _mostly(r"\S+", cells) if pattern in self.columns else is_varied and self.fits(cells):
                    return name
        return None


def _mostly(look: str, cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell not in NAMELESS]
    some = [names[0] for cell in filled[:: 1 + len(filled) // 500] if (names := names_in(cell))]
    return sum(bool(re.fullmatch(look, name)) for name in some) > 0.6 * len(some)


SYMBOL = Kind(
    "symbols",
    (
        "(gene)?symbols?",
        "(hugo|hgnc|mgi|approved|official)(gene)?symbols?",
        "(ncbi|entrez)symbols?|.*(?<!uni)genesymbols?",
        "(external|pg)?genenames?",
        "identifier",  # in a GEO dataset
    ),
    ("(pg|ilmn)?genes?|hugo|hgnc", "name|description|geneid"),
    rf"(?!{_ACCESSION})[A-Za-z][\w.@-]{{0,19}}",
)
ENTREZ = Kind("Entrez ids", ("entrez(gene)?(id)?", "ncbigeneid|locuslink(id)?"), ("geneid",), r"\d+")
ENSEMBL = Kind("Ensembl gene ids", ("ensembl(gene)?(id)?",), ("gene(stable)?(id)?",), r"ENS[A-Z]*G\d+(\.\w+)?")
TRANSCRIPT = Kind(
    "transcripts",
    ("(ensembl)?(transcript|tx|isoform)(stable)?(id|name)?(version)?|targetid",),
    (),
    r"ENS[A-Z]*T\d+(\.\w+)?",
)
GENE = Kind("gene ids", ("gene(id)?",), (), ENSEMBL.look)


def names_in(cell: str) -> list[str]:
    """None for a blank, and several for `DDR1 /// MIR4640`."""
    names = (name.strip() for name in _BETWEEN_NAMES.split(cell)) if cell not in NAMELESS else ()
    return [whole[1] if (whole := _WHOLE_NUMBER.fullmatch(name)) else name for name in names if name not in NAMELESS]


def kind_called(typed: str) -> Kind | None:
    return next((kind for kind in (SYMBOL, ENTREZ, ENSEMBL, GENE) if kind.is_called(typed)), None)


def find_column(typed: str, columns: Mapping[str, Sequence[str]]) -> str | None:
    """The column of that name, else the one that holds the same kind of name."""
    same = [name for name in columns if plain(name) == plain(typed)]
    kind = kind_called(typed)
    return typed if typed in columns else same[0] if same else kind.column(columns) if kind else None


def distinct(cells: Iterable[str]) -> str:
    """One cell that says what several do."""
    return SEVERAL.join(dict.fromkeys(filter(None, cells)))


def ids_in_file(dataset: Dataset) -> list[str]:
    """The gene ids as they were before they were made unique."""
    repeated = dataset.repeated_genes
    ids = [
        stem if gene in repeated and (stem := gene.rpartition("_")[0]) in repeated else gene for gene in dataset.genes
    ]
    unnamed = {gene for gene in ids if gene.startswith(("unnamed", "NA")) and _UNNAMED.fullmatch(gene)}
    return ["" if gene in unnamed else gene for gene in ids] if unnamed else ids


def without_nameless(dataset: Dataset, known_genes: Collection[str] = ()) -> Dataset:
    """A row without an id could not be measured again, and the number given to it would pass for a name."""
    if NAMELESS.isdisjoint(dataset.genes) and not re.search(r"\n(unnamed|NA[._])", "\n" + "\n".join(dataset.genes)):
        return dataset
    ids = ids_in_file(dataset)
    known = frozenset(known_genes)
    # The fly has genes called na and nan, but only one of each.
    kept = [
        place
        for place, (gene, name) in enumerate(zip(dataset.genes, ids, strict=True))
        if name not in NAMELESS
        or gene in known
        or (name.islower() and name.isalpha() and gene not in dataset.repeated_genes)
    ]
    if len(kept) in (0, len(ids)):
        return dataset
    remark = f"Without a gene id, so set aside: {counted(len(ids) - len(kept), 'row')}."
    return with_genes(dataset, kept, remark)


def matched(dataset: Dataset, typed: str, key: str, optional: bool) -> Dataset:
    """`key` is the column of a table about genes that holds the data's ids, if one was joined."""
    ids = ids_in_file(dataset)
    column, kind = find_column(typed, dataset.gene_annotations), kind_called(typed)
    if column is None and not (kind and kind.fits(ids) and not (kind is ENTREZ and _number_the_features(ids, key))):
        if optional:
            return dataset
        raise _no_such_column(dataset, typed)
    names = ids if column is None else dataset.gene_annotations[column]
    rows_of = _rows_by_name(names)
    if not rows_of:
        raise Mistake(f"No gene has a value in the column `{column}`.", "Name another with `match`.")
    groups = list(rows_of.values())
    shared = [rows for rows in groups if len(rows) > 1]
    scale = dataset.scale
    if shared and not scale:
        raise scale_needed(dataset.matrix, "To make one gene of several rows, `match`")
    # Reads are parts of a whole, and add up. Probes and assays are repeated measurements.
    lengths = dataset.gene_annotations.get(TRANSCRIPT_LENGTH)
    are_sequenced = TRANSCRIPT.is_called(key) or TRANSCRIPT.fits(ids) or ENSEMBL.fits(ids) or _is_quantifiers(dataset)
    summed = scale == "counts" or (are_sequenced and scale in ("linear", "log"))
    matrix = _merged(dataset.matrix, groups, scale or "linear", summed)
    how = f"The ids are taken as {kind.plural}" if kind and column is None else f"Named the genes by `{column}`"
    remarks = [f"{how}: {counted(len(groups), 'gene')} from {counted(len(ids), 'row')}."]
    if shared:
        remarks.append(
            f"Rows that share a name give their {'sum' if summed else 'mean'}: {counted(len(shared), 'gene')}."
        )
    if lengths:
        _scale_by_length(matrix, [np.median([float(lengths[row]) for row in rows]) for rows in groups])
        remarks.append("The counts are corrected for the transcripts' lengths, so a change of isoform changes none.")
    if lost := len(ids) - sum(map(len, groups)):
        remarks.append(f"Without a name of their own, so dropped: {counted(lost, 'row')}.")
    about = {name: cells for name, cells in dataset.gene_annotations.items() if not _repeats(cells, names)}
    about.pop(TRANSCRIPT_LENGTH, None)
    if column is not None and list(rows_of) != ids:
        about[ORIGINAL_ID] = tuple(ids)
    return replace(
        dataset,
        matrix=matrix,
        genes=tuple(rows_of),
        gene_annotations={
            name: tuple(distinct(cells[row] for row in rows) for rows in groups) for name, cells in about.items()
        },
        repeated_genes=frozenset(),
        remarks=(*(remark for remark in dataset.remarks if not remark.startswith("Repeated gene ids")), *remarks),
    )


def _repeats(cells: Sequence[str], names: Sequence[str]) -> bool:
    return sum(cell == name for cell, name in zip(cells, names, strict=True)) > 0.9 * len(names)


def _no_such_column(dataset: Dataset, typed: str) -> Mistake:
    names = list(dataset.gene_annotations)
    hint = 'Give a table that has it with `annotate "FILE"`: a GEO platform, HGNC, a GTF or tx2gene.'
    if names:
        hint = f"{did_you_mean(typed, names)} Their columns are {listing(names, 20)}. {hint}".strip()
    return Mistake(f"The genes ({listing(dataset.genes[:3])}) have no annotation `{typed}` to match by.", hint)


def _rows_by_name(cells: Sequence[str]) -> dict[str, list[int]]:
    """A row with several names stands for the first, and only if no row has that name alone."""
    names = [[name for name in names_in(cell) if name.casefold() not in _PLACEHOLDERS] for cell in cells]
    alone = {own[0] for own in names if len(set(own)) == 1}
    rows_of = defaultdict(list)
    for row, own in enumerate(names):
        if own and (len(set(own)) == 1 or own[0] not in alone):
            rows_of[own[0]].append(row)
    return rows_of


def _number_the_features(ids: Sequence[str], key: str) -> bool:
    """Agilent's arrays, and tables that were saved with their row numbers, have ids that look like Entrez's."""
    numbers = {int(name) for name in ids if name.isdecimal()}
    is_counting = len(numbers) > 2 and max(numbers) <= len(numbers) + len(numbers) // 10
    return is_counting or (bool(key) and not (ENTREZ.is_called(key) or GENE.is_called(key)))


def _is_quantifiers(dataset: Dataset) -> bool:
    return bool(dataset.read_as and re.search("tpm|fpkm", dataset.read_as.measure or "", re.IGNORECASE))


def _merged(matrix: Floats, groups: Sequence[Sequence[int]], scale: Scale, summed: bool) -> Floats:
    """The sum or the mean on the unlogged scale, where a bright probe outweighs the dim ones, which are mostly noise.

    Each value comes from one sample's own rows, so that it is the same in any company.
    """
    merged = matrix[:, [rows[0] for rows in groups]].astype(np.promote_types(matrix.dtype, np.float32), copy=False)
    places = [place for place, rows in enumerate(groups) if len(rows) > 1]
    order = [row for place in places for row in groups[place]]
    starts = np.cumsum([0, *(len(groups[place]) for place in places[:-1])])
    sign = -1 if scale == "ct" else 1
    for start in range(0, len(matrix) if places else 0, _SAMPLES_AT_ONCE):
        values = matrix[start : start + _SAMPLES_AT_ONCE, order].astype(float)
        amounts = values if scale in UNLOGGED_SCALES else np.exp2(sign * values)
        # A logarithm of exactly 0 is log2(0 + 1), as in the rows that Ensembl has for the Y chromosome's copies.
        is_counted = ~np.isnan(values) & ((values != 0) | (scale != "log"))
        counts = np.add.reduceat(is_counted, starts, axis=1, dtype=np.int32)
        totals = np.add.reduceat(np.where(is_counted, amounts, 0), starts, axis=1) / (1 if summed else counts.clip(1))
        totals = totals if scale in UNLOGGED_SCALES else sign * np.log2(np.where(counts, totals, 1))
        merged[start : start + len(values), places] = np.where(counts, totals, np.fmax.reduceat(values, starts, axis=1))
    return merged


def _scale_by_length(matrix: Floats, lengths: Sequence[float]) -> None:
    """Counts from TPM, by each gene's median transcript length and each sample's own depth (Soneson et al. 2015).

    tximport's lengthScaledTPM averages the lengths over the samples, which would make a sample depend on the others.
    """
    depths = np.nansum(matrix, axis=1)
    matrix *= lengths
    matrix *= (depths / np.nansum(matrix, axis=1).clip(1e-300))[:, None]
