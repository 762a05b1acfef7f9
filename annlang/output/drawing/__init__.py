"""Charts as SVG. They need only lines, markers and text, and importing a plotting library takes as long as a study."""

import io
from pathlib import Path

from annlang.blocks.charts import Chart, Confusion, Flow, HeatMap, Plot
from annlang.output.drawing.canvas import Canvas
from annlang.output.drawing.flows import draw_flow
from annlang.output.drawing.grids import draw_confusion, draw_heat_map
from annlang.output.drawing.plots import draw_plot

_DPI = 300


def draw(chart: Chart) -> Canvas:
    match chart:
        case Plot():
            return draw_plot(chart)
        case HeatMap():
            return draw_heat_map(chart)
        case Confusion():
            return draw_confusion(chart)
        case Flow():
            return draw_flow(chart)


def save_png(svg: str, path: Path) -> None:
    """Without an alpha channel, which some journals refuse."""
    from PIL import Image
    from resvg_py import svg_to_bytes

    picture = Image.open(io.BytesIO(svg_to_bytes(svg_string=svg, dpi=_DPI, background="white")))
    picture.convert("RGB").save(path, dpi=(_DPI, _DPI))
