"""The opening of a report goes no further than the evidence."""

from dataclasses import replace

import numpy as np
import pytest

import annlang
from annlang.output.report.answers import run_answers
from annlang.output.report.assessment import assessments_of
from annlang.output.report.of_run import run_page
from annlang.output.report.verdicts import survival_of_groups
from annlang.results.figures import LogRank, Mistakes, PermutationTest
from report_reading import answers_in, table_in
from synthetic import simulated

CHANCE = "Is that better than chance?"


def opening(summary, assessments):
    return {answer.question: answer for answer in run_answers(summary, assessments, ["g0"], True)}


@pytest.mark.parametrize(
    ("error", "interval", "shuffles", "verdict"),
    [
        (0.2, (0.1, 0.35), None, "Yes"),
        (0.3, (0.2, 0.45), None, "Not shown"),
        (0.7, (0.55, 0.8), None, "Not shown"),
        (0.3, (0.2, 0.45), (99, 0.01), "Yes"),
        (0.2, (0.1, 0.35), (99, 0.2), "Not shown"),
        (0.2, (0.1, 0.35), (9, 0.1), "Yes"),
        (0.3, (0.2, 0.45), (9, 0.1), "Not shown"),
        (0.2, (0.1, 0.35), (9, 0.5), "Not shown"),
        (0.42, (0.3, 0.55), (99, 0.01), "No better than guessing"),
    ],
)
def test_the_verdict_rests_on_the_interval_and_the_shuffles(one_gene, error, interval, shuffles, verdict):
    (outer,) = assessments_of(one_gene.findings)
    outer = replace(outer, figures=replace(outer.figures, error=error, interval=interval, guessing_error=0.4))
    test = PermutationTest(*shuffles, error, [], [], 0) if shuffles else None
    how_well, chance, *_ = opening(replace(one_gene.findings.summary, permutation=test), [outer]).values()
    assert (how_well.short, chance.short) == (f"{error:.1%} error", verdict)
    assert "approximate" not in one_gene.page.lower()


@pytest.mark.parametrize(
    ("interval", "verdict"), [((0.55, 0.7), "Yes"), ((0.45, 0.7), "Not shown"), ((0.2, 0.4), "Not shown")]
)
def test_a_concordance_must_lie_above_chance(prognosis, interval, verdict):
    outer = assessments_of(prognosis.findings)[0]
    outer = replace(outer, figures=replace(outer.figures, interval=interval))
    assert opening(replace(prognosis.findings.summary, permutation=None), [outer])[CHANCE].short == verdict


@pytest.mark.parametrize(
    ("lowest_specificity", "votes_tell", "verdict"), [(0.3, 0, "Yes"), (0.1, 0, "Not shown"), (0.1, 1, "Yes")]
)
def test_a_cut_off_is_judged_by_its_two_rates_or_by_the_votes(assay, lowest_specificity, votes_tell, verdict):
    outer = assessments_of(assay.findings)[0]
    ballot = replace(outer.tested.ballot, votes=votes_tell * outer.tested.ballot.votes)
    outer = replace(outer, tested=replace(outer.tested, ballot=ballot))
    cutting = replace(outer.cutting, sensitivity_interval=(0.85, 1), specificity_interval=(lowest_specificity, 0.5))
    outer = replace(outer, cutting=cutting, figures=replace(outer.figures, error=0.55, interval=(0.45, 0.65)))
    assert opening(assay.findings.summary, [outer])[CHANCE].short == verdict


def test_the_apparent_error_is_never_the_headline(hostile):
    summary, holdout = replace(hostile.findings.summary, validation=None), assessments_of(hostile.findings)[1]
    assert next(iter(opening(summary, [holdout]).values())).short == f"{holdout.figures.error:.1%} error in the holdout"
    how_well, chance, _ = opening(replace(summary, holdout=None), []).values()
    assert (how_well.short, chance.short) == ("Not measured", "Unknown")
    assert "no error" not in chance.long


def test_classes_that_mirror_a_batch_get_no_verdict():
    matrix, sheet = simulated(effect=3)
    sheet["batch"] = sheet["class"].map({"A": "b1", "B": "b2"})
    findings = annlang.run(
        "labels column class; validate 3; backend centroid; roundrobin 2", matrix, labels=sheet
    ).findings
    answers = opening(findings.summary, assessments_of(findings))
    assert next(iter(answers.values())).short == "Cannot be told from batch"
    assert answers[CHANCE].short == "Cannot tell"


def test_a_cohort_that_fails_is_named(sites):
    answers = answers_in(sites.page)
    assert answers["Does it work in each site?"][0] == "Fails in Kobe"
    assert answers[CHANCE][0] != "Yes"
    summary = replace(sites.findings.summary, permutation=PermutationTest(99, 0.01, 0.2, [], [], 0))
    assert opening(summary, assessments_of(sites.findings))[CHANCE].short == "Not everywhere"


