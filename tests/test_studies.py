"""The shipped studies, against the papers."""

import re

import numpy as np
import pytest

import annlang
from real_data import ROOT, real

STUDIES = ROOT / "studies"


@pytest.fixture
def alizadeh(monkeypatch):
    monkeypatch.setenv("ANNLANG_DATA", str(real("downloads")))


def without_outer_loop(name, seeds):
    study = (STUDIES / name).read_text().replace("validate 10", "validate off")
    return [annlang.run(study, seed=seed) for seed in seeds]


@pytest.mark.parametrize("path", sorted(STUDIES.glob("*.study")), ids=lambda path: path.stem)
def test_every_study_checks_and_runs(path, request):
    assert annlang.check(path) == []
    if "data alizadeh" in path.read_text():
        request.getfixturevalue("alizadeh")
    results = annlang.run(re.sub(r"(?m)^validate.*", "", path.read_text()) + "\nvalidate 2")
    assert results.findings.cross_validation.figures.value is not None
    assert 1 <= len(results.panel) < 200


def test_the_first_study_gives_a_small_panel_and_few_errors():
    results = annlang.run(STUDIES / "first.study")
    assert 12 <= len(results.panel) <= 72
    assert results.error * 83 <= 3


def test_khan():
    (results,) = without_outer_loop("khan-diagnosis.study", [1])
    last, holdout = results.summary["stages"][-1], results.summary["holdout"]
    assert (last["genes"], last["models"], last["apparent_error"]) == (96, 3750, 0)
    assert holdout["samples"] == 20
    assert holdout["errors"] <= 1
    assert holdout["outsiders"] == holdout["outsiders_rejected"] == 5
    assert set(results.panel.nsmallest(2, "selection_rank")["gene"]) == {"296448", "207274"}  # both IGF2
    assert results.panel.set_index("gene").loc["296448", "class"] == "RMS"


def test_prognosis(alizadeh):
    runs = without_outer_loop("oneill-prognosis.study", range(1, 6))
    assert 15 <= np.median([len(results.panel) for results in runs]) <= 60
    assert np.median([results.stages["apparent_error"].iloc[-1] * 40 for results in runs]) <= 2.5
    assert np.median(["GENE3895X" in set(results.panel["gene"]) for results in runs]) == 1


def test_diagnosis(alizadeh):
    runs = without_outer_loop("oneill-diagnosis.study", range(1, 6))
    assert 10 <= np.median([len(results.panel) for results in runs]) <= 35
    assert np.median([results.stages["apparent_error"].iloc[-1] * 96 for results in runs]) <= 4
