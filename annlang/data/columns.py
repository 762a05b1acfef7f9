"""The sample annotations that a study names."""

import re
from collections import Counter

from annlang.plugin import Dataset, Mistake, did_you_mean, listing

_BLANKS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", "--", "[not available]"})
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")
_EVIDENT_LABELS = ("class", "classes", "label", "labels", "diagnosis", "phenotype", "disease state", "condition")


def folded(text: str) -> str:
    """The form in which two spellings are compared: letter case and stray spaces do not count."""
    return " ".join(text.split()).casefold()


def tidied(cell: str) -> str:
    """A cell as a class: "" for a blank or NA, and "1" for a spreadsheet's "1.0"."""
    text = " ".join(cell.split())
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else "" if text.casefold() in _BLANKS else text


def column_name(dataset: Dataset, typed: str) -> str:
    """The annotation that the user means. `sample`, the ids, is a column too."""
    names = [*dataset.sample_annotations, "sample"]
    for name in [typed] if typed in names else names:
        if folded(name) == folded(typed):
            return name
    hint = f"{did_you_mean(typed, names)} The columns are {listing(list(dict.fromkeys(names)), 20)}."
    if not dataset.sample_annotations:
        hint = 'The data has no annotations: give a sample sheet with `--labels` or `labels "file"`.'
    raise Mistake(f"The samples have no column `{typed}`.", hint.strip())


def column_values(dataset: Dataset, typed: str) -> tuple[str, ...]:
    """One value for each sample, "" where it has none. The commonest spelling of a value stands for the others."""
    name = column_name(dataset, typed)
    if name not in dataset.sample_annotations:
        return dataset.samples
    values = [tidied(cell) for cell in dataset.sample_annotations[name]]
    spellings: dict[str, str] = {}
    for value, _ in Counter(values).most_common():
        spellings.setdefault(value.casefold(), value)
    return tuple(spellings[value.casefold()] for value in values)


def could_be_classes(values: tuple[str, ...]) -> bool:
    """Whether there are several values, each shared by two samples or more on average."""
    present = [value for value in values if value]
    return 2 <= len(set(present)) <= len(present) / 2


def label_column(dataset: Dataset, typed: str | None) -> str:
    """The annotation to learn: the one typed, else the data's own, else the one evident choice."""
    named = typed or dataset.label_column
    if named:
        return column_name(dataset, named)
    names = list(dataset.sample_annotations)
    candidates = [name for name in names if could_be_classes(column_values(dataset, name))]
    for choices in ([name for name in names if folded(name) in _EVIDENT_LABELS], candidates, names):
        if len(choices) == 1:
            return choices[0]
    if not names:
        raise Mistake(
            "The data does not say which class each sample belongs to.",
            'Give a sample sheet with `--labels` or `labels "file"`; `annlang inspect --save-labels` starts one.',
        )
    raise Mistake(
        f"It is not clear which column holds the classes: it could be {listing(candidates or names, 20)}.",
        "Name it with `--column` or `labels column`.",
    )
