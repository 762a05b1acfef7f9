"""Data that is in memory already: pandas and AnnData."""

from typing import Any

import numpy as np

from annlang.plugin import Dataset, Mistake, check_size, did_you_mean, listing
from annlang.reading.grid import Grid
from annlang.reading.lines import cell_text
from annlang.reading.numbers import Notation


def is_frame(content: object) -> bool:
    return hasattr(content, "iloc")


def is_anndata(content: object) -> bool:
    return hasattr(content, "obs_names")


def frame_grid(frame: Any, place: str) -> Grid:
    """The frame with its index as the first column, as a file of it would have."""
    frame = frame.to_frame(frame.name or "class") if frame.ndim == 1 else frame
    check_size(place, *frame.shape)
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    names = [_name(level.name) for level in levels] + [_name(name) for name in frame.columns]
    numeric = np.array([kind.kind in "fiu" for kind in frame.dtypes], dtype=bool)
    numbers = np.full((len(frame), len(names)), np.nan)
    numbers[:, len(levels) + np.flatnonzero(numeric)] = frame.loc[:, numeric].to_numpy(float, na_value=np.nan)
    others = {len(levels) + int(column): frame.iloc[:, column] for column in np.flatnonzero(~numeric)}
    text, notation = {}, Notation()
    for column, values in (dict(enumerate(levels)) | others).items():
        text[column] = dict(enumerate(cells := _texts(values)))
        if column < len(levels) or values.dtype != "category":  # the categories 0 and 1 are not measurements
            numbers[:, column] = notation.numbers(cells)
    return Grid(place, names, numbers, text, range(1, len(frame) + 1), "row")


def anndata_dataset(data: Any, layer: str | None, place: str) -> Dataset:
    """The matrix X, or the layer that the option `sheet` names."""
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
        tuple(_texts(data.obs.index)),
        tuple(_texts(genes.index)),
        {str(name): tuple(_texts(values)) for name, values in data.obs.items()},
        {str(name): tuple(_texts(values)) for name, values in genes.items()},
        remarks=remarks,
    )


def _name(name: object) -> str:
    return " ".join(map(cell_text, name) if isinstance(name, tuple) else [cell_text(name)]).strip()


def _texts(values: Any) -> list[str]:
    return ["" if missing else cell_text(value).strip() for value, missing in zip(values, values.isna(), strict=True)]
