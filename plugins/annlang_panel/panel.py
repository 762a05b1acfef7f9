"""The `panel` word."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Context, Floats, Indices, Selection, Selector, option


@dataclass(frozen=True)
class Panel(Selector):
    """Keep the N genes that tell the classes apart best together.

    It needs no earlier stage. Train after it, as in `panel 20; backend committee; roundrobin 5 x10`.
    """

    word = "panel"

    keep: int = option(positional=True, least=1, help="How many genes stay.")

    def select(self, context: Context) -> Selection:
        ranking = context.shared("panel", lambda: rank_genes(context.matrix, context.labels))
        return Selection(ranking, min(self.keep, len(ranking)))


def rank_genes(matrix: Floats, labels: Indices) -> Indices:
    """All genes, best first, by dropping those with the least weight in a ridge model again and again."""
    known = ~np.isnan(matrix)
    values = np.where(known, matrix, np.float32(0))
    values -= values.sum(axis=0) / np.maximum(known.sum(axis=0), 1).astype(np.float32)
    values *= known
    deviation = values.std(axis=0)
    values /= np.maximum(deviation + np.median(deviation), np.float32(1e-12))
    targets = (labels[:, None] == np.unique(labels)).astype(np.float32)
    targets -= targets.mean(axis=0)
    ranking = np.arange(matrix.shape[1])
    left = len(ranking)
    while left > 1:
        genes = values[:, ranking[:left]]
        gram = genes @ genes.T
        gram[np.diag_indices_from(gram)] += np.trace(gram) / len(gram) + 1e-6
        weights = genes.T @ np.linalg.solve(gram, targets)
        ranking[:left] = ranking[np.argsort(-np.square(weights).sum(axis=1), kind="stable")]
        left = left // 2 if left > 160 else left * 4 // 5
    return ranking
