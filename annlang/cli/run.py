"""`annlang run`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from annlang import api
from annlang.cli import data_options as given
from annlang.cli.study import StudyFile, StudyText, given_plan, warn_of_plugin_faults
from annlang.language.data_words import ReadData
from annlang.language.plan import Plan
from annlang.output.console import console, plain
from annlang.plugin import Mistake, ReadOptions

Png = Annotated[bool, typer.Option("--png", help="Write each figure as a PNG at 300 dpi too, beside its SVG.")]


def run(
    file: StudyFile = None,
    text: StudyText = None,
    data: Annotated[str | None, typer.Option(metavar="FILE|NAME", help="The data file, or a dataset.")] = None,
    labels: given.Labels = None,
    column: given.Column = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where the files go [default: results/NAME]")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Use this seed in place of the study's.")] = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="How many cores to use [default: all]")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the folds on this Dask cluster.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print results.json in place of the tables.")] = False,
    report: Annotated[bool, typer.Option(help="Draw the figures and write report.html.")] = True,
    png: Png = False,
    sheet: given.Worksheet = None,
    rows: given.Rows = None,
    id: given.Id = None,
    ignore: given.Ignore = None,
    measure: given.Measure = None,
    missing: given.Missing = None,
    undetected: given.Undetected = None,
    values: given.Values = None,
    trust: given.Trust = None,
) -> None:
    """Run a study: show its tables, and write its results, model and report."""
    warn_of_plugin_faults()
    options = given.file_options(sheet, rows, id, ignore, measure, missing, undetected, values, trust)
    plan = _with_options(given_plan(file, text), options, data)
    from annlang.cli.progress import TerminalWatcher

    folder = out or api.default_folder(plan, data, labels, column, seed)
    replacing = ", in place of the earlier ones" if (folder / "results.json").exists() else ""
    with TerminalWatcher(tables=not json) as watcher:
        results = api.run(
            plan,
            data,
            labels=labels,
            column=column,
            seed=seed,
            out=folder,
            report=report,
            png=png,
            jobs=jobs,
            scheduler=scheduler,
            watcher=watcher,
        )
    if json:
        print(results.json(), end="")
    else:
        written = f"\nResults are in {folder}{replacing}" + (f"; start with {folder / 'report.html'}" if report else "")
        console().say(plain(written))


def _with_options(plan: Plan, options: ReadOptions, data: str | None) -> Plan:
    """The command's file options override those of the study's `data`, or of each cohort."""
    typed = {name: value for name, value in asdict(options).items() if value not in (None, ())}
    if not typed:
        return plan
    from annlang.suggest import layout_text

    text = f"{plan.text}\n# Read with: {layout_text(options)}\n"  # so that the results record them
    if plan.cohorts and data is None:
        return replace(plan, text=text, cohorts=tuple((replace(own, **typed), span) for own, span in plan.cohorts))
    if not (data or isinstance(plan.data, ReadData)):
        raise Mistake("The study names no data file.", "Leave out the options that say how to read a file.")
    source = plan.data if isinstance(plan.data, ReadData) else ReadData(file=Path(data or ""))
    return replace(plan, text=text, data=replace(source, **typed))
