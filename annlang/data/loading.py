"""The two calls that read data."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from annlang.plugin import Dataset, Mistake, Reader, ReadOptions


def _frame(source: Any) -> Any:
    import pandas as pd

    if not isinstance(source, Path):
        return pd.DataFrame(source)
    if not source.is_file():
        raise Mistake(f"There is no file {source}.", "Check the path.")
    return pd.read_csv(source, sep="," if ".csv" in source.suffixes else "\t", index_col=0)


def read_data(
    source: Any,
    readers: Sequence[Reader],
    options: ReadOptions = ReadOptions(),
    *,
    label_column: str | None = None,
    known_genes: Collection[str] = (),
) -> Dataset:
    frame = _frame(source)
    if (options.rows or ("genes" if isinstance(source, Path) else "samples")) == "genes":
        frame = frame.T
    values = frame.select_dtypes("number")
    notes = {name: tuple(frame[name].fillna("").map(str)) for name in frame if name not in values}
    files = (source,) if isinstance(source, Path) else ()
    ids = tuple(map(str, values.index)), tuple(map(str, values.columns))
    return Dataset(values.to_numpy(float), *ids, notes, files=files)


def load_data(
    source: Any,
    readers: Sequence[Reader],
    options: ReadOptions = ReadOptions(),
    *,
    labels: Any = None,
    labels_id: str | None = None,
    label_column: str | None = None,
    annotation_columns: Collection[str] = (),
    known_genes: Collection[str] = (),
) -> Dataset:
    dataset = source if isinstance(source, Dataset) else read_data(source, readers, options)
    if labels is None:
        return dataset
    sheet = _frame(labels).rename(index=str).reindex(dataset.samples)
    notes = {str(name): tuple(sheet[name].fillna("").map(str)) for name in sheet}
    files = (*dataset.files, labels) if isinstance(labels, Path) else dataset.files
    return replace(dataset, sample_annotations={**dataset.sample_annotations, **notes}, files=files)
