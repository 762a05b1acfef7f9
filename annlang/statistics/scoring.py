"""How samples were scored, and the figures that come of it. Per-sample arrays are repeats x samples throughout."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from annlang.plugin import Indices, Mask


@dataclass(frozen=True, eq=False)
class Scoring:
    groups: Indices  # related samples share one
    folds: Indices | None  # repeats x samples; None for one fixed model, on samples that it never saw
    by_cohort: bool = False  # the folds are whole cohorts

    @property
    def fold_count(self) -> int:
        return 0 if self.folds is None else len(np.unique(self.folds))

    def take(self, rows: Indices | Mask) -> Self:
        return replace(self, groups=self.groups[rows], folds=None if self.folds is None else self.folds[:, rows])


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
