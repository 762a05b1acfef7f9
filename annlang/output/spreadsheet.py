"""CSV that a spreadsheet opens with its letters right, and without running any of it."""

import re
from pathlib import Path

import pandas as pd

from annlang.blocks import Table
from annlang.output.publishing import replacing
from annlang.plugin import Mistake

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def write_csv(table: pd.DataFrame, path: Path, digits: int = 6) -> None:
    """The table without its index. Text that would start a formula gets a leading apostrophe."""
    if path.suffix.casefold() in (".xlsx", ".xls", ".ods", ".annlang"):
        raise Mistake(f"The table is written as CSV, so it cannot go to {path}.", "End the name with .csv.")
    safe = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool", "boolean"]):
        safe[column] = table[column].map(_as_text)
    text = safe.rename(columns=_as_text).to_csv(index=False, float_format=f"%.{digits}g", lineterminator="\n")
    with replacing(path) as scratch:
        # Without a byte-order mark, Excel takes UTF-8 for the computer's own code page.
        scratch.write_text(text, encoding="utf-8" if text.isascii() else "utf-8-sig", newline="")


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def as_frame(table: Table) -> pd.DataFrame:
    """A report's table with its numbers in full. The limits of an interval get columns of their own."""
    columns: dict[str, list[object]] = {}
    for heading, cells in table.columns.items():
        columns[heading] = [(cell.text or None) if cell.value is None else cell.value for cell in cells]
        if any(cell.interval for cell in cells):
            for end, name in enumerate(("lower", "upper")):
                columns[f"{heading}, {name} limit"] = [cell.interval and cell.interval[end] for cell in cells]
    return pd.DataFrame(columns)
