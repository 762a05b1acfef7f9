"""Calls into plugins, with their faults named."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from annlang.plugin import Mistake, Word

_HINT = "This is a fault in the plugin, not in your study; its author can find it with `annlang.testing.check_word`."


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
        return PluginFault(f"`{self.word}`, from the plugin {self.package}, {what}.", _HINT)

    @contextmanager
    def answering(self) -> Iterator[None]:
        try:
            yield
        except (Mistake, MemoryError):
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            frame = next((frame for frame in reversed(frames) if self.package in frame.filename), frames[-1])
            place = f"{Path(frame.filename).name}, line {frame.lineno}"
            raise self.fault(f"failed with {type(error).__name__}: {str(error).rstrip('.')} ({place})") from error

    def instance(self, value: Any, expected: Any, method: str) -> Any:
        if not isinstance(value, expected):
            wanted = " or ".join(kind.__name__ for kind in (expected if isinstance(expected, tuple) else [expected]))
            raise self.fault(f"returned {type(value).__name__} from `{method}`, where {wanted} is expected")
        return value

    def array(self, value: Any, method: str, *, finite: bool = True, **axes: int | None) -> np.ndarray:
        """The value as read-only float32, if it has these axes. None stands for any length but 0."""
        self.instance(value, np.ndarray, method)
        if value.ndim != len(axes) or any(
            length == 0 if wanted is None else length != wanted
            for length, wanted in zip(value.shape, axes.values(), strict=True)
        ):
            wanted_shape = " x ".join(f"{length} {axis}" if length else axis for axis, length in axes.items())
            raise self.fault(f"returned the shape {value.shape} from `{method}`, where {wanted_shape} is expected")
        array = frozen(value)
        # A NaN or an infinity shows in the extremes, which need no copy of a large array.
        if finite and array.size and not np.isfinite([array.min(), array.max()]).all():
            raise self.fault(f"returned a missing or infinite value from `{method}`")
        return array

    def columns(self, value: Any, count: int, what: str) -> np.ndarray:
        columns = np.asarray(value)
        if columns.ndim != 1 or columns.dtype.kind not in "iu" or not columns.size:
            raise self.fault(f"returned {what} that is not a list of column numbers")
        if columns.min() < 0 or columns.max() >= count or np.bincount(columns.astype(np.intp)).max() > 1:
            raise self.fault(f"returned {what} with a repeated column, or one outside 0 to {count - 1}")
        return columns.astype(np.intp)


def frozen(matrix: np.ndarray) -> np.ndarray:
    """A read-only float32 view, or a copy where the type or the layout differs."""
    view = np.ascontiguousarray(matrix, dtype=np.float32).view()
    view.flags.writeable = False
    return view
