"""What the classes mirror: columns about how samples were gathered or measured, and gaps among Ct values."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from annlang.plugin import Dataset, Indices, Mistake
from annlang.reading.columns import column_values, words_of
from annlang.samples.related import find_relatives, join

_CIRCUMSTANCE = re.compile(
    r"(\w*batch|site|cent(er|re)|hospital|clinic|institut(e|ion)|lab|laboratory|country|plate|chip|slide|sentrix|lane"
    r"|flowcell|run|platform|instrument|scanner|sequencer|kit|lot|protocol|operator|technician|study|cohort|series"
    r"|dataset|gse|population|ancestry|ethnicity|tss|(scan|run|hyb)?date)(e?s|id|no|nr|num|number|name)?"
)
# With one of these, a column is about the patient or the disease: `tumor_site`, `date_of_death`, `study_group`.
_BIOLOGY = re.compile(
    r"tumou?r|primary|anatomic(al)?|body|biopsy|disease|metasta\w+|relapse|recurrence|progression|death|birth|follow"
    r"|followup|last|cell|group|arm|class|status|diagnosis"
)
_DAY = re.compile(r"(?P<year>\d{4})[-/.]?(?P<month>\d\d)[-/.]?\d\d|\d\d?(?P<mark>[-/.])\w{1,3}(?P=mark)\d{2,4}")
_MIRRORED = 0.75  # the share of guessing's mistakes that knowing the column must save
_FEWEST_EACH = 2  # samples for each value, on average; with fewer, any classes would seem to be mirrored
_FEWEST_APART = 8  # samples in some of several classes, which could otherwise share a batch by chance


def confounded_with(dataset: Dataset, rows: Indices, labels: Indices, skip: Collection[str]) -> list[str]:
    """`labels[i]` is the class of the sample in `rows[i]`; one below 0 is not counted."""
    rows, labels = rows[labels >= 0], labels[labels >= 0]
    skipped = {column.casefold() for column in skip}
    columns = [name for name in dataset.sample_annotations if name.casefold() not in skipped and _is_circumstance(name)]
    if not columns:
        return []
    patients = join(np.arange(len(dataset.samples)), find_relatives(dataset, rows))
    return [
        column
        for column in columns
        if any(_mirrors(values[rows], labels, patients[rows]) for values in _readings(column_values(dataset, column)))
    ]


def refuse_gaps_by_class(dataset: Dataset, rows: Indices, labels: Indices) -> None:
    """Blank Ct values that keep to one class are non-detects. The gene's mean there would hide a marker."""
    if dataset.scale != "ct" or dataset.read_as is None:
        return
    from scipy.special import chdtrc

    gaps, classes = np.isnan(dataset.matrix[rows]), [labels == label for label in np.unique(labels)]
    columns = np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0))
    for column in [column for column in columns if dataset.genes[column] not in dataset.read_as.trust]:
        own, gene = gaps[:, column], dataset.genes[column]
        # Pearson's chi-square test of gaps by class, with Bonferroni's correction.
        between = sum(members.sum() * (own[members].mean() - own.mean()) ** 2 for members in classes)
        if chdtrc(len(classes) - 1, between / own.var()) < 0.01 / len(columns):
            raise Mistake(
                f"The {own.sum():,} gaps in the Ct values of {gene} follow the classes, as non-detects would.",
                "Give the Ct that stands for a non-detect, as in `undetected 40` after the file's name. "
                f'If those wells were not run, add `trust "{gene}"` there.',
            )


def _is_circumstance(column: str) -> bool:
    words = words_of(column)
    return any(map(_CIRCUMSTANCE.fullmatch, words)) and not any(map(_BIOLOGY.fullmatch, words))


def _readings(values: Sequence[str]) -> Iterator[np.ndarray]:
    """The values themselves and, for dates, the periods: two classes may be measured in turn, a sample a day."""
    yield np.array(values)
    if any(values) and all(_DAY.match(value) for value in values if value):
        import pandas as pd

        for day_first in (False, True):
            dates = pd.to_datetime(pd.Series(values), format="mixed", dayfirst=day_first, errors="coerce", utc=True)
            for period in ("%F", "%Y-%m", "%Y"):
                yield dates.dt.strftime(period).fillna("").to_numpy(str)


def _mirrors(values: np.ndarray, labels: Indices, patients: Indices) -> bool:
    """Whether the values tell the classes apart, or some of them from the others. Blank is a value too."""
    codes, classes = (np.unique(column, return_inverse=True)[1] for column in (values, labels))
    codes, classes, _ = np.unique(np.stack([codes, classes, patients]), axis=1)
    if not classes.any() or len(codes) < _FEWEST_EACH * (codes.max() + 1):
        return False
    table = np.zeros((codes.max() + 1, classes.max() + 1))
    np.add.at(table, (codes, classes), 1)
    table = table[table.sum(axis=1) > 1]  # a value of one sample mirrors any class
    if table.sum() < _MIRRORED * len(codes):
        return False
    table = table[:, table.any(axis=0)]
    shares = table / table.sum(axis=0)
    # Each class, with those that lie mostly in the same batches, against the others.
    sides = np.unique([np.minimum(shares, own[:, None]).sum(axis=0) >= 0.5 for own in shares.T], axis=0)
    halves = [table @ np.stack([side, ~side], axis=1) for side in sides]
    tables = [table, *(half for half in halves if half.sum(axis=0).min() >= _FEWEST_APART)]
    return table.shape[1] > 1 and max(map(_mistakes_saved, tables)) >= _MIRRORED


def _mistakes_saved(table: np.ndarray) -> float:
    """When each patient's class is guessed from the others with the same value. Rare and common classes weigh alike."""
    sizes, right = table.sum(axis=0), 0.0
    for label, left_out in enumerate(np.eye(len(sizes))):
        shares = (table - left_out) / np.maximum(sizes - left_out, 1)
        best = np.isclose(shares, shares.max(axis=1, keepdims=True))
        right += table[:, label] @ (best[:, label] / best.sum(axis=1)) / sizes[label]
    return (right - 1) / (len(sizes) - 1)
