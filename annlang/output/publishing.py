"""Putting output in place: all of it or none, and over nothing but what annlang wrote there and nobody has changed."""

import json
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from annlang.plugin import Mistake, listing
from annlang.results.provenance import checksum

_NEW, _EARLIER = "new", "earlier"  # within a scratch folder, beside the manifest to come


@dataclass(frozen=True)
class Destination:
    folder: Path
    kind: str  # each kind of output lists its files, with their checksums, in a hidden manifest of its own
    names: Sequence[str]  # the files that it is known beforehand to write
    inputs: Sequence[Path] = ()

    @classmethod
    def of_file(cls, path: Path, inputs: Sequence[Path]) -> "Destination":
        """A link is written through."""
        target = path.resolve() if path.is_symlink() else path
        return cls(target.parent, f"{target.name}.sum", [target.name], inputs)

    @property
    def manifest(self) -> Path:
        return self.folder / f".annlang-{self.kind}.json"

    def check(self) -> None:
        """Refuse now what would otherwise fail after the work is done, and put right what a killed run left."""
        existing = next(place for place in (self.folder, *self.folder.absolute().parents) if os.path.lexists(place))
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            cause = "cannot be written to" if existing.is_dir() else "is not a folder"
            raise Mistake(f"Cannot put the results in {self.folder}: {existing} {cause}.", "Choose another place.")
        with _explained(self.folder):
            for scratch in self.folder.glob(".annlang-*.unfinished"):
                kind, _, process = scratch.stem.removeprefix(".annlang-").rpartition("-")
                if kind == self.kind and process.isdecimal() and not psutil.pid_exists(int(process)):
                    self._restore(scratch)
                    shutil.rmtree(scratch, ignore_errors=True)
            self._replaceable(self.names)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A scratch folder, whose files take the place of the earlier output if the block succeeds."""
        scratch = self.folder / f".annlang-{self.kind}-{os.getpid()}.unfinished"
        with _explained(self.folder):
            (scratch / _NEW).mkdir(parents=True)
            try:
                yield scratch / _NEW
                with _uninterrupted():
                    self._move_in(scratch)
            finally:
                if not (scratch / self.manifest.name).exists():  # else it still holds earlier files
                    shutil.rmtree(scratch, ignore_errors=True)

    def _move_in(self, scratch: Path) -> None:
        """The manifest goes in last. Until it has, `_restore` can take every move back."""
        checksums = {name: checksum(scratch / _NEW / name) for name in _files_in(scratch / _NEW)}
        (scratch / self.manifest.name).write_text(json.dumps(checksums, indent=1), encoding="utf-8")
        try:
            for name in self._replaceable(checksums):
                _move(self.folder / name, scratch / _EARLIER / name)
            for name in checksums:
                _move(scratch / _NEW / name, self.folder / name)
            _move(scratch / self.manifest.name, self.manifest)
        except (OSError, Mistake) as error:  # as when Excel has a file open, or someone has just put one there
            self._restore(scratch)
            kept = Path(tempfile.mkdtemp(prefix="new-results-", dir=self.folder))
            kept.rmdir()
            (scratch / _NEW).rename(kept)
            cause = error.message if isinstance(error, Mistake) else f"Cannot replace the files: {error.strerror}."
            hint = f"The earlier files are as they were, and the new ones are in {kept}. Close any that is open."
            raise Mistake(cause, hint) from error
        for emptied in (scratch / _EARLIER).glob("*/"):
            with suppress(OSError):
                (self.folder / emptied.name).rmdir()

    def _restore(self, scratch: Path) -> None:
        if not (manifest := scratch / self.manifest.name).exists():
            return
        for name in self._as_written(manifest):
            if not (scratch / _NEW / name).exists():
                _move(self.folder / name, scratch / _NEW / name)
        for name in _files_in(scratch / _EARLIER):
            if not os.path.lexists(self.folder / name):
                _move(scratch / _EARLIER / name, self.folder / name)
        manifest.unlink()

    def _as_written(self, manifest: Path) -> set[str]:
        """The files that are still what a manifest says."""
        paths = {name: (self.folder / name, digest) for name, digest in _checksums(manifest).items()}
        return {name for name, (path, digest) in paths.items() if _is_plain_file(path) and checksum(path) == digest}

    def _replaceable(self, incoming: Iterable[str]) -> list[str]:
        """The files of the earlier output. Anything else in the way is refused."""
        present = {name: self.folder / name for name in sorted({*incoming, *_checksums(self.manifest)})}
        present = {name: path for name, path in present.items() if os.path.lexists(path)}
        for path in present.values():
            if path.exists() and any(source.exists() and source.samefile(path) for source in self.inputs):
                raise Mistake(f"The results would replace {path}, which is an input.", "Choose another place.")
        own = self._as_written(self.manifest)
        own |= {name for name, path in present.items() if _is_plain_file(path) and not path.stat().st_size}  # mktemp's
        if foreign := [path for name, path in present.items() if name not in own]:
            raise Mistake(
                f"The results would replace {listing(foreign, 4)}, which annlang did not write for this command, or "
                "which someone has changed since.",
                f"Move or delete {'it' if len(foreign) == 1 else 'them'}, or choose another place.",
            )
        return list(present)


def is_stream(path: Path) -> bool:
    """A pipe or a device, which must stay what it is."""
    return path.exists() and not path.is_file() and not path.is_dir()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """For one file that the caller means to overwrite: a scratch path, which takes its place if the block succeeds."""
    with _explained(path):
        if is_stream(path):
            yield path
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".annlang-", dir=target.parent) as folder:
            yield Path(folder, target.name)
            Path(folder, target.name).replace(target)


def _checksums(manifest: Path) -> dict[str, str]:
    """Without any name that leads out of the manifest's folder."""
    with suppress(OSError, ValueError, AttributeError):
        listed = json.loads(manifest.read_bytes()).items()
        return {name: digest for name, digest in listed if not Path(name).anchor and ".." not in Path(name).parts}
    return {}


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


@contextmanager
def _explained(place: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Mistake(f"Cannot write {place}: {error.strerror}.", "Choose another place.") from error


@contextmanager
def _uninterrupted() -> Iterator[None]:
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
