"""`annlang predict`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from annlang import api
from annlang.cli import data_options as given
from annlang.cli.run import Png
from annlang.output.console import console, plain
from annlang.plugin import Mistake, listing

_ROWS_SHOWN = 40  # where a file gets them all


def predict(
    model: Annotated[Path, typer.Argument(help="A run's model.annlang, or its folder.")],
    data: Annotated[list[str], typer.Argument(help="The new samples: a file or a dataset's name for each cohort.")],
    labels: given.Labels = None,
    labels_id: given.LabelsId = None,
    column: given.Column = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write every sample's row here.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="DIR", help="Write a report of the validation here.")] = None,
    png: Png = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the tables.")] = False,
    reference: Annotated[
        str | None, typer.Option(metavar="FILE", help="A typical cohort from the same laboratory, to adapt to first.")
    ] = None,
    at: Annotated[
        list[float] | None, typer.Option(metavar="TIME", help="Give survival at this time. May be repeated.")
    ] = None,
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
    fill_absent_genes: Annotated[
        bool, typer.Option("--fill-absent-genes", help="Use a typical value for a gene that the data lacks.")
    ] = False,
) -> None:
    """Predict each new sample by itself, with a saved model. With true answers, this validates it."""
    from annlang.output import files
    from annlang.output.publishing import Destination, is_stream
    from annlang.output.terminal import show
    from annlang.reading import cohort_names
    from annlang.results.validation import Validation

    inputs = [Path(name) for name in (model, model / "model.annlang", *data, labels, reference, annotate) if name]
    if out and not is_stream(out):
        Destination.of_file(out, inputs).check()
    if report:
        files.validation_destination(report, inputs).check()
    loaded = api.load_model(model)
    reading = asdict(given.file_options(sheet, rows, id, ignore, measure, missing, undetected, values))
    options = {
        "labels": labels,
        "column": column,
        "reference": reference,
        "annotate": annotate,
        "match": match,
        "unit": unit and unit.value,
        **reading,
    }
    predictions = {
        name: loaded.prediction(
            source, at=at or (), happened=happened, labels_id=labels_id, fill_absent_genes=fill_absent_genes, **options
        )
        for name, source in zip(cohort_names([Path(source) for source in data]), data, strict=True)
    }
    refused = [source for source, one in zip(data, predictions.values(), strict=True) if one.refused]
    if report and not refused and not all(one.evaluation for one in predictions.values()):
        if any((one.table["set"] == "training").all() for one in predictions.values()):
            raise Mistake("The model has learnt from all of these samples, so they cannot validate it.", "Give others.")
        raise Mistake("`--report` validates the model, so it needs the samples' true answers.", "Give `--labels`.")

    samples = sum(len(one.table) for one in predictions.values())
    validation, written = Validation(predictions, _ROWS_SHOWN if out or report else samples), []
    if out:
        files.save_table(validation.table, out, inputs)
        written.append(f"Predictions are in {out}")
    if report and not refused:
        files.save_validation(validation, files.validation_destination(report, inputs), png)
        written.append(f"The validation is in {report}; start with {report / 'report.html'}")
    if as_json:
        print(files.json_text(validation.summary), end="")
    else:
        terminal = console()
        show(validation.terminal_blocks, terminal)
        for line in written:
            terminal.say(plain(f"\n{line}"))
    if refused:
        reasons = {reason for one in predictions.values() if one.refused for reason in one.table["reason"]}
        raise Mistake(f"No sample of {listing(refused)} is fit to be predicted: {'; '.join(sorted(reasons))}.")
