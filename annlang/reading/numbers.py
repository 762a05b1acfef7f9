"""Numbers as text: missing values, decimal commas and separators of thousands."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np

from annlang.plugin import Floats

# Missing in any column, and missing among numbers alone: beside other words, `None` and `-` are classes.
BLANKS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "n.a.", "#nv", "?", "--", "'--"})
MISSING = BLANKS | {"null", "none", "-", ".", "[not available]", "[not applicable]", "[not evaluated]", "[unknown]"}

BEYOND_LOGS = 60  # neither a logarithm nor a Ct value is as large
LARGEST_VALUE = float(np.finfo(np.float32).max)  # that can be computed with

UNDETECTED = re.compile(
    r"(< ?|b|below )(l?lod|l?loq|dl)|undet(ermined|ected|\.)?|not? ?(detected|ct|cq|amp)|n\.?d\.?"
    r"|filtered|[<>] ?[\d.,]+",
    re.IGNORECASE,
)
FAILED = re.compile(rf"{UNDETECTED.pattern}|#(div/0!|value!|num!|ref!|name\?)", re.IGNORECASE)  # or a formula did

_SPACES = " '\u00a0\u202f\u2019"  # these can only separate thousands
KINDS = re.compile(
    r"[-+]?(?:(?P<small>\d\d?)|(?P<hundreds>\d{3})|(?P<large>\d+)"
    r"|(?P<comma_or_group>[1-9]\d{0,2},\d{3})|(?P<point_or_group>[1-9]\d{0,2}\.\d{3})"
    r"|(?P<grouping_comma>\d{1,3}(?:,\d{3})+\.\d+|\d{1,3}(?:,\d{3}){2,})"
    r"|(?P<grouping_point>\d{1,3}(?:\.\d{3})+,\d+|\d{1,3}(?:\.\d{3}){2,})"
    rf"|(?P<comma>[\d{_SPACES}]*,\d+(?:[eE][-+]?\d+)?)|(?P<point>\d*\.\d+(?:[eE][-+]?\d+)?))"
)


@dataclass(frozen=True)
class Notation:
    """How one table writes its numbers."""

    decimal: str = "."
    thousands: str = ""

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{_SPACES}{self.thousands}]\d{{3}})+)"
        point = re.escape(self.decimal)
        return re.compile(rf"[-+\u2212]?(?:(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?|(?i:inf(?:inity)?))")

    @cached_property
    def _plain(self) -> dict[int, int | None]:
        return str.maketrans(f"{self.decimal}\u2212", ".-", _SPACES + self.thousands)

    def number(self, cell: str) -> float:
        """The value of a stripped cell, or NaN."""
        return float(cell.translate(self._plain)) if self._pattern.fullmatch(cell) else math.nan

    def numbers(self, cells: Sequence[str]) -> Floats:
        values = {cell: float(cell.translate(self._plain)) for cell in filter(self._pattern.fullmatch, set(cells))}
        return np.fromiter(map(values.get, cells, repeat(math.nan)), float) if values else np.full(len(cells), np.nan)

    def remarks(self, place: str) -> Iterator[str]:
        if self.decimal == ",":
            yield f"The commas in the numbers of {place} are read as decimal points."
        if self.thousands:
            yield f"`{self.thousands}` in the numbers of {place} is read as a separator of thousands."


def is_number(cell: str) -> bool:
    """Whether a stripped cell is a number in some notation."""
    return bool(KINDS.fullmatch(cell)) or not math.isnan(_POINT.number(cell))


def number_text(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.15g}"


_POINT = Notation()
