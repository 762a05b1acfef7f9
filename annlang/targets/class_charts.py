"""Charts of calls and votes against the true classes."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd

from annlang.blocks import charts
from annlang.blocks.charts import ACCENT, FAINT, GREY, INK, WIDE, Axis, Confusion, Panel, Plot, Series, dots, line
from annlang.blocks.wording import sentences
from annlang.plugin import Floats, Mask
from annlang.stats import accuracy, metrics
from annlang.stats.estimates import Design, estimate
from annlang.targets.ballot import Rule, winners
from annlang.targets.calls import at_cut_off
from annlang.targets.decision import ClassRule
from annlang.targets.evaluation import Evaluation, places

_MOST_CURVES_NAMED = 10
_SAMPLES_IN_A_BIN, _MOST_BINS = 15, 10
_DIAGONAL = Series([0, 1], [0, 1], line(GREY, 0.7, (4, 2.5)))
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
        f"The calls in {places(evaluations)}, before any was withheld. Shading is the share of the true class.",
        "The counts of cross-validation are means over its repeats." if evaluations[0].repeated else "",
    )
    colours = charts.class_colours(evaluations[0].task.target.names)
    return Confusion(
        "Confusion matrix", caption, colours, {one.name: np.array(one.figures.confusion) for one in evaluations}
    )


def roc(evaluations: Sequence[Evaluation]) -> Plot | None:
    if not (shown := [one for one in evaluations if one.figures.auc is not None]):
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
    target, series = evaluation.task.target, [_DIAGONAL]
    colours, many = list(charts.class_colours(target.names).values()), len(target.names) > 2
    dashes = cycle([(), (6, 2), (1.3, 1.3), (5, 1.3, 1.3, 1.3)])  # perfect curves lie on one another
    for label, pattern in zip(range(len(colours)) if many else [1], dashes, strict=False):
        votes, member = evaluation.ballot.votes[..., label], target.labels == label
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


def calibration(evaluations: Sequence[Evaluation]) -> Plot | None:
    rule, names, panels = evaluations[0].rule, evaluations[0].task.target.names, []
    if not (isinstance(rule, ClassRule) and rule.calibration):
        return None
    two, prevalence = len(names) == 2, rule.calibration.prevalence
    x_axis = Axis(f"Probability of {names[1] if two else 'the call'}", (-0.06, 1.06), percent=True)
    y_axis = Axis(f"Share that is {names[1] if two else 'right'}", (-0.06, 1.06), percent=True)
    for one in evaluations:
        assert one.ballot.probabilities is not None
        chances, labels = one.ballot.probabilities.mean(axis=0), one.task.target.labels
        said, hits = (chances[:, 1], labels == 1) if two else (chances.max(axis=1), winners(chances) == labels)
        bins = calibration_bins(said, hits, metrics.prevalence_weights(labels, prevalence), one.design)
        rug = Series(said, np.where(hits, 1.035, -0.035), dots(GREY, "tick", 4))
        series = [_DIAGONAL, rug, *charts.with_whiskers(bins[0], bins[1], bins[2:].T, dots(ACCENT, size=5))]
        panels.append(Panel(f"{one.name}: Brier score {one.figures.brier:.3f}", x_axis, y_axis, series))
    ticks = f"{names[1]} above and {names[0]} below" if two else "right calls above and wrong ones below"
    caption = sentences(
        f"The samples of {places(evaluations)}, in bins of equal size by their probability. Each point has its 95% "
        f"interval, and true probabilities lie on the diagonal. Ticks are single samples, {ticks}. The Brier score is "
        "the probabilities' mean squared error, so lower is better.",
        f"Samples are weighted to a prevalence of {100 * prevalence:.3g}%." if prevalence else "",
    )
    return Plot("Calibration", caption, panels)


def calibration_bins(said: Floats, hits: Mask, weights: Floats, design: Design) -> Floats:
    """Four rows: each bin's mean probability, its share of hits, and that share's interval."""
    bins = int(np.clip(len(said) // _SAMPLES_IN_A_BIN, 2, _MOST_BINS))
    # Equal probabilities stay in one bin, or the order of the samples would decide what it holds.
    assigned = np.searchsorted(np.sort(said), said) * bins // len(said)
    odds = weights[hits].mean() / weights[~hits].mean() if 0 < hits.sum() < len(hits) else 1.0
    found = []
    for rows in (assigned == one for one in np.unique(assigned)):
        share = estimate(accuracy.proportion(hits[None, rows], Design(design.groups[rows])))
        plain = np.array([share.value, *share.interval])
        found.append([np.average(said[rows], weights=weights[rows]), *(odds * plain / (odds * plain + 1 - plain))])
    return np.array(found).T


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
        f"of the vote went to one class, whether or not that was the right one. {source}",
        "A call is withheld beyond the limit of the model that made it." if len(limits) else "",
    )
    height = float(np.clip(260 / len(classes), 36 if len(classes) <= 10 else 6, 80))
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
    bands = samples.groupby("band")["sample"]
    room = 0.84 / bands.transform("size")
    return samples.assign(room=room, y=samples["band"] - 0.42 + room * (bands.cumcount() + 0.5))
