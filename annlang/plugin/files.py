"""A file as a reader sees it: unpacked, decoded and within the limits on size."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from annlang.plugin.errors import Mistake

MOST_BYTES = 4_000_000_000  # after unpacking
MOST_LINES = 5_000_000
MOST_LINE_BYTES = 32_000_000
MOST_VALUES = 500_000_000

_FIRST_BLOCK, _BLOCK = 1 << 14, 1 << 20
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1251", "gb18030", "cp932", "euc_kr")
_SMALLER = "Keep only the samples and genes of the study."


def check_size(place: str, rows: int, columns: int) -> None:
    """Refuse a table that is too large, before memory is taken for it."""
    if rows * columns > MOST_VALUES:
        raise Mistake(f"{place} holds more than {MOST_VALUES:,} values, which is the limit.", _SMALLER)


class Decoded(NamedTuple):
    text: str
    encoding: str


def decoded(content: bytes) -> Decoded | None:
    """The bytes as text, or None if they are not text."""
    from chardet import detect

    encoding = detect(content, max_bytes=_BLOCK, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    text = content.decode(encoding, "replace")
    return None if "\0" in text else Decoded(text.lstrip("\ufeff"), encoding)


class Lines(Iterator[tuple[int, str]]):
    """Numbered lines. A parser may take those that remain as blocks of text, which is far quicker."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self._blocks, self._number = blocks, 0
        self._waiting: list[str] = []  # the rest of the current block, backwards

    def __next__(self) -> tuple[int, str]:
        self._waiting = self._waiting or next(self._blocks).split("\n")[::-1]
        self._number += 1
        return self._number, self._waiting.pop()

    def remaining(self) -> Iterator[tuple[range, str]]:
        """Each block with the numbers of its lines."""
        for text in chain(["\n".join(self._waiting[::-1])] if self._waiting else [], self._blocks):
            start, self._number = self._number + 1, self._number + 1 + text.count("\n")
            yield range(start, self._number + 1), text
        self._waiting = []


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
        return Lines(self._blocks_of_lines())

    @property
    def remarks(self) -> list[str]:
        """An encoding other than Unicode can only be guessed, so it is named."""
        if not self.opening or self._encoding.lower().startswith(("ascii", "utf")):
            return []
        return [f"{self.path} is read as {self._encoding}. If its letters look wrong, save it as UTF-8."]

    def binary(self) -> IO[bytes]:
        """All the unpacked bytes, as a file that can seek."""
        self._scan(text=False)
        with self._opened() as stream:
            return io.BytesIO(stream.read())

    @cached_property
    def _head_decoded(self) -> Decoded | None:
        return decoded(self.head)

    @property
    def _encoding(self) -> str:
        return self._head_decoded.encoding.replace("ascii", "utf-8") if self._head_decoded else "utf-8"

    def _blocks_of_lines(self) -> Iterator[str]:
        """The limits are checked after the first small block, which is all that is needed to recognise a table."""
        with self._opened() as stream, io.TextIOWrapper(stream, self._encoding, "replace") as text:
            size = _FIRST_BLOCK
            while block := text.read(size):
                block += text.readline(MOST_LINE_BYTES)
                if not block.endswith("\n"):
                    self._scan()
                yield block.replace("\ufeff", "").removesuffix("\n")
                if size == _FIRST_BLOCK:
                    self._scan()
                size = _BLOCK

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

    def _scan(self, text: bool = True) -> None:
        """Check the limits, many times quicker than reading would."""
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
