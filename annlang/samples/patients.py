"""The patient or animal that each sample came from, by a column or by the samples' names."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence

from annlang.plugin import Dataset
from annlang.reading.columns import column_values
from annlang.reading.names import has_digit

Keys = Sequence[Hashable]  # one for each sample: equal for those that belong together, and None where nothing is known

_BEING = "patient|subject|individual|donor|participant|person|mouse|rat|animal"
_COLUMN = re.compile(
    rf"(bcr|submitted|characteristics)?({_BEING})(id|identifier|no|nr|num|number|name|code|barcode)?(ch)?"
    r"|case(submitter)?id|pid|ptid|u?subjid"
)
_NOBODY = re.compile(r"unknown|none|null|missing|not \w+|\W*", re.IGNORECASE)

_BARCODE = re.compile(r"(TCGA|TARGET)[-_.]([A-Z0-9]{2})[-_.]([A-Z0-9]{4,6})(?![A-Z0-9])", re.IGNORECASE)
_REPEAT = r"(?:tech)?rep(?:licate)?[-_. ]?\d{1,2}"
_DETAIL = rf"(?:[-_. ](?:{_REPEAT}|(?:r|t|tp|v|visit|day|w|wk|week|run|lane|l0)\d{{1,2}}|[a-z]+))"
_NUMBERED = re.compile(rf"(.*?\d[a-z]??)(?:[tn]|{_REPEAT}|{_DETAIL}{{0,4}}(?:[-_. ]\d{{1,2}}{_DETAIL}{{0,4}})?)")
_LETTERED = re.compile(rf"(\D+?)[-_. ]?{_REPEAT}")
_SOMEONE = re.compile(rf"({_BEING}|p|pt|pat|)[-_. ]?\d+")
_NO_ONE = re.compile(r"(.*[-_. ])?(batch|plate|run|site|group|class|cluster|(sub)?type|stage|day|week|gse)[-_. ]?\d+")
_MANY = 8  # stems; fewer are more likely classes or cohorts than patients
_MOST_REPLICATES = 4  # under a stem without a number, beyond which it is taken for a class


def patient_columns(dataset: Dataset) -> list[str]:
    """The columns that name a patient or an animal."""
    named = [name for name in dataset.sample_annotations if _COLUMN.fullmatch(re.sub("[^a-z]", "", name.casefold()))]
    return [name for name in named if _are_identities(column_values(dataset, name))]


def by_column(dataset: Dataset, column: str) -> Keys:
    values = column_values(dataset, column)
    distinct = set(values) - {""}
    # Among numbered patients, a word such as "control" or "pool" is not one more.
    numbered = sum(map(has_digit, distinct)) > 0.75 * len(distinct)
    nobody = {value for value in set(values) if _NOBODY.fullmatch(value) or (numbered and not has_digit(value))}
    return [
        None if value in nobody else (cohort, int(value)) if value.isdecimal() else value
        for value, cohort in zip(values, cohorts_of(dataset), strict=True)
    ]


def by_barcode(dataset: Dataset) -> Keys:
    return [barcode and "-".join(barcode.groups()).upper() for barcode in map(_BARCODE.search, dataset.samples)]


def by_name(dataset: Dataset) -> Keys:
    """`309_1` and `309_2`, or `P12_T` and `P12_N`, where the stems are so many that they cannot be the classes."""
    stems = ["" if _BARCODE.search(name) else _stem(name.casefold()) for name in dataset.samples]
    keys = list(zip(cohorts_of(dataset), stems, strict=True))
    sizes = Counter(key for key in keys if key[1])
    series = Counter(_pattern(stem) for _, stem in sizes)
    families = Counter(has_digit(stem) for (_, stem), size in sizes.items() if size > 1)

    def is_a_patient(stem: str, size: int) -> bool:
        if not has_digit(stem):
            return size <= _MOST_REPLICATES and families[False] >= 2 * _MANY
        if _SOMEONE.fullmatch(stem) and series[_pattern(stem)] >= max(3, size):
            return True
        alike = max(series[_pattern(stem)], families[True])
        return alike >= max(_MANY, size / 2) and not _NO_ONE.fullmatch(stem)

    patients = {key for key, size in sizes.items() if size > 1 and is_a_patient(key[1], size)}
    return [key if key in patients else None for key in keys]


def _stem(name: str) -> str:
    match = _LETTERED.fullmatch(name) or _NUMBERED.fullmatch(name)
    return match[1] if match else name


def _pattern(stem: str) -> str:
    return re.sub(r"\d+", "#", stem)


def _are_identities(values: Sequence[str]) -> bool:
    """A column `patient` that says yes or no names nobody, nor does `animal` with a few species."""
    known = [value for value in values if value]
    distinct = set(known)
    are_words = all(len(value) > 1 and not has_digit(value) for value in distinct)
    if len(distinct) <= 2:
        return len(known) < len(values) / 2 and not are_words and not distinct <= {"0", "1", "Y", "N", "y", "n"}
    return not (are_words and len(distinct) < min(_MANY, len(known) / _MOST_REPLICATES))


def cohorts_of(dataset: Dataset) -> Sequence[str]:
    """Each cohort numbers its own patients."""
    columns = [name for name in dataset.sample_annotations if name.casefold() == "cohort"]
    return column_values(dataset, columns[0]) if columns else [""] * len(dataset.samples)
