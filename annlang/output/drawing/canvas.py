"""An SVG drawing, in points from its top left corner. It grows downwards as things are placed."""

import base64
import io
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from numpy.typing import ArrayLike

from annlang.blocks.charts import INK, Keys, Style
from annlang.output.console import printable

MARGIN = 6
SIZE, SMALL, SMALLEST = 7.0, 6.0, 5.0  # of type
_FONTS = "Arial, 'Liberation Sans', Helvetica, Arimo, 'DejaVu Sans', sans-serif"
# Widths in ems, as in the widest of these fonts. Most other characters are as wide as a digit.
_EMS = {0.32: " ',./:;IJ\\ijl|", 0.41: '!"()-[]frt', 0.56: "LYckszF?_", 0.83: "#&+<=>^w~", 1.0: "%@MWm…"}
_CORNERS = {
    "square": [(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
    "diamond": [(0, -1.25), (1.25, 0), (0, 1.25), (-1.25, 0)],
    "up": [(0, -1.25), (1.2, 1), (-1.2, 1)],
    "down": [(0, 1.25), (1.2, -1), (-1.2, -1)],
    "left": [(-1.25, 0), (1, 1.2), (1, -1.2)],
    "right": [(1.25, 0), (-1, 1.2), (-1, -1.2)],
}


class Canvas:
    def __init__(self, width: float, left: float = 0) -> None:
        self.width, self._left = width, left
        self.bottom: float = MARGIN  # of all that is placed so far
        self._root = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": _FONTS, "fill": INK})
        self._add("rect", x=left, width="100%", height="100%", fill="white")

    def svg(self) -> str:
        height = round(self.bottom + MARGIN)
        self._root.attrib |= {"width": f"{self.width}pt", "height": f"{height}pt"}
        self._root.set("viewBox", f"{self._left:g} 0 {self.width} {height}")
        return tostring(self._root, encoding="unicode")

    def reach(self, y: float) -> None:
        self.bottom = max(self.bottom, y)

    def text(self, x: float, y: float, text: str, size: float = SIZE, anchor: str = "start", **attributes: str) -> None:
        """Centred on `y` by its baseline, which every program places alike."""
        if text:
            label = self._add("text", x=x, y=y + 0.35 * size, font_size=size, text_anchor=anchor, **attributes)
            label.text = one_line(text)

    def upright(self, x: float, y: float, text: str, size: float = SIZE, anchor: str = "end", **more: str) -> None:
        """Read upwards."""
        self.text(x, y, text, size, anchor, transform=f"rotate(-90 {x:.1f} {y:.1f})", **more)
        if anchor == "end":
            self.reach(y + width_of(text, size))

    def names_under(self, left: float, top: float, width: float, names: Sequence[str]) -> None:
        """One under each column, if the columns are wide enough to read them."""
        if names and (size := size_for(width / len(names))):
            for place, name in enumerate(names):
                self.upright(left + (place + 0.5) * width / len(names), top, fitted(name, 72, size), size)

    def box(self, left: float, top: float, width: float, height: float, **attributes: object) -> None:
        self._add("rect", x=left, y=top, width=width, height=height, **attributes)
        self.reach(top + height)

    def draw(self, x: ArrayLike, y: ArrayLike, style: Style) -> None:
        """A line through the points, markers at them, or both."""
        points = np.column_stack(np.broadcast_arrays(x, y)).astype(float).round(1)
        if style.width:
            dashes = " ".join(map(str, style.dashes)) or "none"
            pen = {"stroke_width": style.width, "stroke_dasharray": dashes, "stroke_opacity": style.opacity}
            self._add("path", d=_polyline(points), fill="none", stroke=style.colour, stroke_linejoin="round", **pen)
        if style.shape:
            self._markers(np.unique(points[~np.isnan(points).any(axis=1)], axis=0), style)

    def _markers(self, points: np.ndarray, style: Style) -> None:
        if style.shape in ("cross", "tick", "ring"):
            paint = {"fill": "none", "stroke": style.colour, "stroke_width": 0.6}
        elif style.hollow:
            paint = {"fill": "white", "stroke": style.colour, "stroke_width": 0.8}
        else:
            paint = {"fill": style.colour, "stroke": "white", "stroke_width": 0.3}
        outline = _outline(style.shape, style.size / 2)
        self._add("path", d="".join(f"M{x:g} {y:g}{outline}" for x, y in points.tolist()), **paint)

    def cells(self, left: float, top: float, width: float, height: float, colours: np.ndarray) -> None:
        """`colours` is rows x columns x RGB, as bytes."""
        from PIL import Image

        # Some programs smooth a picture, which then must not be one pixel to a cell.
        for axis, count in enumerate(colours.shape[:2]):
            colours = colours.repeat(max(1, 300 // count) if count > 1 else 1, axis)
        Image.fromarray(colours).save(content := io.BytesIO(), "png", compress_level=3)
        address = f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"
        drawn = {"preserveAspectRatio": "none", "image_rendering": "optimizeSpeed", "href": address}
        self._add("image", x=left, y=top, width=width, height=height, **drawn)
        self.reach(top + height)

    def strip(self, left: float, top: float, width: float, height: float, colours: Sequence[str]) -> None:
        """One cell for each colour, along the longer side."""
        cells = as_rgb(colours)
        self.cells(left, top, width, height, cells[None] if width > height else cells[:, None])

    def heading(self, left: float, top: float, title: str, width: float, position: int | None) -> None:
        """Over a panel, with the letter of its position."""
        if position is not None:
            self.text(left - 28, top - 9, chr(ord("a") + position), 9, font_weight="bold")
        self.text(left, top - 9, fitted(title, width))

    def legend(self, keys: Keys, left: float) -> None:
        """Rows of entries under all that is placed so far."""
        size, longest = (SIZE, 170) if len(keys) <= 12 else (SMALL, 72)
        x, y = left, self.bottom + 9
        for name, style in keys.items():
            text, mark = fitted(name, longest, size), 14 if style.width else 6
            if x > left and x + mark + 4 + width_of(text, size) > self.width - MARGIN:
                x, y = left, y + 11
            if style.width:
                self.draw([x, x + mark], y, Style(style.colour, width=max(style.width, 0.7), dashes=style.dashes))
            if style.shape:
                shape = "square" if style.shape == "bar" else style.shape
                self.draw([x + mark / 2], y, Style(style.colour, shape, 5.5, style.hollow))
            self.text(x + mark + 4, y, text, size)
            x += mark + width_of(text, size) + 15
            self.reach(y + 3)

    def _add(self, tag: str, **attributes: object) -> Element:
        spelt = {name.replace("_", "-"): _attribute(value) for name, value in attributes.items()}
        return SubElement(self._root, tag, spelt)


def _attribute(value: object) -> str:
    return f"{round(value, 2):g}" if isinstance(value, float) else str(value)


def _polyline(points: np.ndarray) -> str:
    """NaN lifts the pen. A point on top of the one before it is left out, so that a long curve stays small."""
    points = points[np.append(True, (np.diff(points, axis=0) != 0).any(axis=1))[: len(points)]]
    known = ~np.isnan(points).any(axis=1)
    commands = np.where(np.append(False, known[:-1]), "L", "M")[known]
    return "".join(f"{command}{x:g} {y:g}" for command, (x, y) in zip(commands, points[known].tolist(), strict=True))


def _outline(shape: str, radius: float) -> str:
    """A marker's path, from its centre."""
    r, d = round(radius, 2), round(2 * radius, 2)
    if shape in _CORNERS:
        moves = np.diff(radius * np.array([(0, 0), *_CORNERS[shape]]), axis=0)
        return "m" + " ".join(f"{x:.2f} {y:.2f}" for x, y in moves) + "z"
    lines = {"cross": f"m{-r} {-r}l{d} {d}m{-d} 0l{d} {-d}", "tick": f"m0 {-r}v{d}"}
    return lines.get(shape, f"m{-r} 0a{r} {r} 0 0 0 {d} 0a{r} {r} 0 0 0 {-d} 0")


def as_rgb(colours: Iterable[str]) -> np.ndarray:
    return np.frombuffer(bytes.fromhex("".join(colours).replace("#", "")), np.uint8).reshape(-1, 3)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


@cache
def _ems(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 1.15
    usual = 0.73 if character.isupper() else 0.64
    return next((ems for ems, characters in _EMS.items() if character in characters), usual)


def width_of(text: str, size: float = SIZE) -> float:
    return sum(map(_ems, text)) * size


def widest(texts: Iterable[str], size: float = SIZE) -> float:
    return max((width_of(text, size) for text in texts), default=0.0)


def fitted(text: str, width: float, size: float = SIZE) -> str:
    """Cut to the width. Names often differ only at the end, so they lose their middle."""
    whole = one_line(text)
    if width_of(whole[:400], size) <= width:
        return whole
    for kept in range(min(len(whole), int(3 * width / size)), 0, -1):
        end = kept // 3
        cut = f"{whole[: kept - end].rstrip()}…{whole[len(whole) - end :]}"
        if width_of(cut, size) <= width:
            return cut
    return "…"


def size_for(pitch: float) -> float | None:
    """The type for labels that stand this far apart; None where it would be too small to read."""
    size = min(SIZE, pitch / 1.06)
    return size if size >= SMALLEST else None
