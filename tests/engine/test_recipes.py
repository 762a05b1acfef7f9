import numpy as np
import pytest

import annlang
from annlang.plugin import Mistake
from real_data import real
from synthetic import simulated


def run(study, **simulation):
    matrix, sheet = simulated(**simulation)
    return annlang.run(study, matrix, labels=sheet)


def panel(results):
    return sorted(int(gene[1:]) for gene in results.panel["gene"])


@pytest.mark.parametrize(
    ("steps", "genes"),
    [
        ("genes odd", [0, 2, 4, 6, 8, 10]),
        ("genes even; genes even", [3, 7, 11]),
        ("ftest keep 6 as best; genes all; genes odd & best", [0, 2, 4]),
        ("ftest keep 6 as best; genes all-best", [6, 7, 8, 9, 10, 11]),
        ("ftest keep 6; genes odd as a; genes all; genes even+A", [0, 1, 2, 3, 4, 5, 7, 9, 11]),
        ("ftest keep 99", list(range(12))),
    ],
)
def test_gene_sets(steps, genes):
    assert panel(run(f"validate off; {steps}; roundrobin 2", genes=12, effect=4)) == genes


def test_a_gene_list_is_read_beside_the_study(tmp_path):
    (tmp_path / "study.study").write_text('genes "list.csv"; roundrobin 2')
    (tmp_path / "list.csv").write_text('gene,rank\r\nG7,1\r\n\r\n"g2",2\r\n g9 \r\n')
    results = run(tmp_path / "study.study")
    assert panel(results) == [2, 7, 9]
    assert any("chosen without looking" in note for note in results.summary["notes"])
    (tmp_path / "list.csv").write_text("g1\nTP53\n")
    with pytest.raises(Mistake, match=r"lacks 1 gene .* TP53"):
        run(tmp_path / "study.study")


def test_a_list_goes_on_with_the_least_error_then_the_fewest_genes():
    results = run("validate 3; ftest keep 50, 1, 6, 8; backend committee; roundrobin 4 x5", effect=3)
    tuning = results.summary["stages"][0]["tuning"]
    best = min(tuning["candidates"], key=lambda candidate: (candidate["single_model_error"], candidate["genes"]))
    assert tuning["chosen"] == best["label"] == "keep 6"
    assert sum(tuning["chosen_in_folds"].values()) == 3


def test_a_tuned_stage_is_the_stage_that_its_winner_gives_alone():
    tuned = run("validate off; roundrobin 4 epochs 1, 50", effect=1.5)
    alone = run(f"validate off; roundrobin 4 {tuned.summary['stages'][0]['tuning']['chosen']}", effect=1.5)
    assert tuned.predictions.equals(alone.predictions)


def test_options_hold_until_the_next_backend():
    stages = run("validate off; roundrobin loo hidden 3; retrain; backend network; retrain").summary["stages"]
    assert [stage["backend"].split()[2] for stage in stages] == ["3", "3", "25"]
    assert [stage["models"] for stage in stages] == [40, 40, 40]
    assert stages[0]["error"] is None


def test_an_empty_selection_stops_the_final_fit_with_a_threshold_that_works():
    study = "validate off; roundrobin 4; differentiate {} agree 12; retrain"
    with pytest.raises(Mistake, match="No gene has") as refusal:
        run(study.format("top 0.01%"), genes=300, effect=0)
    assert refusal.value.span.start == study.index("differentiate") + 1
    assert len(run(study.format(refusal.value.hint.split("`")[1]), genes=300, effect=0).panel) >= 5


def test_an_empty_selection_in_a_fold_keeps_five_genes_and_is_counted(tmp_path):
    matrix, sheet = simulated(genes=30, effect=0)
    # The filter keeps g0 only while s000 is among the training samples.
    matrix["g0"] = [1e3] + [0] * 39
    (tmp_path / "list.txt").write_text("g0")
    (tmp_path / "study.study").write_text('validate 4; filter variance keep 9; genes "list.txt"; roundrobin 2')
    results = annlang.run(tmp_path / "study.study", matrix, labels=sheet)
    assert results.summary["validation"]["forced_folds"] == 1
    assert sorted(results.summary["stages"][0]["genes_in_folds"]) == [1, 1, 1, 5]
    assert results.predictions["fold"].notna().all()


@pytest.mark.parametrize("backend", ["network", "committee"])
@pytest.mark.parametrize("selector", ["differentiate keep 1", "sensitivity keep 1"])
def test_constant_genes_missing_values_ties_and_one_gene_panels_work(backend, selector):
    matrix, sheet = simulated(genes=12, effect=4)
    matrix -= matrix.mean()
    matrix["g8"], matrix["g9"], matrix["g10"] = 0.0, np.nan, matrix["g0"]
    matrix.iloc[::7, 1::3] = np.nan
    results = annlang.run(f"validate 4; backend {backend}; roundrobin 3; {selector}; retrain", matrix, labels=sheet)
    assert panel(results)[0] in (*range(6), 10)
    assert results.error < 0.25


def test_rejection_withholds_outsiders_and_says_when_it_cannot():
    study = "classes A, B, C; validate 3; ftest keep 9; backend committee; roundrobin 3 x20; reject 95%"
    summary = run(study, samples=80, classes=4, effect=4).summary
    assert summary["holdout"]["outsiders"] == 20
    assert summary["holdout"]["outsiders_rejected"] >= 18
    assert summary["rejection"]["share_diagnosed"] > 0.75
    hopeless = run("validate 3; backend committee; roundrobin 3 x20; reject 95%", effect=0).summary
    assert any(note.startswith("Nothing can be rejected") for note in hopeless["notes"])
    assert hopeless["rejection"]["share_diagnosed"] == 1


def test_a_flipped_label_is_listed_first_among_the_possible_mistakes():
    matrix, sheet = simulated(effect=4)
    sheet.loc["s004", "class"] = "B"
    summary = annlang.run("ftest keep 6; backend committee; roundrobin 3 x5", matrix, labels=sheet).summary
    assert [suspect["sample"] for suspect in summary["possible_label_mistakes"]] == ["s004"]


def test_a_study_too_large_for_the_machine_is_refused_with_the_estimate(monkeypatch):
    monkeypatch.setattr("annlang.engine.memory.free_memory", lambda: 1_000)
    with pytest.raises(Mistake, match=r"needs about [\d.]+ GB"):
        run("roundrobin 3")


def test_a_hard_problem_does_not_make_its_labels_suspect():
    results = run("backend centroid; roundrobin 3", samples=200, effect=0.4)
    assert results.error * 200 > 50
    assert results.summary["possible_label_mistakes"] == []


def test_the_known_mix_up_of_sex_in_montpick_is_found():
    study = "labels column class; normalize cpm; log2 plus 1; panel 10; backend discriminant; roundrobin 5"
    summary = annlang.run(
        study, real("sets/montpick/expression.tsv.gz"), labels=real("sets/montpick/samples.tsv")
    ).summary
    assert summary["possible_label_mistakes"][0]["sample"] == "NA12892"
