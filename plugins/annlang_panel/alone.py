"""`panel N alone`: a search that knows that a sample's level is unknown, and the transform that removes the level."""

from dataclasses import dataclass, replace

import numpy as np

from annlang.plugin import Arithmetic, Floats, Indices, Target, Transform
from annlang_panel.clues import gather_clues, leaders
from annlang_panel.levels import thinning_errors, without_levels
from annlang_panel.search import Search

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


class SearchAlone(Search):
    """It studies the genes with each sample's level removed, and then adds a large variance common to all of them."""

    def __init__(self, matrix: Floats, target: Target, covariates: Floats | None, cohorts: Indices | None) -> None:
        levelled, stuck_errors = without_levels(matrix)
        clues = gather_clues(levelled, target, covariates, cohorts)
        genes = matrix.shape[1]
        values, within, penalties = clues.values[:, :genes], clues.within[:genes], clues.penalties.copy()
        squares = np.einsum("ij,ij->j", values, values) / len(values)
        responses = clues.softening.slopes * (1 - squares)  # of a softened value to a change in level

        overlap = np.min((within + 1e-6) / (within + clues.means[:, :genes].var(axis=0) + 1e-6))
        errors = min(1, overlap / OVERLAP) ** 2 * thinning_errors(matrix) * np.square(responses) / (squares + 1e-6)
        penalties[:genes] += squares * np.square(errors / BEARABLE_ERROR) + stuck_errors * np.square(responses)

        variances = within + penalties[:genes]
        self._precisions = np.square(responses, dtype=np.float64) / variances + np.finfo(np.float32).tiny
        typical = self._precisions[leaders(clues.poles[:, :genes].var(axis=0) / variances)].mean()
        drifts = np.zeros_like(penalties)
        drifts[:genes] = responses * np.sqrt(LEVEL_VARIANCE / typical)
        super().__init__(replace(clues, penalties=penalties), drifts)

    def transform(self, genes: Indices) -> OwnLevel:
        genes = np.sort(genes)
        weights = self._precisions[genes] / self._precisions[genes].sum()
        means = self._clues.softening.means[genes]
        return OwnLevel(weights, means - weights @ means)
