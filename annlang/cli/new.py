"""`annlang new`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from annlang.cli.data_options import Column, Id, Ignore, Labels, Rows, Sheet, file_options


def new(
    data: Annotated[str, typer.Argument(help="A data file or the name of a dataset.")],
    labels: Labels = None,
    column: Column = None,
    genes: Annotated[int | None, typer.Option(metavar="N", min=1, help="The panel's size [default: 5 to 40]")] = None,
    sheet: Sheet = None,
    rows: Rows = None,
    id: Id = None,
    ignore: Ignore = None,
) -> None:
    """Print a commented study that suits the data. Save it with `> study.study`, then run it."""
    from annlang.advice import Origin, suggest_study
    from annlang.registry import default_registry
    from annlang.sources import open_data

    options = file_options(sheet, rows, id, ignore)
    dataset = open_data(data, default_registry(), options, labels=labels, label_column=column)
    # A study's paths are relative to the study, so those that were typed hold only if it is saved here.
    anchor = Path() if _output_is_saved_here() else Path.cwd()
    sheet_path = anchor / labels if labels else None
    origin = Origin(anchor / data, sheet_path, options) if Path(data).is_file() else Origin(data, sheet_path)
    # As UTF-8, because the encoding of a redirected stream may lack a letter of a path.
    typer.echo(suggest_study(dataset, origin, column, genes).encode(), nl=False)


def _output_is_saved_here() -> bool:
    try:
        output = os.fstat(sys.stdout.fileno())
        return any(os.path.samestat(output, entry.lstat()) for entry in Path().iterdir())
    except OSError:
        return False
