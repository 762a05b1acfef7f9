"""Selectors: words that narrow the current genes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from annlang.plugin.covariance import Covariance
from annlang.plugin.errors import Mistake
from annlang.plugin.preparing import Transform
from annlang.plugin.targets import Target
from annlang.plugin.training import Backend
from annlang.plugin.values import Floats, Indices, Mask, Scale
from annlang.plugin.words import Word


class TrainedStage(Protocol):
    """A committee with its training samples, seen gene by gene whatever the encoder's width."""

    @property
    def backend(self) -> Backend: ...

    @property
    def train(self) -> Mask:
        """Models x samples: what each model learnt from."""

    @property
    def votes(self) -> Floats:
        """Models x samples x classes."""

    @property
    def sensitivity(self) -> Floats:
        """One value for each gene."""

    def influence(self, samples: Indices) -> Floats:
        """Samples x outputs x genes, from the models that did not train on each sample."""


class Trainer(Protocol):
    def __call__(self, *, genes: Indices | None = None, encoder: str | None = None, **options: Any) -> TrainedStage:
        """Train like the last stage, but on some of the current genes, or with another encoder or backend options."""


@dataclass(frozen=True, eq=False)
class Context:
    """All that a selector may know. It holds training samples alone."""

    matrix: Floats  # samples x current genes, prepared, read-only; NaN is missing
    labels: Indices  # each sample's class, from 0; in a fold, a class may be absent; all 0 for other targets
    classes: tuple[str, ...]
    groups: Indices  # samples that share a number belong on one side of any split
    random: "np.random.Generator"  # quoted, or every command would load numpy.random
    stage: TrainedStage | None  # the last stage, for a selector that `needs` something of it
    train: Trainer
    # `shared(key, compute)` computes once for all the values of a list such as `keep 10, 20, 40`.
    shared: Callable[[Any, Callable[[], Any]], Any] = lambda key, compute: compute()
    target: Target | None = None  # the engine always gives it
    covariates: Floats | None = None  # samples x covariates, standardised and finite; every model gets them too
    cohorts: Indices | None = None  # each sample's cohort or batch, under `align`
    required: tuple[int, ...] = ()  # the columns of the selector's `required` genes
    scale: Scale | None = None  # of the matrix, where it is known
    drift: Covariance | None = None  # under `align`: how the genes' levels differ between laboratories


@dataclass(frozen=True, eq=False)
class Selection:
    """The first `keep` genes of `ranking` stay.

    An objection stops the final fit. An outer fold goes on despite it, with the first five genes if `keep` is 0.
    """

    ranking: Indices  # columns of the context's matrix, best first; it may stop after `keep`, unless that is 0
    keep: int
    note: str = ""  # a sentence for the user, such as what a threshold meant
    objection: Mistake | None = None
    # Applied to the kept genes, in ascending order, before they are encoded. It lasts until the genes change.
    transform: Transform | None = None
    # For kept columns, others that could take their place with the rest unchanged, the best first. Few fits ask.
    substitutes: Callable[[], Mapping[int, Sequence[int]]] | None = None
    transform_for: Callable[[Indices], Transform] | None = None  # `transform`, had these columns been kept


@dataclass(frozen=True)
class Selector(Word, ABC):
    """A statement that narrows the current genes. The language adds `as NAME` to it."""

    kind = "selector"
    needs: ClassVar[str | None] = None  # "sensitivity" or "influence", if it reads the last stage
    targets: ClassVar[tuple[str, ...]] = ("classes",)  # which of "classes", "number" and "survival" it serves

    @property
    def stands_alone(self) -> bool:
        """Whether it promises that only the genes that it keeps need measuring."""
        return False

    @property
    def required(self) -> tuple[str, ...]:
        """Genes, or files that list them, which it promises to keep. No filter drops them."""
        return ()

    @property
    def excluded(self) -> tuple[str, ...]:
        """The same for genes that it is not shown."""
        return ()

    @abstractmethod
    def select(self, context: Context) -> Selection: ...
