"""`annlang adapt`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from annlang import api
from annlang.cli import data_options as given
from annlang.output.console import console, plain


def adapt(
    model: Annotated[Path, typer.Argument(help="A run's model.annlang, or its folder.")],
    data: Annotated[str, typer.Argument(help="One laboratory's samples. Only the panel's genes are needed.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the new model, its calculator and report.")],
    labels: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The known samples' outcomes. Without it, you declare the file typical."),
    ] = None,
    labels_id: given.LabelsId = None,
    column: given.Column = None,
    happened: given.Happened = None,
    unit: given.Unit = None,
    id: given.Id = None,
    sheet: given.Worksheet = None,
    rows: given.Rows = None,
    ignore: given.Ignore = None,
    measure: given.Measure = None,
    missing: given.Missing = None,
    undetected: given.Undetected = None,
    values: given.Values = None,
    annotate: given.Annotate = None,
    match: given.Match = None,
) -> None:
    """Fit a saved model to one laboratory, from a few known samples, and write that laboratory's formula."""
    from annlang.blocks import Paragraph
    from annlang.output import files
    from annlang.output.terminal import show

    inputs = [Path(name) for name in (model, model / "model.annlang", data, labels, annotate) if name]
    destination = files.adaptation_destination(out, inputs)
    destination.check()
    reading = asdict(given.file_options(sheet, rows, id, ignore, measure, missing, undetected, values))
    outcomes: dict[str, Any] = {"labels": labels, "labels_id": labels_id, "column": column, "happened": happened}
    adaptation = api.load_model(model).adaptation(
        data, **outcomes, unit=unit and unit.value, annotate=annotate, match=match, **reading
    )
    files.save_adaptation(adaptation, destination)
    report, terminal = adaptation.report, console()
    opening = [Paragraph(line, in_terminal=True) for line in (*adaptation.dataset.remarks, report.opening)]
    show([*opening, *report.blocks], terminal)
    terminal.say(plain(f"\nThe laboratory's model is in {out}; start with {out / 'report.html'}"))