def test_a_withheld_mistake_counts_once(hostile):
    summary = hostile.findings.summary
    holdout = replace(summary.holdout, samples=20, undiagnosed=3, mistakes=Mistakes(1, 1, 1, 0.1))
    how_well = next(iter(opening(replace(summary, holdout=holdout), assessments_of(hostile.findings)).values()))
    assert "of 20, 17 right, 0 wrong and 3 withheld (1 of those would have been wrong)" in how_well.long


def test_the_outer_loop_and_the_holdout_each_have_their_own_survival(horizon):
    summary = horizon.findings.summary
    for text in (answers_in(horizon.page)["Do its groups differ in survival?"][1], horizon.charts["survival"].caption):
        outer, holdout = text.split("In the outer loop:")[1].split("In the holdout:")
        assert f"concordance {summary.survival.concordance:.2f}" in outer
        assert f"concordance {summary.holdout.survival.concordance:.2f}" in holdout


@pytest.mark.parametrize(
    ("p", "concordance", "verdict"), [(0.01, 0.7, "Yes"), (0.2, 0.7, "Not shown"), (0.01, 0.3, "Not as predicted")]
)
def test_groups_must_differ_in_the_predicted_direction(prognosis, p, concordance, verdict):
    outer = assessments_of(prognosis.findings)[0]
    outer = replace(outer, outlook=replace(outer.outlook, log_rank=LogRank(1, p), concordance=concordance))
    assert next(survival_of_groups([outer])).short == verdict


def test_the_opening_gives_the_horizon_and_the_positive_class(horizon):
    header = horizon.page.partition("<header>")[2].partition("</header>")[0]
    assert "the outcome at time 4 " in header
    assert f"The positive class is {horizon.findings.summary.classes[1]}." in header


def test_each_target_has_its_own_headline(prognosis, number, assay):
    answers, summary = answers_in(prognosis.page), prognosis.results.summary
    assert answers["How well does it rank risk?"][0] == f"Concordance {summary['stages'][-1]['concordance']:.2f}"
    assert answers["Do the genes add to age?"][0] == "Yes"
    short, long = answers_in(number.page)["How well does it predict?"]
    assert short == f"R² {number.results.summary['stages'][-1]['r2']:.2f}"
    assert (
        f"mean absolute error {number.results.summary['holdout']['mean_absolute_error']:.3g}"
        in long.partition("holdout")[2]
    )
    short, long = answers_in(assay.page)["Where is the cut-off?"]
    assert short == f"Above {assay.results.summary['threshold']['cut_off']:.3g}"
    assert "At a prevalence of 10%" in long


def test_a_validation_gives_each_files_figures_and_how_it_was_aligned(sites, draw):
    matrix, sheet = simulated(samples=60, genes=40, effect=3, seed=5)
    swapped, model = sheet.replace({"A": "B", "B": "A"}), sites.results.model
    files = {"Bern": model.prediction(matrix + 5, labels=sheet), "Graz": model.prediction(matrix, labels=swapped)}
    page = draw(files).page
    errors = [np.mean(one.table["truth"] != one.table["predicted"]) for one in files.values()]
    assert [row["Error"] for row in table_in(page, "cohort")] == [f"{error:.1%}" for error in errors]
    answers = answers_in(page)
    assert answers[CHANCE][0] == "Fails in 1 of 2"
    assert "It fails in Graz" in answers[CHANCE][1]
    assert answers["How were they aligned?"][0] == "By their own cohort"
    assert [row["By their own cohort"] for row in table_in(page, "alignment")] == ["60", "60"]
    assert "without refitting" in page


def test_a_validation_of_one_class_or_of_no_answers_is_still_a_page(one_gene, draw):
    matrix, sheet = simulated(samples=20, genes=6, effect=3, seed=5)
    only_a, model = sheet["class"] == "A", one_gene.results.model
    assert "roc" not in draw({"a": model.prediction(matrix[only_a], labels=sheet[only_a])}).charts
    assert answers_in(draw({"a": model.prediction(matrix)}).page)["How well does it classify?"][0] == "Not measured"


def test_a_label_mistake_in_the_holdout_is_named():
    matrix, sheet = simulated(samples=60, effect=4)
    sheet["part"], sheet.loc["s000", "class"] = ["test"] * 20 + ["train"] * 40, "B"
    study = "labels column class; holdout by part test; validate 3; backend centroid; roundrobin 3"
    assert "s000 (B, called A, held out)" in run_page(annlang.run(study, matrix, labels=sheet).findings).notes[0]
