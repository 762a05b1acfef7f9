"""Charts as data: what to draw, but not where. Lengths are in points."""

import colorsys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from annlang.plugin import Floats

WIDE, MEDIUM, NARROW = 518, 330, 252  # the first and last are a journal's double and single column
INK, GREY, FAINT, ACCENT, ALARM = "#1f2328", "#767c85", "#e3e6ea", "#1d4e89", "#a32a00"
SHAPES = ("circle", "square", "up", "diamond", "down", "left", "right")

_OKABE_ITO = ("#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9")
_PETROFF = (
    *("#3f90da", "#ffa90e", "#bd1f01", "#94a4a2", "#832db6"),
    *("#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd"),
)
_TOL = ("#332288", "#44aa99", "#ddaa33", "#aa4499", "#117733", "#ee8899")


def class_colours(names: Sequence[str]) -> dict[str, str]:
    """Colour-blind readers can tell up to ten apart. Black is left for outsiders."""
    for palette in (_OKABE_ITO, _PETROFF):
        if len(names) <= len(palette):
            return dict(zip(names, palette, strict=False))
    hues = (colorsys.hls_to_rgb(0.85 * place / len(names), 0.45, 0.7) for place in range(len(names)))
    return {name: "#" + bytes(round(255 * part) for part in rgb).hex() for name, rgb in zip(names, hues, strict=True)}


def cohort_colours(names: Sequence[str]) -> dict[str, str]:
    """Unlike those of classes, as far as there are enough."""
    return dict(zip(names, _TOL, strict=False)) if len(names) <= len(_TOL) else class_colours(names)


@dataclass(frozen=True)
class Style:
    """Markers if it has a shape, and a line if it has a width."""

    colour: str = ACCENT
    shape: str = ""  # one of SHAPES, "cross", "tick", "ring", or "bar", whose size is in the units of x
    size: float = 4.5
    hollow: bool = False
    width: float = 0
    dashes: tuple[float, ...] = ()
    opacity: float = 1


def dots(colour: str = ACCENT, shape: str = "circle", size: float = 4.5, *, hollow: bool = False) -> Style:
    return Style(colour, shape, size, hollow)


def line(colour: str = ACCENT, width: float = 1.2, dashes: tuple[float, ...] = ()) -> Style:
    return Style(colour, width=width, dashes=dashes)


def dot_size(points: int) -> float:
    return float(np.clip(55 / np.sqrt(max(points, 1)), 2.2, 5))


DASHED = line(INK, 0.7, (4, 2.5))
JOINED_DOTS = Style(ACCENT, "circle", 6, width=1)


@dataclass(frozen=True, eq=False)
class Series:
    """NaN breaks a line. A value beyond an axis, infinity included, is drawn at its end."""

    x: ArrayLike
    y: ArrayLike
    style: Style
    label: str = ""  # for the legend


DIAGONAL = Series([0, 1], [0, 1], line(GREY, 0.7, (4, 2.5)))


def across(y: float, label: str = "", style: Style = DASHED) -> Series:
    return Series([-np.inf, np.inf], [y, y], style, label)


def upright(x: float, label: str = "", style: Style = DASHED) -> Series:
    return Series([x, x], [-np.inf, np.inf], style, label)


def strokes(x: ArrayLike, y: ArrayLike, style: Style, label: str = "") -> Series:
    """A line for each row of `x` and `y`, such as the two ends of each of several intervals."""
    xs, ys = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
    gaps = np.full((len(xs), 1), np.nan)
    return Series(np.hstack([xs, gaps]).ravel(), np.hstack([ys, gaps]).ravel(), style, label)


def with_whiskers(x: ArrayLike, y: ArrayLike, intervals: ArrayLike, style: Style, label: str = "") -> list[Series]:
    """Points, each with the interval of its y."""
    return [strokes(np.c_[x], intervals, line(style.colour, 0.7)), Series(x, y, style, label)]


def steps(x: ArrayLike, y: ArrayLike, style: Style, label: str = "") -> Series:
    """Each y holds from its x until the next."""
    return Series(np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1], style, label)


