"""The data that a study names: one source, or several cohorts with their own formats, scales, ids and sheets."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from annlang.language.data_words import ReadData
from annlang.language.plan import Plan
from annlang.language.registry import Registry
from annlang.plugin import Dataset, Indices, Mistake, Prepare, ReadOptions, Scale, Span, check_size, counted, listing
from annlang.plugin.scales import common_scale
from annlang.reading.cohort_sheet import stacked_samples, with_study_sheet
from annlang.reading.columns import COHORT, folded
from annlang.reading.gene_ids import locate
from annlang.reading.gene_tables import read_gene_table, unfitting
from annlang.reading.non_genes import without_copies
from annlang.reading.opening import as_path, open_data
from annlang.reading.sheets import read_sheets

_FEWEST_SHARED = 10  # genes; or half of the smallest cohort's, if that is less
_LEAST_SHARE = 0.05  # of the smallest cohort's genes: two platforms may have just their controls in common


@dataclass(frozen=True, eq=False)
class CohortSource:
    name: str
    data: Any  # whatever `open_data` takes
    options: ReadOptions = ReadOptions()
    labels: Any = None
    annotate: Path | None = None
    span: Span | None = None


def study_data(plan: Plan, registry: Registry, data: Any, labels: Any) -> Dataset:
    """`data` and `labels`, where given, take the place of the study's own."""

    def placed(path: Path | None) -> Path | None:
        return path and plan.folder / path.expanduser()

    shared: dict[str, Any] = {
        "labels": placed(plan.labels.file) if labels is None else labels,
        "annotate": placed(plan.annotate),
        "match": plan.match,
        "labels_id": plan.labels.id,
        "label_column": plan.labels.column,
        "annotation_columns": plan.named_columns,
        "study_takes": _takes(plan),
    }
    if data is None and plan.cohorts:
        cohorts = [
            CohortSource(own.name, placed(own.file), _options(own), placed(own.labels), placed(own.annotate), span)
            for own, span in plan.cohorts
        ]
        return open_cohorts(cohorts, registry, **shared)
    if data is None:
        if plan.data is None:
            hint = 'Add `data "FILE"` to it, or give `--data FILE` or `--data khan`.'
            raise Mistake("The study names no data.", hint)
        data = placed(plan.data.file) if isinstance(plan.data, ReadData) else plan.data
    return open_data(data, registry, _options(plan.data), **shared)


def _takes(plan: Plan) -> tuple[Scale, ...]:
    """The scales that the first step which minds them can take: a study with `ct` has said `values ct`."""
    for action in plan.recipe.actions:
        if isinstance(action, Prepare) and (action.takes or action.gives("linear") is None):
            return action.takes
    return ()


def _options(word: object) -> ReadOptions:
    if not isinstance(word, ReadOptions):
        return ReadOptions()
    return ReadOptions(**{field.name: getattr(word, field.name) for field in fields(ReadOptions)})


def cohort_names(paths: Sequence[str | os.PathLike[str]]) -> list[str]:
    """Distinct words for the cohorts in these files, which a study can hold without quotes."""
    parts = [[part for part in Path(path).absolute().parts if not re.search(r"[*?]", part)] for path in paths]
    for depth in (1, 2):
        stems = [re.sub(r"_series_matrix$", "", own[-min(depth, len(own))].partition(".")[0]) for own in parts]
        names = [re.sub(r"^(?![A-Za-z])", "c", re.sub(r"\W+", "_", stem, flags=re.ASCII)) for stem in stems]
        if len({name.casefold() for name in names}) == len(names):
            return names
    return [f"cohort{number}" for number in range(1, len(paths) + 1)]


