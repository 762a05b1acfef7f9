"""What a study learns, with one entry for each sample."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self, TypeAlias

import numpy as np

from annlang.plugin.values import Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class Classes:
    kind: ClassVar[str] = "classes"
    labels: Indices  # from 0, or -1 where unknown; in a fold, a class may be absent
    names: tuple[str, ...]  # of two, the second is the positive one

    @property
    def known(self) -> Mask:
        return self.labels >= 0

    def take(self, rows: Indices | Mask) -> Self:
        return replace(self, labels=_taken(self.labels, rows))


@dataclass(frozen=True, eq=False)
class Numbers:
    kind: ClassVar[str] = "number"
    values: Floats  # NaN where unknown

    @property
    def known(self) -> Mask:
        return ~np.isnan(self.values)

    def take(self, rows: Indices | Mask) -> Self:
        return replace(self, values=_taken(self.values, rows))


@dataclass(frozen=True, eq=False)
class Survival:
    kind: ClassVar[str] = "survival"
    times: Floats  # 0 or more; NaN where the time or the event is unknown
    events: Mask  # False for a censored sample

    @property
    def known(self) -> Mask:
        return ~np.isnan(self.times)

    def take(self, rows: Indices | Mask) -> Self:
        return replace(self, times=_taken(self.times, rows), events=_taken(self.events, rows))


Target: TypeAlias = Classes | Numbers | Survival  # a plugin is given only samples whose target is known
TARGET_KINDS = (Classes.kind, Numbers.kind, Survival.kind)


def _taken(array: np.ndarray, rows: Indices | Mask) -> np.ndarray:
    taken = array[rows]
    taken.flags.writeable = False
    return taken
