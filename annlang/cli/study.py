"""`annlang check` and `annlang plan`, and how a command is given its study."""

from pathlib import Path
from typing import Annotated

import typer

from annlang import api
from annlang.language.plan import Plan
from annlang.language.registry import default_registry
from annlang.output.console import console, plain, show_mistake
from annlang.plugin import Mistake, counted

StudyFile = Annotated[Path | None, typer.Argument(help="The study.", metavar="[FILE]", show_default=False)]
StudyText = Annotated[str | None, typer.Option("-e", metavar="TEXT", help="The study itself, in place of a file.")]


def given_plan(file: Path | None, text: str | None) -> Plan:
    if (file is None) == (text is None):
        raise Mistake("Give either a study file or `-e TEXT`.", 'For example: -e "data khan; roundrobin 10"')
    return api.plan(file) if file else api.plan_text(text or "")


def warn_of_plugin_faults() -> None:
    for fault in default_registry().faults:
        console(stderr=True).say(plain(f"warning: {fault}", "yellow"))


def check(
    files: Annotated[list[Path] | None, typer.Argument(help="The studies.", show_default=False)] = None,
    text: StudyText = None,
) -> None:
    """Show all mistakes in studies, without reading data."""
    warn_of_plugin_faults()
    failed = False
    for file in files or [None]:  # type: ignore[list-item]
        try:
            stages = len(given_plan(file, text).recipe.segments)
            console().say(plain(f"{file or 'study'}: no mistakes, {counted(stages, 'stage')}."))
        except Mistake as mistake:
            show_mistake(mistake, console(stderr=True))
            failed = True
    raise typer.Exit(2 if failed else 0)


def plan(file: StudyFile = None, text: StudyText = None) -> None:
    """Show what a study would do, and how many models it trains."""
    from annlang.output.plan_tree import plan_tree

    console().print(plan_tree(given_plan(file, text)))
