"""Charts of coloured cells: heat maps and confusion matrices."""

from collections.abc import Sequence

import numpy as np

from annlang.blocks.charts import GREY, INK, NARROW, WIDE, Confusion, HeatMap, dots, line, strokes
from annlang.output.drawing.canvas import MARGIN, SMALL, SMALLEST, Canvas, as_rgb, fitted, size_for, widest
from annlang.plugin import Floats

_BAR, _TREE = 6.5, 44
_MISSING = "#9a9a9a"
_FEW_CLASSES = 6  # whose matrices stand side by side
_MOST_CLASSES_COUNTED = 25


def draw_heat_map(chart: HeatMap) -> Canvas:
    canvas, rows = Canvas(WIDE), len(chart.values)
    pitch = float(np.clip(280 / rows, 5.4, 10))
    size, height = size_for(pitch) or SMALLEST, pitch * rows
    texts = {heading: [fitted(text, 105, size) for text in column] for heading, column in chart.row_texts.items()}
    widths = {heading: max(widest(column, size), widest([heading], SMALL)) + 6 for heading, column in texts.items()}
    left = MARGIN + max(_TREE + 2, widest(chart.column_strips, SMALL) + 4)
    width = WIDE - MARGIN - left - sum(widths.values()) - (_BAR + 7 if chart.row_strip else 0)

    top = MARGIN + 2.0
    if chart.column_tree:
        along, heights = chart.column_tree
        _tree(canvas, left + along * width, top + _TREE * (1 - _from_0_to_1(heights)))
        top += _TREE + 1.5
    for label, colours in chart.column_strips.items():
        canvas.strip(left, top, width, _BAR, colours)
        canvas.text(left - 4, top + _BAR / 2, label, SMALL, "end", fill=GREY)
        top += _BAR + 1.5
    if chart.row_tree:
        along, heights = chart.row_tree
        _tree(canvas, left - 2 - _TREE * _from_0_to_1(heights), top + along * height)
    canvas.cells(left, top, width, height, _shaded(chart.values, chart.shades))

    x = left + width + 6
    if chart.row_strip:
        canvas.upright(x + _BAR / 2, top - 3, chart.row_strip[0], SMALL, "start", fill=GREY)
        canvas.strip(x, top, _BAR, height, chart.row_strip[1])
        x += _BAR + 7
    for heading, column in texts.items():
        canvas.text(x, top - 6, heading, SMALL, fill=GREY)
        for row, text in enumerate(column):
            canvas.text(x, top + (row + 0.5) * pitch, text, size)
        x += widths[heading]
    canvas.names_under(left, top + height + 3, width, chart.column_names)
    _colour_bar(canvas, left, chart.shades, *chart.scale)
    missing = {"Missing value": dots(_MISSING, "square")} if np.isnan(chart.values).any() else {}
    canvas.legend({**chart.keys, **missing}, left)
    return canvas


def _tree(canvas: Canvas, x: Floats, y: Floats) -> None:
    branches = strokes(x, y, line(INK, float(np.clip(120 / len(x), 0.2, 0.5))))
    canvas.draw(branches.x, branches.y, branches.style)


def _from_0_to_1(heights: Floats) -> Floats:
    return (heights - heights.min()) / (np.ptp(heights) or 1)


def _shaded(values: Floats, shades: Sequence[str]) -> np.ndarray:
    stops = np.linspace(0, 1, len(shades))
    colours = np.stack([np.interp(np.nan_to_num(values), stops, channel) for channel in as_rgb(shades).T], axis=-1)
    return np.where(np.isnan(values)[..., None], as_rgb([_MISSING]), colours.round()).astype(np.uint8)


def _colour_bar(canvas: Canvas, left: float, shades: Sequence[str], label: str, ticks: Sequence[str]) -> None:
    top, width = canvas.bottom + 9, 80
    canvas.cells(left, top, width, 5, _shaded(np.linspace(0, 1, 100)[None], shades))
    for x, tick in zip(np.linspace(left, left + width, len(ticks)), ticks, strict=True):
        canvas.text(x, top + 11, tick, SMALL, "middle")
    canvas.text(left + width + 9, top + 2.5, label)
    canvas.reach(top + 15)


def draw_confusion(chart: Confusion) -> Canvas:
    few, several = len(chart.colours) <= _FEW_CLASSES, len(chart.counts) > 1
    canvas, columns, top = Canvas(NARROW if few and not several else WIDE), 2 if few and several else 1, 0.0
    for position, (title, counts) in enumerate(chart.counts.items()):
        if position % columns == 0:
            top = canvas.bottom + (24 if position else 17)
        names = [fitted(name, 65 if few else 100) for name in chart.colours]
        start = position % columns * canvas.width / columns
        left = start + 30 + widest(names)
        side = min(max(116, (38 if few else 24) * len(names)), start + canvas.width / columns - left - MARGIN)
        canvas.heading(left, top, title, side, position if several else None)
        _matrix(canvas, counts, names, list(chart.colours.values()), left, top, side)
    return canvas


def _matrix(
    canvas: Canvas, counts: Floats, names: list[str], colours: list[str], left: float, top: float, side: float
) -> None:
    pitch, shares = side / len(names), counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    centres = (np.arange(len(names)) + 0.5) * pitch
    canvas.cells(left, top, side, side, _shaded(shares, ["#f7f7f7", "#3a3a3a"]))
    canvas.strip(left - 5, top, 3.5, side, colours)
    canvas.strip(left, top + side + 1.5, side, 3.5, colours)
    for row, column in np.argwhere(counts.round(1)) if len(names) <= _MOST_CLASSES_COUNTED else ():
        count, colour = f"{round(counts[row, column], 1):,g}", "white" if shares[row, column] > 0.6 else INK
        canvas.text(
            left + centres[column], top + centres[row], count, 8 if pitch > 29 else SMALL, "middle", fill=colour
        )

    size, step = size_for(pitch) or SMALLEST, 1 if size_for(pitch) else 2
    under, side_by_side = top + side + 8, widest(names) < pitch - 3
    for centre, name in zip(centres[::step], names[::step], strict=True):
        canvas.text(left - 8, top + centre, name, size, "end")
        if side_by_side:
            canvas.text(left + centre, under + 4, name, size, "middle")
        else:
            canvas.upright(left + centre, under, name, size)
    under += (7 if side_by_side else widest(names, size)) + 9
    canvas.text(left + side / 2, under, "Predicted class", anchor="middle")
    canvas.upright(left - widest(names, size) - 19, top + side / 2, "True class", anchor="middle")
    canvas.reach(under + 3)
