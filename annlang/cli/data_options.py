"""The options of the commands that read data."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from annlang.plugin import ReadOptions


class Orientation(StrEnum):
    genes = "genes"
    samples = "samples"


class Numbers(StrEnum):
    counts = "counts"
    linear = "linear"
    log = "log"
    ratio = "ratio"
    ct = "ct"


class Units(StrEnum):
    days = "days"
    weeks = "weeks"
    months = "months"
    years = "years"


Labels = Annotated[Path | None, typer.Option(metavar="FILE", help="The sample sheet.")]
LabelsId = Annotated[str | None, typer.Option(metavar="COLUMN", help="The sample sheet's column of ids.")]
Column = Annotated[str | None, typer.Option(metavar="NAME", help="The column that holds the classes.")]
Worksheet = Annotated[str | None, typer.Option(metavar="NAME", help="A workbook's worksheet, or an h5ad's layer.")]
Rows = Annotated[Orientation | None, typer.Option(help="What the rows are.", case_sensitive=False)]
Id = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column that holds the gene ids.")]
Ignore = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="A column to set aside. May be repeated.")]
Measure = Annotated[str | None, typer.Option(metavar="NAME", help="The quantity to read, where a sample has several.")]
Missing = Annotated[float | None, typer.Option(metavar="VALUE", help="A number that means no value, such as -999.")]
Undetected = Annotated[float | None, typer.Option(metavar="VALUE", help="What `Undetermined` or `<LOD` stands for.")]
Values = Annotated[Numbers | None, typer.Option(help="What the numbers are.", case_sensitive=False)]
Trust = Annotated[list[str] | None, typer.Option(metavar="GENE", help="A gene to keep though it is doubted.")]
Unit = Annotated[Units | None, typer.Option(help="The unit of the times.", case_sensitive=False)]
Happened = Annotated[str | None, typer.Option(metavar="A,B", help="What marks an event, if in doubt.")]
Annotate = Annotated[Path | None, typer.Option(metavar="FILE", help="A table about the genes, joined by id.")]
Match = Annotated[str | None, typer.Option(metavar="COLUMN", help="Name the genes by this annotation.")]


def file_options(
    sheet: Worksheet,
    rows: Rows,
    id: Id,
    ignore: Ignore,
    measure: Measure = None,
    missing: Missing = None,
    undetected: Undetected = None,
    values: Values = None,
    trust: Trust = None,
) -> ReadOptions:
    return ReadOptions(
        sheet=sheet,
        rows=rows.value if rows else None,
        id=id,
        ignore=tuple(ignore or ()),
        measure=measure,
        missing=missing,
        undetected=undetected,
        values=values.value if values else None,
        trust=tuple(trust or ()),
    )
