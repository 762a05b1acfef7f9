"""A patient who is in two cohorts. Trained on in one and tested in the other, they would flatter the model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from annlang.plugin import Dataset, listing
from annlang.reading.cohort_samples import COHORT
from annlang.reading.numbering import merely_numbered
from annlang.reading.sample_ids import sharing
from annlang.samples.likeness import alike_pairs
from annlang.samples.patients import by_barcode, by_column, patient_columns
from annlang.samples.relatives import Kinship, join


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
    groups = (rows for own in keys for rows in sharing(range(len(own)), own))
    by_id = list(dict.fromkeys(rows for rows in groups if cohorts[rows[0]] != cohorts[rows[-1]]))
    known = {(row, other) for rows in by_id for row in rows for other in rows}
    by_values = [pair for pair in alike_pairs(dataset.matrix, bounds) if pair not in known]
    remarks, names = [], dataset.sample_annotations[COHORT]
    for cause, sets in (("their ids", by_id), ("their values", by_values)):
        if sets:
            shown = listing([" = ".join(f"{dataset.samples[row]} ({names[row]})" for row in rows) for rows in sets], 6)
            remarks.append(f"The same patient in two cohorts, by {cause}, so kept together ({len(sets):,}): {shown}.")
    places = {sample: row for row, sample in enumerate(dataset.samples)}
    earlier = (tuple(places[sample] for sample in own) for own in dataset.related_samples)
    patients = join(np.arange(len(places)), [Kinship("", (*earlier, *by_id, *by_values))])
    related = sharing(dataset.samples, patients.tolist())
    return replace(dataset, remarks=(*dataset.remarks, *remarks), related_samples=related)
