"""The clustered heat map of the panel, and its tree of samples enlarged."""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgba_array
from scipy.cluster.hierarchy import fcluster, leaves_list

from annlang.output import gene_names
from annlang.output.report.sheet import DASHED, MARGIN, Sheet, Style, dots, joined
from annlang.output.report.style import GREY, INK, SMALL, SMALLEST, WIDE, fitted, size_for, widest
from annlang.output.report.subject import Subject, pearson_tree
from annlang.plugin import Floats, Indices, counted

FEWEST_GENES = 3  # two samples' correlation over two genes is always 1 or -1
_REACH = 2.5  # standard deviations, at the ends of the colour scale
_BAR = 0.09
_MISSING = "#9a9a9a"
_MOST_FULL_LEAVES = 200  # more, drawn to their full length, would be one black block


def heat_map(subject: Subject) -> Sheet | None:
    if (count := len(subject.genes)) < FEWEST_GENES:
        return None
    sheet = Sheet("Clustered heat map of the panel")
    gene_tree = pearson_tree(subject.standardised[subject.clustered].T)
    genes, samples = leaves_list(gene_tree), subject.clustered[leaves_list(subject.sample_tree)]
    pitch = float(np.clip(5.0 / count, 0.075, 0.16))
    size = size_for(pitch) or SMALLEST
    names = [fitted(name, 1.2, size) for name in subject.genes["gene"]]
    descriptions = [fitted(text, 1.5, size, keep_end=False) for text in gene_names.descriptions(subject.results, count)]
    name_width = max(widest(names, size), 0.25)
    left, top, height = 0.75, 0.72 + _BAR * (1 + subject.held_out.any()), pitch * count
    right = WIDE - MARGIN - 0.62 - name_width - (0.08 + max(widest(descriptions, size), 0.5) if descriptions else 0)

    across, up = branches(subject.sample_tree)
    sheet.line(left + across * (right - left), 0.65 - 0.57 * _from_0_to_1(up), **_pen(len(samples)))
    down, out = branches(gene_tree)
    sheet.line(left - 0.03 - 0.64 * _from_0_to_1(out), top + down * height, **_pen(count))
    _sample_bars(sheet, subject, samples, left, 0.67, right - left)
    colours = colormaps["RdBu_r"].with_extremes(bad=_MISSING)
    values = subject.standardised[samples][:, genes].T
    sheet.cells(left, top, right - left, height, colours(0.5 + values / (2 * _REACH), bytes=True))

    high = np.array([subject.classes.index(name) for name in subject.genes["class"]])
    sheet.cells(right + 0.1, top, _BAR, height, subject.class_cells(high[genes])[:, None])
    sheet.upright(right + 0.1 + _BAR / 2, top - 0.04, "High in", SMALL, ha="left", color=GREY)
    ranks = [str(rank) for rank in subject.genes["rank"]]
    for x, heading, texts, style in (
        (right + 0.5, "Rank", ranks, {"ha": "right"}),
        (right + 0.6, "Gene", names, {}),
        (right + 0.68 + name_width, "Description", descriptions, {}),
    ):
        if texts:
            sheet.text(x, top - 0.08, heading, SMALL, color=GREY, **style)
            for row, gene in enumerate(genes):
                sheet.text(x, top + (row + 0.5) * pitch, texts[gene], size, **style)
    sample_names(sheet, subject, subject.rows[samples], left, right - left)
    sheet.scale(
        left, colours, [f"\N{MINUS SIGN}{_REACH}", "0", f"{_REACH}"], "Standard deviations from the gene's mean"
    )
    missing = [("Missing value", dots(_MISSING, "s", size=6))] if np.isnan(values).any() else []
    sheet.legend(subject.class_keys + missing, left)
    sheet.caption = (
        f"Rows are {subject.which_genes(count)}, and columns {_which_samples(subject)}. Both are clustered by average "
        "linkage of Pearson correlations. Beside each gene are the class in which it is highest and its rank."
        + subject.caution(count)
    )
    return sheet


