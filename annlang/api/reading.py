"""Data as a Python caller names it."""

from pathlib import Path
from typing import Any

from annlang.language.registry import Registry
from annlang.plugin import Dataset
from annlang.reading import open_data, read_options


def read_data(data: Any, registry: Registry, given: dict[str, Any], **hints: Any) -> Dataset:
    """`given` holds the file options, `annotate` and `match`."""
    options = dict(given)
    annotate, match = options.pop("annotate", None), options.pop("match", None)
    annotate = Path(annotate).expanduser() if annotate else None
    return open_data(data, registry, read_options(options), annotate=annotate, match=match, **hints)
