"""The study's plan as a diagram: the recipe down the middle, and what tests it on either side."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import wrap
from typing import Any

from matplotlib.patches import FancyBboxPatch

from annlang.output.report.drawing.chart import MARGIN, Chart
from annlang.output.report.drawing.style import ACCENT, FAINT, GREY, INK, WIDE, fitted
from annlang.plugin import Backend, Survival, counted, listing
from annlang.results.figures import Summary
from annlang.results.findings import Findings
from annlang.results.wording import count_of, p_text
from annlang.targets import MEASURES

_SIDE, _MIDDLE = 1.6, 3.0  # the columns' widths
_CENTRE, _RIGHT = (WIDE - _MIDDLE) / 2, WIDE - MARGIN - _SIDE
_LINE, _GAP, _INSET = 0.135, 0.2, 0.12
_MOST_STAGES, _MOST_STEPS = 8, 12
_PLAIN, _STAGE, _RESULT = ("#f4f5f7", FAINT), ("white", GREY), ("#e8f0f9", ACCENT)  # fill and edge
_SET_ASIDE = {
    "holdout": "held out",
    "relative": "related, so not counted",
    "outsider": "of other classes",
    "unlabelled": "unlabelled",
}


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


def workflow(findings: Findings) -> Chart:
    chart, summary, plan = Chart("The study's workflow"), findings.summary, findings.plan
    lines = [f"{counted(summary.data.samples, 'sample')}, {counted(summary.data.genes, 'gene')}"]
    lines += [f"cohorts {listing([cohort.name for cohort, _ in plan.cohorts], 4)}"] * bool(plan.cohorts)
    source = _box(chart, _CENTRE, MARGIN, _MIDDLE, "Data", lines)
    lines = [_target(summary)] + [f"covariates {listing(summary.data.covariates, 4)}"] * bool(summary.data.covariates)
    lines += [f"in {summary.data.groups:,} groups of related samples"] if summary.data.groups else []
    recipe = _recipe(chart, findings, _under(chart, source, counted(summary.samples, "training sample"), lines))
    last, asked = summary.stages[-1], plan.recipe.decisions
    lines = [f"the mean of {counted(last.models, 'model')} on {counted(last.genes, 'gene')}"]
    lines += [f"reject {asked.reject}"] * bool(asked.reject)
    final = _under(chart, recipe, "Final model", lines, _RESULT)
    _outer_loop(chart, findings, recipe)
    _set_aside(chart, findings, source, final)
    chart.caption = "The recipe ran once on all training samples to give the final model." + (
        " It ran again from its first step in each outer fold, whose left-out samples measured the "
        f"{MEASURES[summary.target].name}."
    ) * bool(summary.validation)
    return chart


def _target(summary: Summary) -> str:
    if not summary.classes:
        return counted(summary.events, "event") if summary.events else f"to learn {summary.data.column}"
    sizes = [f"{fitted(name, 0.5)} {size:,}" for name, size in summary.class_sizes.items()]
    return listing(sizes) if len(sizes) <= 4 else counted(len(sizes), "class")


def _inner_loop(findings: Findings) -> list[str]:
    """What it is run for."""
    asked = findings.plan.recipe.decisions
    lines = ["calibrate"] * bool(asked.calibrate)
    lines += ["threshold {} {}".format(*asked.threshold.aim)] if asked.threshold else []
    return lines + ["survival at stated times"] * (findings.summary.target == Survival.kind)


def _recipe(chart: Chart, findings: Findings, above: _Box) -> _Box:
    top, box = above.bottom + _GAP, None
    chart.text(_CENTRE + _INSET, top + 0.13, "Recipe", weight="bold", color=ACCENT)
    stages = findings.summary.stages
    for number, stage in enumerate(stages, start=1):
        heading = f"Stage {number}: {counted(stage.genes, 'gene')}, {counted(stage.models, 'model')}"
        lines = _steps(findings, number - 1)
        if len(stages) > _MOST_STAGES and _MOST_STAGES - 1 <= number < len(stages):
            if number >= _MOST_STAGES:
                continue
            heading, lines = f"Stages {number} to {len(stages) - 1}", []
        if box is None:
            box = _box(chart, _CENTRE + _INSET, top + 0.25, _MIDDLE - 2 * _INSET, heading, lines, _STAGE)
        else:
            box = _under(chart, box, heading, lines, _STAGE)
    if box and (lines := _inner_loop(findings)):
        again = "the steps above anew, on parts of the samples"
        _under(chart, box, "Inner loop", [_Remark(again), *lines], _STAGE)
    frame = _Box(_CENTRE, top, _MIDDLE, chart.bottom + _INSET)
    _outline(chart, frame, facecolor="none", edgecolor=ACCENT, linestyle=(0, (4, 2.5)))
    _arrow(chart, [(above.centre, above.bottom), (above.centre, top)])
    return frame


def _steps(findings: Findings, position: int) -> list[str]:
    """A stage's statements, with what they came to."""
    stage, scheme = findings.summary.stages[position], findings.evidence.final.stages[position].scheme
    lines: list[str] = []
    for step in findings.plan.recipe.segments[position]:
        lines.append(step.text)
        if isinstance(step.choices[0].action, Backend) and (options := stage.backend.partition(" ")[2]):
            pairs = ", ".join(re.findall(r"\S+ \S+", options)).replace(" ", "\xa0").replace(",\xa0", ", ")
            lines += map(_Remark, wrap(pairs, 48, max_lines=3, placeholder=" …"))
    if len(lines) > _MOST_STEPS:
        lines[_MOST_STEPS - 2 : -1] = [_Remark("more steps")]
    if position == 0 or findings.evidence.final.stages[position - 1].scheme != scheme:
        again = f", in {scheme.repeats:,} partitions" if scheme.repeats > 1 else ""
        lines.append(_Remark(f"{stage.models // scheme.repeats:,} folds validate in turn{again}"))
    return lines + ([_Remark(f"chose {stage.tuning.chosen}")] if stage.tuning else [])


