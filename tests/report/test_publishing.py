import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from annlang.output.files import save_table
from annlang.output.publishing import Destination
from annlang.output.spreadsheet import write_csv
from annlang.plugin import Mistake

RUN = ("report.html", "predictions.csv", "model.annlang", "results.json")
FILES = ("figures/roc.svg", "report.html", "predictions.csv", "results.json")


def check_folder(folder, inputs=(), kind="run"):
    Destination(folder, kind, RUN, inputs).check()


def write(folder, files, text):
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def publish(folder, text, files=FILES, kind="run"):
    with Destination(folder, kind, RUN).writing() as scratch:
        write(scratch, files, text)


def set_aside(folder):
    """Takes away the new output that could not be put in place, and gives its contents."""
    (kept,) = folder.glob("new-results-*")
    found = contents(kept)
    shutil.rmtree(kept)
    return found


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


def visible(folder):
    return {name: text for name, text in contents(folder).items() if not name.startswith(".annlang-")}


def test_new_output_replaces_all_of_the_earlier_and_nothing_else(tmp_path):
    publish(tmp_path, "first")
    write(tmp_path, ["notes.txt", "figures/mine.png"], "mine")
    publish(tmp_path, "second", ["results.json"])
    assert visible(tmp_path) == {"notes.txt": "mine", "figures/mine.png": "mine", "results.json": "second"}


@pytest.mark.parametrize("name", [*FILES, "model.annlang"])
def test_a_file_that_the_user_changed_or_put_there_is_refused_beforehand(tmp_path, name):
    publish(tmp_path, "first")
    write(tmp_path, [name], "mine")
    with pytest.raises(Mistake, match=Path(name).name):
        check_folder(tmp_path)


def test_a_file_that_comes_during_the_work_is_kept(tmp_path):
    with pytest.raises(Mistake, match=r"roc\.svg"), Destination(tmp_path, "run", RUN).writing() as scratch:
        write(scratch, FILES, "new")
        write(tmp_path, ["figures/roc.svg"], "mine")
    assert set_aside(tmp_path) == dict.fromkeys(FILES, "new")
    assert contents(tmp_path) == {"figures/roc.svg": "mine"}


def test_a_run_and_a_report_of_predictions_spare_each_other(tmp_path):
    publish(tmp_path / "run", "run")
    publish(tmp_path / "report", "report", FILES[:2], "report")
    for folder, kind in (("run", "report"), ("report", "run")):
        with pytest.raises(Mistake, match=r"report\.html"):
            check_folder(tmp_path / folder, kind=kind)


def test_an_input_is_never_replaced_nor_a_file_taken_for_a_folder(tmp_path):
    publish(tmp_path, "first")
    with pytest.raises(Mistake, match="is an input"):
        check_folder(tmp_path, [tmp_path / "figures/../predictions.csv"])
    with pytest.raises(Mistake, match="is not a folder"):
        check_folder(tmp_path / "report.html/below")


@pytest.mark.parametrize("moves", range(9))
def test_a_failure_at_any_move_leaves_the_earlier_output_and_keeps_the_new_beside_it(tmp_path, monkeypatch, moves):
    publish(tmp_path, "first")
    before, replace, calls = contents(tmp_path), Path.replace, iter(range(100))

    def failing(source, target):
        if next(calls) == moves:
            raise PermissionError(13, "It is open elsewhere")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(Mistake, match="open elsewhere"):
        publish(tmp_path, "second")
    assert set_aside(tmp_path) == dict.fromkeys(FILES, "second")
    assert contents(tmp_path) == before


KILLED = """
import os, pathlib, sys
from annlang.output.publishing import Destination
replace, calls = pathlib.Path.replace, iter(range(100))
pathlib.Path.replace = lambda *paths: os._exit(9) if next(calls) == int(sys.argv[2]) else replace(*paths)
with Destination(pathlib.Path(sys.argv[1]), "run", sys.argv[3:]).writing() as scratch:
    for name in ("model.annlang", "report.html", "results.json"):
        (scratch / name).write_text("second")
"""


@pytest.mark.parametrize("moves", [2, 5, 7])
def test_a_run_killed_between_moves_is_undone(tmp_path, moves):
    publish(tmp_path, "first")
    before = contents(tmp_path)
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path, str(moves), *RUN]).returncode == 9
    assert contents(tmp_path) != before
    check_folder(tmp_path)
    assert contents(tmp_path) == before


def test_the_scratch_files_of_a_live_run_stay(tmp_path):
    with Destination(tmp_path, "run", RUN).writing() as scratch:
        write(scratch, FILES, "live")
        check_folder(tmp_path)
    assert visible(tmp_path) == dict.fromkeys(FILES, "live")


def test_a_table_replaces_only_an_earlier_table_as_it_was_written(tmp_path):
    publish(tmp_path, "run")
    (tmp_path / "new.csv").touch()
    for text in ("first", "second"):
        save_table(pd.DataFrame({text: []}), tmp_path / "new.csv", [])
        assert (tmp_path / "new.csv").read_text() == f"{text}\n"
    write(tmp_path, ["samples.csv", "new.csv"], "mine")
    for name in ("samples.csv", "new.csv", "predictions.csv", "figures"):
        with pytest.raises(Mistake, match=name):
            Destination.of_file(tmp_path / name, []).check()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_and_a_link_stay_what_they_are(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader, table = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), pd.DataFrame({"new": []})
    save_table(table, tmp_path / "pipe", [])
    assert os.read(reader, 100) == b"new\n"
    os.close(reader)
    (tmp_path / "link.csv").symlink_to(tmp_path / "real.csv")
    save_table(table, tmp_path / "link.csv", [])
    assert (tmp_path / "link.csv").is_symlink()
    assert (tmp_path / "real.csv").read_text() == "new\n"


@pytest.mark.parametrize(("text", "start"), [("benign", b"class"), ("bösartig", b"\xef\xbb\xbfclass")])
def test_a_table_has_the_mark_that_excel_needs_where_it_is_not_ascii(tmp_path, text, start):
    write_csv(pd.DataFrame({"class": [text]}), tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_bytes().startswith(start)
    assert pd.read_csv(tmp_path / "table.csv")["class"].tolist() == [text]
