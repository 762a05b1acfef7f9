"""The files that a run, `predict` and `adapt` write."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from annlang.blocks import Report, Table
from annlang.model.archive import save
from annlang.model.formula import NoFormula, formula_of
from annlang.model.trained import TrainedModel
from annlang.output.calculator import write_calculator
from annlang.output.publishing import Destination, is_stream
from annlang.output.spreadsheet import as_frame, write_csv
from annlang.results.adaptation import Adaptation
from annlang.results.findings import Findings
from annlang.results.formula import formula_table
from annlang.results.panel import panel_table
from annlang.results.validation import Validation

_REPORT_FILES = ("report.html", "methods.txt", "predictions.csv")
_MODEL_FILES = ("model.annlang", "formula.csv", "calculator.xlsx")


def run_destination(folder: Path, inputs: Sequence[Path]) -> Destination:
    return Destination(
        folder, "run", [*_REPORT_FILES, *_MODEL_FILES, "panel.csv", "repeats.csv", "results.json"], inputs
    )


def validation_destination(folder: Path, inputs: Sequence[Path]) -> Destination:
    return Destination(folder, "report", [*_REPORT_FILES, "validation.json"], inputs)


def adaptation_destination(folder: Path, inputs: Sequence[Path]) -> Destination:
    return Destination(folder, "adaptation", ["report.html", "methods.txt", *_MODEL_FILES], inputs)


def journal_in(folder: Path) -> Path:
    return folder / ".permutations"


def json_text(content: object) -> str:
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def save_run(findings: Findings, summary: object, report: Report, folder: Path, *, page: bool, png: bool) -> None:
    destination = run_destination(folder, findings.input_files)
    destination.check()
    with destination.writing() as scratch:
        (scratch / "results.json").write_text(json_text(summary), encoding="utf-8")
        write_csv(findings.predictions, scratch / "predictions.csv")
        if (repeats := findings.repeats()) is not None:
            write_csv(repeats, scratch / "repeats.csv")
        write_csv(panel_table(findings), scratch / "panel.csv")
        write_model(findings.model, scratch)
        write_report(report, scratch, page=page, png=png)
    journal_in(folder).unlink(missing_ok=True)


def save_validation(validation: Validation, destination: Destination, png: bool) -> None:
    with destination.writing() as scratch:
        (scratch / "validation.json").write_text(json_text(validation.summary), encoding="utf-8")
        write_csv(validation.table, scratch / "predictions.csv")
        write_report(validation.report, scratch, page=True, png=png)


def save_comparison(summary: object, report: Report, folder: Path) -> None:
    destination = Destination(folder, "comparison", ["report.html", "methods.txt", "comparison.json"])
    destination.check()
    with destination.writing() as scratch:
        (scratch / "comparison.json").write_text(json_text(summary), encoding="utf-8")
        write_report(report, scratch, page=True, png=False)


def save_adaptation(adaptation: Adaptation, destination: Destination) -> None:
    with destination.writing() as scratch:
        write_model(adaptation.model, scratch)
        write_report(adaptation.report, scratch, page=True, png=False)


def save_table(table: pd.DataFrame, path: Path, inputs: Sequence[Path]) -> None:
    if is_stream(path):
        write_csv(table, path)
        return
    destination = Destination.of_file(path, inputs)
    with destination.writing() as scratch:
        write_csv(table, scratch / destination.names[0])


def write_model(model: TrainedModel, folder: Path) -> None:
    save(model, folder / "model.annlang")
    with suppress(NoFormula):  # the report says why
        formula = formula_of(model)
        write_csv(formula_table(model, formula), folder / "formula.csv", digits=15)
        write_calculator(model, formula, folder / "calculator.xlsx")


def write_report(report: Report, folder: Path, *, page: bool, png: bool) -> None:
    (folder / "methods.txt").write_text(report.methods + "\n", encoding="utf-8", errors="replace")
    for block in report.blocks:
        if isinstance(block, Table) and block.saved and block.length:
            write_csv(as_frame(block), folder / "tables" / f"{block.name}.csv")
    if page:
        from annlang.output.page import write_page

        write_page(report, folder, png)
