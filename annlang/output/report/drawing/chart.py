"""A figure laid out in inches from its top left corner. matplotlib's own layout would add half to each one's time."""

import io
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import Colormap, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, MaxNLocator
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox
from PIL import Image

from annlang.output.report.drawing.artists import ColourGrid, plain_ticks
from annlang.output.report.drawing.style import (
    ACCENT,
    GREY,
    INK,
    NARROW,
    SIZE,
    SMALL,
    WIDE,
    families_for,
    fitted,
    width_of,
)
from annlang.plugin import Floats

Style = dict[str, Any]  # the properties of a line or marker
Key = tuple[str, Style]  # a legend's entry
MARGIN = 0.08
UNDER_AXIS = 0.36  # for tick labels and the axis label
DASHED: Style = {"color": INK, "linewidth": 0.7, "linestyle": (0, (4, 2.5))}
GUIDE: Style = DASHED | {"color": GREY}
_DPI = 300
_KEY_PITCH = 0.15
_MOST_VECTOR_POINTS = 2000  # more go into the SVG as a picture
_EQUAL_INK = dict.fromkeys("^v<>PX", 1.25) | {"D": 0.9}


class Chart:
    def __init__(self, title: str, width: float = WIDE) -> None:
        self.title, self.caption, self.width = title, "", width
        self.bottom = MARGIN  # of all that is placed so far
        self.figure = Figure(dpi=_DPI)
        self._flip = Affine2D()
        self.transform = self._flip + self.figure.dpi_scale_trans
        self._boxes: dict[Axes, tuple[float, float, float, float]] = {}

    @property
    def inches(self) -> tuple[float, float]:
        return self.width, round(self.bottom + MARGIN, 2)

    def axes(self, left: float, top: float, width: float, height: float, x: str = "", y: str = "") -> Axes:
        """An axis with no label is hidden."""
        axes = self.figure.add_axes((0, 0, 1, 1), facecolor="none")
        self._boxes[axes] = left, top, width, height
        for axis, label, side in ((axes.xaxis, x, "bottom"), (axes.yaxis, y, "left")):
            axis.set_visible(False)  # `laid_out` draws its ticks and label
            axes.spines[side].set_visible(bool(label))
            axis.set_label_text(label)
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
            axis.set_major_formatter(_number)
        self.bottom = max(self.bottom, top + height + (UNDER_AXIS if x else 0))
        return axes

    def grid(
        self, titles: Sequence[str], height: float, x: str, y: str, columns: int = 3, width: float = 0
    ) -> list[Axes]:
        """Lettered panels under what is placed so far."""
        columns = min(columns, len(titles))
        pitch, start, panels = (self.width - MARGIN) / columns, self.bottom, []
        for position, title in enumerate(titles):
            row, column = divmod(position, columns)
            left, top = column * pitch + 0.58, start + 0.24 + row * (height + UNDER_AXIS + 0.36)
            self.heading(left, top, title, pitch - 0.62, position if len(titles) > 1 else None)
            panels.append(self.axes(left, top, width or pitch - 0.74, height, x, y))
        return panels

    def heading(self, left: float, top: float, title: str, width: float, position: int | None) -> None:
        """Over a panel, with the letter of its position."""
        if position is not None:
            self.text(left - 0.4, top - 0.13, chr(ord("a") + position), size=9, weight="bold")
        self.text(left, top - 0.13, fitted(title, width))

    def text(self, x: float, y: float, text: str, size: float = SIZE, **style: Any) -> None:
        """Centred on `y`, by its baseline: a browser places that the same in any font."""
        self._write(x, y + 0.35 * size / 72, text, size=size, **style)

    def upright(self, x: float, y: float, text: str, size: float, **style: Any) -> None:
        """Read upwards, ending at `y`."""
        style = {"ha": "right", "rotation": 90, "rotation_mode": "anchor"} | style
        self._write(x + 0.35 * size / 72, y, text, size=size, **style)
        if style["ha"] == "right":
            self.bottom = max(self.bottom, y + width_of(text, size))

    def _write(self, x: float, y: float, text: str, **style: Any) -> None:
        if text:
            self.figure.text(x, y, text, family=families_for(text), transform=self.transform, **style)

    def line(self, x: Any, y: Any, **style: Any) -> None:
        self.figure.add_artist(Line2D(x, y, transform=self.transform, **style))

    def cells(self, left: float, top: float, width: float, height: float, colours: np.ndarray) -> None:
        """Rows x columns x RGBA, as bytes."""
        box = TransformedBbox(Bbox.from_bounds(left, top, width, height), self.transform)
        self.figure.add_artist(ColourGrid(box, colours))
        self.bottom = max(self.bottom, top + height)

    def strip(self, left: float, top: float, width: float, height: float, colours: Sequence[str]) -> None:
        """One cell for each colour, along the longer side."""
        kinds, places = np.unique(colours, return_inverse=True)
        cells = (to_rgba_array(kinds) * 255).round().astype(np.uint8)[places]
        self.cells(left, top, width, height, cells[None] if width > height else cells[:, None])

    def scale(self, left: float, colours: Colormap, ticks: Sequence[str], label: str) -> None:
        """A colour bar under what is placed so far."""
        top, width = self.bottom + 0.12, 1.1
        self.cells(left, top, width, 0.07, colours(np.linspace(0, 1, 100), bytes=True)[None])
        for x, tick in zip(np.linspace(left, left + width, len(ticks)), ticks, strict=True):
            self.text(x, top + 0.15, tick, SMALL, ha="center")
        self.text(left + width + 0.12, top + 0.035, label)
        self.bottom = top + 0.2

    def legend(self, keys: Iterable[Key], left: float = 0.58) -> None:
        """Rows of entries under what is placed so far."""
        keys = list(keys)
        size, longest = (SIZE, 2.2) if len(keys) <= 12 else (SMALL, 1.0)
        x, y = left, self.bottom + 0.12
        for name, style in keys:
            text, mark = fitted(name, longest, size), 0.08 if style.get("linestyle") == "none" else 0.2
            if x > left and x + mark + 0.05 + width_of(text, size) > self.width - MARGIN:
                x, y = left, y + _KEY_PITCH
            self.line([x, x + mark / 2, x + mark], [y] * 3, markevery=[1], **style)
            self.text(x + mark + 0.05, y, text, size)
            x += mark + width_of(text, size) + 0.21
        self.bottom = y + 0.04

    @cached_property
    def laid_out(self) -> Figure:
        """Nothing may be placed after this."""
        across, down = self.inches
        self.figure.set_size_inches(across, down)
        self._flip.scale(1, -1).translate(0, down)
        for axes, (left, top, width, height) in self._boxes.items():
            axes.set_position((left / across, 1 - (top + height) / down, width / across, height / down))
            for artist in plain_ticks(axes, self.figure.dpi_scale_trans):
                self.figure.add_artist(artist)
            self.text(left + width / 2, top + height + 0.26, axes.get_xlabel(), ha="center")
            self.upright(left - 0.44, top + height / 2, axes.get_ylabel(), SIZE, ha="center")
            points = [line for line in axes.lines if line.get_linestyle() == "None"]
            crowded = sum(np.size(line.get_xdata()) for line in points) > _MOST_VECTOR_POINTS
            for line in points:
                line.set_rasterized(crowded)
        return self.figure

    def svg(self) -> bytes:
        content = io.BytesIO()
        self.laid_out.savefig(content, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
        return content.getvalue()

    def pixels(self) -> np.ndarray:
        canvas = FigureCanvasAgg(self.laid_out)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())


