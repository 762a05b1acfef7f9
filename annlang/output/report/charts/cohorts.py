"""Whether cohorts agree: each gene's effect in each, and where they lie before and after aligning."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np

from annlang.model.predictor import Unseen
from annlang.output.report.charts.scaling import SHAPES, classical_scaling, scatter
from annlang.output.report.drawing.chart import MARGIN, Chart, Key, dots, whiskers
from annlang.output.report.drawing.style import FAINT, INK, SMALL, WIDE, cohort_colours, fitted, widest
from annlang.output.report.panel_view import PanelView, standardise
from annlang.plugin import Classes, Floats, Survival, Target
from annlang.reading.gene_ids import locate
from annlang.results.prediction import Prediction

_MOST_GENES, _MOST_COHORTS = 40, 20


def effects_in_training(view: PanelView) -> Chart | None:
    genes, task = view.genes.head(_MOST_GENES), view.stage.lesson.task
    names = [name for name in view.roster.cohorts.names if f"effect_{name}" in genes]
    effects = {name: genes[f"effect_{name}"].to_numpy() for name in names}
    if not effects and not view.roster.classes:
        effects = {"Training samples": task.effects(view.values[~view.held_out], task.target.known)[: len(genes)]}
    if chart := _effects(genes["gene"].tolist(), effects, task.target):
        chart.caption = f"Rows are {view.which_genes(len(genes))}. {chart.caption}{view.caution(len(genes))}"
    return chart


def effects_in_files(predictions: Mapping[str, Prediction]) -> Chart | None:
    effects, first = {}, next(iter(predictions.values()))
    if len(first.model.classes) > 2 or len(first.model.panel) > _MOST_GENES:
        return None
    for name, one in predictions.items():
        values = one.scored.panel.values[one.truth.target.known]
        effects[name] = one.tested.task.effects(values, one.tested.target.known)
    if chart := _effects(first.model.panel, effects, first.tested.target):
        chart.caption = f"Rows are the panel's genes, which these samples had no part in choosing. {chart.caption}"
    return chart


def _effects(genes: Sequence[str], effects: Mapping[str, Floats], target: Target) -> Chart | None:
    effects = {name: values for name, values in effects.items() if np.isfinite(values).any()}
    if not 0 < len(effects) <= _MOST_COHORTS:
        return None
    several, table = len(effects) > 1, np.array(list(effects.values()))
    chart, names = Chart("Each gene's effect" + " in each cohort" * several, 4.6), [fitted(one, 1.3) for one in genes]
    left, pitch, places = MARGIN + widest(names) + 0.1, 0.14, np.arange(len(genes))
    height, right = pitch * len(genes), chart.width - 0.2
    axes = chart.axes(left, MARGIN, right - left, height, x=f"Correlation with {_response(target)}")
    rows, along = whiskers(places, -1, 1)
    axes.plot(along, rows, color=FAINT, linewidth=0.5)
    axes.axvline(0, color=INK, linewidth=0.6)
    keys: list[Key] = []
    for (name, values), colour, shape in zip(effects.items(), cohort_colours(len(effects)), cycle(SHAPES)):
        keys.append((name, dots(colour, shape, size=5)))
        axes.plot(values, places, clip_on=False, **keys[-1][1])
    reach = min(1.0, 1.1 * np.nanmax(np.abs(table))) or 1.0
    axes.set(xlim=(-reach, reach), ylim=(len(genes) - 0.5, -0.5))
    for place, name in enumerate(names):
        chart.text(left - 0.08, MARGIN + (place + 0.5) * pitch, name, ha="right")
    chart.legend(keys, left)
    chart.caption = "Each point is the correlation of the gene's values, as the model gets them, with the outcome."
    if several:
        agreed = np.sum((table > 0).any(axis=0) != (table < 0).any(axis=0))
        chart.caption += f" The cohorts agree on the direction of {agreed:,} of these {len(genes):,}."
    return chart


def _response(target: Target) -> str:
    if isinstance(target, Classes):
        return f"being {fitted(target.names[1], 1.5)}" if len(target.names) == 2 else "the class in which it is highest"
    return "early events (martingale residuals)" if isinstance(target, Survival) else "the true value"


def cohort_map(view: PanelView) -> Chart | None:
    present, cohorts = np.unique(view.roster.cohorts.numbers[view.rows], return_inverse=True)
    if not 1 < len(present) <= _MOST_COHORTS:
        return None
    names = [view.roster.cohorts.names[cohort] for cohort in present]
    by_cohort = cohorts, dict(zip(names, cohort_colours(len(names)), strict=True))
    by_outcome, outcome = (view.labels, view.colour_of), view.outcome.lower()
    aligned = view.findings.model.predictor.alignment is not None
    panels = {"By cohort": (view.standardised, by_cohort), f"By {outcome}": (view.standardised, by_outcome)}
    if aligned:
        before = standardise(_unaligned(view), ~view.held_out)
        panels = {"Before aligning": (before, by_cohort)} | {f"After, {name.lower()}": panels[name] for name in panels}
    chart, keys = Chart("The cohorts" + " before and after aligning" * aligned, WIDE), dict[str, list[Key]]()
    for axes, (values, kinds) in zip(chart.grid(list(panels), 2.0, "x", "y"), panels.values(), strict=True):
        points, shares = classical_scaling(np.nan_to_num(values), ~view.held_out)
        if len(shares) < 2:
            return None
        keys["cohort" if kinds is by_cohort else outcome] = scatter(axes, points, shares, 1, *kinds, view.held_out)
    for heading, entries in keys.items():
        chart.text(MARGIN, chart.bottom + 0.12, heading.capitalize(), SMALL, weight="bold")
        chart.legend(entries, 0.75)
    count = len(view.genes)
    chart.caption = (
        f"Classical scaling of the samples on {view.which_genes(count)}, each standardised. If the cohorts are on "
        f"a common footing, they mingle, and the samples part by {outcome}."
        + " Open marks are held out, and projected afterwards." * bool(view.held_out.any())
        + view.caution(count)
    )
    return chart


def _unaligned(view: PanelView) -> Floats:
    """The view's values after the Prepare steps alone."""
    model, dataset = view.findings.model, view.roster.dataset
    matrix = dataset.matrix[np.ix_(view.rows, locate(model.genes, dataset.genes))]
    return model.predictor.prepared(Unseen(matrix)).matrix[:, model.predictor.genes[view.columns]].astype(np.float64)
