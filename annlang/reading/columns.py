"""The columns of the sample sheet: finding one by name, and reading it as classes, numbers or patients."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from annlang.plugin import Dataset, Floats, Mistake, did_you_mean, listing
from annlang.reading.numbers import BLANKS, MISSING, is_number

COHORT = "cohort"
# Columns made from the sample ids. They are offered, and never chosen unasked.
NAME_PREFIX, BARCODE_TYPE = _OFFERED = "name_prefix", "barcode_type"
CONFLICT = " \u2260 "  # stands between the different values in the rows of one sample
BEINGS = "patient|subject|individual|donor|participant|person|mouse|rat|animal"

_GIVE_A_SHEET = 'Give a sample sheet with `--labels` or `labels "file"`; `annlang inspect --save-labels` starts one.'
_PLACEHOLDER = re.compile(r"\[[a-z][a-z /]{3,}\]", re.IGNORECASE)  # such as TCGA's [Not Available]
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?")
_THOUSANDS = re.compile(r"[1-9]\d?[.,]\d{3}")
_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_CLASS_COLUMN = re.compile(r"class|classes|labels?|diagnosis|phenotype|disease[ _]state|condition")
_PATIENT_COLUMN = re.compile(
    rf"(bcr|submitted|characteristics)?({BEINGS})(id|identifier|no|nr|num|number|name|code|barcode)?(ch)?"
    r"|cases?(submitter)?id|pid|ptid|u?subjid"
)

# The words in the names of two classes that tell which one a test looks for.
_DENIAL = re.compile(r"no|non|not|never|without|free|neg|negative|absent|false")
_DENYING_PREFIX = re.compile(r"^(non|un|in|a(?=symp))")
_REFERENCE = re.compile(
    r"(control|ctrl|ctl|normal|healthy|hc|benign|other|rest|alive|living|survived|survivor|censored|wt|wild|wildtype"
    r"|none|vehicle|placebo|sham|mock|dmso|baseline|reference|adjacent)s?"
)
_AFFIRMATION = re.compile(
    r"(pos|positive|yes|true|present|case|patient|disease|diseased|tumou?r|cancer|malignant|dead|deceased|died|mutant)s?"
)
_FAINT_DENIAL = re.compile(r"0|low|good|n|nr")


def _regular(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())  # macOS writes an accent as a character of its own


def folded(text: str) -> str:
    """The form in which two spellings are compared: letter case and stray spaces do not count."""
    return _regular(text).casefold()


def tidied(cell: str) -> str:
    """A cell as a class: "" for a blank or NA, and "1" for a spreadsheet's "1.0"."""
    text = _regular(cell)
    if whole := _WHOLE_NUMBER.fullmatch(text):
        return whole[1]
    return "" if text.casefold() in BLANKS or _PLACEHOLDER.fullmatch(text) else text


def words_of(name: str) -> list[str]:
    """`scanDate`, `Scan date` and `SCAN_DATE` all give scan and date."""
    return [word.casefold() for word in _WORD.findall(name)]


def letters_of(name: str) -> str:
    return re.sub("[^a-z]", "", name.casefold())


def has_digit(name: str) -> bool:
    return any(map(str.isdigit, name))


def spelt(typed: str, columns: Iterable[str], owner_has: str) -> str:
    """The column that the user means, as its owner spells it."""
    names = list(dict.fromkeys(filter(None, columns)))
    for name in [typed] if typed in names else names:
        if folded(name) == folded(typed):
            return name
    hint = f"{did_you_mean(typed, names)} The columns are {listing(names, 20)}." if names else "There are none."
    raise Mistake(f"{owner_has} no column `{typed}`.", hint.strip())


def spelling(typed: str, present: Sequence[str], where: str) -> str:
    """The value that the user means, as the sheet spells it."""
    for value in present:
        if folded(value) == folded(typed):
            return value
    hint = did_you_mean(typed, present) or f"The values are {listing([value for value in present if value])}."
    raise Mistake(f"No sample has `{typed}` {where}.", hint)


