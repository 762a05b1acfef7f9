"""`annlang new`."""

from pathlib import Path
from typing import Annotated

import typer

from annlang.cli.inspect import Rows
from annlang.plugin import ReadOptions


def new(
    data: Annotated[str, typer.Argument(help="A data file or the name of a dataset.")],
    labels: Annotated[Path | None, typer.Option(metavar="FILE", help="The sample sheet.")] = None,
    column: Annotated[str | None, typer.Option(metavar="NAME", help="The column that holds the classes.")] = None,
    genes: Annotated[int | None, typer.Option(metavar="N", min=1, help="The panel's size [default: 5 to 40]")] = None,
    sheet: Annotated[str | None, typer.Option(help="The worksheet of a workbook, or the layer of an h5ad.")] = None,
    rows: Annotated[Rows | None, typer.Option(help="What the rows are.", case_sensitive=False)] = None,
    id: Annotated[str | None, typer.Option(help="The column that holds the gene ids.")] = None,
    ignore: Annotated[list[str] | None, typer.Option(help="A column to set aside. May be repeated.")] = None,
) -> None:
    """Print a commented study that suits the data. Save it with `> study.ann`, then run it."""
    from annlang.advice import Origin, suggest_study
    from annlang.registry import default_registry
    from annlang.sources import open_data

    options = ReadOptions(sheet=sheet, rows=rows.value if rows else None, id=id, ignore=tuple(ignore or ()))
    dataset = open_data(data, default_registry(), options, labels=labels, label_column=column)
    origin = Origin(Path(data), labels, options) if Path(data).is_file() else Origin(data, labels)
    # As UTF-8, because the encoding of a redirected stream may lack a letter of a path.
    typer.echo(suggest_study(dataset, origin, column, genes).encode(), nl=False)
