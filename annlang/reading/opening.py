"""The one path from a source to a Dataset: open it, read it, join its sheet, settle its scale and name its genes."""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, get_args

import numpy as np

from annlang.language.registry import Registry
from annlang.plugin import (
    Dataset,
    DatasetSource,
    Mistake,
    Reader,
    ReadOptions,
    Scale,
    Table,
    counted,
    did_you_mean,
    listing,
)
from annlang.plugin.guard import Author
from annlang.plugin.scales import plain_scale
from annlang.reading.columns import NAME_PREFIX, could_be_classes, folded, spelt
from annlang.reading.folder import Opener, folder_dataset, is_folder_or_pattern
from annlang.reading.gene_names import matched, without_nameless
from annlang.reading.gene_tables import GeneTable, annotated, read_gene_table
from annlang.reading.header import Header, find_header, with_headings
from annlang.reading.inputs import Input, open_input
from annlang.reading.layout import wide_dataset
from annlang.reading.long_table import long_dataset
from annlang.reading.names import SAMPLE_ID, ReadHints
from annlang.reading.non_genes import only_genes, without_copies, without_outcomes
from annlang.reading.parsing import frame_grid, parse
from annlang.reading.qpcr import plates_dataset
from annlang.reading.sample_ids import made_unique, repeated, sharing
from annlang.reading.sample_sheet import id_columns, with_offered_columns, with_sheet
from annlang.reading.sheets import UNNAMED, Sheet, read_sheet, read_sheets
from annlang.reading.values import check_values, with_conventions, with_missing, with_non_detects, with_scale

_DATE = re.compile(r"^(\d{1,2}-(?:Mar|Sep|Oct|Dec)|\d{4}-\d\d-\d\d.*)$", re.MULTILINE)


def open_data(
    data: Any,
    registry: Registry,
    options: ReadOptions,
    *,
    labels: Any = None,
    labels_id: str | None = None,
    label_column: str | None = None,
    annotation_columns: Collection[str] = (),
    later_sheets: Sequence[Sheet] = (),
    known_genes: Collection[str] = (),
    study_takes: tuple[Scale, ...] = (),
    annotate: Path | GeneTable | None = None,
    match: str | None = None,
    optional_match: bool = False,
    optional_table: bool = False,
) -> Dataset:
    """`data` is a dataset or its name, a file, a folder, a pattern, a DataFrame or an AnnData.

    `label_column` and `annotation_columns` are never read as genes; `known_genes`, those of a saved model, always are.
    `later_sheets` guide the reading as `labels` does, but the caller joins them. `study_takes` are the scales that
    the study's steps imply. With `optional_match`, data that lacks the annotation `match` keeps its ids. With
    `optional_table`, `annotate` may be about other ids.
    """
    readers = registry.readers
    table = annotate if isinstance(annotate, GeneTable | None) else read_gene_table(as_path(annotate), readers)
    source = _opened(data, registry, options)
    sheets = read_sheets(as_path(labels), readers, source.place if isinstance(source, Input) else "")
    by_id = [sheet for sheet in sheets if not sheet.by_position] or later_sheets
    hints = ReadHints(
        options,
        label=label_column or "",
        named=tuple(annotation_columns),
        sheet_columns=[name for sheet in (*sheets, *later_sheets) for name in sheet.columns],
        sheet_ids=[sheet.columns[name] for sheet in by_id for name in id_columns(sheet)],
        genes=frozenset(known_genes),
        sample_id=None if sheets else labels_id,
        sums_transcripts=bool(match),
        study_takes=study_takes,
    )
    other_files = [path for sheet in (*sheets, *later_sheets) for path in sheet.files] + ([table.path] if table else [])
    dataset = _read(source, readers, hints, other_files)

    ids, named = dataset.samples, frozenset(map(folded, filter(None, [label_column, *annotation_columns])))
    reordered = isinstance(source, Input) and source.table.reordered
    dataset = with_sheet(_with_unique_ids(dataset), ids, sheets, labels_id, named, reordered)
    if not known_genes:
        dataset = without_copies(dataset, named)
    has_classes = (
        sheets or later_sheets or known_genes or any(map(could_be_classes, dataset.sample_annotations.values()))
    )
    dataset = with_offered_columns(dataset, ids, prefixes=NAME_PREFIX in named or not has_classes)

    key, column = "", None
    if table:
        dataset, key, column = annotated(dataset, table, match, optional_table)
    if match:
        dataset = matched(dataset, column or match, key, optional_match)
    return without_nameless(dataset, known_genes)