def column_name(dataset: Dataset, typed: str) -> str:
    """The column that the user means. `sample`, the ids, is a column too."""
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


def with_column(dataset: Dataset, typed: str, cells: Iterable[str]) -> Dataset:
    columns = {**dataset.sample_annotations, column_name(dataset, typed): tuple(cells)}
    return replace(dataset, sample_annotations=columns)


def without_codes(dataset: Dataset, codes: Collection[str], times: Collection[str] = ()) -> Dataset:
    """The dataset with a blank for every cell of the sheet that is one of these codes for no value.

    In the columns of `times`, 999 days are a time like any other, unless they are the longest or the commonest.
    """
    keys = {folded(tidied(code)) for code in codes} - {""}
    for name, cells in dataset.sample_annotations.items() if keys else ():
        coded = {cell for cell in set(cells) if folded(tidied(cell)) in keys}
        if folded(name) in map(folded, times):
            others = Counter(cell for cell in cells if is_number(cell) and cell not in coded)
            longest, commonest = np.nanmax([0, *as_numbers(list(others))]), max(others.values(), default=0)
            coded = {x for x in coded if not 0 <= as_numbers([x])[0] < longest or cells.count(x) > commonest}
        if coded and name != COHORT:
            dataset = with_column(dataset, name, ("" if cell in coded else cell for cell in cells))
    return dataset


def refuse_conflicts(column: str, samples: Sequence[str], cells: Sequence[str]) -> None:
    for sample, cell in zip(samples, cells, strict=True):
        if CONFLICT in cell:
            raise Mistake(
                f"The sheet lists {sample} more than once, with {listing(cell.split(CONFLICT))} in its column "
                f"`{column}`.",
                "Keep one row for each sample, or make its rows agree in this column.",
            )


def as_numbers(cells: Sequence[str]) -> Floats:
    """NaN for a blank, and for any other cell that is no number."""
    # "77,4" can only be a decimal comma, and settles what "1,234" is in the same column.
    if any(re.fullmatch(r"-?(\d+,(\d{1,2}|\d{4,})|0,\d+)", cell) for cell in cells):
        cells = [cell.replace(",", ".") for cell in cells]
    return np.array([float(cell) if _NUMBER.fullmatch(cell) else np.nan for cell in cells])


def column_numbers(dataset: Dataset, column: str, what: str = "a number", least: float = -np.inf) -> Floats:
    """NaN for a blank. Any other cell must be a number."""
    cells = column_values(dataset, column)
    numbers = as_numbers(cells)
    for sample, cell, number in zip(dataset.samples, cells, numbers, strict=True):
        if cell and not number >= least:
            bound = f" of {least:g} or more" if np.isfinite(least) else ""
            raise Mistake(
                f"Sample {sample} has `{cell}` in the column `{column}`, which is not {what}.",
                f"Give a number{bound} with no unit or thousands separator. If the cell means that there is no value, "
                f'add `missing "{cell}"` to the study\'s `labels`, or leave it blank.',
            )
    written = [cell.strip() for cell in dataset.sample_annotations.get(column_name(dataset, column), ())]
    marked = [cell for cell in written if re.search(r"\d[.,]\d", cell)]
    # Beside 39 and 700, 2.453 is more likely 2453 than the only kind of number with decimals.
    if marked and all(map(_THOUSANDS.fullmatch, marked)) and any(re.fullmatch(r"\d{2,3}", cell) for cell in written):
        raise Mistake(
            f"`{marked[0]}` in the column `{column}` could have decimals or a separator of thousands.",
            "Write thousands without a separator, or decimals with two or four places.",
        )
    return numbers


def cohorts_of(dataset: Dataset) -> Sequence[str]:
    """Each sample's cohort, or "" where the samples have no such column."""
    has_cohorts = COHORT in map(folded, dataset.sample_annotations)
    return column_values(dataset, COHORT) if has_cohorts else [""] * len(dataset.samples)


