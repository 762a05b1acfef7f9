"""Each sample's distance from the ideal vote, beside the limit that decided whether its call was withheld."""

import numpy as np
import pandas as pd

from annlang.output.report.drawing.chart import MARGIN, Chart, Key, Style, dot_size, dots, joined, whiskers
from annlang.output.report.drawing.style import (
    FAINT,
    GREY,
    INK,
    SMALLEST,
    WIDE,
    class_colours,
    fitted,
    size_for,
    widest,
    width_of,
)
from annlang.plugin import Floats
from annlang.results.findings import Findings
from annlang.targets.ballot import Rule, winners
from annlang.targets.decision import ClassRule

_SETS = {
    "train": ("Training", "s"),
    "holdout": ("Held out", "^"),
    "relative": ("Related to training", "v"),
    "outsider": ("Outsider", "D"),
    "unlabelled": ("Unlabelled", "o"),
}
_CROSS: Style = {"linestyle": "none", "marker": "x", "markeredgecolor": INK, "markeredgewidth": 0.5}
_RING: Style = _CROSS | {"marker": "o", "markerfacecolor": "none"}
_LIMIT: Style = {"color": INK, "linewidth": 0.7, "solid_capstyle": "butt"}
_MOST_RINGED = 300  # more would hide the points
_MOST_NAMED = 30


def distances(findings: Findings) -> Chart:
    chart, classes, samples = Chart("Distance from the ideal vote"), findings.summary.classes, _arranged(findings)
    pitch = float(np.clip(3.6 / len(classes), 0.5 if len(classes) <= 10 else 0.08, 1.1))
    size = size_for(pitch) or SMALLEST
    names = [fitted(name, 1.2, size) for name in classes]
    left, top = 0.36 + widest(names, size), MARGIN
    width, height = WIDE - left - 0.15, pitch * len(classes)
    axes = chart.axes(left, top, width, height, x="Distance from the ideal vote")
    reach = 1.12 * np.nanmax([*samples["distance"], *samples["limit"], 1e-3])
    start, scale = -0.015 * reach, width / (1.015 * reach)
    axes.set(xlim=(start, reach), ylim=(len(classes), 0))
    rules, along = whiskers(top + pitch * np.arange(len(classes)), left, left + width)
    chart.line(along, rules, color=FAINT, linewidth=0.6)
    chart.strip(left - 0.07, top, 0.05, height, class_colours(len(classes)))
    for band, name in enumerate(names):
        chart.text(left - 0.11, top + (band + 0.5) * pitch, name, size, ha="right")
    chart.upright(0.13, top + height / 2, "Predicted class", 7, ha="center")
    limits = samples.dropna(subset="limit")
    ends = np.column_stack([limits["y"] - limits["room"] / 2, limits["y"] + limits["room"] / 2])
    axes.plot(joined(limits[["limit", "limit"]].to_numpy()), joined(ends), **_LIMIT)

    marker, keys = min(4.5, dot_size(len(samples))), list[Key]()
    for (kind, colour), some in samples.groupby(["set", "colour"], sort=False):
        axes.plot(some["distance"], some["y"], **dots(colour, _SETS[kind][1], hollow=kind == "unlabelled", size=marker))
    for kind in samples["set"].unique():
        label, shape = _SETS[kind]
        keys.append((label, dots(INK if kind == "outsider" else GREY, shape, hollow=kind == "unlabelled", size=5)))
    wrong = samples["wrong"] & (samples["wrong"].sum() <= _MOST_RINGED)
    for label, rows, style in (("Misclassified", wrong, _RING), ("Withheld", ~samples["diagnosed"], _CROSS)):
        if rows.any():
            axes.plot(samples["distance"][rows], samples["y"][rows], markersize=marker * 1.9, **style)
            keys.append((label, style | {"markersize": 7}))
    if len(limits) and (rejection := findings.summary.rejection):
        keys.append((f"Limit ({rejection.percentile:g}%)", _LIMIT))
    chart.legend(keys, left)

    points = np.column_stack([left + (samples["distance"] - start) * scale, top + samples["y"] * pitch])
    across, down = left + (limits["limit"] - start) * scale, top + ends * pitch
    lines = np.column_stack([across, down[:, 0], across, down[:, 1]])
    named = pitch >= 0.3 and _name_the_doubtful(chart, samples, points, marker / 72, lines)
    chart.caption = _caption(findings) + " Misclassified and withheld samples are named where there is room." * named
    return chart


