"""From what a study or a caller names as data to a Dataset."""

import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from annlang.data import load_data
from annlang.guard import Author
from annlang.language.data_words import ReadData
from annlang.language.plan import Plan
from annlang.plugin import Dataset, DatasetSource, Mistake, ReadOptions, did_you_mean, listing
from annlang.registry import Registry


def open_data(
    data: Any,
    registry: Registry,
    options: ReadOptions,
    *,
    labels: Any = None,
    annotate: Path | None = None,
    match: str | None = None,
    optional_match: bool = False,
    **hints: Any,
) -> Dataset:
    """`data` is a dataset or its name, a path, a DataFrame or an AnnData. The hints go to `load_data`."""
    if annotate or (match and not optional_match):
        raise Mistake("`annotate` and `match` cannot be applied yet.", "Name the column of gene ids with `id`.")
    if isinstance(data, str):
        data = _named(data, registry)
    if isinstance(data, DatasetSource):
        data = load_dataset(data)
    data, labels = (
        Path(given).expanduser() if isinstance(given, str | os.PathLike) else given for given in (data, labels)
    )
    return load_data(data, registry.readers, options, labels=labels, **hints)


def read_options(given: dict[str, Any]) -> ReadOptions:
    """File options from a Python caller, whom no checker has corrected."""
    if given.get("rows") not in (None, "genes", "samples"):
        raise Mistake(f'`rows` is "genes" or "samples", not {given["rows"]!r}.')
    ignore = given.get("ignore", ())
    return replace(ReadOptions(**given), ignore=(ignore,) if isinstance(ignore, str) else tuple(ignore))


def study_data(plan: Plan, registry: Registry, data: Any, labels: Any) -> Dataset:
    """`data` and `labels`, where given, take the place of the study's own."""
    options = ReadOptions()
    if isinstance(plan.data, ReadData):
        options = ReadOptions(**{field.name: getattr(plan.data, field.name) for field in fields(ReadOptions)})
    if data is None:
        if plan.data is None:
            raise Mistake(
                "The study names no data.", 'Add `data "FILE"` to it, or give `--data FILE` or `--data khan`.'
            )
        data = plan.folder / plan.data.file.expanduser() if isinstance(plan.data, ReadData) else plan.data
    if labels is None and plan.labels.file:
        labels = plan.folder / plan.labels.file.expanduser()
    return open_data(
        data,
        registry,
        options,
        labels=labels,
        annotate=plan.annotate and plan.folder / plan.annotate.expanduser(),
        match=plan.match,
        labels_id=plan.labels.id,
        label_column=plan.labels.column,
        annotation_columns=plan.named_columns,
    )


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
        return Path(name)
    if declaration := registry.find("dataset", name):
        with Author.of(declaration).guarded():
            return declaration()
    if Path(name).exists():
        return Path(name)
    known = [entry.declaration.word for entry in registry.entries("dataset")]
    hint = did_you_mean(name, known) or f"The datasets are {listing(known)}."
    raise Mistake(f"`{name}` is neither a file nor a dataset.", " ".join([hint, *registry.broken]))
