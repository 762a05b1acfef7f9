"""Random forests (Breiman 2001)."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate, product
from typing import Any

import numpy as np

from annlang.plugin import Committee, Floats, Indices, Training, option
from annlang.plugin.matrices import blocks
from annlang_baselines.baseline import Baseline

COMMITTEE_TREES = 500
LARGE_DATA_TREES = 200
FEWEST_TREES = 10
VALUES_PER_SPLIT = 60_000  # samples times genes tried: it bounds the time that one tree takes
PIECE_VALUES = 2**21  # the same, summed over the trees of one piece of work


@dataclass(frozen=True, eq=False)
class ForestCommittee(Committee):
    """The nodes of all trees, in one list. A leaf is its own child."""

    roots: Indices  # models x trees
    tested: Indices  # nodes: the input that a node looks at
    thresholds: Floats  # nodes
    children: Indices  # nodes x 2: the next node for a value up to the threshold, and above it
    shares: Floats  # nodes x classes
    importance: Floats  # inputs

    def votes(self, inputs: Floats) -> Floats:
        votes = np.empty((len(self.roots), len(inputs), self.shares.shape[1]), np.float32)
        samples = np.arange(len(inputs))
        for models in blocks(len(self.roots), self.roots.shape[1] * len(inputs)):
            nodes = np.repeat(self.roots[models, :, None], len(inputs), axis=2)
            while True:
                above = inputs[samples, self.tested[nodes]] > self.thresholds[nodes]
                nodes, previous = self.children[nodes, above.view(np.uint8)], nodes
                if (nodes == previous).all():
                    break
            votes[models] = self.shares[nodes].mean(axis=1)
        return votes

    def sensitivity(self, inputs: Floats) -> Floats:
        """Trees have no derivative, so this is the mean decrease in impurity on the training samples."""
        return self.importance

    def panel_scores(self, inputs: Floats) -> Floats:
        """An importance has no unit to correct for."""
        return self.importance


@dataclass(frozen=True)
class Forest(Baseline):
    """A random forest: decision trees, each grown on a bootstrap sample, that vote.

    Each split tries a random few genes (the square root of their number). On very large data each tree draws only
    some of the samples: about 400 with 20,000 genes, 1,900 with 1,000. Trees have no derivative, so `sensitivity`
    and the panel's scores use the forest's importance: a gene's share of the decrease in Gini impurity.
    """

    word = "forest"

    trees: int | None = option(
        None,
        least=1,
        most=10_000,
        help="Trees in each model. By default the models share 500 (200 on very large data), with at least 10 each.",
    )

    def methods(self) -> str:
        size = f" of {self.trees:,} trees" if self.trees else ""
        return self.described(f"random forests (Breiman 2001){size}")

    def fit(self, training: Training) -> ForestCommittee:
        inputs = np.ascontiguousarray(training.inputs, np.float32).view()
        inputs.flags.writeable = False  # each other kind of array would cost a compilation
        training, (samples, width) = replace(training, inputs=inputs), inputs.shape
        chances = self.sample_weights(training)
        chances /= chances.sum(axis=1, keepdims=True)
        most_draws = int(VALUES_PER_SPLIT / np.sqrt(width))
        shared_trees = LARGE_DATA_TREES if samples > 2 * most_draws else COMMITTEE_TREES
        trees = self.trees or max(FEWEST_TREES, shared_trees // len(chances))
        tries, ranks = math.isqrt(width), ranked(training)

        def grow_some(piece: tuple[int, slice]) -> ForestCommittee:
            model, some = piece
            random = np.random.default_rng([training.seed, model, some.start])
            rows = np.flatnonzero(chances[model])
            draws = np.zeros((some.stop - some.start, samples), np.int64)
            draws[:, rows] = random.multinomial(min(len(rows), most_draws), chances[model, rows], len(draws))
            return grown(training, ranks, draws, tries, random)

        pieces = list(product(range(len(chances)), blocks(trees, samples * tries, PIECE_VALUES)))
        return joined(list(training.map(grow_some, pieces)), len(chances))


def ranked(training: Training) -> Indices:
    """Inputs x samples: each sample's place in the input's ascending order. All trees share this one sort."""
    samples, width = training.inputs.shape
    places = np.arange(samples, dtype=np.uint16 if samples <= 2**16 else np.uint32)
    ranks: Any = np.empty((width, samples), places.dtype)

    def rank(columns: slice) -> None:
        np.put_along_axis(ranks[columns], training.inputs[:, columns].T.copy().argsort(), places[None], axis=1)

    list(training.map(rank, blocks(width, samples)))
    return ranks


def grown(
    training: Training, ranks: Indices, draws: Indices, tries: int, random: np.random.Generator
) -> ForestCommittee:
    """One model, with a tree for each row of `draws`, which counts how often each sample was drawn."""
    from annlang_baselines.tree_kernel import Nodes, Scratch, grow_trees

    (width, samples), classes, room = ranks.shape, training.classes, 2 * np.count_nonzero(draws)
    nodes = Nodes(
        tested=np.zeros(room, np.int32),
        thresholds=np.zeros(room),
        children=np.zeros((room, 2), np.int32),
        counts=np.zeros((room, classes), np.int64),
        gains=np.zeros(room),
        spans=np.zeros((room, 2), np.uint32),
    )
    scratch = Scratch(
        members=np.zeros(samples, np.uint32),
        by_rank=np.zeros(samples, np.uint32),
        taken=np.zeros(samples // 64 + 1, np.uint64),
        lower=np.zeros(classes, np.int64),
        candidates=np.arange(width, dtype=np.uint32),
    )
    roots, state = np.zeros(len(draws), np.int32), random.integers(2**64, dtype=np.uint64)
    labels = training.labels.astype(np.uint32)
    made = grow_trees(training.inputs, ranks, labels, draws, tries, state, roots, nodes, scratch)
    used: list[Any] = [part[:made].copy() for part in nodes]
    tested, thresholds, children, counts, gains, _ = used
    tree_gains = np.add.reduceat(gains, roots).repeat(np.diff(roots, append=made))
    importance = np.bincount(tested, gains / np.where(tree_gains > 0, tree_gains, 1), width) / len(roots)
    shares = (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)
    return ForestCommittee(roots[None], tested, thresholds, children, shares, importance)


def joined(parts: list[ForestCommittee], models: int) -> ForestCommittee:
    """The parts' trees, dealt out in order to models of equal size."""
    starts = list(accumulate((len(part.tested) for part in parts[:-1]), initial=0))
    roots = np.hstack([part.roots + start for part, start in zip(parts, starts, strict=True)])
    return ForestCommittee(
        roots=roots.reshape(models, -1),
        tested=np.concatenate([part.tested for part in parts]),
        thresholds=np.concatenate([part.thresholds for part in parts]),
        children=np.vstack([part.children + start for part, start in zip(parts, starts, strict=True)]),
        shares=np.vstack([part.shares for part in parts]),
        importance=np.asarray(sum(part.importance * part.roots.size for part in parts)) / roots.size,
    )