def deciding_limits(findings: Findings) -> Floats:
    """For each sample, the limit of the model that scored it; NaN without `reject`, or where repeats had several."""
    outer, scores = findings.evidence.outer, findings.scores

    def limits_of(rule: Rule) -> Floats:
        known = rule.limits if isinstance(rule, ClassRule) else None
        return np.full(len(findings.summary.classes), np.nan) if known is None else known

    rules = [findings.model.predictor.rule, *(outcome.rule for outcome in (outer.outcomes if outer else ()))]
    limits = np.array([limits_of(rule) for rule in rules])[scores.folds[0], winners(scores.ballot.votes)]
    return np.where((scores.folds[0] > 0) & (len(scores.folds) > 1), np.nan, limits)


def _arranged(findings: Findings) -> pd.DataFrame:
    """The predictions, with each sample's colour, limit and height in the band of its predicted class."""
    classes = findings.summary.classes
    samples = findings.predictions.assign(limit=deciding_limits(findings))
    samples = samples.iloc[np.lexsort([samples["limit"], pd.Index(_SETS).get_indexer(samples["set"])])]
    bands, learnt = samples.groupby("predicted")["sample"], samples["truth"].isin(classes)
    room, colour_of = 0.84 / bands.transform("size"), dict(zip(classes, class_colours(len(classes)), strict=True))
    return samples.assign(
        room=room,
        y=pd.Index(classes).get_indexer(samples["predicted"]) + 0.08 + room * (bands.cumcount() + 0.5),
        colour=np.where(learnt, samples["truth"].map(colour_of), np.where(samples["set"] == "outsider", INK, GREY)),
        wrong=learnt & (samples["truth"] != samples["predicted"]),
    )


def _name_the_doubtful(chart: Chart, samples: pd.DataFrame, points: Floats, radius: float, lines: Floats) -> bool:
    """Each name goes beside its point, unless it would cover another point, a name or one of the lines."""
    marked = (samples["wrong"] | ~samples["diagnosed"]).to_numpy()
    if marked.sum() > _MOST_NAMED:
        return False
    radii = np.where(marked, radius, radius / 2)[:, None]
    taken = np.vstack([np.hstack([points - radii, points + radii]), lines])  # left, top, right, bottom
    for row in np.flatnonzero(marked):
        name, (x, y) = fitted(samples["sample"].iloc[row], 1.0, 5.5), points[row]
        box = np.array([x + radius + 0.02, y - 0.04, x + radius + 0.03 + width_of(name, 5.5), y + 0.04])
        covered = (taken[:, :2] < box[2:]).all(axis=1) & (taken[:, 2:] > box[:2]).all(axis=1)
        if box[2] < chart.width - MARGIN and not covered.any():
            chart.text(box[0], y, name, 5.5)
            taken = np.vstack([taken, box])
    return len(taken) > len(points) + len(lines)


def _caption(findings: Findings) -> str:
    summary, validation = findings.summary, findings.summary.validation
    if validation:
        kinds = "Training and unlabelled" if len(findings.roster.in_folds) > summary.samples else "Training"
        source = f"{kinds} samples show their votes in the outer loop"
    else:
        source = "Training samples show their votes in the last round robin, which flatter genes selected on them"
    others, limit = ", and the rest the final model's" * bool(findings.scores.final), ""
    if summary.rejection:
        limit = " A call is withheld beyond the limit of the model that made it."
    if summary.rejection and validation and validation.repeats > 1:
        limit += " The outer loop's calls are withheld unless most repeats gave them, so they have no one limit."
    elif summary.rejection and validation:
        limit += " Each outer fold set its own, so the line has steps."
    return (
        "Each sample lies in the band of the class that it was called, in the colour of its true class. At zero, all "
        f"of the vote went to one class. {source}{others}.{limit}"
    )
