"""Multidimensional scaling of the samples on the panel."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from annlang.output.report.drawing.chart import Chart, Key, dot_size, dots
from annlang.output.report.drawing.style import GREY, NARROW, WIDE
from annlang.output.report.panel_view import PanelView
from annlang.plugin import Floats, Indices, Mask

SHAPES = "os^DvP<X>hp"  # eleven, so that neighbours in colour differ in shape


def mds(view: PanelView) -> Chart | None:
    points, shares = classical_scaling(np.nan_to_num(view.standardised), ~view.held_out)
    if len(shares) < 2:
        return None
    chart = Chart("Multidimensional scaling", WIDE if len(shares) > 2 else NARROW)
    for other, axes in enumerate(chart.grid([""] * (len(shares) - 1), 2.5, "x", "y"), start=1):
        keys = scatter(axes, points, shares, other, view.labels, view.colour_of, view.held_out)
    chart.legend(keys + ([("Held out (open)", dots(GREY, hollow=True, size=5))] if view.held_out.any() else []))
    count = len(view.genes)
    chart.caption = (
        f"Classical scaling of the Euclidean distances between the training samples, on {view.which_genes(count)}, "
        "each standardised. An axis gives its share of the variance."
        + (" Held-out samples are projected afterwards." if view.held_out.any() else "")
        + view.caution(count)
    )
    return chart


def scatter(
    axes: Axes, points: Floats, shares: Floats, other: int, kinds: Indices, colour_of: dict[str, str], held_out: Mask
) -> list[Key]:
    """The first dimension against another. It gives the legend's entries."""
    axes.set(xlabel=f"Dimension 1 ({shares[0]:.0%})", ylabel=f"Dimension {other + 1} ({shares[other]:.0%})")
    marks, size = list(zip(colour_of.values(), cycle(SHAPES))), dot_size(len(points))
    for hollow in (False, True):
        for kind, (colour, shape) in enumerate(marks):
            if len(shown := points[(kinds == kind) & (held_out == hollow)]):
                axes.plot(shown[:, 0], shown[:, other], **dots(colour, shape, hollow=hollow, size=size))
    return [(name, dots(*mark, size=5)) for name, mark in zip(colour_of, marks, strict=True)]


def classical_scaling(values: Floats, fitted: Mask) -> tuple[Floats, Floats]:
    """Up to three coordinates of each row, and their shares of the variance of the `fitted` rows.

    For Euclidean distances these are the principal components, which need no samples x samples matrix.
    """
    centred = values - values[fitted].mean(axis=0)
    variances, directions = np.linalg.eigh(centred[fitted].T @ centred[fitted])
    kept = np.flatnonzero(variances > 1e-9 * max(variances.sum(), 1))[::-1][:3]
    directions = directions[:, kept]
    signs = np.sign(directions[np.abs(directions).argmax(axis=0), np.arange(len(kept))])  # else up to LAPACK
    return centred @ (directions * signs), variances[kept] / variances.sum()
