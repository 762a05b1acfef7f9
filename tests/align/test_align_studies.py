"""`align` in whole studies."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import annlang
from real_data import real

RECIPE = "align; panel 10; backend discriminant; roundrobin 3"


@pytest.fixture(scope="module")
def study():
    """Three laboratories: logs, counts and ratios, each with its own mix of classes."""
    random = np.random.default_rng(0)
    ill = np.concatenate([np.arange(30) < count for count in (8, 22, 15)])
    cohorts = np.arange(90) // 30
    logs = random.normal(9, 1.5, 80) + random.normal(0, 0.7, (3, 80))[cohorts] + random.normal(size=(90, 80))
    logs[:, :12] += np.outer(ill - 0.5, [1.8, -1.8] * 6)
    values = np.vstack([logs[:30], np.round(2 ** logs[30:60]), 0.3 * (logs[60:] - logs[60:].mean(axis=0))])
    ids = [f"s{row}" for row in range(90)]
    sheet = pd.DataFrame({"class": np.where(ill, "ill", "well"), "cohort": np.array(["a", "b", "c"])[cohorts]}, ids)
    return pd.DataFrame(values, ids).add_prefix("g"), sheet


@pytest.mark.parametrize("folds", ["validate by cohort", "validate 3"])
@pytest.mark.parametrize("backend", ["discriminant", "centroid"])
def test_cohorts_on_three_scales(study, folds, backend):
    values, sheet = study
    text = f"{folds}; {RECIPE.replace('discriminant', backend)}"
    assert annlang.run(text, values, labels=sheet, column="class", jobs=1).error < 0.08


def test_a_saved_model_needs_its_panel_alone(study, tmp_path):
    values, sheet = study
    annlang.run(f"validate off; {RECIPE}", values[:30], labels=sheet, column="class").model.save(tmp_path / "m.annlang")
    model = annlang.load_model(tmp_path / "m.annlang")
    new, truth = values[list(model.genes)][30:60], sheet["class"][30:60].to_numpy()
    assert new.shape[1] == 10
    assert (model.predict(new)["predicted"] == truth).mean() > 0.9
    assert model.predict(new[:1], reference=new[1:])["predicted"][0] == truth[0]


def test_a_batch_of_one_class_does_not_give_its_test_samples_away():
    """Only the first batch has signal. The other eight hold noise, and one class each."""
    random = np.random.default_rng(0)
    batches = np.repeat(np.arange(9), [40] + [15] * 8)
    ill = np.where(batches, batches, np.arange(160)) % 2 == 0
    logs = random.normal(8, 1, (9, 200))[batches] + random.normal(size=(160, 200))
    logs[:40, :20] += 1.5 * ill[:40, None]
    values = pd.DataFrame(logs).add_prefix("g").add_prefix("s", axis=0)
    sheet = pd.DataFrame({"class": np.where(ill, "ill", "well"), "batch": batches.astype(str)}, values.index)
    text = f"validate 3; {RECIPE.replace('align', 'align by batch')}"
    calls = annlang.run(text, values, labels=sheet, column="class", jobs=1).predictions.set_index("sample")
    wrong = calls["predicted"][sheet.index] != sheet["class"]
    assert wrong[:40].mean() < 0.15
    assert 0.3 < wrong[40:].mean() < 0.7


def test_one_platform_predicts_er_status_on_another():
    """Affymetrix intensities for training, and Agilent ratios held out."""
    files = {name: real(f"raw/r/{name}s.rda").as_posix() for name in ("vdx", "nki")}
    cohorts = "; ".join(f'cohort {name} "{path}"' for name, path in files.items())
    text = f"{cohorts}; match symbol; labels column er; holdout by cohort nki; validate off; {RECIPE}"
    results = annlang.run(text, jobs=1)
    held = results.predictions.query("set == 'holdout'").set_index("sample")
    assert len(held) == 150
    assert results.summary["holdout"]["balanced_error"] < 0.2
    assert results.summary["holdout"]["adapted"]["balanced_error"] < 0.15
    again = results.model.predict(files["nki"], column="er").set_index("sample")
    assert (again["predicted"][held.index] == held["predicted"]).all()


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_from_rna_seq_to_a_nanostring_laboratorys_calculator_in_three_commands(tmp_path):
    import openpyxl

    def annlang_says(*arguments):
        command = [sys.executable, "-m", "annlang", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, encoding="utf-8").stdout

    folder = real("targeted/ovarian_chemo_nanostring")
    *cohorts, laboratory = (folder / f"{name}.tsv.gz" for name in ("Adzibolosu", "Helsinki", "Javellana", "James"))
    sheet = pd.read_csv(folder / "samples.tsv", sep="\t", index_col="sample")
    sheet.query("cohort == 'James'").groupby("class").head(3)[["class"]].to_csv(tmp_path / "known.csv")
    study = annlang_says("new", *cohorts, "--labels", folder / "samples.tsv", "--column", "class", "--assay")
    (tmp_path / "ovary.study").write_text(study, encoding="utf-8")
    annlang_says("run", "ovary.study", "--no-report", "--jobs", "1")
    annlang_says("adapt", "results/ovary", laboratory, "--labels", "known.csv", "--out", "our-lab")

    model, values = annlang.load_model(tmp_path / "our-lab"), pd.read_csv(laboratory, sep="\t", index_col=0).T
    table = model.predict(values[list(model.panel)]).set_index("sample").query("set != 'training'")
    assert np.mean(table["predicted"] != sheet["class"][table.index]) < 0.2
    patients, book = table.iloc[::7], openpyxl.load_workbook(tmp_path / "our-lab" / "calculator.xlsx")
    for patient in patients.index:
        for name, value, *_ in book["Calculator"].iter_rows(min_row=6, max_row=5 + len(model.panel)):
            value.value = values.loc[patient, name.value]
        book.save(tmp_path / f"{patient}.xlsx")
    profile, files = f"-env:UserInstallation={(tmp_path / 'office').as_uri()}", patients.index + ".xlsx"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "done", *files]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    for patient, expected in patients.iterrows():
        rows = openpyxl.load_workbook(tmp_path / "done" / f"{patient}.xlsx", data_only=True).active.values
        shown = {row[4]: row[5] for row in rows}
        assert shown["Call"] == expected["predicted"]
        assert shown["Probability of before_chemo"] == pytest.approx(expected["probability_before_chemo"], abs=1e-5)
