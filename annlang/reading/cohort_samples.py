"""The samples of several cohorts, as one list with one set of columns."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from annlang.plugin import Dataset, Mistake, listing
from annlang.reading.numbering import merely_numbered
from annlang.samples.patients import patient_columns

COHORT = "cohort"


def stacked_samples(cohorts: Mapping[str, Dataset]) -> Dataset:
    """All samples, without genes. An id that several cohorts have is called `cohort:id`."""
    uses = Counter(sample for dataset in cohorts.values() for sample in dataset.samples)
    ids = {name: {x: f"{name}:{x}" if uses[x] > 1 else x for x in own.samples} for name, own in cohorts.items()}
    samples = tuple(sample for own in ids.values() for sample in own.values())
    if len(set(samples)) < len(samples):
        raise Mistake(
            "Some sample ids are in several cohorts, even with the cohort's name before them.", "Rename them."
        )
    columns = _stacked_columns(list(cohorts.values()))
    names = tuple(name for name, dataset in cohorts.items() for _ in dataset.samples)
    remarks = []
    for column in [column for column in columns if column.casefold() == COHORT]:
        cells = columns.pop(column)
        if any(cell and cell.casefold() != name.casefold() for cell, name in zip(cells, names, strict=True)):
            columns[f"own_{COHORT}"] = cells
            remarks.append(f"The samples' own column `{column}` is called `own_{COHORT}`.")
    if again := [sample for sample, count in uses.items() if count > 1]:
        remarks.append(f"Ids in several cohorts, so called `cohort:id` ({len(again):,}): {listing(again, 4)}.")
    labels = {dataset.label_column.casefold() for dataset in cohorts.values() if dataset.label_column}
    return Dataset(
        np.empty((len(samples), 0)),
        samples,
        (),
        columns | {COHORT: names},
        label_column=next((name for name in columns if {name.casefold()} == labels), None),
        remarks=tuple(remarks),
        files=tuple(dict.fromkeys(path for dataset in cohorts.values() for path in dataset.files)),
        related_samples=tuple(
            tuple(ids[name][x] for x in together) for name, own in cohorts.items() for together in own.related_samples
        ),
    )


def _stacked_columns(datasets: Sequence[Dataset]) -> dict[str, tuple[str, ...]]:
    """Columns that differ only in letter case are one. A cohort that lacks a column has blanks."""
    spellings: dict[str, str] = {}
    owns = [
        {spellings.setdefault(name.casefold(), name): cells for name, cells in dataset.sample_annotations.items()}
        for dataset in datasets
    ]
    blanks = [("",) * len(dataset.samples) for dataset in datasets]
    columns = {
        name: [own.get(name, blank) for own, blank in zip(owns, blanks, strict=True)] for name in spellings.values()
    }
    for name in {spellings[name.casefold()] for dataset in datasets for name in patient_columns(dataset)}:
        # One cohort's patient P1 is not another's.
        chance = {cell for cell in merely_numbered(columns[name]) if any(map(str.isdigit, cell))}
        columns[name] = [
            tuple(f"{cell} of cohort {number}" if cell in chance else cell for cell in cells)
            for number, cells in enumerate(columns[name], 1)
        ]
    return {name: tuple(cell for cells in parts for cell in cells) for name, parts in columns.items()}
