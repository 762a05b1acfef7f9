"""Samples of one patient or specimen. On two sides of a split, one would give away the other's outcome."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from annlang.plugin import Dataset, Indices, Survival
from annlang.reading.columns import BEINGS, cohorts_of, column_values, has_digit, patient_columns, words_of
from annlang.reading.sample_ids import ILLUMINA_ENDING, bare, sharing
from annlang.samples.duplicates import identical, nearly_identical

Keys = Sequence[Hashable]  # one for each sample: equal for those that belong together, and None where nothing is known

_NOBODY = re.compile(r"unknown|none|null|missing|not \w+|\W*", re.IGNORECASE)
_BARCODE = re.compile(r"(TCGA|TARGET)[-_.]([A-Z0-9]{2})[-_.]([A-Z0-9]{4,6})(?![A-Z0-9])", re.IGNORECASE)

# A name is a stem and an ending, as in P01a, P12_T, 309_2, donor3_day7 or liver_rep1.
_REPLICATE = r"(?:tech)?rep(?:licate)?[-_. ]?\d{1,2}"
_DETAIL = rf"(?:[-_. ](?:{_REPLICATE}|(?:r|t|tp|v|visit|day|w|wk|week|run|lane|l0)\d{{1,2}}|[a-z]+))"
_ENDING = rf"[tn]|r\d|pre|post|{_REPLICATE}|{_DETAIL}{{0,4}}(?:[-_. ]\d{{1,2}}{_DETAIL}{{0,4}})?"
_NUMBERED = re.compile(rf"(?:{_REPLICATE}[-_. ])?(.*?\d[a-z]??)(?:{_ENDING})")
_LETTERED = re.compile(rf"(\D+?)[-_. ]?{_REPLICATE}")
_SOMEONE = re.compile(rf"({BEINGS}|p|pt|pat|)[-_. ]?\d+")
_NO_ONE = re.compile(r"(.*[-_. ])?(batch|plate|run|site|group|class|cluster|(sub)?type|stage|day|week|gse)[-_. ]?\d+")
_MANY = 8  # stems; fewer are more likely classes or cohorts than patients
_MOST_REPLICATES = 4  # under a stem without a number, beyond which it is taken for a class
_MOST_LETTERS = 6  # after the numbers, as in P01a; with more, the letter is part of a code such as A51K


@dataclass(frozen=True)
class Kinship:
    cause: str  # completes "Samples with ... were taken to be related"
    sets: tuple[tuple[int, ...], ...]  # rows of the dataset


def find_relatives(dataset: Dataset, rows: Indices, follow_up: Survival | None = None) -> list[Kinship]:
    """The related samples among `rows`. A cause is left out if it joins nothing that those before it have not."""
    rows = np.sort(rows)
    causes = {cause: sharing(rows.tolist(), (keys[row] for row in rows)) for cause, keys in _keys(dataset).items()}
    if follow_up:
        causes["the same follow-up, age and sex"] = _same_records(dataset, follow_up, rows)
    copies = identical(dataset.matrix, rows)
    distinct = np.setdiff1d(rows, [row for members in copies for row in members[1:]])
    near_copies = nearly_identical(dataset.matrix, distinct, cohorts_of(dataset))
    groups: Indices = np.arange(len(dataset.samples))
    kinships = []
    for cause, sets in [*causes.items(), ("identical values", copies), ("nearly identical values", near_copies)]:
        if any(len(set(groups[list(members)].tolist())) > 1 for members in sets):
            kinships.append(Kinship(cause, tuple(sorted(map(tuple, sets)))))
            groups = join(groups, kinships[-1:])
    return kinships


def join(groups: Indices, kinships: Iterable[Kinship]) -> Indices:
    """`groups` with those that hold relatives made one, which takes the lowest of their numbers (union-find)."""
    parents = {group: group for group in groups.tolist()}

    def root(group: int) -> int:
        while parents[group] != group:
            parents[group] = parents[parents[group]]
            group = parents[group]
        return group

    for members in (members for kinship in kinships for members in kinship.sets):
        roots = {root(group) for group in groups[list(members)].tolist()}
        parents |= dict.fromkeys(roots, min(roots))
    return np.array([root(group) for group in groups.tolist()], groups.dtype)


def _keys(dataset: Dataset) -> dict[str, Keys]:
    """The causes that the sheet and the names show, without a look at the values."""
    read_as_one = {sample: number for number, samples in enumerate(dataset.related_samples) for sample in samples}
    barcodes = [found and "-".join(found.groups()).upper() for found in map(_BARCODE.search, dataset.samples)]
    return {
        **{f"the same `{name}`": _by_column(dataset, name) for name in patient_columns(dataset)},
        "one id or row of the sample sheet": [read_as_one.get(sample) for sample in dataset.samples],
        "the same patient in their barcodes": barcodes,
        "names that differ only in an ending (such as a replicate's number)": _by_name(dataset),
    }


def _by_column(dataset: Dataset, column: str) -> Keys:
    values = column_values(dataset, column)
    distinct = set(values) - {""}
    # Among numbered patients, a word such as "control" or "pool" is not one more.
    numbered = sum(map(has_digit, distinct)) > 0.75 * len(distinct)
    nobody = {value for value in set(values) if _NOBODY.fullmatch(value) or (numbered and not has_digit(value))}
    return [
        None if value in nobody else (cohort, int(value)) if value.isdecimal() else value
        for value, cohort in zip(values, cohorts_of(dataset), strict=True)
    ]


def _same_records(dataset: Dataset, follow_up: Survival, rows: Indices) -> tuple[tuple[int, ...], ...]:
    """Samples that agree in time, event, age and any sex, if far more pairs do than would by chance."""
    from scipy.special import pdtrc

    def pairs(keys: Iterable[Hashable]) -> int:
        return sum(size * (size - 1) // 2 for size in Counter(keys).values())

    named = {word: name for name in reversed(list(dataset.sample_annotations)) for word in words_of(name)}
    if "age" not in named:
        return ()
    ages, *others = (column_values(dataset, named[word]) for word in ("age", "sex", "gender") if word in named)
    known = [row for row in rows.tolist() if follow_up.known[row] and ages[row]]
    outcomes = [(follow_up.times[row], follow_up.events[row]) for row in known]
    people = [(ages[row], *(column[row] for column in others)) for row in known]
    records = list(zip(outcomes, people, strict=True))
    by_chance = pairs(outcomes) * pairs(people) / max(1, len(known) * (len(known) - 1) / 2)
    is_beyond_chance = pairs(records) > 2 * by_chance and pdtrc(pairs(records) - 1, by_chance) < 0.01  # Poisson
    return sharing(known, records) if is_beyond_chance else ()


def _by_name(dataset: Dataset) -> Keys:
    """The names' stems, where these are so many that they cannot be the classes."""
    names = ["" if _BARCODE.search(name) else re.sub("[()]", "", bare(name).casefold()) for name in dataset.samples]
    if all(has_digit(ILLUMINA_ENDING.sub("", name)) for name in names):  # else the ending is what tells them apart
        names = [ILLUMINA_ENDING.sub("", name) for name in names]
    lettered = {name for name in names if re.search(r"\d[a-z]$", name)}
    are_replicates = len({name[-1] for name in lettered}) <= _MOST_LETTERS
    stems = [name[:-1] if are_replicates and name in lettered else _stem(name) for name in names]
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
