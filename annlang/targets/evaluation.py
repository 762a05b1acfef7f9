"""One test of a model on samples that it never saw: cross-validation, a holdout or a new file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, Final, ParamSpec, TypeVar

import numpy as np

from annlang.blocks.wording import and_list
from annlang.language.plan import Decisions, Reporting
from annlang.plugin import Dataset, Floats, Indices, Mask, Survival
from annlang.reading.covariates import Covariate
from annlang.stats.estimates import Design
from annlang.targets.predictions import NO_LEVEL, Predictions, Rule
from annlang.targets.rivals import RivalVotes
from annlang.targets.task import Task

GENES_SCORE: Final = "genes' score"  # a variant: the model with every covariate at its training mean
ADAPTED: Final = "adapted"  # a variant: the model after `adapt`, with known samples that are not those it scores
Given = ParamSpec("Given")
Found = TypeVar("Found")


@dataclass(frozen=True, eq=False)
class Evaluation:
    name: str  # as a heading
    place: str  # in a sentence, after "in"
    task: Task[Any, Any]  # with the samples' true target
    predictions: Predictions  # repeats x samples
    design: Design
    rule: Rule  # the final model's
    dataset: Dataset
    rows: Indices  # of the dataset
    cross_validated: bool = False
    decisions: Decisions = Decisions()
    reporting: Reporting = Reporting()
    variants: Mapping[str, Predictions] = field(default_factory=dict)  # other models' predictions of the same samples
    rivals: RivalVotes = field(default_factory=RivalVotes)
    cohort_column: str = "cohort"
    cohorts: np.ndarray | None = None  # each sample's, by name
    covariates: tuple[Covariate, ...] = ()
    covariate_values: Floats | None = None  # samples x inputs, with NaN for a gap
    follow_up: Survival | None = None
    class_hazard_ranks: Indices | None = None  # each class's place by its rate of events in training, if that is known
    outsiders_diagnosed: Sequence[bool] = ()  # for each sample of a class that the model does not have
    with_unknown: "Evaluation | None" = None  # the same with the samples whose target is unknown, as when censored

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Indices | Mask, with_unknown: "Evaluation | None" = None, **changes: Any) -> "Evaluation":
        return replace(
            self,
            task=replace(self.task, target=self.task.target.take(rows)),
            predictions=self.predictions.take(rows),
            design=self.design.take(rows),
            rows=self.rows[rows],
            variants={name: predictions.take(rows) for name, predictions in self.variants.items()},
            rivals=self.rivals.take(rows),
            cohorts=None if self.cohorts is None else self.cohorts[rows],
            covariate_values=None if self.covariate_values is None else self.covariate_values[rows],
            follow_up=self.follow_up and self.follow_up.take(rows),
            with_unknown=with_unknown,
            **changes,
        )

    def known(self) -> "Evaluation":
        """The samples whose target is known, which is what every figure needs."""
        return self.take(self.task.target.known, with_unknown=self)

    def of(self, predictions: Predictions) -> "Evaluation":
        """Another model on the same samples. It may have been tested in the first repeats alone."""
        folds = None if self.design.folds is None else self.design.folds[: len(predictions.votes)]
        return replace(self, predictions=predictions, design=replace(self.design, folds=folds), with_unknown=None)

    def undecided(self) -> "Evaluation":
        """By the votes, before any calibration or cut-off."""
        return replace(self.of(Predictions.of(self.predictions.votes)), design=replace(self.design, cut_off_error=0))

    @cached_property
    def figures(self) -> Any:
        return self.task.assess(self.predictions, self.design, self.rule)

    @cached_property
    def by_cohort(self) -> list["Evaluation"]:
        """One model scored each cohort, so its figures need no allowance for cross-validation."""
        if self.cohorts is None or len(names := dict.fromkeys(self.cohorts.tolist())) < 2:
            return []
        fixed = replace(self, design=Design(self.design.groups), cross_validated=False, outsiders_diagnosed=())
        return [fixed.take(self.cohorts == name, name=name, place=name) for name in names]

    @property
    def lacks_level(self) -> bool:
        """Whether the scores only rank the samples, as most are from a laboratory whose level is unknown."""
        return bool(2 * np.sum(self.predictions.reasons == NO_LEVEL) > self.predictions.reasons.size)

    @property
    def withheld(self) -> int:
        """How many samples got no answer. One that lacks only its laboratory's level does get a score."""
        return int(np.sum(~np.isin(self.predictions.over_repeats().reasons, ["", NO_LEVEL])))

    @property
    def repeated(self) -> bool:
        return len(self.predictions.votes) > 1


def once(analysis: Callable[Given, Found]) -> Callable[Given, Found]:
    """The result is kept with what was analysed, the last argument: results.json and the report both ask for it."""

    @wraps(analysis)
    def remembered(*given: Given.args, **named: Given.kwargs) -> Found:
        found = vars(given[-1]).setdefault("analyses", {})
        if analysis not in found:
            found[analysis] = analysis(*given, **named)
        return found[analysis]

    return remembered


def places(evaluations: Sequence[Evaluation]) -> str:
    """As in "cross-validation and the holdout"."""
    return and_list([one.place for one in evaluations], 20)
