"""formula.csv and calculator.xlsx give what the model gives."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import annlang
from real_data import ROOT
from synthetic import followed

STUDIES = {
    "two classes": "labels column class; log2 plus 1; panel 5 alone; backend discriminant; calibrate; threshold "
    "sensitivity 90%",
    "three classes": "labels column stage; log2 floor 20; center; scale; ftest keep 4; backend centroid; calibrate",
    "survival": "target survival time event at 2; covariates age, stage; log2 plus 1; center; panel 4 alone",
    "number": "target number level; covariates stage; log2; scale; filter variance keep 30; impute; panel 3",
    "a bent covariate": "target number level; covariates stage, dose; log2; panel 3",
    "aligned": "labels column stage; align; panel 6; backend discriminant",
    "adapted, aligned": "labels column class; align; panel 6; backend discriminant; calibrate",
    "adapted, with tanh": "labels column class; normalize cpm; log2 plus 1; panel 6; backend discriminant",
    "adapted survival": "target survival time event at 2; covariates age; align; panel 6",
    "adapted number": "target number level; log2; panel 6 alone",
}


@pytest.fixture(scope="module", params=STUDIES)
def run(request, tmp_path_factory):
    logs, sheet = followed()
    counts = np.ceil(100 * 2**logs).rename(columns={"g10": "=1+1", "g0": "-g0"})
    sheet["class"] = sheet["class"].replace({"B": "=B"})
    sheet["dose"] = (np.sqrt(sheet["age"] - 20) * np.resize([1, -1], len(sheet)) + 20).round(1)
    folder = tmp_path_factory.mktemp("formula")
    study = f"validate off; {STUDIES[request.param]}; roundrobin 3"
    model = annlang.run(study, counts, labels=sheet, out=folder, report=False).model
    if request.param == "aligned":
        counts = np.log2(counts) * np.where(np.arange(len(counts)) == 0, 0.1, 1)[:, None]  # the first is stretched
    elif "adapted" in request.param:
        folder, shifts = folder / "laboratory", np.random.default_rng(0).normal(0, 2, counts.shape[1])
        counts, scale = (35 - logs.to_numpy() + shifts + 0 * counts, "ct") if "align" in study else (counts, "counts")
        model = model.adapt(counts[3:33], sheet, scale, out=folder)
    table = model.predict(counts[:3], labels=sheet)
    assert "dose" not in study or "above,dose" in (folder / "formula.csv").read_text()
    return folder, counts[:3].join(sheet), table


def answers(table):
    figures = table.filter(regex="^(probability_|risk|value)")
    figures = table.filter(regex="^vote_") if figures.empty else figures
    return figures.iloc[:, 1:] if figures.shape[1] == 2 else figures


def test_the_manuals_script_gives_the_models_answers(run, monkeypatch):
    folder, samples, table = run
    monkeypatch.chdir(folder)
    names = {}
    exec(re.search(r"```py\n(.*?)```", (ROOT / "docs/formula.md").read_text("utf-8"), re.S)[1], names)
    scores = np.array([names["score"](sample) for _, sample in samples.iterrows()])
    if "predicted" in table:
        scores = np.exp(scores) / (np.exp(scores).sum(axis=1, keepdims=True) + (scores.shape[1] == 1))
    assert scores == pytest.approx(answers(table).to_numpy(), abs=1e-5)


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_the_workbook_gives_the_models_answers_and_none_while_a_value_is_absent(run):
    import openpyxl

    folder, samples, table = run
    book = openpyxl.load_workbook(folder / "calculator.xlsx")
    rows = [row for row in book["Calculator"].iter_rows(min_row=6) if row[0].value]
    for name, value, *_ in rows:
        assert name.data_type == "s"
        value.value = samples.iloc[0][name.value]
    book.save(folder / "whole.xlsx")
    for name, value, *_ in rows:
        if name.value not in ("age", "stage", "dose"):
            value.value = 1e6 * abs(value.value) ** 3
    book.save(folder / "far.xlsx")
    rows[1][1].value = None
    book.save(folder / "gap.xlsx")
    profile = f"-env:UserInstallation={(folder.parent / 'office').as_uri()}"
    files = ["whole.xlsx", "gap.xlsx", "far.xlsx"]
    subprocess.run(
        ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "done", *files],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    whole, gap, far = (
        {
            row[4]: row[5]
            for row in openpyxl.load_workbook(folder / "done" / name, data_only=True).active.values
            if row[4]
        }
        for name in files
    )
    expected = table.iloc[0]
    figures = [value for label, value in whole.items() if re.match("Probability|Vote|Risk$|level", label)]
    assert figures == pytest.approx(answers(table).iloc[0].tolist(), abs=1e-5)
    assert whole.get("Call", whole.get("Risk group")) == expected.get("predicted", expected.get("group"))
    assert whole.get("Survival at 2") == pytest.approx(expected.get("survival_2"), abs=1e-5)
    assert set(filter(None, gap.values())) == {"1 to enter or mend"}
    assert set(filter(None, far.values())) == {"far from the values that this was made for: check their unit"}


def test_only_the_entries_can_be_changed_and_a_category_stays_text(run):
    import openpyxl

    book = openpyxl.load_workbook(run[0] / "calculator.xlsx")
    assert all(sheet.protection.sheet for sheet in book)
    for name, value, check, *_ in (row for row in book["Calculator"].iter_rows(min_row=6) if row[0].value):
        assert (value.protection.locked, check.protection.locked) == (False, True)
        assert (value.number_format == "@") == (name.value == "stage")


def test_a_covariates_weight_is_for_one_of_its_own_units(tmp_path):
    logs, sheet = followed()
    sheet["level"] = 0.5 * sheet["age"] + np.random.default_rng(0).normal(0, 3, len(sheet))
    study = "validate off; target number level; covariates age; panel 2; roundrobin 2"
    annlang.run(study, logs, labels=sheet, out=tmp_path, report=False)
    age = pd.read_csv(tmp_path / "formula.csv").set_index("name").loc["age"]
    assert (age["tanh"], age["slope"], age["centre"]) == (0, 1, 0)
    assert age["weight"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("recipe", "offer"),
    [
        ("panel 5; backend discriminant", "Add `calibrate`"),
        ("panel 5; calibrate", "`backend discriminant; calibrate` gives one"),
        ("normalize zscore; panel 5; backend discriminant; calibrate", "`panel N alone` gives one"),
    ],
)
def test_a_model_without_a_short_formula_offers_one_that_has(recipe, offer, tmp_path):
    matrix, sheet = followed(samples=30)
    results = annlang.run(
        f"validate off; {recipe}; roundrobin 2", matrix, labels=sheet, column="class", out=tmp_path, report=False
    )
    assert offer in " ".join(repr(results).split())
    assert not (tmp_path / "formula.csv").exists()
