"""Several files in one study, each with its own format, scale, ids and sheet."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from annlang.language.registry import Registry
from annlang.plugin import Dataset, Mistake, ReadOptions, Scale, Span, check_size
from annlang.reading.annotating import unfitting
from annlang.reading.cohort_sheet import StudySheet, with_study_sheet
from annlang.reading.columns import COHORT, folded
from annlang.reading.combining import combined
from annlang.reading.gene_choice import refuse_copies
from annlang.reading.gene_tables import read_gene_table
from annlang.reading.opening import as_path, open_data
from annlang.reading.sheets import read_sheets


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
    study_takes: tuple[Scale, ...] = (),
) -> Dataset:
    """`labels` and `annotate` serve the cohorts that have none of their own."""
    if len({source.name.casefold() for source in sources}) < len(sources):
        raise Mistake("Two cohorts have the same name.", "Give each its own.")
    sheets = read_sheets(as_path(labels), registry.readers)
    named = [name for name in annotation_columns if name.casefold() != COHORT]
    gene_table = cache(lambda path: read_gene_table(as_path(path), registry.readers) if path else None)
    shared: dict[str, Any] = {"match": match, "optional_match": optional_match, "later_sheets": sheets}
    shared |= {"label_column": label_column, "annotation_columns": named, "study_takes": study_takes}
    cohorts, values = {}, 0
    for source in sources:
        with _about(source):
            table = gene_table(source.annotate or annotate)
            own = read_sheets(as_path(source.labels), registry.readers) if labels_id else []
            has_id = any(folded(name) == folded(labels_id or "") for sheet in own for name in sheet.columns)
            hints: dict[str, Any] = shared | {"labels": source.labels, "labels_id": labels_id if has_id else None}
            dataset = open_data(
                source.data, registry, source.options, annotate=table, optional_table=not source.annotate, **hints
            )
        cohorts[source.name] = dataset
        check_size("The study's data", values := values + dataset.matrix.size, 1)
    # Where some cohorts have a table of their own, the study's may be needed by none.
    if table and not any(source.annotate or table.path in cohorts[source.name].files for source in sources):
        raise unfitting(table, dataset.genes)
    if sheets:
        with_own = {source.name for source in sources if source.labels is not None}
        study = StudySheet(sheets, labels_id, {folded(name) for name in (label_column, *named) if name})
        cohorts = with_study_sheet(cohorts, with_own, study, label_column)
        for dataset in cohorts.values():
            refuse_copies(dataset, study.named)
    return combined(cohorts, label_column)


@contextmanager
def _about(source: CohortSource) -> Iterator[None]:
    try:
        yield
    except Mistake as mistake:
        message = f"Cohort {source.name}: {mistake.message}"
        raise type(mistake)(message, mistake.hint, mistake.span or source.span) from mistake.__cause__
