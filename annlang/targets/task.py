"""What the engine and the results ask of a target."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from annlang.blocks.wording import Interval, capitalised
from annlang.language.plan import Decisions
from annlang.plugin import Classes, Floats, Indices, Mask, Target
from annlang.stats.estimates import Design, Statistic
from annlang.targets.predictions import Predictions, Rule

TargetT = TypeVar("TargetT", bound=Target)
FiguresT = TypeVar("FiguresT", bound="Figures")


@dataclass(frozen=True)
class Measure:
    """The figure of merit that a target's headline gives."""

    name: str
    is_loss: bool  # otherwise it is 1 - loss
    meaning: str = ""  # a sentence for a reader who does not know it

    def of(self, loss: float) -> float:
        return loss if self.is_loss else 1 - loss

    @property
    def form(self) -> str:
        return ".1%" if self.is_loss else ".2f"

    def text(self, value: float | None) -> str:
        return "n/a" if value is None else f"{value:{self.form}}"

    @property
    def title(self) -> str:
        return capitalised(self.name)


def shown(name: str, form: str) -> Any:
    """Marks a field of `Figures` for the tables and the methods. A field FIELD_interval gives its interval."""
    return field(metadata={"name": name, "form": form})


@dataclass(frozen=True)
class Figures:
    """A target's figures of merit, whose fields are keys of results.json. With repeats, they are means over them.

    Each kind also has the headline's `value`, `interval` and `chance`, and `failure`: why the model is of no use.
    """

    def further(self) -> list[tuple[str, float, Interval | None, str]]:
        """The name, value, interval and form of each figure that is shown beside the headline's."""
        return [
            (one.metadata["name"], value, getattr(self, f"{one.name}_interval", None), one.metadata["form"])
            for one in fields(self)
            if one.metadata and (value := getattr(self, one.name)) is not None
        ]


@dataclass(frozen=True, eq=False)
class RuleInputs:
    """What the last stage of a fit can learn its rule from."""

    asked: Decisions
    balanced: bool  # the backend gave no class an advantage for its size
    held_out: Floats  # repeats x samples x outputs: the vote of the model that did not train on each sample
    inner: Predictions | None  # from the inner loop, if the task `needs_inner_loop`


@dataclass(frozen=True, eq=False)
class Task(ABC, Generic[TargetT, FiguresT]):
    """Votes are repeats x samples x outputs, for samples whose target is known."""

    target: TargetT
    measure: ClassVar[Measure]
    discrimination_name: ClassVar[str]
    chance_discrimination: ClassVar[float]
    tuning_name: ClassVar[str]  # of the figure behind `tuning_loss`
    directions: ClassVar[tuple[str, str]]  # where a gene is high if its effect is negative, and if it is positive

    @property
    def classes(self) -> Classes:
        """The target as words see it that know only classes. It has one name for each output."""
        return Classes(np.zeros(len(self.target.known), np.intp), ("",))

    @property
    @abstractmethod
    def strata(self) -> Indices:
        """What each split keeps in proportion."""

    @property
    @abstractmethod
    def identities(self) -> Indices:
        """The same number for samples with the same target. A permutation shuffles these."""

    @property
    @abstractmethod
    def response(self) -> Floats:
        """One number for each sample, with which a gene that matters rises or falls."""

    @abstractmethod
    def loss(self, decision_values: Floats, design: Design) -> float:
        """Lower is better. It ranks shuffles, and under `choose apparent` the candidates of a list."""

    @abstractmethod
    def plain_rule(self, own_votes: Callable[[], Floats]) -> Rule:
        """The rule of any stage, from its committee's votes on its own training samples."""

    def needs_inner_loop(self, asked: Decisions, final: bool) -> bool:
        """For the last rule. A `final` one will be saved, and not only tested."""
        return asked.need_inner_loop

    def last_rule(self, plain: Rule, inputs: RuleInputs) -> Rule:
        return plain

    @abstractmethod
    def assess(self, predictions: Predictions, design: Design, rule: Rule) -> FiguresT:
        """`rule` is the final model's, for the settings that it holds."""

    @abstractmethod
    def discrimination(self, votes: Floats, design: Design, *, within_folds: bool = False) -> Statistic | None:
        """The figure in which models are compared; higher is better. `within_folds` matters only to the AUC."""

    def levelled(self, votes: Floats, design: Design) -> Floats:
        """Without each cohort's mean error, where `discrimination` minds it."""
        return votes

    def headline(self, votes: Floats, design: Design) -> Statistic | None:
        """The figure of `measure`."""
        return self.discrimination(votes, design)

    def tuning_loss(self, votes: Floats, design: Design) -> Statistic | None:
        """By which a list chooses."""
        found = self.discrimination(votes, design)
        return found and Statistic(1 - found.value, -found.influence, design)

    @abstractmethod
    def is_repeated_by(self, inputs: Floats) -> bool:
        """Whether a covariate's inputs (samples x inputs, all known) are the target under another name."""

    def within(self, cohorts: Indices) -> Self:
        """Without the differences between cohorts, which aligned genes cannot explain. Classes stay as they are."""
        return self

    def effects(self, values: Floats, rows: Mask) -> Floats:
        """Each gene's correlation with the response, among these samples; NaN where there is none."""
        return correlations(values[rows], self.response[rows, None])

    def high_in(self, values: Floats) -> list[str]:
        return [self.directions[int(effect > 0)] for effect in self.effects(values, self.target.known)]


def correlations(values: Floats, others: Floats) -> Floats:
    """Between matching columns, leaving out the rows where `values` is missing."""
    known = ~np.isnan(values)
    counts = np.maximum(known.sum(axis=0), 1)
    first, second = (np.where(known, array, 0).astype(np.float64) for array in (values, others))
    first, second = (known * (array - array.sum(axis=0) / counts) for array in (first, second))
    lengths = np.sqrt(np.square(first).sum(axis=0) * np.square(second).sum(axis=0))
    return (first * second).sum(axis=0) / np.where(lengths > 1e-12, lengths, np.nan)


def same_order(inputs: Floats, values: Floats) -> bool:
    """Whether some input ranks the samples as the values do, or in reverse, but for rounding and a few slips."""

    def ranks(column: Floats) -> Floats:
        ordered = np.sort(column)
        return (ordered.searchsorted(column, "left") + ordered.searchsorted(column, "right")) / 2

    return bool((np.abs(correlations(np.apply_along_axis(ranks, 0, inputs), ranks(values)[:, None])) > 0.98).any())


def separates(inputs: Floats, labels: Indices) -> bool:
    """Whether the inputs alone tell every label: but for a few slips their patterns do, or one's ranges lie apart."""
    patterns = np.unique(inputs, axis=0, return_inverse=True)[1].ravel()
    present = np.unique(labels)
    if len(present) < 2 or len(labels) < 10:
        return False
    counts = np.zeros((patterns.max() + 1, labels.max() + 1))
    np.add.at(counts, (patterns, labels), 1)
    slips, guessing = len(labels) - counts.max(axis=1).sum(), len(labels) - counts.sum(axis=0).max()
    if len(counts) <= len(labels) / 3 and slips <= min(len(labels) / 50, guessing / 10):
        return True
    by_value = labels[np.argsort(inputs[:, 0], kind="stable")]
    unmixed = len(set(zip(inputs[:, 0], labels, strict=True))) == len(set(inputs[:, 0]))
    return unmixed and np.count_nonzero(np.diff(by_value)) == len(present) - 1
