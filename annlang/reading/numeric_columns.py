"""Columns of the sample sheet that hold numbers."""

import re
from collections.abc import Sequence

import numpy as np

from annlang.plugin import Dataset, Floats, Mistake
from annlang.reading.columns import column_values

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?")


def as_numbers(cells: Sequence[str]) -> Floats:
    """NaN for a blank, and for any other cell that is no number."""
    # "77,4" can only be a decimal comma, and settles what "1,234" is in the same column.
    if any(re.fullmatch(r"-?(\d+,(\d{1,2}|\d{4,})|0,\d+)", cell) for cell in cells):
        cells = [cell.replace(",", ".") for cell in cells]
    return np.array([float(cell) if _NUMBER.fullmatch(cell) else np.nan for cell in cells])


def column_numbers(dataset: Dataset, column: str, what: str = "a number", least: float = -np.inf) -> Floats:
    """NaN for a blank. Any other cell must be a number."""
    cells = column_values(dataset, column)
    numbers = as_numbers(cells)
    for sample, cell, number in zip(dataset.samples, cells, numbers, strict=True):
        if cell and not number >= least:
            bound = f" of {least:g} or more" if np.isfinite(least) else ""
            raise Mistake(
                f"Sample {sample} has `{cell}` in the column `{column}`, which is not {what}.",
                f"Give a number{bound} with no unit or thousands separator, or leave the cell blank.",
            )
    return numbers
