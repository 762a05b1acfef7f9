"""The words in the name of a column or a class."""

import re

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")


def words_of(name: str) -> list[str]:
    """`scanDate`, `Scan date` and `SCAN_DATE` all give scan and date."""
    return [word.casefold() for word in _WORD.findall(name)]
