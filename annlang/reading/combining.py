"""One Dataset from several cohorts, with the genes that they share."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from annlang.plugin import Dataset, Indices, Mistake, counted, listing
from annlang.plugin.scales import common_scale
from annlang.reading.cohort_sheet import stacked_samples
from annlang.reading.columns import COHORT
from annlang.reading.columns import label_column as evident_classes
from annlang.reading.gene_ids import locate

_FEWEST_SHARED = 10  # genes; or half of the smallest cohort's, if that is less
_LEAST_SHARE = 0.05  # of the smallest cohort's genes: two platforms may have just their controls in common


def combined(cohorts: Mapping[str, Dataset], label_column: str | None) -> Dataset:
    columns = _shared_genes(cohorts)
    first, own_columns = next(iter(cohorts.values())), columns[0]
    samples = stacked_samples(cohorts)
    matrix = np.empty(
        (len(samples.samples), len(own_columns)), np.result_type(*{x.matrix.dtype for x in cohorts.values()})
    )
    about: dict[str, tuple[str, ...]] = {}
    start = 0
    for dataset, kept in zip(cohorts.values(), columns, strict=True):
        matrix[start : (start := start + len(dataset.samples))] = dataset.matrix[:, kept]
        for name in [name for name in dataset.gene_annotations if name.casefold() not in map(str.casefold, about)]:
            about[name] = tuple(dataset.gene_annotations[name][column] for column in kept)
    genes = tuple(first.genes[column] for column in own_columns)
    sizes = listing([f"{name} has {len(dataset.genes):,}" for name, dataset in cohorts.items()])
    said = [f"{name}: {remark}" for name, dataset in cohorts.items() for remark in dataset.remarks]
    said += [*samples.remarks, f"The cohorts share {counted(len(genes), 'gene')} ({sizes})."]
    if any(dataset.repeated_genes for dataset in cohorts.values()) and not first.repeated_genes.intersection(genes):
        said.append("Ids that a cohort repeats are left out; `match` makes one gene of their rows.")
    return replace(
        samples,
        matrix=matrix,
        genes=genes,
        gene_annotations=about,
        scale=common_scale(tuple(own.scale for own in cohorts.values())),
        cohort_scales={name: own.scale for name, own in cohorts.items()},
        label_column=samples.label_column or _classes(samples),
        remarks=(*said, *_unlabelled(cohorts, label_column)),
        repeated_genes=first.repeated_genes.intersection(genes),
    )


def _classes(samples: Dataset) -> str | None:
    """The column that would be evident, were it not for the new column of cohorts."""
    columns = {name: cells for name, cells in samples.sample_annotations.items() if name != COHORT}
    with suppress(Mistake):
        return evident_classes(replace(samples, sample_annotations=columns), None)
    return None


def _unlabelled(cohorts: Mapping[str, Dataset], column: str | None) -> list[str]:
    if column is None or column.casefold() == COHORT:
        return []
    lacking = [
        name for name, own in cohorts.items() if column.casefold() not in map(str.casefold, own.sample_annotations)
    ]
    return (
        [f"Without a column `{column}`, so unlabelled: {listing(lacking)}."] if 0 < len(lacking) < len(cohorts) else []
    )


def _shared_genes(cohorts: Mapping[str, Dataset]) -> Indices:
    """For each cohort, its columns of the genes that all have, in the order of the first."""
    (first_name, first), *_ = cohorts.items()
    places = np.array([_places(first, dataset) for dataset in cohorts.values()])
    shared = places[:, (places >= 0).all(axis=0)]
    smallest = min(len(dataset.genes) for dataset in cohorts.values())
    if shared.shape[1] < max(min(_FEWEST_SHARED, smallest / 2), _LEAST_SHARE * smallest):
        name, other = list(cohorts.items())[int((places >= 0).sum(axis=1).argmin())]
        raise Mistake(
            f"The cohorts share {counted(shared.shape[1], 'gene')}, which is too few: the ids of {first_name} look "
            f"like {listing(first.genes[:3])}, and those of {name} like {listing(other.genes[:3])}.",
            'Name all genes alike with `match symbol`, and give a cohort that has no symbols `annotate "FILE"`.',
        )
    return shared


def _places(first: Dataset, other: Dataset) -> Indices:
    if first.genes == other.genes:
        return np.arange(len(first.genes))
    places = locate(first.genes, other.genes)
    # The copies of a repeated id are told apart by their order alone, which another file need not keep.
    doubtful = [
        gene in first.repeated_genes or other.genes[place] in other.repeated_genes
        for gene, place in zip(first.genes, places, strict=True)
    ]
    return np.where(doubtful, -1, places)
