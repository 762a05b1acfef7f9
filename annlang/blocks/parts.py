"""The blocks of a report. In any text, `backticks` mark the study's own words."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from annlang.blocks.charts import Chart
from annlang.blocks.wording import Interval, interval_text


@dataclass(frozen=True)
class Answer:
    """A reader's question. The page's first screen has its short answer, and its text too while there is room."""

    question: str
    short: str
    text: str
    warns: bool = False


@dataclass(frozen=True)
class Note:
    """What a reader must know besides the answers. Notes are shown together, after them."""

    text: str


@dataclass(frozen=True)
class Method:
    """A sentence for a paper."""

    text: str


@dataclass(frozen=True)
class Heading:
    """It starts a section of the page. A section with nothing to show is left out."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    in_terminal: bool = False


@dataclass(frozen=True)
class Code:
    """Lines that are shown as they are, and kept on one printed page."""

    text: str


@dataclass(frozen=True)
class Facts:
    lines: Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Picture:
    name: str  # of its file
    make: Callable[[], Chart | None]  # called only if a page is written; None where there is nothing to draw
    on_page: bool = True  # False for one that would only repeat a short table: it is still saved


@dataclass(frozen=True)
class Cell:
    text: str = ""
    value: float | None = None  # of a number: what it sorts by, and what a CSV file holds
    interval: Interval | None = None
    unbroken: bool = False
    colour: str = ""  # of a swatch before it
    warns: bool = False
    link: str = ""


Row: TypeAlias = Mapping[str, Cell | str]  # by heading


def number(value: float | None, form: str = ",", interval: Interval | None = None) -> Cell:
    """As in "0.68 (0.61 to 0.75)". A missing value gives a blank cell."""
    if value is None or math.isnan(value):
        return Cell()
    bounds = f" ({interval_text(interval, form)})" if interval else ""
    return Cell(f"{value:{form}}{bounds}", float(value), interval)


def estimated(estimate: Any, form: str) -> Cell:
    """Of anything that has a `value` and an `interval`, or None."""
    return number(estimate.value, form, estimate.interval) if estimate else Cell()


def p_value(p: float | None) -> Cell:
    return Cell("<0.0001", p) if p is not None and p < 1e-4 else number(p, ".2g")


def identifier(text: str, link: str = "") -> Cell:
    return Cell(text, unbroken=True, link=link)


@dataclass(frozen=True, eq=False)
class Table:
    """One without rows is left out, and so is a column of blanks."""

    name: str
    caption: str
    rows: Iterable[Row]  # a generator puts off the work until the table is shown
    terminal_rows: int = 0  # how many of them the terminal shows
    page_only: Sequence[str] = ()  # headings that the terminal has no room for
    saved: bool = False  # it is also written to tables/NAME.csv
    on_page: bool = True
    sortable: bool = True  # on the page, if it has more than a few rows

    @cached_property
    def columns(self) -> dict[str, list[Cell]]:
        rows = list(self.rows)
        headings = dict.fromkeys(heading for row in rows for heading in row)
        columns = {heading: [_as_cell(row.get(heading, "")) for row in rows] for heading in headings}
        return {heading: cells for heading, cells in columns.items() if any(cell.text for cell in cells)}

    @property
    def length(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @cached_property
    def numeric(self) -> set[str]:
        return {heading for heading, cells in self.columns.items() if any(cell.value is not None for cell in cells)}


def _as_cell(content: Cell | str) -> Cell:
    return content if isinstance(content, Cell) else Cell(content)


Block: TypeAlias = Answer | Note | Method | Heading | Paragraph | Code | Facts | Picture | Table


@dataclass(frozen=True)
class Report:
    kind: str  # as in "external validation"
    title: str
    opening: str
    blocks: Sequence[Block]
    legend: Sequence[Cell] = field(default_factory=list)  # under the opening, such as the classes with their colours

    @property
    def answers(self) -> list[Answer]:
        return [block for block in self.blocks if isinstance(block, Answer)]

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(block.text for block in self.blocks if isinstance(block, Note)))

    @property
    def methods(self) -> str:
        return methods_text(self.blocks)


def methods_text(blocks: Iterable[Block]) -> str:
    """A paragraph for each section."""
    paragraphs: list[list[str]] = [[]]
    for block in blocks:
        if isinstance(block, Heading):
            paragraphs.append([])
        elif isinstance(block, Method):
            paragraphs[-1].append(block.text)
    return "\n\n".join(" ".join(texts) for texts in paragraphs if texts).replace("`", '"')
