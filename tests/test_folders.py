import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from annlang.output.atomic import replacing
from annlang.output.folders import check_folder, check_table_file, holds_results, publishing, publishing_table
from annlang.plugin import Mistake

RUN = ("figures", "report.html", "predictions.csv", "model.annlang", "results.json")
REPORT = ("figures", "report.html")
FILES = ("figures/roc.svg", "report.html", "predictions.csv", "results.json")


def write(folder, files, text):
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def publish(folder, text, files=FILES, names=RUN):
    with publishing(folder, [], names) as scratch:
        write(scratch, files, text)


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
        check_folder(tmp_path, [], RUN)


def test_a_file_that_comes_during_the_work_is_kept(tmp_path):
    with pytest.raises(Mistake, match=r"roc\.svg"), publishing(tmp_path, [], RUN) as scratch:
        write(scratch, FILES, "new")
        write(tmp_path, ["figures/roc.svg"], "mine")
    assert contents(tmp_path) == {"figures/roc.svg": "mine"}


def test_a_run_and_a_report_of_predictions_spare_each_other(tmp_path):
    publish(tmp_path / "run", "run")
    publish(tmp_path / "report", "report", FILES[:2], REPORT)
    for folder, names in (("run", REPORT), ("report", RUN)):
        with pytest.raises(Mistake, match=r"report\.html"):
            check_folder(tmp_path / folder, [], names)


def test_an_input_is_never_replaced_nor_a_file_taken_for_a_folder(tmp_path):
    publish(tmp_path, "first")
    with pytest.raises(Mistake, match="is an input"):
        check_folder(tmp_path, [tmp_path / "figures/../predictions.csv"], RUN)
    with pytest.raises(Mistake, match="is not a folder"):
        check_folder(tmp_path / "report.html/below", [], RUN)


def test_results_without_a_manifest_are_known_by_their_contents(tmp_path):
    write(tmp_path, ["model.annlang"], "PK")
    write(tmp_path, ["report.html"], "mine")
    assert not holds_results(tmp_path)
    with pytest.raises(Mistake, match=r"report\.html"):
        check_folder(tmp_path, [], RUN)
    write(tmp_path, ["results.json"], json.dumps({"format": 1, "provenance": {"versions": {"annlang": "0.1.0"}}}))
    assert holds_results(tmp_path)
    with pytest.raises(Mistake, match=r"report\.html"):
        check_folder(tmp_path, [], RUN)
    write(tmp_path, ["report.html"], '<p class="eyebrow">annlang report</p>')
    write(tmp_path, ["figures/mds.svg", "figures/mine.svg"], "<svg>")
    publish(tmp_path, "new")
    assert visible(tmp_path) == dict.fromkeys(FILES, "new") | {"figures/mine.svg": "<svg>"}


@pytest.mark.parametrize("moves", range(9))
def test_a_failure_at_any_move_leaves_the_earlier_output(tmp_path, monkeypatch, moves):
    publish(tmp_path, "first")
    before, replace, calls = contents(tmp_path), Path.replace, iter(range(100))

    def failing(source, target):
        if next(calls) == moves:
            raise PermissionError(13, "It is open elsewhere")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(Mistake, match="open elsewhere"):
        publish(tmp_path, "second")
    assert contents(tmp_path) == before


KILLED = """
import os, pathlib, sys
from annlang.output.folders import publishing
replace, calls = pathlib.Path.replace, iter(range(100))
pathlib.Path.replace = lambda *paths: os._exit(9) if next(calls) == int(sys.argv[2]) else replace(*paths)
with publishing(pathlib.Path(sys.argv[1]), [], sys.argv[3:]) as scratch:
    for name in ("model.annlang", "report.html", "results.json"):
        (scratch / name).write_text("second")
"""


@pytest.mark.parametrize("moves", [2, 5, 7])
def test_a_run_killed_between_moves_is_undone(tmp_path, moves):
    publish(tmp_path, "first")
    before = contents(tmp_path)
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path, str(moves), *RUN]).returncode == 9
    assert contents(tmp_path) != before
    write(tmp_path, [".annlang-12-34.part", ".unfinished-x/report.html"], "left")
    check_folder(tmp_path, [], RUN)
    assert contents(tmp_path) == before


def test_a_folder_that_only_has_the_name_of_a_scratch_folder_stays(tmp_path):
    write(tmp_path, [".unfinished-chapters/one.txt"], "mine")
    check_folder(tmp_path, [], RUN)
    assert contents(tmp_path) == {".unfinished-chapters/one.txt": "mine"}


def test_the_scratch_files_of_a_live_run_stay(tmp_path):
    with publishing(tmp_path, [], RUN) as scratch, replacing(tmp_path / "other.csv") as part:
        write(scratch, FILES, "live")
        part.write_text("live")
        check_folder(tmp_path, [], RUN)
    assert visible(tmp_path) == dict.fromkeys([*FILES, "other.csv"], "live")


def test_a_table_replaces_only_an_earlier_table_as_it_was_written(tmp_path):
    publish(tmp_path, "run")
    (tmp_path / "new.csv").touch()
    for text in ("first", "second"):
        with publishing_table(tmp_path / "new.csv", []) as file:
            file.write_text(text)
        assert (tmp_path / "new.csv").read_text() == text
    write(tmp_path, ["samples.csv", "new.csv"], "mine")
    for name in ("samples.csv", "new.csv", "predictions.csv", "figures"):
        with pytest.raises(Mistake, match=name):
            check_table_file(tmp_path / name, [])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_and_a_link_stay_what_they_are(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    check_table_file(tmp_path / "pipe", [])
    with publishing_table(tmp_path / "pipe", []) as file:
        assert file == tmp_path / "pipe"
    (tmp_path / "link.csv").symlink_to(tmp_path / "real.csv")
    with publishing_table(tmp_path / "link.csv", []) as file:
        file.write_text("new")
    assert (tmp_path / "link.csv").is_symlink()
    assert (tmp_path / "real.csv").read_text() == "new"