def load_sheet(source: Any, readers: Sequence[Reader], options: ReadOptions) -> Dataset:
    """A sample sheet on its own, as a Dataset without genes."""
    opened = open_input(source, readers, options, "labels")
    sheet = read_sheet(opened)
    columns = dict(sheet.columns)
    if sheet.by_position:
        samples = tuple(f"sample {number + 1}" for number in range(sheet.length))
    else:
        samples = columns.pop(id_columns(sheet, options.id)[0])
        columns.pop(UNNAMED, None)
    remarks = (f"Read {sheet.place} as {opened.kind}: {counted(len(samples), 'sample')}.", *sheet.remarks)
    return _with_unique_ids(
        Dataset(np.empty((len(samples), 0)), samples, (), columns, remarks=remarks, files=sheet.files)
    )


def as_path(given: Any) -> Any:
    return Path(given).expanduser() if isinstance(given, str | os.PathLike) else given


def read_options(given: dict[str, Any]) -> ReadOptions:
    """File options from a Python caller, whom no checker has corrected."""
    for name, choices in (("rows", ("genes", "samples")), ("values", get_args(Scale))):
        if given.get(name) not in (None, *choices):
            raise Mistake(f"`{name}` is one of {listing(choices)}, not {given[name]!r}.")
    lone: dict[str, Any] = {name: [given[name]] for name in ("ignore", "trust") if isinstance(given.get(name), str)}
    options = ReadOptions(**(given | lone))
    return replace(options, ignore=tuple(options.ignore), trust=tuple(options.trust))


def load_dataset(source: DatasetSource) -> Dataset:
    author = Author.of(source)
    with author.guarded():
        dataset = author.instance(source.load(), Dataset, "load")
    author.array(dataset.matrix, "load", finite=False, samples=len(dataset.samples), genes=len(dataset.genes))
    if dataset.scale not in (None, *get_args(Scale)):
        raise author.fault(f"returned the scale {dataset.scale!r}, which is none of {listing(get_args(Scale))}")
    for what, ids, annotations in (
        ("sample", dataset.samples, dataset.sample_annotations),
        ("gene", dataset.genes, dataset.gene_annotations),
    ):
        if len(set(ids)) < len(ids):
            raise author.fault(f"returned repeated {what} ids from `load`")
        for name, values in {"id": ids, **annotations}.items():
            if len(values) != len(ids) or not all(isinstance(value, str) for value in values):
                raise author.fault(f"returned a column `{name}` that is not one text for each {what}")
    return dataset


def _opened(data: Any, registry: Registry, options: ReadOptions) -> Input | Dataset | Path:
    """A Path is a folder or a pattern."""
    data = _named(data, registry) if isinstance(data, str) else as_path(data)
    if isinstance(data, DatasetSource):
        return load_dataset(data)
    if isinstance(data, Dataset) or (isinstance(data, Path) and is_folder_or_pattern(data)):
        return data
    return open_input(data, registry.readers, options)


def _named(name: str, registry: Registry) -> DatasetSource | Path:
    if Path(name).is_file() or not name.replace("-", "_").isidentifier():
        return Path(name).expanduser()
    if declaration := registry.find("dataset", name):
        with Author.of(declaration).guarded():
            return declaration()
    if Path(name).exists():
        return Path(name)
    known = [entry.declaration.word for entry in registry.entries("dataset")]
    hint = did_you_mean(name, known) or f"The datasets are {listing(known)}."
    raise Mistake(f"`{name}` is neither a file nor a dataset.", " ".join([hint, *registry.broken]))


def _headers(source: Input, hints: ReadHints) -> list[Header]:
    """The table's header. Of a qPCR instrument's workbook, those of the worksheets that hold results."""
    headers, parts = [find_header(source, hints.is_known)], source.parts()
    is_from_qpcr = headers[0].shape in ("plate", "curves") or any("Results" in part.table.part for part in parts)
    for part in parts[1:] if is_from_qpcr and not hints.options.sheet else ():
        with suppress(Mistake):
            headers.append(find_header(part))
    plates = [header for header in headers if header.shape == "plate"]
    return [plate for plate in plates if plate.vendor and not plate.vendor.by_hand] or plates[:1] or headers[:1]


def _headers_in_folder(readers: Sequence[Reader], hints: ReadHints, path: Path) -> list[Header]:
    source = open_input(path, readers, ReadOptions(sheet=hints.options.sheet))
    if source.is_frame or source.table.layout or source.whole_dataset():
        raise Mistake(f"{path} is {source.kind}, which holds all its samples.", "Name that file as the data.")
    return _headers(source, hints)


