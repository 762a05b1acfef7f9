from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as sk

from annlang.plugin import Classes
from annlang.results.summary import as_json
from annlang.stats import metrics
from annlang.stats.estimates import Design
from annlang.targets import task_for
from annlang.targets.decision import ClassRule
from annlang.targets.predictions import Predictions


@pytest.mark.parametrize("classes", [2, 4])
def test_metrics_agree_with_scikit_learn(classes):
    random = np.random.default_rng(classes)
    labels = random.choice(classes, 90, p=np.arange(1, classes + 1) / sum(range(classes + 1)))
    weights = random.integers(1, 4, (90, classes)) + np.eye(classes)[labels]  # with many ties
    votes = weights / weights.sum(axis=1, keepdims=True)
    called, names = votes.argmax(axis=1), list("ABCD"[:classes])
    predictions = replace(Predictions.of(votes), probabilities=votes).as_repeat()
    ours = as_json(task_for(Classes(labels, tuple(names))).assess(predictions, Design(np.arange(90)), ClassRule()))

    assert ours["error"] == pytest.approx(sk.zero_one_loss(labels, called))
    assert ours["balanced_error"] == pytest.approx(1 - sk.balanced_accuracy_score(labels, called))
    assert ours["auc"] == pytest.approx(
        sk.roc_auc_score(labels, votes[:, 1] if classes == 2 else votes, multi_class="ovr")
    )
    assert ours["confusion"] == sk.confusion_matrix(labels, called).tolist()
    for figure, score in [("sensitivity", sk.recall_score), ("precision", sk.precision_score)]:
        assert [ours["per_class"][name][figure] for name in names] == pytest.approx(score(labels, called, average=None))
    assert ours["brier"] == pytest.approx(sk.brier_score_loss(labels, votes[:, 1] if classes == 2 else votes))


def test_stability_runs_from_chance_to_one():
    random = np.random.default_rng(0)
    panels = [random.choice(200, 20, replace=False) for _ in range(30)]
    assert metrics.stability(panels[:1] * 5, 200) == 1
    # For panels of one size it equals Kuncheva's index: the mean overlap of pairs, corrected for chance.
    overlaps = [len(set(a) & set(b)) for position, a in enumerate(panels) for b in panels[:position]]
    assert metrics.stability(panels, 200) == pytest.approx((np.mean(overlaps) - 2) / (20 - 2))
