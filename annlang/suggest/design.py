"""What the sample annotations say about a study: its classes, patients and test set."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from annlang.plugin import Dataset, Indices, Mask, Mistake, counted, listing
from annlang.reading.columns import COHORT, column_values, could_be_classes, patient_columns
from annlang.samples import find_relatives, join
from annlang.suggest.text import Advice, name, names

ENOUGH, FEWEST = 5, 3  # independent samples of a class: to learn it reasonably, and to split it at all
_TRAINING = ("train", "training", "discovery")
_TESTING = ("test", "testing", "holdout", "validation")


def design(dataset: Dataset, column: str | None, chosen: Mask, cohorts_outcome: str | None) -> Iterator[Advice]:
    """`column` holds the classes, if they are what is learnt. With several cohorts, the outcome's column is given."""
    labels = column_values(dataset, column) if column else ()
    if column and not could_be_classes(labels):
        raise Mistake(
            f"The column `{column}` does not hold classes, but {class_sizes(labels) or 'only blanks'}.",
            "Name another with `--column`, or learn it with `--number`.",
        )
    everyone = np.arange(len(dataset.samples))
    kinships = find_relatives(dataset, np.flatnonzero(np.array(labels) != "" if column else chosen))
    if kinships:
        causes = " or ".join(kinship.cause for kinship in kinships)
        reason = f"Samples with {causes} stay on one side of every split, or the result would be too good."
        # Cohorts may number their patients alike, which only the unasked grouping allows for.
        named = [other for other in patient_columns(dataset) if f"`{other}`" in causes and not cohorts_outcome]
        unasked = Advice(f"{reason} If they are not related:", "group none", optional=True)
        yield Advice(reason, f"group {name(named[0])}") if named else unasked
    units = join(everyone, kinships)
    if column:
        yield from _classes(dataset, column, labels, units.tolist())
    if cohorts_outcome:
        yield _validation_by_cohort(dataset, cohorts_outcome, units)


def _validation_by_cohort(dataset: Dataset, outcome: str, units: Indices) -> Advice:
    cohorts, outcomes = (np.array(column_values(dataset, column)) for column in (COHORT, outcome))
    reason = "Test on each cohort in turn, as on a laboratory that the model has never met."
    known = outcomes != ""

    def varies(samples: Mask) -> bool:
        return len(set(outcomes[samples & known])) > 1

    members = [known & (cohorts == cohort) for cohort in set(cohorts)]
    if sum(map(varies, members)) < 2:
        return Advice(f"{reason} That needs two cohorts whose outcomes vary:", "validate by cohort", optional=True)
    if not all(varies(~np.isin(units, units[own])) for own in members):
        return Advice(f"{reason} That needs cohorts of different patients:", "validate by cohort", optional=True)
    return Advice(reason, "validate by cohort")


def _classes(dataset: Dataset, column: str, labels: Sequence[str], units: Sequence[int]) -> Iterator[Advice]:
    others = {other: column_values(dataset, other) for other in dataset.sample_annotations if other != column}
    usual = dataset.classes if column == dataset.label_column else ()
    candidates = [label for label, _ in Counter(labels).most_common() if label and (not usual or label in usual)]

    split, held = _test_set(others, labels, units, candidates)
    sizes = _sizes(labels, units, held)
    classes = _learnable(candidates, sizes)
    unit = "unrelated training samples" if len(set(units)) < len(units) else "training samples"
    if len(classes) < 2:
        raise Mistake(
            f"A study needs two classes, each with {FEWEST} {unit}, but `{column}` has "
            f"{listing([f'{label} {sizes[label]}' for label in candidates])}.",
            "Add samples, or name another column with `--column`.",
        )
    if left_out := sorted(set(labels) - {"", *classes}):
        yield Advice(
            f"Too few {unit} to learn: {listing([f'{label} ({sizes[label]})' for label in left_out])}. "
            "They stay outside the training and the error.",
            f"classes {names(classes)}",
        )
    if split:
        yield Advice(
            f"`{split[0]}` marks a test set of {counted(sum(held), 'sample')}, which only the final model will see.",
            f"holdout by {name(split[0])} {name(split[1])}",
        )


def class_sizes(labels: Sequence[str]) -> str:
    return listing([f"{label} ({count:,})" for label, count in Counter(labels).most_common() if label])


def _sizes(labels: Sequence[str], units: Sequence[object], held: Sequence[bool]) -> Counter[str]:
    training = {(label, unit) for label, unit, out in zip(labels, units, held, strict=True) if not out}
    return Counter(label for label, _ in training)


def _learnable(candidates: Sequence[str], sizes: Counter[str]) -> list[str]:
    large = [label for label in candidates if sizes[label] >= ENOUGH]
    return large if len(large) > 1 else [label for label in candidates if sizes[label] >= FEWEST]


def _test_set(
    columns: dict[str, tuple[str, ...]], labels: Sequence[str], units: Sequence[object], candidates: Sequence[str]
) -> tuple[tuple[str, str] | None, list[bool]]:
    """A column and value that mark a usable test set, and the samples that have it."""
    for (column, values), word in product(columns.items(), _TESTING):
        held = [value.casefold() == word for value in values]
        if not (any(held) and any(value.casefold() in _TRAINING for value in values)):
            continue
        classes = _learnable(candidates, _sizes(labels, units, held))
        sides = {(unit, out) for label, unit, out in zip(labels, units, held, strict=True) if label in classes}
        torn = len(sides) - len({unit for unit, _ in sides})
        # A stray copy is left out of the holdout's figures, but a split that ignores patients is no test set.
        if len(classes) > 1 and torn < sum(out for _, out in sides) / 10:
            return (column, values[held.index(True)]), held
    return None, [False] * len(labels)
