"""Multidimensional scaling of the samples on the panel."""

from itertools import cycle

import numpy as np

from annlang.output.report.sheet import Sheet, dots
from annlang.output.report.style import GREY, NARROW, WIDE
from annlang.output.report.subject import Subject
from annlang.plugin import Floats, Mask

_SHAPES = "os^DvP<X>hp"  # eleven, so that neighbours in colour differ in shape


def mds(subject: Subject) -> Sheet | None:
    points, shares = classical_scaling(np.nan_to_num(subject.standardised), ~subject.held_out)
    if len(shares) < 2:
        return None
    sheet = Sheet("Multidimensional scaling", WIDE if len(shares) > 2 else NARROW)
    size = float(np.clip(60 / np.sqrt(len(points)), 2.2, 5))
    marks = list(zip(subject.colours, cycle(_SHAPES)))
    for other, axes in enumerate(sheet.grid([""] * (len(shares) - 1), 2.5, "x", "y"), start=1):
        axes.set(xlabel=f"Dimension 1 ({shares[0]:.0%})", ylabel=f"Dimension {other + 1} ({shares[other]:.0%})")
        for held_out in (False, True):
            for label, (colour, shape) in enumerate(marks):
                if len(shown := points[(subject.labels == label) & (subject.held_out == held_out)]):
                    axes.plot(shown[:, 0], shown[:, other], **dots(colour, shape, hollow=held_out, size=size))
    keys = [(name, dots(*mark, size=5)) for name, mark in zip(subject.classes, marks, strict=True)]
    sheet.legend(keys + ([("Held out (open)", dots(GREY, hollow=True, size=5))] if subject.held_out.any() else []))
    count = len(subject.genes)
    sheet.caption = (
        f"Classical scaling of the Euclidean distances between the training samples, on {subject.which_genes(count)}, "
        "each standardised. An axis gives its share of the variance."
        + (" Held-out samples are projected afterwards." if subject.held_out.any() else "")
        + subject.caution(count)
    )
    return sheet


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