def patient_columns(dataset: Dataset) -> list[str]:
    """The columns that name a patient or an animal."""
    named = [name for name in dataset.sample_annotations if _PATIENT_COLUMN.fullmatch(letters_of(name))]
    return [name for name in named if _are_identities(column_values(dataset, name))]


def _are_identities(values: Sequence[str]) -> bool:
    """A column `patient` that says yes or no names nobody, nor does `animal` with a few species."""
    known = [value for value in values if value]
    distinct = set(known)
    are_words = all(len(value) > 1 and not has_digit(value) for value in distinct)
    if len(distinct) <= 2:
        return len(known) < len(values) / 2 and not are_words and not distinct <= {"0", "1", "Y", "N", "y", "n"}
    return not (are_words and len(distinct) < min(8, len(known) / 4))


def could_be_classes(values: Sequence[str]) -> bool:
    """Whether there are several values, each shared by two samples or more on average."""
    present = [value for value in values if value]
    return 2 <= len(set(present)) <= len(present) / 2


def is_called_class(column: str) -> bool:
    return bool(_CLASS_COLUMN.fullmatch(folded(column)))


def _class_candidates(dataset: Dataset) -> list[str]:
    names = [name for name in dataset.sample_annotations if name not in _OFFERED]
    return [name for name in names if could_be_classes(column_values(dataset, name))]


def evident_label(dataset: Dataset) -> str | None:
    """The one column that is called a class, else the one that could be, else the only column."""
    names = [name for name in dataset.sample_annotations if name not in _OFFERED]
    for called in ([name for name in names if folded(name) == "class"], list(filter(is_called_class, names))):
        if len(called) == 1:
            return called[0]
    return next((choice[0] for choice in (_class_candidates(dataset), names) if len(choice) == 1), None)


def label_column(dataset: Dataset, typed: str | None) -> str:
    """The column of classes: the one typed, else the data's own, else the one evident choice."""
    named = typed or dataset.label_column or evident_label(dataset)
    if named:
        refuse_conflicts(named, dataset.samples, column_values(dataset, named))
        return column_name(dataset, named)
    names = list(dataset.sample_annotations)
    if set(names) <= set(_OFFERED):
        hint = _GIVE_A_SHEET
        if names:
            hint += f" To learn the classes in the samples' names, add `--column {names[0]}`."
        raise Mistake("The data does not say which class each sample belongs to.", hint)
    candidates = listing(_class_candidates(dataset) or names, 20)
    raise Mistake(
        f"It is not clear which column holds the classes: it could be {candidates}.",
        "Name it with `--column` or `labels column`.",
    )


def positive_class(names: tuple[str, str]) -> int:
    """0 or 1. Only the words in which the names differ count; where they tell nothing, it is the second."""
    signed = [re.sub(r"[-\u2212\u2013](?=$|[\s/)_])|^-(?=\d)", " negative ", name) for name in names]
    first, second = (set(words_of(name.replace("+", " positive "))) for name in signed)
    return 0 if _negativity(first, second) < _negativity(second, first) else 1


def _negativity(own: set[str], others: set[str]) -> tuple[bool, ...]:
    """The signs of being the negative class, strongest first."""

    def has(kind: re.Pattern[str], words: set[str]) -> bool:
        return any(map(kind.fullmatch, words))

    telling = own - others
    reference = has(_REFERENCE, telling)
    prefixed = any(re.fullmatch(r"non.+|un.+ed", word) or _DENYING_PREFIX.sub("", word) in others for word in telling)
    denies = (prefixed or has(_DENIAL, telling)) and not reference
    # To deny a reference, as "not healthy" does, is to affirm.
    denied = denies and not has(_REFERENCE, {_DENYING_PREFIX.sub("", word) for word in own})
    affirms = has(_AFFIRMATION, telling) or (denies and not denied)
    return reference, denied, not affirms, has(_FAINT_DENIAL, telling)
