"""Are new samples like the training data? A model's vote on data of the wrong kind can look perfectly sure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annlang.model.levels import Scale, medians
from annlang.model.portrait import SPREAD, Portrait
from annlang.plugin import Fitted, Floats, Indices, Mask
from annlang.plugin.matrices import gene_means, varies
from annlang.reading.gene_ids import locate

MOST_WITNESSES = 400  # of the panel, and again of other genes
_SMALLEST_COHORT = 5
_SHUFFLES, _SAMPLES_SHUFFLED = 20, 50
_KEPT_ELSEWHERE = 0.8  # the share of the genes' correlations that another platform is taken to keep
# The doubt that no number of samples removes, as all of them may share a class or a batch. Aligning removes a batch.
_LEAST_DOUBT, _LEAST_DOUBT_ALIGNED = 0.65, 0.3


class Verdict(NamedTuple):
    unlike: Mask
    other_scale: Mask  # of those, the samples whose level or spread is wrong; the others' ids may be
    whole_file: bool


@dataclass(frozen=True, eq=False)
class Likeness(Fitted):
    """A few panel genes tell little, so it also watches some sentinels, in the files that have them."""

    witnesses: tuple[str, ...]  # panel genes, and then sentinels
    typical: Floats
    scale: Scale | None  # None under `align`, which takes any scale: only a cohort's correlations are left to compare
    portraits: tuple[Portrait, ...]  # of the panel genes, and of all the witnesses

    @classmethod
    def fit(
        cls, values: Floats, genes: Sequence[str], in_panel: int, scale: Scale | None, groups: Indices, cohorts: Indices
    ) -> "Likeness":
        typical, trust = medians(values), 1 if scale else _KEPT_ELSEWHERE
        portraits = [
            Portrait.fit(_comparable(values[:, :size], typical[:size], scale, cohorts), groups, trust)
            for size in sorted({in_panel, len(genes)} - {0})
        ]
        return cls(tuple(genes), typical, scale, tuple(portraits))

    def witnessed(self, matrix: Floats, ids: Sequence[str]) -> Floats:
        """3 x samples x witnesses: their values in a file, and the values one row before and after."""
        columns = locate(self.witnesses, ids)
        own = np.where(columns < 0, np.nan, matrix[:, columns])
        beside = [matrix[:, (columns + step) % len(ids)] for step in (-1, 1)]
        return np.stack([own, *(np.where(np.isnan(own) | np.isnan(other), own, other) for other in beside)])

    def judge(self, witnessed: Floats, cohorts: Indices, judged: Mask, one_file: bool) -> Verdict:
        """Samples that are not `judged` can still show what their cohort is like."""
        scale, whole_file = self.scale, None
        least = _LEAST_DOUBT if scale else _LEAST_DOUBT_ALIGNED
        unlike, other_scale, seen = np.zeros((3, len(judged)), bool)
        # The wider portrait knows best. After it, the panel's own heeds only gross faults, as a rare class is none.
        for portrait in reversed(self.portraits):
            size = len(portrait.means)
            values = np.stack([_comparable(one[:, :size], self.typical[:size], scale, cohorts) for one in witnessed])
            rows = judged & (3 * (~np.isnan(values[0])).sum(axis=1) > size)
            if not rows.any():
                continue
            doubts = 1.5, 1, least + (1 - least) / np.sqrt(rows.sum())
            grossly, alone, together = portrait.strays(values[0, rows], values[1:, rows], scale, doubts)
            if one_file and whole_file is None and 2 * rows.sum() > judged.sum():
                whole_file = together.any(axis=1).mean() > 0.5
            unlike[rows] |= np.where(seen[rows, None], grossly, alone).any(axis=1)
            rescaled = together[:, : SPREAD + 1].any(axis=1) & portrait.keeps_order(values[0, rows])
            other_scale[rows] |= rescaled & ~seen[rows]
            seen |= rows
        return Verdict(unlike | bool(whole_file), other_scale, bool(whole_file))

    def would_notice(self, witnessed: Floats, cohorts: Indices, judged: Mask) -> bool:
        """Whether this very file would nearly always be refused if its gene ids were shuffled."""
        rows = np.lexsort((cohorts, ~judged))[:_SAMPLES_SHUFFLED]
        values, random = witnessed[:1, rows], np.random.default_rng(0)
        present = np.flatnonzero(~np.isnan(values[0]).all(axis=0))
        missed = 0
        for _ in range(_SHUFFLES):
            values[..., present] = values[..., random.permutation(present)]
            missed += not self.judge(values, cohorts[rows], judged[rows], True).whole_file
            if missed > 1:
                return False
        return True


def _comparable(values: Floats, typical: Floats, scale: Scale | None, cohorts: Indices) -> Floats:
    """Log-like values or, without a scale, standard ones within each cohort that is large enough."""
    if scale:
        return scale.like_logs(values, typical)
    standard = np.full(values.shape, np.nan)
    numbers, sizes = np.unique(cohorts, return_counts=True)
    for cohort in numbers[sizes >= _SMALLEST_COHORT]:
        own = values[cohorts == cohort]
        logs = Scale.of(own).like_logs(own, typical)
        logs -= gene_means(logs)[0]
        logs -= medians(logs.T)[:, None]
        standard[cohorts == cohort] = logs / np.sqrt(gene_means(np.square(logs))[0] + 1e-12)
    return standard


def sentinels_among(values: Floats) -> Indices:
    """The columns that are best measured: seldom missing, and seldom at a floor such as 0 reads."""
    floor = np.fmin.reduce(values, axis=None)
    poor = (~(values > (max(floor, 0) if Scale.of(values).knee else floor))).mean(axis=0)
    varying = varies(values)
    return evenly(np.flatnonzero(varying & (poor <= max(0.1, np.quantile(poor, 0.2)))), MOST_WITNESSES)


def evenly(items: Indices, most: int) -> Indices:
    return items[np.linspace(0, len(items) - 1, min(len(items), most)).astype(np.intp)]
