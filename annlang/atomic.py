"""Writing a file so that a failure leaves its earlier contents whole."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from annlang.plugin import Mistake


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path beside `path`, which takes its place if the block succeeds. A link is written through."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device must stay what it is
            yield path
            return
        target = path.resolve()
        scratch = target.with_name(f".annlang-{os.getpid()}-{threading.get_ident()}.part")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise Mistake(f"Cannot write {path}: {error.strerror}.", "Choose another place.") from error
