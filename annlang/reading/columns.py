"""The sample annotations that a study names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from annlang.plugin import Dataset, Mistake, did_you_mean, listing
from annlang.reading.numbers import BLANKS, MISSING, is_number

# Annotations made from the sample ids. They are offered, and never chosen unasked.
NAME_PREFIX, BARCODE_TYPE = _OFFERED = "name_prefix", "barcode_type"

_GIVE_A_SHEET = 'Give a sample sheet with `--labels` or `labels "file"`; `annlang inspect --save-labels` starts one.'
_PLACEHOLDER = re.compile(r"\[[a-z][a-z /]{3,}\]", re.IGNORECASE)  # such as TCGA's [Not Available]
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")
_EVIDENT_LABELS = ("class", "classes", "label", "labels", "diagnosis", "phenotype", "disease state", "condition")


def _regular(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())  # macOS writes an accent as a character of its own


def folded(text: str) -> str:
    """The form in which two spellings are compared: letter case and stray spaces do not count."""
    return _regular(text).casefold()


def tidied(cell: str) -> str:
    """A cell as a class: "" for a blank or NA, and "1" for a spreadsheet's "1.0"."""
    text = _regular(cell)
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else "" if text.casefold() in BLANKS or _PLACEHOLDER.fullmatch(text) else text


def spelt(typed: str, columns: Iterable[str], owner_has: str) -> str:
    """The column that the user means, as its owner spells it."""
    names = list(dict.fromkeys(filter(None, columns)))
    for name in [typed] if typed in names else names:
        if folded(name) == folded(typed):
            return name
    hint = f"{did_you_mean(typed, names)} The columns are {listing(names, 20)}." if names else "There are none."
    raise Mistake(f"{owner_has} no column `{typed}`.", hint.strip())


def column_name(dataset: Dataset, typed: str) -> str:
    """The annotation that the user means. `sample`, the ids, is a column too."""
    if not dataset.sample_annotations and folded(typed) != "sample":
        raise Mistake(f"The samples have no column `{typed}`, nor any other.", _GIVE_A_SHEET)
    return spelt(typed, [*dataset.sample_annotations, "sample"], "The samples have")


def column_values(dataset: Dataset, typed: str) -> tuple[str, ...]:
    """One value for each sample, "" where it has none. The commonest spelling of a value stands for the others."""
    name = column_name(dataset, typed)
    if name not in dataset.sample_annotations:
        return dataset.samples
    values = [tidied(cell) for cell in dataset.sample_annotations[name]]
    present = {value for value in values if value.casefold() not in MISSING}
    if present and all(map(is_number, present)):
        values = [value if value in present else "" for value in values]
    spellings: dict[str, str] = {}
    for value, _ in Counter(values).most_common():
        spellings.setdefault(value.casefold(), value)
    return tuple(spellings[value.casefold()] for value in values)


def could_be_classes(values: Sequence[str]) -> bool:
    """Whether there are several values, each shared by two samples or more on average."""
    present = [value for value in values if value]
    return 2 <= len(set(present)) <= len(present) / 2


def _candidates(dataset: Dataset) -> list[str]:
    names = [name for name in dataset.sample_annotations if name not in _OFFERED]
    return [name for name in names if could_be_classes(column_values(dataset, name))]


def evident_label(dataset: Dataset) -> str | None:
    """The one column that is called a class, else the one that could be, else the only column."""
    names = [name for name in dataset.sample_annotations if name not in _OFFERED]
    called = [name for name in names if folded(name).replace("_", " ") in _EVIDENT_LABELS]
    choices = ([name for name in called if folded(name) == "class"], called, _candidates(dataset), names)
    return next((choice[0] for choice in choices if len(choice) == 1), None)


def label_column(dataset: Dataset, typed: str | None) -> str:
    """The annotation to learn: the one typed, else the data's own, else the one evident choice."""
    named = typed or dataset.label_column or evident_label(dataset)
    if named:
        return column_name(dataset, named)
    names = list(dataset.sample_annotations)
    if set(names) <= set(_OFFERED):
        hint = _GIVE_A_SHEET
        if names:
            hint += f" To learn the classes in the samples' names, add `--column {names[0]}`."
        raise Mistake("The data does not say which class each sample belongs to.", hint)
    raise Mistake(
        f"It is not clear which column holds the classes: it could be {listing(_candidates(dataset) or names, 20)}.",
        "Name it with `--column` or `labels column`.",
    )
