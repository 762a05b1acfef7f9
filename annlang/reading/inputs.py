"""Opening a file or an object: which reader takes it, and the table that it finds there."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from annlang.plugin import DataFile, Dataset, Mistake, Reader, ReadOptions, Table, check_size, did_you_mean, listing
from annlang.plugin.files import decoded
from annlang.reading.numbers import cell_text
from annlang.reading.vendors import OTHER_FORMATS

LARGEST_TEXT = 1_000_000  # bytes of a study or a gene list


@dataclass(frozen=True, eq=False)
class Input:
    table: Table
    name: str
    kind: str = ""  # the reader's name
    files: tuple[Path, ...] = ()

    @property
    def place(self) -> str:
        return f"{self.name} ({self.table.part})" if self.table.part else self.name

    @property
    def stem(self) -> str:
        """What a lone sample or gene without a name is called."""
        return Path(self.name).name.partition(".")[0]

    @property
    def is_frame(self) -> bool:
        return hasattr(self.table.content, "iloc")

    @property
    def is_anndata(self) -> bool:
        return hasattr(self.table.content, "obs_names")

    def whole_dataset(self, layer: str | None = None) -> Dataset | None:
        """What an AnnData or an R object holds. None for a table, which has yet to be parsed."""
        content = _anndata_dataset(self.table.content, layer, self.place) if self.is_anndata else self.table.content
        return content if isinstance(content, Dataset) else None

    def where(self, number: int) -> str:
        return f"{self.place}, {'row' if self.table.part or self.is_frame else 'line'} {number}"

    def parts(self) -> list["Input"]:
        """Each worksheet, the likeliest first."""
        return [self, *(replace(self, table=table) for table in self.table.alternatives)]

    def annotations(self, columns: dict[str, tuple[str, ...]], samples: Sequence[str] = ()) -> dict[str, Any]:
        """The columns with blanks for the format's own null, and what the reader knows about these samples."""
        keyed = self.table.sample_annotations.items() if samples else ()
        columns = columns | {name: tuple(cells.get(sample, "") for sample in samples) for name, cells in keyed}
        return {name: tuple("" if x in self.table.null else x for x in cells) for name, cells in columns.items()}


def open_input(source: Any, readers: Sequence[Reader], options: ReadOptions, role: str = "data") -> Input:
    if hasattr(source, "iloc") or hasattr(source, "obs_names"):
        return Input(Table(source), f"the {role} {type(source).__name__}")
    if not isinstance(source, str | os.PathLike):
        message = f"The {role} cannot be read from a {type(source).__name__}."
        raise Mistake(message, "Give the path of a file, a pandas DataFrame or an AnnData.")
    file = DataFile(Path(source).expanduser())
    if not file.head.strip():
        raise Mistake(f"{file.path} is empty.", "Check that it is the right file, and that it was saved.")
    reader = next((reader for reader in readers if not reader.general and reader.recognises(file)), None)
    reader = reader or _general_reader(file, readers)
    table = reader.read(file, options)
    opened = Input(replace(table, remarks=(*table.remarks, *file.remarks)), str(file.path), reader.name, (file.path,))
    if options.sheet and not table.part and not opened.is_anndata:
        raise Mistake(f"{file.path} is {reader.name}, which has no worksheets.", "Remove `sheet`.")
    return opened


def _general_reader(file: DataFile, readers: Sequence[Reader]) -> Reader:
    for start, kind, hint in OTHER_FORMATS:
        if re.match(start, file.head[:10_000].removeprefix(BOM_UTF8).lstrip()):
            raise Mistake(f"{file.path} is {kind}, not a table that annlang reads.", hint)
    for reader in readers:
        if reader.general and reader.recognises(file):
            return reader
    raise Mistake(
        f"{file.path} is neither text nor in a format that annlang reads.",
        "Save it as an Excel workbook, or as CSV in UTF-8.",
    )


def _anndata_dataset(data: Any, layer: str | None, place: str) -> Dataset:
    """The matrix X, or the layer that is named."""
    layers = {"X": (data.X, data.var)} | {name: (matrix, data.var) for name, matrix in data.layers.items() if name}
    if data.raw is not None:
        layers["raw"] = (data.raw.X, data.raw.var)
    layers = {name: parts for name, parts in layers.items() if parts[0] is not None}
    chosen = layer or "X"
    if chosen not in layers:
        hint = f"{did_you_mean(chosen, layers)} Choose one with `sheet`: it has {listing(list(layers)) or 'none'}."
        raise Mistake(f"{place} has no matrix `{chosen}`.", hint.strip())
    matrix, genes = layers.pop(chosen)
    check_size(place, *matrix.shape)
    matrix = matrix[:]  # a backed matrix is still on disk
    matrix = np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
    remarks = (f"The values are those of {chosen}; `sheet` chooses {listing(list(layers))} instead.",) if layers else ()
    return Dataset(
        matrix.astype(np.promote_types(matrix.dtype, np.float32)),
        series_texts(data.obs.index),
        series_texts(genes.index),
        {str(name): series_texts(values) for name, values in data.obs.items()},
        {str(name): series_texts(values) for name, values in genes.items()},
        remarks=remarks,
    )


def series_texts(values: Any) -> tuple[str, ...]:
    return tuple("" if missing else cell_text(value) for value, missing in zip(values, values.isna(), strict=True))


def read_text(path: Path) -> str:
    """A small file that a user wrote, such as a study or a gene list."""
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_TEXT + 1)
    except OSError as error:
        raise Mistake(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    if len(content) > LARGEST_TEXT:
        raise Mistake(f"{path} is over 1 MB, too large for a study or a gene list.", "Is it the data file?")
    if (found := decoded(content)) is None:
        raise Mistake(f"{path} is not a text file.", "Save it as plain text, in UTF-8.")
    return found.text
