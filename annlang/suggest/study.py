"""The whole suggested study."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from annlang.plugin import Dataset, Floats, Mistake, ReadOptions, counted
from annlang.reading import column_name, column_values, label_column
from annlang.reading.columns import NAME_PREFIX
from annlang.reading.follow_up import read_follow_up
from annlang.reading.numeric_columns import column_numbers
from annlang.samples.positive import positive_class
from annlang.suggest.conventions import missing_code
from annlang.suggest.design import class_sizes, design
from annlang.suggest.learning import SMALL_PANEL, learning, panel_size
from annlang.suggest.text import Advice, layout_text, name, names, quoted
from annlang.suggest.values import preparation
from annlang.suggest.wishes import Origin, Wishes

_ALIGN = Advice(
    "Put each cohort on a common footing, whatever its scale. `annlang predict` will treat a file as a new cohort.",
    "align",
)


def suggest_study(dataset: Dataset, origins: Sequence[Origin], wishes: Wishes) -> str:
    """The text of a study of one source of data, or of several cohorts."""
    if np.isnan(dataset.matrix).all():
        raise Mistake(f"{origins[0].data} holds no expression values.", "Give the file that has them.")
    column = None
    if not (wishes.survival or wishes.number):
        offered = NAME_PREFIX if set(dataset.sample_annotations) - {"cohort"} == {NAME_PREFIX} else None
        column = label_column(dataset, wishes.column or offered)
    size = f"{counted(len(dataset.genes), 'gene')} in {counted(len(dataset.samples), 'sample')}."
    several, alone = len(origins) > 1, False
    if several:
        sources, steps = list(_cohorts(dataset, origins, size)), [_ALIGN]
    else:
        (origin,) = origins
        layout = dataset.read_as or origin.options
        layout = replace(layout, ignore=tuple(other for other in layout.ignore if other != column))
        layout, matrix, note = _with_missing_code(origin, layout, dataset.matrix)
        sources = [Advice(f"{size} {note}", f"data {_source(origin, layout)}")]
        called, has_limit = f"{Path(origin.data).stem} {layout.sheet} {layout.measure}", (layout.undetected or 0) >= 30
        steps = [_ALIGN] if wishes.transfer else list(preparation(matrix, dataset.genes, called, has_limit))
        alone = not wishes.transfer and (
            wishes.assay or _costs_little_alone(steps, panel_size(len(dataset.genes), wishes))
        )
        steps = [step for step in steps if not (alone and step.statements.startswith("normalize"))]
    naming = [f"annotate {_path(wishes.annotate)}"] if wishes.annotate else []
    naming += [f"match {name(wishes.match)}"] if wishes.match else []
    advice = [
        Advice("A first study, from `annlang new`. Read it, change what you know better, then `annlang run` it."),
        *sources,
        *([Advice("What the genes are called.", "\n".join(naming))] if naming else []),
        *_target(dataset, wishes, column),
        *design(dataset, column, several),
        *steps,
        *learning(len(dataset.genes), wishes, alone),
    ]
    return "\n\n".join(map(str, advice)) + "\n"


def _costs_little_alone(steps: Sequence[Advice], size: int) -> bool:
    """Whether the panel should do the normalising. docs/panels.md has the costs: only counts pay, in a larger panel."""
    needed = [step.statements for step in steps if step.statements.startswith("normalize") and not step.optional]
    return bool(needed) and size > 1 and (size <= SMALL_PANEL or "normalize tmm" not in needed)


def _with_missing_code(origin: Origin, layout: ReadOptions, matrix: Floats) -> tuple[ReadOptions, Floats, str]:
    if isinstance(origin.data, Path) and layout.missing is None and (code := missing_code(matrix)):
        return replace(layout, missing=code[0]), np.where(matrix == code[0], np.nan, matrix), code[1]
    return layout, matrix, ""


def _source(origin: Origin, layout: ReadOptions) -> str:
    return f"{_path(origin.data)} {layout_text(layout)}".rstrip() if isinstance(origin.data, Path) else origin.data


def _cohorts(dataset: Dataset, origins: Sequence[Origin], size: str) -> Iterator[Advice]:
    cohorts, lines, notes = np.array(column_values(dataset, "cohort")), [], [f"The cohorts share {size}"]
    for origin in origins:
        layout, _, note = _with_missing_code(origin, origin.options, dataset.matrix[cohorts == origin.cohort])
        own = [
            f"{word} {_path(path)}" for word, path in (("labels", origin.labels), ("annotate", origin.annotate)) if path
        ]
        lines.append(" ".join(["cohort", name(origin.cohort or ""), _source(origin, layout), *own]))
        notes += [f"In {origin.cohort}: {note}"] * bool(note)
    yield Advice(" ".join(notes), "\n".join(lines))
    yield Advice("Test on each cohort in turn, as on a laboratory that the model has never met.", "validate by cohort")


def _target(dataset: Dataset, wishes: Wishes, column: str | None) -> Iterator[Advice]:
    sheet = [_path(wishes.labels)] if wishes.labels else []
    sheet += [f"id {name(wishes.labels_id)}"] if wishes.labels_id else []
    if column:
        labels = column_values(dataset, column)
        whence = ", from the samples' names" if column == NAME_PREFIX else ""
        reason = f"The classes{whence}: {class_sizes(labels)}."
        if len(pair := sorted(set(labels) - {""}, key=str.casefold)) == 2:
            reason += f" The one to detect is {pair[positive_class((pair[0], pair[1]))]}; `positive` names the other."
        reason += f" Samples with no label ({labels.count(''):,}) are only scored." if "" in labels else ""
        yield Advice(reason, " ".join(["labels", *sheet, "column", name(column)]))
    elif sheet:
        yield Advice("The sample sheet.", " ".join(["labels", *sheet]))
    if wishes.survival:
        follow_up = read_follow_up(dataset, *wishes.survival, wishes.happened)
        columns = " ".join(name(column_name(dataset, typed)) for typed in wishes.survival)
        yield Advice(
            f"Learn the follow-up itself: {counted(int(follow_up.events.sum()), 'event')} in "
            f"{counted(int(follow_up.known.sum()), 'sample')}.",
            f"target survival {columns}" + (f" happened {name(wishes.happened)}" if wishes.happened else ""),
        )
    if wishes.number:
        known = int(np.sum(~np.isnan(column_numbers(dataset, wishes.number))))
        reason = f"Learn a number, which {counted(known, 'sample')} have."
        yield Advice(reason, f"target number {name(column_name(dataset, wishes.number))}")
    if wishes.covariates:
        yield Advice(
            "Every model gets these too. The run tests whether the genes add anything to them.",
            f"covariates {names(column_name(dataset, typed) for typed in wishes.covariates)}",
        )


def _path(path: Path) -> str:
    return quoted(path.as_posix())
