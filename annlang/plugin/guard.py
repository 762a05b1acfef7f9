"""Calls into plugins, with their faults named."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from annlang.plugin import DataFile, Mistake, Reader, ReadOptions, Table, Word


class PluginFault(Mistake):
    """A plugin broke its contract."""


@dataclass(frozen=True)
class Author:
    """The word that answers for a call."""

    kind: str
    word: str
    package: str

    @classmethod
    def of(cls, word: Word | type[Word]) -> "Author":
        return cls(word.kind, word.word, word.__module__.partition(".")[0])

    def fault(self, what: str) -> PluginFault:
        cure = "." if self.kind == "reader" else "; its author can find it with `annlang.testing.check_word`."
        hint = f"This is a fault in the plugin, not in your study{cure}"
        return PluginFault(f"`{self.word}`, from the plugin {self.package}, {what}.", hint)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except (Mistake, MemoryError):
            raise
        except (Exception, SystemExit) as error:
            raise self.fault(f"failed with {failure(error, self.package)}") from error

    def instance(self, value: Any, expected: Any, method: str) -> Any:
        if not isinstance(value, expected):
            wanted = " or ".join(kind.__name__ for kind in (expected if isinstance(expected, tuple) else [expected]))
            raise self.fault(f"returned {type(value).__name__} from `{method}`, where {wanted} is expected")
        return value

    def array(self, value: Any, method: str, *, finite: bool = True, **axes: int | None) -> np.ndarray:
        """The value as read-only float32, if it has these axes. None stands for any length but 0.

        With `finite` off, values may be missing, but never infinite.
        """
        self.instance(value, np.ndarray, method)
        if value.dtype.kind not in "biuf":
            raise self.fault(f"returned an array of {value.dtype} from `{method}`, where numbers are expected")
        if value.ndim != len(axes) or any(
            length == 0 if wanted is None else length != wanted
            for length, wanted in zip(value.shape, axes.values(), strict=True)
        ):
            wanted_shape = " x ".join(f"{length} {axis}" if length else axis for axis, length in axes.items())
            raise self.fault(f"returned the shape {value.shape} from `{method}`, where {wanted_shape} is expected")
        with np.errstate(over="ignore"):
            array = frozen(value)
        # A NaN or an infinity shows in the extremes, which need no copy of a large array. fmin and fmax skip NaN.
        reducers = (np.minimum, np.maximum) if finite else (np.fmin, np.fmax)
        extremes = [reducer.reduce(array, axis=None, initial=0) for reducer in reducers]
        if not np.isfinite(extremes).all():
            raise self.fault(f"returned {'a missing or' if finite else 'an'} infinite value from `{method}`")
        return array

    def columns(self, value: Any, count: int, what: str) -> np.ndarray:
        with self.guarded():
            columns = np.asarray(value)
        if columns.ndim != 1 or columns.dtype.kind not in "iu" or not columns.size:
            raise self.fault(f"returned {what} that is not a list of column numbers")
        if columns.min() < 0 or columns.max() >= count or np.bincount(columns.astype(np.intp)).max() > 1:
            raise self.fault(f"returned {what} with a repeated column, or one outside 0 to {count - 1}")
        return columns.astype(np.intp)


class GuardedReader(Reader):
    """Another package's reader. It is asked about every file, so it must not be able to stop the other readers."""

    def __init__(self, reader: Reader) -> None:
        vars(self).update(name=reader.name, general=reader.general)
        self._reader = reader
        self._author = Author("reader", type(reader).__name__, type(reader).__module__.partition(".")[0])

    def recognises(self, file: DataFile) -> bool:
        try:
            with self._author.guarded():
                return bool(self._reader.recognises(file))
        except PluginFault as fault:
            logging.getLogger("annlang").warning("warning: %s It was passed over.", fault.message)
            return False

    def read(self, file: DataFile, options: ReadOptions) -> Table:
        with self._author.guarded():
            table = self._author.instance(self._reader.read(file, options), Table, "read")
        return replace(table, content=self._rows(table.content)) if isinstance(table.content, Iterator) else table

    def _rows(self, rows: Iterator[Any]) -> Iterator[Any]:
        """A generator's code runs only as the rows are used."""
        with self._author.guarded():
            for number, cells in rows:  # noqa: UP028  # unpacked, so that a row of the wrong shape fails here
                yield number, cells


def failure(error: BaseException, package: str) -> str:
    """An exception as one phrase, with the last line of the package's own code that it passed through."""
    frames = traceback.walk_tb(error.__traceback__)
    places = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in frames
        if frame.f_globals.get("__name__", "").partition(".")[0] == package
    ]
    what = ": ".join(filter(None, [type(error).__name__, str(error).strip().rstrip(".")]))
    return what + (places[-1] if places else "")


def frozen(matrix: np.ndarray) -> np.ndarray:
    """A read-only float32 view, or a copy where the type or the layout differs."""
    return read_only(np.ascontiguousarray(matrix, dtype=np.float32))


def read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
