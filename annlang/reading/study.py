"""The data that a study names."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from annlang.language.data_words import ReadData
from annlang.language.plan import Plan
from annlang.language.registry import Registry
from annlang.plugin import Dataset, Mistake, Prepare, ReadOptions, Scale
from annlang.reading.cohorts import CohortSource, open_cohorts
from annlang.reading.opening import open_data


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
