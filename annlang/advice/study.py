"""The whole suggested study."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from annlang.advice.design import class_sizes, design
from annlang.advice.text import Advice, name, names, quoted
from annlang.advice.values import preparation
from annlang.data import column_values, label_column
from annlang.plugin import Dataset, Mistake, ReadOptions, counted

LADDER = (5, 10, 20, 40)
TRAINING = "backend discriminant\nroundrobin 5 x4"


@dataclass(frozen=True)
class Origin:
    """Where a dataset came from, for the study to read it again."""

    data: Path | str  # a file, or a dataset's name
    labels: Path | None = None
    options: ReadOptions = field(default_factory=ReadOptions)


def suggest_study(dataset: Dataset, origin: Origin, column: str | None = None, genes: int | None = None) -> str:
    """The text of a study that learns `column`, on a panel of `genes` genes or of a size that it chooses."""
    if np.isnan(dataset.matrix).all():
        raise Mistake(f"{origin.data} holds no expression values.", "Give the file that has them.")
    column = label_column(dataset, column)
    advice = [
        Advice("A first study, from `annlang new`. Read it, change what you know better, then `annlang run` it."),
        _data(dataset, origin),
        _labels(dataset, origin, column),
        *design(dataset, column),
        *preparation(dataset.matrix),
        *_learning(len(dataset.genes), genes),
    ]
    return "\n\n".join(map(str, advice)) + "\n"


def _data(dataset: Dataset, origin: Origin) -> Advice:
    words = ["data", _path(origin.data) if isinstance(origin.data, Path) else origin.data]
    for option, value in asdict(origin.options).items():
        if value:
            words += [option, name(value) if isinstance(value, str) else names(value)]
    size = f"{counted(len(dataset.genes), 'gene')} in {counted(len(dataset.samples), 'sample')}."
    return Advice(size, " ".join(words))


def _labels(dataset: Dataset, origin: Origin, column: str) -> Advice:
    labels = column_values(dataset, column)
    unlabelled = f" Samples with no label ({labels.count(''):,}) are only scored." if "" in labels else ""
    sheet = f"{_path(origin.labels)} " if origin.labels else ""
    return Advice(f"The classes: {class_sizes(labels)}.{unlabelled}", f"labels {sheet}column {name(column)}")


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
