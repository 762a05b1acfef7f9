"""`annlang lsp`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from annlang.language.registry import default_registry
from annlang.plugin import Mistake


def lsp(stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = True) -> None:  # some editors always add it
    """Serve an editor with mistakes, completion and help, over standard input and output."""
    if find_spec("pygls") is None:
        raise Mistake(
            "The language server needs pygls, which is not installed.",
            'Run `pip install "pygls>=2"`.',
        )
    from annlang.editor.server import study_server

    study_server(default_registry()).start_io()
