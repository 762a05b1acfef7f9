"""Choosing samples by the values of a column."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from annlang.language.plan import Plan
from annlang.plugin import Dataset, Mask, Mistake, counted, did_you_mean, listing
from annlang.plugin.errors import placed
from annlang.reading import column_values


def cells(dataset: Dataset, column: str) -> np.ndarray:
    return np.array(column_values(dataset, column), dtype=object)


def spelling(typed: str, present: Sequence[str], where: str) -> str:
    for value in present:
        if value.casefold() == typed.strip().casefold():
            return value
    hint = did_you_mean(typed, present) or f"The values are {listing([value for value in present if value])}."
    raise Mistake(f"No sample has `{typed}` {where}.", hint)


def having(dataset: Dataset, column: str, wanted: Sequence[str]) -> Mask:
    values = cells(dataset, column)
    present = sorted(set(values))
    blank_as_na = ["" if value.casefold() == "na" and "" in present else value for value in wanted]
    spellings = {spelling(value, present, f"in the column `{column}`") for value in blank_as_na}
    return np.array([value in spellings for value in values])


def chosen_samples(plan: Plan, dataset: Dataset) -> Dataset:
    keep = np.ones(len(dataset.samples), bool)
    for rule, span in plan.samples:
        with placed(span):
            keep &= having(dataset, rule.where, rule.values) != bool(rule.negation)
            if not keep.any():
                raise Mistake("No sample is left.", "Loosen this statement or an earlier `samples`.")
    remarks = [] if keep.all() else [f"`samples where` left {keep.sum():,} of {counted(len(keep), 'sample')}."]
    empty = keep & np.isnan(np.fmax.reduce(dataset.matrix, axis=1))
    if empty.any():
        keep &= ~empty
        remarks.append(f"Set aside, as they have no values: {listing(np.array(dataset.samples)[empty].tolist())}.")
    if keep.all():
        return dataset
    if not keep.any():
        raise Mistake("None of the chosen samples has any value.")
    rows = np.flatnonzero(keep)
    return replace(
        dataset,
        matrix=dataset.matrix[rows],
        samples=tuple(dataset.samples[row] for row in rows),
        sample_annotations={
            name: tuple(values[row] for row in rows) for name, values in dataset.sample_annotations.items()
        },
        remarks=(*dataset.remarks, *remarks),
    )
