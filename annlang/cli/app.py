"""The list of commands."""

from typing import Annotated

import typer

from annlang.cli.adapt import adapt
from annlang.cli.compare import compare
from annlang.cli.completion import completing_data
from annlang.cli.example import example
from annlang.cli.inspect import inspect
from annlang.cli.lsp import lsp
from annlang.cli.new import new
from annlang.cli.predict import predict
from annlang.cli.run import run
from annlang.cli.size import size
from annlang.cli.study import check, plan
from annlang.cli.words import words
from annlang.language.vocabulary import annlang_version

app = typer.Typer(
    name="annlang",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"annlang {annlang_version()}")
        raise typer.Exit


@app.callback()
def _annlang(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Gene-expression studies: a classifier, a marker panel and an honest error."""


for command in (run, check, plan, inspect, new, predict, adapt, compare, size, example, words, lsp):
    app.command()(completing_data(command))
