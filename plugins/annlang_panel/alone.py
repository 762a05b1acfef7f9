"""`panel N alone`: a search that knows that a sample's level is unknown, and the transform that removes the level."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Arithmetic, Floats, Indices, Target, Transform
from annlang_panel.clues import gather_clues, leaders
from annlang_panel.levels import are_log_counts, thinning_errors, without_levels
from annlang_panel.search import Search

SHORTLIST = 1500  # the genes that the search looks at
LEVEL_VARIANCE = 10  # as a multiple of a leading gene's own: so large that only differences between genes count
BEARABLE_ERROR = 0.01  # as a share of a gene's variance: a little noise changes the calls near the boundary
OVERLAP = 0.6  # where the best gene has less of its variance within classes, few calls lie near the boundary


@dataclass(frozen=True, eq=False)
class OwnLevel(Transform):
    """Each value less the weighted mean of the sample's values."""

    weights: Floats  # they sum to 1
    profile: Floats  # each gene's usual distance from that mean, so that a gap in one gene does not shift the others

    def apply(self, matrix: Floats) -> Floats:
        weights = np.where(np.isnan(matrix), 0, self.weights)
        totals = np.maximum(weights.sum(axis=1), np.finfo(float).tiny)
        levels = np.nansum(weights * (matrix - self.profile), axis=1) / totals
        return (matrix - levels[:, None]).astype(np.float32)

    def formula(self) -> Arithmetic:
        return Arithmetic(shifts=float(self.weights @ self.profile), level_weights=self.weights)


class SearchAlone:
    """It studies the genes with each sample's level removed, and then adds a large variance common to all of them."""

    def __init__(self, matrix: Floats, target: Target, covariates: Floats | None, cohorts: Indices | None) -> None:
        levelled, stuck_errors = without_levels(matrix)
        clues = gather_clues(levelled, target, covariates, cohorts, overwrite=True)
        genes = matrix.shape[1]
        within, means = clues.within[:genes], clues.means[:, :genes]
        squares = within + np.bincount(clues.labels, clues.shares).astype(np.float32) @ np.square(means)
        responses = clues.softening.slopes * (1 - squares)  # of a softened value to a change in level
        gearing = np.square(responses)
        penalties = clues.penalties[:genes] + stuck_errors * gearing
        overlap = np.min((within + 1e-6) / (within + means.var(axis=0) + 1e-6))
        frailty = min(1, overlap / OVERLAP) ** 2 / BEARABLE_ERROR * gearing / np.sqrt(squares + 1e-6)

        # A gene's mean count tells enough of its error to draw up the shortlist.
        counted = are_log_counts(matrix)
        thinned = np.square(frailty * thinning_errors(_means(matrix)[None])) if counted else np.zeros_like(within)
        self._merits = _merits(clues.poles[:, :genes], within + penalties + thinned)
        short = self._shortlist = np.sort(np.argpartition(-self._merits, min(SHORTLIST, genes) - 1)[:SHORTLIST])
        if counted:
            thinned[short] = np.square(frailty[short] * thinning_errors(matrix.take(short, axis=1)))
        penalties += thinned

        variances = within + penalties
        self._means = clues.softening.means
        self._precisions = gearing.astype(np.float64) / variances + np.finfo(np.float32).tiny
        typical = self._precisions[leaders(clues.poles[:, :genes].var(axis=0) / variances)].mean()
        clues = clues.of(short)
        clues.penalties[: len(short)] = penalties[short]
        drifts = np.zeros_like(clues.penalties)
        drifts[: len(short)] = responses[short] * np.sqrt(LEVEL_VARIANCE / typical)
        self._search = Search(clues, drifts)

    def best(self, keep: int) -> Indices:
        genes = self._shortlist[self._search.best(keep)]
        if keep <= len(genes):
            return genes
        others = np.argsort(-self._merits, kind="stable")
        return np.append(genes, others[~np.isin(others, genes)])[:keep]

    def transform(self, genes: Indices) -> OwnLevel:
        genes = np.sort(genes)
        weights = self._precisions[genes] / self._precisions[genes].sum()
        means = self._means[genes]
        return OwnLevel(weights, means - weights @ means)


def _means(matrix: Floats) -> Floats:
    return np.full(len(matrix), 1 / len(matrix), np.float32) @ matrix


def _merits(poles: Floats, variances: Floats) -> Floats:
    """How far each gene sets one class apart, beside the other genes that move in its direction in that class.

    So a class with faint markers has its share of the shortlist, and so have the few genes that fall where most rise.
    """
    moves = (poles - poles.mean(axis=0)) / np.sqrt(variances)
    moves = np.vstack([moves, -moves] if len(poles) > 2 else moves)
    usual = np.sort(moves, axis=1)[:, -min(SHORTLIST // len(moves) + 1, moves.shape[1])]
    return (moves - usual[:, None]).max(axis=0)
