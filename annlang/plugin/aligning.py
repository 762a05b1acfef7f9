"""Aligners: words that let one model learn from, and serve, laboratories that measure differently."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from annlang.plugin.covariance import Covariance
from annlang.plugin.formulas import Projection
from annlang.plugin.hazards import expected_events
from annlang.plugin.scales import is_logged
from annlang.plugin.targets import Classes, Numbers, Target
from annlang.plugin.values import Fitted, Floats, Indices, Scale
from annlang.plugin.words import Word, option

# What gave a sample its levels: its laboratory's samples, or its own values.
BY_REFERENCE, BY_ITSELF, UNALIGNED = "reference", "single sample", ""


@dataclass(frozen=True, eq=False)
class Cohorts:
    """The training samples of one fit."""

    matrix: Floats  # samples x genes, each cohort on its own scale; NaN is missing
    cohorts: Indices  # each sample's cohort or batch; the numbers are the whole study's, so a fold may lack some
    target: Target
    scales: tuple[Scale | None, ...] = ()  # for each of those numbers


@dataclass(frozen=True, eq=False)
class Aligned:
    values: Floats  # samples x panel genes, like the aligned training values; NaN is missing
    routes: np.ndarray  # for each sample, one of those above; UNALIGNED withholds its answer
    note: str = ""  # a sentence for the user


@dataclass(frozen=True, eq=False)
class Alignment(Fitted, ABC):
    """Makes a new sample's values like a panel's aligned training values."""

    @abstractmethod
    def apply(self, matrix: Floats, cohort: int | None, reference: Floats | None) -> Aligned:
        """`matrix` is one sample, with the columns that `carry` asked for. `cohort` is always None.

        `reference` is None too, except in `predict --reference` with a model that was saved in format 2.
        """

    def apply_to_each(self, matrix: Floats, scale: Scale | None, reference: Floats | None) -> Aligned:
        """Override this to use the scale, or for speed. A sample's result must not depend on the other rows."""
        found = [self.apply(matrix[row : row + 1], None, reference) for row in range(len(matrix))]
        notes = dict.fromkeys(one.note for one in found if one.note)
        return Aligned(
            np.vstack([one.values for one in found]), np.hstack([one.routes for one in found]), " ".join(notes)
        )

    def formula(self) -> Projection | None:
        """The same as a linear map of the panel's log2 values, if it is so simple."""
        return None


class AlignedTraining(ABC):
    """The training cohorts, aligned. It lasts for one fit, and is not saved."""

    values: Floats  # samples x genes
    drift: Covariance | None = None  # of what another laboratory will add to them; selectors and backends get it

    @abstractmethod
    def carry(self, panel: Indices) -> tuple[Indices, Alignment]:
        """The columns that new samples must have (ascending, with the panel among them), and what aligns them."""


@dataclass(frozen=True)
class Aligner(Word, ABC):
    """A step between the Prepare steps and selection."""

    kind = "aligner"
    targets: ClassVar[tuple[str, ...]] = ("classes",)

    by: str | None = option(None, help="The column of batches. Without it, each `cohort` is one.")

    @abstractmethod
    def fit(self, training: Cohorts) -> AlignedTraining: ...


def log_values(matrix: Floats, scale: Scale | None, one_cohort: bool = False) -> Floats:
    """Logarithms that rise with the amount. Each sample has its own pseudocount, unless they are of one cohort."""
    if is_logged(matrix, scale, "`align`"):
        return -matrix if scale == "ct" else matrix
    if one_cohort:
        return np.log2(np.maximum(matrix, 0) + np.float32(pseudocount(matrix[:, :: 1 + matrix.size // 50_000])))
    return np.log2(np.maximum(matrix, 0) + np.array([pseudocount(sample) for sample in matrix])[:, None])


def pseudocount(amounts: Floats) -> float:
    """What to add before taking logs: 1, or less for amounts in so small a unit that 1 would swamp them."""
    positive = amounts[amounts > 0]
    return min(1.0, float(np.median(positive)) / 16) if len(positive) else 1.0


def responses_of(target: Target) -> Floats:
    """Samples x responses, on which genes are regressed: a 1 for the class, the number, or the martingale residual."""
    if isinstance(target, Classes):
        return np.eye(len(target.names))[target.labels]
    if isinstance(target, Numbers):
        return target.values[:, None].astype(np.float64)
    return (target.events - expected_events(np.zeros(len(target.times)), target))[:, None]
