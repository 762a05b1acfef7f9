"""The study's plan as a diagram: the recipe down the middle, and what tests it on either side."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import wrap
from typing import Any

from matplotlib.patches import FancyBboxPatch

from annlang.output.report.sheet import MARGIN, Sheet
from annlang.output.report.style import ACCENT, FAINT, GREY, INK, WIDE, fitted
from annlang.output.report.subject import Subject
from annlang.plugin import Backend, counted, listing
from annlang.results.figures import Summary
from annlang.results.wording import count_of, p_text, percent

_SIDE, _MIDDLE = 1.6, 3.0  # the columns' widths
_CENTRE, _RIGHT = (WIDE - _MIDDLE) / 2, WIDE - MARGIN - _SIDE
_LINE, _GAP, _INSET = 0.135, 0.2, 0.12
_MOST_STAGES, _MOST_STEPS = 8, 12
_PLAIN, _STAGE, _RESULT = ("#f4f5f7", FAINT), ("white", GREY), ("#e8f0f9", ACCENT)  # fill and edge


class _Remark(str):
    """A line that is not the study's own."""


@dataclass(frozen=True)
class _Box:
    left: float
    top: float
    width: float
    bottom: float

    @property
    def centre(self) -> float:
        return self.left + self.width / 2


def workflow(subject: Subject) -> Sheet:
    sheet, summary = Sheet("The study's workflow"), subject.summary
    data = summary.data
    sizes = f"{counted(data.samples, 'sample')}, {counted(data.genes, 'gene')}"
    source = _box(sheet, _CENTRE, MARGIN, _MIDDLE, "Data", [sizes])
    classes = listing([f"{fitted(name, 0.5)} {size:,}" for name, size in summary.class_sizes.items()], 4)
    classes = classes if len(subject.classes) <= 4 else counted(len(subject.classes), "class")
    training = _under(sheet, source, counted(summary.samples, "training sample"), [classes])
    recipe = _recipe(sheet, subject, training)
    last = summary.stages[-1]
    lines = [f"the mean vote of {counted(last.models, 'model')} on {counted(last.genes, 'gene')}"]
    lines += [f"reject {reject}"] if (reject := subject.results.plan.recipe.decisions.reject) else []
    final = _under(sheet, recipe, "Final model", lines, _RESULT)
    if summary.validation:
        _outer_loop(sheet, summary, recipe)
    _set_aside(sheet, subject, source, final)
    sheet.caption = "The recipe ran once on all training samples to give the final model." + (
        " It ran again from its first step in each outer fold, whose left-out samples measured the error."
        if summary.validation
        else ""
    )
    return sheet


def _recipe(sheet: Sheet, subject: Subject, above: _Box) -> _Box:
    top, box = above.bottom + _GAP, None
    sheet.text(_CENTRE + _INSET, top + 0.13, "Recipe", weight="bold", color=ACCENT)
    stages = subject.summary.stages
    for number, stage in enumerate(stages, start=1):
        heading = f"Stage {number}: {counted(stage.genes, 'gene')}, {counted(stage.models, 'model')}"
        lines = _steps(subject, number - 1)
        if len(stages) > _MOST_STAGES and _MOST_STAGES - 1 <= number < len(stages):
            if number >= _MOST_STAGES:
                continue
            heading, lines = f"Stages {number} to {len(stages) - 1}", []
        if box is None:
            box = _box(sheet, _CENTRE + _INSET, top + 0.25, _MIDDLE - 2 * _INSET, heading, lines, _STAGE)
        else:
            box = _under(sheet, box, heading, lines, _STAGE)
    frame = _Box(_CENTRE, top, _MIDDLE, sheet.bottom + _INSET)
    _outline(sheet, frame, facecolor="none", edgecolor=ACCENT, linestyle=(0, (4, 2.5)))
    _arrow(sheet, [(above.centre, above.bottom), (above.centre, top)])
    return frame


def _steps(subject: Subject, position: int) -> list[str]:
    """A stage's statements, with what they came to."""
    stage, scheme = subject.summary.stages[position], subject.results.evidence.final.stages[position].scheme
    lines: list[str] = []
    for step in subject.results.plan.recipe.segments[position]:
        lines.append(step.text)
        if isinstance(step.choices[0].action, Backend) and (options := stage.backend.partition(" ")[2]):
            pairs = ", ".join(re.findall(r"\S+ \S+", options)).replace(" ", "\xa0").replace(",\xa0", ", ")
            lines += map(_Remark, wrap(pairs, 48, max_lines=3, placeholder=" …"))
    if len(lines) > _MOST_STEPS:
        lines[_MOST_STEPS - 2 : -1] = [_Remark("more steps")]
    if position == 0 or subject.results.evidence.final.stages[position - 1].scheme != scheme:
        again = f", in {scheme.repeats:,} partitions" if scheme.repeats > 1 else ""
        lines.append(_Remark(f"{stage.models // scheme.repeats:,} folds validate in turn{again}"))
    return lines + ([_Remark(f"chose {stage.tuning.chosen}")] if stage.tuning else [])


