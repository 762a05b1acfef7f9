"""`annlang predict`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from annlang import api
from annlang.cli.data_options import Column, Id, Ignore, Labels, Rows, Sheet, file_options
from annlang.output.console import console, plain
from annlang.plugin import Mistake


def predict(
    model: Annotated[Path, typer.Argument(help="A run's model.annlang, or its folder.")],
    data: Annotated[str, typer.Argument(help="The new samples: a file, or a dataset's name.")],
    labels: Labels = None,
    column: Column = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write every sample's row here.")] = None,
    id: Id = None,
    sheet: Sheet = None,
    rows: Rows = None,
    ignore: Ignore = None,
    fill_absent_genes: Annotated[
        bool, typer.Option("--fill-absent-genes", help="Use the training median for a gene that the data lacks.")
    ] = False,
) -> None:
    """Diagnose new samples with a saved model."""
    from annlang.output.predictions import show_predictions
    from annlang.output.spreadsheet import write_csv

    if out and out.resolve() in {
        Path(given).resolve() for given in (model, model / "model.annlang", data, labels or data)
    }:
        raise Mistake(f"`--out` would replace {out}, which is an input.", "Choose another file.")
    loaded = api.load_model(model)
    reading = asdict(file_options(sheet, rows, id, ignore))
    table = loaded.predict(data, labels=labels, column=column, fill_absent_genes=fill_absent_genes, **reading)
    if out:
        write_csv(table, out)
    show_predictions(loaded, table, console(), every_row=out is None)
    if out:
        console().say(plain(f"\nPredictions are in {out}"))
