"""A patient who is in two cohorts. Trained on in one and tested in the other, they would flatter the model."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from annlang.design.patients import by_barcode, by_column, patient_columns
from annlang.plugin import Dataset, Indices, listing
from annlang.sources.cohort_samples import COHORT
from annlang.sources.likeness import alike_pairs
from annlang.sources.numbering import merely_numbered


def with_shared_patients(dataset: Dataset, ids: Sequence[Sequence[str]]) -> Dataset:
    """`ids` are each cohort's samples as its own file calls them."""
    bounds = np.cumsum([0, *map(len, ids)])
    cohorts = np.repeat(np.arange(len(ids)), np.diff(bounds))
    chance = merely_numbered(ids)
    keys = [
        [None if name in chance else name for own in ids for name in own],
        by_barcode(dataset),
        *(by_column(dataset, column) for column in patient_columns(dataset) if column != COHORT),
    ]
    by_id = list(dict.fromkeys(rows for own in keys for rows in _across_cohorts(own, cohorts)))
    known = {(row, other) for rows in by_id for row in rows for other in rows}
    by_values = [pair for pair in alike_pairs(dataset.matrix, bounds) if pair not in known]
    remarks, names = [], dataset.sample_annotations[COHORT]
    for cause, sets in (("their ids", by_id), ("their values", by_values)):
        if sets:
            shown = listing([" = ".join(f"{dataset.samples[row]} ({names[row]})" for row in rows) for rows in sets], 6)
            remarks.append(f"The same patient in two cohorts, by {cause}, so kept together ({len(sets):,}): {shown}.")
    places = {sample: row for row, sample in enumerate(dataset.samples)}
    sets = _without_overlaps([*([places[x] for x in own] for own in dataset.sharing_a_row), *by_id, *by_values])
    sharing = tuple(tuple(dataset.samples[row] for row in rows) for rows in sets)
    return replace(dataset, remarks=(*dataset.remarks, *remarks), sharing_a_row=sharing)


def _across_cohorts(keys: Sequence[Hashable], cohorts: Indices) -> list[tuple[int, ...]]:
    rows_of = defaultdict(list)
    for row, key in enumerate(keys):
        if key is not None:
            rows_of[key].append(row)
    return [tuple(rows) for rows in rows_of.values() if cohorts[rows[0]] != cohorts[rows[-1]]]


def _without_overlaps(sets: Sequence[Sequence[int]]) -> list[tuple[int, ...]]:
    set_of: dict[int, frozenset[int]] = {}
    for rows in sets:
        joined = frozenset(rows).union(*{set_of[row] for row in rows if row in set_of})
        set_of |= dict.fromkeys(joined, joined)
    return sorted(tuple(sorted(rows)) for rows in set(set_of.values()))
