"""A diagnosis and a prognosis, each run and then validated through the command."""

import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from synthetic import write_study_files


def patients(count, seed):
    """The genes g0 and g1, age and stage raise the odds of being ill and the hazard."""
    random = np.random.default_rng(seed)
    ids = pd.Index([f"p{seed}-{row:05}" for row in range(count)], name="sample")
    matrix = pd.DataFrame(random.normal(size=(count, 8)).round(4), ids, [f"g{gene}" for gene in range(8)])
    age, stage = random.normal(60, 12, count).round(), random.choice(["I", "II", "III"], count, p=[0.5, 0.3, 0.2])
    level = matrix["g0"] + 0.7 * matrix["g1"] + (age - 60) / 25 + 0.6 * (stage == "III")
    died, left = random.exponential(5 * np.exp(-0.7 * level)), random.exponential(15, count)
    columns = {
        "state": np.where(random.random(count) < 1 / (1 + np.exp(0.5 - 1.5 * level)), "ill", "well"),
        "time": np.minimum(died, left).round(5),
        "event": 1 * (died <= left),
        "age": age,
        "stage": stage,
        "sex": random.choice(["F", "M", None], count, p=[0.45, 0.45, 0.1]),
    }
    return matrix, pd.DataFrame(columns, ids)


def command(*arguments, cwd):
    whole = [sys.executable, "-m", "annlang", *map(str, arguments)]
    return subprocess.run(whole, cwd=cwd, capture_output=True, encoding="utf-8", check=False)


def run_and_validate(folder, study):
    sheets = {}
    for seed, name in enumerate(("run", "new")):
        matrix, sheet = patients(300, seed)
        sheet.iloc[:6, sheet.columns.get_loc("age")] = np.nan
        sheet.iloc[-4:, :3] = None
        (folder / f"{name}-data").mkdir()
        write_study_files(folder / f"{name}-data", matrix, sheet)
        sheets[name] = sheet.join(matrix)
    files = "--data", "run-data/values.tsv", "--labels", "run-data/samples.csv"
    new = "new-data/values.tsv", "--labels", "new-data/samples.csv"
    for done in (
        command("run", "-e", study, *files, "--out", "run", cwd=folder),
        command("predict", "run", *new, "--report", "new", cwd=folder),
    ):
        assert done.returncode == 0, done.stderr
    found = {
        name: SimpleNamespace(
            folder=folder / name,
            summary=json.loads((folder / name / summary).read_text()),
            samples=pd.read_csv(folder / name / "predictions.csv", index_col="sample")
            .combine_first(sheets[name])
            .query("set != 'unlabelled'"),
            table=lambda table, name=name: pd.read_csv(folder / name / "tables" / f"{table}.csv", index_col=0),
            page=(folder / name / "report.html").read_text(encoding="utf-8"),
        )
        for name, summary in (("run", "results.json"), ("new", "validation.json"))
    }
    return SimpleNamespace(**found, command=lambda *arguments: command(*arguments, cwd=folder), patients=patients)


@pytest.fixture(scope="session")
def diagnosis(tmp_path_factory):
    study = """labels column state positive ill; covariates age, stage; validate 5; subgroups sex, age
        panel 2; backend discriminant; roundrobin 3; calibrate; threshold sensitivity 85%
        aim sensitivity 70% specificity 40%"""
    return run_and_validate(tmp_path_factory.mktemp("diagnosis"), study)


@pytest.fixture(scope="session")
def prognosis(tmp_path_factory):
    study = """target survival time event unit years at 2, 5; covariates age, stage; validate 5; subgroups sex
        panel 2; backend cox; roundrobin 3"""
    return run_and_validate(tmp_path_factory.mktemp("prognosis"), study)
