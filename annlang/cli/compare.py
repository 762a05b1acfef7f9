"""`annlang compare`."""

from pathlib import Path
from typing import Annotated

import typer

from annlang import api
from annlang.output.console import console, plain


def compare(
    results: Annotated[list[Path], typer.Argument(help="The folders of two or more runs on the same samples.")],
    report: Annotated[Path | None, typer.Option(metavar="DIR", help="Write a page and the table's CSV here.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")] = False,
) -> None:
    """Set finished runs side by side, with paired tests, and say what the best one's figure is worth."""
    from annlang.output import files
    from annlang.output.terminal import show

    comparison = api.compare(*results)
    if report:
        files.save_comparison(comparison.summary, comparison.report, report)
    if as_json:
        print(files.json_text(comparison.summary), end="")
        return
    show(comparison.report.blocks, console())
    if report:
        console().say(plain(f"\nThe comparison is in {report}; start with {report / 'report.html'}"))
