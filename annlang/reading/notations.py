"""Telling from a table's cells how it writes numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from annlang.plugin import Mistake
from annlang.reading.lines import split
from annlang.reading.numbers import KINDS, Notation

_SAMPLED = 1000  # cells
_DIGIT_COMMA = re.compile(r",(?<=\d,)\d")
_QUOTED_COMMA = re.compile(r'" *[-+]?[\d.]+,\d')


def find_notation(lines: Sequence[str], separator: str, place: str) -> Notation | None:
    """The notation that the lines show, or None if they have only whole numbers."""
    text = "".join(lines)
    if not any(mark in text for mark in ('."' if separator == "," else ".,")):
        return None
    comma = _QUOTED_COMMA if separator == "," else _DIGIT_COMMA
    most = 1 + _SAMPLED // (1 + lines[0].count(separator))
    telling = list(islice(filter(comma.search, lines), most))
    telling += [line for line in lines[:: 1 + len(lines) // most] if line not in telling]
    return _notation_of([split(line, separator)[1:_SAMPLED] for line in telling], separator, place)


def _notation_of(rows: Sequence[Sequence[str]], separator: str, place: str) -> Notation | None:
    kinds = [(column, kind) for row in rows for column, cell in enumerate(row) if (kind := KINDS.fullmatch(cell))]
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
        return Notation()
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
