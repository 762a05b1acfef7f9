"""What the sample annotations say about a study: its classes, patients, test set and follow-up."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product

from annlang.advice.text import Advice, name, names
from annlang.data import column_values
from annlang.data.columns import could_be_classes
from annlang.data.follow_up import read_follow_up
from annlang.plugin import Dataset, Mistake, counted, listing

ENOUGH, FEWEST = 5, 3  # independent samples of a class: to learn it reasonably, and to split it at all
_PATIENT = re.compile(
    r"(bcr|submitted)?(patient|subject|individual|donor|participant|person|mouse|animal)"
    r"(id|identifier|no|nr|number|name|code|barcode)?|caseid|pid|ptid|usubjid"
)
_TIME = re.compile(r"(os|dfs|pfs|rfs|dss|overall|surv(ival)?|followup|fu)*(time|months|days|years)+|overallsurvival")
_EVENT = re.compile(r"(os|dfs|pfs|rfs|dss|surv(ival)?|vital|fu)*(event|status|stat|dead|death)")
_TRAINING = ("train", "training", "discovery")
_TESTING = ("test", "testing", "holdout", "validation")


def design(dataset: Dataset, column: str) -> Iterator[Advice]:
    labels = column_values(dataset, column)
    if not could_be_classes(labels):
        raise Mistake(
            f"The column `{column}` does not hold classes, but {class_sizes(labels) or 'only blanks'}.",
            "Name another with `--column`.",
        )
    others = {other: column_values(dataset, other) for other in dataset.sample_annotations if other != column}
    patient = _patient_column(others, labels)
    units = [value or row for row, value in enumerate(others[patient] if patient else [""] * len(labels))]
    usual = dataset.classes if column == dataset.label_column else ()
    candidates = [label for label, _ in Counter(labels).most_common() if label and (not usual or label in usual)]

    split, held = _test_set(others, labels, units, candidates)
    sizes = _sizes(labels, units, held)
    classes = _learnable(candidates, sizes)
    unit = f"training samples that differ in `{patient}`" if patient else "training samples"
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
    if patient:
        yield Advice(
            f"Some samples share a value of `{patient}`. They must stay on one side of every split, or the error "
            "would be too low.",
            f"group {name(patient)}",
        )
    elif stem := _replicate_stem(dataset.samples, labels):
        yield Advice(
            f"Sample names such as {stem} look like replicates, which would make the error too low. If they are, give "
            "a sample sheet with a column that replicates share, and name it here.",
            "group COLUMN",
            optional=True,
        )
    if split:
        yield Advice(
            f"`{split[0]}` marks a test set of {counted(sum(held), 'sample')}, which only the final model will see.",
            f"holdout by {name(split[0])} {name(split[1])}",
        )
    yield from _survival(dataset)


def class_sizes(labels: Sequence[str]) -> str:
    return listing([f"{label} ({count:,})" for label, count in Counter(labels).most_common() if label])


def _letters(column: str) -> str:
    return re.sub(r"[^a-z]", "", column.casefold())


def _patient_column(columns: dict[str, tuple[str, ...]], labels: Sequence[str]) -> str | None:
    for column, values in columns.items():
        known = [value for value, label in zip(values, labels, strict=True) if value and label]
        # A column `patient` that says yes or no names nobody.
        if _PATIENT.fullmatch(_letters(column)) and len(set(known)) < len(known) and not _is_a_switch(values):
            return column
    return None


def _is_a_switch(values: Sequence[str]) -> bool:
    return "" not in values and len(set(values)) <= 2


def _replicate_stem(samples: Sequence[str], labels: Sequence[str]) -> str | None:
    """Two names like `309_1` and `309_2`, where such families are many and each lies within one class."""
    stems = [re.sub(r"[-_. ](rep|r)?\d{1,2}$", "", sample, flags=re.IGNORECASE) for sample in samples]
    families = Counter(stems)
    pure = len(set(zip(stems, labels, strict=True))) == len(families)
    if not (pure and FEWEST * len(set(labels)) <= len(families) <= len(samples) / 2):
        return None
    largest = families.most_common(1)[0][0]
    return " and ".join([sample for sample, stem in zip(samples, stems, strict=True) if stem == largest][:2])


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
        whole = len(sides) == len({unit for unit, _ in sides})
        if len(classes) > 1 and whole and any(out for _, out in sides):
            return (column, values[held.index(True)]), held
    return None, [False] * len(labels)


def _survival(dataset: Dataset) -> Iterator[Advice]:
    times, events = (
        [column for column in dataset.sample_annotations if pattern.fullmatch(_letters(column))]
        for pattern in (_TIME, _EVENT)
    )
    # OS_MONTHS belongs with OS_STATUS, not with DFS_STATUS.
    for time, event in sorted(product(times, events), key=lambda pair: _letters(pair[0])[:2] != _letters(pair[1])[:2]):
        try:
            read_follow_up(dataset, time, event)
        except Mistake:
            continue
        yield Advice(
            f"`{time}` and `{event}` look like follow-up. For survival curves of the predicted groups:",
            f"survival {name(time)} {name(event)}",
            optional=True,
        )
        return
