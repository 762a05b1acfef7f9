"""Putting output in place: all of it or none, and over nothing but what annlang wrote there and nobody has changed.

`names` are the files that one kind of output may write; one without a suffix is a folder. The kind that has
results.json among them is a run, and the other is the report of `predict`. Each keeps its own manifest.
"""

import os
import shutil
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from annlang.output.atomic import clear_parts, is_stream
from annlang.output.leftovers import abandoned, has_owner, scratch_name
from annlang.output.manifests import (
    REPORT_MANIFEST,
    RUN_MANIFEST,
    SUMMARY,
    as_written,
    is_summary,
    recorded,
    table_manifest,
    write_manifest,
)
from annlang.plugin import Mistake, listing

_SCRATCH = ".unfinished-"
_NEW, _EARLIER = "new", "replaced"  # the two folders within a scratch folder, beside the manifest to come
_PICTURES = (".svg", ".png")


@dataclass(frozen=True)
class _Output:
    folder: Path
    inputs: Sequence[Path]
    files: Sequence[str]
    subfolders: Sequence[str]
    manifest: str


def journal_in(folder: Path) -> Path:
    return folder / ".permutations"


def holds_results(folder: Path) -> bool:
    return is_summary(folder / SUMMARY)


def check_folder(folder: Path, inputs: Sequence[Path], names: Sequence[str]) -> None:
    """Refuse now what would otherwise fail after the work is done, and put right what a killed run left."""
    _check(_in_folder(folder, inputs, names))


@contextmanager
def publishing(folder: Path, inputs: Sequence[Path], names: Sequence[str]) -> Iterator[Path]:
    """A scratch folder, whose files take the place of the earlier output if the block succeeds."""
    with _publishing(_in_folder(folder, inputs, names)) as scratch:
        yield scratch


def check_table_file(path: Path, inputs: Sequence[Path]) -> None:
    """`check_folder` for the one table of `predict`."""
    if not is_stream(path):
        _check(_as_table(path, inputs))


@contextmanager
def publishing_table(path: Path, inputs: Sequence[Path]) -> Iterator[Path]:
    """`publishing` for the one table of `predict`: the file to write, which has the name of `path`."""
    if is_stream(path):
        yield path
        return
    output = _as_table(path, inputs)
    with _publishing(output) as scratch:
        yield scratch / output.files[0]


def _in_folder(folder: Path, inputs: Sequence[Path], names: Sequence[str]) -> _Output:
    files = [name for name in names if Path(name).suffix]
    subfolders = [name for name in names if name not in files]
    return _Output(folder, inputs, files, subfolders, RUN_MANIFEST if SUMMARY in names else REPORT_MANIFEST)


def _as_table(path: Path, inputs: Sequence[Path]) -> _Output:
    target = Path(os.path.realpath(path)) if os.path.islink(path) else path  # noqa: PTH114
    return _Output(target.parent, inputs, [target.name], [], table_manifest(target.name))


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Mistake(f"Cannot write the results in {folder}: {error.strerror}.", "Choose another place.") from error


def _check(output: _Output) -> None:
    folder = output.folder
    with _explained(folder):
        places = [folder, *((folder / name).parent for name in output.files), *map(folder.joinpath, output.subfolders)]
        for needed in dict.fromkeys(places):
            existing = next(place for place in (needed, *needed.absolute().parents) if os.path.lexists(place))
            if not existing.is_dir() or not os.access(existing, os.W_OK):
                cause = "cannot be written to" if existing.is_dir() else "is not a folder"
                raise Mistake(f"Cannot put the results in {folder}: {existing} {cause}.", "Choose another place.")
        clear_parts(folder)
        for scratch in abandoned(folder, f"{_SCRATCH}*"):
            with suppress(OSError):  # a colleague's may be out of reach
                if _is_scratch(scratch, output):
                    _clear(scratch)
        _replaceable(output)


def _is_scratch(folder: Path, output: _Output) -> bool:
    """By its name, or else by holding nothing but this kind of output: a user's folder could be called so too."""
    expected = {Path(name).parts[0] for name in (*output.files, *output.subfolders)}
    return has_owner(folder) or all(path.name in expected or path.suffix == ".part" for path in folder.iterdir())


def _replaceable(output: _Output, incoming: Sequence[str] = ()) -> list[str]:
    """The files of the earlier output. Anything else in the way is refused."""
    folder = output.folder
    claimed = {name for name in (*output.files, *incoming) if os.path.lexists(folder / name)}
    within = {name: {f"{name}/{file}" for file in _files_in(folder / name)} for name in output.subfolders}
    manifest = folder / output.manifest
    own = as_written(folder, manifest, claimed.union(*within.values()))
    for files in within.values():
        # Which figures will come is not known yet. Others' files may stay, beside figures of ours.
        pictures = {name for name in files if name.endswith(_PICTURES)}
        claimed |= (files & recorded(manifest)) if files & own else pictures
    for name in sorted(claimed | own):
        if (folder / name).exists() and any(path.exists() and path.samefile(folder / name) for path in output.inputs):
            raise Mistake(f"The results would replace {folder / name}, which is an input.", "Choose another place.")
    empty = {name for name in claimed - own if _is_empty_file(folder / name)}
    if foreign := sorted(claimed - own - empty):
        raise Mistake(
            f"The results would replace {listing([folder / name for name in foreign], 4)}, which annlang did not "
            "write for this command, or which someone has changed since.",
            f"Move or delete {'it' if len(foreign) == 1 else 'them'}, or choose another place.",
        )
    return sorted(own | empty)


def _is_empty_file(path: Path) -> bool:
    """As `mktemp` makes them."""
    return path.is_file() and not path.is_symlink() and path.stat().st_size == 0


def _files_in(folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir()]


@contextmanager
def _publishing(output: _Output) -> Iterator[Path]:
    _check(output)
    scratch = output.folder / f"{_SCRATCH}{scratch_name()}"
    with _explained(output.folder):
        try:
            (scratch / _NEW).mkdir(parents=True)
            yield scratch / _NEW
            with _uninterrupted():
                _move_in(scratch, output)
        finally:
            with _uninterrupted():
                _clear(scratch)


def _move_in(scratch: Path, output: _Output) -> None:
    """The manifest goes in last: until it has, `_clear` takes every move back."""
    folder = output.folder
    incoming = sorted(_files_in(scratch / _NEW), key=lambda name: name == SUMMARY)  # which vouches for the rest
    earlier = sorted(_replaceable(output, incoming), key=lambda name: name != SUMMARY)
    write_manifest(scratch / output.manifest, scratch / _NEW, incoming)
    for name in earlier:
        _move(folder / name, scratch / _EARLIER / name)
    for name in incoming:
        _move(scratch / _NEW / name, folder / name)
    _move(scratch / output.manifest, folder / output.manifest)
    for emptied in {(folder / name).parent for name in earlier} - {folder}:
        with suppress(OSError):
            emptied.rmdir()


def _clear(scratch: Path) -> None:
    """Delete a scratch folder, and first restore the earlier output if the new one went in only partly."""
    folder = scratch.parent
    for manifest in scratch.glob(".annlang-*.json"):
        gone = [name for name in recorded(manifest) if not (scratch / _NEW / name).exists()]
        for name in as_written(folder, manifest, gone):
            _move(folder / name, scratch / _NEW / name)
        for name in _files_in(scratch / _EARLIER):
            if not os.path.lexists(folder / name):
                _move(scratch / _EARLIER / name, folder / name)
        manifest.unlink()
    shutil.rmtree(scratch, ignore_errors=True)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
