"""The whole suggested study."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from annlang.language.target_words import FollowUp
from annlang.plugin import Dataset, Mistake, ReadOptions, counted
from annlang.reading.columns import (
    COHORT,
    NAME_PREFIX,
    column_name,
    column_numbers,
    column_values,
    evident_label,
    label_column,
    positive_class,
    spelling,
    without_codes,
    words_of,
)
from annlang.reading.covariates import MOST_LEVELS, likely_codes
from annlang.suggest.design import class_sizes, design
from annlang.suggest.prognosis import completed, follow_up_text, found_follow_up, normal_tissue, prognosis
from annlang.suggest.text import Advice, layout_text, name, names, quoted
from annlang.suggest.values import declared, preparation

CURVE = (2, 5, 10, 20, 40)
USUAL_PANEL, SMALL_PANEL = 20, 10
_ALIGN = Advice(
    "Choose genes and weights that work for one patient at a time in another laboratory. `annlang adapt` then fits "
    "the model to that laboratory, from a few known samples.",
    "align",
)
_UNORDERED = {"site", "centre", "center", "hospital", "batch", "plate", "race", "ethnicity", "histology", "subtype"}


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
    survival: FollowUp | None = None
    number: str | None = None
    covariates: tuple[str, ...] = ()
    genes: int | None = None
    assay: bool = False
    transfer: bool = False
    positive: str | None = None

    @property
    def named_columns(self) -> list[str]:
        return [*(self.survival.columns if self.survival else ()), *filter(None, [self.number]), *self.covariates]


def suggest_study(dataset: Dataset, origins: Sequence[Origin], asked: NewOptions) -> str:
    """The text of a study of one source of data, or of several cohorts."""
    if np.isnan(dataset.matrix).all():
        raise Mistake(f"{origins[0].data} holds no expression values.", "Give the file that has them.")
    asked = _with_target(dataset, asked)
    size = f"{counted(len(dataset.genes), 'gene')} in {counted(len(dataset.samples), 'sample')}."
    several, alone = len(origins) > 1, False
    if several:
        sources, steps = list(_cohorts(dataset, origins, size)), [_ALIGN]
    else:
        (origin,) = origins
        layout = dataset.read_as or origin.options
        ignored = tuple(other for other in layout.ignore if other != asked.column)
        layout = replace(layout, ignore=ignored, values=origin.options.values)
        layout, matrix, reason = declared(layout, dataset.matrix, dataset.scale, Path(origin.data).stem)
        sources = [Advice(f"{size} {reason}", f"data {_source(origin, layout)}")]
        steps = [_ALIGN] if asked.transfer else list(preparation(matrix, layout.values))
        panel = _panel_size(len(dataset.genes), asked)
        alone = not asked.transfer and (asked.assay or _costs_little_alone(steps, panel))
        steps = [step for step in steps if not (alone and step.statements.startswith("normalize"))]
    naming = [f"annotate {_path(asked.annotate)}"] if asked.annotate else []
    naming += [f"match {name(asked.match)}"] if asked.match else []
    advice = [
        Advice("A first study, from `annlang new`. Read it, change what you know better, then `annlang run` it."),
        *sources,
        *([Advice("What the genes are called.", "\n".join(naming))] if naming else []),
        *_about_samples(dataset, asked, several),
        *steps,
        *_learning(len(dataset.genes), asked, alone),
    ]
    return "\n\n".join(map(str, advice)) + "\n"


def _with_target(dataset: Dataset, asked: NewOptions) -> NewOptions:
    """Where the user named none: the evident classes, else the sheet's follow-up, else the classes in the names."""
    if asked.survival or asked.number:
        return asked
    if not asked.column and (found := found_follow_up(dataset)):
        label = dataset.label_column or evident_label(dataset)
        if label is None or label in (found.event, COHORT) or not any(column_values(dataset, label)):
            return replace(asked, survival=found)
    offered = NAME_PREFIX if set(dataset.sample_annotations) - {COHORT} == {NAME_PREFIX} else None
    return replace(asked, column=label_column(dataset, asked.column or offered))


def _costs_little_alone(steps: Sequence[Advice], size: int) -> bool:
    """Whether the panel should do the normalising. docs/panels.md has the costs: only counts pay, in a larger panel."""
    needed = [step.statements for step in steps if step.statements.startswith("normalize") and not step.optional]
    return bool(needed) and size > 1 and (size <= SMALL_PANEL or "normalize tmm" not in needed)


def _source(origin: Origin, layout: ReadOptions) -> str:
    return f"{_path(origin.data)} {layout_text(layout)}".rstrip() if isinstance(origin.data, Path) else origin.data


def _cohorts(dataset: Dataset, origins: Sequence[Origin], size: str) -> Iterator[Advice]:
    cohorts = np.array(column_values(dataset, COHORT))
    yield Advice(f"The cohorts share {size}")
    for origin in origins:
        scale, matrix = dataset.cohort_scales.get(origin.cohort or ""), dataset.matrix[cohorts == origin.cohort]
        layout, _, reason = declared(origin.options, matrix, scale, Path(origin.data).stem)
        files = {"labels": origin.labels, "annotate": origin.annotate}
        own = [f"{word} {_path(path)}" for word, path in files.items() if path]
        yield Advice(reason, " ".join(["cohort", name(origin.cohort or ""), _source(origin, layout), *own]))


