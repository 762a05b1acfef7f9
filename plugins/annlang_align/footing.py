"""The training cohorts on one footing."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Aligned, Alignment, Cohorts, Floats, Footing, Indices
from annlang.plugin.aligning import BY_COHORT, BY_REFERENCE, UNALIGNED
from annlang_align.scales import logs_of, moments, pseudocount_of

FEWEST = 5


def _standardised(matrix: Floats, peers: Floats) -> Floats:
    pseudocount = pseudocount_of(peers)
    means, variances, _ = moments(logs_of(peers, pseudocount))
    deviations = np.sqrt(np.where(variances > 0, variances, np.nan))
    return ((logs_of(matrix, pseudocount) - means) / deviations).astype(np.float32)


@dataclass(frozen=True, eq=False)
class PanelAlignment(Alignment):
    def apply(self, matrix: Floats, cohort: int | None, reference: Floats | None) -> Aligned:
        peers = matrix if reference is None else np.vstack([matrix, reference])
        route = UNALIGNED if len(peers) < FEWEST else BY_COHORT if reference is None else BY_REFERENCE
        note = "There are too few samples to align." if route == UNALIGNED else ""
        return Aligned(_standardised(matrix, peers), np.full(len(matrix), route), note)


class CommonFooting(Footing):
    def __init__(self, training: Cohorts) -> None:
        self.values = np.empty(training.matrix.shape, np.float32)
        for cohort in np.unique(training.cohorts):
            matrix = training.matrix[training.cohorts == cohort]
            self.values[training.cohorts == cohort] = _standardised(matrix, matrix)

    def carry(self, panel: Indices) -> tuple[Indices, Alignment]:
        return np.sort(panel), PanelAlignment()
