"""The validated study on a shuffled target, with a journal from which an interrupted run resumes."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from annlang.engine.folds import Fold, FoldResult, Job, OuterLoop, each_fold, outer_folds
from annlang.plugin import Target
from annlang.stats.seeds import Place
from annlang.stats.splits import number, shuffle_labels
from annlang.targets import task_for


@dataclass(frozen=True)
class Shuffle:
    """How the last stage did on one shuffle."""

    loss: float  # in the outer loop
    apparent_loss: float
    forced_folds: int


class Permutations:
    def __init__(self, job: Job, runs: int, journal: Path | None, versions: object) -> None:
        self._job, self._runs, self._journal = replace(job, rivals=()), runs, journal
        self._key = _fingerprint(job, versions) if journal and runs else ""
        self._finished = self._read_journal()
        self._under_way: dict[int, OuterLoop] = {}
        self._folds_left: dict[int, int] = {}
        self.resumed = len(self._finished)

    @property
    def shuffles(self) -> list[Shuffle]:
        return [self._finished[run] for run in sorted(self._finished)]

    def folds(self) -> Iterator[Fold]:
        for run in range(1, self._runs + 1):
            if run in self._finished:
                continue
            place = Place(self._job.seed).at("permutation", run)
            target = self._shuffled(place)
            assigned = outer_folds(self._job.validate, replace(self._job.samples, target=target), place)
            folds = [Fold(run, 0, -1, target, np.zeros(assigned.shape[1], bool)), *each_fold(run, target, assigned)]
            self._under_way[run], self._folds_left[run] = OuterLoop(self._job, assigned), len(folds)
            yield from folds

    def add(self, fold: Fold, result: FoldResult) -> None:
        run = fold.permutation
        self._under_way[run].add(fold, result)
        self._folds_left[run] -= 1
        if self._folds_left[run]:
            return
        loop = self._under_way.pop(run)
        forced = sum(result.forced for result in loop.results)
        shuffle = self._finished[run] = Shuffle(_plain_loss(loop, fold.target), loop.results[0].apparent_loss, forced)
        if self._journal:
            self._journal.parent.mkdir(parents=True, exist_ok=True)
            with self._journal.open("a", encoding="utf-8") as file:
                # The line break comes first, to close any line that a crash cut short.
                file.write("\n" + json.dumps({"study": self._key, "run": run, "shuffle": asdict(shuffle)}))

    def _shuffled(self, place: Place) -> Target:
        samples = self._job.samples
        rows, known = np.arange(len(samples.groups)), np.flatnonzero(samples.target.known)
        identities = task_for(samples.target.take(known)).identities
        shuffled = shuffle_labels(identities, number(samples.groups[known]), samples.blocks[known], place.random())
        example = np.empty(identities.max() + 1, np.intp)
        example[identities] = known
        rows[known] = example[shuffled]
        return samples.target.take(rows)

    def _read_journal(self) -> dict[int, Shuffle]:
        finished = {}
        if self._journal and self._journal.is_file():
            for line in self._journal.read_bytes().splitlines():
                with suppress(ValueError, KeyError, TypeError):
                    entry = json.loads(line)
                    if entry["study"] == self._key and 1 <= entry["run"] <= self._runs:
                        finished[entry["run"]] = Shuffle(**entry["shuffle"])
        return finished


def _plain_loss(loop: OuterLoop, target: Target) -> float:
    """Of the last stage's votes, before `calibrate` and `threshold`."""
    known = target.known
    return task_for(target.take(known)).loss(loop.last.votes[:, known], loop.design.take(known))


def p_value(real: float, shuffled: list[float]) -> float:
    return (1 + sum(loss <= real for loss in shuffled)) / (1 + len(shuffled))


def _fingerprint(job: Job, versions: object) -> str:
    """Of everything that a shuffle's result depends on."""
    samples = job.samples
    actions = [[choice.action for choice in step.choices] for step in job.recipe.steps]
    digest = hashlib.sha256(repr((actions, job.validate, job.seed, versions)).encode())
    for value in (*vars(samples).values(), *vars(samples.target).values(), *samples.gene_lists.values()):
        if isinstance(value, np.ndarray):
            digest.update(np.ascontiguousarray(value).reshape(-1).data)
    return digest.hexdigest()[:32]
