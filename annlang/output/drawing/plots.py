"""Panels of series between two axes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from annlang.blocks.charts import GREY, INK, NARROW, WIDE, Axis, Panel, Plot, Series, line
from annlang.output.drawing.canvas import MARGIN, SMALL, SMALLEST, Canvas, fitted, size_for, widest, width_of
from annlang.plugin import Floats

_PEN = line(INK, 0.6)
_TICK_TYPE = 6.5
_LONGEST_NAME, _LARGEST_SQUARE, _STRIP = 165, 173, 6.5


@dataclass(frozen=True)
class Scale:
    """An axis, placed on the canvas."""

    axis: Axis
    limits: tuple[float, float]  # the values at `start` and at `end`
    start: float
    end: float

    def __call__(self, values: ArrayLike) -> Floats:
        first, last = self.limits
        known = np.asarray(values, float).clip(min(first, last), max(first, last))
        if self.axis.log:
            first, last, known = math.log(first), math.log(last), np.log(known)
        return self.start + (known - first) / (last - first) * (self.end - self.start)

    def ticks(self, room: float) -> dict[float, str]:
        """Round values that stand at least `room` apart, with their labels."""
        low, high = sorted(self.limits)
        if self.axis.ticks:
            wanted = np.array(self.axis.ticks, float)
        elif self.axis.log:
            powers = 10.0 ** np.arange(math.floor(math.log10(low)), math.log10(high))
            wanted = np.outer(powers, [1] if high / low > 300 else [1, 2, 5]).ravel()
        else:
            least = (high - low) * max(room / abs(self.end - self.start), 1 / 7)
            step = next(size for size in 10.0 ** math.floor(math.log10(least)) * np.r_[1, 2, 5, 10] if size >= least)
            step = max(step, 1) if self.axis.whole else step
            wanted = step * np.arange(math.ceil(low / step - 1e-9), high / step + 1e-9)
        kept: list[float] = []
        for value in wanted[(low - 1e-9 * abs(low) <= wanted) & (wanted <= high + 1e-9 * abs(high))].tolist():
            if not kept or abs(self(value) - self(kept[-1])) >= 0.8 * room:
                kept.append(value)
        return {value: self._label(value) for value in kept}

    def _label(self, value: float) -> str:
        text = f"{100 * value:zg}%" if self.axis.percent else f"{value:z,g}"
        return text.replace("-", "\N{MINUS SIGN}")


def draw_plot(plot: Plot) -> Canvas:
    count = len(plot.panels)
    canvas = Canvas(plot.width or (NARROW if count == 1 else WIDE))
    roomy = count == 4 or any(panel.at_risk for panel in plot.panels)
    columns = 1 if plot.panels[0].y.names else min(count, 2 if roomy else 3)
    top, pitch, lefts = 0.0, canvas.width / columns, []
    for position, panel in enumerate(plot.panels):
        if position % columns == 0:
            top = canvas.bottom + (16 if panel.title or panel.columns or count > 1 else 3) + (6 if position else 0)
        start = position % columns * pitch
        lefts.append(_draw_panel(canvas, plot, panel, (start, start + pitch), top, position if count > 1 else None))
    keys = {series.label: series.style for panel in plot.panels for series in panel.series if series.label}
    canvas.legend({**keys, **plot.keys}, min(lefts[0], 86))
    return canvas


def _draw_panel(
    canvas: Canvas, plot: Plot, panel: Panel, span: tuple[float, float], top: float, position: int | None
) -> float:
    """It gives the left edge of the axes."""
    rows = len(panel.y.names)
    height = (plot.height or _LARGEST_SQUARE) * max(rows, 1)
    y_limits = (rows - 0.5, -0.5) if rows else _limits(panel.y, [series.y for series in panel.series])
    left = span[0] + MARGIN + _left_margin(panel, Scale(panel.y, y_limits, height, 0))
    right = span[1] - MARGIN - 6 - sum(_column_width(*column) for column in panel.columns.items())
    if plot.height is None:
        height = min(height, right - left)
        right = left + height
    names = len(panel.x.names)
    x_limits = (-0.5, names - 0.5) if names else _limits(panel.x, [series.x for series in panel.series])
    x, y = Scale(panel.x, panel.x.limits or x_limits, left, right), Scale(panel.y, y_limits, top + height, top)

    canvas.heading(left, top, panel.title, span[1] - left - MARGIN, position)
    _draw_y_axis(canvas, panel, x, y, span[0] + MARGIN)
    _draw_x_axis(canvas, panel, x, top + height)
    for series in panel.series:
        _draw_series(canvas, series, x, y)
    _label_points(canvas, panel, x, y)
    return left


def _limits(axis: Axis, arrays: list[ArrayLike]) -> tuple[float, float]:
    if axis.limits and axis.limits[0] != axis.limits[1]:
        return axis.limits
    values = np.concatenate([np.empty(0), *(np.asarray(array, float).ravel() for array in arrays)])
    values = values[np.isfinite(values) & (values > 0 if axis.log else True)]
    low, high = (values.min(), values.max()) if len(values) else (1, 1)
    if axis.log:
        margin = max(high / low, 4) ** 0.05
        return low / margin, high * margin
    margin = 0.05 * (high - low) or 0.5 * abs(high) or 0.5
    return low - margin, high + margin


def _row_names(panel: Panel) -> list[str]:
    return [fitted(name, _LONGEST_NAME) for name in panel.y.names]


def _left_margin(panel: Panel, y: Scale) -> float:
    labels = widest(_row_names(panel)) if panel.y.names else max(22, widest(y.ticks(16).values(), _TICK_TYPE))
    beneath = widest([fitted(name, 60, SMALL) for name in (*panel.at_risk, *panel.strips)], SMALL) + 13
    return max(labels + 6 + (11 if panel.y.label else 0), beneath)


def _column_width(heading: str, texts: Sequence[str]) -> float:
    return max(1.12 * width_of(heading), widest(texts)) + 10


def _draw_y_axis(canvas: Canvas, panel: Panel, x: Scale, y: Scale, edge: float) -> None:
    canvas.upright(edge + 3, (y.start + y.end) / 2, fitted(panel.y.label, y.start - y.end + 24), anchor="middle")
    if not panel.y.names:
        canvas.draw(x.start, [y.start, y.end], _PEN)
        for value, label in y.ticks(16).items():
            canvas.draw([x.start - 2.5, x.start], y(value), _PEN)
            canvas.text(x.start - 4.5, float(y(value)), label, _TICK_TYPE, "end")
        return
    places = y(np.arange(len(panel.y.names))).tolist()
    size, right = size_for((y.start - y.end) / len(places)) or SMALLEST, x.end + 6
    for place, name in zip(places, _row_names(panel), strict=True):
        canvas.text(x.start - 6, place, name, size, "end")
    for heading, texts in panel.columns.items():
        right += _column_width(heading, texts)
        canvas.text(right, y.end - 6, heading, anchor="end", font_weight="bold")
        for place, text in zip(places, texts, strict=True):
            canvas.text(right, place, text, size, "end")


def _draw_x_axis(canvas: Canvas, panel: Panel, x: Scale, level: float) -> None:
    below, width, ticks = level + 3, x.end - x.start, {}
    for label, colours in panel.strips.items():
        canvas.strip(x.start, below, width, _STRIP, colours)
        canvas.text(x.start - 4, below + _STRIP / 2, label, SMALL, "end", fill=GREY)
        below += _STRIP + 1
    canvas.reach(below)
    if panel.x.label:
        canvas.draw([x.start, x.end], level, _PEN)
    if panel.x.names:
        canvas.names_under(x.start, below + 2, width, panel.x.names)
        below = canvas.bottom
    elif panel.x.label:
        ticks = x.ticks(widest(x.ticks(20).values(), _TICK_TYPE) + 10)
        for value, label in ticks.items():
            canvas.draw(x(value), [level, level + 2.5], _PEN)
            canvas.text(float(x(value)), level + 8, label, _TICK_TYPE, "middle")
        below += 9
    if panel.x.label:
        canvas.text(x.start + width / 2, below + 7, fitted(panel.x.label, width + 24), anchor="middle")
        canvas.reach(below := below + 12)
    if panel.at_risk:
        canvas.text(x.start - 13, below + 3, "At risk", SMALL, "end", fill=GREY)
    for row, (name, times) in enumerate(panel.at_risk.items(), start=1):
        canvas.text(x.start - 13, below + 3 + 9 * row, fitted(name, 60, SMALL), SMALL, "end")
        for value in ticks:
            canvas.text(float(x(value)), below + 3 + 9 * row, f"{np.sum(times >= value):,}", SMALL, "middle")
        canvas.reach(below + 8 + 9 * row)


def _draw_series(canvas: Canvas, series: Series, x: Scale, y: Scale) -> None:
    if series.style.shape != "bar":
        canvas.draw(x(series.x), y(series.y), series.style)
        return
    half, floor = series.style.size / 2, float(y(0))
    for middle, top in zip(np.ravel(series.x), y(series.y).tolist(), strict=True):
        left, right = x([middle - half, middle + half]).tolist()
        canvas.box(left, top, right - left, floor - top, fill=series.style.colour)


def _label_points(canvas: Canvas, panel: Panel, x: Scale, y: Scale) -> None:
    """Each label goes beside its point, unless it would cover a marker or another label."""
    if not panel.labels:
        return
    points = np.vstack([np.c_[x(series.x), y(series.y)] for series in panel.series if series.style.shape])
    taken = np.hstack([points - 2, points + 2])  # left, top, right, bottom
    for at_x, at_y, text in panel.labels:
        left, middle, label = float(x(at_x)) + 6, float(y(at_y)), fitted(text, 72, 5.5)
        box = np.array([left, middle - 3, left + width_of(label, 5.5), middle + 3])
        covered = (taken[:, :2] < box[2:]).all(axis=1) & (taken[:, 2:] > box[:2]).all(axis=1)
        if box[2] < canvas.width - MARGIN and not covered.any():
            canvas.text(left, middle, label, 5.5)
            taken = np.vstack([taken, box])
