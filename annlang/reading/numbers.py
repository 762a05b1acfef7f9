"""Numbers as text: missing values, non-detects, decimal commas and separators of thousands."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from annlang.plugin import Floats, Mistake

# Missing in any column, and missing among numbers alone: beside other words, `None` and `-` are classes.
BLANKS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "n.a.", "#nv", "?", "--", "'--"})
MISSING = BLANKS | {
    "null",
    "none",
    "-",
    "---",
    ".",
    "[not available]",
    "[not applicable]",
    "[not evaluated]",
    "[unknown]",
}
UNDETECTED = re.compile(
    r"(< ?|b|below )(l?lod|l?loq|dl)|undet(ermined|ected|\.)?|not?[ _]?(detected|c[tqp]|amp)|n\.? ?d(ef)?\.?"
    r"|filtered|[<>] ?[\d.,]+",
    re.IGNORECASE,
)

_FORMULA_ERROR = re.compile(r"#(DIV/0!|VALUE!|NUM!|REF!|NAME\?)")
_SPACES = " '\u00a0\u202f\u2019"  # these can only separate thousands
_KINDS = re.compile(
    r"[-+]?(?:(?P<hundreds>\d{3})|(?P<whole>\d+)"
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

    def numbers(self, cells: Sequence[str]) -> Floats:
        """The values of stripped cells, with NaN for any that is no number."""
        plain = str.maketrans(f"{self.decimal}\u2212", ".-", _SPACES + self.thousands)
        values = np.full(len(cells), np.nan)
        if not re.search(r"\n[-+\u2212.,\diI]", "\n" + "\n".join(cells)):  # a column of ids, which is soon told
            return values
        places = list(compress(range(len(cells)), map(self._pattern.fullmatch, cells)))
        values[places] = [float(cells[place].translate(plain)) for place in places]
        return values

    def remarks(self, place: str) -> list[str]:
        remarks = [f"The commas in the numbers of {place} are read as decimal points."] if self.decimal == "," else []
        if self.thousands:
            remarks.append(f"`{self.thousands}` in the numbers of {place} is read as a separator of thousands.")
        return remarks


_POINT = Notation()


def find_notation(columns: Iterable[Sequence[str]], separator: str, place: str) -> Notation | None:
    """The notation that some cells of each column show, or None if they have only whole numbers."""
    seen: Counter[str | None] = Counter()
    examples: dict[str | None, str] = {}
    for cells in columns:
        matches = list(filter(None, map(_KINDS.fullmatch, cells)))
        if not all(match.lastgroup in ("hundreds", "whole") for match in matches):  # else they may be ids or lengths
            seen.update(match.lastgroup for match in matches)
            examples |= {match.lastgroup: match[0] for match in matches}
    commas, points = seen["comma"] + seen["grouping_point"], seen["point"] + seen["grouping_comma"]
    if commas > points and (commas > seen["point_or_group"] / 10 or seen["grouping_point"]):
        return Notation(",", "." if seen["grouping_point"] else "")
    if points:
        return Notation(".", "," if seen["grouping_comma"] else "")
    if not seen:
        return None

    # Every mark is followed by three digits, as in 1,234. Counts that are written so have plain hundreds among them.
    kind = max("point_or_group", "comma_or_group", key=seen.__getitem__)
    like_counts = seen["hundreds"] > seen[kind] / 20
    if kind == "point_or_group" and (separator == "," or not like_counts):
        return Notation()
    if kind == "comma_or_group" and like_counts and separator != ";":
        return Notation(".", ",")
    if kind == "comma_or_group" and not like_counts and separator != "," and seen[kind] > seen["whole"]:
        return Notation(",")
    example = examples[kind]
    raise Mistake(
        f"In {place}, `{example}` could be {example.replace(',', '.')} or {re.sub('[.,]', '', example)}, "
        "and the other cells do not tell which.",
        "Save the file as CSV with commas between the cells, decimal points, and no separators of thousands.",
    )


def is_number(cell: str) -> bool:
    """Whether a stripped cell is a number in some notation."""
    return bool(_KINDS.fullmatch(cell) or _POINT._pattern.fullmatch(cell))


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor something that stands in a number's place."""
    stands_in = cell.casefold() in MISSING or UNDETECTED.fullmatch(cell) or _FORMULA_ERROR.fullmatch(cell)
    return not (is_number(cell) or stands_in)


def cell_text(cell: Any) -> str:
    """A cell of a worksheet or a frame, as a text file would have it."""
    if isinstance(cell, str) and "\n" not in cell:
        return cell.strip()
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:.15g}"
    return "" if cell is None else " ".join(str(cell).splitlines()).strip()
