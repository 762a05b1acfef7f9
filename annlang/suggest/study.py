"""The whole suggested study."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from annlang.language.target_words import FollowUp
from annlang.plugin import Dataset, Floats, Mistake, ReadOptions, counted
from annlang.reading.columns import (
    NAME_PREFIX,
    column_name,
    column_numbers,
    column_values,
    label_column,
    positive_class,
)
from annlang.reading.follow_up import read_follow_up
from annlang.suggest.design import class_sizes, design
from annlang.suggest.text import Advice, layout_text, name, names, quoted
from annlang.suggest.values import missing_code, preparation

CURVE = (2, 5, 10, 20, 40)
USUAL_PANEL, SMALL_PANEL = 20, 10
_ALIGN = Advice(
    "Put each cohort on a common footing, whatever its scale. `annlang predict` will treat a file as a new cohort.",
    "align",
)


@dataclass(frozen=True)
class Origin:
    """Where some data came from, for the study to read it again."""

    data: Path | str  # a file, a folder or a pattern; or a dataset's name
    options: ReadOptions = field(default_factory=ReadOptions)
    # One of several cohorts has a name, and may have files of its own.
    cohort: str | None = None
    labels: Path | None = None
    annotate: Path | None = None


@dataclass(frozen=True)
class NewOptions:
    """What the user told `annlang new`."""

    labels: Path | None = None
    labels_id: str | None = None
    annotate: Path | None = None
    match: str | None = None
    column: str | None = None
    survival: tuple[str, str] | None = None
    happened: str | None = None
    number: str | None = None
    covariates: tuple[str, ...] = ()
    genes: int | None = None
    assay: bool = False
    transfer: bool = False

    @property
    def named_columns(self) -> list[str]:
        return [*(self.survival or ()), *filter(None, [self.number]), *self.covariates]


def suggest_study(dataset: Dataset, origins: Sequence[Origin], asked: NewOptions) -> str:
    """The text of a study of one source of data, or of several cohorts."""
    if np.isnan(dataset.matrix).all():
        raise Mistake(f"{origins[0].data} holds no expression values.", "Give the file that has them.")
    column = None
    if not (asked.survival or asked.number):
        offered = NAME_PREFIX if set(dataset.sample_annotations) - {"cohort"} == {NAME_PREFIX} else None
        column = label_column(dataset, asked.column or offered)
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
        steps = [_ALIGN] if asked.transfer else list(preparation(matrix, dataset.genes, called, has_limit))
        alone = not asked.transfer and (
            asked.assay or _costs_little_alone(steps, _panel_size(len(dataset.genes), asked))
        )
        steps = [step for step in steps if not (alone and step.statements.startswith("normalize"))]
    naming = [f"annotate {_path(asked.annotate)}"] if asked.annotate else []
    naming += [f"match {name(asked.match)}"] if asked.match else []
    advice = [
        Advice("A first study, from `annlang new`. Read it, change what you know better, then `annlang run` it."),
        *sources,
        *([Advice("What the genes are called.", "\n".join(naming))] if naming else []),
        *_target(dataset, asked, column),
        *design(dataset, column, several),
        *steps,
        *_learning(len(dataset.genes), asked, alone),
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
        if note:
            notes.append(f"In {origin.cohort}: {note}")
    yield Advice(" ".join(notes), "\n".join(lines))
    yield Advice("Test on each cohort in turn, as on a laboratory that the model has never met.", "validate by cohort")


def _target(dataset: Dataset, asked: NewOptions, column: str | None) -> Iterator[Advice]:
    sheet = [_path(asked.labels)] if asked.labels else []
    sheet += [f"id {name(asked.labels_id)}"] if asked.labels_id else []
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
    if asked.survival:
        follow_up = read_follow_up(
            dataset,
            FollowUp(
                time=asked.survival[0], event=asked.survival[1], happened=(asked.happened,) if asked.happened else ()
            ),
        )
        columns = " ".join(name(column_name(dataset, typed)) for typed in asked.survival)
        yield Advice(
            f"Learn the follow-up itself: {counted(int(follow_up.events.sum()), 'event')} in "
            f"{counted(int(follow_up.known.sum()), 'sample')}.",
            f"target survival {columns}" + (f" happened {name(asked.happened)}" if asked.happened else ""),
        )
    if asked.number:
        known = int(np.sum(~np.isnan(column_numbers(dataset, asked.number))))
        reason = f"Learn a number, which {counted(known, 'sample')} have."
        yield Advice(reason, f"target number {name(column_name(dataset, asked.number))}")
    if asked.covariates:
        yield Advice(
            "Every model gets these too. The run tests whether the genes add anything to them.",
            f"covariates {names(column_name(dataset, typed) for typed in asked.covariates)}",
        )


def _path(path: Path) -> str:
    return quoted(path.as_posix())


def _panel_size(available: int, asked: NewOptions) -> int:
    return asked.genes or min(available, SMALL_PANEL if asked.assay or asked.survival else USUAL_PANEL)


def _learning(available: int, asked: NewOptions, alone: bool) -> Iterator[Advice]:
    size = _panel_size(available, asked)
    if size > available:
        raise Mistake(f"A panel of {size:,} genes cannot be chosen from {available:,}.", "Lower `--genes`.")
    if alone and size < 2:
        raise Mistake("A panel that normalises itself needs at least 2 genes.", "Raise `--genes`, or drop `--assay`.")
    chosen = f"Choose the {counted(size, 'gene')} that work best together."
    if alone:
        yield Advice(f"{chosen} They normalise each other, so no other gene need be measured.", f"panel {size} alone")
    else:
        yield Advice(chosen, f"panel {size}")

    backend = "cox" if asked.survival else "ridge" if asked.number else "discriminant"
    models = {"cox": "Cox models", "ridge": "regressions", "discriminant": "discriminants"}[backend]
    yield Advice(f"Train a committee of {models}.", f"backend {backend}\nroundrobin 5 x4")
    if backend == "discriminant":
        yield Advice("Give probabilities, a formula and a calculator.", "calibrate", optional=not asked.assay)
        yield Advice("To choose the cut-off between two classes:", "threshold sensitivity 90%", optional=True)
        yield Advice("To withhold a diagnosis where the vote is unclear:", "reject 95%", optional=True)
    if len(sizes := sorted({min(available, one) for one in (*CURVE, size)})) > 1:
        yield Advice("Show how other sizes of panel would do.", f"curve genes {', '.join(map(str, sizes))}")
    yield Advice("To see whether more samples would help:", "curve samples 25%, 50%, 75%", optional=True)
    yield Advice(
        "The result comes from repeating all of the above in outer folds, without the samples that test it. "
        "For a p-value from shuffled outcomes, at up to 100 times the running time:",
        "permute 99",
        optional=True,
    )
