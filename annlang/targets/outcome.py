"""What reading and reporting ask of a target. The defaults suit one that is neither classes nor follow-up."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from annlang.blocks import Block, Cell, Row
from annlang.blocks.wording import with_interval
from annlang.language.plan import Decisions, Plan
from annlang.language.target_words import FollowUp
from annlang.plugin import Dataset, Floats, Indices, Mask, Mistake, Survival, counted
from annlang.reading.follow_up import read_follow_up
from annlang.stats.estimates import Estimate
from annlang.targets.evaluation import Evaluation
from annlang.targets.links import Link
from annlang.targets.predictions import Predictions, Rule
from annlang.targets.risks import Risks
from annlang.targets.sizes import Planning, Sizes
from annlang.targets.task import Measure, Task

FEWEST_SAMPLES = 10
MOST_PANELS = 12  # of a chart that has one for each evaluation
INNER_LOOP = "an inner cross-validation of the whole procedure on the training samples"


@dataclass(frozen=True, eq=False)
class Truth:
    """What the sheet says of each sample of a dataset."""

    outcome: "Outcome"
    target: Any  # a Target
    labels: np.ndarray  # each sample's class as text, though it be no class of the study; "" for none
    follow_up: Survival | None = None

    @property
    def column(self) -> str | None:
        return self.outcome.column


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """What a study learns, and where the sample sheet has it."""

    column: str | None = None  # None where it comes from follow-up
    follow_up: FollowUp | None = None
    classes: tuple[str, ...] = ()
    follow_up_reader: Callable[[Dataset, FollowUp], Survival] = read_follow_up

    kind: ClassVar[str]
    task: ClassVar[type[Task[Any, Any]]]
    question: ClassVar[str]  # the report's first
    guessing: ClassVar[str]  # what a model must beat, as in "always predicting the mean"
    headline_chart: ClassVar[str]  # the name of its file
    stage_columns: ClassVar[tuple[str, ...]]  # keys of results.json, for `Results.stages`
    sample_sizes: ClassVar[Callable[[Planning], Sizes]]  # for `annlang size`
    calibration_method: ClassVar[str] = ""  # a sentence, where it has `risks`
    assumes_proportional_hazards: ClassVar[bool] = False

    @property
    def measure(self) -> Measure:
        return self.task.measure

    @property
    def sheet_columns(self) -> list[str]:
        return [self.column] if self.column else [self.follow_up.time, self.follow_up.event] if self.follow_up else []

    @classmethod
    @abstractmethod
    def of_study(cls, plan: Plan, dataset: Dataset, held_out: Mask) -> Self: ...

    @abstractmethod
    def read(self, dataset: Dataset) -> Truth: ...

    @abstractmethod
    def unknown(self, count: int) -> Truth:
        """For samples that come without their outcome."""

    def read_new(self, dataset: Dataset, column: str | None, expected: bool) -> Truth:
        """For samples to predict. `column` is the user's choice, and `expected` says that the outcome must be there."""
        if column:
            return replace(self, column=column, follow_up=None).read(dataset)
        if expected or has_columns(dataset, *self.sheet_columns):
            return self.read(dataset)
        return self.unknown(len(dataset.samples))

    def check_training(self, plan: Plan, target: Any, groups: Indices) -> None:
        """Refuse training samples that are too few for what the study asks."""
        if (count := len(set(groups))) < FEWEST_SAMPLES:
            found = counted(count, "independent sample" if count < len(groups) else "sample")
            message = f"There are only {found} to train on, and this target needs {FEWEST_SAMPLES}."
            raise Mistake(message, span=plan.spans["target"])

    def check_decisions(self, plan: Plan, target: Any, groups: Indices, where: str = "") -> None:  # noqa: B027
        """The same for `calibrate` and `threshold`, which each left-out cohort's training samples must allow too."""

    @property
    def name(self) -> str:
        """As in "Learning `age`"."""
        return f"`{self.column}`"

    @property
    def model_name(self) -> str:
        return f"model of {self.column or self.kind}"

    @abstractmethod
    def describe(self, target: Any) -> str:
        """A phrase on the training samples, such as "42 events, followed for up to 9 years"."""

    def describe_rule(self, rule: Rule) -> str:
        """A sentence on how a saved model's votes become answers, where a reader needs one."""
        return ""

    def link(self, rule: Rule) -> Link:
        return Link(self.column or "Value")

    def legend(self, target: Any) -> list[Cell]:
        return []

    @abstractmethod
    def kinds(self, target: Any) -> tuple[str, Indices, dict[str, str]]:
        """A few kinds of sample, to colour charts by: a heading, each sample's kind, and each kind's colour."""

    @abstractmethod
    def trait(self, target: Any) -> pd.Series:
        """Each sample's outcome as a number or a category, for the table of participants."""

    @property
    @abstractmethod
    def ratio_name(self) -> str:
        """What a regression on the target gives, such as "odds ratio"; "" where there is none."""

    def score(self, predictions: Predictions) -> Floats:
        """Repeats x samples, on the scale of that regression's linear predictor."""
        return predictions.votes[..., 0]

    def risks(self, evaluation: Evaluation) -> list[Risks]:
        """The absolute chances that the model gives, if it gives any."""
        return []

    def rates(self, evaluation: Evaluation) -> dict[str, Estimate | None]:
        """The sensitivity and the specificity, where there are such."""
        return {}

    @property
    @abstractmethod
    def response_name(self) -> str:
        """Of `Task.response`."""

    @abstractmethod
    def columns(self, truth: Truth, predictions: Predictions) -> dict[str, Any]:
        """Of predictions.csv, with `diagnosed` among them."""

    @abstractmethod
    def from_columns(self, samples: pd.DataFrame) -> tuple[Any, Floats, Floats]:
        """The target, the votes and what leads the calls, from rows of predictions.csv as text."""

    def rule_at(self, times: Sequence[float], rule: Rule) -> Rule:
        """For the times of `--at`, in place of the study's."""
        raise Mistake("The model does not predict survival, so `--at` has no meaning.", "Leave it out.")

    def add_columns_at(self, table: pd.DataFrame, predictions: Predictions, rule: Rule) -> None:  # noqa: B027
        """To predictions.csv, for each of the rule's times."""

    def keep_scores_only(self, table: pd.DataFrame, rows: Mask) -> None:  # noqa: B027
        """Blank the figures that mean nothing where a laboratory's level is unknown."""

    @abstractmethod
    def cells(self, sample: Mapping[str, Any], rule: Rule) -> Row:
        """A row of predictions.csv as a reader is shown it, with the answer first."""

    @abstractmethod
    def explain_cells(self, rule: Rule) -> str: ...

    def is_wrong(self, samples: pd.DataFrame) -> Mask:
        """Rows of predictions.csv that a shortened table should keep."""
        return np.zeros(len(samples), bool)

    def study_facts(self, target: Any, rule: Rule, decisions: Decisions, tests: Sequence[Evaluation]) -> dict[str, Any]:
        """Keys for the top of results.json. `target` is that of the training samples."""
        return {}

    def facts(self, evaluation: Evaluation) -> dict[str, Any]:
        """Keys for an evaluation in results.json, besides those of its figures."""
        return {}

    def result(self, evaluation: Evaluation) -> str:
        """Sentences on how well the model did."""
        figures, measure = evaluation.figures, self.measure
        where = f"{evaluation.place} (n = {len(evaluation):,})"
        if figures.value is None:
            return f"In {where}, the {measure.name} cannot be measured."
        withheld = evaluation.withheld
        counting = f", counting {counted(withheld, 'answer')} that the model withheld" if withheld else ""
        value = with_interval(figures.value, figures.interval, measure.form)
        return f"In {where}, the {measure.name} was {value}{counting}."

    def against_guessing(self, evaluation: Evaluation) -> tuple[bool, str]:
        """Whether the 95% interval rules out guessing, and a sentence that says so."""
        figures, measure = evaluation.figures, self.measure
        if figures.interval is None:
            return False, ""
        low, high = figures.interval
        clear = high < figures.chance if measure.is_loss else low > figures.chance
        side = "is clearly better" if clear else "may be no better" if low <= figures.chance <= high else "is worse"
        chance, value = measure.text(figures.chance), measure.text(figures.value)
        chance = f"an {measure.name} of {chance}" if measure.is_loss else chance
        return clear, f"In {evaluation.place}, {self.guessing} gives {chance}, and the model's {value} {side}."

    @abstractmethod
    def blocks(self, evaluations: Sequence[Evaluation]) -> Iterator[Block]:
        """Its own answers, tables and charts, for at least one evaluation."""

    @abstractmethod
    def rule_blocks(
        self, rule: Rule, decisions: Decisions, balance: bool | None, tests: Sequence[Evaluation]
    ) -> Iterator[Block]:
        """The methods' sentences on how votes become answers. `balance` is the backend's option, if it has one."""

    def doubtful_samples(self, evaluations: Sequence[Evaluation]) -> list[str]:
        """Those whose stated outcome is worth checking."""
        return []

    def sample_blocks(self, samples: pd.DataFrame, rules: Sequence[Rule | None], source: str) -> Iterator[Block]:
        """Charts of all a run's samples. `rules` has the one that decided each; `source` says whose votes they are."""
        yield from ()


def has_columns(dataset: Dataset, *columns: str | None) -> bool:
    present = {name.casefold() for name in dataset.sample_annotations}
    return bool(columns) and all(column is not None and column.casefold() in present for column in columns)


def no_labels(count: int) -> np.ndarray:
    return np.full(count, "", dtype=object)
