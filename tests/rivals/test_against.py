"""`against`: fixed scores, gene lists and random panels, beside independent calculations."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score
from sksurv.metrics import concordance_index_censored

import annlang
from annlang.engine.folds import Fold, run_fold
from annlang.engine.run import make_job
from annlang.language.registry import default_registry
from annlang.samples.assignment import assemble
from synthetic import followed, simulated

RECIPE = "panel 3; backend discriminant; roundrobin 3; validate 4"
WEIGHTS = {"g3": 1.0, "g0": -0.25, "g20": 2.0}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_score("score.tsv", WEIGHTS)
    (tmp_path / "list.txt").write_text("g1\ng21\ng22\n")


def write_score(name, weights):
    pd.Series(weights, name="weight").rename_axis("gene").to_csv(name, sep="\t")


def score_of(matrix, weights=WEIGHTS):
    return matrix[list(weights)] @ pd.Series(weights)


def run(study, matrix, sheet, **options):
    column = None if "target" in study else "class"
    return annlang.run(study, matrix, labels=sheet, column=column, jobs=1, **options)


def answer(summary):
    return next(one for one in summary["answers"] if one["question"] == "Does it beat the alternatives?")


def delong(positive, first, second):
    """The difference of two AUCs and its standard error, as in DeLong et al. 1988."""
    first, second = ((np.sign(one[positive, None] - one[~positive]) + 1) / 2 for one in (first, second))
    gaps = first - second
    return gaps.mean(), np.sqrt(sum(gaps.mean(axis).var(ddof=1) / gaps.shape[1 - axis] for axis in (0, 1)))


def test_a_fixed_score_and_its_paired_test_agree_with_delong():
    matrix, sheet = simulated(120, effect=1.2)
    results = run(f'{RECIPE}; holdout 40%; against "score.tsv"', matrix, sheet)
    table, positive = results.predictions.set_index("sample"), sheet["class"] == "B"
    held, score = table["set"] == "holdout", score_of(matrix)
    assert results.summary["against"][0]["auc"] == pytest.approx(roc_auc_score(positive[~held], score[~held]))
    (found,) = results.summary["holdout"]["against"]
    gap, error = delong(positive[held].to_numpy(), table["vote_B"][held].to_numpy(), score[held].to_numpy())
    assert found["auc"] == pytest.approx(roc_auc_score(positive[held], score[held]))
    assert found["difference"] == pytest.approx(gap)
    assert found["interval"] == pytest.approx([gap - 1.959964 * error, gap + 1.959964 * error])
    assert found["p"] == pytest.approx(2 * norm.sf(abs(gap) / error))


@pytest.mark.parametrize(
    ("steps", "values"),
    [
        ("center; scale", lambda logs: logs),
        ("filter variance keep 5", lambda logs: logs),
        ("log2", lambda logs: 2**logs * 100),
        ("", lambda logs: 2**logs * 100),
        ("ct", lambda logs: 30 - logs),
    ],
)
def test_a_fixed_score_reads_log_values_in_their_own_units(steps, values):
    matrix, sheet = simulated(60)
    matrix["g20"] *= 0.3
    found = run(f'{steps}; {RECIPE}; against "score.tsv"', values(matrix), sheet).summary["against"][0]
    assert found["auc"] == pytest.approx(roc_auc_score(sheet["class"] == "B", score_of(matrix)))


def test_a_score_of_counts_does_not_follow_the_depth():
    matrix, sheet = simulated(60)
    counts = (2**matrix * np.random.default_rng(0).uniform(300, 30_000, (60, 1))).round()
    per_million = np.log2(1 + 1e6 * counts.div(counts.sum(axis=1), axis=0))
    found = run(f'align; {RECIPE}; against "score.tsv"', counts, sheet).summary["against"][0]
    assert found["auc"] == pytest.approx(roc_auc_score(sheet["class"] == "B", score_of(per_million)))


def test_a_score_that_runs_backwards_is_neither_turned_nor_beaten():
    write_score("score.tsv", {"g0": 1.0, "g1": 1.0})
    summary = run(f'{RECIPE}; against "score.tsv"', *simulated(60)).summary
    assert summary["against"][0]["auc"] < 0.1
    assert answer(summary)["short"] == "A score runs backwards"


def test_a_fixed_score_is_refused_for_three_classes():
    with pytest.raises(annlang.Mistake, match="two classes"):
        run(f'{RECIPE}; against "score.tsv"', *simulated(60, classes=3))


@pytest.mark.parametrize("steps", ["", "filter variance keep 10"])
def test_a_list_gets_the_figure_of_a_study_of_its_genes(steps):
    matrix, sheet = simulated(60, classes=3)
    found = run(f'{steps}; {RECIPE} x2; against "list.txt"', matrix, sheet).summary["against"][0]
    own = run(f"{RECIPE.replace('panel 3', 'genes FILE')} x2".replace("FILE", '"list.txt"'), matrix, sheet)
    assert found["auc"] == pytest.approx(own.summary["stages"][-1]["auc"])


def test_rivals_change_nothing_of_the_model():
    matrix, sheet = simulated(60)
    study = f"filter variance keep 10; {RECIPE}; holdout 10; permute 2"
    with_rivals = run(f'{study}; against "list.txt"; against "score.tsv"; against random 5', matrix, sheet)
    alone = run(study, matrix, sheet)
    pd.testing.assert_frame_equal(with_rivals.predictions, alone.predictions)
    assert with_rivals.summary["permutation"] == alone.summary["permutation"]
    assert with_rivals.model.genes == alone.model.genes


def test_absent_genes_are_counted_and_too_many_leave_a_signature_unscored(tmp_path):
    (tmp_path / "sets.gmt").write_text("some\t\tg1\tg2\tlost\nmost\t\tg1\tlost\tgone\nsome\t\tg30\n")
    write_score("score.tsv", {"g3": 1.0, "g4": 1.0, "lost": 3.0, "g9": np.nan, "(Intercept)": 9.0})
    summary = run(f'{RECIPE}; against "sets.gmt"; against "score.tsv"', *simulated(60)).summary
    found = [(one["name"], one["genes"], one["absent"], one["auc"] is None) for one in summary["against"]]
    assert found == [
        ("some", 2, ["lost"], False),
        ("most", 1, ["lost", "gone"], True),
        ("some (2)", 1, [], False),
        ("score", 2, ["lost"], True),
    ]
    low, high = sorted(one["p"] for one in summary["against"] if one["auc"])
    assert sorted(one["p_adjusted"] for one in summary["against"] if one["auc"]) == [2 * low, max(2 * low, high)]


def test_old_symbols_are_found_through_the_annotation(tmp_path):
    matrix, sheet = simulated(60)
    table = pd.DataFrame({"hgnc_id": [f"HGNC:{n}" for n in range(60)], "symbol": matrix.columns, "prev_symbol": ""})
    table.loc[3, "prev_symbol"] = "FORMER3"
    table.to_csv("hgnc.tsv", sep="\t", index=False)
    write_score("score.tsv", {"FORMER3": 1.0})
    found = run(f'annotate "hgnc.tsv"; {RECIPE}; against "score.tsv"', matrix, sheet).summary["against"][0]
    assert found["auc"] == pytest.approx(roc_auc_score(sheet["class"] == "B", matrix["g3"]))


def test_random_panels_tell_a_widespread_signal_from_one_in_few_genes():
    matrix, sheet = simulated(80, genes=600)
    few = run(f"{RECIPE}; against random 39", matrix, sheet).summary
    assert few["random_panels"]["count"] == 39
    assert few["random_panels"]["p"] == 1 / 40
    assert answer(few)["short"] == "Yes"
    assert "the choice of genes matters" in answer(few)["text"]
    most = run(f"{RECIPE}; against random 39", matrix.add(1.5 * (sheet["class"] == "B"), axis=0), sheet).summary
    assert most["random_panels"]["median"] > 0.9
    assert "widespread" in answer(most)["text"]


def test_a_score_of_survival_stands_alone_and_with_the_covariates():
    matrix, sheet = followed(150)
    write_score("score.tsv", {"g10": 0.7})
    study = 'target survival time event; covariates age; panel 2; roundrobin 3; validate 4; against "score.tsv"'
    summary = run(study, matrix, sheet).summary
    (found,) = summary["against"]
    assert answer(summary)["short"] == "No clear evidence"
    expected = concordance_index_censored(sheet["event"] == 1, sheet["time"], matrix["g10"])[0]
    assert found["concordance"] == pytest.approx(expected)
    assert found["with_covariates"]["concordance"] > expected + 0.05
    assert found["with_covariates"]["p"] > 0.05


def test_a_score_of_a_number_may_be_in_any_unit():
    matrix, sheet = followed(150)
    write_score("score.tsv", {"g10": -40.0})
    (found,) = run('target number level; panel 2; roundrobin 3; against "score.tsv"', matrix, sheet).summary["against"]
    assert found["r2"] == pytest.approx(sheet["level"].corr(matrix["g10"]) ** 2, abs=0.04)


def cohorts():
    matrix, sheet = followed(120)
    sheet["cohort"] = np.repeat(["east", "north", "west"], 40)
    return matrix + 8 + np.repeat(np.random.default_rng(1).normal(size=(3, 40)), 40, axis=0), sheet


@pytest.mark.parametrize("validation", ["validate by cohort", "validate 4"])
def test_a_fixed_score_is_judged_within_cohorts(validation):
    matrix, sheet = cohorts()
    study = f'align; panel 4; backend discriminant; roundrobin 3; {validation}; against "score.tsv"'
    summary = run(study, matrix, sheet).summary
    each = [roc_auc_score(own["class"] == "B", score_of(matrix.loc[own.index])) for _, own in sheet.groupby("cohort")]
    assert summary["against"][0]["auc"] == pytest.approx(np.mean(each))
    if "by" in validation:
        assert [cohort["against"][0]["auc"] for cohort in summary["by_cohort"]] == pytest.approx(each)


@pytest.mark.parametrize("steps", ["align; panel 4; validate by cohort", "panel 4 alone; validate 4"])
def test_a_single_gene_is_not_robbed_of_its_level(steps, tmp_path):
    matrix, sheet = cohorts() if "align" in steps else simulated(80)
    (tmp_path / "list.txt").write_text("g3\n")
    depths = 0 if "align" in steps else np.random.default_rng(2).normal(8, 2, (len(matrix), 1))
    summary = run(f'{steps}; backend discriminant; roundrobin 3; against "list.txt"', matrix + depths, sheet).summary
    assert summary["against"][0]["auc"] > 0.85


@pytest.mark.parametrize("validation", ["validate by cohort", "validate loo"])
def test_under_align_a_list_suffers_neither_from_depth_nor_from_its_cohorts_level(validation, tmp_path):
    matrix, sheet = cohorts()
    sheet["level"] += 5 * (sheet["cohort"] == "west")
    counts = (2**matrix * np.random.default_rng(0).uniform(1, 100, (120, 1))).round()
    (tmp_path / "list.txt").write_text("g10\n")
    study = f'target number level; align; panel 4; roundrobin 3; {validation}; against "list.txt"'
    within = sheet["level"] - sheet.groupby("cohort")["level"].transform("mean")
    expected = within.corr(matrix["g10"] - matrix["g10"].groupby(sheet["cohort"]).transform("mean")) ** 2
    assert run(study, counts, sheet).summary["against"][0]["r2"] == pytest.approx(expected, abs=0.08)


@pytest.mark.parametrize("target", ["backend discriminant", "target survival time event", "target number level"])
def test_a_saved_model_repeats_the_holdouts_comparisons(target, tmp_path):
    matrix, sheet = followed(120)
    study = f"{target}; covariates age; normalize quantile; scale; panel 3; roundrobin 3; validate off; holdout 40"
    results = run(f'{study}; against "list.txt"; against "score.tsv"; against random 9', matrix, sheet, out="run")
    held = results.predictions.query("set == 'holdout'")["sample"]
    found = annlang.load_model("run").predict(matrix.loc[held], labels=sheet).attrs["metrics"]
    holdout = json.loads((tmp_path / "run/results.json").read_text())["holdout"]
    assert holdout["random_panels"]["count"] == 9
    assert found["random_panels"] == pytest.approx(holdout["random_panels"])
    for own, its in zip(*([one["added_value"], *one["against"]] for one in (found, holdout)), strict=True):
        assert [own["difference"], *own["interval"]] == pytest.approx([its["difference"], *its["interval"]])
    assert (tmp_path / "run/figures/alternatives.svg").exists()
    assert "score with the covariates" in pd.read_csv(tmp_path / "run/tables/against.csv")["Alternative"].tolist()


def test_a_file_without_a_rivals_genes_is_validated_without_that_rival():
    matrix, sheet = simulated(80)
    model = run(f'{RECIPE}; against "list.txt"; against "score.tsv"; against random 5', matrix, sheet).model
    new, labels = simulated(40, seed=1)
    found = model.predict(new[sorted({*model.genes, *WEIGHTS})], labels=labels).attrs["metrics"]
    assert [one["auc"] is None for one in found["against"]] == [True, False]
    assert found["random_panels"] is None


def test_no_rival_learns_from_a_folds_test_samples():
    matrix, sheet = followed(60)
    steps = 'covariates age; normalize quantile; filter variance keep 20; against "list.txt"; against "score.tsv"'
    plan = annlang.plan(f"labels column class; {steps}; {RECIPE}; against random 5")
    roster = assemble(plan, annlang.read(matrix, labels=sheet, column="class"))
    job = make_job(plan, roster, default_registry().readers)
    test, samples = np.arange(60) < 10, job.samples
    others, labels = samples.matrix.copy(), samples.target.labels.copy()
    others[1:10], labels[:10] = others[1:10] ** 3 + 5, 1 - labels[:10]
    changed = replace(job, samples=replace(samples, matrix=others))
    before = run_fold(job, Fold(0, 0, 0, samples.target, test)).rivals
    after = run_fold(changed, Fold(0, 0, 0, replace(samples.target, labels=labels), test)).rivals
    assert len(before) == 8
    assert all(np.allclose(one[0], other[0], atol=1e-6) for one, other in zip(before, after, strict=True))
