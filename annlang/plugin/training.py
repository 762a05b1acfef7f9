"""Backends, and the committees that they train."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeAlias

import numpy as np

from annlang.plugin.covariance import Covariance
from annlang.plugin.formulas import Linear
from annlang.plugin.targets import Target
from annlang.plugin.values import Fitted, Floats, Indices, Mask
from annlang.plugin.words import Word

Map: TypeAlias = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@dataclass
class Monitor:
    """Where a backend reports on its training. Only the final fit has one."""

    notes: list[str] = field(default_factory=list)  # whole sentences: saturation, missed targets, overtraining
    # Mean summed squared error per sample, models x epochs, for up to 200 models; NaN once a model has stopped.
    training_error: Floats | None = None
    validation_error: Floats | None = None


@dataclass(frozen=True, eq=False)
class Training:
    """One stage's job: a whole committee at once, so that its models can share work."""

    inputs: Floats  # samples x inputs, float32, finite, read-only
    labels: Indices  # each sample's class, from 0; all 0 for other targets
    classes: int  # a model may have no sample of some class; 1 for other targets
    train: Mask  # models x samples: what each model learns from; the rest is its validation set
    seed: int
    # An ordered map over the idle workers. Split long work into pieces of well under a second: an interrupt is
    # noticed between them. Results must not depend on which pieces run together.
    map: Map = map
    monitor: Monitor | None = None
    target: Target | None = None  # the engine always gives it
    covariates: int = 0  # the last inputs are covariates, standardised; with no genes, they are all the inputs
    candidates: int = 0  # from how many genes a selector chose these, on the same samples; 0 if none did
    drift: Covariance | None = None  # under `align`: how the genes' inputs differ between laboratories

    def balanced_weights(self) -> Floats:
        """Models x classes: a weight for each sample of a class, so that classes count equally and the mean is 1."""
        counts = self.train.astype(np.float32) @ np.eye(self.classes, dtype=np.float32)[self.labels]
        present = counts > 0
        fair_share = counts.sum(axis=1, keepdims=True) / present.sum(axis=1, keepdims=True, dtype=np.float32)
        return np.divide(fair_share, counts, out=np.zeros_like(counts), where=present)


@dataclass(frozen=True, eq=False)
class Committee(Fitted, ABC):
    """The trained models of one stage."""

    @abstractmethod
    def votes(self, inputs: Floats) -> Floats:
        """Models x samples x classes, each from 0 to 1. One output v for two classes votes (1 - v, v).

        Other targets have one column, of any size: the number, or the log of the relative hazard.
        """

    def formula(self) -> Linear | None:
        """The mean of the models' scores, if it is linear. A class's score is its vote's log, plus any constant."""
        return None

    def sensitivity(self, inputs: Floats) -> Floats:
        """For each input, the mean absolute derivative of the outputs, over samples, outputs and models."""
        raise NotImplementedError

    def panel_scores(self, inputs: Floats) -> Floats:
        """What ranks the final panel: each input's sensitivity times its spread, so that its unit does not matter."""
        return self.sensitivity(inputs) * inputs.std(axis=0)

    def influence(self, inputs: Floats, models: Mask) -> Floats:
        """Samples x outputs x inputs: how far each output moves when one input is lowered to 85% of its value.

        It is the mean absolute change over the models that `models` (models x samples) marks for that sample.
        """
        raise NotImplementedError


@dataclass(frozen=True)
class Backend(Word, ABC):
    """A word that follows `backend`. `roundrobin` and `retrain` take its options too."""

    kind = "backend"
    targets: ClassVar[tuple[str, ...]] = ("classes",)  # which of "classes", "number" and "survival" it learns
    offers: ClassVar[tuple[str, ...]] = ()  # which of "sensitivity" and "influence" its committee implements

    @abstractmethod
    def fit(self, training: Training) -> Committee: ...

    def memory(self, samples: int, inputs: int, models: int) -> int:
        """Roughly the bytes that the models' own weights need, if that can be much. It caps the workers."""
        return 0
