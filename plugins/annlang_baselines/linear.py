"""A committee of linear models, whichever way they were fitted."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Committee, Floats
from annlang.plugin.formulas import Linear
from annlang.plugin.matrices import blocks
from annlang.plugin.voting import NEVER, softmax


@dataclass(frozen=True, eq=False)
class LinearCommittee(Committee):
    """Each model's votes are the softmax of one linear score for each class."""

    means: Floats  # inputs
    weights: Floats  # models x classes x inputs
    biases: Floats  # models x classes

    def scores(self, inputs: Floats) -> Floats:
        """Models x samples x classes."""
        models, classes, width = self.weights.shape
        weights = self.weights.reshape(-1, width).T
        scores = np.empty((len(inputs), models * classes), np.float32)
        for rows in blocks(len(inputs), width, 2**21):
            scores[rows] = (inputs[rows] - self.means) @ weights
        return scores.reshape(-1, models, classes).transpose(1, 0, 2) + self.biases[:, None]

    def votes(self, inputs: Floats) -> Floats:
        return softmax(self.scores(inputs))

    def formula(self) -> Linear | None:
        absent = self.biases < NEVER / 1e10  # softening shrinks NEVER
        if (absent != absent[0]).any():
            return None  # in a mean of scores, one model that never met a class would veto it
        weights, biases = (values.mean(axis=0, dtype=np.float64) for values in (self.weights, self.biases))
        return Linear(self.means.astype(np.float64), np.ones(len(self.means)), False, weights, biases)

    def sensitivity(self, inputs: Floats) -> Floats:
        # A vote's derivative is the vote times how far its class's weight lies from the vote-weighted mean weight.
        all_votes = self.votes(inputs)
        total = np.zeros(len(self.means))
        for weights, votes in zip(self.weights, all_votes, strict=True):
            used = np.flatnonzero(weights.any(axis=0))
            weights = weights.take(used, axis=1)
            for rows in blocks(len(inputs), weights.size, 2**18):
                gaps = weights - (votes[rows] @ weights)[:, None]
                total[used] += votes[rows].ravel() @ np.abs(gaps, out=gaps).reshape(votes[rows].size, len(used))
        return total / all_votes.size
