"""The installed command, as a process."""

import json
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

from synthetic import simulated, votes, write_study_files

COMMAND = [sys.executable, "-m", "annlang"]
FILES = 'data "values.tsv"; labels "samples.csv"'


def annlang(*arguments, cwd):
    return subprocess.run([*COMMAND, *arguments], cwd=cwd, capture_output=True, encoding="utf-8", check=False)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".permutations"}


@pytest.fixture
def folder(tmp_path):
    write_study_files(tmp_path, *simulated())
    return tmp_path


def test_run_then_predict(folder):
    (folder / "mine.study").write_text(f"{FILES}\nholdout 8; ftest keep 5; backend centroid; roundrobin 3")
    done = annlang("run", str(folder / "mine.study"), "--json", "--no-report", "--seed", "5", cwd=folder.parent)
    out = folder.parent / "results/mine"
    summary = json.loads(done.stdout)
    assert summary == json.loads((out / "results.json").read_text())
    assert (summary["samples"], summary["holdout"]["samples"], summary["provenance"]["seed"]) == (32, 8, 5)
    assert [entry["name"] for entry in summary["provenance"]["inputs"]][:2] == ["values.tsv", "samples.csv"]
    assert "10-fold cross-validation" in (out / "methods.txt").read_text()
    assert pd.read_csv(out / "panel.csv").columns[:5].tolist() == ["gene", "rank", "score", "class", "frequency"]

    done = annlang("predict", str(out), "values.tsv", "--labels", "samples.csv", "--out", "new.csv", cwd=folder)
    assert "How well does it classify? Error" in done.stdout
    ran, predicted = pd.read_csv(out / "predictions.csv"), pd.read_csv(folder / "new.csv")
    assert predicted.columns.equals(ran.columns)
    held = ran["set"] == "holdout"
    assert votes(predicted[held]).to_numpy() == pytest.approx(votes(ran[held]).to_numpy(), abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["run"], "either a study file or"),
        (["run", "-e", "roundrobin 3"], "names no data"),
        (["run", "-e", "roundrobin 3", "--data", "kahn"], "Did you mean `khan`"),
        (["run", "-e", "roundrobin 3", "--data", "gone.tsv"], "gone.tsv"),
        (["run", "-e", f"{FILES}; roundrobin 3", "--out", "values.tsv"], "is not a folder"),
        (["check", "gone.study"], "Cannot read gone.study"),
        (["plan", "-e", "rondrobin 3"], "^^^^^^^^^"),
        (["predict", "values.tsv", "values.tsv"], "not an annlang model"),
        (["predict", "model.annlang", "values.tsv", "--out", "values.tsv"], "is an input"),
    ],
)
def test_a_mistake_exits_with_2_and_no_traceback(folder, arguments, says):
    done = annlang(*arguments, cwd=folder)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert says in done.stderr


def test_names_stay_text_in_the_terminal_and_in_a_spreadsheet(tmp_path):
    matrix, sheet = simulated()
    sheet["class"] = sheet["class"].map({"A": "[bold]A[/x]", "B": "=1+1"})
    write_study_files(tmp_path, matrix.rename(columns={"g0": "@SUM(1)\x1b[2J"}), sheet)
    study = f"{FILES}; ftest keep 6; backend centroid; roundrobin 3"
    done = annlang("run", "-e", study, "--out", "out", "--no-report", cwd=tmp_path)
    assert "[bold]A[/x]" in done.stdout
    assert "\x1b" not in done.stdout
    assert set(pd.read_csv(tmp_path / "out/predictions.csv")["truth"]) == {"[bold]A[/x]", "'=1+1"}
    assert "'@SUM(1)" in (tmp_path / "out/panel.csv").read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_a_failed_or_interrupted_run_leaves_earlier_results_whole(folder):
    study = f"{FILES}; backend centroid; roundrobin 3"
    annlang("run", "-e", study, "--out", "out", "--no-report", cwd=folder)
    before = contents(folder / "out")
    assert annlang("run", "-e", f"log2; {study}", "--out", "out", cwd=folder).returncode == 2

    endless = [*COMMAND, "run", "-e", f"{study}; permute 100000", "--out", "out"]
    with subprocess.Popen(endless, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (folder / "out/.permutations").exists():
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        messages = process.communicate()[1]
    assert (process.returncode, "Traceback" in messages) == (130, False)
    assert contents(folder / "out") == before


def test_a_closed_pipe_does_not_lose_the_results(folder):
    call = [*COMMAND, "run", "-e", f"{FILES}; backend centroid; roundrobin 3", "--out", "out", "--no-report"]
    with subprocess.Popen(call, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.close()
    assert process.returncode == 0
    assert (folder / "out/results.json").exists()


@pytest.mark.parametrize("place", ["study.study", "elsewhere/study.study"])
def test_a_new_study_finds_its_files_wherever_it_is_saved(folder, place):
    (folder / "elsewhere").mkdir()
    with (folder / place).open("w") as study:
        subprocess.run([*COMMAND, "new", "values.tsv", "--labels", "samples.csv"], cwd=folder, stdout=study, check=True)
    assert ('data "values.tsv"' in (folder / place).read_text()) == (place == "study.study")
    assert annlang("run", place, "--no-report", cwd=folder).returncode == 0


@pytest.fixture
def trained(folder):
    study = f"{FILES}; validate off; panel 6; backend discriminant; roundrobin 3"
    annlang("run", "-e", study, "--out", "results", "--no-report", cwd=folder)
    return folder


@pytest.mark.parametrize("name", ["samples.csv", "results/predictions.csv"])
def test_predict_replaces_only_its_own_table(trained, name):
    before = (trained / name).read_bytes()
    assert annlang("predict", "results", "values.tsv", "--out", name, cwd=trained).returncode == 2
    assert (trained / name).read_bytes() == before


def test_a_file_that_is_refused_whole_exits_2_and_json_says_so(trained):
    (1000 * 2 ** simulated(seed=1)[0]).T.to_csv(trained / "unlogged.csv")
    done = annlang("predict", "results", "unlogged.csv", "--labels", "samples.csv", "--json", cwd=trained)
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["refused"], "error" in answer) == (2, True, False)
    assert not any(row["diagnosed"] for row in answer["predictions"])


def test_two_files_are_validated_with_one_command(trained):
    matrix = simulated(seed=1)[0]
    matrix[:16].T.to_csv(trained / "oslo.csv")
    matrix[16:].T.to_csv(trained / "delhi.csv")
    arguments = ["predict", "results", "oslo.csv", "delhi.csv", "--labels", "samples.csv", "--json"]
    cohorts = json.loads(annlang(*arguments, "--report", "external", cwd=trained).stdout)["by_cohort"]
    assert [(one["name"], one["samples"]) for one in cohorts] == [("oslo", 16), ("delhi", 24)]
    assert all(one["errors"] <= 1 for one in cohorts)
    assert "delhi" in (trained / "external/report.html").read_text("utf-8")
    assert "In delhi (24 samples), the error was 0.0%" in (trained / "external/methods.txt").read_text("utf-8")
    assert annlang(*arguments, "--report", "results", cwd=trained).returncode == 2
