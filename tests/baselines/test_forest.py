import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from annlang.plugin import Training
from annlang_baselines import Forest, forest

pytestmark = pytest.mark.filterwarnings("error")


def problem(samples, genes, classes, decimals=6):
    """Gene k is high in class k. Few decimals give many ties."""
    random = np.random.default_rng(samples)
    labels = np.arange(samples) % classes
    inputs = (random.normal(size=(samples, genes)) + 1.5 * (labels[:, None] == np.arange(genes))).round(decimals)
    return Training(inputs.astype("f4"), labels, classes, np.ones((1, samples), bool), seed=0)


def impurity(labels, draws):
    counts = np.bincount(labels, draws)
    return counts.sum() - (counts**2).sum() / counts.sum()


@pytest.mark.parametrize(("samples", "classes", "decimals"), [(40, 2, 6), (64, 3, 0), (150, 5, 1)])
def test_every_split_is_as_good_as_scikit_learns_best(samples, classes, decimals):
    training, random = problem(samples, 3, classes, decimals), np.random.default_rng(0)
    all_draws = random.poisson(1, (2, samples))
    trees = forest.grown(training, forest.ranked(training), all_draws, 3, random)
    waiting = [(root, np.flatnonzero(draws), draws) for root, draws in zip(trees.roots[0], all_draws, strict=True)]
    for node, rows, draws in waiting:
        inputs, labels = training.inputs[rows], training.labels[rows]
        np.testing.assert_allclose(trees.shares[node], np.bincount(labels, draws[rows], classes) / draws[rows].sum())
        stump = DecisionTreeClassifier(max_depth=1, random_state=0).fit(inputs, labels, draws[rows]).tree_
        assert (trees.children[node] == node).all() == (stump.node_count == 1)
        if stump.node_count > 1:
            values = inputs[:, trees.tested[node]].astype(float)
            above = values > trees.thresholds[node]
            assert trees.thresholds[node] == (values[above].min() + values[~above].max()) / 2
            sides = rows[~above], rows[above]
            left = sum(impurity(training.labels[side], draws[side]) for side in sides)
            assert left == pytest.approx(stump.impurity[1:] @ stump.weighted_n_node_samples[1:], abs=1e-9)
            waiting += [(child, side, draws) for child, side in zip(trees.children[node], sides, strict=True)]
    assert len(waiting) == len(trees.tested) > 10


def test_votes_and_importance_are_those_of_scikit_learns_forest(monkeypatch):
    monkeypatch.setattr(forest, "PIECE_VALUES", 20_000)
    training, new = problem(90, 25, 3), problem(200, 25, 3).inputs
    ours = Forest(trees=3000).fit(training)
    theirs = RandomForestClassifier(400, random_state=0).fit(training.inputs, training.labels)
    assert np.abs(ours.votes(new)[0] - theirs.predict_proba(new)).mean() < 0.025
    np.testing.assert_allclose(ours.importance, theirs.feature_importances_, atol=0.015)


def test_a_split_looks_past_constant_genes():
    training = problem(40, 100, 2)
    training.inputs[:, 1:] = 0
    assert Forest(trees=20).fit(training).importance[0] == pytest.approx(1)


def test_neighbouring_numbers_are_told_apart():
    labels = np.arange(40) % 2
    inputs = np.where(labels, np.nextafter(np.float32(1), 2), np.float32(1))[:, None]
    votes = Forest(trees=5).fit(Training(inputs, labels, 2, np.ones((1, 40), bool), seed=0)).votes(inputs)
    assert (votes[0, :, 1] == labels).all()
