import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import annlang
from annlang.output.spreadsheet import write_csv
from synthetic import simulated, write_study_files


def run(study="backend centroid; roundrobin 3", **options):
    matrix, sheet = simulated()
    return annlang.run(study, matrix, labels=sheet, report=False, **options)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_new_run_removes_its_old_files_and_nothing_else(tmp_path):
    run("backend centroid; roundrobin 3; calibrate", out=tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    assert (tmp_path / "formula.csv").exists()
    run(out=tmp_path)
    assert not (tmp_path / "formula.csv").exists()
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_file_that_cannot_be_replaced_leaves_all_the_old_ones_and_the_new(tmp_path, monkeypatch):
    run(out=tmp_path)
    before, replace = contents(tmp_path), Path.replace

    def locked(source, target):
        if source == tmp_path / "predictions.csv":
            raise PermissionError(13, "Permission denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(annlang.Mistake, match="Permission denied"):
        run(out=tmp_path, seed=2)
    (kept,) = tmp_path.glob("new-results-*")
    assert "seed 2" in (kept / "methods.txt").read_text()
    shutil.rmtree(kept)
    assert contents(tmp_path) == before


def test_another_programs_files_are_not_replaced(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    run().model.save(tmp_path / "model.annlang")
    before = contents(tmp_path)
    with pytest.raises(annlang.Mistake, match=r"report\.html.*did not write"):
        run(out=tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs POSIX links and pipes")
def test_a_link_or_a_pipe_is_written_through(tmp_path):
    table = pd.DataFrame({"a": [1]})
    (tmp_path / "link.csv").symlink_to(tmp_path / "real.csv")
    write_csv(table, tmp_path / "link.csv")
    assert (tmp_path / "real.csv").read_text() == "a\n1\n"
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_csv(table, tmp_path / "pipe")
    assert os.read(reader, 100) == b"a\n1\n"
    os.close(reader)
    with pytest.raises(annlang.Mistake, match="Cannot write"):
        write_csv(table, tmp_path)


def test_results_never_replace_an_input(tmp_path):
    run(out=tmp_path)
    with pytest.raises(annlang.Mistake, match="which is an input"):
        run(f'genes "{tmp_path / "panel.csv"}"; roundrobin 3', out=tmp_path)


def test_results_show_themselves_in_a_notebook():
    results = run('title "<b>mine</b>"; backend centroid; roundrobin 3')
    assert "&lt;b&gt;mine" in results._repr_html_()
    assert "Apparent error" in repr(results)
    assert results.confusion.to_numpy().sum() == 40


def test_an_interrupt_while_numbers_are_parsed_is_not_lost(tmp_path, monkeypatch):
    def interrupted(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("pandas.read_csv", interrupted)
    with pytest.raises(KeyboardInterrupt):
        annlang.read(write_study_files(tmp_path, *simulated())[0])
