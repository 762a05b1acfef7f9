"""The execution plan: a checked study, as the engine runs it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from annlang.language.core_words import Against, Aim, Calibrate, ChooseSamples, Holdout, RoundRobin, Threshold, Validate
from annlang.language.data_words import Labels, ReadCohort, ReadData
from annlang.language.target_words import ChooseTarget, FollowUp
from annlang.plugin import Aligner, Backend, DatasetSource, Encoder, Percent, Prepare, Selector, Span

DEFAULT_SEED = 1


@dataclass(frozen=True)
class Train:
    scheme: RoundRobin | None  # None repeats the last one
    options: Mapping[str, Any]  # each goes to the backend that has it


@dataclass(frozen=True)
class Select:
    selector: Selector
    name: str | None


@dataclass(frozen=True)
class GeneSet:
    """Terms from left to right: each an operator (`+` for the first) and a set's name or a file."""

    terms: tuple[tuple[str, str | Path], ...]
    name: str | None


Action = Prepare | Aligner | Encoder | Backend | Train | Select | GeneSet


@dataclass(frozen=True)
class Choice:
    action: Action
    label: str = ""  # what sets it apart from the step's other choices, as in "keep 96"


@dataclass(frozen=True)
class Step:
    text: str
    span: Span | None  # None for a default that the study did not spell out
    choices: tuple[Choice, ...]  # more than one where the statement has lists

    @property
    def trains(self) -> bool:
        return isinstance(self.choices[0].action, Train)


@dataclass(frozen=True)
class Decisions:
    """How the last stage's votes become answers."""

    calibrate: Calibrate | None = None
    threshold: Threshold | None = None
    reject: Percent | None = None
    times: tuple[float, ...] = ()  # at which to give survival

    @property
    def need_inner_loop(self) -> bool:
        return bool(self.calibrate or self.threshold)


@dataclass(frozen=True)
class Recipe:
    """All that is learnt from samples."""

    steps: tuple[Step, ...]
    decisions: Decisions = Decisions()
    encoders: Mapping[str, type[Encoder]] = field(default_factory=dict)  # those that a selector may ask for
    choose: str = "inner"  # what judges the candidates of a list
    levelling: Prepare | None = None  # for the rivals of a panel that normalises itself, which they cannot

    @property
    def actions(self) -> list[Action]:
        return [choice.action for step in self.steps for choice in step.choices]

    @property
    def aligner(self) -> Aligner | None:
        return next((action for action in self.actions if isinstance(action, Aligner)), None)

    @property
    def selectors(self) -> list[Selector]:
        return [action.selector for action in self.actions if isinstance(action, Select)]

    @property
    def needs_inner_loop(self) -> bool:
        """In every fit, for the last rule or for a list."""
        has_lists = any(len(step.choices) > 1 for step in self.steps)
        return self.decisions.need_inner_loop or (has_lists and self.choose == "inner")

    @property
    def undecided(self) -> "Recipe":
        """The same stages, whose votes stand as they are."""
        return replace(self, decisions=Decisions())

    @property
    def segments(self) -> list[tuple[Step, ...]]:
        """The steps of each stage, up to and including its training."""
        ends = [position + 1 for position, step in enumerate(self.steps) if step.trains]
        return [self.steps[start:end] for start, end in zip([0, *ends], ends, strict=False)]


@dataclass(frozen=True)
class Reporting:
    """What a study asks of every test of its model."""

    subgroups: tuple[str, ...] = ()
    aim: Aim | None = None
    categories: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan:
    text: str
    name: str | None  # of the study's file
    folder: Path  # what the study's paths are relative to
    recipe: Recipe
    title: str | None = None
    seed: int = DEFAULT_SEED
    data: ReadData | DatasetSource | None = None
    cohorts: tuple[tuple[ReadCohort, Span], ...] = ()
    annotate: Path | None = None
    match: str | None = None
    labels: Labels = field(default_factory=Labels)
    samples: tuple[tuple[ChooseSamples, Span], ...] = ()
    classes: tuple[str, ...] = ()
    target: ChooseTarget | None = None
    covariates: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    trust: tuple[str, ...] = ()
    group: str | None = None
    finds_relatives: bool = True
    holdout: Holdout | None = None
    validate: Validate = field(default_factory=lambda: Validate(folds=10))
    permute: int = 0
    survival: FollowUp | None = None
    gene_curve: Mapping[int, Recipe] = field(default_factory=dict)  # the recipe for each size
    sample_curve: tuple[Percent, ...] = ()
    against: tuple[tuple[Against, Span], ...] = ()
    reporting: Reporting = Reporting()
    spans: Mapping[str, Span] = field(default_factory=dict)  # where each setting stands, for messages

    @property
    def target_kind(self) -> str:
        return self.target.what if self.target else "classes"

    @property
    def follow_up(self) -> FollowUp | None:
        """The columns of follow-up, whether it is learnt or only shown."""
        return self.target.follow_up if self.target else self.survival

    @property
    def named_columns(self) -> list[str]:
        """The columns of the sample sheet that the study names, besides that of `labels`. None of them is a gene."""
        named = [
            *(rule.where for rule, _ in self.samples),
            *(self.group, self.validate.by, self.holdout.by[0] if self.holdout and self.holdout.by else None),
            *(self.follow_up.columns if self.follow_up else ()),
            *(
                self.target.column if self.target else None,
                self.recipe.aligner.by if self.recipe.aligner else None,
                *self.covariates,
                *self.reporting.subgroups,
            ),
        ]
        return [column for column in named if column]

    @property
    def gene_files(self) -> list[Path]:
        """All the files that name genes. After `with` or `without`, a name is a file if there is such a file."""
        named = [self.folder / name for one in self.recipe.selectors for name in (*one.required, *one.excluded)]
        rivals = [self.folder / against.file.expanduser() for against, _ in self.against if against.file]
        return list(dict.fromkeys([*self.gene_list_files, *filter(os.path.isfile, named), *rivals]))

    @property
    def gene_list_files(self) -> list[Path]:
        sets = [action for action in self.recipe.actions if isinstance(action, GeneSet)]
        return [self.folder / term for action in sets for _, term in action.terms if isinstance(term, Path)]
