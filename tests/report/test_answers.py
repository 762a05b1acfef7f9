"""The opening of a report goes no further than the evidence."""

from dataclasses import replace

import numpy as np
import pytest

import annlang
from annlang.results import accuracy, run_report, stages
from annlang.results.stages import PermutationTest
from annlang.stats.estimates import Estimate
from annlang.targets import risk_groups
from annlang.targets.calls import withheld_text
from report_reading import answers_in, table_in
from synthetic import simulated

CHANCE, UNPROVEN = "Is that better than chance?", "No clear evidence"


def with_figures(evaluation, **figures):
    changed = replace(evaluation)
    vars(changed)["figures"] = replace(evaluation.figures, **figures)
    return changed


def opening(findings, **evaluations):
    changed = replace(findings)
    vars(changed).update(evaluations)
    return {answer.question: answer for answer in run_report.run_report(changed).answers}


@pytest.mark.parametrize(
    ("error", "interval", "shuffles", "verdict"),
    [
        (0.2, (0.1, 0.35), None, "Yes"),
        (0.3, (0.2, 0.45), None, UNPROVEN),
        (0.7, (0.55, 0.8), None, UNPROVEN),
        (0.3, (0.2, 0.45), (99, 0.01), "Yes"),
        (0.2, (0.1, 0.35), (99, 0.2), UNPROVEN),
        (0.2, (0.1, 0.35), (9, 0.1), "Yes"),
        (0.3, (0.2, 0.45), (9, 0.1), UNPROVEN),
        (0.2, (0.1, 0.35), (9, 0.5), UNPROVEN),
        (0.42, (0.3, 0.55), (99, 0.01), "No better than guessing"),
    ],
)
def test_the_verdict_rests_on_the_interval_and_the_shuffles(one_gene, monkeypatch, error, interval, shuffles, verdict):
    tested = with_figures(one_gene.findings.cross_validation, error=error, interval=interval, guessing_error=0.4)
    monkeypatch.setattr(stages, "permutation_test", lambda _: shuffles and PermutationTest(*shuffles, error, [], [], 0))
    how_well, chance, *_ = opening(one_gene.findings, cross_validation=tested).values()
    assert (how_well.short, chance.short) == (f"Error: {error:.1%}", verdict)


@pytest.mark.parametrize(
    ("in_folds", "held_out", "verdict"),
    [
        ((0.55, 0.7), (0.52, 0.8), "Yes"),
        ((0.55, 0.7), (0.46, 0.63), "Not everywhere"),
        ((0.45, 0.7), (0.46, 0.63), UNPROVEN),
        ((0.2, 0.4), (0.2, 0.4), UNPROVEN),
    ],
)
def test_a_concordance_must_lie_above_chance_in_the_holdout_too(prognosis, in_folds, held_out, verdict):
    pairs = zip(prognosis.findings.evaluations, (in_folds, held_out), strict=True)
    tested = [with_figures(one, interval=interval) for one, interval in pairs]
    assert accuracy.against_chance(prognosis.findings.outcome, tested).short == verdict


@pytest.mark.parametrize(("auc_interval", "verdict"), [((0.6, 0.9), "Yes"), ((0.45, 0.9), UNPROVEN)])
def test_a_model_with_a_cut_off_is_judged_by_its_auc(assay, auc_interval, verdict):
    tested = with_figures(assay.findings.cross_validation, error=0.55, interval=(0.45, 0.65), auc_interval=auc_interval)
    assert accuracy.against_chance(assay.findings.outcome, [tested]).short == verdict


def test_the_apparent_error_is_never_the_headline(large):
    matrix, sheet = simulated(effect=2)
    results = annlang.run(
        "validate off; holdout 12; ftest keep 3; backend centroid; roundrobin 2", matrix, labels=sheet
    )
    assert results.report.answers[0].short == f"Error: {results.summary['holdout']['error']:.1%} in the holdout"
    how_well, chance, _ = large.results.report.answers
    assert (how_well.short, chance.short) == ("Not measured", "Unknown")


def test_classes_that_mirror_a_batch_get_no_verdict():
    matrix, sheet = simulated(effect=3)
    sheet["batch"] = sheet["class"].map({"A": "b1", "B": "b2"})
    study = "labels column class; validate 3; backend centroid; roundrobin 2"
    answers = opening(annlang.run(study, matrix, labels=sheet).findings)
    assert next(iter(answers.values())).short == "Confounded with batch"
    assert answers[CHANCE].short == "Cannot tell"


def test_a_cohort_that_fails_is_named(sites):
    answers = answers_in(sites.page)
    assert answers["Does it work in each site?"][0] == "Fails in Kobe"
    assert answers[CHANCE][0] != "Yes"
    assert accuracy.against_chance(sites.findings.outcome, sites.findings.evaluations, True).short == "Not everywhere"


def test_a_withheld_mistake_counts_once(assay):
    holdout = assay.findings.holdout.take(np.arange(20))
    decision_values = np.eye(2)[holdout.task.target.labels ^ (np.arange(20) == 0)][None]
    predictions = replace(
        holdout.predictions, decision_values=decision_values, reasons=np.array([["doubt"] * 3 + [""] * 17], object)
    )
    assert "17 were right, 0 wrong and 3 withheld (1 of those would have been wrong)" in withheld_text(
        holdout.of(predictions)
    )


