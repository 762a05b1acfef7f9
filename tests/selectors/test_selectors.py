from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from annlang.plugin import Context, Mistake, Percent
from annlang_selectors import Differentiate
from annlang_selectors.ftest import f_statistics


def test_f_statistics_agree_with_scipy_around_missing_values():
    random = np.random.default_rng(0)
    labels = np.arange(30) % 3
    matrix = random.normal(1000, 1, (30, 8)).astype(np.float32)
    matrix[random.random(matrix.shape) < 0.1] = np.nan
    expected = stats.f_oneway(*(matrix[labels == label].astype(float) for label in range(3)), nan_policy="omit")
    matrix = np.column_stack([matrix, np.full(30, 0.1), np.full(30, np.nan), labels])
    found = f_statistics(matrix, labels)
    assert found[:8] == pytest.approx(expected.statistic)
    assert found[8] == found[9] == 0
    assert found[10] > 1e9


LABELS = np.array([0, 0, 1, 1])
# Samples x outputs x genes. The second output is faint, and must still have its say.
INFLUENCE = np.array(
    [
        [[10, 8, 1, 0], [0, 0, 0, 0.1]],
        [[1, 0.7, 0.8, 0], [0, 0, 0, 0.1]],
        [[4, 0, 5, 0], [0, 0, 0, 0]],
        [[2, 1, 9, 0], [0, 0, 0, 0]],
    ]
)


def select(word, votes=LABELS, asked=None):
    def train(**options):
        (asked if asked is not None else {}).update(options)
        return SimpleNamespace(
            influence=INFLUENCE.__getitem__, votes=np.eye(2)[votes][None], train=np.ones((1, 4), bool)
        )

    stage = SimpleNamespace(backend=SimpleNamespace(hidden=100))
    return word.select(
        Context(np.zeros((4, 4)), LABELS, ("A", "B"), np.arange(4), np.random.default_rng(0), stage, train)
    )


@pytest.mark.parametrize(
    ("options", "genes"),
    [
        ({"top": Percent(25), "agree": 3}, [0, 2]),
        ({"above": Percent(75), "agree": 2}, [0, 2, 3]),
        ({"top": Percent(25), "agree": Percent(25)}, [0, 1, 2, 3]),
        ({"top": Percent(25), "agree": 2, "on": "b"}, [2]),
        ({"keep": 2, "of": "all"}, [0, 2]),
    ],
)
def test_thresholds_are_shares_of_each_samples_largest_influence(options, genes):
    selection = select(Differentiate(**options))
    assert sorted(selection.ranking[: selection.keep]) == genes
    assert selection.objection is None


def test_the_twin_has_two_bits_and_two_thirds_of_the_hidden_units():
    asked = {}
    select(Differentiate(keep=1), asked=asked)
    assert asked == {"encoder": "2bit", "hidden": 67}


def test_a_twin_that_has_not_learnt_is_refused():
    assert "has not learnt" in select(Differentiate(keep=1), votes=LABELS * 0).objection.message


def test_an_unknown_class_is_named():
    with pytest.raises(Mistake, match="`C` is not one of the classes"):
        select(Differentiate(keep=1, on="C"))
