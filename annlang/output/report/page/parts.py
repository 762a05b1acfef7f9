"""What a page is made of. In any text, `backticks` mark the study's words."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from annlang.output.report.drawing.gallery import Drawings

_LONGEST_CELL = 200
CellKind = Literal["figure", "text", "id", "call", "class"]  # an id is never broken, and a class gets its colour


@dataclass(frozen=True)
class Cell:
    text: str
    value: float | None = None  # what a figure sorts by


@dataclass(frozen=True)
class PageColumn:
    heading: str
    kind: CellKind
    cells: list[Cell]


@dataclass(frozen=True)
class PageTable:
    name: str
    caption: str
    columns: list[PageColumn]

    @property
    def filled(self) -> list[PageColumn]:
        return [column for column in self.columns if any(cell.text for cell in column.cells)]


@dataclass(frozen=True)
class Answer:
    question: str
    short: str
    long: str
    warns: bool = False


@dataclass(frozen=True)
class Section:
    """Its parts stand in this order. One with nothing to show is left out."""

    heading: str
    paragraphs: Sequence[str] = ()
    verbatim: str = ""
    tables: Sequence[PageTable | None] = ()
    drawings: Drawings = field(default_factory=dict)
    facts: Mapping[str, Sequence[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Page:
    kind: str
    title: str
    task: str
    class_sizes: Mapping[str, int]
    colour_of: Mapping[str, str]  # for the cells of the kind "class"
    answers: Sequence[Answer]
    notes: Sequence[str]
    sections: Sequence[Section]


def text_column(heading: str, values: Iterable[object], kind: CellKind = "text") -> PageColumn:
    texts = ("" if value is None else str(value) for value in values)
    cells = [Cell(text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…") for text in texts]
    return PageColumn(heading, kind, cells)


def figure_column(heading: str, values: Iterable[Any], written: Callable[[Any], str] = "{:,}".format) -> PageColumn:
    cells = [Cell("") if pd.isna(value) else Cell(written(value), float(f"{value:.6g}")) for value in values]
    return PageColumn(heading, "figure", cells)
