"""Aligners: the one kind of word that may look at the other samples of a new cohort, though never at its labels."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from annlang.plugin.targets import Target
from annlang.plugin.values import Fitted, Floats, Indices
from annlang.plugin.words import Word, option

# How a sample was put on the training footing.
BY_COHORT, BY_REFERENCE, BY_ITSELF, UNALIGNED = "cohort", "reference", "single sample", ""


@dataclass(frozen=True, eq=False)
class Cohorts:
    """The training samples of one fit."""

    matrix: Floats  # samples x genes, each cohort on its own scale; NaN is missing
    cohorts: Indices  # each sample's cohort or batch; the numbers are the whole study's, so a fold may lack some
    target: Target
    awaited: frozenset[int] | None = None  # the only cohorts whose samples this fit will align; None is any


@dataclass(frozen=True, eq=False)
class Aligned:
    # Samples x panel genes, on the training footing; NaN is missing. They are for the models, and may be drawn towards
    # what training expects, so they are no evidence that a single gene's effect recurs.
    values: Floats
    routes: np.ndarray  # for each sample BY_COHORT, BY_REFERENCE, BY_ITSELF, or UNALIGNED to withhold it
    note: str = ""  # a sentence for the user, such as why a cohort was not aligned as a whole


@dataclass(frozen=True, eq=False)
class Alignment(Fitted, ABC):
    """Carries new samples to the footing of a panel's training values."""

    @abstractmethod
    def apply(self, matrix: Floats, cohort: int | None, reference: Floats | None) -> Aligned:
        """`matrix` is one cohort's samples, with the columns that `carry` asked for.

        `cohort` is its number if the study has it, whether or not this fit trained on it, and None in `predict`.
        One that the fit trained on may be aligned by its training samples' values, but never by their labels, which
        would give a batch of one class away. Any other, and None, are treated alike.
        `reference` holds other samples from the same laboratory.
        """


class Footing(ABC):
    """The training cohorts, aligned. It lasts for one fit, and is not saved."""

    values: Floats  # samples x genes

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
    def fit(self, training: Cohorts) -> Footing: ...
