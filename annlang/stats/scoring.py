"""How samples were scored, and the figures that come of it. Per-sample arrays are repeats x samples throughout."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from annlang.plugin import Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class Scoring:
    groups: Indices  # related samples share one
    folds: Indices | None  # repeats x samples; None for one fixed model, on samples that it never saw
    by_cohort: bool = False  # the folds are whole cohorts
    drift: Floats | None = None  # for each sample, in standard deviations of its outcome; see `with_cut_off`

    @property
    def fold_count(self) -> int:
        return 0 if self.folds is None else len(np.unique(self.folds))

    def take(self, rows: Indices | Mask) -> Self:
        folds = None if self.folds is None else self.folds[:, rows]
        return replace(
            self, groups=self.groups[rows], folds=folds, drift=self.drift if self.drift is None else self.drift[rows]
        )

    def with_cut_off(self, aimed: Mask, aim: float) -> Self:
        """Each model has a cut-off of its own, which gets the share `aim` of the `aimed` class right.

        It rests on the few patients beyond it, so the final model's rates drift from the folds', however many samples
        are scored. Those of the other class drift most, as nothing holds them.
        """
        beyond = max(len(np.unique(self.groups[aimed])) * min(aim, 1 - aim), 0.5)
        return replace(self, drift=np.where(aimed, 0.3, 0.45) / np.sqrt(beyond))


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Gain:
    without: float
    with_genes: float
    difference: float
    interval: tuple[float, float]
    p: float  # one-sided: the genes add something


@dataclass(frozen=True)
class Difference:
    difference: float
    better: int  # groups on which the second does better
    worse: int
    p: float
