import json

import pytest
import typer
from typer.testing import CliRunner

from annlang.cli.inspect import inspect
from annlang.cli.run import run as run_study
from synthetic import simulated

MATRIX = "gene,=1+1,[red]b,c\x1b[2J\nTP53,21.1956703099278,2,3\nCD4,4,,6\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text(MATRIX)
    (tmp_path / "sheet.csv").write_text("id,class\n=1+1,-/-\n[red]b,+/+\n")
    app = typer.Typer()
    app.command()(inspect)
    return lambda line: CliRunner().invoke(app, line.split())


def test_json(run):
    summary = json.loads(run("data.csv --labels sheet.csv --json").stdout)
    assert (summary["genes"], summary["samples"], summary["missing"]) == (2, 3, 1)
    assert (summary["gene_ids"], summary["first_value"]) == (["TP53", "CD4"], 21.1956703099278)
    assert summary["columns"] == {"class": {"-/-": 1, "+/+": 1, "": 1}}


def test_a_files_text_stays_text(run):
    shown = run("data.csv").stdout
    assert "[red]b" in shown
    assert "\x1b[2J" not in shown


def test_a_sheet_alone_is_described(run):
    shown = run("sheet.csv").stdout
    assert "holds no expression values" in shown
    assert "-/- (1), +/+ (1)" in shown


def test_a_dataset_by_its_name(run):
    assert json.loads(run("khan --json").stdout)["genes"] == 2308


def test_a_saved_sheet_runs_no_formula_and_joins_again(run, tmp_path):
    first = json.loads(run("data.csv --labels sheet.csv --save-labels saved.csv --json").stdout)
    assert "'=1+1,'-/-" in (tmp_path / "saved.csv").read_text()
    assert json.loads(run("data.csv --labels saved.csv --json").stdout)["columns"] == first["columns"]


@pytest.mark.parametrize("name", ["data.csv", "sheet.csv"])
def test_saving_overwrites_nothing(run, tmp_path, name):
    before = (tmp_path / name).read_text()
    assert "not overwritten" in str(run(f"data.csv --save-labels {name}").exception)
    assert (tmp_path / name).read_text() == before


def test_the_layout_is_printed_as_options(run):
    assert "rows genes id gene missing 0" in run("data.csv --missing 0").stdout
    assert json.loads(run("data.csv --json").stdout)["layout"]["rows"] == "genes"


def test_run_takes_the_options_that_a_refusal_names(tmp_path):
    matrix, sheet = simulated()
    matrix.assign(TTP=range(100, 140)).join(sheet).to_csv(data := tmp_path / "data.csv")
    app = typer.Typer()
    app.command()(run_study)
    command = ["-e", "backend centroid; roundrobin 2; validate off", "--data", str(data), "--json"]
    command += ["--no-report", "--out", str(tmp_path / "out")]
    assert "--ignore" in str(CliRunner().invoke(app, command).exception)
    summary = CliRunner().invoke(app, [*command, "--ignore", "TTP", "--values", "log"]).stdout
    assert "Read with: ignore TTP values log" in summary
