"""The headline's figure, for any target: by stage and cohort, against genes and samples, and on shuffled labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from annlang.output.report.assessment import Assessment
from annlang.output.report.drawing.chart import (
    DASHED,
    JOINED_DOTS,
    MARGIN,
    Chart,
    Key,
    Style,
    dots,
    in_percent,
    joined,
    log_counts,
    whiskers,
)
from annlang.output.report.drawing.style import ACCENT, ALARM, FAINT, GREY, NARROW, WIDE, fitted, widest
from annlang.plugin import counted
from annlang.results.figures import CohortFigures, Summary
from annlang.results.wording import is_decided, outer_loop, p_text
from annlang.targets import MEASURES, Figures
from annlang.targets.task import Measure

_MOST_COHORTS = 30
_LOWEST = -1.0  # an R squared has no lower bound


@dataclass(frozen=True)
class _Row:
    name: str
    size: str
    figures: Figures | None
    apparent: float | None = None
    fails: bool = False


def merit_of_run(summary: Summary) -> Chart:
    measure, holdout = MEASURES[summary.target], summary.holdout
    rows = [
        _Row(f"{number}  {stage.name}", counted(stage.genes, "gene"), stage.figures, measure.of(stage.apparent_error))
        for number, stage in enumerate(summary.stages, start=1)
    ]
    rows += _cohort_rows("Left out:", summary.by_cohort)
    if holdout and holdout.figures:
        rows.append(_Row("Holdout", counted(holdout.samples, "sample"), holdout.figures))
        rows += _cohort_rows("Held out:", holdout.by_cohort)
    chart = _forest(f"{measure.title} beside apparent {measure.name}", measure, rows)
    chart.caption = (
        f"A stage's {measure.name} comes from {outer_loop(summary)}, in which every step was repeated without the "
        "samples that test it. "
        if summary.validation
        else f"The study has no outer loop, so the stages' {measure.name} was not measured. "
    )
    chart.caption += "A cohort that was left out tested the last stage. " * bool(summary.by_cohort)
    chart.caption += "The holdout tested the final model. " * bool(holdout and holdout.figures)
    chart.caption += (
        f"The apparent {measure.name} is each stage's own round robin. Once genes or settings are chosen, it is "
        "optimistic."
    )
    return chart


def merit_of_files(assessments: Sequence[Assessment]) -> Chart:
    measure = assessments[0].measure
    rows = [
        _Row(one.name, counted(one.samples, "sample"), one.figures, fails=bool(one.figures.failure))
        for one in assessments
    ]
    chart = _forest(f"{measure.title} in the new samples", measure, rows)
    chart.caption = f"The saved model's {measure.name} in each file, counting the answers that it withheld."
    return chart


def _cohort_rows(prefix: str, cohorts: list[CohortFigures]) -> list[_Row]:
    shown = cohorts if len(cohorts) <= _MOST_COHORTS else []
    return [
        _Row(f"{prefix} {one.name}", counted(one.samples, "sample"), one.figures, fails=bool(one.failure))
        for one in shown
    ]


def _forest(title: str, measure: Measure, rows: list[_Row]) -> Chart:
    chart, names = Chart(title), [fitted(row.name, 2.3) for row in rows]
    seeming = [(row.apparent, place + 0.2) for place, row in enumerate(rows) if row.apparent is not None]
    left, top, pitch = MARGIN + widest(names) + 0.95, 0.25, 0.3 if len(rows) < 12 else 0.2
    right = WIDE - (0.8 if seeming else MARGIN)
    axes = chart.axes(left, top, right - 0.55 - left, pitch * len(rows), x=measure.title)
    chart.text(right, top - 0.08, measure.title, ha="right", weight="bold")
    chart.text(WIDE - MARGIN, top - 0.08, "Apparent" * bool(seeming), ha="right", color=GREY)
    reached, guesses = [value for value, _ in seeming], []
    for place, (name, row) in enumerate(zip(names, rows, strict=True)):
        y, figures, colour = top + (place + 0.5) * pitch, row.figures, ALARM if row.fails else ACCENT
        chart.text(MARGIN, y, name)
        chart.text(left - 0.14, y, row.size, ha="right", color=GREY)
        chart.text(right, y, measure.text(figures.value if figures else None), ha="right", weight="bold")
        if row.apparent is not None:
            chart.text(WIDE - MARGIN, y, measure.text(row.apparent), ha="right", color=GREY)
        if figures and figures.value is not None and figures.interval:
            level = place - 0.12 * (row.apparent is not None)
            axes.plot(figures.interval, [level] * 2, color=colour)
            axes.plot(max(figures.value, _LOWEST), level, clip_on=False, **dots(colour, size=6))
            reached += [*figures.interval, figures.chance]
            guesses.append([figures.chance] * 2 + [place - 0.5, place + 0.5])
    keys: list[Key] = []
    if guesses:
        axes.plot(joined(np.array(guesses)[:, :2]), joined(np.array(guesses)[:, 2:]), **DASHED)
        keys += [("With 95% interval", JOINED_DOTS), (_guessing(measure), DASHED)]
    if seeming:
        keys.append((f"Apparent {measure.name}", dots(GREY, "D", hollow=True)))
        axes.plot(*np.maximum(seeming, _LOWEST).T, clip_on=False, **keys[-1][1])
    keys += [("The model fails there", dots(ALARM, size=6))] * any(row.fails for row in rows)
    axes.set(xlim=_span(measure, reached), ylim=(len(rows) - 0.5, -0.5))
    as_measure(axes.xaxis, measure)
    chart.legend(keys, min(left, 1.2))
    return chart


def _guessing(measure: Measure) -> str:
    return "Always naming the largest class" if measure.is_loss else "Guessing"


def _span(measure: Measure, values: Sequence[float]) -> tuple[float, float]:
    low, high = min(values, default=0), max(values, default=1)
    if measure.is_loss:
        return 0, min(1.0, high * 1.08) or 0.1
    return max(_LOWEST, low - 0.04), float(np.clip(high + 0.04, 0, 1))


def as_measure(axis: Axis, measure: Measure) -> None:
    if measure.is_loss:
        in_percent(axis)


def gene_curve(summary: Summary) -> Chart | None:
    by_size = {point.genes: point.figures for point in (summary.curves.genes if summary.curves else ())}
    caption = (
        "Each outer fold chose and trained a panel of each size. The headline does not depend on these; if you pick "
        "the best size from here, its figure is a little optimistic."
    )
    return _curve(summary, "genes", "Genes in the panel", by_size, caption)


def sample_curve(summary: Summary) -> Chart | None:
    by_size = {point.samples: point.figures for point in (summary.curves.samples if summary.curves else ())}
    caption = (
        "Each outer fold repeated the whole recipe on a part of its training samples. If the curve still improves at "
        "its right end, more samples are likely to help."
    )
    return _curve(summary, "samples", "Training samples in a fold", by_size, caption)


def _curve(summary: Summary, of: str, label: str, by_size: dict[int, Figures], caption: str) -> Chart | None:
    measure = MEASURES[summary.target]
    known = sorted((size, one.value, *one.interval) for size, one in by_size.items() if one.interval)
    if not known:
        return None
    chart, (sizes, values, lows, highs) = (
        Chart(f"{measure.title} against the number of {of}", NARROW),
        np.array(known).T,
    )
    axes = chart.axes(0.58, 0.12, 2.7, 1.9, label, f"{measure.title} in the outer loop")
    chance = next(iter(by_size.values())).chance
    axes.plot(*whiskers(sizes, lows, highs), color=ACCENT, linewidth=0.7)
    axes.plot(sizes, values, zorder=3, **JOINED_DOTS)
    axes.axhline(chance, **DASHED)
    axes.set_ylim(_span(measure, [*lows, *highs, chance]))
    as_measure(axes.yaxis, measure)
    if of == "genes":
        log_counts(axes, sizes, 0.1)
    else:
        axes.set_xlim(0, sizes[-1] * 1.06)
    chart.legend([("With 95% interval", JOINED_DOTS), (_guessing(measure), DASHED)])
    chart.caption = caption + _plain_votes(summary)
    return chart


def _plain_votes(summary: Summary) -> str:
    return " This counts the plain votes, before any calibration or cut-off." * is_decided(summary)


def permutation(summary: Summary) -> Chart | None:
    if (test := summary.permutation) is None:
        return None
    chart, measure = Chart("The study on shuffled labels"), MEASURES[summary.target]
    nulls = [
        (np.array([measure.of(loss) for loss in losses]), measure.of(real))
        for losses, real in ((test.errors, test.real_error), (test.apparent_errors, summary.stages[-1].apparent_error))
    ]
    everything = np.concatenate([[*shuffled, real] for shuffled, real in nulls])
    if measure.is_loss:  # whole samples to a bar, or bars would alternate in height
        width, start = np.ceil(summary.samples / 40) / summary.samples, -0.5 / summary.samples
    else:
        width = max(np.ptp(everything), 0.1) / 30
        start = everything.min() - 1.5 * width
    edges = np.arange(start, everything.max() + 3 * width, width)
    real_line: Style = {"color": ACCENT, "linewidth": 1.5}
    titles = [f"{measure.title} in the outer loop ({p_text(test.p)})", f"Apparent {measure.name}"]
    for axes, (shuffled, real) in zip(chart.grid(titles, 1.6, measure.title, "Shuffles"), nulls, strict=True):
        heights = np.histogram(shuffled, edges)[0]
        axes.stairs(heights, edges, fill=True, facecolor=FAINT)
        outline = joined(np.column_stack([edges[:-1], edges[:-1], edges[1:], edges[1:]]))
        axes.plot(outline, joined(np.outer(heights, [0, 1, 1, 0])), color=GREY, linewidth=0.5)
        axes.axvline(real, **real_line)
        axes.set(xlim=(edges[0] - 0.01, min(1.01, edges[-1])), ylim=(0, heights.max() * 1.08))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        as_measure(axes.xaxis, measure)
    shuffled_key = dots(FAINT, "s", size=6) | {"markeredgecolor": GREY}
    chart.legend([("Real labels", real_line), ("Shuffled labels", shuffled_key)])
    honest, apparent = (measure.text(float(np.median(shuffled))) for shuffled, _ in nulls)
    chart.caption = (
        f"The whole study, with any selection, was repeated on {counted(test.runs, 'shuffle')} of the labels, which "
        f"leave nothing to learn. Their median {measure.name} (a) is {honest}, against {measure.text(nulls[0][1])} on "
        f"the real labels.{_plain_votes(summary)} The shuffles' median apparent "
        f"{measure.name} (b) is {apparent}; a gap between the two medians shows how far the apparent {measure.name} "
        "flatters this recipe."
    )
    return chart
