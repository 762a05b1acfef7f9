"""Errors are data: what went wrong, where, and the cure."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches


@dataclass(frozen=True)
class Span:
    """A stretch of one line of a study. Lines and columns count from 1, and `end` is one past the last column."""

    source: str
    line: int
    start: int
    end: int
    text: str  # the whole line


class Mistake(Exception):
    """A fault in the study, the data or the call. The commands show it without a traceback and exit with 2."""

    def __init__(self, message: str, hint: str = "", span: Span | None = None) -> None:
        super().__init__(message, hint, span)
        self.message = message
        self.hint = hint
        self.span = span

    def at(self, span: Span | None) -> "Mistake":
        """The same mistake, placed in the study unless it has a place already."""
        return self if self.span or not span else type(self)(self.message, self.hint, span)

    def __str__(self) -> str:
        place = f"{self.span.source}:{self.span.line}:{self.span.start}: " if self.span else ""
        return f"{place}{self.message} {self.hint}".rstrip()


@contextmanager
def placed(span: Span | None) -> Iterator[None]:
    """A Mistake in the block is shown at this place in the study."""
    try:
        yield
    except Mistake as mistake:
        raise mistake.at(span) from mistake.__cause__


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A hint that names the nearest known spelling, or "" where none is near."""
    spellings = {name.casefold(): name for name in known}
    nearest = get_close_matches(typed.casefold(), spellings, n=1)
    return f"Did you mean `{spellings[nearest[0]]}`?" if nearest else ""


def listing(names: Sequence[object], most: int = 8) -> str:
    """Names for a message: "a, b, c and 40 more"."""
    shown = ", ".join(map(str, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 gene", "2,308 genes"."""
    plural = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{plural}"
