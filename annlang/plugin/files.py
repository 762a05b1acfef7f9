"""A file as a reader sees it: unpacked, decoded and within the limits on size."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np

from annlang.plugin.errors import Mistake

MOST_BYTES = 4_000_000_000  # after unpacking
MOST_LINES = 5_000_000
MOST_LINE_BYTES = 32_000_000
MOST_VALUES = 500_000_000

_BLOCK = 1 << 20
_SMALLER = "Keep only the samples and genes of the study."


def check_size(place: str, rows: int, columns: int) -> None:
    """Refuse a table that is too large, before memory is taken for it."""
    if rows * columns > MOST_VALUES:
        raise Mistake(f"{place} holds more than {MOST_VALUES:,} values, which is the limit.", _SMALLER)


class DataFile:
    """A file that may be compressed with gzip, bzip2, xz or Zstandard, whatever its name says."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as stream:
            self.head = stream.read(_BLOCK)  # the first unpacked bytes, to recognise a format by

    @cached_property
    def opening(self) -> str:
        """The head as text, or "" if this is not a text file."""
        text = self.head.decode(self._encoding, "replace").lstrip("\ufeff") if self._encoding else ""
        return "" if "\0" in text else text.lstrip()

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line without its line end, numbered from 1."""
        self._check_limits()
        with self._opened() as stream, io.TextIOWrapper(stream, self._encoding, "replace") as text:
            for number, line in enumerate(text, 1):
                yield number, line.strip("\ufeff\n")

    def binary(self) -> IO[bytes]:
        """All the unpacked bytes, as a file that can seek."""
        self._check_limits(text=False)
        with self._opened() as stream:
            return io.BytesIO(stream.read())

    @cached_property
    def _encoding(self) -> str | None:
        from charset_normalizer import from_bytes

        end = self.head.rfind(b"\n") + 1 if len(self.head) == _BLOCK else 0
        whole_lines = self.head[: end + end % 2] or self.head  # an even length, so that UTF-16 is whole too
        # Columns of numbers and ids look like noise to the library, so none of these is rejected as too noisy.
        best = from_bytes(whole_lines, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=float("inf")).best()
        return best.encoding if best else None

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        from xopen import xopen

        if not self.path.is_file():
            problem = f"{self.path} is a folder." if self.path.is_dir() else f"There is no file {self.path}."
            raise Mistake(problem, "Give the path of the data file.")
        try:
            # Opened by number, so that xopen goes by the content and not by the name.
            flags = os.O_RDONLY | getattr(os, "O_BINARY", 0)
            with os.fdopen(os.open(self.path, flags), "rb", _BLOCK) as raw, xopen(raw, "rb", threads=0) as stream:
                yield stream
        except PermissionError as error:
            raise Mistake(f"{self.path} may not be read.", "Check its permissions, or close it in Excel.") from error
        except (Mistake, MemoryError):
            raise
        except Exception as error:  # each decompressor has errors of its own
            message = f"{self.path} is damaged or cut short ({str(error).rstrip('.')})."
            raise Mistake(message, "Download or copy it again.") from error

    def _check_limits(self, text: bool = True) -> None:
        """Unpack without keeping anything: that is many times quicker than reading, so a refusal comes early."""
        size, lines, unbroken = self.path.stat().st_size, 0, 0
        line_end = b"\n" if b"\n" in self.head else b"\r"
        last_whole_line = self.head.rsplit(line_end, 2)[-2:][0]
        columns = max(map(last_whole_line.count, (b"\t", b",", b";")))
        with self._opened() as stream:
            unpacked = 0
            while block := stream.read(_BLOCK):
                unpacked += len(block)
                ends = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(line_end))) if text else 0
                lines += ends
                unbroken = unbroken + len(block) if text and not ends else 0
                check_size(str(self.path), lines, columns)
                for amount, limit, name in (
                    (max(size, unpacked), MOST_BYTES, "bytes"),
                    (lines, MOST_LINES, "lines"),
                    (unbroken, MOST_LINE_BYTES, "bytes in one line"),
                ):
                    if amount > limit:
                        raise Mistake(f"{self.path} has more than {limit:,} {name}, which is the limit.", _SMALLER)
