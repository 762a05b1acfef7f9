"""The outer loop's tasks. Only the code here holds a fold's test samples, and it shows them to no step."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from annlang.engine.fit import Fit, fit
from annlang.engine.place import Place
from annlang.engine.samples import Samples
from annlang.engine.splits import draw_folds
from annlang.guard import frozen
from annlang.language.core_words import Validate
from annlang.language.plan import Recipe
from annlang.model.predictor import prepare, take, within_limits
from annlang.plugin import Floats, Indices, Mask, Mistake
from annlang.plugin.training import Map


@dataclass(frozen=True, eq=False)
class Job:
    """What all tasks share. A cluster is sent it once."""

    recipe: Recipe
    samples: Samples
    bystanders: Floats  # samples that no fold trains on and one fold scores, such as those censored early
    seed: int


@dataclass(frozen=True, eq=False)
class Task:
    permutation: int  # 0 for the real labels
    repeat: int
    fold: int  # -1 trains on every sample and tests none
    labels: Indices
    test: Mask
    bystanders: Indices


@dataclass(frozen=True, eq=False)
class Outcome:
    """Votes and gene sets: a fold's weights never leave its worker."""

    votes: Floats  # stages x (test samples, then bystanders) x classes
    poll: Floats  # of the last stage
    diagnosed: Mask
    panel: Indices  # columns of the data
    genes: tuple[int, ...]  # each stage's count
    chosen: tuple[str, ...]  # each stage's winning candidate
    apparent_error: float
    forced: bool


def outer_folds(validate: Validate, labels: Indices, groups: Indices, blocks: Indices, place: Place) -> Indices:
    """Repeats x samples. `blocks` numbers the values of the column in `validate by`."""
    if validate.folds is None:
        return blocks[None]
    assert validate.folds != "off"
    return draw_folds(validate.folds, validate.repeats, labels, groups, place.at("outer folds").random())


def fold_tasks(permutation: int, labels: Indices, folds: Indices, bystander_folds: Indices) -> Iterator[Task]:
    for repeat, (assigned, standing) in enumerate(zip(folds, bystander_folds, strict=True)):
        for fold in range(assigned.max() + 1):
            yield Task(permutation, repeat, fold, labels, assigned == fold, np.flatnonzero(standing == fold))


def fit_fold(job: Job, task: Task, parallel_map: Map = map) -> Fit:
    training = replace(job.samples, labels=task.labels).subset(~task.test)
    place = Place(job.seed).at("fold", task.permutation, task.repeat, task.fold + 1)
    return fit(job.recipe, training, place, final=False, parallel_map=parallel_map)


def run_task(job: Job, task: Task, parallel_map: Map = map) -> Outcome:
    try:
        fitted = fit_fold(job, task, parallel_map)
    except Mistake as mistake:
        where = f"outer fold {task.fold + 1}" if task.permutation == 0 else f"permutation {task.permutation}"
        raise type(mistake)(f"In {where}: {mistake.message}", mistake.hint, mistake.span) from mistake.__cause__
    last = fitted.last
    unseen = frozen(np.concatenate([job.samples.matrix[task.test], job.bystanders[task.bystanders]]))
    prepared = prepare(last.predictor.preparation, unseen) if len(unseen) else last.stage.prepared[:0]
    scored = fitted.stages if task.permutation == 0 else [last]
    ballots = [stage.predictor.ballot(take(prepared, stage.predictor.genes)) for stage in scored]
    return Outcome(
        np.stack([ballot.votes for ballot in ballots]),
        ballots[-1].poll,
        within_limits(ballots[-1].votes, fitted.limits),
        last.predictor.input_columns(),
        tuple(len(stage.predictor.genes) for stage in fitted.stages),
        tuple(stage.chosen for stage in fitted.stages),
        last.stage.apparent_error,
        fitted.forced,
    )


class OuterLoop:
    """The folds' outcomes, gathered by sample: the training samples first, then the bystanders."""

    def __init__(self, job: Job, folds: Indices, bystander_folds: Indices) -> None:
        self.folds = np.concatenate([folds, bystander_folds], axis=1)  # repeats x samples
        shape = (*self.folds.shape, len(job.samples.classes))
        self.votes = np.zeros((len(job.recipe.segments), *shape))  # stages x repeats x samples x classes
        self.poll = np.zeros(shape)
        self.diagnosed = np.zeros(self.folds.shape, bool)
        self._outcomes: dict[tuple[int, int], Outcome] = {}

    def add(self, task: Task, outcome: Outcome) -> None:
        rows = np.flatnonzero(self.folds[task.repeat] == task.fold)
        self.votes[:, task.repeat, rows] = outcome.votes
        self.poll[task.repeat, rows] = outcome.poll
        self.diagnosed[task.repeat, rows] = outcome.diagnosed
        self._outcomes[task.repeat, task.fold] = outcome

    @property
    def outcomes(self) -> list[Outcome]:
        return [self._outcomes[key] for key in sorted(self._outcomes)]
