"""Numbers as text: missing values, decimal commas and separators of thousands."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from annlang.plugin import Mistake

# Missing in any column, and missing among numbers alone: beside other words, `None` and `-` are classes.
BLANKS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "n.a.", "#nv", "?", "--", "'--"})
MISSING = BLANKS | {"null", "none", "-", ".", "[not available]", "[not applicable]", "[not evaluated]", "[unknown]"}

UNDETECTED = re.compile(
    r"(< ?|b|below )(l?lod|l?loq|dl)|undet(ermined|ected|\.)?|not? ?(detected|ct|cq|amp)|n\.?d\.?"
    r"|filtered|[<>] ?[\d.,]+",
    re.IGNORECASE,
)
FAILED = re.compile(rf"{UNDETECTED.pattern}|#(div/0!|value!|num!|ref!|name\?)", re.IGNORECASE)  # or a formula did

_SPACES = " '\u00a0\u202f\u2019"  # these can only separate thousands
_KINDS = re.compile(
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


def is_number(cell: str) -> bool:
    """Whether a stripped cell is a number in some notation."""
    return bool(_KINDS.fullmatch(cell)) or not math.isnan(_POINT.number(cell))


def number_text(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.15g}"


def notation_of(rows: Sequence[Sequence[str]], separator: str, place: str) -> Notation | None:
    """The notation that the cells show, or None if they are all whole numbers."""
    kinds = [
        (column, kind) for row in rows for column, cell in enumerate(row) if (kind := _KINDS.fullmatch(cell.strip()))
    ]
    # Only columns with a point or a comma count: the whole numbers of others may be ids or lengths.
    marked_columns = {column for column, kind in kinds if kind.lastgroup not in ("small", "hundreds", "large")}
    seen = Counter(kind.lastgroup for column, kind in kinds if column in marked_columns or len(rows) < 5)
    commas, points = seen["comma"] + seen["grouping_point"], seen["point"] + seen["grouping_comma"]
    if commas > points and (commas > seen["point_or_group"] / 10 or seen["grouping_point"]):
        return Notation(",", "." if seen["grouping_point"] else "")
    if points:
        return Notation(".", "," if seen["grouping_comma"] else "")

    # Every mark is followed by three digits, as in 1,234. Counts written so have plain hundreds among them.
    marked, mark = max((seen["point_or_group"], "."), (seen["comma_or_group"], ","))
    like_counts = seen["hundreds"] > max(seen["large"], marked / 20)
    if not marked:
        return None
    if mark == "." and not (like_counts and separator != "," and (separator == ";" or len(kinds) > 20)):
        return _POINT
    if mark == "," and like_counts and separator != ";" and (separator == "," or len(kinds) > 20):
        return Notation(".", ",")
    if mark == "," and not like_counts and separator != "," and (separator == ";" or marked >= max(10, seen["small"])):
        return Notation(",")
    example = next(kind[0] for _, kind in kinds if mark in kind[0])
    raise Mistake(
        f"In {place}, `{example}` could be {example.replace(mark, '.')} or {example.replace(mark, '')}, "
        "and the other cells do not tell which.",
        "Save the file as CSV with commas between the cells, decimal points, and no separators of thousands.",
    )


_POINT = Notation()
