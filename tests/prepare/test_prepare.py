import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata, zscore

from annlang.plugin import Mistake, Percent
from annlang_prepare import Center, Filter, Impute, Log2, Normalize, Standardize

pytestmark = pytest.mark.filterwarnings("error")
nan = np.nan
REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())
GENEWISE = [Log2(plus=1), Log2(floor=2), Center(), Standardize(), Impute()]
SAMPLEWISE = [Normalize(method=method) for method in ("cpm", "tmm", "quantile", "median", "zscore")]


def frozen(values):
    matrix = np.array(values, np.float32)
    matrix.flags.writeable = False
    return matrix


def prepared(step, values):
    return step.fit(frozen(values)).apply(frozen(values))


def awkward_counts(genes=300):
    """Ties and gaps, with a constant gene, an empty gene, a sample of zeros and an empty sample."""
    random = np.random.default_rng(0)
    counts = random.poisson(random.lognormal(2, 2, genes) * random.uniform(0.5, 3, (24, 1))).astype(float)
    counts[random.random(counts.shape) < 0.03] = nan
    counts[:, 0], counts[:, 1] = 7, nan
    counts[[2, 22]], counts[[3, 23]] = 0, nan
    return frozen(counts)


@pytest.mark.parametrize(
    ("method", "given", "expected"),
    [
        ("cpm", "counts", "cpm"),
        ("tmm", "counts", "tmm"),
        ("tmm", "sparse", "sparse_tmm"),
        ("quantile", "counts", "quantile"),
        ("quantile", "gappy", "gappy_quantile"),
    ],
)
def test_agrees_with_edger_and_limma(method, given, expected):
    ours = prepared(Normalize(method=method), REFERENCE[given])
    np.testing.assert_allclose(ours, frozen(REFERENCE[expected]), rtol=1e-5)


def test_gene_steps_agree_with_pandas():
    counts = awkward_counts()[:, 2:]
    table = pd.DataFrame(counts, dtype=float)
    for step, expected in [
        (Center(), table - table.mean()),
        (Standardize(), table / table.std().replace(0, 1)),
        (Impute(), table.fillna(table.mean())),
        (Log2(plus=1), np.log2(table + 1)),
        (Log2(floor=5), np.log2(table.clip(lower=5))),
    ]:
        np.testing.assert_allclose(prepared(step, counts), expected, rtol=1e-5, atol=1e-3)


def test_zscore_agrees_with_scipy():
    counts = awkward_counts()[4:20]
    expected = zscore(counts.astype(float), axis=1, ddof=1, nan_policy="omit")
    np.testing.assert_allclose(prepared(Normalize(method="zscore"), counts), expected, atol=1e-5)


@pytest.mark.parametrize("level", [0, 7])
def test_median_undoes_brightness_whether_logged_or_not(level):
    profile = np.random.default_rng(0).normal(level, 1.5, 999)
    logged = profile + np.array([[-1], [0], [0.5]])
    median = Normalize(method="median")
    np.testing.assert_allclose(prepared(median, logged), [profile] * 3, atol=1e-5)
    np.testing.assert_allclose(prepared(median, 2**logged), [2**profile] * 3, rtol=1e-5)


def test_median_scales_counts_that_are_mostly_zero():
    counts = np.outer([1, 2, 4], [0, 0, 0, 0, 1, 5, 90])
    assert prepared(Normalize(method="median"), counts).tolist() == [counts[1].tolist()] * 3


@pytest.mark.parametrize("step", GENEWISE + SAMPLEWISE, ids=repr)
@pytest.mark.parametrize("genes", [slice(None), slice(5, 6), slice(0, 2)])
def test_a_sample_gets_the_same_values_alone_and_in_a_batch(step, genes):
    counts = awkward_counts()[:, genes]
    transform = step.fit(counts[:18])
    batch = transform.apply(np.asfortranarray(counts))
    assert batch.dtype == np.float32
    assert np.isfinite(batch[~np.isnan(counts)]).all()
    assert isinstance(step, Impute) or np.isnan(batch[np.isnan(counts)]).all()
    np.testing.assert_array_equal(np.vstack([transform.apply(sample[None]) for sample in counts]), batch)


@pytest.mark.parametrize("step", GENEWISE + SAMPLEWISE, ids=repr)
def test_only_normalizing_needs_more_than_the_panel(step):
    counts, panel = awkward_counts(), np.array([40, 1, 7])
    transform = step.fit(counts)
    if step in SAMPLEWISE:
        assert transform.restrict(panel) is None
    else:
        restricted = transform.restrict(panel).apply(counts[:, panel])
        np.testing.assert_array_equal(restricted, transform.apply(counts)[:, panel])


def test_tmm_recalls_its_factors_for_the_training_matrix_alone():
    counts = awkward_counts()[4:20, 2:]
    training, others = counts[:8], counts[8:]
    for matrix in (training, others):
        transform = Normalize(method="tmm").fit(training)
        np.testing.assert_array_equal(transform.apply(matrix), replace(transform).apply(matrix))


