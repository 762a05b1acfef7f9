"""How well the classifier does: errors by stage, the confusion matrix, ROC curves and the permutation test."""

from itertools import cycle

import numpy as np
from matplotlib import colormaps
from matplotlib.ticker import MaxNLocator

from annlang.output.report.sheet import DASHED, GUIDE, MARGIN, Key, Sheet, Style, dots, in_percent, joined
from annlang.output.report.style import (
    ACCENT,
    FAINT,
    GREY,
    INK,
    NARROW,
    SMALL,
    SMALLEST,
    WIDE,
    fitted,
    size_for,
    widest,
)
from annlang.output.report.subject import Subject
from annlang.plugin import Floats, Mask, counted
from annlang.results.wording import outer_loop, p_text, percent
from annlang.statistics.metrics import area_under_curve
from annlang.tasks.classes import ClassFigures

_MOST_CURVES_NAMED = 10
_MOST_CLASSES_COUNTED = 25


def errors(subject: Subject) -> Sheet:
    summary, sheet = subject.summary, Sheet("Error beside apparent error")
    rows = [
        (f"{number}  {fitted(stage.statement, 1.7)}", counted(stage.genes, "gene"), stage)
        for number, stage in enumerate(summary.stages, start=1)
    ]
    holdout = summary.holdout if summary.holdout and summary.holdout.samples else None
    if holdout:
        rows.append(("Holdout", counted(holdout.samples, "sample"), holdout))
    left, top, pitch = MARGIN + widest([row[0] for row in rows]) + 0.95, 0.25, 0.3 if len(rows) < 12 else 0.2
    axes = sheet.axes(left, top, WIDE - left - 1.35, pitch * len(rows), x="Samples misclassified")
    honest, apparent = dots(ACCENT, size=6), dots(GREY, "D", hollow=True)
    sheet.text(WIDE - 0.8, top - 0.08, "Error", ha="right", weight="bold")
    sheet.text(WIDE - MARGIN, top - 0.08, "Apparent", ha="right", color=GREY)
    reach = summary.guessing_error
    for row, (name, size, figures) in enumerate(rows):
        y, seeming = top + (row + 0.5) * pitch, getattr(figures, "apparent_error", None)
        scored = figures.figures
        sheet.text(MARGIN, y, name)
        sheet.text(left - 0.14, y, size, ha="right", color=GREY)
        sheet.text(WIDE - 0.8, y, percent(scored and scored.value), ha="right", weight="bold")
        if scored:
            axes.plot(scored.interval, [row - 0.12] * 2, color=ACCENT, clip_on=False)
            axes.plot(scored.value, row - 0.12, clip_on=False, **honest)
            reach = max(reach, scored.interval[1])
        if seeming is not None:
            sheet.text(WIDE - MARGIN, y, percent(seeming), ha="right", color=GREY)
            axes.plot(seeming, row + 0.2, clip_on=False, **apparent)
            reach = max(reach, seeming)
    axes.vlines(summary.guessing_error, -0.5, len(summary.stages) - 0.5, **DASHED)
    axes.set(xlim=(0, min(1.0, reach * 1.08)), ylim=(len(rows) - 0.5, -0.5))
    in_percent(axes.xaxis)
    keys: list[Key] = [("Apparent error", apparent), ("Always naming the largest class", DASHED)]
    if summary.validation or holdout:
        keys.insert(0, ("Error, with 95% interval", honest | {"linestyle": "-", "color": ACCENT}))
    sheet.legend(keys, min(left, 2.0))
    sheet.caption = (
        f"The error comes from {outer_loop(summary)}, in which every step was repeated without the samples that test "
        "it; its interval is approximate. "
        if summary.validation
        else "The study has no outer loop, so the stages' error was not measured. "
    ) + "The apparent error is each stage's own round robin. Once genes or settings are chosen, it is optimistic."
    return sheet


def confusion(subject: Subject) -> Sheet | None:
    if not isinstance(scored := subject.summary.headline, ClassFigures):
        return None
    counts, classes = np.array(scored.confusion), len(scored.confusion)
    sheet = Sheet("Confusion matrix", NARROW if classes <= 6 else WIDE)
    names = [fitted(name, 0.9 if classes <= 6 else 1.4) for name in subject.classes]
    left, top = 0.42 + widest(names), MARGIN
    pitch = min(0.9 if classes <= 6 else 0.34, (sheet.width - left - MARGIN) / classes)
    side, shares = pitch * classes, counts / counts.sum(axis=1, keepdims=True)
    left = max(left, (sheet.width - side) / 2) if classes > 6 else left
    colours, places = colormaps["Greys"], (np.arange(classes) + 0.5) * pitch
    sheet.cells(left, top, side, side, colours(0.06 + 0.76 * shares, bytes=True))
    sheet.cells(left - 0.07, top, 0.05, side, subject.class_cells(np.arange(classes))[:, None])
    sheet.cells(left, top + side + 0.02, side, 0.05, subject.class_cells(np.arange(classes))[None])
    if classes <= _MOST_CLASSES_COUNTED:
        for row, column in np.argwhere(counts):
            count, colour = f"{round(counts[row, column], 1):,g}", "white" if shares[row, column] > 0.6 else INK
            size = 8 if pitch > 0.4 else SMALL
            sheet.text(left + places[column], top + places[row], count, size, ha="center", color=colour)
    size, under = size_for(pitch) or SMALLEST, top + side + 0.11
    step, level = 1 if size_for(pitch) else 2, widest(names) < pitch - 0.04
    for place, name in zip(places[::step], names[::step], strict=True):
        sheet.text(left - 0.11, top + place, name, size, ha="right")
        if level:
            sheet.text(left + place, under + 0.05, name, size, ha="center")
        else:
            sheet.upright(left + place, under, name, size)
    sheet.bottom = max(sheet.bottom, under + 0.1) + 0.16
    sheet.text(left + side / 2, sheet.bottom - 0.04, "Predicted class", ha="center")
    sheet.upright(left - widest(names, size) - 0.26, top + side / 2, "True class", 7, ha="center")
    sheet.caption = (
        "The last stage's calls in the outer loop, before any rejection. Shading is the share of the true class."
        + (" Counts are means over the repeats." if subject.summary.validation.repeats > 1 else "")
        + (" Every other class is named." if step > 1 else "")
    )
    return sheet


