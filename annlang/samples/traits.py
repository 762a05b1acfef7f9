"""Columns of the sample sheet that describe the participants, or part them into subgroups."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from annlang.language.plan import Plan, Reporting
from annlang.plugin import Dataset, Mistake, listing
from annlang.reading.columns import as_numbers, column_name, column_values, folded, without_codes
from annlang.reading.covariates import MOST_LEVELS, refuse_codes, refuse_two_spellings

_MOST_NUMBERED_CATEGORIES = 10  # such as grades


def traits(dataset: Dataset, typed: Iterable[str], asked: Reporting) -> pd.DataFrame:
    """Those of the columns that the sheet has, each as numbers or as categories, with NaN for a gap."""
    dataset, present = without_codes(dataset, asked.missing), set(map(folded, dataset.sample_annotations))
    columns: dict[str, object] = {}
    for name in (column_name(dataset, name) for name in typed if folded(name) in present):
        cells = column_values(dataset, name)
        levels = sorted(set(cells) - {""}, key=folded)
        numbers = as_numbers(levels)
        if are_numbers := not np.isnan(numbers).any():
            levels = [levels[place] for place in np.argsort(numbers)]
        if (
            are_numbers
            and len(levels) > _MOST_NUMBERED_CATEGORIES
            and folded(name) not in map(folded, asked.categories)
        ):
            columns[name] = as_numbers(cells)
        else:
            columns[name] = pd.Categorical([cell or None for cell in cells], levels)
    return pd.DataFrame(columns, index=np.arange(len(dataset.samples)))


def check_subgroups(plan: Plan, dataset: Dataset) -> None:
    names = [column_name(dataset, typed) for typed in plan.reporting.subgroups]
    table = traits(dataset, names, plan.reporting)
    for name in names:
        values, is_number = column_values(dataset, name), name in table and table[name].dtype == float
        levels = sorted(set(values) - {""})
        if len(levels) < 2:
            raise Mistake(f"`{name}` does not vary, so it makes no subgroups.", "Leave it out.")
        if len(levels) > MOST_LEVELS and not is_number:
            message = f"`{name}` has {len(levels):,} different values ({listing(levels, 4)}), too many for subgroups."
            raise Mistake(message, "Merge them into a few, or give nothing but numbers.")
        if folded(name) not in map(folded, plan.trust):
            check = refuse_codes if is_number else refuse_two_spellings
            check(name, values)
