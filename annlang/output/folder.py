"""A run's folder of results."""

import os
import signal
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from annlang.output.report import REPORT_FILES, write_report
from annlang.output.spreadsheet import write_csv
from annlang.plugin import Mistake, listing

if TYPE_CHECKING:
    from annlang.results.results import Results

# results.json goes in last, so that a new one vouches for the rest.
FILES = (*REPORT_FILES, "predictions.csv", "panel.csv", "methods.txt", "model.annlang", "results.json")


def journal_in(folder: Path) -> Path:
    return folder / ".permutations"


def holds_results(folder: Path) -> bool:
    summary = folder / "results.json"
    return (folder / "model.annlang").is_file() or (summary.is_file() and b'"annlang":' in summary.read_bytes())


def check_folder(folder: Path, inputs: Sequence[Path]) -> None:
    """Refuse now what would otherwise fail, or destroy an input, after the work is done."""
    existing = next(place for place in (folder, *folder.absolute().parents) if os.path.lexists(place))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        cause = "cannot be written to" if existing.is_dir() else "is not a folder"
        raise Mistake(f"Cannot put the results in {folder}: {existing} {cause}.", "Choose another with `--out`.")
    if (foreign := [name for name in FILES if (folder / name).exists()]) and not holds_results(folder):
        raise Mistake(
            f"{folder} has files that annlang did not write, which the results would replace: {listing(foreign)}.",
            "Move them, or choose another `--out`.",
        )
    read = {path.resolve() for path in inputs}
    for target in (folder / name for name in FILES):
        if target.resolve() in read:
            raise Mistake(f"The results would replace {target}, which the study reads.", "Choose another `--out`.")
        if target.is_dir() or target.parent.is_file():
            raise Mistake(f"Something else stands where {target} would go.", "Move it, or choose another `--out`.")


def save_results(results: "Results", folder: Path, report: bool) -> None:
    check_folder(folder, [*results.cohort.dataset.files, *results.plan.gene_list_files])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder) as name:
            scratch = Path(name)
            (scratch / "results.json").write_text(results.json(), encoding="utf-8")
            (scratch / "methods.txt").write_text(results.methods + "\n", encoding="utf-8", errors="replace")
            write_csv(results.predictions, scratch / "predictions.csv")
            write_csv(results.panel, scratch / "panel.csv")
            results.model.save(scratch / "model.annlang")
            if report:
                write_report(results, scratch)
            with _uninterrupted():
                _move_in(scratch, folder)
    except OSError as error:
        raise Mistake(f"Cannot write the results in {folder}: {error.strerror}.", "Choose another `--out`.") from error
    if results.plan.permute:
        journal_in(folder).unlink(missing_ok=True)


def _move_in(scratch: Path, folder: Path) -> None:
    """All files or none: on Windows, a table that is open in a spreadsheet cannot be replaced."""
    moves = [(folder / name, scratch / "earlier" / name) for name in reversed(FILES) if (folder / name).exists()]
    moves += [(scratch / name, folder / name) for name in FILES if (scratch / name).exists()]
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
            done.append((source, target))
    except OSError:
        for source, target in reversed(done):
            target.replace(source)
        raise
    with suppress(OSError):
        (folder / "figures").rmdir()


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
