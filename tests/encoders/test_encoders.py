import numpy as np
import pandas as pd
import pytest
from scipy.stats import percentileofscore

from annlang.plugin import Mistake
from annlang_encoders import Rank, Raw, ThreeBit, TwoBit
from real_data import real

pytestmark = pytest.mark.filterwarnings("error")
nan = np.nan


def frozen(values):
    matrix = np.array(values, np.float32)
    matrix.flags.writeable = False
    return matrix


def awkward(samples, genes=6):
    """Ties, gaps, a constant gene and a gene with no values."""
    random = np.random.default_rng(0)
    values = random.normal(size=(samples, genes)).round(1)
    values[random.random(values.shape) < 0.1] = nan
    values[:, 0], values[:, 1] = 3, nan
    return frozen(values)


def real_matrix(name):
    return pd.read_csv(real(f"sets/{name}/expression.tsv.gz"), sep="\t", index_col=0, nrows=2500).to_numpy("f4").T


@pytest.mark.parametrize(
    ("value", "three", "two"),
    [
        (0, "000", "10"),
        (nan, "000", "10"),
        (0.5, "000", "10"),
        (0.51, "001", "10"),
        (1, "001", "10"),
        (2, "010", "10"),
        (2.01, "011", "10"),
        (-0.1, "100", "01"),
        (-1, "101", "01"),
        (-1.5, "110", "01"),
        (-9, "111", "01"),
    ],
)
def test_bit_codes(value, three, two):
    matrix = frozen([[value]])
    for encoder, code in [(ThreeBit(), three), (TwoBit(), two)]:
        assert encoder.fit(matrix).apply(matrix).tolist() == [[[int(bit) for bit in code]]]


def test_raw_fills_gaps_from_the_training_samples():
    encoding = Raw().fit(frozen([[1, nan, 5], [3, nan, nan]]))
    assert encoding.apply(frozen([[nan, nan, nan], [7, 8, 9]]))[:, :, 0].tolist() == [[2, 0, 5], [7, 8, 9]]


@pytest.mark.parametrize(("samples", "tolerance"), [(30, 1e-6), (100, 1e-6), (700, 0.0051)])
def test_rank_agrees_with_scipy(samples, tolerance):
    matrix = awkward(samples + 20)
    ranks = Rank().fit(matrix[:samples]).apply(matrix)[:, :, 0]
    assert (ranks[:, :2] == 0.5).all()
    for gene in range(2, 6):
        expected = percentileofscore(matrix[:samples, gene], matrix[:, gene], kind="mean", nan_policy="omit") / 100
        np.testing.assert_allclose(ranks[:, gene], np.nan_to_num(expected, nan=0.5), atol=tolerance)


@pytest.mark.parametrize("samples", [1, 7, 8, 9, 96, 100])
def test_rank_without_ties(samples):
    matrix = frozen(np.random.default_rng(0).permutation(120 * 1100).reshape(120, -1))
    training = matrix[:samples, None]
    expected = ((matrix > training).mean(axis=0) + (matrix >= training).mean(axis=0)) / 2
    np.testing.assert_allclose(Rank().fit(matrix[:samples]).apply(matrix)[:, :, 0], expected, atol=1e-6)


@pytest.mark.parametrize("encoder", [Raw(), Rank(), ThreeBit(), TwoBit()])
def test_a_sample_is_coded_alike_alone_and_in_a_batch(encoder):
    matrix = awkward(40, 9000)
    encoding = encoder.fit(matrix[:30])
    batch = encoding.apply(matrix)
    assert batch.dtype == np.float32
    assert np.isfinite(batch).all()
    np.testing.assert_array_equal(encoding.apply(matrix[35:36]), batch[35:36])


@pytest.mark.parametrize("name", ["alizadeh", "alizadeh_survival", "vantveer", "rosenwald"])
def test_published_log_ratios_are_accepted(name):
    assert ThreeBit().check(real_matrix(name)) is None


def test_ratios_are_accepted_once_logged():
    ratios = real_matrix("khan")
    with pytest.raises(Mistake, match="do not look logged"):
        ThreeBit().check(ratios)
    ThreeBit().check(np.log2(ratios))


@pytest.mark.parametrize("name", ["golub", "singh", "alon", "montpick", "leidinger"])
def test_intensities_and_counts_are_refused_until_the_cure_is_taken(name):
    matrix = real_matrix(name)
    with pytest.raises(Mistake, match=r"do not look logged.*`log2; center`"):
        TwoBit().check(matrix)
    logged = np.log2(np.maximum(matrix, 1))
    TwoBit().check(logged - logged.mean(axis=0))


@pytest.mark.parametrize("level", [8, 3, -8])
def test_logged_intensities_need_centring(level):
    random = np.random.default_rng(1)
    logged = frozen(random.normal(level, 2.5, 500) + random.normal(0, 0.4, (30, 500)))
    with pytest.raises(Mistake, match="Put `center` before it"):
        ThreeBit().check(logged)
    ThreeBit().check(logged - logged.mean(axis=0))


def test_constant_and_empty_genes_are_no_reason_to_refuse():
    assert ThreeBit().check(awkward(20, 3)) is None
