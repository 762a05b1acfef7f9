"""CSV that a spreadsheet opens without running any of it."""

import re
from pathlib import Path

import pandas as pd

from annlang.output.atomic import replacing
from annlang.plugin import Mistake

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def csv_text(table: pd.DataFrame, digits: int = 6) -> str:
    """The table without its index. Text that would start a formula gets a leading apostrophe."""
    safe = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool", "boolean"]):
        safe[column] = table[column].map(_as_text)
    return safe.rename(columns=_as_text).to_csv(index=False, float_format=f"%.{digits}g", lineterminator="\n")


def write_csv(table: pd.DataFrame, path: Path, digits: int = 6) -> None:
    if path.suffix.casefold() in (".xlsx", ".xls", ".ods", ".annlang"):
        raise Mistake(f"The table is written as CSV, so it cannot go to {path}.", "End the name with .csv.")
    with replacing(path) as scratch:
        scratch.write_text(csv_text(table, digits), encoding="utf-8", newline="")
