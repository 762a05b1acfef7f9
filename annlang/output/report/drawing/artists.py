"""Light artists in place of `imshow` and matplotlib's ticks, which took a third of the time of drawing."""

from collections.abc import Iterator

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, ScaledTranslation, TransformedBbox
from PIL import Image

from annlang.output.report.drawing.style import INK

_TICK, _TICK_PAD, _TICK_TYPE = 2.5, 2.0, 6.5  # points


class ColourGrid(Artist):
    """A grid of colours that fills a box."""

    def __init__(self, box: TransformedBbox, colours: np.ndarray) -> None:
        super().__init__()
        self._box, self._picture = box, Image.fromarray(colours[::-1])

    def draw(self, renderer: RendererBase) -> None:
        left, bottom, right, top = self._box.xmin, self._box.ymin, self._box.xmax, self._box.ymax
        context = renderer.new_gc()
        if renderer.option_scale_image():
            # Some programs smooth an SVG's pictures, which then must not be one pixel to a cell.
            across, down = (count * max(1, 400 // count) if count > 1 else 1 for count in self._picture.size)
            stretch = Affine2D().scale(right - left, bottom - top).translate(0, top - bottom)
            renderer.draw_image(context, left, bottom, self._enlarged(across, down)[::-1], stretch)
        else:
            pixels = self._enlarged(round(right) - round(left), round(top) - round(bottom))
            renderer.draw_image(context, round(left), round(bottom), pixels)
        context.restore()

    def _enlarged(self, across: int, down: int) -> np.ndarray:
        return np.array(self._picture.resize((across, down), Image.Resampling.NEAREST))


def plain_ticks(axes: Axes, inches: Affine2D) -> Iterator[Artist]:
    """The marks and numbers of each labelled axis, from its own locator and formatter."""
    gap = _TICK + _TICK_PAD
    for axis, along in ((axes.xaxis, axes.get_xaxis_transform()), (axes.yaxis, axes.get_yaxis_transform())):
        if not axis.get_label_text():
            continue
        (low, high), places = sorted(axis.get_view_interval()), axis.get_majorticklocs()
        slack, level = 1e-9 * (high - low), axis is axes.xaxis
        places = places[(low - slack <= places) & (places <= high + slack)]
        x, y = (places, 0 * places) if level else (0 * places, places)
        mark = MarkerStyle(3 if level else 0)  # a tick down, or left
        yield Line2D(x, y, ls="none", marker=mark, ms=_TICK, mec=INK, transform=along)
        shift = (0, -gap - 0.76 * _TICK_TYPE) if level else (-gap, -0.35 * _TICK_TYPE)
        beside = along + ScaledTranslation(shift[0] / 72, shift[1] / 72, inches)
        for point, text in zip(
            zip(x, y, strict=True), axis.get_major_formatter().format_ticks(list(places)), strict=True
        ):
            yield Text(*point, text, size=_TICK_TYPE, ha="center" if level else "right", transform=beside)