def open_cohorts(
    sources: Sequence[CohortSource],
    registry: Registry,
    *,
    labels: Any = None,
    annotate: Path | None = None,
    labels_id: str | None = None,
    label_column: str | None = None,
    annotation_columns: Collection[str] = (),
    **shared: Any,
) -> Dataset:
    """`labels` and `annotate` serve the cohorts that have none of their own. The rest is as for `open_data`."""
    if len({source.name.casefold() for source in sources}) < len(sources):
        raise Mistake("Two cohorts have the same name.", "Give each its own.")
    sheets = read_sheets(as_path(labels), registry.readers)
    named = [name for name in annotation_columns if name.casefold() != COHORT]
    gene_table = cache(lambda path: read_gene_table(as_path(path), registry.readers) if path else None)
    shared |= {"later_sheets": sheets, "label_column": label_column, "annotation_columns": named}
    cohorts, values = {}, 0
    for source in sources:
        with _about(source):
            table = gene_table(source.annotate or annotate)
            own = read_sheets(as_path(source.labels), registry.readers) if labels_id else []
            has_id = any(folded(name) == folded(labels_id or "") for sheet in own for name in sheet.columns)
            shared |= {"labels": source.labels, "labels_id": labels_id if has_id else None, "annotate": table}
            dataset = open_data(source.data, registry, source.options, optional_table=not source.annotate, **shared)
        cohorts[source.name] = dataset
        check_size("The study's data", values := values + dataset.matrix.size, 1)
    # Where some cohorts have a table of their own, the study's may be needed by none.
    if table and not any(source.annotate or table.path in cohorts[source.name].files for source in sources):
        raise unfitting(table, dataset.genes)
    if sheets:
        with_own = {source.name for source in sources if source.labels is not None}
        keys = {folded(name) for name in (label_column, *named) if name}
        cohorts = with_study_sheet(cohorts, with_own, sheets, labels_id, label_column, keys)
        cohorts = {name: without_copies(dataset, keys) for name, dataset in cohorts.items()}
    return _combined(cohorts)


@contextmanager
def _about(source: CohortSource) -> Iterator[None]:
    try:
        yield
    except Mistake as mistake:
        message = f"Cohort {source.name}: {mistake.message}"
        raise type(mistake)(message, mistake.hint, mistake.span or source.span) from mistake.__cause__


def _combined(cohorts: Mapping[str, Dataset]) -> Dataset:
    columns = _shared_genes(cohorts)
    first, own_columns = next(iter(cohorts.values())), columns[0]
    samples = stacked_samples(cohorts)
    kind = np.result_type(*{dataset.matrix.dtype for dataset in cohorts.values()})
    matrix = np.empty((len(samples.samples), len(own_columns)), kind)
    about: dict[str, tuple[str, ...]] = {}
    start = 0
    for dataset, kept in zip(cohorts.values(), columns, strict=True):
        matrix[start : start + len(dataset.samples)] = dataset.matrix[:, kept]
        start += len(dataset.samples)
        for name in [name for name in dataset.gene_annotations if name.casefold() not in map(str.casefold, about)]:
            about[name] = tuple(dataset.gene_annotations[name][column] for column in kept)
    genes = tuple(first.genes[column] for column in own_columns)
    sizes = listing([f"{name} has {len(dataset.genes):,}" for name, dataset in cohorts.items()])
    common = [remark for remark in first.remarks if all(remark in own.remarks for own in cohorts.values())]
    remarks = [f"{name}: {remark}" for name, own in cohorts.items() for remark in own.remarks if remark not in common]
    remarks += [f"Each cohort: {remark}" for remark in common]
    remarks += [*samples.remarks, f"The cohorts share {counted(len(genes), 'gene')} ({sizes})."]
    if any(dataset.repeated_genes for dataset in cohorts.values()) and not first.repeated_genes.intersection(genes):
        remarks.append("Ids that a cohort repeats are left out; `match` makes one gene of their rows.")
    return replace(
        samples,
        matrix=matrix,
        genes=genes,
        gene_annotations=about,
        scale=common_scale(tuple(own.scale for own in cohorts.values())),
        cohort_scales={name: own.scale for name, own in cohorts.items()},
        remarks=tuple(remarks),
        repeated_genes=first.repeated_genes.intersection(genes),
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
