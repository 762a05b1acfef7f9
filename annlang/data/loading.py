"""The calls that read data, and the order of their steps."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from annlang.data.clues import Clues
from annlang.data.columns import NAME_PREFIX, could_be_classes, folded, spelt
from annlang.data.controls import without_controls
from annlang.data.frames import anndata_dataset, is_anndata, is_frame
from annlang.data.ids import made_unique, repeated
from annlang.data.joining import join, join_by_position, sharing
from annlang.data.matrix import interpret
from annlang.data.name_groups import with_barcode_types, with_name_prefixes
from annlang.data.sheets import UNNAMED, Sheet, keyed_annotations, read_sheet, without_null
from annlang.data.sources import Source, open_source
from annlang.plugin import Dataset, Mistake, Reader, ReadOptions, counted, listing

_NO_OPTIONS = ReadOptions()
_LARGEST = float(np.finfo(np.float32).max)
_DATE = re.compile(r"\d{1,2}-(Mar|Sep|Oct|Dec)|\d{4}-\d\d-\d\d.*")


def load_data(
    source: Any,
    readers: Sequence[Reader],
    options: ReadOptions = _NO_OPTIONS,
    *,
    labels: Any = None,
    labels_id: str | None = None,
    label_column: str | None = None,
    annotation_columns: Collection[str] = (),
    known_genes: Collection[str] = (),
) -> Dataset:
    """Read a file, a DataFrame or an AnnData (or take a Dataset), and join the sample sheet `labels` to it.

    `label_column` and `annotation_columns` are never read as genes. `known_genes`, those of a saved model, always are.
    """
    named = frozenset(map(folded, filter(None, [label_column, *annotation_columns])))
    opened = None if isinstance(source, Dataset) else open_source(source, readers, options)
    sheets = [] if labels is None else _read_sheets(open_source(labels, readers, _NO_OPTIONS, "labels"), opened)
    by_id = [sheet for sheet in sheets if not sheet.source.table.by_position]
    in_sheet = {folded(name): len(set(cells)) for sheet in sheets for name, cells in sheet.columns.items()}
    clues = Clues(
        options,
        annotations=named.difference(in_sheet),
        sheet_columns=in_sheet,
        sheet_ids=[sheet.columns[name] for sheet in by_id for name in sheet.id_columns()],
        genes=frozenset(known_genes),
        sample_id=None if sheets else labels_id,
        is_frame=is_frame(source),
    )
    dataset = _read(opened, clues) if opened else _with_missing(without_controls(source, clues.genes), options.missing)
    ids = dataset.samples
    dataset = _with_unique_ids(dataset)
    if by_id:
        dataset = join(dataset, ids, by_id, labels_id, named)
    elif sheets:
        dataset = join_by_position(dataset, sheets[0], bool(opened and opened.table.reordered))
    lacks_classes = not (sheets or known_genes or any(map(could_be_classes, dataset.sample_annotations.values())))
    return with_barcode_types(with_name_prefixes(dataset, ids) if lacks_classes or NAME_PREFIX in named else dataset)


def load_sheet(source: Any, readers: Sequence[Reader], options: ReadOptions = _NO_OPTIONS) -> Dataset:
    """A sample sheet on its own, as a Dataset without genes."""
    sheet = read_sheet(open_source(source, readers, options, "labels"))
    columns = dict(sheet.columns)
    if sheet.source.table.by_position:
        samples = tuple(f"sample {number + 1}" for number in range(sheet.length))
    else:
        samples = columns.pop(sheet.id_columns(options.id)[0])
        columns.pop(UNNAMED, None)
    remarks = (f"Read {sheet.source.place} as {sheet.source.kind}: {counted(len(samples), 'sample')}.", *sheet.remarks)
    matrix = np.empty((len(samples), 0))
    return _with_unique_ids(Dataset(matrix, samples, (), columns, remarks=remarks, files=sheet.source.files))


def _read_sheets(labels: Source, data: Source | None) -> list[Sheet]:
    """The sheet, or each worksheet that could be it."""
    sources = [source for source in labels.alternatives() if not data or source.place != data.place] or [labels]
    if len(sources) == 1:
        return [read_sheet(sources[0])]
    sheets = []
    for source in sources:
        with suppress(Mistake):  # a cover page or a chart's cells need not be a table
            sheets.append(read_sheet(source))
    if not sheets:
        raise Mistake(f"No worksheet of {labels.name} is a table.", "Give the sheet a header, and each sample a row.")
    return sheets


def _read(source: Source, clues: Clues) -> Dataset:
    table = source.table
    options, is_table = clues.options, False
    if isinstance(table.content, Dataset):
        dataset = _with_options(table.content, source.place, clues)
    elif is_anndata(table.content):
        layer = options.sheet or options.measure
        dataset = _with_options(anndata_dataset(table.content, layer, source.place), source.place, clues)
    else:
        dataset, is_table = interpret(source.grid(clues.is_known), table, clues), True
    layout = dataset.read_as or options
    if table.alternatives and table.part.startswith("worksheet "):
        layout = replace(layout, sheet=table.part.removeprefix("worksheet "))
    dataset = _with_missing(dataset, layout.missing, in_place=is_table)
    _check_values(dataset, source.place)
    sizes = f"{counted(len(dataset.genes), 'gene')} and {counted(len(dataset.samples), 'sample')}"
    kind = f" as {source.kind}" if source.kind else ""
    annotations = {name: without_null(cells, table.null) for name, cells in dataset.sample_annotations.items()}
    annotations |= keyed_annotations(source, dataset.samples)
    return replace(
        dataset,
        sample_annotations=annotations,
        label_column=table.label_column if table.label_column in annotations else None,
        remarks=(f"Read {source.place}{kind}: {sizes}.", *dataset.remarks, *table.remarks),
        gene_annotations={name: without_null(cells, table.null) for name, cells in dataset.gene_annotations.items()},
        files=source.files or dataset.files,
        read_as=layout,
    )


def _with_missing(dataset: Dataset, code: float | None, in_place: bool = False) -> Dataset:
    if code is None:
        return dataset
    matrix = dataset.matrix.astype(np.promote_types(dataset.matrix.dtype, np.float32), copy=not in_place)
    coded = matrix == matrix.dtype.type(code)
    matrix[coded] = np.nan
    remark = f"{counted(int(coded.sum()), 'cell')} of {code:g} read as missing."
    return replace(dataset, matrix=matrix, remarks=(*dataset.remarks, remark)) if coded.any() else dataset


def _with_options(dataset: Dataset, place: str, clues: Clues) -> Dataset:
    """Apply `id` and `ignore` to data that is no table."""
    typed, about_genes = clues.options.id, dict(dataset.gene_annotations)
    if typed:
        name = spelt(typed, about_genes, f"The genes of {place} have")
        dataset = replace(dataset, genes=about_genes.pop(name), gene_annotations=about_genes | {"index": dataset.genes})
    if clues.options.ignore or clues.options.rows == "genes":
        message = f"{place} keeps samples, genes and annotations apart already."
        raise Mistake(message, "Remove `ignore` and `rows`; `samples where` and `genes` choose among them.")
    return without_controls(dataset, clues.genes)


def _check_values(dataset: Dataset, place: str) -> None:
    matrix = dataset.matrix
    extremes = [reducer.reduce(matrix, axis=None, initial=np.nan) for reducer in (np.fmin, np.fmax)]
    if np.isnan(extremes[0]):
        raise Mistake(f"{place} has no values: every cell is empty or missing.", "Check that it is the right file.")
    if max(-extremes[0], extremes[1]) > _LARGEST:
        sample, gene = np.argwhere(np.abs(matrix) > _LARGEST)[0]
        raise Mistake(
            f"In {place}, gene {dataset.genes[gene]} of sample {dataset.samples[sample]} is {matrix[sample, gene]:g}, "
            "which is too large to compute with.",
            "Leave such cells empty. If they are logarithms of zero, give the unlogged values and use `log2 plus 1`.",
        )


def _with_unique_ids(dataset: Dataset) -> Dataset:
    remarks = (*dataset.remarks, *_id_remarks(dataset.samples, "sample"), *_id_remarks(dataset.genes, "gene"))
    genes, shared = made_unique(dataset.genes), set(repeated(dataset.genes))
    by_order = frozenset(name for name, typed in zip(genes, dataset.genes, strict=True) if typed in shared)
    samples = made_unique(dataset.samples)
    return replace(
        dataset,
        samples=samples,
        genes=genes,
        repeated_genes=dataset.repeated_genes | by_order,
        sharing_a_row=dataset.sharing_a_row + sharing(samples, [name or None for name in dataset.samples]),
        remarks=remarks,
    )


def _id_remarks(ids: Sequence[str], noun: str) -> Iterator[str]:
    if again := repeated(ids):
        yield f"Repeated {noun} ids, kept apart with _2, _3 and so on ({len(again):,}): {listing(again)}."
    if blanks := [str(place + 1) for place, name in enumerate(ids) if not name]:
        yield f"Without an id, so called `unnamed` ({len(blanks):,}): {noun} {listing(blanks)}."
    if noun == "gene" and (dates := list(filter(_DATE.fullmatch, ids))):
        yield f"A spreadsheet seems to have turned gene names into dates: {listing(dates)}."
