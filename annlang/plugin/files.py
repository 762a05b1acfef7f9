"""A file as a reader sees it: unpacked, decoded and within the limits on size."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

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


class Decoded(NamedTuple):
    text: str
    encoding: str


def decoded(content: bytes) -> Decoded | None:
    """The bytes as text in UTF-8, UTF-16, Windows-1252 or Latin-1, or None if they are not text."""
    from charset_normalizer import from_bytes

    # Columns of numbers and ids look like noise to the library, so none of these is rejected as too noisy.
    readings = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252", "latin_1"], threshold=float("inf"))
    # Bytes that pair up into characters do not do so by chance; `best` would read a short "Müller" as "MÃ¼ller".
    best = max(readings, key=lambda found: (found.multi_byte_usage, found.encoding != "latin_1"), default=None)
    return None if best is None or "\0" in str(best) else Decoded(str(best).lstrip("\ufeff"), best.encoding)


def _whole_lines(block: bytes) -> bytes:
    """A block without the line that it cuts, so that no character is cut. UTF-16 has two bytes to a line end."""
    end = block.rfind(b"\n") + 1 or block.rfind(b"\r") + 1
    return block[: end + end % 2 * block.startswith(b"\xff\xfe")] if end and len(block) == _BLOCK else block


class DataFile:
    """A file that may be compressed with gzip, bzip2, xz or Zstandard, whatever its name says."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as stream:
            self.head = stream.read(_BLOCK)  # the first unpacked bytes, to recognise a format by

    @cached_property
    def opening(self) -> str:
        """The head as text, or "" if this is not a text file."""
        return self._head_decoded.text.lstrip() if self._head_decoded else ""

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line without its line end, numbered from 1."""
        telling = self._scan()
        found = decoded(_whole_lines(telling)) if telling and self.head.isascii() else self._head_decoded
        with (
            self._opened() as stream,
            io.TextIOWrapper(stream, found.encoding if found else "utf_8", "replace") as text,
        ):
            for number, line in enumerate(text, 1):
                yield number, line.strip("\ufeff\n")

    def binary(self) -> IO[bytes]:
        """All the unpacked bytes, as a file that can seek."""
        self._scan(text=False)
        with self._opened() as stream:
            return io.BytesIO(stream.read())

    @cached_property
    def _head_decoded(self) -> Decoded | None:
        return decoded(_whole_lines(self.head))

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

    def _scan(self, text: bool = True) -> bytes:
        """Check the limits, many times quicker than reading would. Returns the first block that is not ASCII."""
        size, lines, unbroken = self.path.stat().st_size, 0, 0
        line_end = b"\n" if b"\n" in self.head else b"\r"
        last_whole_line = self.head.rsplit(line_end, 2)[-2:][0]
        columns = max(map(last_whole_line.count, (b"\t", b",", b";")))
        with self._opened() as stream:
            unpacked, telling = 0, b""
            while block := stream.read(_BLOCK):
                unpacked += len(block)
                telling = telling or (b"" if block.isascii() else block)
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
        return telling
