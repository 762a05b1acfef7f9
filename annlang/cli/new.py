"""`annlang new`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from annlang.cli.data_options import (
    Annotate,
    Column,
    Id,
    Ignore,
    Labels,
    Match,
    Measure,
    Missing,
    Rows,
    Undetected,
    Worksheet,
    file_options,
)


def new(
    data: Annotated[str, typer.Argument(help="A data file, a folder, a pattern or the name of a dataset.")],
    labels: Labels = None,
    column: Column = None,
    genes: Annotated[int | None, typer.Option(metavar="N", min=1, help="The panel's size [default: 5 to 40]")] = None,
    sheet: Worksheet = None,
    rows: Rows = None,
    id: Id = None,
    ignore: Ignore = None,
    measure: Measure = None,
    missing: Missing = None,
    undetected: Undetected = None,
    annotate: Annotate = None,
    match: Match = None,
) -> None:
    """Print a commented study that suits the data. Save it with `> study.study`, then run it."""
    from annlang.advice import Origin, suggest_study
    from annlang.registry import default_registry
    from annlang.sources import open_data

    options = file_options(sheet, rows, id, ignore, measure, missing, undetected)
    registry = default_registry()
    dataset = open_data(data, registry, options, labels=labels, label_column=column, annotate=annotate, match=match)
    # A study's paths are relative to the study, so those that were typed hold only if it is saved here.
    anchor = Path() if _output_is_saved_here() else Path.cwd()
    sheet_path, table_path = (anchor / path.expanduser() if path else None for path in (labels, annotate))
    is_named = not Path(data).is_file() and registry.find("dataset", data)
    origin = Origin(data if is_named else anchor / Path(data).expanduser(), sheet_path, options, table_path, match)
    # As UTF-8, because the encoding of a redirected stream may lack a letter of a path.
    typer.echo(suggest_study(dataset, origin, column, genes).encode(), nl=False)


def _output_is_saved_here() -> bool:
    try:
        output = os.fstat(sys.stdout.fileno())
        return any(os.path.samestat(output, entry.lstat()) for entry in Path().iterdir())
    except OSError:
        return False
