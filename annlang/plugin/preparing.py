"""Words that turn values into other values: Prepare steps and encoders.

Matrices are read-only float32 arrays, samples x genes, with NaN for a missing value. `fit` sees training samples
alone, and `apply` must give a sample the same result alone or in a batch.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from annlang.plugin.formulas import Arithmetic
from annlang.plugin.values import Fitted, Floats, Indices, Scale
from annlang.plugin.words import Word


@dataclass(frozen=True, eq=False)
class Transform(Fitted, ABC):
    """A fitted Prepare step that changes values."""

    @abstractmethod
    def apply(self, matrix: Floats) -> Floats:
        """A new matrix of the same shape."""

    def restrict(self, genes: Indices) -> "Transform | None":
        """The same transform for a matrix of these columns alone, or None if it needs every gene (as cpm does)."""
        return None

    def formula(self) -> Arithmetic | None:
        """The same as plain arithmetic, if it is so simple. A model has a short formula only if all its parts do."""
        return None


@dataclass(frozen=True, eq=False)
class Keep(Fitted):
    """A fitted Prepare step that drops genes."""

    genes: Indices  # the columns that stay, ascending


@dataclass(frozen=True)
class Prepare(Word, ABC):
    """A step that comes before training and sees no labels."""

    kind = "prepare"
    # It needs every gene, or depends on a sample's overall level. `check` then refuses it before `panel N alone`.
    spoils_alone: ClassVar[bool] = False

    @property
    def learns_nothing(self) -> bool:
        """Whether any samples would give the same Transform. Leading steps of this kind run once for all folds."""
        return False

    @property
    def takes(self) -> tuple[Scale, ...]:
        """The scales that it makes sense on; none means any. A study that starts with it has said what its data is."""
        return ()

    def gives(self, scale: Scale | None) -> Scale | None:
        """The scale of its result. None is unknown: a later step that must know then judges by the values."""
        return None

    @abstractmethod
    def fit(self, matrix: Floats) -> Transform | Keep: ...

    def fit_on(self, matrix: Floats, scale: Scale | None) -> Transform | Keep:
        """What annlang calls. A step that treats the scales differently overrides it."""
        return self.fit(matrix)


@dataclass(frozen=True, eq=False)
class Encoding(Fitted, ABC):
    """A fitted encoder."""

    @abstractmethod
    def apply(self, matrix: Floats) -> Floats:
        """The models' inputs: samples x genes x width, all finite."""

    def formula(self) -> Arithmetic | None:
        """The same as plain arithmetic, if it is so simple. A model has a short formula only if all its parts do."""
        return None


@dataclass(frozen=True)
class Encoder(Word, ABC):
    """A word that follows `encode`. It is fitted afresh for each stage, on that stage's genes."""

    kind = "encoder"

    def check(self, matrix: Floats) -> None:
        """Raise a Mistake if the data is on a scale that this encoder would ruin. It sees all prepared genes."""

    @abstractmethod
    def fit(self, matrix: Floats) -> Encoding: ...
