"""What the shell offers on Tab, besides the commands and options that typer knows."""

from collections.abc import Callable
from pathlib import Path

from annlang.language.registry import default_registry


def word_names() -> list[str]:
    return sorted({entry.declaration.word for entry in default_registry().entries()})


def data_names(incomplete: str) -> list[str]:
    known = [entry.declaration.word for entry in default_registry().entries("dataset")]
    datasets = [name for name in known if name.startswith(incomplete)]
    if not datasets:
        return []
    # A shell completes paths itself only when it is offered nothing.
    paths = [path for path in sorted(Path().iterdir()) if not path.name.startswith(".")]
    return datasets + [path.name + "/" * path.is_dir() for path in paths if path.name.startswith(incomplete)]


def completing_data(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with datasets offered for its parameter `data`, if it has one."""
    for parameter in getattr(command.__annotations__.get("data"), "__metadata__", ()):
        parameter.autocompletion = data_names
    return command
