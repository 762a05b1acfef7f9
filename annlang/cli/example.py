"""`annlang example`."""

from pathlib import Path
from typing import Annotated

import typer

from annlang import api
from annlang.blocks.wording import and_list
from annlang.output.console import console, plain
from annlang.plugin import DatasetSource, Mistake, listing


def example(
    dataset: Annotated[str, typer.Argument(help="khan, simulated_fever, simulated_cancer, or a plugin's dataset.")],
    panel: Annotated[
        Path | None, typer.Option(metavar="RESULTS", help="Write simulated qPCR plates of this run's genes.")
    ] = None,
) -> None:
    """Write files to practise on into the current folder."""
    from annlang.language.registry import default_registry

    declaration = default_registry().find("dataset", dataset)
    if not declaration or not issubclass(declaration, DatasetSource):
        raise Mistake(f"There is no dataset called `{dataset}`.", "Try khan, simulated_fever or simulated_cancer.")
    source = declaration()
    texts = source.example_files(api.load_model(panel).genes if panel else ())
    if not texts:
        lacking = "plates" if panel else "example files"
        raise Mistake(f"`{source.word}` has no {lacking}.", "simulated_fever has them.")
    files = {Path(name): text.encode() for name, text in texts.items()}
    if taken := [str(path) for path, content in files.items() if path.exists() and path.read_bytes() != content]:
        raise Mistake(
            f"This would overwrite {listing(taken)}.", "Move or delete what is in the way, or use an empty folder."
        )
    for path, content in files.items():
        path.write_bytes(content)
    for line in (*source.load().remarks, f"Wrote {and_list(list(texts))}."):
        console().say(plain(line))