def test_tmm_ranks_ties_as_edger_does():
    """Low counts tie at the bounds of the trimming, where edgeR parts them by the rounding of their logarithms."""
    random = np.random.default_rng(0)
    counts = random.poisson(random.gamma(1, 3, 2000) * random.uniform(0.3, 3, (12, 1))).astype(np.float32)
    transform = Normalize(method="tmm").fit(frozen(counts))
    factors = []
    for sample in counts.astype(float):
        both = (sample > 0) & (transform.reference > 0)
        own, other = sample[both] / sample.sum(), transform.reference[both] / transform.reference.sum()
        m, a = pd.Series(np.log2(own / other)), pd.Series((np.log2(own) + np.log2(other)) / 2)
        kept = np.ones(len(m), bool)
        for values, trim in ((m, int(0.3 * len(m))), (a, int(0.05 * len(m)))):
            kept &= values.rank().between(trim + 1, len(m) - trim).to_numpy()
        variances = (1 - own) / sample[both] + (1 - other) / transform.reference[both]
        factors.append(np.average(m[kept], weights=1 / variances[kept]))
    sizes = counts.sum(axis=1) * 2 ** (factors - np.mean(factors))
    np.testing.assert_allclose(transform.apply(frozen(counts)), 1e6 * counts / sizes[:, None], rtol=1e-5)


@pytest.mark.parametrize("step", GENEWISE + SAMPLEWISE, ids=repr)
def test_a_step_that_claims_to_learn_nothing_is_the_same_for_any_samples(step):
    counts = awkward_counts()
    one, other = step.fit(counts[:9]), step.fit(3 * counts[9:])
    same = np.array_equal(one.apply(counts), other.apply(counts), equal_nan=True)
    assert step.learns_nothing == same


def test_quantiles_tie_the_two_zeros_and_order_negative_values():
    values = [[-0.0, 0.0, -2, 1, -2, -1e-30], [1, 2, 3, 4, 5, 6]]
    reference = np.sort(values).mean(axis=0)
    expected = np.interp(rankdata(values, axis=1), np.arange(1, 7), reference)
    np.testing.assert_allclose(prepared(Normalize(method="quantile"), values), expected)


def test_a_constant_gene_is_not_blown_up():
    assert prepared(Standardize(), [[0.1]] * 7).tolist() == frozen([[0.1]] * 7).tolist()


@pytest.mark.parametrize(
    ("step", "values", "cure"),
    [
        (Log2(), [0, 500], "log2 plus 1"),
        (Log2(), [-40, 500], "log2 floor 20"),
        (Log2(plus=1), [-1, 500], "log2 floor 20"),
        (Log2(), [-3, 4], "leave out `log2`"),
        (Log2(floor=20), [3.5, 14], "leave out `log2`"),
        (Normalize(method="cpm"), [-1, 5], "before `log2`"),
        (Normalize(method="tmm"), [-1, 5], "before `log2`"),
    ],
)
def test_values_that_a_step_cannot_take(step, values, cure):
    with pytest.raises(Mistake, match=cure):
        prepared(step, [[*values, nan]])


def test_log2_checks_new_samples_too():
    with pytest.raises(Mistake, match="values of 0 or less"):
        Log2().fit(frozen([[1, 2]])).apply(frozen([[0, 2]]))


GENES = frozen(np.transpose([[0, 0, 0, 0, 8], [5, 5, 5, 5, 5], [nan, 1, 2, 3, 4], [nan] * 5, [0, 0, 10, 20, 30]]))


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"measure": "variance", "above": 0}, [0, 2, 4]),
        ({"measure": "variance", "above": 0, "below": 100}, [0, 2]),
        ({"measure": "variance", "above": Percent(60)}, [0, 4]),
        ({"measure": "variance", "keep": 1}, [4]),
        ({"measure": "variance", "keep": 99}, [0, 1, 2, 3, 4]),
        ({"measure": "mean", "below": 3}, [0, 2]),
        ({"measure": "mean", "keep": 4}, [0, 1, 2, 4]),
        ({"measure": "missing", "below": Percent(20)}, [0, 1, 4]),
        ({"measure": "missing", "below": 0.5}, [0, 1, 2, 4]),
        ({"measure": "missing", "keep": 2}, [0, 1]),
        ({"measure": "detected", "above": Percent(20)}, [1, 2, 4]),
        ({"measure": "detected", "above": 3}, [1, 2]),
    ],
)
def test_filter(options, kept):
    assert Filter(**options).fit(GENES).genes.tolist() == kept


@pytest.mark.parametrize("measure", ["variance", "mean", "missing", "detected"])
@pytest.mark.parametrize("limit", [{"above": 1e6}, {"below": 0}])
@pytest.mark.parametrize("matrix", [GENES, frozen([[1, 1], [1, 1]])])
def test_an_empty_filter_names_a_limit_that_works(measure, limit, matrix):
    with pytest.raises(Mistake, match="leaves no gene") as caught:
        Filter(measure=measure, **limit).fit(matrix)
    name, value, left = re.search(r"(\w+) (\S+)` would keep (\d+)", caught.value.hint).groups()
    assert len(Filter(measure=measure, **{name: json.loads(value)}).fit(matrix).genes) == int(left) > 0


@pytest.mark.parametrize(
    ("word", "options"),
    [
        (Log2, {"floor": 1, "plus": 1}),
        (Filter, {"measure": "mean"}),
        (Filter, {"measure": "mean", "above": 1, "keep": 5}),
        (Filter, {"measure": "mean", "above": Percent(150)}),
    ],
)
def test_options_that_make_no_sense(word, options):
    with pytest.raises(Mistake):
        word(**options)
