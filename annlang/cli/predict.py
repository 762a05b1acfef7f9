"""`annlang predict`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from annlang import api
from annlang.output.console import console, plain
from annlang.plugin import Mistake


def predict(
    model: Annotated[Path, typer.Argument(help="A run's model.annlang, or its folder.")],
    data: Annotated[str, typer.Argument(help="The new samples: a file, or a dataset's name.")],
    labels: Annotated[Path | None, typer.Option(metavar="FILE", help="A sample sheet, to measure the error.")] = None,
    column: Annotated[str | None, typer.Option(metavar="NAME", help="The column that holds the classes.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write every sample's row here.")] = None,
    id: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column that holds the gene ids.")] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The worksheet of a workbook.")] = None,
    rows: Annotated[Literal["genes", "samples"] | None, typer.Option(help="What the table's rows are.")] = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="A column to set aside.")] = None,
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
    file_options = {"id": id, "sheet": sheet, "rows": rows, "ignore": tuple(ignore or ())}
    table = loaded.predict(data, labels=labels, column=column, fill_absent_genes=fill_absent_genes, **file_options)
    if out:
        write_csv(table, out)
    show_predictions(loaded, table, console(), every_row=out is None)
    if out:
        console().print(plain(f"\nPredictions are in {out}"), soft_wrap=True)