def dendrogram(subject: Subject) -> Sheet | None:
    if (count := len(subject.genes)) < FEWEST_GENES:
        return None
    sheet, tree = Sheet("The samples' dendrogram"), subject.sample_tree
    samples, left, width = subject.clustered[leaves_list(tree)], 0.58, WIDE - 0.58 - MARGIN
    axes = sheet.axes(left, 0.12, width, 1.7, y="Pearson correlation")
    across, distance = branches(tree)
    axes.plot(across, 1 - distance, **_pen(len(samples)))
    axes.set(xlim=(0, 1), ylim=(1.02 - np.nanmin(distance), 0.98 - 1.03 * tree[-1, 2]))
    classes = len(subject.classes)
    cut = 1 - tree[-classes : len(tree) - classes + 2, 2].mean()
    axes.axhline(cut, **DASHED)
    _sample_bars(sheet, subject, samples, left, 1.86, width)
    sample_names(sheet, subject, subject.rows[samples], left, width)
    sheet.legend(subject.class_keys)
    sheet.caption = (
        f"The heat map's tree of {_which_samples(subject)}, on {subject.which_genes(count)}, "
        f"{'as prepared' if subject.zero_is_a_reference else 'each standardised'}. The dashed line, at a "
        f"correlation of {cut:.2f}, cuts it into as many clusters as there are classes; "
        f"{in_own_cluster(tree, subject.labels[subject.clustered], classes):,} of the {len(samples):,} samples then "
        "belong to their cluster's commonest class." + subject.caution(count)
    )
    return sheet


def in_own_cluster(tree: Floats, labels: Indices, clusters: int) -> int:
    assigned = fcluster(tree, clusters, "maxclust")
    return sum(int(np.bincount(labels[assigned == cluster]).max()) for cluster in np.unique(assigned))


def sample_names(sheet: Sheet, subject: Subject, rows: Indices, left: float, width: float) -> None:
    """Under columns of samples, if they are wide enough."""
    pitch, top = width / len(rows), sheet.bottom + 0.04
    if size := size_for(pitch):
        for position, row in enumerate(rows):
            name = fitted(subject.roster.dataset.samples[row], 1.0, size)
            sheet.upright(left + (position + 0.5) * pitch, top, name, size)


def _which_samples(subject: Subject) -> str:
    shown, total = len(subject.clustered), len(subject.rows)
    kinds = "training and held-out" if subject.held_out.any() else "training"
    return f"{f'{shown:,} of ' if shown < total else ''}the {counted(total, f'{kinds} sample')}"


def _sample_bars(sheet: Sheet, subject: Subject, samples: Indices, left: float, top: float, width: float) -> None:
    bars = {"Class": subject.class_cells(subject.labels[samples])}
    if subject.held_out.any():
        shades = (to_rgba_array(["#eef0f2", INK]) * 255).astype(np.uint8)
        bars["Held out"] = shades[subject.held_out[samples].astype(int)]
    for position, (label, colours) in enumerate(bars.items()):
        y = top + position * (_BAR + 0.015)
        sheet.cells(left, y, width, _BAR, colours[None])
        sheet.text(left - 0.05, y + _BAR / 2 + 0.008, label, SMALL, ha="right", color=GREY)


def _pen(leaves: int) -> Style:
    return {"color": INK, "linewidth": float(np.clip(120 / leaves, 0.2, 0.5)), "solid_joinstyle": "miter"}


def _from_0_to_1(heights: Floats) -> Floats:
    above_lowest = heights - np.nanmin(heights)
    return above_lowest / (np.nanmax(above_lowest) or 1)


def branches(tree: Floats) -> tuple[Floats, Floats]:
    """The tree as one broken line: places along the leaves from 0 to 1, and heights.

    SciPy's `dendrogram` recurses, and so fails on a long chain of samples.
    """
    leaves = len(tree) + 1
    places = np.empty(2 * leaves - 1)
    places[leaves_list(tree)] = (np.arange(leaves) + 0.5) / leaves
    children = tree[:, :2].astype(int)
    for node, (first, second) in enumerate(children, start=leaves):
        places[node] = (places[first] + places[second]) / 2
    below = np.concatenate([np.zeros(leaves), tree[:, 2]])[children]
    if leaves > _MOST_FULL_LEAVES:
        below = np.where(children < leaves, np.maximum(0, tree[:, 2:3] - 0.05 * tree[-1, 2]), below)
    heights = np.column_stack([below[:, 0], tree[:, 2], tree[:, 2], below[:, 1]])
    return joined(places[children].repeat(2, axis=1)), joined(heights)
