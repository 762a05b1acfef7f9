"""What a model says of some samples, and the rule that makes answers of its votes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields, replace

import numpy as np

from annlang.plugin import Fitted, Floats, Indices, Mask, Target

NO_LEVEL = "the laboratory's level is unknown"


def winners(votes: Floats) -> Indices:
    """The class, or other call, with the most votes. A tie goes to the first."""
    return votes.argmax(axis=-1)


@dataclass(frozen=True, eq=False)
class Predictions:
    """Arrays are samples x outputs. The outer loop's have an axis of repeats in front."""

    votes: Floats  # the models' mean: one for each class, or else the risk or the number
    poll: Floats  # the share of single models that chose each class
    scores: Floats  # what `calibrate` starts from: the votes' logs, or a linear committee's mean scores
    decision_values: Floats  # one for each possible call, of which the largest is made
    reasons: np.ndarray  # for each sample, why its answer is withheld; "" where it is given
    probabilities: Floats | None = None  # of each class, or of the event by each time
    distances: Floats | None = None  # under `reject`, where they are not from the ideal vote of the winner

    @classmethod
    def of(cls, votes: Floats, poll: Floats | None = None, scores: Floats | None = None) -> "Predictions":
        scores = np.log(np.maximum(votes, 1e-6)) if scores is None else scores
        reasons = np.full(votes.shape[:-1], "", dtype=object)
        return cls(votes, np.zeros_like(votes) if poll is None else poll, scores, votes, reasons)

    @property
    def calls(self) -> Indices:
        return winners(self.decision_values)

    @property
    def given(self) -> Mask:
        return self.reasons == ""

    def withholding(self, doubtful: Mask, reason: str | np.ndarray) -> "Predictions":
        """The reason takes the place of any earlier one."""
        return Predictions(**{**vars(self), "reasons": np.where(doubtful, reason, self.reasons).astype(object)})

    def take(self, rows: Indices | Mask) -> "Predictions":
        return self._each(lambda array: array[:, rows] if self.reasons.ndim == 2 else array[rows])

    def of_repeat(self, repeat: int) -> "Predictions":
        return self._each(lambda array: array[repeat])

    def as_repeat(self) -> "Predictions":
        return self._each(lambda array: array[None])

    def blank(self, *shape: int) -> "Predictions":
        """Room for `put`, with these axes in place of the samples."""
        axes = self.reasons.ndim
        return self._each(
            lambda one: np.full((*shape, *one.shape[axes:]), "" if one.dtype == object else 0.0, one.dtype)
        )

    def put(self, place: Indices | Mask | tuple[int, Indices | Mask], part: "Predictions") -> None:
        """What the part lacks becomes NaN."""
        for field in fields(self):
            if (array := getattr(self, field.name)) is not None:
                array[place] = np.nan if (given := getattr(part, field.name)) is None else given

    def over_repeats(self) -> "Predictions":
        """The mean. An answer is given if most repeats give it."""
        reasons = np.where(self.given.mean(axis=0) > 0.5, "", self.reasons.max(axis=0)).astype(object)
        mean = self._each(lambda array: reasons if array is self.reasons else array.mean(axis=0))
        if self.probabilities is not None and np.isnan(self.probabilities[-1]).all():  # only the first repeat has them
            return replace(mean, probabilities=self.probabilities[0])
        return mean

    def _each(self, change: Callable[[np.ndarray], np.ndarray]) -> "Predictions":
        return Predictions(**{name: None if array is None else change(array) for name, array in vars(self).items()})  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Rule(Fitted, ABC):
    """The last part of a model. It treats each sample alone."""

    @abstractmethod
    def decide(self, predictions: Predictions) -> Predictions: ...

    def recalibrated(self, predictions: Callable[[], Predictions], target: Target | None) -> "Rule":
        """For one laboratory, from this rule's answers for some of its samples, and their outcomes if known."""
        return self

    def ranking_only(self, predictions: Predictions) -> Predictions:
        """What a validation may test where the laboratory's level is unknown."""
        return predictions
