"""The clustered heat map of the panel, and its tree of samples enlarged."""

import numpy as np
from matplotlib import colormaps

from annlang.output import gene_names
from annlang.output.report.drawing.chart import DASHED, MARGIN, Chart, Style, dots, joined
from annlang.output.report.drawing.style import GREY, INK, SMALL, SMALLEST, WIDE, fitted, size_for, widest
from annlang.output.report.drawing.trees import branches, cut, leaf_order, pearson_tree
from annlang.output.report.panel_view import PanelView
from annlang.plugin import Floats, Indices, counted

FEWEST_GENES = 3  # two samples' correlation over two genes is always 1 or -1
_REACH = 2.5  # standard deviations, at the ends of the colour scale
_BAR = 0.09
_MISSING = "#9a9a9a"


def heat_map(view: PanelView) -> Chart | None:
    if (count := len(view.genes)) < FEWEST_GENES:
        return None
    chart = Chart("Clustered heat map of the panel")
    gene_tree = pearson_tree(view.standardised[view.clustered].T)
    genes, samples = leaf_order(gene_tree), view.clustered[leaf_order(view.sample_tree)]
    pitch = float(np.clip(5.0 / count, 0.075, 0.16))
    size = size_for(pitch) or SMALLEST
    names = [fitted(name, 1.2, size) for name in view.genes["gene"]]
    descriptions = [fitted(text, 1.5, size, keep_end=False) for text in gene_names.descriptions(view.findings, count)]
    name_width = max(widest(names, size), 0.25)
    left, top, height = 0.75, 0.72 + _BAR * (1 + view.held_out.any()), pitch * count
    right = WIDE - MARGIN - 0.62 - name_width - (0.08 + max(widest(descriptions, size), 0.5) if descriptions else 0)

    across, up = map(joined, branches(view.sample_tree))
    chart.line(left + across * (right - left), 0.65 - 0.57 * _from_0_to_1(up), **_pen(len(samples)))
    down, out = map(joined, branches(gene_tree))
    chart.line(left - 0.03 - 0.64 * _from_0_to_1(out), top + down * height, **_pen(count))
    _sample_bars(chart, view, samples, left, 0.67, right - left)
    colours = colormaps["RdBu_r"].with_extremes(bad=_MISSING)
    values = view.standardised[samples][:, genes].T
    chart.cells(left, top, right - left, height, colours(0.5 + values / (2 * _REACH), bytes=True))

    high = [view.high_in_colour[name] for name in view.genes["class"].iloc[genes]]
    chart.strip(right + 0.1, top, _BAR, height, high)
    chart.upright(right + 0.1 + _BAR / 2, top - 0.04, "High in", SMALL, ha="left", color=GREY)
    ranks = [str(rank) for rank in view.genes["rank"]]
    for x, heading, texts, style in (
        (right + 0.5, "Rank", ranks, {"ha": "right"}),
        (right + 0.6, "Gene", names, {}),
        (right + 0.68 + name_width, "Description", descriptions, {}),
    ):
        if texts:
            chart.text(x, top - 0.08, heading, SMALL, color=GREY, **style)
            for row, gene in enumerate(genes):
                chart.text(x, top + (row + 0.5) * pitch, texts[gene], size, **style)
    sample_names(chart, view, view.rows[samples], left, right - left)
    chart.scale(
        left, colours, [f"\N{MINUS SIGN}{_REACH}", "0", f"{_REACH}"], "Standard deviations from the gene's mean"
    )
    missing = [("Missing value", dots(_MISSING, "s", size=6))] if np.isnan(values).any() else []
    chart.legend(view.outcome_keys + missing, left)
    if not view.summary.classes:
        chart.legend(view.high_in_keys, left)
    chart.caption = (
        f"Rows are {view.which_genes(count)}, and columns {_which_samples(view)}. Both are clustered by average "
        "linkage of Pearson correlations. Beside each gene are where it is highest and its rank." + view.caution(count)
    )
    return chart


def dendrogram(view: PanelView) -> Chart | None:
    if (count := len(view.genes)) < FEWEST_GENES:
        return None
    chart, tree = Chart("The samples' dendrogram"), view.sample_tree
    samples, left, width = view.clustered[leaf_order(tree)], 0.58, WIDE - 0.58 - MARGIN
    axes = chart.axes(left, 0.12, width, 1.7, y="Pearson correlation")
    across, distance = map(joined, branches(tree))
    axes.plot(across, 1 - distance, **_pen(len(samples)))
    axes.set(xlim=(0, 1), ylim=(1.02 - np.nanmin(distance), 0.98 - 1.03 * tree[-1, 2]))
    classes = len(view.summary.classes)
    level = 1 - tree[-classes : len(tree) - classes + 2, 2].mean()
    axes.axhline(level, **DASHED)
    _sample_bars(chart, view, samples, left, 1.86, width)
    sample_names(chart, view, view.rows[samples], left, width)
    chart.legend(view.outcome_keys)
    chart.caption = (
        f"The heat map's tree of {_which_samples(view)}, on {view.which_genes(count)}, "
        f"{'as prepared' if view.zero_is_a_reference else 'each standardised'}. The dashed line, at a "
        f"correlation of {level:.2f}, cuts it into as many clusters as there are classes; "
        f"{in_own_cluster(tree, view.labels[view.clustered], classes):,} of the {len(samples):,} samples then "
        "belong to their cluster's commonest class." + view.caution(count)
    )
    return chart


def in_own_cluster(tree: Floats, labels: Indices, clusters: int) -> int:
    return sum(int(np.bincount(labels[members]).max()) for members in cut(tree, clusters))


def sample_names(chart: Chart, view: PanelView, rows: Indices, left: float, width: float) -> None:
    """Under columns of samples, if they are wide enough."""
    pitch, top = width / len(rows), chart.bottom + 0.04
    if size := size_for(pitch):
        for position, row in enumerate(rows):
            name = fitted(view.roster.dataset.samples[row], 1.0, size)
            chart.upright(left + (position + 0.5) * pitch, top, name, size)


def _which_samples(view: PanelView) -> str:
    shown, total = len(view.clustered), len(view.rows)
    kinds = "training and held-out" if view.held_out.any() else "training"
    return f"{f'{shown:,} of ' if shown < total else ''}the {counted(total, f'{kinds} sample')}"


def _sample_bars(chart: Chart, view: PanelView, samples: Indices, left: float, top: float, width: float) -> None:
    bars = {view.outcome: [view.colours[label] for label in view.labels[samples]]}
    if view.held_out.any():
        bars["Held out"] = [INK if held_out else "#eef0f2" for held_out in view.held_out[samples]]
    for position, (label, colours) in enumerate(bars.items()):
        y = top + position * (_BAR + 0.015)
        chart.strip(left, y, width, _BAR, colours)
        chart.text(left - 0.05, y + _BAR / 2 + 0.008, label, SMALL, ha="right", color=GREY)


def _pen(leaves: int) -> Style:
    return {"color": INK, "linewidth": float(np.clip(120 / leaves, 0.2, 0.5)), "solid_joinstyle": "miter"}


def _from_0_to_1(heights: Floats) -> Floats:
    above_lowest = heights - np.nanmin(heights)
    return above_lowest / (np.nanmax(above_lowest) or 1)
