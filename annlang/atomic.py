"""Writing a file so that a failure leaves its earlier contents whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from annlang.plugin import Mistake


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path beside `path`, which takes its place if the block succeeds."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise Mistake(f"Cannot write {path}: {error.strerror}.", "Choose another place.") from error
