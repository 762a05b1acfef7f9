"""The whole suggested study."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from annlang.advice.conventions import missing_code
from annlang.advice.design import class_sizes, design
from annlang.advice.text import Advice, layout_text, name, quoted
from annlang.advice.values import preparation
from annlang.data import column_values, label_column
from annlang.data.columns import NAME_PREFIX
from annlang.plugin import Dataset, Mistake, ReadOptions, counted

LADDER = (5, 10, 20, 40)
TRAINING = "backend discriminant\nroundrobin 5 x4"


@dataclass(frozen=True)
class Origin:
    """Where a dataset came from, for the study to read it again."""

    data: Path | str  # a file, a folder or a pattern; or a dataset's name
    labels: Path | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    annotate: Path | None = None
    match: str | None = None


def suggest_study(dataset: Dataset, origin: Origin, column: str | None = None, genes: int | None = None) -> str:
    """The text of a study that learns `column`, on a panel of `genes` genes or of a size that it chooses."""
    if np.isnan(dataset.matrix).all():
        raise Mistake(f"{origin.data} holds no expression values.", "Give the file that has them.")
    column = label_column(
        dataset, column or (NAME_PREFIX if list(dataset.sample_annotations) == [NAME_PREFIX] else None)
    )
    layout, matrix, note = dataset.read_as or origin.options, dataset.matrix, ""
    layout = replace(layout, ignore=tuple(other for other in layout.ignore if other != column))
    if isinstance(origin.data, Path) and layout.missing is None and (code := missing_code(matrix)):
        layout, note = replace(layout, missing=code[0]), code[1]
        matrix = np.where(matrix == code[0], np.nan, matrix)
    called = f"{Path(origin.data).stem} {layout.sheet} {layout.measure}"
    advice = [
        Advice("A first study, from `annlang new`. Read it, change what you know better, then `annlang run` it."),
        *_data(dataset, origin, layout, note),
        _labels(dataset, origin, column),
        *design(dataset, column),
        *preparation(matrix, dataset.genes, called, (layout.undetected or 0) >= 30),
        *_learning(len(dataset.genes), genes),
    ]
    return "\n\n".join(map(str, advice)) + "\n"


def _data(dataset: Dataset, origin: Origin, layout: ReadOptions, note: str) -> Iterator[Advice]:
    source = f"{_path(origin.data)} {layout_text(layout)}" if isinstance(origin.data, Path) else origin.data
    size = f"{counted(len(dataset.genes), 'gene')} in {counted(len(dataset.samples), 'sample')}."
    yield Advice(f"{size} {note}", f"data {source}".rstrip())
    naming = [f"annotate {_path(origin.annotate)}"] if origin.annotate else []
    naming += [f"match {name(origin.match)}"] if origin.match else []
    if naming:
        yield Advice("What the genes are called.", "\n".join(naming))


def _labels(dataset: Dataset, origin: Origin, column: str) -> Advice:
    labels = column_values(dataset, column)
    unlabelled = f" Samples with no label ({labels.count(''):,}) are only scored." if "" in labels else ""
    sheet = f"{_path(origin.labels)} " if origin.labels else ""
    origin_of = ", from the samples' names" if column == NAME_PREFIX else ""
    return Advice(f"The classes{origin_of}: {class_sizes(labels)}.{unlabelled}", f"labels {sheet}column {name(column)}")


def _path(path: Path) -> str:
    return quoted(path.as_posix())


def _learning(available: int, genes: int | None) -> Iterator[Advice]:
    if genes is not None and genes > available:
        raise Mistake(f"A panel of {genes:,} genes cannot be chosen from {available:,}.", "Lower `--genes`.")
    if genes is not None:
        yield Advice(f"Choose the {counted(genes, 'gene')} that best tell the classes apart.", f"panel {genes}")
    elif available > LADDER[0]:
        sizes = dict.fromkeys(min(size, available) for size in LADDER)
        yield Advice(
            "Choose a small panel of genes: try each size, and go on with the best. The error allows for that choice.",
            f"panel {', '.join(map(str, sizes))}",
        )
    yield Advice("Train a committee of linear discriminants, which vote on each new sample.", TRAINING)
    yield Advice("To withhold a diagnosis where the vote is unclear:", "reject 95%", optional=True)
    yield Advice(
        "The error comes from repeating all of the above in outer folds, without the samples that test it. "
        "For a p-value from shuffled labels, at 100 times the running time:",
        "permute 99",
        optional=True,
    )