@dataclass(frozen=True)
class Axis:
    """One with neither a label nor names is not drawn."""

    label: str = ""
    limits: tuple[float, float] | None = None  # by default, those of the series
    percent: bool = False
    log: bool = False
    whole: bool = False  # it counts, so its ticks are whole numbers
    ticks: Sequence[float] = ()
    names: Sequence[str] = ()  # of the places 0, 1, 2 and so on, which run from the left or from the top


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)  # texts to the right of y's names, by heading
    strips: Mapping[str, Sequence[str]] = field(default_factory=dict)  # under x: a colour for each of its names
    at_risk: Mapping[str, Floats] = field(default_factory=dict)  # under x: how many of these times reach each tick
    labels: Sequence[tuple[float, float, str]] = ()  # beside points, where there is room


Keys: TypeAlias = Mapping[str, Style]  # a legend


def swatches(colours: Mapping[str, str]) -> dict[str, Style]:
    return {name: dots(colour, "square", 6) for name, colour in colours.items()}


@dataclass(frozen=True, eq=False)
class Plot:
    title: str
    caption: str
    panels: Sequence[Panel]
    height: float | None = None  # of a panel, or of each of its rows where y has names; by default it is square
    width: float | None = None  # by default NARROW for one panel, and WIDE for more
    keys: Keys = field(default_factory=dict)  # besides those of the series


@dataclass(frozen=True)
class ForestRow:
    name: str
    value: float | None
    interval: tuple[float, float] | None
    texts: Mapping[str, str]  # to its right, by heading
    reference: float | None = None  # what means no effect, or guessing
    warns: bool = False


def forest(axis: Axis, rows: Sequence[ForestRow], reference_label: str = "", warning_label: str = "") -> Panel:
    """Estimates with their intervals, one to a row."""
    series = []
    for place, row in enumerate(rows):
        if row.value is None:
            continue
        colour, label = (ALARM, warning_label) if row.warns else (ACCENT, "With 95% interval")
        if row.reference is not None:
            series.append(Series([row.reference] * 2, [place - 0.5, place + 0.5], DASHED, reference_label))
        if row.interval:
            series.append(Series(row.interval, [place, place], line(colour, 1)))
        series.append(Series([row.value], [place], replace(JOINED_DOTS, colour=colour), label))
    headings = dict.fromkeys(heading for row in rows for heading in row.texts)
    columns = {heading: [row.texts.get(heading, "") for row in rows] for heading in headings}
    return Panel("", axis, Axis(names=[row.name for row in rows]), series, columns)


@dataclass(frozen=True, eq=False)
class HeatMap:
    title: str
    caption: str
    values: Floats  # rows x columns, from 0 to 1; NaN is missing
    shades: Sequence[str]  # the colours of evenly spaced values
    scale: tuple[str, Sequence[str]]  # what the colours mean, and the labels along their bar
    row_texts: Mapping[str, Sequence[str]]  # to the right, by heading
    column_names: Sequence[str]
    column_strips: Mapping[str, Sequence[str]]  # colours, by label
    keys: Keys
    row_strip: tuple[str, Sequence[str]] | None = None
    # Dendrograms, as merges x 4 corners: places along the leaves from 0 to 1, and heights.
    row_tree: tuple[Floats, Floats] | None = None
    column_tree: tuple[Floats, Floats] | None = None


@dataclass(frozen=True, eq=False)
class Confusion:
    title: str
    caption: str
    colours: Mapping[str, str]  # by class
    counts: Mapping[str, Floats]  # truth x call, by the title of each panel


@dataclass(frozen=True)
class Box:
    heading: str
    lines: Sequence[str] = ()
    kind: Literal["plain", "step", "result"] = "plain"  # consecutive steps stand in one frame
    left: Sequence["Box"] = ()  # a chain of boxes that branches off to this side
    right: Sequence["Box"] = ()


@dataclass(frozen=True)
class Flow:
    """Boxes from top to bottom, joined by arrows."""

    title: str
    caption: str
    boxes: Sequence[Box]
    frame: str = ""  # the heading of the steps' frame


Chart: TypeAlias = Plot | HeatMap | Confusion | Flow
