"""Charts of calls and votes against the true classes."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd

from annlang.blocks import charts
from annlang.blocks.charts import FAINT, GREY, INK, WIDE, Axis, Confusion, Panel, Plot, Series, dots, line
from annlang.blocks.wording import sentences
from annlang.plugin import Floats, Mask
from annlang.targets.calls import at_cut_off
from annlang.targets.evaluation import Evaluation, places
from annlang.targets.outcome import MOST_PANELS
from annlang.targets.predictions import Rule

_MOST_CURVES_NAMED = 10
_SETS = {
    "train": ("Training", "square"),
    "holdout": ("Held out", "up"),
    "relative": ("Related to training", "down"),
    "outsider": ("Outsider", "diamond"),
    "unlabelled": ("Unlabelled", "circle"),
}
_MOST_RINGED, _MOST_NAMED = 300, 30  # more would hide the points


def confusion(evaluations: Sequence[Evaluation]) -> Confusion:
    caption = sentences(
        f"The calls in {places(evaluations)}. Shading is the share of the true class.",
        "" if all(one.predictions.given.all() for one in evaluations) else "Calls that were withheld are counted too.",
        "The counts of cross-validation are means over its repeats." if evaluations[0].repeated else "",
    )
    colours = charts.class_colours(evaluations[0].task.target.names)
    return Confusion(
        "Confusion matrix", caption, colours, {one.name: np.array(one.figures.confusion) for one in evaluations}
    )


def roc(evaluations: Sequence[Evaluation]) -> Plot | None:
    # Where the AUC is a mean over cohorts, one curve of them all would have another area.
    parts = [part for one in evaluations for part in (one.by_cohort if len(one.design.strata) > 1 else [one])]
    if not (shown := [one for one in parts if one.figures.auc is not None][:MOST_PANELS]):
        return None
    names = shown[0].task.target.names
    against = "each class against the rest" if len(names) > 2 else f"with {names[1]} as the positive class"
    caption = sentences(
        f"The votes in {places(shown)}, {against}. The diagonal is chance, and AUC the area under the curve.",
        "The curve of cross-validation pools its repeats." if shown[0].repeated else "",
        "Each fold set its own cut-off, so their calls can lie off the curve."
        if shown[0].cross_validated and at_cut_off(shown[0])
        else "",
    )
    return Plot("ROC curves" if len(names) > 2 else "ROC curve", caption, [_roc_panel(one) for one in shown])


def _roc_panel(evaluation: Evaluation) -> Panel:
    target, series = evaluation.task.target, [charts.DIAGONAL]
    colours, many = list(charts.class_colours(target.names).values()), len(target.names) > 2
    dashes = cycle([(), (6, 2), (1.3, 1.3), (5, 1.3, 1.3, 1.3)])  # perfect curves lie on one another
    for label, pattern in zip(range(len(colours)) if many else [1], dashes, strict=False):
        votes, member = evaluation.predictions.votes[..., label], target.labels == label
        style = line(colours[label], 1.3 if len(colours) < 20 else 0.6, pattern)
        name = target.names[label] if len(colours) <= _MOST_CURVES_NAMED else ""
        if member.any():
            series.append(Series(*roc_curve(votes.ravel(), np.tile(member, len(votes))), style, name))
    if (found := at_cut_off(evaluation)) and found.sensitivity_interval and found.specificity_interval:
        x, y = 1 - (found.specificity or 0), found.sensitivity or 0
        ends = [[x, x], 1 - np.array(found.specificity_interval)], [found.sensitivity_interval, [y, y]]
        series.append(charts.strokes(*ends, line(INK, 0.7)))
        series.append(Series([x], [y], dots(INK, hollow=True), "At the cut-off, with 95% intervals"))
    title = f"{evaluation.name}: {'mean AUC' if many else 'AUC'} {evaluation.figures.auc:.2f}"
    x_axis, y_axis = (
        Axis(name, (-0.02, 1.02), percent=True) for name in ("1 \N{MINUS SIGN} specificity", "Sensitivity")
    )
    return Panel(title, x_axis, y_axis, series)


def roc_curve(scores: Floats, positive: Mask) -> tuple[Floats, Floats]:
    """False and true positive rates at every distinct threshold."""
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.append(np.diff(scores[order]), 1))
    true, false = np.cumsum(positive[order])[ends], np.cumsum(~positive[order])[ends]
    return np.append(0, false / false[-1]), np.append(0, true / true[-1])


def distances(classes: Sequence[str], predictions: pd.DataFrame, rules: Sequence[Rule | None], source: str) -> Plot:
    """Khan et al.'s figure 2: each sample in the band of its call, beside the limit of the model that made it."""
    samples = _in_bands(classes, predictions, rules)
    limits, size = samples.dropna(subset="limit"), min(4.5, charts.dot_size(len(samples)))
    series = [charts.across(band + 0.5, style=line(FAINT, 0.6)) for band in range(-1, len(classes) - 1)]
    if len(limits):
        ends = limits[["y"]].to_numpy() + limits[["room"]].to_numpy() * [-0.5, 0.5]
        series.append(charts.strokes(limits[["limit"]], ends, line(INK, 0.7), "Limit"))
    for (_, kind, colour), some in samples.groupby(["wrong", "set", "colour"]):  # wrong calls last, and so on top
        series.append(
            Series(some["distance"], some["y"], dots(colour, _SETS[kind][1], size, hollow=kind == "unlabelled"))
        )
    ringed, withheld = samples["wrong"] & (samples["wrong"].sum() <= _MOST_RINGED), ~samples["diagnosed"]
    for label, rows, shape in (("Misclassified", ringed, "ring"), ("Withheld", withheld, "cross")):
        if rows.any():
            series.append(Series(samples["distance"][rows], samples["y"][rows], dots(INK, shape, 1.9 * size), label))
    keys = charts.swatches(charts.class_colours(classes)) if len(classes) <= _MOST_CURVES_NAMED else {}
    for kind in samples["set"].unique():
        keys[_SETS[kind][0]] = dots(INK if kind == "outsider" else GREY, _SETS[kind][1], hollow=kind == "unlabelled")

    doubtful = samples[samples["wrong"] | withheld]
    labels = list(doubtful[["distance", "y", "sample"]].itertuples(index=False)) if len(doubtful) <= _MOST_NAMED else []
    reach = 1.12 * np.nanmax([*samples["distance"], *samples["limit"], 1e-3])
    x_axis, y_axis = (
        Axis("Distance from the ideal vote", (-0.015 * reach, reach)),
        Axis("Predicted class", names=classes),
    )
    caption = sentences(
        "Each sample lies in the band of the class that it was called, in the colour of its true class. At zero, all "
        f"of the vote went to one class, right or wrong. {source}",
        "A call is withheld beyond the limit of the model that made it." if len(limits) else "",
    )
    height = float(np.clip(200 / len(classes), 36 if len(classes) <= 10 else 6, 80))
    panel = Panel("", x_axis, y_axis, series, labels=labels)
    return Plot("Distance from the ideal vote", caption, [panel], height, WIDE, keys)