def _outer_loop(chart: Chart, findings: Findings, recipe: _Box) -> None:
    summary, measure = findings.summary, MEASURES[findings.summary.target]
    if (validation := summary.validation) is None or (figures := summary.headline) is None:
        return
    repeats = f", {validation.repeats:,} repeats" if validation.repeats > 1 else ""
    lines = [f"{validation.folds:,} folds{repeats}", "the whole recipe anew,"]
    lines.append(f"without one {validation.by or 'fold'}")
    loop = _box(chart, MARGIN, recipe.top, _SIDE, "Outer loop", lines)
    _arrow(chart, [(recipe.left, loop.top + 0.3), (loop.left + loop.width, loop.top + 0.3)])
    wrong = f"{count_of(figures.value or 0, summary.samples)} wrong"
    lines = [wrong if summary.classes else counted(summary.samples, "sample")]
    if censored := len(findings.roster.in_folds) - summary.samples:
        lines.append(f"also scored {censored:,} {'censored' if findings.plan.survival else 'unlabelled'}")
    if added := summary.added_value:
        lines.append(f"genes add {added.difference:+.3f}{' AUC' * bool(summary.classes)}")
    result = _under(chart, loop, f"{measure.title} {measure.text(figures.value)}", lines, _RESULT)
    if test := summary.permutation:
        _under(chart, result, "Shuffled labels", [f"all again, {counted(test.runs, 'time')}", p_text(test.p)])


def _set_aside(chart: Chart, findings: Findings, source: _Box, final: _Box) -> None:
    """The samples that the final model scored."""
    sets, holdout = Counter(findings.roster.sets[findings.scores.by_final_model]), findings.summary.holdout
    if not (lines := [f"{sets[name]:,} {kind}" for name, kind in _SET_ASIDE.items() if sets[name]]):
        return
    aside = _box(chart, _RIGHT, source.top, _SIDE, "Never trained on", lines)
    _arrow(chart, [(source.left + source.width, source.top + 0.2), (aside.left, source.top + 0.2)])
    lines, measure = [], MEASURES[findings.summary.target]
    if holdout and holdout.figures:
        lines.append(f"holdout {measure.name} {measure.text(holdout.figures.value)}")
    if holdout and holdout.outsiders:
        lines.append(f"{holdout.outsiders_rejected:,} of {holdout.outsiders:,} outsiders rejected")
    scored = _box(chart, _RIGHT, final.top, _SIDE, "Scored", lines or ["in predictions.csv"], _RESULT)
    _arrow(chart, [(aside.centre, aside.bottom), (aside.centre, scored.top)])
    _arrow(chart, [(final.left + final.width, final.top + 0.2), (scored.left, final.top + 0.2)])


def _under(chart: Chart, above: _Box, heading: str, lines: Sequence[str], colours: tuple[str, str] = _PLAIN) -> _Box:
    _arrow(chart, [(above.centre, above.bottom), (above.centre, above.bottom + _GAP)])
    return _box(chart, above.left, above.bottom + _GAP, above.width, heading, lines, colours)


def _box(
    chart: Chart,
    left: float,
    top: float,
    width: float,
    heading: str,
    lines: Sequence[str],
    colours: tuple[str, str] = _PLAIN,
) -> _Box:
    box = _Box(left, top, width, top + _LINE * (1 + len(lines)) + 0.12)
    _outline(chart, box, facecolor=colours[0], edgecolor=colours[1])
    for row, line in enumerate([heading, *lines]):
        style: dict[str, Any] = {"color": GREY if isinstance(line, _Remark) else INK} if row else {"weight": "bold"}
        chart.text(box.centre, top + 0.06 + (row + 0.5) * _LINE, fitted(line, width - 0.12), ha="center", **style)
    return box


def _outline(chart: Chart, box: _Box, **style: Any) -> None:
    corner, shape = (box.left, box.top), "round,pad=0,rounding_size=0.04"
    patch = FancyBboxPatch(corner, box.width, box.bottom - box.top, shape, linewidth=0.7, **style)
    patch.set_transform(chart.transform)
    chart.figure.add_artist(patch)
    chart.bottom = max(chart.bottom, box.bottom)


def _arrow(chart: Chart, ends: list[tuple[float, float]]) -> None:
    """Straight down, left or right."""
    (x, y), (to_x, to_y) = ends
    head, back_x, back_y = ("v", 0.0, 0.035) if x == to_x else (">", 0.035, 0.0) if to_x > x else ("<", -0.035, 0.0)
    style = {"color": INK, "linewidth": 0.7, "marker": head, "markevery": [1], "markersize": 3.2}
    chart.line([x, to_x - back_x], [y, to_y - back_y], **style)
