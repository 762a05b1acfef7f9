"""Several files in one study, each with its own format, scale, ids and sheet."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from annlang.plugin import Dataset, Mistake, ReadOptions, Span, check_size, listing
from annlang.registry import Registry
from annlang.sources.annotating import unfitting
from annlang.sources.cohort_samples import COHORT
from annlang.sources.cohort_sheet import with_sheet
from annlang.sources.combining import combined
from annlang.sources.gene_tables import read_gene_table
from annlang.sources.naming import with_genes, without_nameless
from annlang.sources.opening import as_path, read_source, with_names
from annlang.sources.plain_tables import PlainSheet

_Reading = Callable[[ReadOptions], tuple[Dataset, bool]]


@dataclass(frozen=True, eq=False)
class CohortSource:
    name: str
    data: Any  # whatever `open_data` takes
    options: ReadOptions = ReadOptions()
    labels: Any = None
    annotate: Path | None = None
    span: Span | None = None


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
    match: str | None = None,
    optional_match: bool = False,
    labels_id: str | None = None,
    label_column: str | None = None,
    annotation_columns: Collection[str] = (),
) -> Dataset:
    """`labels` and `annotate` serve the cohorts that have none of their own."""
    if len({source.name.casefold() for source in sources}) < len(sources):
        raise Mistake("Two cohorts have the same name.", "Give each its own.")
    sheet = PlainSheet(as_path(labels), registry.readers)
    named = [name for name in annotation_columns if name.casefold() != COHORT]
    gene_table = cache(lambda path: read_gene_table(as_path(path), registry.readers) if path else None)
    cohorts, values = {}, 0
    for source in sources:
        with _about(source):
            own = PlainSheet(as_path(source.labels), registry.readers) if source.labels is not None else None
            table = gene_table(source.annotate or annotate)
            hints = {"labels": own.source, "labels_id": labels_id if _has(own, labels_id) else None} if own else {}
            hints |= {"label_column": label_column, "annotation_columns": named}
            read: _Reading = partial(
                read_source, source.data, registry=registry, sheet=own or sheet, table=table, **hints
            )
            dataset, amounts = read(source.options) if own else _along_the_sheet(read, source.options, sheet)
            dataset = _without_sheet_columns(dataset, sheet)
            dataset = with_names(
                dataset, table, match, amounts, optional_match=optional_match, optional_table=not source.annotate
            )
        cohorts[source.name] = without_nameless(dataset)
        check_size("The study's data", values := values + dataset.matrix.size, 1)
    # Where some cohorts have a table of their own, the study's may be needed by none.
    if table and not any(source.annotate or table.path in cohorts[source.name].files for source in sources):
        raise unfitting(table, dataset.genes)
    if sheet.source is not None:
        with_own = {source.name for source in sources if source.labels is not None}
        cohorts, remarks = with_sheet(cohorts, with_own, sheet, labels_id, label_column, named)
    else:
        remarks = []
    return combined(cohorts, label_column, remarks)


def _along_the_sheet(read: _Reading, options: ReadOptions, sheet: PlainSheet) -> tuple[Dataset, bool]:
    """The study's sheet is joined later, but its ids tell already which way round a table lies."""
    if options.rows or sheet.source is None:
        return read(options)

    def are_samples(ids: Sequence[str]) -> bool:
        return sum(name.casefold() in sheet.cells for name in ids) > len(ids) / 2

    found: tuple[Dataset, bool] | Mistake
    try:
        found = read(options)
        if are_samples(found[0].samples) or not are_samples(found[0].genes):
            return found
    except Mistake as mistake:
        if "rows" not in mistake.hint:
            raise
        found = mistake
    for turned in (replace(options, rows="genes"), replace(options, rows="samples")):
        with suppress(Mistake):
            if are_samples((other := read(turned))[0].samples):
                return other
    if isinstance(found, Mistake):
        raise found
    return found


def _without_sheet_columns(dataset: Dataset, sheet: PlainSheet) -> Dataset:
    """A follow-up time beside the genes would give the outcome away."""
    names = {name.casefold() for rows in sheet.parts for name in rows[0]}
    kept = [place for place, gene in enumerate(dataset.genes) if gene.casefold() not in names]
    if len(kept) in (0, len(dataset.genes)):
        return dataset
    aside = listing([gene for gene in dataset.genes if gene.casefold() in names])
    return replace(with_genes(dataset, kept), remarks=(*dataset.remarks, f"In the sheet too, so no genes: {aside}."))


def _has(sheet: PlainSheet, column: str | None) -> bool:
    return column is not None and column.casefold() in sheet.cells


@contextmanager
def _about(source: CohortSource) -> Iterator[None]:
    try:
        yield
    except Mistake as mistake:
        message = f"Cohort {source.name}: {mistake.message}"
        raise type(mistake)(message, mistake.hint, mistake.span or source.span) from mistake.__cause__
