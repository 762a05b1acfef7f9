"""Random forests (Breiman 2001), with scikit-learn's trees."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from annlang.plugin import Committee, Floats, Indices, Training, option
from annlang.plugin.matrices import blocks
from annlang_baselines.baseline import Baseline

COMMITTEE_TREES = 500
LARGE_DATA_TREES = 200
FEWEST_TREES = 10
VALUES_PER_SPLIT = 60_000  # samples times genes tried: it bounds the time that one tree takes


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
    and the panel's scores use the forest's importance: a gene's share of the decrease in Gini impurity. It needs
    scikit-learn (the extra `sklearn`) to train, but not to predict.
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
        return self.described(f"random forests{size}, grown with scikit-learn")

    def fit(self, training: Training) -> ForestCommittee:
        self.require_sklearn()
        return flattened(self.grow(training), training)

    def grow(self, training: Training) -> list[Any]:
        """The trees, model by model. Drawing the bootstraps here lets all trees share one copy of the inputs."""
        from sklearn.tree import DecisionTreeClassifier

        by_column = np.asfortranarray(training.inputs, np.float32)  # a split reads one input of many samples
        chances = self.sample_weights(training)
        chances /= chances.sum(axis=1, keepdims=True)
        most_draws = int(VALUES_PER_SPLIT / np.sqrt(by_column.shape[1]))
        shared_trees = LARGE_DATA_TREES if len(by_column) > 2 * most_draws else COMMITTEE_TREES
        trees = self.trees or max(FEWEST_TREES, shared_trees // len(chances))

        def grow_tree(place: tuple[int, int]) -> Any:
            model = place[0]
            random = np.random.default_rng([training.seed, *place])
            rows = np.flatnonzero(chances[model])
            draws = np.zeros(len(by_column))
            draws[rows] = random.multinomial(min(len(rows), most_draws), chances[model, rows])
            tree = DecisionTreeClassifier(max_features="sqrt", random_state=int(random.integers(2**31)))
            return tree.fit(by_column, training.labels, draws, check_input=False)

        return list(training.map(grow_tree, list(np.ndindex(len(chances), trees))))


def flattened(grown: list[Any], training: Training) -> ForestCommittee:
    trees = [tree.tree_ for tree in grown]
    sizes = np.array([tree.node_count for tree in trees])
    roots = sizes.cumsum() - sizes
    children = np.vstack([np.column_stack([tree.children_left, tree.children_right]) for tree in trees])
    children = np.where(children < 0, np.arange(len(children))[:, None], children + roots.repeat(sizes)[:, None])
    shares = np.zeros((len(children), training.classes), np.float32)
    shares[:, grown[0].classes_] = np.vstack([tree.value[:, 0] for tree in trees])
    return ForestCommittee(
        roots=roots.reshape(len(training.train), -1).astype(np.int32),
        tested=np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.int32),
        thresholds=np.concatenate([tree.threshold for tree in trees]),
        children=children.astype(np.int32),
        shares=shares,
        importance=np.asarray(sum(tree.feature_importances_ for tree in grown)) / len(grown),
    )
