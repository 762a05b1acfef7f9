"""Samples that belong together. On two sides of a split, one would give away the other's label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from annlang.plugin import Dataset, Indices
from annlang.reading.sample_ids import sharing
from annlang.samples.copies import identical, nearly_identical
from annlang.samples.patients import Keys, by_barcode, by_column, by_name, cohorts_of, patient_columns


@dataclass(frozen=True)
class Kinship:
    cause: str  # completes "Samples with ... were kept on one side of every split"
    sets: tuple[tuple[int, ...], ...]  # rows of the dataset


def find_relatives(dataset: Dataset, rows: Indices) -> list[Kinship]:
    """The related samples among `rows`. A cause is left out if it joins nothing that those before it have not."""
    rows = np.sort(rows)
    same = identical(dataset.matrix, rows)
    distinct = np.setdiff1d(rows, [row for members in same for row in members[1:]])
    kinships = [
        *_declared(dataset, rows),
        _kinship("identical values", same),
        _kinship("nearly identical values", nearly_identical(dataset.matrix, distinct)),
    ]
    groups: Indices = np.arange(len(dataset.samples))
    telling = []
    for kinship in kinships:
        if any(len(set(groups[list(members)].tolist())) > 1 for members in kinship.sets):
            telling.append(kinship)
            groups = join(groups, [kinship])
    return telling


def _declared(dataset: Dataset, rows: Indices) -> list[Kinship]:
    """Those that the sheet and the names show, without a look at the values."""
    read_as_one = {sample: number for number, samples in enumerate(dataset.related_samples) for sample in samples}
    causes: dict[str, Keys] = {f"the same `{name}`": by_column(dataset, name) for name in patient_columns(dataset)}
    across = ", or one patient in two cohorts," if len(set(cohorts_of(dataset))) > 1 else ""
    causes[f"one id or row of the sample sheet{across}"] = [read_as_one.get(sample) for sample in dataset.samples]
    causes["the same patient in their barcodes"] = by_barcode(dataset)
    causes["names that differ only in an ending (such as a replicate's number)"] = by_name(dataset)
    return [_kinship(cause, sharing(rows.tolist(), (keys[row] for row in rows))) for cause, keys in causes.items()]


def join(groups: Indices, kinships: Iterable[Kinship]) -> Indices:
    """`groups` with those that hold relatives made one, which takes the lowest of their numbers."""
    parents = {group: group for group in groups.tolist()}

    def root(group: int) -> int:
        while parents[group] != group:
            parents[group] = parents[parents[group]]
            group = parents[group]
        return group

    for members in (members for kinship in kinships for members in kinship.sets):
        roots = {root(group) for group in groups[list(members)].tolist()}
        parents |= dict.fromkeys(roots, min(roots))
    return np.array([root(group) for group in groups.tolist()], groups.dtype)


def _kinship(cause: str, sets: Iterable[Sequence[int]]) -> Kinship:
    return Kinship(cause, tuple(sorted(tuple(sorted(members)) for members in sets if len(members) > 1)))
