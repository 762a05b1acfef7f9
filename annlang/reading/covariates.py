"""Columns of the sample sheet as inputs to a model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from annlang.plugin import Dataset, Fitted, Floats, Indices, Mistake, listing
from annlang.reading.columns import as_numbers, column_name, column_numbers, column_values

MOST_LEVELS = 30
_MOST_NUMBERED_LEVELS = 10  # as in stages 1, 2, 3a; with more, a cell of text is a slip in a column of numbers


@dataclass(frozen=True, eq=False)
class Covariate(Fitted):
    name: str
    levels: tuple[str, ...]  # none for a number. Each but the first, which is the commonest, gets an input of 0 or 1.

    @classmethod
    def of(cls, dataset: Dataset, typed: str, training: Indices) -> "Covariate":
        name, cells = column_name(dataset, typed), column_values(dataset, typed)
        levels = [level for level, _ in Counter(cells[row] for row in training).most_common() if level]
        numbers = int(np.sum(~np.isnan(as_numbers(levels))))
        if len(levels) < 2:
            raise Mistake(f"The covariate `{name}` does not vary among the training samples.", "Leave it out.")
        if numbers == len(levels) or numbers > _MOST_NUMBERED_LEVELS:
            return cls(name, ())
        if len(levels) > min(MOST_LEVELS, len(training) / 2):
            raise Mistake(
                f"The covariate `{name}` has {len(levels):,} different values ({listing(levels, 4)}), too many for "
                "categories.",
                "Merge them into a few, or give numbers.",
            )
        return cls(name, tuple(levels))

    @property
    def input_names(self) -> list[str]:
        return [f"{self.name} = {level}" for level in self.levels[1:]] or [self.name]

    def read(self, dataset: Dataset, *, strict: bool) -> Floats:
        """Samples x inputs, with NaN for a blank. A category that training lacked is a blank, or else a Mistake."""
        if not self.levels:
            return column_numbers(dataset, self.name)[:, None]
        places = {level.casefold(): place for place, level in enumerate(self.levels)}
        cells = column_values(dataset, self.name)
        for sample, cell in zip(dataset.samples, cells, strict=True):
            if strict and cell and cell.casefold() not in places:
                raise Mistake(
                    f"Sample {sample} has `{cell}` in the column `{self.name}`, which no training sample had.",
                    f"Write one of {listing(self.levels)}, or leave the cell blank.",
                )
        codes = np.array([places.get(cell.casefold(), -1) for cell in cells])[:, None]
        return np.where(codes < 0, np.nan, codes == np.arange(1, len(self.levels)))


def read_covariates(dataset: Dataset, covariates: Sequence[Covariate], *, strict: bool) -> Floats:
    return np.hstack([np.empty((len(dataset.samples), 0)), *(one.read(dataset, strict=strict) for one in covariates)])
