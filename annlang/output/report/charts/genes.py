"""The panel gene by gene: values, influence on each sample, and how often each was selected."""

import numpy as np
from matplotlib import colormaps
from matplotlib.ticker import EngFormatter

from annlang.output.report.charts.clustering import sample_names
from annlang.output.report.drawing.chart import MARGIN, Chart, dots, in_percent
from annlang.output.report.drawing.style import GREY, INK, NARROW, SIZE, SMALL, WIDE, fitted, widest
from annlang.output.report.panel_view import PanelView, thinned
from annlang.plugin import counted

_MOST_STRIPS = 6
_GENES_PROFILED, _SAMPLES_PROFILED = 30, 80
_INFLUENCE_BUDGET = 1e9  # samples x models x genes x classes: a fraction of a second


def gene_values(view: PanelView) -> Chart | None:
    if (count := len(view.genes)) > _MOST_STRIPS:
        return None
    chart = Chart(
        f"The panel's values by {view.outcome.lower()}", WIDE if count > 1 or len(view.colours) > 10 else NARROW
    )
    jitter = np.random.default_rng(0).uniform(-0.27, 0.27, len(view.rows))
    size = float(np.clip(40 / np.sqrt(len(jitter)), 2, 4))
    for gene, axes in enumerate(chart.grid(view.genes["gene"].tolist(), 1.7, view.outcome, "Prepared value")):
        values = view.values[:, gene]
        for label, colour in enumerate(view.colours):
            for held_out in np.unique(view.held_out):
                rows = (view.labels == label) & (view.held_out == held_out)
                axes.plot(label + jitter[rows], values[rows], **dots(colour, hollow=held_out, size=size))
        places = np.arange(len(view.colours))
        medians = [np.nanmedian(values[(view.labels == label) & ~view.held_out]) for label in places]
        axes.hlines(medians, places - 0.36, places + 0.36, color=INK, linewidth=0.9, zorder=3)
        axes.set_xlim(-0.6, len(places) - 0.4)
        axes.set(xticks=[], xlabel="")
        if not 0.01 < np.nanmax(np.abs(values)) < 1e4:
            axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    chart.bottom -= 0.3  # the legend takes the place of the axis
    held_out_key = [("Held out (open)", dots(GREY, hollow=True))] if view.held_out.any() else []
    chart.legend(view.outcome_keys + held_out_key)
    chart.caption = (
        "Each point is a sample, after the study's preparation steps; a bar is the median of the training samples "
        "in its column." + view.caution(count)
    )
    return chart


def influence(view: PanelView) -> Chart | None:
    stage, genes, labels = view.stage, len(view.findings.panel), view.labels[~view.held_out]
    if "influence" not in stage.backend.offers or genes < 2:
        return None
    affordable = int(_INFLUENCE_BUDGET / (max(len(stage.train), 25) * genes * len(view.colours)))
    if affordable < len(view.colours):
        return None
    samples = thinned(labels, min(affordable, _SAMPLES_PROFILED))
    profiles = stage.influence(samples).max(axis=1)
    shares = profiles[:, view.columns[:_GENES_PROFILED]] / np.maximum(profiles.max(axis=1, keepdims=True), 1e-30)
    count, pitch = shares.shape[1], 0.105

    chart = Chart("Each gene's influence on each sample")
    names = [fitted(name, 1.2, SMALL) for name in view.genes["gene"][:count]]
    left = MARGIN + widest([*names, view.outcome], SMALL) + 0.05
    width, colours = WIDE - MARGIN - left, colormaps["Purples"]
    chart.strip(left, MARGIN, width, 0.09, [view.colours[label] for label in labels[samples]])
    chart.text(left - 0.05, MARGIN + 0.045, view.outcome, SMALL, ha="right", color=GREY)
    chart.cells(left, 0.2, width, count * pitch, colours(shares.T, bytes=True))
    for row, name in enumerate(names):
        chart.text(left - 0.05, 0.2 + (row + 0.5) * pitch, name, SMALL, ha="right")
    sample_names(chart, view, view.roster.training[samples], left, width)
    chart.scale(left, colours, ["0%", "50%", "100%"], "Share of the sample's largest influence")
    chart.legend(view.outcome_keys, left)
    some = f"{len(samples):,} of " if len(samples) < len(labels) else ""
    chart.caption = (
        "A column is one sample's profile: how far its vote moves when one gene's input is lowered by 15%, in the "
        f"models of the last stage that did not train on it. Rows are {view.which_genes(count)}, and columns "
        f"{some}the {len(labels):,} training samples." + view.caution(count)
    )
    return chart


def selection_frequency(view: PanelView) -> Chart | None:
    outer = view.findings.evidence.outer
    if outer is None or not view.selected:
        return None
    genes = view.genes
    chart = Chart("How often each gene was selected", WIDE if len(genes) > 20 else NARROW)
    left, width = 0.58, chart.width - 0.58 - MARGIN
    axes = chart.axes(left, 0.12, width, 1.4, y="Outer folds that chose it")
    slots = max(len(genes), 5)
    colours, pitch = [view.high_in_colour[name] for name in genes["class"]], width / slots
    axes.vlines(np.arange(len(genes)), 0, genes["frequency"], colors=colours, linewidth=min(pitch * 72 * 0.75, 20))
    axes.set(xlim=(-0.5, slots - 0.5), ylim=(0, 1))
    axes.spines["bottom"].set_visible(True)
    in_percent(axes.yaxis)
    size = min(SIZE, pitch * 68)
    for position, name in enumerate(genes["gene"]):
        chart.upright(left + (position + 0.5) * pitch, 1.57, fitted(name, 1.0, size), size)
    chart.bottom += 0.1
    chart.text(left + width / 2, chart.bottom, "Gene, in order of rank", ha="center")
    chart.bottom += 0.05
    chart.legend(view.high_in_keys)

    panel, folds = view.findings.panel, outer.outcomes
    others = len(np.unique(np.concatenate([fold.panel for fold in folds]))) - int((panel["frequency"] > 0).sum())
    stability, (fewest, *_, most) = view.summary.panel.stability, sorted(view.summary.stages[-1].genes_in_folds)
    sizes = counted(most, "gene") if fewest == most else f"{fewest:,} to {most:,} genes"
    chart.caption = (
        f"Each of the {len(folds):,} outer folds selected its own {sizes}. Bars are {view.which_genes(len(genes))}, "
        f"coloured by where each is highest. All folds agreed on {(panel['frequency'] == 1).sum():,} of the panel's "
        f"genes. Between them, they also chose {counted(others, 'gene')} outside it."
        + ("" if stability is None else f" The stability is {stability:.2f} (1 for identical panels, 0 for random).")
    )
    return chart
