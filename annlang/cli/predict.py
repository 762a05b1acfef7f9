"""`annlang predict`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from annlang import api
from annlang.cli import data_options as given
from annlang.output.console import console, plain
from annlang.plugin import Mistake, listing


def predict(
    model: Annotated[Path, typer.Argument(help="A run's model.annlang, or its folder.")],
    data: Annotated[list[str], typer.Argument(help="The new samples: a file or a dataset's name for each cohort.")],
    labels: given.Labels = None,
    labels_id: given.LabelsId = None,
    column: given.Column = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write every sample's row here.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="DIR", help="Write a report of the validation here.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the tables.")] = False,
    reference: Annotated[
        str | None, typer.Option(metavar="FILE", help="Other samples from the same laboratory, to align by.")
    ] = None,
    at: Annotated[
        list[float] | None, typer.Option(metavar="TIME", help="Give survival at this time. May be repeated.")
    ] = None,
    happened: Annotated[str | None, typer.Option(metavar="VALUE", help="What marks an event, if in doubt.")] = None,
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
    """Predict new samples with a saved model. With their true answers, this is an external validation."""
    from annlang.output import files
    from annlang.output.folders import check_folder, check_table_file, publishing_table
    from annlang.output.predictions import show_model, show_prediction
    from annlang.output.spreadsheet import write_csv
    from annlang.reading import cohort_names

    inputs = [Path(name) for name in (model, model / "model.annlang", *data, labels, reference, annotate) if name]
    if out:
        check_table_file(out, inputs)
    if report:
        check_folder(report, inputs, files.VALIDATION_FILES)
    loaded = api.load_model(model)
    reading = asdict(given.file_options(sheet, rows, id, ignore, measure, missing, undetected, values))
    options = {
        "labels": labels,
        "column": column,
        "reference": reference,
        "annotate": annotate,
        "match": match,
        **reading,
    }
    predictions = {
        name: loaded.prediction(
            source, at=at or (), happened=happened, labels_id=labels_id, fill_absent_genes=fill_absent_genes, **options
        )
        for name, source in zip(cohort_names([Path(source) for source in data]), data, strict=True)
    }
    refused = [source for source, one in zip(data, predictions.values(), strict=True) if one.refused]
    if report and not refused and not all(one.figures and one.figures.figures for one in predictions.values()):
        raise Mistake("`--report` validates the model, so it needs the samples' true answers.", "Give `--labels`.")

    written = []
    if out:
        with publishing_table(out, inputs) as file:
            write_csv(files.joined_table(predictions), file)
        written.append(f"Predictions are in {out}")
    if report and not refused:
        files.save_validation(predictions, report, inputs)
        written.append(f"The validation is in {report}; start with {report / 'report.html'}")
    if as_json:
        print(files.prediction_text(predictions), end="")
    else:
        terminal = console()
        show_model(loaded.trained, terminal)
        for name, prediction in predictions.items():
            if len(predictions) > 1:
                terminal.print(plain(f"\n{name}", "bold"))
            show_prediction(prediction, terminal, every_row=not (out or report))
        for line in written:
            terminal.say(plain(f"\n{line}"))
    if refused:
        reasons = {reason for one in predictions.values() if one.refused for reason in one.table["reason"]}
        raise Mistake(f"No sample of {listing(refused)} is fit to be predicted: {'; '.join(sorted(reasons))}.")
