"""Columns of the sample sheet as numbers or categories for a model, and the doubts that such a column can raise."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from unicodedata import normalize

import numpy as np

from annlang.language.plan import Plan
from annlang.plugin import Dataset, Fitted, Floats, Indices, Mistake, listing
from annlang.reading.columns import (
    as_numbers,
    column_name,
    column_numbers,
    column_values,
    folded,
    without_codes,
    words_of,
)

MOST_LEVELS = 30
_MOST_NUMBERED_LEVELS = 10  # as in stages 1, 2, 3a; with more, a cell of text is a slip in a column of numbers
FEWEST_COMPARED = 5  # values of a cohort
_OTHER_UNIT = 8  # medians so many times apart: a centimetre has 10 millimetres
_CODE = re.compile(r"-?(9+(\.9+)?|8{3,}|7{3,}|9+[78])|-(1|666|10{2,})")
_UNKNOWN = re.compile(r"unk(nown)?|missing|not (reported|available|known|evaluated|specified|recorded|done)")
_SYNONYMS = {"m": "male", "f": "female", "y": "yes", "n": "no", "pos": "+", "positive": "+", "neg": "-"}
_SYNONYMS |= {"negative": "-", "tumor": "tumour", "ctrl": "control", "i": "1", "ii": "2", "iii": "3", "iv": "4"}


@dataclass(frozen=True, eq=False)
class Covariate(Fitted):
    name: str
    levels: tuple[str, ...]  # none for a number. Each but the first, which is the commonest, gets an input of 0 or 1.
    missing: tuple[str, ...] = ()  # the study's codes for no value
    quartiles: tuple[float, ...] = ()  # of a number in training, unless the study trusts the column

    @classmethod
    def of(cls, plan: Plan, dataset: Dataset, typed: str, training: Indices) -> "Covariate":
        name, cells = column_name(dataset, typed), column_values(dataset, typed)
        is_category, is_trusted = (folded(name) in map(folded, names) for names in (plan.categories, plan.trust))
        if not (is_category or is_trusted):
            refuse_codes(name, cells)
        levels = [level for level, _ in Counter(cells[row] for row in training).most_common() if level]
        numbers = int(np.sum(~np.isnan(as_numbers(levels))))
        if len(levels) < 2:
            raise Mistake(f"The covariate `{name}` does not vary among the training samples.", "Leave it out.")
        if not is_category and (numbers == len(levels) or numbers > _MOST_NUMBERED_LEVELS):
            usual = () if is_trusted else quartiles(column_numbers(dataset, name)[training])
            return cls(name, (), plan.labels.missing, usual)
        if len(levels) > min(MOST_LEVELS, len(training) / 2):
            raise Mistake(
                f"The covariate `{name}` has {len(levels):,} different values ({listing(levels, 4)}), too many for "
                "categories.",
                "Merge them into a few, or give numbers.",
            )
        return cls(name, tuple(levels), plan.labels.missing)

    @property
    def input_names(self) -> list[str]:
        return [f"{self.name} = {level}" for level in self.levels[1:]] or [self.name]

    def read(self, dataset: Dataset, *, strict: bool) -> Floats:
        """Samples x inputs, with NaN for a blank. `strict` refuses a category or a unit that training lacked."""
        dataset = without_codes(dataset, self.missing)
        if not self.levels:
            numbers = column_numbers(dataset, self.name)
            if strict and self.quartiles and (own := quartiles(numbers)):
                refuse_other_units(self.name, {"training": self.quartiles, "these samples": own})
            return numbers[:, None]
        places = {level.casefold(): place for place, level in enumerate(self.levels)}
        cells = column_values(dataset, self.name)
        for sample, cell in zip(dataset.samples, cells, strict=True):
            if strict and cell and cell.casefold() not in places:
                raise Mistake(
                    f"Sample {sample} has `{cell}` in the column `{self.name}`, which no training sample had.",
                    f"Write one of {listing(self.levels)}, or leave the cell blank.",
                )
        codes = np.array([places.get(cell.casefold(), -1) for cell in cells])[:, None]
        return np.where(codes < 0, np.nan, codes == np.arange(1, len(self.levels)))


def read_covariates(dataset: Dataset, covariates: Sequence[Covariate], *, strict: bool) -> Floats:
    return np.hstack([np.empty((len(dataset.samples), 0)), *(one.read(dataset, strict=strict) for one in covariates)])


def _or_trust(column: str) -> str:
    return f'If the column is right as it is, add `trust "{column}"` to the study.'


def likely_codes(cells: Sequence[str]) -> list[str]:
    """Words such as "unknown", and numbers such as 999 or -1 that lie apart from all the others."""
    values = sorted(set(cells) - {""})
    codes = [value for value in values if _UNKNOWN.fullmatch(folded(value))]
    numbers = {value: x for value, x in zip(values, as_numbers(values), strict=True) if not np.isnan(x)}
    # A cell that may be a code must not hide another, as 998 would hide 999.
    others = [x for value, x in numbers.items() if not _CODE.fullmatch(value) or 0 < x < 10]
    for value in filter(_CODE.fullmatch, numbers):
        rest = [x for x in others if x != numbers[value]]
        if len(rest) > 1:
            distance = max(numbers[value] - max(rest), min(rest) - numbers[value])
            if distance > max(rest) - min(rest) or (numbers[value] < 0 <= min(rest) and len(rest) > 2):
                codes.append(value)
    return codes


def refuse_codes(column: str, cells: Sequence[str]) -> None:
    if codes := likely_codes(cells):
        quoted = ", ".join(f'"{code}"' for code in codes)
        raise Mistake(
            f"`{codes[0]}` in the column `{column}` ({cells.count(codes[0]):,} of {len(cells):,} samples) "
            "seems to mean that the value is missing.",
            f"Add `missing {quoted}` to the study's `labels`, or leave such cells blank. {_or_trust(column)}",
        )


def refuse_two_spellings(column: str, cells: Sequence[str]) -> None:
    """Such as "Stage II", "stage_2" and "II", or "M" and "male"."""
    seen: dict[str, str] = {}
    for value in sorted(set(cells) - {""}):
        without_accents = re.sub("[\u0300-\u036f]", "", normalize("NFKD", folded(value)))
        parts = re.findall(r"[^\W\d_]+|\d+(?:[-.,]\d+)*|-(?!\w)|^-|[^\w\s.-]", without_accents)
        key = "".join(_SYNONYMS.get(part, part) for part in parts if part not in ("stage", *words_of(column))) or value
        if seen.setdefault(key, value) != value:
            raise Mistake(
                f"The column `{column}` has both `{seen[key]}` and `{value}`, which seem to be one category.",
                f"Use one spelling in the sheet. {_or_trust(column)}",
            )


def refuse_unmet_categories(column: str, cohorts: Mapping[str, Sequence[str]]) -> None:
    """A cohort with a single value is left alone: the column may say where it came from."""
    levels = {name: set(cells) - {""} for name, cells in cohorts.items()}
    varied = {name: own for name, own in levels.items() if len(own) > 1}
    for name, own in varied.items():
        others = set().union(*(theirs for other, theirs in varied.items() if other != name))
        if others and not own & others:
            raise Mistake(
                f"The categories of `{column}` in {name} ({listing(sorted(own), 4)}) are none of those in the other "
                f"cohorts ({listing(sorted(others), 4)}).",
                f"Write them alike in every cohort. {_or_trust(column)}",
            )


def quartiles(numbers: Floats) -> tuple[float, ...]:
    """None for too few numbers to tell their unit."""
    known = numbers[~np.isnan(numbers)]
    return tuple(np.quantile(known, [0.25, 0.5, 0.75]).tolist()) if len(known) >= FEWEST_COMPARED else ()


def refuse_other_units(column: str, cohorts: Mapping[str, tuple[float, ...]]) -> None:
    """`cohorts` has the quartiles of each."""
    sizes = sorted((sorted(map(abs, own)), name) for name, own in cohorts.items() if own and own[0] * own[2] > 0)
    for (small, first), (large, second) in combinations(sizes, 2):
        if large[1] > _OTHER_UNIT * small[1] and large[0] > small[2]:
            raise Mistake(
                f"`{column}` seems to have two units: its median is {cohorts[first][1]:,g} in {first}, "
                f"and {cohorts[second][1]:,g} in {second}.",
                f"Convert it to one unit in the sheet. {_or_trust(column)}",
            )
