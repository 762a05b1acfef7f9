"""`annlang run`."""

from pathlib import Path
from typing import Annotated

import typer

from annlang import api
from annlang.cli.data_options import Column, Labels
from annlang.cli.study import StudyFile, StudyText, given_plan, warn_of_plugin_faults
from annlang.output.console import console, plain

Png = Annotated[bool, typer.Option("--png", help="Write each figure as a PNG at 300 dpi too, beside its SVG.")]


def run(
    file: StudyFile = None,
    text: StudyText = None,
    data: Annotated[str | None, typer.Option(metavar="FILE|NAME", help="The data file, or a dataset.")] = None,
    labels: Labels = None,
    column: Column = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where the files go [default: results/NAME]")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Use this seed in place of the study's.")] = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="How many cores to use [default: all]")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the folds on this Dask cluster.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print results.json in place of the tables.")] = False,
    report: Annotated[bool, typer.Option(help="Draw the figures and write report.html.")] = True,
    png: Png = False,
) -> None:
    """Run a study: show its tables, and write its results, model and report."""
    warn_of_plugin_faults()
    plan = given_plan(file, text)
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
