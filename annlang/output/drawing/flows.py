"""Flow diagrams: a chain of boxes down the middle, with branches on either side."""

from collections.abc import Sequence
from itertools import groupby

from annlang.blocks.charts import ACCENT, FAINT, GREY, INK, WIDE, Box, Flow, dots, line
from annlang.output.drawing.canvas import MARGIN, Canvas, fitted

_SIDE, _MIDDLE = 122, 216  # the columns' widths
_LEFT = (WIDE - _MIDDLE) / 2
_LINE, _GAP, _INSET = 9.7, 14, 9
_PAINT = {"plain": ("#f4f5f7", FAINT), "step": ("white", GREY), "result": ("#e8f0f9", ACCENT)}  # fill and edge


def draw_flow(flow: Flow) -> Canvas:
    # A side without branches is cut off.
    first = 0 if any(box.left for box in flow.boxes) else _LEFT - MARGIN
    last = WIDE if any(box.right for box in flow.boxes) else _LEFT + _MIDDLE + MARGIN
    canvas, top = Canvas(last - first, first), float(MARGIN)
    reached = {"left": 0.0, "right": 0.0}  # the bottom of each side's last branch
    for framed, run in groupby(flow.boxes, lambda box: box.kind == "step"):
        for boxes in [list(run)] if framed else [[box] for box in run]:
            sides = {"left": boxes[0].left, "right": boxes[0].right}
            sides = {side: branch for side, branch in sides.items() if branch}
            start = max([top, *(reached[side] + _GAP for side in sides)]) if top > MARGIN else top
            if top > MARGIN:
                _arrow(canvas, WIDE / 2, top - _GAP, WIDE / 2, start)
            if framed:
                canvas.text(_LEFT + _INSET, start + 9, flow.frame, font_weight="bold", fill=ACCENT)
                end = _chain(canvas, boxes, _LEFT + _INSET, start + 18, _MIDDLE - 2 * _INSET) + _INSET
                dashed = {"fill": "none", "stroke": ACCENT, "stroke_width": 0.7, "stroke_dasharray": "4 2.5"}
                canvas.box(_LEFT, start, _MIDDLE, end - start, rx=3, **dashed)
            else:
                end = _chain(canvas, boxes, _LEFT, start, _MIDDLE)
            for side, branch in sides.items():
                reached[side] = _branch(canvas, branch, side, start)
            top = end + _GAP
    return canvas


def _branch(canvas: Canvas, boxes: Sequence[Box], side: str, top: float) -> float:
    if side == "left":
        _arrow(canvas, _LEFT, top + 12, MARGIN + _SIDE, top + 12)
        return _chain(canvas, boxes, MARGIN, top, _SIDE)
    _arrow(canvas, _LEFT + _MIDDLE, top + 12, WIDE - MARGIN - _SIDE, top + 12)
    return _chain(canvas, boxes, WIDE - MARGIN - _SIDE, top, _SIDE)


def _chain(canvas: Canvas, boxes: Sequence[Box], left: float, top: float, width: float) -> float:
    """It gives the bottom of the last box."""
    middle = left + width / 2
    for position, box in enumerate(boxes):
        if position:
            _arrow(canvas, middle, top - _GAP, middle, top)
        height, (fill, edge) = _LINE * (1 + len(box.lines)) + 9, _PAINT[box.kind]
        canvas.box(left, top, width, height, rx=3, fill=fill, stroke=edge, stroke_width=0.7)
        canvas.text(middle, top + 9.3, fitted(box.heading, width - 16), anchor="middle", font_weight="bold")
        for row, text in enumerate(box.lines, start=1):
            canvas.text(middle, top + 9.3 + row * _LINE, fitted(text, width - 8), anchor="middle")
        top += height + _GAP
    return top - _GAP


def _arrow(canvas: Canvas, x: float, y: float, to_x: float, to_y: float) -> None:
    """Straight down, left or right."""
    head, back_x, back_y = ("down", 0, 2.2) if x == to_x else ("right", 2.2, 0) if to_x > x else ("left", -2.2, 0)
    canvas.draw([x, to_x - back_x], [y, to_y - back_y], line(INK, 0.7))
    canvas.draw([to_x - back_x], [to_y - back_y], dots(INK, head, 3.6))
