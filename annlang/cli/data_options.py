"""The options of the commands that read data."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from annlang.plugin import ReadOptions


class Orientation(StrEnum):
    genes = "genes"
    samples = "samples"


Labels = Annotated[Path | None, typer.Option(metavar="FILE", help="The sample sheet.")]
Column = Annotated[str | None, typer.Option(metavar="NAME", help="The column that holds the classes.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The worksheet of a workbook, or an h5ad's layer.")]
Rows = Annotated[Orientation | None, typer.Option(help="What the rows are.", case_sensitive=False)]
Id = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column that holds the gene ids.")]
Ignore = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="A column to set aside. May be repeated.")]


def file_options(sheet: Sheet, rows: Rows, id: Id, ignore: Ignore) -> ReadOptions:
    return ReadOptions(sheet=sheet, rows=rows.value if rows else None, id=id, ignore=tuple(ignore or ()))