def squares(title: str, titles: Sequence[str], x: str, y: str) -> tuple[Chart, list[Axes]]:
    """A chart of square panels."""
    chart, columns = Chart(title, WIDE if len(titles) > 1 else NARROW), 2 if len(titles) in (2, 4) else 3
    side = min(2.4, (chart.width - MARGIN) / min(columns, len(titles)) - 0.74)
    return chart, chart.grid(titles, side, x, y, columns, side)


def save_png(pixels: np.ndarray, path: Path) -> None:
    """Some journals refuse an alpha channel, which `savefig` always writes."""
    Image.fromarray(pixels).convert("RGB").save(path, dpi=(_DPI, _DPI), compress_level=2)


def dots(colour: str, marker: str = "o", *, hollow: bool = False, size: float = 4.5) -> Style:
    face, edge = ("white", colour) if hollow else (colour, "white")
    return {
        "linestyle": "none",
        "marker": marker,
        "markersize": size * _EQUAL_INK.get(marker, 1) * (0.85 if hollow else 1),
        "markerfacecolor": face,
        "markeredgecolor": edge,
        "markeredgewidth": 0.8 if hollow else 0.3,
    }


JOINED_DOTS: Style = dots(ACCENT, size=6) | {"linestyle": "-", "color": ACCENT}


def dot_size(points: int) -> float:
    return float(np.clip(55 / np.sqrt(points), 2.2, 5))


def log_counts(axes: Axes, counts: Floats, apart: float) -> None:
    """A log scale along x, with ticks at those of the ascending counts that stand this share of the axis apart."""
    ticks = [counts[0]]
    for count in counts[1:]:
        if np.log(count / ticks[-1]) > np.log(counts[-1] / counts[0]) * apart:
            ticks.append(count)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(FixedLocator(ticks))
    axes.xaxis.set_major_formatter(_number)


def whiskers(places: Any, lows: Any, highs: Any) -> tuple[Floats, Floats]:
    """Intervals as one line: where each stands, and its ends."""
    places, lows, highs = np.broadcast_arrays(places, lows, highs)
    return joined(np.column_stack([places, places])), joined(np.column_stack([lows, highs]))


def _number(value: float, _: float) -> str:
    return f"{round(value, 12) + 0:,g}".replace("-", "\N{MINUS SIGN}")


def in_percent(axis: Any) -> None:
    axis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):g}%")


def joined(lines: np.ndarray) -> Floats:
    """Rows of coordinates as one, with gaps between: one line draws much faster than many."""
    return np.column_stack([lines, np.full(len(lines), np.nan)]).ravel()
