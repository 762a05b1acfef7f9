from dataclasses import dataclass

import numpy as np

from annlang.plugin import Context, Floats, Indices, Selection, Selector, option
from annlang.plugin.matrices import blocks, varies


@dataclass(frozen=True)
class FTest(Selector):
    """Keep the genes whose class means differ most, by a one-way analysis of variance.

    It needs no earlier stage, and ignores missing values. It is the usual baseline for other selectors.
    """

    word = "ftest"
    keep: int = option(least=1, help="The number of genes left.")

    def select(self, context: Context) -> Selection:
        statistics = context.shared("F", lambda: f_statistics(context.matrix, context.labels))
        return Selection(np.argsort(-statistics, kind="stable"), self.keep)

    def methods(self) -> str:
        return f"The {self.keep} genes with the largest one-way ANOVA F statistic were kept."


def f_statistics(matrix: Floats, labels: Indices) -> Floats:
    members = (labels == np.unique(labels)[:, None]).astype(np.float64)
    return np.concatenate([_f_of_block(matrix[:, genes], members) for genes in blocks(matrix.shape[1], len(matrix))])


def _f_of_block(block: Floats, members: Floats) -> Floats:
    seen = ~np.isnan(block)
    values = np.where(seen, block, 0).astype(np.float64)
    counts = members @ seen
    samples, classes = counts.sum(axis=0), (counts > 0).sum(axis=0)
    values -= values.sum(axis=0) / np.maximum(samples, 1)
    values *= seen
    between = (np.square(members @ values) / np.maximum(counts, 1)).sum(axis=0)
    within = np.maximum(np.einsum("sg,sg->g", values, values) - between, 0)
    testable = (classes > 1) & (samples > classes) & varies(block)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(testable, (between / (classes - 1)) / (within / (samples - classes)), 0)
