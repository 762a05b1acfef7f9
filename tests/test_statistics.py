import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

from annlang.statistics import metrics, survival


@pytest.mark.parametrize("classes", [2, 4])
def test_metrics_agree_with_scikit_learn(classes):
    random = np.random.default_rng(classes)
    labels = random.choice(classes, 90, p=np.arange(1, classes + 1) / sum(range(classes + 1)))
    weights = random.integers(1, 4, (90, classes)) + np.eye(classes)[labels]  # with many ties
    votes = weights / weights.sum(axis=1, keepdims=True)
    called, names = votes.argmax(axis=1), list("ABCD"[:classes])
    ours = metrics.assess(votes[None], labels, names)

    assert ours["error"] == pytest.approx(sk.zero_one_loss(labels, called))
    assert ours["balanced_error"] == pytest.approx(1 - sk.balanced_accuracy_score(labels, called))
    assert ours["auc"] == pytest.approx(
        sk.roc_auc_score(labels, votes[:, 1] if classes == 2 else votes, multi_class="ovr")
    )
    assert ours["confusion"] == sk.confusion_matrix(labels, called).tolist()
    for figure, score in [("sensitivity", sk.recall_score), ("precision", sk.precision_score)]:
        assert [ours["per_class"][name][figure] for name in names] == pytest.approx(score(labels, called, average=None))
    wilson = stats.binomtest(int(np.sum(called != labels)), 90).proportion_ci(method="wilson")
    assert ours["interval"] == pytest.approx(wilson, abs=1e-6)
    assert metrics.assess(np.stack([votes] * 3), labels, names)["interval"] == ours["interval"]


def test_the_comparison_is_an_exact_sign_test_over_groups():
    first, second = np.repeat([[1, 0], [0, 1], [1, 1]], [9, 3, 5], axis=0).T.astype(float)
    assert metrics.compare(first, second, np.arange(17))["p"] == pytest.approx(stats.binomtest(3, 12).pvalue)
    assert metrics.compare(first, second, np.arange(17) // 3)["p"] == pytest.approx(stats.binomtest(1, 4).pvalue)
    assert metrics.compare(first, first, np.arange(17))["p"] == 1


def test_stability_runs_from_chance_to_one():
    random = np.random.default_rng(0)
    panels = [random.choice(200, 20, replace=False) for _ in range(30)]
    assert metrics.stability(panels[:1] * 5, 200) == 1
    # For panels of one size it equals Kuncheva's index: the mean overlap of pairs, corrected for chance.
    overlaps = [len(set(a) & set(b)) for position, a in enumerate(panels) for b in panels[:position]]
    assert metrics.stability(panels, 200) == pytest.approx((np.mean(overlaps) - 2) / (20 - 2))


@pytest.fixture
def followed():
    random = np.random.default_rng(0)
    arms = random.integers(0, 2, 80)
    return np.ceil(random.exponential(4 + 4 * arms)), random.random(80) < 0.7, arms


def test_kaplan_meier_and_log_rank_agree_with_scipy(followed):
    times, events, arms = followed
    data = [stats.CensoredData.right_censored(times[arms == arm], ~events[arms == arm]) for arm in (0, 1)]
    at, share = survival.kaplan_meier(times[arms == 0], events[arms == 0])
    assert share == pytest.approx(stats.ecdf(data[0]).sf.evaluate(at))
    reference = stats.logrank(*data)
    assert survival.log_rank(times, events, arms) == pytest.approx((reference.statistic**2, reference.pvalue))
    assert survival.log_rank(times, events, arms * 0) is None


def test_three_arms_and_concordance_agree_with_lifelines(followed):
    pytest.importorskip("lifelines")
    from lifelines.statistics import multivariate_logrank_test
    from lifelines.utils import concordance_index

    times, events, arms = followed
    arms = arms + (np.arange(80) % 3 == 0)
    assert survival.log_rank(times, events, arms)[1] == pytest.approx(
        multivariate_logrank_test(times, arms, events).p_value
    )
    assert survival.concordance(times, events, -arms) == pytest.approx(concordance_index(times, arms, events))
