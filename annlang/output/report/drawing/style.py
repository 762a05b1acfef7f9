"""The charts' type and colours, and text cut to fit. Lengths are inches, and type sizes points."""

import unicodedata
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.colors import to_hex

from annlang.output.console import plain

WIDE, NARROW = 7.2, 3.5  # a journal's double and single column
SIZE, SMALL, SMALLEST = 7.0, 6.0, 5.0
INK, GREY, FAINT, ACCENT, ALARM = "#1f2328", "#767c85", "#e3e6ea", "#1d4e89", "#a32a00"
THIRDS = ("#0072b2", "#b8bcc2", "#d55e00")  # of a number, from low to high

_OKABE_ITO = ("#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9")
_PETROFF = (
    *("#3f90da", "#ffa90e", "#bd1f01", "#94a4a2", "#832db6"),
    *("#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd"),
)
_UNLIKE_CLASSES = ("#332288", "#44aa99", "#ddaa33", "#aa4499", "#117733", "#ee8899")  # from Paul Tol's schemes
_FACES = ["Arial", "Liberation Sans", "DejaVu Sans"]  # the first two are alike in width, and the last is the widest
_FOR_OTHER_SCRIPTS = [
    *("DejaVu Sans", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic"),
    *("Noto Sans CJK JP", "WenQuanYi Zen Hei", "WenQuanYi Micro Hei"),
]


def settings() -> dict[Any, Any]:
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if not key.startswith("backend")}
    return {
        **defaults,
        "font.sans-serif": _FACES,
        "font.size": SIZE,
        "text.color": INK,
        "text.parse_math": False,  # a name with dollar signs is not a formula
        "text.hinting": "no_hinting",  # so that text is as wide in the PNG as in the SVG
        "axes.edgecolor": INK,
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titley": 1.0,  # an automatic place measures every tick
        "lines.linewidth": 1.0,
        "lines.markersize": 4,
        "lines.markeredgewidth": 0.6,
        "svg.fonttype": "none",
        "svg.hashsalt": "annlang",
    }


def families_for(text: str) -> list[str]:
    """Each further family slows every label, so plain ones go without."""
    return ["sans-serif", *([] if text.replace("…", "").isascii() else _other_scripts())]


@cache
def _other_scripts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in _FOR_OTHER_SCRIPTS if name in installed]


def class_colours(count: int) -> list[str]:
    """Colour-blind readers can tell up to ten apart. Black is left for outsiders."""
    for palette in (_OKABE_ITO, _PETROFF):
        if count <= len(palette):
            return list(palette[:count])
    return [to_hex(colour) for colour in matplotlib.colormaps["turbo"](np.linspace(0.05, 0.95, count))]


def cohort_colours(count: int) -> list[str]:
    return list(_UNLIKE_CLASSES[:count]) if count <= len(_UNLIKE_CLASSES) else class_colours(count)


def one_line(text: object) -> str:
    """With no character that XML forbids."""
    return " ".join(plain(text).plain.translate({0xFFFE: 0xFFFD, 0xFFFF: 0xFFFD}).split())


@cache
def _ems(character: str) -> float:
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=_FACES)))
    if unicodedata.east_asian_width(character) in "WF" or not font.get_char_index(ord(character)):
        return 1.15  # that of the box which stands for a missing glyph
    font.set_size(100, 72)
    return font.load_char(ord(character)).linearHoriAdvance / 65536 / 100


def width_of(text: str, size: float = SIZE) -> float:
    return sum(map(_ems, text)) * size / 72


def widest(texts: list[str], size: float = SIZE) -> float:
    return max((width_of(text, size) for text in texts), default=0.0)


def fitted(text: object, width: float, size: float = SIZE, *, keep_end: bool = True) -> str:
    """Cut to the width. Names often differ only at the end, so they lose their middle."""
    whole = one_line(text)
    if width_of(whole[:400], size) <= width:
        return whole
    for kept in range(min(len(whole), int(width * 72 / size * 3)), 0, -1):
        end = kept // 3 if keep_end else 0
        cut = f"{whole[: kept - end].rstrip()}…{whole[len(whole) - end :]}"
        if width_of(cut, size) <= width:
            return cut
    return "…"


def size_for(pitch: float) -> float | None:
    """The type for labels that stand this far apart; None where it would be too small to read."""
    size = min(SIZE, pitch * 72 / 1.06)
    return size if size >= SMALLEST else None
