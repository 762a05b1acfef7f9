"""The calls that read data, and the order of their steps."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from annlang.plugin import Dataset, Mistake, Reader, ReadOptions, counted, listing
from annlang.reading.clues import Clues
from annlang.reading.columns import NAME_PREFIX, could_be_classes, folded, spelt
from annlang.reading.frames import anndata_dataset, is_anndata, is_frame
from annlang.reading.gene_choice import only_genes, refuse_copies
from annlang.reading.inputs import Input, open_input
from annlang.reading.matrix import interpret
from annlang.reading.numbers import LARGEST_VALUE
from annlang.reading.sample_ids import made_unique, repeated, sharing
from annlang.reading.sample_sheet import id_columns, with_offered_columns, with_sheet
from annlang.reading.sheets import UNNAMED, Sheet, keyed_annotations, read_sheet, read_sheets, without_null

_NO_OPTIONS = ReadOptions()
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
    later_sheets: Sequence[Sheet] = (),
) -> Dataset:
    """Read a file, a DataFrame or an AnnData (or take a Dataset), and join the sample sheet `labels` to it.

    `label_column` and `annotation_columns` are never read as genes. `known_genes`, those of a saved model, always are.
    `later_sheets` guide the reading as `labels` does, but the caller joins them.
    """
    named = frozenset(map(folded, filter(None, [label_column, *annotation_columns])))
    opened = None if isinstance(source, Dataset) else open_input(source, readers, options)
    sheets = read_sheets(labels, readers, opened.place if opened else "")
    by_id = [sheet for sheet in sheets if not sheet.input.table.by_position]
    clues = Clues(
        options,
        label=label_column or "",
        named=tuple(annotation_columns),
        sheet_columns=[tuple(sheet.columns) for sheet in (*sheets, *later_sheets)],
        sheet_ids=[sheet.columns[name] for sheet in (by_id or later_sheets) for name in id_columns(sheet)],
        genes=frozenset(known_genes),
        sample_id=None if sheets else labels_id,
        is_frame=is_frame(source),
    )
    dataset = (
        _read(opened, clues)
        if opened
        else _with_missing(only_genes(source, clues, judge_edges=bool(source.read_as)), options.missing)
    )
    ids = dataset.samples
    dataset = _with_unique_ids(dataset)
    dataset = with_sheet(dataset, ids, sheets, labels_id, named, bool(opened and opened.table.reordered))
    if not known_genes:
        refuse_copies(dataset, named)
    has_classes = (
        sheets or later_sheets or known_genes or any(map(could_be_classes, dataset.sample_annotations.values()))
    )
    return with_offered_columns(dataset, ids, prefixes=NAME_PREFIX in named or not has_classes)


def load_sheet(source: Any, readers: Sequence[Reader], options: ReadOptions = _NO_OPTIONS) -> Dataset:
    """A sample sheet on its own, as a Dataset without genes."""
    sheet = read_sheet(open_input(source, readers, options, "labels"))
    columns = dict(sheet.columns)
    if sheet.input.table.by_position:
        samples = tuple(f"sample {number + 1}" for number in range(sheet.length))
    else:
        samples = columns.pop(id_columns(sheet, options.id)[0])
        columns.pop(UNNAMED, None)
    remarks = (f"Read {sheet.input.place} as {sheet.input.kind}: {counted(len(samples), 'sample')}.", *sheet.remarks)
    matrix = np.empty((len(samples), 0))
    return _with_unique_ids(Dataset(matrix, samples, (), columns, remarks=remarks, files=sheet.input.files))


def _read(source: Input, clues: Clues) -> Dataset:
    table = source.table
    options, is_table = clues.options, False
    if isinstance(table.content, Dataset):
        dataset = _with_options(table.content, source, clues)
    elif is_anndata(table.content):
        layer = options.sheet or options.measure
        dataset = _with_options(anndata_dataset(table.content, layer, source.place), source, clues)
    else:
        dataset, is_table = interpret(source.grid(clues.is_known), table, clues), True
    read_as = dataset.read_as or options
    if table.alternatives and table.part.startswith("worksheet "):
        read_as = replace(read_as, sheet=table.part.removeprefix("worksheet "))
    dataset = _with_missing(dataset, read_as.missing, in_place=is_table)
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
        read_as=read_as,
    )


def _with_missing(dataset: Dataset, code: float | None, in_place: bool = False) -> Dataset:
    if code is None:
        return dataset
    matrix = dataset.matrix.astype(np.promote_types(dataset.matrix.dtype, np.float32), copy=not in_place)
    coded = matrix == matrix.dtype.type(code)
    matrix[coded] = np.nan
    remark = f"{counted(int(coded.sum()), 'cell')} of {code:g} read as missing."
    return replace(dataset, matrix=matrix, remarks=(*dataset.remarks, remark)) if coded.any() else dataset


def _with_options(dataset: Dataset, source: Input, clues: Clues) -> Dataset:
    """Apply `id` and `ignore` to data that is no table."""
    typed, about_genes, place = clues.options.id, dict(dataset.gene_annotations), source.place
    if typed:
        name = spelt(typed, about_genes, f"The genes of {place} have")
        dataset = replace(dataset, genes=about_genes.pop(name), gene_annotations=about_genes | {"index": dataset.genes})
    if clues.options.rows not in (None, source.table.rows or "samples"):
        raise Mistake(f"{place} keeps samples and genes apart already.", "Remove `rows`.")
    if unknown := [name for name in clues.options.ignore if folded(name) not in map(folded, dataset.genes)]:
        raise Mistake(f"{place} has no gene `{unknown[0]}` to ignore.", "Choose among samples with `samples where`.")
    return only_genes(dataset, clues)


def _check_values(dataset: Dataset, place: str) -> None:
    matrix = dataset.matrix
    extremes = [reducer.reduce(matrix, axis=None, initial=np.nan) for reducer in (np.fmin, np.fmax)]
    if np.isnan(extremes[0]):
        raise Mistake(f"{place} has no values: every cell is empty or missing.", "Check that it is the right file.")
    if max(-extremes[0], extremes[1]) > LARGEST_VALUE:
        sample, gene = np.argwhere(np.abs(matrix) > LARGEST_VALUE)[0]
        raise Mistake(
            f"In {place}, gene {dataset.genes[gene]} of sample {dataset.samples[sample]} is {matrix[sample, gene]:g}, "
            "which is too large to compute with.",
            "Leave such cells empty. If they are logarithms of zero, give the unlogged values and use `log2 plus 1`.",
        )


def _with_unique_ids(dataset: Dataset) -> Dataset:
    remarks = (*dataset.remarks, *_id_remarks(dataset.samples, "sample"), *_id_remarks(dataset.genes, "gene"))
    genes, shared = made_unique(dataset.genes), set(repeated(dataset.genes))
    by_order = (
        frozenset(name for name, typed in zip(genes, dataset.genes, strict=True) if typed in shared)
        if shared
        else frozenset()
    )
    samples = made_unique(dataset.samples)
    return replace(
        dataset,
        samples=samples,
        genes=genes,
        repeated_genes=dataset.repeated_genes | by_order,
        related_samples=dataset.related_samples + sharing(samples, [name or None for name in dataset.samples]),
        remarks=remarks,
    )


def _id_remarks(ids: Sequence[str], noun: str) -> Iterator[str]:
    if again := repeated(ids):
        yield f"Repeated {noun} ids, kept apart with _2, _3 and so on ({len(again):,}): {listing(again)}."
    if blanks := [str(place + 1) for place, name in enumerate(ids) if not name]:
        yield f"Without an id, so called `unnamed` ({len(blanks):,}): {noun} {listing(blanks)}."
    if noun == "gene" and (dates := list(filter(_DATE.fullmatch, ids))):
        yield f"A spreadsheet seems to have turned gene names into dates: {listing(dates)}."