def _read(source: Input | Dataset | Path, readers: Sequence[Reader], hints: ReadHints, others: list[Path]) -> Dataset:
    """The values, their scale and what came with them. The ids may still repeat."""
    if isinstance(source, Dataset):
        dataset = only_genes(source, hints)
        if source.read_as and not source.read_as.values and source.scale == plain_scale(source.matrix):
            dataset = replace(dataset, scale=None)  # it was judged only by its look, which a study's steps overrule
        return with_scale(with_missing(dataset, hints.options.missing, in_place=False), hints)
    opener = partial(_headers_in_folder, readers, hints)
    if isinstance(source, Path):
        dataset, place = folder_dataset(source, opener, hints, others), str(source)
    elif whole := source.whole_dataset(hints.options.sheet or hints.options.measure):
        dataset, place = _described(_from_object(whole, source, hints), source, source.kind), source.place
    else:
        dataset, place = _from_table(source, opener, hints), source.place
    options = dataset.read_as or hints.options
    dataset = with_missing(replace(dataset, read_as=options), options.missing, in_place=True)
    is_of_wells = dataset.scale == "ct"
    if not is_of_wells:
        dataset = with_non_detects(dataset, hints, place)
    check_values(dataset, place)
    # A model reads only its own genes, and a tool's or an instrument's files hold no outcome.
    if not (hints.genes or isinstance(source, Path) or is_of_wells):
        dataset = without_outcomes(dataset, hints, place)
    return with_scale(dataset, hints)


def _from_table(source: Input, opener: Opener, hints: ReadHints) -> Dataset:
    if source.is_frame:
        grid = frame_grid(source)
    else:
        header, *others = _headers(source, hints)
        if header.shape == "curves":
            raise Mistake(f"{source.place} holds amplification curves.", "Give the table with a Ct for each well.")
        if header.vendor and header.shape == "plate":
            dataset = plates_dataset([header, *others], hints)
            whole_book = replace(source, table=Table(()))
            return _described(dataset, whole_book if others else header.source, f"{header.vendor.name} results")
        if header.shape == "sample" and not source.table.part and not any(name in SAMPLE_ID for name in header.names):
            return folder_dataset(source.files[0], opener, hints)
        grid = parse(with_headings(header, hints))
    may_be_long = not (source.table.layout or source.table.rows or hints.options.rows)
    pivoted = long_dataset(grid, hints) if may_be_long else None
    dataset = only_genes(pivoted, hints) if pivoted else wide_dataset(grid, hints)
    return _described(with_conventions(dataset, grid.header.vendor), source, source.kind)


def _from_object(dataset: Dataset, source: Input, hints: ReadHints) -> Dataset:
    """A reader's whole Dataset or an AnnData, with `id` and `ignore` applied."""
    options = hints.options
    if options.id:
        about = dict(dataset.gene_annotations)
        ids = about.pop(spelt(options.id, about, f"The genes of {source.place} have"))
        dataset = replace(dataset, genes=ids, gene_annotations=about | {"index": dataset.genes})
    if options.rows not in (None, source.table.rows or "samples"):
        raise Mistake(f"{source.place} keeps samples and genes apart already.", "Remove `rows`.")
    hints.check_ignored(dataset.genes, source.place)
    return only_genes(replace(dataset, read_as=options), hints)


def _described(dataset: Dataset, source: Input, kind: str) -> Dataset:
    """With all that the reader knows beside the table."""
    table, read_as = source.table, dataset.read_as
    if read_as and table.alternatives and table.part.startswith("worksheet "):
        read_as = replace(read_as, sheet=table.part.removeprefix("worksheet "))
    sizes = f"{counted(len(dataset.genes), 'gene')} and {counted(len(dataset.samples), 'sample')}"
    annotations = source.annotations(dict(dataset.sample_annotations), dataset.samples)
    return replace(
        dataset,
        sample_annotations=annotations,
        gene_annotations=source.annotations(dict(dataset.gene_annotations)),
        label_column=table.label_column if table.label_column in annotations else None,
        remarks=(f"Read {source.place}{f' as {kind}' if kind else ''}: {sizes}.", *dataset.remarks, *table.remarks),
        files=source.files or dataset.files,
        read_as=read_as,
    )


def _with_unique_ids(dataset: Dataset) -> Dataset:
    genes, samples, shared = made_unique(dataset.genes), made_unique(dataset.samples), repeated(dataset.genes)
    by_order = frozenset(compress(genes, map(set(shared).__contains__, dataset.genes))) if shared else frozenset()
    remarks = [
        f"Repeated {noun} ids, kept apart with _2, _3 and so on ({len(again):,}): {listing(again)}."
        for noun, again in (("sample", repeated(dataset.samples)), ("gene", shared))
        if again
    ]
    if dates := _DATE.findall("\n".join(name for name in dataset.genes if "-" in name)):
        remarks.append(f"A spreadsheet seems to have turned gene names into dates: {listing(dates)}.")
    return replace(
        dataset,
        samples=samples,
        genes=genes,
        repeated_genes=dataset.repeated_genes | by_order,
        related_samples=dataset.related_samples + sharing(samples, [name or None for name in dataset.samples]),
    ).with_remarks(*remarks)
