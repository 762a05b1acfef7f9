"""One source of data: read it, join its sample sheet, and name its genes."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from annlang.language.registry import Registry
from annlang.plugin import Dataset, DatasetSource, Mistake, ReadOptions, Scale, did_you_mean, listing
from annlang.plugin.guard import Author
from annlang.plugin.scales import meaning, plain_scale, possible_scales
from annlang.reading.annotating import annotated
from annlang.reading.file_search import is_folder_or_pattern
from annlang.reading.folder import is_one_sample, read_folder
from annlang.reading.gene_names import TRANSCRIPT
from annlang.reading.gene_tables import GeneTable, read_gene_table
from annlang.reading.loading import load_data
from annlang.reading.naming import matched, without_nameless
from annlang.reading.sheets import read_sheets


def open_data(
    data: Any,
    registry: Registry,
    options: ReadOptions,
    *,
    labels: Any = None,
    annotate: Path | GeneTable | None = None,
    match: str | None = None,
    optional_match: bool = False,
    optional_table: bool = False,
    study_takes: tuple[Scale, ...] = (),
    **hints: Any,
) -> Dataset:
    """`data` is a dataset or its name, a file, a folder, a pattern, a DataFrame or an AnnData.

    With `optional_match`, data that lacks the annotation `match` keeps its ids. With `optional_table`, `annotate` may
    be about other ids. The hints go to `load_data`.
    """
    table = annotate if isinstance(annotate, GeneTable | None) else read_gene_table(as_path(annotate), registry.readers)
    data, labels = _named(data, registry) if isinstance(data, str) else as_path(data), as_path(labels)
    amounts, key, column, declared = False, "", None, options.values
    if (
        isinstance(data, Dataset)
        and data.read_as
        and not data.read_as.values
        and data.scale == plain_scale(data.matrix)
    ):
        data = replace(data, scale=None)  # it was only judged by its look, which the study's steps overrule
    if isinstance(data, DatasetSource):
        data = load_dataset(data)
    elif isinstance(data, Path) and (is_folder_or_pattern(data) or is_one_sample(data)):
        sheets = [*read_sheets(labels, registry.readers), *hints.get("later_sheets", ())]
        cells = {cell.casefold() for sheet in sheets for name, own in sheet.columns.items() for cell in (name, *own)}
        others = [path for sheet in sheets for path in sheet.input.files] + ([table.path] if table else [])
        (data, amounts), options = read_folder(data, options, cells, others), ReadOptions()
    dataset = load_data(data, registry.readers, options, labels=labels, **hints)
    dataset = _with_scale(dataset, declared, study_takes)
    if table:
        dataset, key, column = annotated(dataset, table, match, optional_table)
    if match:
        transcripts = TRANSCRIPT.is_called(key)
        dataset = matched(dataset, column or match, optional=optional_match, amounts=amounts, transcripts=transcripts)
    return without_nameless(dataset, hints.get("known_genes", ()))


def _with_scale(dataset: Dataset, declared: Scale | None, study_takes: tuple[Scale, ...]) -> Dataset:
    """The scale that is declared, else the format's, else what the study's steps imply, else the one that is plain."""
    if scale := declared or dataset.scale:
        why = "as declared" if declared else "as its source has them"
    else:
        possible = possible_scales(dataset.matrix)
        scales = [scale for scale in possible if scale in study_takes] or study_takes or possible
        if not study_takes and len(scales) > 1:
            remark = f"The values could be {' or '.join(map(meaning, scales))}; `values` says which."
            return replace(dataset, remarks=(*dataset.remarks, remark))
        scale, why = scales[0], "by their range" if possible == (scales[0],) else "as the study's steps imply"
    remark = f"The values are {meaning(scale)} (`values {scale}`), {why}."
    return replace(dataset, scale=scale, remarks=(*dataset.remarks, remark))


def as_path(given: Any) -> Any:
    return Path(given).expanduser() if isinstance(given, str | os.PathLike) else given


def read_options(given: dict[str, Any]) -> ReadOptions:
    """File options from a Python caller, whom no checker has corrected."""
    if given.get("rows") not in (None, "genes", "samples"):
        raise Mistake(f'`rows` is "genes" or "samples", not {given["rows"]!r}.')
    if given.get("values") not in (None, *get_args(Scale)):
        raise Mistake(f"`values` is one of {listing(get_args(Scale))}, not {given['values']!r}.")
    ignore = given.get("ignore", ())
    return replace(ReadOptions(**given), ignore=(ignore,) if isinstance(ignore, str) else tuple(ignore))


def load_dataset(source: DatasetSource) -> Dataset:
    author = Author.of(source)
    with author.guarded():
        dataset = author.instance(source.load(), Dataset, "load")
    author.array(dataset.matrix, "load", finite=False, samples=len(dataset.samples), genes=len(dataset.genes))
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