def _outer_loop(sheet: Sheet, summary: Summary, recipe: _Box) -> None:
    validation, error = summary.validation, summary.stages[-1].error
    repeats = f", {validation.repeats:,} repeats" if validation.repeats > 1 else ""
    lines = [f"{validation.folds:,} folds{repeats}", "the whole recipe anew,", "each time without one fold"]
    loop = _box(sheet, MARGIN, recipe.top, _SIDE, "Outer loop", lines)
    _arrow(sheet, [(recipe.left, loop.top + 0.3), (loop.left + loop.width, loop.top + 0.3)])
    result = _under(sheet, loop, f"Error {percent(error)}", [f"{count_of(error, summary.samples)} samples"], _RESULT)
    if test := summary.permutation:
        _under(sheet, result, "Shuffled labels", [f"all again, {counted(test.runs, 'time')}", p_text(test.p)])


def _set_aside(sheet: Sheet, subject: Subject, source: _Box, final: _Box) -> None:
    sets, holdout = subject.summary.data.sets, subject.summary.holdout
    kinds = {"holdout": "held out", "outsider": "of other classes", "unlabelled": "unlabelled"}
    if not (lines := [f"{sets[name]:,} {kind}" for name, kind in kinds.items() if sets[name]]):
        return
    aside = _box(sheet, _RIGHT, source.top, _SIDE, "Never trained on", lines)
    _arrow(sheet, [(source.left + source.width, source.top + 0.2), (aside.left, source.top + 0.2)])
    lines = []
    if holdout and holdout.samples:
        lines.append(f"{holdout.mistakes.errors:,} of {holdout.samples:,} held out wrong")
    if holdout and holdout.outsiders:
        lines.append(f"{holdout.outsiders_rejected:,} of {holdout.outsiders:,} outsiders rejected")
    scored = _box(sheet, _RIGHT, final.top, _SIDE, "Scored", lines or ["votes in predictions.csv"], _RESULT)
    _arrow(sheet, [(aside.centre, aside.bottom), (aside.centre, scored.top)])
    _arrow(sheet, [(final.left + final.width, final.top + 0.2), (scored.left, final.top + 0.2)])


def _under(sheet: Sheet, above: _Box, heading: str, lines: Sequence[str], colours: tuple[str, str] = _PLAIN) -> _Box:
    _arrow(sheet, [(above.centre, above.bottom), (above.centre, above.bottom + _GAP)])
    return _box(sheet, above.left, above.bottom + _GAP, above.width, heading, lines, colours)


def _box(
    sheet: Sheet,
    left: float,
    top: float,
    width: float,
    heading: str,
    lines: Sequence[str],
    colours: tuple[str, str] = _PLAIN,
) -> _Box:
    box = _Box(left, top, width, top + _LINE * (1 + len(lines)) + 0.12)
    _outline(sheet, box, facecolor=colours[0], edgecolor=colours[1])
    for row, line in enumerate([heading, *lines]):
        style: dict[str, Any] = {"color": GREY if isinstance(line, _Remark) else INK} if row else {"weight": "bold"}
        sheet.text(box.centre, top + 0.06 + (row + 0.5) * _LINE, fitted(line, width - 0.12), ha="center", **style)
    return box


def _outline(sheet: Sheet, box: _Box, **style: Any) -> None:
    corner, shape = (box.left, box.top), "round,pad=0,rounding_size=0.04"
    patch = FancyBboxPatch(corner, box.width, box.bottom - box.top, shape, linewidth=0.7, **style)
    patch.set_transform(sheet.transform)
    sheet.figure.add_artist(patch)
    sheet.bottom = max(sheet.bottom, box.bottom)


def _arrow(sheet: Sheet, ends: list[tuple[float, float]]) -> None:
    """Straight down, left or right."""
    (x, y), (to_x, to_y) = ends
    head, back_x, back_y = ("v", 0.0, 0.035) if x == to_x else (">", 0.035, 0.0) if to_x > x else ("<", -0.035, 0.0)
    style = {"color": INK, "linewidth": 0.7, "marker": head, "markevery": [1], "markersize": 3.2}
    sheet.line([x, to_x - back_x], [y, to_y - back_y], **style)
