from itertools import combinations

import numpy as np
import pytest

from annlang.plugin import Classes, Context, Numbers, Survival
from annlang_panel import Panel, search
from annlang_panel.evidence import gene_statistics
from annlang_panel.search import STEEPNESS, Search


def noise(samples=60, genes=300, classes=2, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(samples, genes)).astype(np.float32), np.arange(samples) % classes


def select(matrix, labels, keep, **more):
    matrix = matrix.copy()
    matrix.flags.writeable = False
    classes = tuple(map(str, range(labels.max() + 1)))
    context = Context(matrix, labels, classes, np.arange(len(labels)), np.random.default_rng(0), None, None, **more)
    return Panel(keep=keep).select(context)


def gather_clues(matrix, target, covariates=None):
    return gene_statistics(Context(matrix, None, (), None, None, None, None, target=target, covariates=covariates))


def chosen(matrix, labels, keep):
    selection = select(matrix, labels, keep)
    return selection.ranking[: selection.keep].tolist()


def textbook_search(values, labels, penalties, keep):
    """Tries every gene at every step, with a fresh matrix inverse."""
    counts = np.bincount(labels)
    means = np.array([values[labels == label].mean(axis=0) for label in range(len(counts))])
    covariance = np.cov((values - means[labels]).T, bias=True) + np.diag(penalties)

    def confusion(genes):
        inverse = np.linalg.inv(covariance[np.ix_(genes, genes)])
        total = 0
        for one, other in combinations(range(len(counts)), 2):
            gap = means[one, genes] - means[other, genes]
            total += np.sqrt(counts[one] * counts[other]) * np.exp(-STEEPNESS * gap @ inverse @ gap)
        return total

    panel = []
    for _ in range(keep):
        panel.append(min(set(range(values.shape[1])) - set(panel), key=lambda gene: confusion([*panel, gene])))
    return panel


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_the_quick_updates_choose_what_a_full_search_would(classes):
    matrix, labels = noise(47, 40, classes, seed=classes)
    random = np.random.default_rng(1)
    matrix += 0.5 * random.normal(size=(classes, 40))[labels]
    matrix += 0.5 * random.normal(size=(47, 3)) @ random.normal(size=(3, 40))
    clues = gather_clues(matrix, Classes(labels, ()))
    expected = textbook_search(clues.values.astype(float), labels, clues.penalties, 12)
    assert Search(clues).best(12).tolist() == expected


def test_a_hard_pair_of_classes_gets_its_gene_despite_many_easy_markers():
    matrix, labels = noise(90, 500, 3)
    matrix[:, :100] += 6 * (labels == 0)[:, None]
    matrix[:, 400] += 2 * (labels == 1)
    assert 400 in chosen(matrix, labels, 4)


def test_copies_of_a_marker_do_not_fill_the_panel():
    matrix, labels = noise()
    matrix[:, :6] = (matrix[:, 0] + 4 * labels)[:, None]
    matrix[:, 10] += 2 * labels
    assert chosen(matrix, labels, 2) == [0, 10]


def test_a_quiet_but_clear_marker_beats_loud_noise():
    matrix, labels = noise(80, 10_000)
    matrix *= np.random.default_rng(1).lognormal(0, 0.7, 10_000)
    matrix[:, 7] = 0.01 * (noise(80, 1)[0][:, 0] + 6 * labels)
    assert chosen(matrix, labels, 1) == [7]


def test_one_wild_value_does_not_make_a_marker():
    matrix, labels = noise()
    matrix[:, 3] += 3 * labels
    matrix[1, 4] = 1000
    assert chosen(matrix, labels, 1) == [3]


@pytest.mark.parametrize(("factor", "offset"), [(1e-20, 0), (1e20, 0), (1, 1000)])
def test_the_unit_and_origin_do_not_matter(factor, offset):
    matrix, labels = noise()
    assert chosen(matrix * np.float32(factor) + offset, labels, 8) == chosen(matrix, labels, 8)


def test_gaps_are_borne_and_genes_that_never_vary_come_last():
    matrix, labels = noise(genes=12)
    matrix[:, 5] += 4 * labels
    matrix[np.random.default_rng(1).random(matrix.shape) < 0.2] = np.nan
    matrix[:, 0], matrix[:, 1] = 0.1, np.nan
    ranking = chosen(matrix, labels, 12)
    assert ranking[0] == 5
    assert ranking[-2:] == [0, 1]


