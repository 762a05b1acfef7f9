"""The fitted parts that take a sample from its values to its votes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from annlang.guard import Author, frozen
from annlang.plugin import Floats, Indices, Keep
from annlang.plugin.matrices import slices

_SAMPLES_AT_ONCE = 512  # so that thousands of models times thousands of samples fit in memory


@dataclass(frozen=True, eq=False)
class Part:
    author: Author
    fitted: Any  # a Transform, Keep, Encoding or Committee


def take(matrix: Floats, genes: Indices) -> Floats:
    """Some columns, which must be ascending."""
    return matrix if len(genes) == matrix.shape[1] else frozen(matrix.take(genes, axis=1))


def prepare(parts: Sequence[Part], matrix: Floats) -> Floats:
    for part in parts:
        if isinstance(part.fitted, Keep):
            matrix = take(matrix, part.fitted.genes)
        else:
            with part.author.guarded():
                values = part.fitted.apply(matrix)
            matrix = part.author.array(values, "apply", finite=False, samples=len(matrix), genes=matrix.shape[1])
    return matrix


def encode(part: Part, matrix: Floats) -> Floats:
    """Samples x inputs, with each gene's inputs side by side."""
    with part.author.guarded():
        values = part.fitted.apply(matrix)
    inputs = part.author.array(values, "apply", samples=len(matrix), genes=matrix.shape[1], width=None)
    return inputs.reshape(len(matrix), -1)


def vote(part: Part, inputs: Floats, classes: int, models: int | None = None) -> Floats:
    with part.author.guarded():
        votes = part.fitted.votes(inputs)
    return part.author.array(votes, "votes", models=models, samples=len(inputs), classes=classes)


@dataclass(frozen=True, eq=False)
class Ballot:
    """How a committee voted on some samples."""

    votes: Floats  # samples x classes: the models' mean
    poll: Floats  # samples x classes: the share of single models that chose each class


@dataclass(frozen=True, eq=False)
class Predictor:
    inputs: int  # the number of genes that it reads
    preparation: tuple[Part, ...]
    genes: Indices  # the panel, as columns of the prepared matrix
    encoding: Part
    committee: Part
    classes: int

    def panel_values(self, matrix: Floats) -> Floats:
        return take(prepare(self.preparation, matrix), self.genes)

    def ballot(self, panel_values: Floats) -> Ballot:
        means, polls = [np.empty((0, self.classes))], [np.empty((0, self.classes))]
        for votes in self._model_votes(panel_values):
            means.append(votes.mean(axis=0, dtype=np.float64))
            polls.append((votes.argmax(axis=2)[..., None] == np.arange(self.classes)).mean(axis=0))
        return Ballot(np.concatenate(means), np.concatenate(polls))

    def _model_votes(self, panel_values: Floats) -> Iterator[Floats]:
        for rows in slices(len(panel_values), _SAMPLES_AT_ONCE):
            yield vote(self.committee, encode(self.encoding, panel_values[rows]), self.classes)

    def input_columns(self) -> Indices:
        """The panel, as columns of the matrix that it reads."""
        columns = self.genes
        for part in reversed(self.preparation):
            if isinstance(part.fitted, Keep):
                columns = part.fitted.genes[columns]
        return columns

    def restricted(self) -> tuple[Indices, "Predictor"]:
        """The fewest input columns that give the same votes, and the predictor that reads those alone."""
        needed = self.genes
        later: list[Part] = []
        for position in reversed(range(len(self.preparation))):
            part = self.preparation[position]
            if isinstance(part.fitted, Keep):
                needed = part.fitted.genes[needed]
                continue
            with part.author.guarded():
                narrow = part.fitted.restrict(needed)
            if narrow is None:
                # This step needs every gene that reaches it, and the later ones only the panel.
                filters = [earlier for earlier in self.preparation[:position] if isinstance(earlier.fitted, Keep)]
                width = len(filters[-1].fitted.genes) if filters else self.inputs
                later[:0] = [part, Part(part.author, Keep(needed))]
                needed = np.arange(width)
            else:
                later.insert(0, Part(part.author, narrow))
        return needed, replace(self, inputs=len(needed), preparation=tuple(later), genes=np.arange(len(self.genes)))


def distances(votes: Floats, classes: Indices) -> Floats:
    """Half the squared distance from each vote to the ideal vote for the given class."""
    return 0.5 * np.square(votes - np.eye(votes.shape[-1], dtype=votes.dtype)[classes]).sum(axis=-1)


def within_limits(votes: Floats, limits: Floats | None) -> np.ndarray:
    """Whether each vote is near enough to its winning class for a diagnosis."""
    winners = votes.argmax(axis=-1)
    return np.ones(winners.shape, bool) if limits is None else distances(votes, winners) <= limits[winners]
