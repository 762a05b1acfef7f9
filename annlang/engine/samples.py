"""What `fit` learns from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from annlang.model.predictor import Part, Unseen
from annlang.plugin import Floats, Indices, Mask, Scale, Target
from annlang.plugin.guard import frozen
from annlang.stats.splits import number
from annlang.targets import AnyTask, task_for


@dataclass(frozen=True, eq=False)
class Samples:
    matrix: Floats  # read-only float32
    target: Target
    groups: Indices  # numbered from 0 without gaps
    covariates: Floats  # samples x inputs, with NaN for a gap
    blocks: Indices  # the values of the column in `validate by`
    cohorts: Indices  # those that an aligner treats apart
    gene_lists: Mapping[Any, Indices] = field(default_factory=dict)  # as columns, by how the study names them
    spared: tuple[int, ...] = ()  # columns that no filter drops
    prepared_by: tuple[Part, ...] = ()  # leading Prepare steps that learn nothing, and which `matrix` has been through
    scales: tuple[Scale | None, ...] = (None,)  # of `matrix`, for each number in `cohorts`

    @classmethod
    def plain(cls, matrix: Floats, target: Target, groups: Indices) -> "Samples":
        same = np.zeros(len(groups), np.intp)
        return cls(matrix, target, groups, np.empty((len(groups), 0)), same, same)

    @property
    def task(self) -> AnyTask:
        return task_for(self.target)

    def subset(self, rows: Mask) -> "Samples":
        """A copy, so that no view leads a plugin back to the other samples."""
        if rows.all():
            return self
        return replace(
            self,
            matrix=frozen(self.matrix[rows]),
            target=self.target.take(rows),
            groups=number(self.groups[rows]),
            covariates=self.covariates[rows],
            blocks=self.blocks[rows],
            cohorts=self.cohorts[rows],
        )

    def apart_from(self, test: Mask) -> Mask:
        """Those that may train a model of the test samples: their target is known, and they have no relative there."""
        return self.target.known & ~np.isin(self.groups, self.groups[test])

    def unseen(self, rows: Mask) -> Unseen:
        return Unseen(frozen(self.matrix[rows]), self.covariates[rows], self.cohorts[rows], True, self.scales)
