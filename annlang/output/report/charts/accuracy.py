"""Calls and votes against the true classes, with a panel for each assessment."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from annlang.output.report.assessment import Assessment, places
from annlang.output.report.drawing.chart import GUIDE, MARGIN, Chart, Key, Style, dots, in_percent, squares, whiskers
from annlang.output.report.drawing.style import (
    ACCENT,
    GREY,
    INK,
    NARROW,
    SMALL,
    SMALLEST,
    WIDE,
    class_colours,
    fitted,
    size_for,
    widest,
)
from annlang.plugin import Floats, Mask
from annlang.stats import metrics, shares
from annlang.stats.scoring import Scoring
from annlang.targets.ballot import winners
from annlang.targets.classes import ClassFigures
from annlang.targets.decision import ClassRule

_MOST_CURVES_NAMED = 10
_MOST_CLASSES_COUNTED = 25
_FEW_CLASSES = 6  # whose matrices stand side by side
_SAMPLES_IN_A_BIN, _MOST_BINS = 15, 10
_CUT_OFF = dots(INK, hollow=True, size=6)


def _figures(assessment: Assessment) -> ClassFigures:
    assert isinstance(assessment.figures, ClassFigures)
    return assessment.figures


def confusion(assessments: Sequence[Assessment]) -> Chart:
    classes = len(assessments[0].classes)
    across = min(len(assessments), 2) if classes <= _FEW_CLASSES else 1
    chart, top = Chart("Confusion matrix", NARROW if across == 1 and classes <= _FEW_CLASSES else WIDE), MARGIN
    for position, one in enumerate(assessments):
        top = chart.bottom + 0.1 * bool(position) if position % across == 0 else top
        start = position % across * chart.width / across
        _matrix(chart, one, start, top + 0.24, chart.width / across, position if len(assessments) > 1 else None)
    chart.caption = (
        f"The calls in {places(assessments)}, before any was withheld. Shading is the share of the true class."
        + " The outer loop's counts are means over the repeats." * assessments[0].repeated
    )
    return chart


def _matrix(chart: Chart, one: Assessment, start: float, top: float, width: float, position: int | None) -> None:
    counts, classes = np.array(_figures(one).confusion), len(one.classes)
    few, colours = classes <= _FEW_CLASSES, class_colours(classes)
    names = [fitted(name, 0.9 if few else 1.4) for name in one.classes]
    left = start + 0.42 + widest(names)
    pitch = min(0.8 if few else 0.34, (start + width - left - MARGIN) / classes)
    side, parts = pitch * classes, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    left = left if few else max(left, (width - side) / 2)
    centres = (np.arange(classes) + 0.5) * pitch
    chart.heading(left, top, one.name, side, position)
    chart.cells(left, top, side, side, colormaps["Greys"](0.06 + 0.76 * parts, bytes=True))
    chart.strip(left - 0.07, top, 0.05, side, colours)
    chart.strip(left, top + side + 0.02, side, 0.05, colours)
    if classes <= _MOST_CLASSES_COUNTED:
        for row, column in np.argwhere(counts):
            count, colour = f"{round(counts[row, column], 1):,g}", "white" if parts[row, column] > 0.6 else INK
            size = 8 if pitch > 0.4 else SMALL
            chart.text(left + centres[column], top + centres[row], count, size, ha="center", color=colour)
    size, under = size_for(pitch) or SMALLEST, top + side + 0.11
    step, level = 1 if size_for(pitch) else 2, widest(names) < pitch - 0.04
    for centre, name in zip(centres[::step], names[::step], strict=True):
        chart.text(left - 0.11, top + centre, name, size, ha="right")
        if level:
            chart.text(left + centre, under + 0.05, name, size, ha="center")
        else:
            chart.upright(left + centre, under, name, size)
    chart.bottom = max(chart.bottom, under + (0.1 if level else widest(names, size)) + 0.16)
    chart.text(left + side / 2, chart.bottom - 0.04, "Predicted class", ha="center")
    chart.upright(left - widest(names, size) - 0.26, top + side / 2, "True class", 7, ha="center")


def _unit_squares(title: str, titles: list[str], x: str, y: str, margin: float = 0.02) -> tuple[Chart, list[Axes]]:
    chart, panels = squares(title, titles, x, y)
    for axes in panels:
        axes.plot([0, 1], [0, 1], **GUIDE)
        axes.set(xlim=(-margin, 1 + margin), ylim=(-margin, 1 + margin))
        in_percent(axes.xaxis)
        in_percent(axes.yaxis)
    return chart, panels


def roc(assessments: Sequence[Assessment]) -> Chart | None:
    if not (shown := [one for one in assessments if _figures(one).auc is not None]):
        return None
    names, many = shown[0].classes, len(shown[0].classes) > 2
    titles = [f"{one.name}: {'mean ' * many}AUC {_figures(one).auc:.2f}" for one in shown]
    chart, panels = _unit_squares("ROC curve" + "s" * many, titles, "1 \N{MINUS SIGN} specificity", "Sensitivity")
    patterns = cycle(["-", (0, (5, 1.5)), (0, (1, 1)), (0, (4, 1, 1, 1))])  # perfect curves lie on one another
    colours, keys = class_colours(len(names)), list[Key]()
    for label, pattern in zip(range(len(names)) if many else [1], patterns, strict=False):
        style: Style = {"color": colours[label], "linestyle": pattern, "linewidth": 1.3 if len(names) < 20 else 0.6}
        keys.append((names[label], style))
        for axes, one in zip(panels, shown, strict=True):
            votes, member = one.tested.ballot.votes[..., label], one.tested.task.classes.labels == label
            if member.any():
                axes.plot(*roc_curve(votes.ravel(), np.tile(member, len(votes))), **style)
    for axes, cutting in zip(panels, (one.cutting for one in shown), strict=True):
        if cutting and cutting.sensitivity_interval and cutting.specificity_interval:
            x, y = 1 - (cutting.specificity or 0), cutting.sensitivity or 0
            axes.plot([x, x], cutting.sensitivity_interval, color=INK, linewidth=0.7)
            axes.plot(1 - np.array(cutting.specificity_interval), [y, y], color=INK, linewidth=0.7)
            axes.plot(x, y, **_CUT_OFF)
    keys += [("At the cut-off, with 95% intervals", _CUT_OFF)] * bool(shown[0].cutting)
    if len(names) <= _MOST_CURVES_NAMED:
        chart.legend(keys)
    against = "each class against the rest" if many else f"with {names[1]} as the positive class"
    chart.caption = (
        f"The votes in {places(shown)}, {against}. The diagonal is chance, and AUC the area under the curve."
        + " The outer loop's curve pools the repeats." * shown[0].repeated
        + " Each outer fold set its own cut-off, so their calls can lie off the curve."
        * bool(shown[0].cutting and shown[0].in_folds)
    )
    return chart


def roc_curve(scores: Floats, positive: Mask) -> tuple[Floats, Floats]:
    """False and true positive rates at every distinct threshold."""
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.append(np.diff(scores[order]), 1))
    true, false = np.cumsum(positive[order])[ends], np.cumsum(~positive[order])[ends]
    return np.append(0, false / false[-1]), np.append(0, true / true[-1])


def calibration(assessments: Sequence[Assessment]) -> Chart | None:
    rule, names = assessments[0].tested.rule, assessments[0].classes
    if not (isinstance(rule, ClassRule) and rule.calibration):
        return None
    two, prevalence = len(names) == 2, rule.calibration.prevalence
    event = fitted(names[1], 0.9) if two else "the call"
    titles = [f"{one.name}: Brier score {_figures(one).brier:.3f}" for one in assessments]
    observed = f"Share that is {event}" if two else "Share of calls that are right"
    chart, panels = _unit_squares("Calibration", titles, f"Probability of {event}", observed, 0.06)
    for axes, one in zip(panels, assessments, strict=True):
        assert one.tested.ballot.probabilities is not None
        chances, labels = one.tested.ballot.probabilities.mean(axis=0), one.tested.task.classes.labels
        said, hits = (chances[:, 1], labels == 1) if two else (chances.max(axis=1), winners(chances) == labels)
        weights = metrics.prevalence_weights(labels, prevalence)
        means, found, lows, highs = calibration_bins(said, hits, weights, one.tested.scoring)
        axes.plot(said, np.where(hits, 1.035, -0.035), "|", color=GREY, markeredgewidth=0.4)
        axes.plot(*whiskers(means, lows, highs), color=ACCENT, linewidth=0.7)
        axes.plot(means, found, **dots(ACCENT, size=5))
    ticks = f"{names[1]} above and {names[0]} below" if two else "right calls above and wrong ones below"
    chart.caption = (
        f"The samples of {places(assessments)}, in bins of equal size by their probability. Each point has its 95% "
        f"interval, and true probabilities lie on the diagonal. Ticks are single samples, {ticks}. The Brier score is "
        "the probabilities' mean squared error, so lower is better."
        + (f" Samples are weighted to a prevalence of {100 * prevalence:.3g}%." if prevalence else "")
    )
    return chart


def calibration_bins(said: Floats, hits: Mask, weights: Floats, scoring: Scoring) -> Floats:
    """Four rows: each bin's mean probability, its share of hits, and that share's interval."""
    bins = int(np.clip(len(said) // _SAMPLES_IN_A_BIN, 2, _MOST_BINS))
    # Equal probabilities stay in one bin, or the order of the samples would decide what it holds.
    assigned = np.searchsorted(np.sort(said), said) * bins // len(said)
    odds = weights[hits].mean() / weights[~hits].mean() if 0 < hits.sum() < len(hits) else 1.0
    found = []
    for rows in (assigned == one for one in np.unique(assigned)):
        share = shares.share(hits[None, rows], Scoring(scoring.groups[rows], None))
        plain = np.array([share.value, *share.interval])
        found.append([np.average(said[rows], weights=weights[rows]), *(odds * plain / (odds * plain + 1 - plain))])
    return np.array(found).T