def test_cross_validation_and_the_holdout_each_have_their_own_survival(horizon):
    summary, text = horizon.results.summary, answers_in(horizon.page)["Do its groups differ in survival?"][1]
    for part, found in zip(text.split("In the holdout"), (summary, summary["holdout"]), strict=True):
        assert f"was {found['survival']['hazard_ratio']['value']:.2f}" in part
    assert f"{summary['survival']['censored_before_horizon']} samples censored before the horizon" in text


def test_without_a_horizon_nobody_is_censored_before_it():
    matrix, sheet = simulated(samples=90, classes=3, effect=3)
    sheet["site"], sheet["time"], sheet["event"] = ["x"] * 45 + ["y"] * 45, np.arange(1, 91), 1
    study = "labels column class; classes A, B; survival time event; validate by site; align by site"
    results = annlang.run(f"{study}; backend discriminant; roundrobin 3", matrix, labels=sheet)
    assert results.summary["survival"]["censored_before_horizon"] == 0
    assert "horizon" not in repr(results)


@pytest.mark.parametrize(
    ("lows", "adjusted_low", "concordance", "verdict"),
    [
        ((1.2, 1.2), 1.1, 0.7, "Yes"),
        ((1.2, 1.2), 0.9, 0.7, "Perhaps only through the covariates"),
        ((1.2, 0.9), 1.1, 0.7, "Not everywhere"),
        ((0.9, 0.9), 0.9, 0.7, UNPROVEN),
        ((1.2, 0.9), 1.1, 0.3, "Not as predicted"),
    ],
)
def test_groups_must_differ_everywhere_and_as_predicted(prognosis, lows, adjusted_low, concordance, verdict):
    findings = prognosis.findings
    found = {
        one: replace(
            risk_groups.of_risk_groups(one),
            hazard_ratio=Estimate(2, (low, 4)),
            adjusted_hazard_ratio=Estimate(2, (adjusted_low, 4)),
            concordance=concordance,
        )
        for one, low in zip(findings.evaluations, lows, strict=True)
    }
    blocks = risk_groups.blocks(found, findings.outcome.follow_up, {"low": "Low risk", "high": "High risk"})
    (answer,) = (block for block in blocks if hasattr(block, "question"))
    assert answer.short == verdict
    assert "rest on age as well" in answer.text


def test_the_opening_gives_the_horizon_and_the_positive_class(horizon):
    header = horizon.page.partition("<header>")[2].partition("</header>")[0]
    assert "the outcome at time 4 " in header
    assert f"the positive class is {horizon.results.summary['classes'][1]}." in header


def test_each_target_has_its_own_headline(prognosis, number, assay):
    answers, summary = answers_in(prognosis.page), prognosis.results.summary
    assert answers["How well does it rank risk?"][0] == f"Concordance: {summary['stages'][-1]['concordance']:.2f}"
    assert (answers["Do the genes add to age?"][0] != UNPROVEN) == (summary["added_value"]["interval"][0] > 0)
    short, long = answers_in(number.page)["How well does it predict?"]
    assert short == f"R²: {number.results.summary['stages'][-1]['r2']:.2f}"
    assert f"off by {number.results.summary['holdout']['mean_absolute_error']:.3g}" in long.partition("holdout")[2]
    short, long = answers_in(assay.page)["How does it do at its cut-off?"]
    assert short.startswith(f"Sensitivity {assay.results.summary['threshold']['sensitivity']:.1%}, specificity")
    assert f"above {assay.results.summary['threshold']['cut_off']:.3g}" in long
    assert "At a prevalence of 10%" in long


def test_a_validation_gives_each_files_figures(sites, draw):
    matrix, sheet = simulated(samples=60, genes=40, effect=3, seed=5)
    swapped, model = sheet.replace({"A": "B", "B": "A"}), sites.results.model
    files = {"Bern": model.prediction(matrix + 5, labels=sheet), "Graz": model.prediction(matrix, labels=swapped)}
    page = draw(files).page
    errors = [np.mean(one.table["truth"] != one.table["predicted"]) for one in files.values()]
    assert [row["Error"].split()[0] for row in table_in(page, "accuracy")] == [f"{error:.1%}" for error in errors]
    short, long = answers_in(page)[CHANCE]
    assert short == "Not everywhere"
    assert "It fails in Graz" in long
    assert "without refitting" in page


def test_a_validation_of_one_class_or_of_no_answers_is_still_a_page(one_gene, draw):
    matrix, sheet = simulated(samples=20, genes=6, effect=3, seed=5)
    only_a, model = sheet["class"] == "A", one_gene.results.model
    assert "roc" not in draw({"a": model.prediction(matrix[only_a], labels=sheet[only_a])}).charts
    assert len(table_in(draw({"a": model.prediction(matrix)}).page, "sample")) == 20


def test_a_label_mistake_in_the_holdout_is_named():
    matrix, sheet = simulated(samples=60, effect=4)
    sheet["part"], sheet.loc["s000", "class"] = ["test"] * 20 + ["train"] * 40, "B"
    study = "labels column class; holdout by part test; validate 3; backend centroid; roundrobin 3"
    results = annlang.run(study, matrix, labels=sheet)
    assert "s000 (B, called A)" in results.report.notes[0]
    assert results.summary["possible_label_mistakes"][0]["set"] == "holdout"