def _about_samples(dataset: Dataset, asked: NewOptions, several: bool) -> Iterator[Advice]:
    """The sheet, what is learnt from it, and its covariates."""
    named = asked.survival and completed(dataset, asked.survival)
    used = [asked.column] if asked.column else []
    used += replace(asked, survival=named).named_columns
    codes = list(dict.fromkeys(code for column in used for code in likely_codes(column_values(dataset, column))))
    dataset = without_codes(dataset, codes)
    yield from _sheet(dataset, asked, codes)
    chosen = np.ones(len(dataset.samples), bool)
    if named:
        normal, advice = normal_tissue(dataset)
        chosen = ~normal
        yield from advice
        yield from prognosis(dataset, completed(dataset, named), chosen)
    if asked.number:
        known = int(np.sum(~np.isnan(column_numbers(dataset, asked.number))))
        reason = f"Learn a number, which {counted(known, 'sample')} have."
        yield Advice(reason, f"target number {name(column_name(dataset, asked.number))}")
    yield from _covariates(dataset, [column_name(dataset, typed) for typed in asked.covariates])
    outcome = named.event if named else asked.number or asked.column
    yield from design(dataset, asked.column, chosen, outcome if several else None)
    if asked.column and (found := found_follow_up(dataset)):
        reason = (
            f"`{found.time}` and `{found.event}` look like follow-up, which `annlang new --survival` would learn. "
            "For survival curves of the predicted groups:"
        )
        yield Advice(reason, f"survival {follow_up_text(found)}", optional=True)


def _sheet(dataset: Dataset, asked: NewOptions, codes: Sequence[str]) -> Iterator[Advice]:
    words = [_path(asked.labels)] if asked.labels else []
    words += [f"id {name(asked.labels_id)}"] if asked.labels_id else []
    reason = "The sample sheet."
    labels = column_values(dataset, asked.column) if asked.column else ()
    classes = sorted(set(labels) - {""}, key=str.casefold)
    if asked.positive and len(classes) != 2:
        raise Mistake("`--positive` is for a study of two classes.", "Leave it out.")
    if asked.column:
        whence = ", from the samples' names" if asked.column == NAME_PREFIX else ""
        reason = f"The classes{whence}: {class_sizes(labels)}."
        if len(classes) == 2 and not asked.positive:
            detected = classes.pop(positive_class((classes[0], classes[1])))
            reason += f" The one to detect is {detected}; for the other, add `positive {name(classes[0])}`."
        reason += f" Samples with no label ({labels.count(''):,}) are only scored." if "" in labels else ""
        words.append(f"column {name(asked.column)}")
    if asked.positive:
        words.append(f"positive {name(spelling(asked.positive, classes, f'in `{asked.column}`'))}")
    if codes:
        reason += " What follows `missing` seems to mean no value, and is read as a blank in every column."
        words.append(f"missing {names(codes)}")
    if words:
        yield Advice(reason, " ".join(["labels", *words]))


def _covariates(dataset: Dataset, columns: Sequence[str]) -> Iterator[Advice]:
    if columns:
        reason = "Every model gets these too. The run tests whether the genes add anything to them."
        yield Advice(reason, f"covariates {names(columns)}")
    levels = {column: set(column_values(dataset, column)) - {""} for column in columns}
    coded = [column for column, own in levels.items() if all(map(str.isdecimal, own)) and 2 < len(own) <= MOST_LEVELS]
    if unordered := [column for column in coded if _UNORDERED.intersection(words_of(column))]:
        yield Advice("These numbers seem to be names, and not amounts.", f"categories {names(unordered)}")
    elif few := [column for column in coded if len(levels[column]) <= 6]:
        yield Advice("If these numbers are names, and not amounts:", f"categories {names(few)}", optional=True)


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
    yield Advice("To require genes, or to leave out some that have no primer, end that line `with A, B without C`.")

    backend = "cox" if asked.survival else "ridge" if asked.number else "discriminant"
    models = {"cox": "Cox models", "ridge": "regressions", "discriminant": "discriminants"}[backend]
    yield Advice(f"Train a committee of {models}.", f"backend {backend}\nroundrobin 5 x4")
    if backend == "discriminant":
        yield Advice("Give probabilities, from one model that has a formula.", "calibrate", optional=not asked.assay)
        yield Advice("To choose the cut-off between two classes:", "threshold sensitivity 90%", optional=True)
        yield Advice("To withhold a diagnosis where the vote is unclear:", "reject 95%", optional=True)
    if len(sizes := sorted({min(available, one) for one in (*CURVE, size)})) > 1:
        yield Advice("Show how other sizes of panel would do.", f"curve genes {', '.join(map(str, sizes))}")
    yield Advice("To see whether more samples would help:", "curve samples 25%, 50%, 75%", optional=True)
    yield Advice(
        'To see whether any genes would have done. `against "FILE"` compares with a published score or gene list too.',
        "against random 200",
        optional=True,
    )
    yield Advice(
        "The result comes from repeating all of the above in outer folds, without the samples that test it. "
        "For a p-value from shuffled outcomes, at up to 100 times the running time:",
        "permute 99",
        optional=True,
    )
