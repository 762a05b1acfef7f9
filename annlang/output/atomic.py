"""Writing a file so that a failure leaves its earlier contents whole."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from annlang.output.leftovers import abandoned, scratch_name
from annlang.plugin import Mistake


def is_stream(path: Path) -> bool:
    """A pipe or a device, which must stay what it is."""
    return path.exists() and not path.is_file() and not path.is_dir()


def clear_parts(folder: Path) -> None:
    """Delete the unfinished files of killed processes."""
    for part in abandoned(folder, ".annlang-*.part"):
        with suppress(OSError):
            part.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path beside `path`, which takes its place if the block succeeds. A link is written through."""
    try:
        if is_stream(path):
            yield path
            return
        target = path.resolve()
        scratch = target.with_name(f".annlang-{scratch_name()}.part")
        target.parent.mkdir(parents=True, exist_ok=True)
        clear_parts(target.parent)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise Mistake(f"Cannot write {path}: {error.strerror}.", "Choose another place.") from error
