import numpy as np
import pytest

import annlang
from annlang.plugin import Numbers
from annlang_panel.discriminant import _credits as standing_out
from annlang_panel.regression import _gene_penalties as gene_penalties
from synthetic import followed

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
NO_COVARIATES = np.empty((100, 0))


def best_of_2000(strong_effect):
    """Ten genes, best first, and the numbers that they were chosen for."""
    random = np.random.default_rng(0)
    values = random.normal(size=(100, 2000))
    numbers = strong_effect * values[:, 0] + random.normal(size=100)
    return values[:, np.argsort(-np.abs(numbers @ values))[:10]], numbers


def test_the_same_genes_are_shrunk_more_the_more_they_were_chosen_from():
    genes, numbers = best_of_2000(0)
    fixed, chosen = (gene_penalties(genes, NO_COVARIATES, Numbers(numbers), among) for among in (0, 2000))
    assert fixed.max() < 30
    assert np.median(chosen) > 100


def test_a_strong_gene_is_hardly_shrunk_among_lucky_ones():
    genes, numbers = best_of_2000(1.5)
    penalties = gene_penalties(genes, NO_COVARIATES, Numbers(numbers), 2000)
    assert penalties[0] < 5
    assert np.median(penalties) > 200


def test_for_classes_a_gene_is_favoured_only_among_lucky_ones():
    genes, numbers = best_of_2000(1.5)
    labels = 1 * (numbers > 0)
    favours = standing_out(genes, NO_COVARIATES, labels, 2000)
    assert favours[0] > 2 * favours[1:].max()
    markers = np.random.default_rng(1).normal(size=(100, 10)) + 2 * labels[:, None]
    np.testing.assert_allclose(standing_out(markers, NO_COVARIATES, labels, 2000), 1, atol=0.3)


@pytest.mark.parametrize(
    ("recipe", "least"),
    [
        ("target survival time event; backend cox", 0.78),
        ("target number level; backend ridge", 0.88),
        ("labels column high; backend discriminant", 0.9),
    ],
)
def test_one_strong_gene_adds_to_a_covariate_in_a_panel_of_idle_ones(recipe, least):
    matrix, sheet = followed(samples=80, genes=300, effect=2)
    sheet["high"] = np.where(sheet["level"] > 0, "yes", "no")
    study = f"{recipe}; covariates age; panel 10; roundrobin 5"
    added = annlang.run(study, matrix, labels=sheet, jobs=1).summary["added_value"]
    assert added["with_genes"] > least
    assert added["p"] < 0.05


def test_lucky_genes_take_little_from_a_covariate_of_classes():
    losses = []
    for seed in range(3):
        matrix, sheet = followed(samples=100, genes=1000, effect=0, seed=seed)
        sheet["high"] = np.where(sheet["level"] > 0, "yes", "no")
        study = "labels column high; covariates age; panel 20; backend discriminant; roundrobin 5"
        losses.append(-annlang.run(study, matrix, labels=sheet, jobs=1).summary["added_value"]["difference"])
    assert np.mean(losses) < 0.02
