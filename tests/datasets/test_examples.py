from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from typer.testing import CliRunner

import annlang
from annlang.cli.app import app
from annlang_datasets import Khan, SimulatedFever, simulation


def example(*arguments):
    return CliRunner().invoke(app, ["example", *arguments], catch_exceptions=False).stdout


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_files_hold_the_dataset():
    example("khan")
    matrix = np.vstack([annlang.read(name).matrix for name in ("expression.csv", "new.csv")])
    np.testing.assert_allclose(matrix, Khan().load().matrix, atol=1e-4)


def test_an_edited_file_is_never_overwritten():
    example("khan")
    example("khan")
    Path("samples.csv").write_text("mine")
    Path("expression.csv").unlink()
    with pytest.raises(annlang.Mistake, match=r"overwrite samples\.csv"):
        example("khan")
    assert Path("samples.csv").read_text() == "mine"
    assert not Path("expression.csv").exists()


@pytest.mark.parametrize("name", ["simulated_fever", "simulated_cancer"])
def test_simulated_data_says_so(name):
    assert "simulated" in example(name).splitlines()[0]
    assert "simulated" in annlang.read(name).remarks[0]


@pytest.mark.parametrize(("name", "message"), [("alizadeh", "no example files"), ("kahn", "no dataset")])
def test_a_name_without_files_is_refused(name, message):
    with pytest.raises(annlang.Mistake, match=message):
        example(name)


def test_a_plate_has_only_the_genes_that_were_ordered():
    Path("plate.txt").write_text(SimulatedFever().example_files(["SIM7", "SIM9"])["simulated_plate1.txt"])
    plate = annlang.read("plate.txt")
    assert (plate.genes, len(plate.samples), plate.scale) == (("SIM7", "SIM9"), 6, "ct")
    with pytest.raises(annlang.Mistake, match="simulation lacks"):
        SimulatedFever().example_files(["TP53"])


def test_the_simulated_hazard_rises_with_age_and_stage():
    sheet = pd.concat(sheet for _, sheet in simulation.cancer_cohorts().values()).dropna()
    fitted = CoxPHFitter().fit(sheet, "months", "died", formula="age + stage")
    assert (fitted.confidence_intervals_.iloc[:, 0] > 0).all()
