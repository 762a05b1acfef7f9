"""Each sample's distance from the ideal vote of the class that it was given."""

import numpy as np
import pandas as pd

from annlang.output.report.sheet import DASHED, MARGIN, Key, Sheet, Style, dots
from annlang.output.report.style import FAINT, GREY, INK, SMALLEST, WIDE, fitted, size_for, widest, width_of
from annlang.output.report.subject import Subject

_SETS = {
    "train": ("Training", "s"),
    "holdout": ("Held out", "^"),
    "relative": ("Related to training", "v"),
    "outsider": ("Outsider", "D"),
    "unlabelled": ("Unlabelled", "o"),
}
_RING: Style = dots(INK, hollow=True) | {"markerfacecolor": "none", "markeredgewidth": 0.5}
_MOST_RINGED = 300  # more would hide the points
_MOST_NAMED = 30


def distances(subject: Subject) -> Sheet:
    sheet, limits, classes = (
        Sheet("Distance from the ideal vote"),
        getattr(subject.results.model.predictor.rule, "limits", None),
        len(subject.classes),
    )
    samples = _arranged(subject)
    pitch = float(np.clip(3.6 / classes, 0.5 if classes <= 10 else 0.08, 1.1))
    size = size_for(pitch) or SMALLEST
    names = [fitted(name, 1.2, size) for name in subject.classes]
    left, top = 0.36 + widest(names, size), MARGIN
    width, height = WIDE - left - 0.15, pitch * classes
    axes = sheet.axes(left, top, width, height, x="Distance from the ideal vote")
    reach = 1.12 * max(samples["distance"].max(), 0 if limits is None else limits.max(), 1e-3)
    start = -0.015 * reach
    axes.set(xlim=(start, reach), ylim=(classes, 0))
    axes.hlines(np.arange(classes), start, reach, color=FAINT, linewidth=0.6, clip_on=False, zorder=0)
    sheet.cells(left - 0.07, top, 0.05, height, subject.class_cells(np.arange(classes))[:, None])
    for band, name in enumerate(names):
        sheet.text(left - 0.11, top + (band + 0.5) * pitch, name, size, ha="right")
    sheet.upright(0.13, top + height / 2, "Predicted class", 7, ha="center")
    if limits is not None:
        axes.vlines(limits, np.arange(classes), np.arange(classes) + 1, zorder=3, **DASHED)

    marker = float(np.clip(55 / np.sqrt(len(samples)), 2.2, 4.5))
    for (kind, colour), some in samples.groupby(["set", "colour"], sort=False):
        axes.plot(some["distance"], some["y"], **dots(colour, _SETS[kind][1], hollow=kind == "unlabelled", size=marker))
    wrong = samples[samples["wrong"] & (samples["wrong"].sum() <= _MOST_RINGED)]
    ring: Style = _RING | {"markersize": marker * 1.9}
    axes.plot(wrong["distance"], wrong["y"], **ring)
    scale = width / (reach - start)
    points = np.column_stack([left + (samples["distance"] - start) * scale, top + samples["y"] * pitch])
    lines = [
        (left + (limit - start) * scale, top + band * pitch, left + (limit - start) * scale, top + (band + 1) * pitch)
        for band, limit in enumerate([] if limits is None else limits)
    ]
    named = pitch >= 0.3 and _name_the_doubtful(sheet, samples, points, marker / 72, lines)

    keys: list[Key] = [
        (label, dots(INK if kind == "outsider" else GREY, shape, hollow=kind == "unlabelled", size=5))
        for kind, (label, shape) in _SETS.items()
        if (samples["set"] == kind).any()
    ]
    keys += [("Misclassified", _RING | {"markersize": 7})] if len(wrong) else []
    if rejection := subject.summary.rejection:
        keys.append((f"Limit ({rejection.percentile:g}%)", DASHED))
    sheet.legend(keys, left)
    sheet.caption = _caption(subject) + (
        " Misclassified and undiagnosed samples are named where there is room." * named
    )
    return sheet


def _arranged(subject: Subject) -> pd.DataFrame:
    """The predictions, with each sample's colour and its height in the band of its predicted class."""
    samples = subject.results.predictions
    samples = samples.iloc[np.argsort(pd.Index(_SETS).get_indexer(samples["set"]), kind="stable")]
    bands, learnt = samples.groupby("predicted")["sample"], samples["set"].isin(["train", "holdout"])
    within = (bands.cumcount() + 0.5) / bands.transform("size")
    return samples.assign(
        y=pd.Index(subject.classes).get_indexer(samples["predicted"]) + 0.08 + 0.84 * within,
        colour=np.where(
            learnt, samples["truth"].map(subject.colour_of), np.where(samples["set"] == "outsider", INK, GREY)
        ),
        wrong=learnt & (samples["truth"] != samples["predicted"]),
    )


def _name_the_doubtful(sheet: Sheet, samples: pd.DataFrame, points: np.ndarray, radius: float, lines: list) -> bool:
    """Each name goes beside its point, unless it would cover another point, a name or one of the lines."""
    doubtful = np.flatnonzero(samples["wrong"] | ~samples["diagnosed"])
    if len(doubtful) > _MOST_NAMED:
        return False
    radii = np.where(samples["wrong"], radius, radius / 2)[:, None]
    taken = np.vstack([np.hstack([points - radii, points + radii]), *lines])  # left, top, right, bottom
    for row in doubtful:
        name, (x, y) = fitted(samples["sample"].iloc[row], 1.0, 5.5), points[row]
        box = np.array([x + radius + 0.02, y - 0.04, x + radius + 0.03 + width_of(name, 5.5), y + 0.04])
        covered = (taken[:, :2] < box[2:]).all(axis=1) & (taken[:, 2:] > box[:2]).all(axis=1)
        if box[2] < sheet.width - MARGIN and not covered.any():
            sheet.text(box[0], y, name, 5.5)
            taken = np.vstack([taken, box])
    return len(taken) > len(points) + len(lines)


def _caption(subject: Subject) -> str:
    summary = subject.summary
    if summary.validation:
        kinds = "Training and censored" if (len(subject.roster.in_folds) - summary.samples) else "Training"
        source = f"{kinds} samples show their votes in the outer loop"
    else:
        source = "Training samples show their votes in the last round robin, which flatter genes selected on them"
    scored_later = summary.data.samples > summary.samples + (len(subject.roster.in_folds) - summary.samples)
    others = ", and the rest the final model's" if scored_later else ""
    limit = ""
    if summary.rejection:
        limit = " Beyond the dashed limit, the final model withholds its diagnosis."
        limit += " Each outer fold had limits of its own." if summary.validation else ""
    return (
        "Each sample lies in the band of the class that won its vote, in the colour of its true class. At zero, all "
        f"of the vote went to that class. {source}{others}.{limit}"
    )
