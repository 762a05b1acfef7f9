"""`annlang compare`, from the files of finished runs."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import annlang
from annlang.cli.app import app
from synthetic import followed, simulated

DISCRIMINANT = "backend discriminant; roundrobin 3"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "noise.txt").write_text("g30\ng31\n")


def run(name, study, data=None):
    matrix, sheet = data or simulated(80, effect=1.2)
    column = None if "target" in study else "class"
    return annlang.run(study, matrix, labels=sheet, column=column, out=name, report=False, jobs=1).summary


def test_runs_keep_their_own_figures_and_a_poor_one_is_told_apart():
    studies = {"five": "panel 5", "six": "labels positive A; panel 6; calibrate", "noise": 'genes "noise.txt"'}
    own = {name: run(name, f"{steps}; {DISCRIMINANT}; validate 4 x2")["stages"][-1] for name, steps in studies.items()}
    done = CliRunner().invoke(app, ["compare", *studies, "--json", "--report", "both"])
    found = json.loads(done.stdout)
    for one in found["runs"]:
        assert one["error"] == pytest.approx(own[one["name"]]["error"])
        assert one["auc"] == pytest.approx(own[one["name"]]["auc"], abs=1e-3)
    assert {found["best"], *found["tied_with_best"]} == {"five", "six"}
    assert pd.read_csv("both/tables/runs.csv")["Run"].tolist()[-1] == "noise"
    assert "cannot be told apart" in repr(annlang.compare(*studies))


@pytest.mark.parametrize(
    ("target", "key"), [("target survival time event", "concordance"), ("target number level", "r2")]
)
@pytest.mark.parametrize("validation", ["validate 3", "validate by batch", "validate off; holdout 30"])
def test_other_targets_and_schemes(target, key, validation, monkeypatch):
    monkeypatch.setattr("annlang.stats.comparisons.BOOTSTRAPS", 20)
    own = {name: run(name, f"{target}; {validation}; panel {name}; roundrobin 3", followed(90)) for name in "19"}
    for one in annlang.compare("1", "9").summary["runs"]:
        figures = own[one["name"]]["holdout"] or own[one["name"]]["stages"][-1]
        assert one[key] == pytest.approx(figures[key], abs=1e-4)
        assert one[f"{key}_interval"] == pytest.approx(figures["interval"], abs=1e-4)


def test_the_best_of_many_useless_runs_is_worth_a_coin(tmp_path):
    data, names = simulated(80, effect=0), [f"g{gene}" for gene in range(16)]
    for name in names:
        (tmp_path / "gene.txt").write_text(name)
        run(name, f'genes "gene.txt"; {DISCRIMINANT}; validate 4', data)
    found = annlang.compare(*names).summary
    assert found["runs"][0]["error"] + 0.04 < found["corrected"]["value"]
    assert found["corrected"]["interval"][0] < 0.5 < found["corrected"]["interval"][1]


def test_related_samples_count_once():
    matrix, sheet = simulated(40, effect=0.8)
    twice = pd.concat([matrix, matrix.rename(index=lambda name: f"t{name}")])
    labels = pd.concat([sheet] * 2).set_axis(twice.index).assign(donor=np.tile(np.arange(40), 2))
    own = {name: run(name, f"group donor; validate 4; panel {name}; {DISCRIMINANT}", (twice, labels)) for name in "19"}
    best = annlang.compare("1", "9").summary["runs"][0]
    assert best["error_interval"] == pytest.approx(own[best["name"]]["stages"][-1]["interval"])


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ("validate 4; holdout 10", "only one of them tested 10 samples"),
        ("validate 5", "4-fold cross-validation, and the other in 5-fold"),
        ("validate 4; target number level", "different outcomes"),
        ("validate off", "neither cross-validation nor a holdout"),
    ],
)
def test_runs_that_cannot_be_paired_are_refused(other, cause):
    run("first", f"validate 4; panel 2; {DISCRIMINANT}", followed(60))
    run("other", f"{other}; panel 2; {'roundrobin 3' if 'target' in other else DISCRIMINANT}", followed(60))
    with pytest.raises(annlang.Mistake, match=cause):
        annlang.compare("first", "other")


def test_a_run_without_its_repeats_is_compared_by_mean_votes_and_a_damaged_one_is_refused(tmp_path):
    for name, repeats in (("a", "x2"), ("b", "x2"), ("c", "")):
        run(name, f"validate 4 {repeats}; seed {ord(name)}; panel 2; {DISCRIMINANT}")
    assert len(annlang.compare("a", "c").summary["pairs"]) == 2
    (tmp_path / "a/repeats.csv").unlink()
    assert ["different folds" in one or "mean votes" in one for one in annlang.compare("a", "b").summary["notes"]] == [
        True,
        True,
    ]
    with pytest.raises(annlang.Mistake, match="same number of repeats"):
        annlang.compare("a", "c")
    shutil.copytree("c", "d")
    pd.read_csv("d/predictions.csv").head(70).to_csv("d/predictions.csv", index=False)
    for folders, cause in (("cd", "not as the run wrote it"), ("cc", "different runs"), ("ce", "no results.json")):
        with pytest.raises(annlang.Mistake, match=cause):
            annlang.compare(*folders)
