"""The files that a run and `predict` write."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from annlang.model.archive import save
from annlang.model.formula import NoFormula, formula_of
from annlang.output.calculator import write_calculator
from annlang.output.folders import journal_in, publishing
from annlang.output.formula import formula_table
from annlang.output.report import REPORT_FILES, write_report, write_validation_report
from annlang.output.spreadsheet import write_csv
from annlang.results.figures import Summary, as_json
from annlang.results.findings import Findings
from annlang.results.prediction import Prediction

RUN_FILES = (
    *REPORT_FILES,
    "predictions.csv",
    "panel.csv",
    "formula.csv",
    "calculator.xlsx",
    "methods.txt",
    "model.annlang",
    "results.json",
)
VALIDATION_FILES = (*REPORT_FILES, "predictions.csv", "methods.txt", "validation.json")


def summary_text(summary: Summary) -> str:
    return _json_text(as_json(summary))


def save_run(findings: Findings, folder: Path, report: bool) -> None:
    inputs = [*findings.roster.dataset.files, *findings.plan.gene_list_files]
    with publishing(folder, inputs, RUN_FILES) as scratch:
        (scratch / "results.json").write_text(summary_text(findings.summary), encoding="utf-8")
        (scratch / "methods.txt").write_text(findings.summary.methods + "\n", encoding="utf-8", errors="replace")
        write_csv(findings.predictions, scratch / "predictions.csv")
        write_csv(findings.panel, scratch / "panel.csv")
        save(findings.model, scratch / "model.annlang")
        with suppress(NoFormula):  # the terminal and the report say why
            formula = formula_table(findings.model, formula_of(findings.model))
            write_csv(formula, scratch / "formula.csv", digits=15)
            write_calculator(findings.model, formula, scratch / "calculator.xlsx")
        if report:
            write_report(findings, scratch)
    if findings.plan.permute:
        journal_in(folder).unlink(missing_ok=True)


def joined_table(predictions: dict[str, Prediction]) -> pd.DataFrame:
    """Of several files, with the column `cohort` for each one's name."""
    tables = [one.table.assign(cohort=name) if len(predictions) > 1 else one.table for name, one in predictions.items()]
    return pd.concat(tables, ignore_index=True)


def prediction_text(predictions: dict[str, Prediction]) -> str:
    """JSON: one file's figures, or those of several under `by_cohort`, and then every sample's row."""
    each = [
        {
            "name": name,
            "refused": one.refused,
            **(as_json(one.figures) or {}),
            "notes": one.notes,
            "methods": one.methods,
        }
        for name, one in predictions.items()
    ]
    rows = json.loads(joined_table(predictions).to_json(orient="records"))
    return _json_text({**(each[0] if len(each) == 1 else {"by_cohort": each}), "predictions": rows})


def save_validation(predictions: dict[str, Prediction], folder: Path, inputs: Sequence[Path]) -> None:
    methods = [f"{name}: " * (len(predictions) > 1) + one.methods for name, one in predictions.items()]
    with publishing(folder, inputs, VALIDATION_FILES) as scratch:
        (scratch / "validation.json").write_text(prediction_text(predictions), encoding="utf-8")
        (scratch / "methods.txt").write_text("\n\n".join(methods) + "\n", encoding="utf-8", errors="replace")
        write_csv(joined_table(predictions), scratch / "predictions.csv")
        write_validation_report(predictions, scratch)


def _json_text(content: object) -> str:
    return json.dumps(content, indent=2, allow_nan=False) + "\n"
