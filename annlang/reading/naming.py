"""`match`: naming genes by an annotation, and making one gene of the rows that share a name."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from annlang.plugin import Dataset, Floats, Mistake, counted, did_you_mean, listing
from annlang.reading.gene_choice import with_genes
from annlang.reading.gene_names import ENSEMBL, NAMELESS, TRANSCRIPT, distinct, find_column, kind_called, names_in
from annlang.reading.numbers import BEYOND_LOGS

ORIGINAL_ID = "original_id"
_UNNAMED = re.compile(r"unnamed(_\d+)?|NA[._]+\d*")  # the second is how R keeps missing names apart
_SAMPLES_AT_ONCE = 64


def ids_in_file(dataset: Dataset) -> list[str]:
    """The gene ids as they were before they were made unique."""
    repeated = dataset.repeated_genes
    ids = [
        stem if gene in repeated and (stem := gene.rpartition("_")[0]) in repeated else gene for gene in dataset.genes
    ]
    unnamed = set(filter(_UNNAMED.fullmatch, ids))
    return ["" if gene in unnamed else gene for gene in ids] if unnamed else ids


def without_nameless(dataset: Dataset, known_genes: Collection[str] = ()) -> Dataset:
    """A row without an id could not be measured again, and the number given to it would pass for a name."""
    ids = ids_in_file(dataset)
    if NAMELESS.isdisjoint(ids):
        return dataset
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


def matched(dataset: Dataset, typed: str, *, optional: bool, amounts: bool, transcripts: bool) -> Dataset:
    """`amounts` says that the values are surely unlogged counts or shares, and `transcripts` that the rows are."""
    ids = ids_in_file(dataset)
    column, kind = find_column(typed, dataset.gene_annotations), kind_called(typed)
    if column is None and not (kind and kind.fits(ids)):
        if optional:
            return dataset
        raise _no_such_column(dataset, typed)
    names = ids if column is None else dataset.gene_annotations[column]
    rows_of = _rows_by_name(names)
    if not rows_of:
        raise Mistake(f"No gene has a value in the column `{column}`.", "Name another with `match`.")
    groups = list(rows_of.values())
    shared = [rows for rows in groups if len(rows) > 1]
    summed = bool(shared) and (amounts or _are_amounts(dataset.matrix, transcripts or _are_sequenced(ids)))
    how = f"The ids are taken as {kind.plural}" if kind and column is None else f"Named the genes by `{column}`"
    remarks = [f"{how}: {counted(len(groups), 'gene')} from {counted(len(ids), 'row')}."]
    if shared:
        rule = (
            f"{counted(len(shared), 'gene')} the {'sum' if summed else 'mean'} of their {sum(map(len, shared)):,} rows"
        )
        remarks.append(f"Rows that share a name are one gene, which gives {rule}.")
    if lost := len(ids) - sum(map(len, groups)):
        remarks.append(f"Without a name of their own, so dropped: {counted(lost, 'row')}.")
    about = {name: cells for name, cells in dataset.gene_annotations.items() if not _repeats(cells, names)}
    if column is not None and list(rows_of) != ids:
        about[ORIGINAL_ID] = tuple(ids)
    return replace(
        dataset,
        matrix=_merged(dataset.matrix, groups, summed),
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
    names = list(map(names_in, cells))
    alone = {own[0] for own in names if len(set(own)) == 1}
    rows_of = defaultdict(list)
    for row, own in enumerate(names):
        if own and (len(set(own)) == 1 or own[0] not in alone):
            rows_of[own[0]].append(row)
    return rows_of


def _are_sequenced(ids: Sequence[str]) -> bool:
    return TRANSCRIPT.fits(ids) or ENSEMBL.fits(ids)


def _are_amounts(matrix: Floats, sequenced: bool) -> bool:
    """Whether the rows are parts of a whole, as reads are. Probes are repeats, and logarithms do not add up."""
    if np.nanmin(matrix) < 0:
        return False
    if sequenced and np.nanmax(matrix) > BEYOND_LOGS:
        return True
    return not any((sample % 1 > 0).any() for sample in matrix)


def _merged(matrix: Floats, groups: Sequence[Sequence[int]], summed: bool) -> Floats:
    """Each value comes from one sample's own rows, so that it is the same in any company."""
    order = np.concatenate(groups)
    sizes = np.array(list(map(len, groups)))
    starts = np.cumsum(sizes) - sizes
    # On the unlogged scale a bright probe outweighs the dim ones, which are mostly noise.
    unlog = not summed and len(order) > len(groups) and max(np.nanmax(matrix), -np.nanmin(matrix)) < BEYOND_LOGS
    merged = np.empty((len(matrix), len(groups)), matrix.dtype)
    for start in range(0, len(matrix), _SAMPLES_AT_ONCE):
        values = matrix[start : start + _SAMPLES_AT_ONCE, order]
        own = np.exp2(values) if unlog else values
        counts = np.add.reduceat(~np.isnan(values), starts, axis=1, dtype=np.int32)
        totals = np.add.reduceat(np.nan_to_num(own), starts, axis=1)
        totals = np.where(counts, totals if summed else totals / counts.clip(1), np.nan)
        merged[start : start + len(values)] = (
            np.where(sizes > 1, np.log2(totals), values[:, starts]) if unlog else totals
        )
    return merged
