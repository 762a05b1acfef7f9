"""`calibrate`, `threshold` and `curve`."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import annlang
from annlang.plugin import Mistake, Percent
from annlang.targets.decision import Calibration
from synthetic import simulated

RECIPE = "panel 6; backend discriminant; roundrobin 3"


def run(settings, **simulation):
    matrix, sheet = simulated(**simulation)
    return annlang.run(f"{RECIPE}; {settings}", matrix, labels=sheet, jobs=1)


def test_calibration_is_a_logistic_regression_on_the_scores():
    random = np.random.default_rng(0)
    odds = random.normal(0, 3, 4000)
    labels = 1 * (random.random(4000) < 1 / (1 + np.exp(1 - odds / 2)))
    scores = np.column_stack([-odds / 2, odds / 2])
    theirs = LogisticRegression(C=1e6).fit(odds[:, None], labels).predict_proba(odds[:, None])
    assert Calibration.fit(scores, labels, None).apply(scores) == pytest.approx(theirs, abs=0.005)
    rare = Calibration.fit(scores, labels, Percent(2)).apply(scores)[:, 1]
    assert 0.02 * rare[labels == 1].mean() + 0.98 * rare[labels == 0].mean() == pytest.approx(0.02, abs=0.001)


def test_on_noise_probabilities_stay_near_the_prevalence_though_votes_do_not():
    tables = [run("validate 5; calibrate", samples=80, genes=300, effect=0, seed=seed).predictions for seed in range(4)]
    assert np.mean([(table["probability_B"] - 0.5).abs().mean() for table in tables]) < 0.06
    assert np.mean([(table["vote_B"] - 0.5).abs().mean() for table in tables]) > 0.15


@pytest.mark.parametrize("asked", ["threshold sensitivity 90%", "calibrate; threshold specificity 90%"])
def test_the_cut_off_reaches_its_aim_in_new_samples(asked):
    aim, reached = asked.split()[-2], []
    new, truth = simulated(samples=600, genes=100, effect=0.7, seed=99)
    for seed in range(10):
        model = run(f"validate off; {asked}", samples=100, genes=100, effect=0.7, seed=seed).model
        reached.append(model.predict(new, labels=truth).attrs["metrics"]["threshold"][aim])
    assert 0.87 < np.mean(reached) < 0.95


def test_the_figures_of_a_cut_off_follow_from_the_calls():
    results = run("validate 10; calibrate prevalence 10%; threshold sensitivity 80%", samples=80, effect=0.8)
    table, figures = results.predictions, results.summary["threshold"]
    found, cleared = ((table.query("truth == @name")["predicted"] == name).mean() for name in "BA")
    assert (figures["sensitivity"], figures["specificity"]) == pytest.approx((found, cleared))
    assert figures["positive_predictive_value"] == pytest.approx(found / (found + 9 * (1 - cleared)))
    assert results.error == pytest.approx(1 - (found + cleared) / 2)
    new = results.model.predict(simulated(effect=0.8, seed=1)[0])
    assert ((new["probability_B"] > figures["cut_off"]) == (new["predicted"] == "B")).all()


@pytest.mark.parametrize(
    ("settings", "classes", "says"),
    [
        ("threshold sensitivity 95%", 2, "needs 22 samples of B to train on, and there are 20"),
        ("threshold specificity 99%; validate off", 2, "needs 99 samples of A"),
        ("threshold sensitivity 80%", 3, "needs two classes"),
        ("calibrate prevalence 5%", 3, "needs two classes"),
    ],
)
def test_what_the_samples_cannot_support_is_refused(settings, classes, says):
    with pytest.raises(Mistake, match=says):
        run(settings, classes=classes)


def test_a_curve_gives_what_separate_studies_would_and_changes_nothing_else():
    plain, curved = (run(more, effect=0.8) for more in ("", "curve genes 2, 6, 1000; curve samples 25%"))
    assert curved.predictions.equals(plain.predictions)
    assert curved.panel.equals(plain.panel)
    matrix, sheet = simulated(effect=0.8)
    for point, size in zip(curved.summary["curves"]["genes"], (2, 6, 60), strict=True):
        alone = annlang.run(RECIPE.replace("6", str(size)), matrix, labels=sheet).summary["stages"][-1]
        assert (point["genes"], point["error"], point["auc"]) == (size, alone["error"], pytest.approx(alone["auc"]))
    few, whole = curved.summary["curves"]["samples"]
    assert (few["samples"], whole["samples"], whole["error"]) == (8, 36, plain.error)


def test_reject_judges_a_vote_by_the_class_that_the_cut_off_calls():
    from annlang.targets.decision import ClassRule
    from annlang.targets.predictions import Predictions

    positive = np.array([0.05, 0.25, 0.45, 0.9])  # the distance from a class is the square of the other's vote
    predictions, limits = Predictions.of(np.column_stack([1 - positive, positive])), np.array([0.3, 0.6]) ** 2
    assert ClassRule(limits, cut_off=0.2, rejects_by_call=True).decide(predictions).given.tolist() == [
        True,
        False,
        True,
        True,
    ]
    assert ClassRule(limits, cut_off=0.2).decide(predictions).given.tolist() == [
        True,
        True,
        False,
        True,
    ]  # a stored model

    loose = np.array([0.6, 0.6]) ** 2
    assert ClassRule(loose).rejectable_classes() == set()
    assert ClassRule(loose, cut_off=0.2, rejects_by_call=True).rejectable_classes() == {1}

    results = run("validate off; threshold sensitivity 90%; reject 80%", samples=80, effect=0.8)
    table, limits = results.model.predict(simulated(300, effect=0.8, seed=1)[0]), results.summary["rejection"]["limits"]
    against = np.where(table["predicted"] == "B", table["vote_A"], table["vote_B"])
    assert (against > 0.5).any()
    assert table["distance"].to_numpy() == pytest.approx(against**2, abs=1e-5)
    assert table["reason"].str.contains("too far").equals(table["distance"] > table["predicted"].map(limits))