def test_an_absent_class_changes_nothing():
    matrix, labels = noise(classes=3)
    assert chosen(matrix, 2 * labels + 1, 6) == chosen(matrix, labels, 6)


@pytest.mark.parametrize("keep", [1, 3, 1000])
@pytest.mark.parametrize("kind", ["noise", "constant", "missing", "the labels"])
@pytest.mark.parametrize(("samples", "genes", "classes"), [(2, 1, 2), (4, 5, 4), (6, 5, 1), (40, 250, 20)])
@pytest.mark.filterwarnings("error")
def test_any_data_gives_as_many_different_genes_as_asked(samples, genes, classes, kind, keep):
    matrix, labels = noise(samples, genes, classes)
    matrix[:] = {"noise": matrix, "constant": 3, "missing": np.nan, "the labels": labels[:, None]}[kind]
    selection = select(matrix, labels, keep)
    assert len(set(selection.ranking) & set(range(genes))) == selection.keep == min(keep, genes)


def test_with_many_classes_each_gets_its_marker():
    matrix, labels = noise(300, 200, 30)
    assert search.MOST_PAIRS < 30 * 29 / 2
    matrix[np.arange(300), labels] += 12
    assert len(set(chosen(matrix, labels, 30)) & set(range(30))) >= 29  # the last class needs none


def test_the_sizes_of_a_list_are_nested_and_share_their_search():
    matrix, labels = noise()
    store = {}

    def shared(key, compute):
        return store[key] if key in store else store.setdefault(key, compute())

    small, large, middle = (select(matrix, labels, keep, shared=shared).ranking.tolist() for keep in (5, 20, 9))
    assert middle == large[:9] and large == chosen(matrix, labels, 20)
    assert len(store) == 1
    assert small == large[:5] == chosen(matrix, labels, 5)


def target_of(kind, scores):
    random = np.random.default_rng(5)
    if kind == "survival":
        return Survival(random.exponential(np.exp(-scores)), random.random(len(scores)) < 0.8)
    noisy = scores + random.normal(size=len(scores))
    return Numbers(noisy) if kind == "number" else Classes((noisy > 0).astype(int), ("a", "b"))


def test_for_a_number_each_step_is_the_best_for_a_ridge_regression():
    matrix, labels = noise(50, 30)
    matrix += matrix[:, :1]
    target, covariates = target_of("number", matrix[:, 3] - matrix[:, 4]), noise(50, 2, seed=1)[0]
    clues = gather_clues(matrix, target, covariates)
    values = clues.values - clues.values.mean(axis=0, dtype=float)

    def loss(genes):
        columns = [30, 31, *genes]
        rows = np.vstack([values[:, columns], np.diag(np.sqrt(50 * clues.penalties[columns]))])
        return np.linalg.lstsq(rows, np.append(target.values - target.values.mean(), np.zeros(len(columns))))[1][0]

    panel = []
    for _ in range(8):
        panel.append(min(set(range(30)) - set(panel), key=lambda gene: loss([*panel, gene])))
    assert select(matrix, labels, 8, target=target, covariates=covariates).ranking.tolist() == panel


@pytest.mark.parametrize("kind", ["classes", "number", "survival"])
def test_genes_are_chosen_for_what_they_add_to_the_covariates(kind):
    matrix, labels = noise(300, 400)
    age = noise(300, 1, seed=1)[0]
    matrix[:, :20] = 0.5 * matrix[:, :20] + age
    target = target_of(kind, 2 * age[:, 0] + matrix[:, 50])
    assert select(matrix, labels, 1, target=target).ranking[0] < 20
    assert select(matrix, labels, 1, target=target, covariates=age).ranking[0] == 50


@pytest.mark.parametrize(
    "target",
    [Numbers(np.full(6, 0.1)), Survival(np.zeros(6), np.zeros(6, bool)), Survival(np.zeros(6), np.ones(6, bool))],
)
@pytest.mark.filterwarnings("error")
def test_a_target_with_nothing_to_learn_still_gets_a_panel(target):
    matrix, labels = noise(6, 9)
    matrix[:, 0] = 1
    for covariates in None, np.zeros((6, 2)), matrix[:, 1:]:
        assert sorted(select(matrix, labels, 8, target=target, covariates=covariates).ranking) == list(range(1, 9))
