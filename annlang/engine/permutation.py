"""The validated study on shuffled labels, with a journal from which an interrupted run resumes."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from annlang.engine.folds import Job, Outcome, Task, fold_tasks, outer_folds
from annlang.engine.place import Place
from annlang.engine.splits import shuffle_labels
from annlang.language.core_words import Validate
from annlang.plugin import Indices


@dataclass
class Shuffle:
    """The last stage's mistakes on one shuffle of the labels."""

    mistakes: int = 0  # in the outer loop, over all repeats
    apparent_error: float = 0.0
    forced_folds: int = 0


class Permutations:
    def __init__(
        self, job: Job, validate: Validate, blocks: Indices, runs: int, journal: Path | None, versions: object
    ) -> None:
        self._job, self._validate, self._blocks, self._runs, self._journal = job, validate, blocks, runs, journal
        self._key = _fingerprint(job, validate, blocks, versions) if journal and runs else ""
        self._finished = self._read_journal()
        self._under_way: dict[int, Shuffle] = {}
        self._tasks_left: dict[int, int] = {}
        self.resumed = len(self._finished)

    @property
    def shuffles(self) -> list[Shuffle]:
        return [self._finished[run] for run in sorted(self._finished)]

    def tasks(self) -> Iterator[Task]:
        samples = self._job.samples
        for run in range(1, self._runs + 1):
            if run in self._finished:
                continue
            place = Place(self._job.seed).at("permutation", run)
            labels = shuffle_labels(samples.labels, samples.groups, self._blocks, place.random())
            folds = outer_folds(self._validate, labels, samples.groups, self._blocks, place)
            whole = Task(run, 0, -1, labels, np.zeros(len(labels), bool), np.empty(0, np.intp))
            tasks = [whole, *fold_tasks(run, labels, folds, folds[:, :0])]
            self._under_way[run], self._tasks_left[run] = Shuffle(), len(tasks)
            yield from tasks

    def add(self, task: Task, outcome: Outcome) -> None:
        run = task.permutation
        shuffle = self._under_way[run]
        shuffle.forced_folds += outcome.forced
        if task.fold < 0:
            shuffle.apparent_error = outcome.apparent_error
        shuffle.mistakes += int(np.sum(outcome.votes[-1].argmax(axis=1) != task.labels[task.test]))
        self._tasks_left[run] -= 1
        if self._tasks_left[run] == 0:
            self._finished[run] = self._under_way.pop(run)
            if self._journal:
                self._journal.parent.mkdir(parents=True, exist_ok=True)
                with self._journal.open("a", encoding="utf-8") as file:
                    # The line break comes first, to close any line that a crash cut short.
                    file.write("\n" + json.dumps({"study": self._key, "run": run, "shuffle": asdict(shuffle)}))

    def _read_journal(self) -> dict[int, Shuffle]:
        finished = {}
        if self._journal and self._journal.is_file():
            for line in self._journal.read_bytes().splitlines():
                with suppress(ValueError, KeyError, TypeError):
                    entry = json.loads(line)
                    if entry["study"] == self._key and 1 <= entry["run"] <= self._runs:
                        finished[entry["run"]] = Shuffle(**entry["shuffle"])
        return finished


def p_value(real: float, shuffled: list[int]) -> float:
    return (1 + sum(mistakes <= real for mistakes in shuffled)) / (1 + len(shuffled))


def _fingerprint(job: Job, validate: Validate, blocks: Indices, versions: object) -> str:
    """Of everything that a shuffle's result depends on."""
    samples = job.samples
    actions = [[choice.action for choice in step.choices] for step in job.recipe.steps]
    digest = hashlib.sha256(repr((actions, validate, job.seed, samples.classes, versions)).encode())
    for array in (samples.matrix, samples.labels, samples.groups, blocks, *samples.gene_lists.values()):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:32]
