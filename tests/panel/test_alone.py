import numpy as np
import pytest

from annlang.plugin import Classes, Context, Numbers, Survival
from annlang_panel import Panel
from annlang_panel.alone import are_log_counts, thinning_errors, without_levels

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SAMPLES = 120
LABELS = np.arange(SAMPLES) % 2
CLASSES = Classes(LABELS, ("a", "b"))


def logs(genes=200):
    """Eight genes rise in the second class, and gene 8 falls."""
    random = np.random.default_rng(0)
    matrix = random.normal(size=(SAMPLES, genes)) + random.uniform(6, 12, genes)
    matrix[:, :8] += 2.5 * LABELS[:, None]
    matrix[:, 8] -= 1.5 * LABELS
    return matrix


def loading(seed=1):
    return np.random.default_rng(seed).normal(0, 2, (SAMPLES, 1))


def select(matrix, keep, target=CLASSES, alone=True, scale="log", **more):
    matrix = matrix.astype(np.float32)
    matrix.flags.writeable = False
    context = Context(
        matrix, LABELS, CLASSES.names, np.arange(SAMPLES), None, None, None, target=target, scale=scale, **more
    )
    return Panel(keep=keep, alone=alone).select(context)


@pytest.mark.parametrize("target", [CLASSES, Numbers(LABELS * 1.0), Survival(2.0 - LABELS, np.ones(SAMPLES, bool))])
@pytest.mark.parametrize("covariates", [None, loading(3) / 2])
def test_a_rising_gene_is_set_against_a_falling_one(target, covariates):
    assert max(select(logs(), 2, target, alone=False, covariates=covariates).ranking) < 8
    selection = select(logs() + loading(), 2, target, covariates=covariates)
    assert selection.ranking.min() < selection.ranking.max() == 8
    assert selection.objection is None


def test_the_loading_changes_neither_the_panel_nor_its_values():
    plain, loaded = select(logs(), 6), select(logs() + loading(), 6)
    assert plain.ranking.tolist() == loaded.ranking.tolist()
    values = logs()[:, np.sort(plain.ranking)]
    assert plain.transform.weights.sum() == pytest.approx(1)
    expected = values - np.average(values, axis=1, weights=plain.transform.weights)[:, None]
    np.testing.assert_allclose(loaded.transform.apply(values + loading(2)), expected, atol=1e-4)


def test_a_gap_in_a_gene_at_its_usual_place_shifts_no_other():
    selection = select(logs(), 6)
    values = np.tile(logs()[:, np.sort(selection.ranking)].mean(axis=0), (3, 1)) + 5
    values[1, 0], values[2] = np.nan, np.nan
    whole, gapped, empty = selection.transform.apply(values)
    np.testing.assert_allclose(gapped[1:], whole[1:], atol=1e-4)
    assert np.isnan([gapped[0], *empty]).all()


def test_a_marker_with_few_reads_gives_way_to_a_weaker_one_with_many():
    random = np.random.default_rng(0)
    rates = 2 ** (random.normal(0, 0.5, (SAMPLES, 200)) + np.repeat([2, 11], 100) + loading() / 8)
    rates[:, [0, 100]] *= 2 ** (LABELS[:, None] * [1.8, 0.8])
    matrix = np.log2(random.poisson(rates) + 1)
    assert select(matrix, 1, alone=False).ranking[0] == 0
    genes = select(matrix, 10).ranking
    assert genes.min() == 100


def test_thinning_errors_match_real_thinning_and_are_for_counts_alone():
    counts = np.tile([100, 400, 3000], (5000, 1))
    thinned = np.random.default_rng(0).binomial(counts, 0.25)
    np.testing.assert_allclose(thinning_errors(np.log2(counts + 1)), np.log2(thinned + 1).var(axis=0), rtol=0.1)
    assert are_log_counts(np.log2(thinned + 1))
    assert not are_log_counts(logs())


def test_undetected_genes_do_not_serve_as_a_gauge_of_a_loading_that_differs_by_class():
    matrix = logs() + 18 + 3 * LABELS[:, None]
    matrix[:, 100:] = 40
    matrix[np.arange(50), np.arange(150, 200)] = 38
    selection = select(matrix, 10)
    assert selection.ranking.max() < 100
    assert selection.objection is None  # they are Ct values


@pytest.mark.parametrize("matrix", [2 ** logs(), (2 ** (logs() - 9)).round(), 2 ** (logs() / 1.5 - 7)])
def test_unlogged_values_are_refused(matrix):
    assert "log or Ct values" in select(matrix, 5, scale="linear").objection.message


def test_one_gene_is_refused():
    assert "at least 2 genes" in select(logs(), 1).objection.message
    assert "at least 2 genes" in select(logs()[:, :1], 5).objection.message


@pytest.mark.parametrize("kind", ["constant", "missing", "gaps"])
def test_any_data_gives_finite_weights(kind):
    matrix = logs(12)
    gaps = np.where(np.random.default_rng(0).random(matrix.shape) < 0.7, np.nan, matrix)
    matrix[:] = {"constant": 0.5, "missing": np.nan, "gaps": gaps}[kind]
    selection = select(matrix, 20)
    assert sorted(selection.ranking) == list(range(12))
    assert selection.transform.weights.sum() == pytest.approx(1)


def test_the_few_falling_genes_reach_the_shortlist_where_thousands_rise():
    matrix = logs(5000)
    matrix[:, 100:2000] += 2 * LABELS[:, None]
    selection = select(matrix + loading(), 5000)
    assert 8 in selection.ranking[:2]
    assert sorted(selection.ranking) == list(range(5000))
    assert selection.ranking[:20].tolist() == select(matrix + loading(), 20).ranking.tolist()


def test_values_at_either_limit_keep_one_place_among_the_others():
    matrix = (logs() + loading() / 4).clip(6, 12).astype(np.float32)
    levelled = without_levels(matrix)[0]
    low, high = (np.unique(levelled[matrix == limit]) for limit in (6, 12))
    assert len(low) == len(high) == 1
    assert high[0] - low[0] == pytest.approx(6, abs=0.05)
    assert np.mean((levelled - matrix)[(matrix > 6) & (matrix < 12)]) == pytest.approx(low[0] - 6, abs=0.1)