def _in_bands(classes: Sequence[str], predictions: pd.DataFrame, rules: Sequence[Rule | None]) -> pd.DataFrame:
    """With each sample's colour, limit and height in the band of its call. Wrong calls stand apart, at its foot."""
    calls, learnt = pd.Index(classes).get_indexer(predictions["predicted"]), predictions["truth"].isin(classes)
    limits = (getattr(rule, "limits", None) for rule in rules)
    outside = np.where(predictions["set"] == "outsider", INK, GREY)
    samples = predictions.assign(
        band=calls,
        limit=[np.nan if own is None else own[call] for own, call in zip(limits, calls, strict=True)],
        colour=np.where(learnt, predictions["truth"].map(charts.class_colours(classes)), outside),
        wrong=learnt & (predictions["truth"] != predictions["predicted"]),
        order=pd.Index(_SETS).get_indexer(predictions["set"]),
    ).sort_values(["wrong", "order", "limit"], kind="stable")
    # Each needs more room than a right call, for its ring.
    claims = pd.Series(np.where(samples["wrong"], max(1, len(samples) / 25), 1.0), samples.index)
    room = 0.84 * claims / claims.groupby(samples["band"]).transform("sum")
    return samples.assign(room=room, y=samples["band"] - 0.42 + room.groupby(samples["band"]).cumsum() - room / 2)