def roc(subject: Subject) -> Sheet | None:
    evidence = subject.results.evidence
    if evidence.outer is None:
        return None
    labels, classes = evidence.samples.task.classes.labels, len(subject.classes)
    votes = evidence.outer.last.votes[:, : len(labels)]
    sheet = Sheet("ROC curves" if classes > 2 else "ROC curve", NARROW)
    axes = sheet.axes(0.58, 0.12, 2.4, 2.4, "False positive rate (1 \N{MINUS SIGN} specificity)", "Sensitivity")
    axes.plot([0, 1], [0, 1], **GUIDE)
    keys: list[Key] = []
    patterns = cycle(["-", (0, (5, 1.5)), (0, (1, 1)), (0, (4, 1, 1, 1))])  # perfect curves lie on one another
    for label, pattern in zip(range(classes) if classes > 2 else [1], patterns, strict=False):
        style: Style = {
            "color": subject.colours[label],
            "linestyle": pattern,
            "linewidth": 1.3 if classes < 20 else 0.6,
        }
        member, scores = labels == label, votes[:, :, label]
        axes.plot(*roc_curve(scores.ravel(), np.tile(member, len(votes))), **style)
        area = area_under_curve(np.stack([-scores, scores], axis=2), member.astype(int))
        keys.append((f"{fitted(subject.classes[label], 1.5)} (AUC {area:.2f})", style))
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    in_percent(axes.xaxis)
    in_percent(axes.yaxis)
    if classes <= _MOST_CURVES_NAMED:
        sheet.legend(keys)
    against = "each class against the rest" if classes > 2 else f"with {subject.classes[1]} as the positive class"
    sheet.caption = (
        f"The last stage's votes in the outer loop, {against}. The diagonal is chance. The area under the curve (AUC) "
        f"is {subject.summary.headline.auc:.2f}{' on average' if classes > 2 else ''}."
        + (" A curve pools the repeats, and its area is their mean." if len(votes) > 1 else "")
    )
    return sheet


def roc_curve(scores: Floats, positive: Mask) -> tuple[Floats, Floats]:
    """False and true positive rates at every distinct threshold."""
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.append(np.diff(scores[order]), 1))
    true, false = np.cumsum(positive[order])[ends], np.cumsum(~positive[order])[ends]
    return np.append(0, false / false[-1]), np.append(0, true / true[-1])


def permutation(subject: Subject) -> Sheet | None:
    if (test := subject.summary.permutation) is None:
        return None
    sheet, last, samples = (
        Sheet("The study on shuffled labels"),
        subject.summary.stages[-1],
        subject.summary.samples,
    )
    nulls = [(test.errors, last.error), (test.apparent_errors, last.apparent_error)]
    width = np.ceil(samples / 40) / samples  # whole samples to a bar, or bars would alternate in height
    edges = np.arange(0, 1 + 2 * width, width) - 0.5 / samples
    reach = min(1.0, max(max(*shuffled, real) for shuffled, real in nulls) + 0.08)
    real_line: Style = {"color": ACCENT, "linewidth": 1.5}
    panels = sheet.grid([f"Error ({p_text(test.p)})", "Apparent error"], 1.6, "Samples misclassified", "Shuffles")
    for axes, (shuffled, real) in zip(panels, nulls, strict=True):
        heights = np.histogram(shuffled, edges)[0]
        axes.stairs(heights, edges, fill=True, facecolor=FAINT)
        outline = joined(np.column_stack([edges[:-1], edges[:-1], edges[1:], edges[1:]]))
        axes.plot(outline, joined(np.outer(heights, [0, 1, 1, 0])), color=GREY, linewidth=0.5)
        axes.axvline(real, **real_line)
        axes.set(xlim=(edges[0] - 0.01, reach), ylim=(0, heights.max() * 1.08))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        in_percent(axes.xaxis)
    sheet.legend(
        [("Real labels", real_line), ("Shuffled labels", dots(FAINT, "s", size=6) | {"markeredgecolor": GREY})]
    )
    sheet.caption = (
        f"The whole study, with any selection, was repeated on {counted(test.runs, 'shuffle')} of the labels, which "
        f"leave nothing to learn. Their median error (a) is {percent(np.median(test.errors))}, against "
        f"{percent(last.error)} on the real labels. Their median apparent error (b) is "
        f"{percent(np.median(test.apparent_errors))}; a gap between the two medians shows how far the apparent "
        "error flatters this recipe."
    )
    return sheet
