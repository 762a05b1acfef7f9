import copy
import logging
import subprocess
import sys
import warnings

import matplotlib
import pytest
from annlang.output.report.answer import answers
from annlang.output.report.gallery import Gallery

from annlang.output.report import accuracy, document, gallery


def broken(*arguments):
    raise ValueError("/a/private/path")


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, annlang.output.report; sys.exit(bool({'matplotlib', 'scipy', 'jinja2'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_run_gives_the_same_bytes_whatever_the_users_settings_and_leaves_them_alone(one_gene, tmp_path):
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black", "savefig.bbox": "tight"}):
        before = repr(matplotlib.rcParams), list(warnings.filters), logging.getLogger("matplotlib").level
        one_gene.results.save(tmp_path)
        assert (repr(matplotlib.rcParams), warnings.filters, logging.getLogger("matplotlib").level) == before
    for path in [one_gene.folder / "report.html", *one_gene.folder.glob("figures/*")]:
        assert path.read_bytes() == (tmp_path / path.relative_to(one_gene.folder)).read_bytes(), path.name


def test_missing_glyphs_pass_in_silence(hostile, tmp_path, monkeypatch, recwarn, caplog, capfd):
    monkeypatch.setattr(gallery, "SECTIONS", {"Accuracy": {"confusion": "accuracy"}})
    monkeypatch.setattr("annlang.output.report.style._other_scripts", lambda: ["No Such Font"])
    assert gallery.draw_figures(hostile.results, tmp_path).failures == []
    assert (recwarn.list, caplog.text, capfd.readouterr().err) == ([], "", "")


def test_a_figure_that_fails_is_named_and_the_others_are_drawn(one_gene, tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, "SECTIONS", {"Accuracy": {"roc": "accuracy", "confusion": "accuracy"}})
    monkeypatch.setattr(accuracy, "roc", broken)
    one_gene.results.save(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "could not be drawn: roc (ValueError)" in page
    assert "private" not in page
    assert {path.name for path in tmp_path.glob("figures/*")} == {"confusion.svg", "confusion.png"}


def test_a_report_that_fails_loses_no_results(one_gene, tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, "SECTIONS", {})
    monkeypatch.setattr(document, "document", broken)
    one_gene.results.save(tmp_path)
    assert "could not be made" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "results.json").read_text() == one_gene.results.json()


def test_the_report_names_files_but_not_their_folder(one_gene):
    assert "values.csv" in one_gene.page
    assert "samples.csv" in one_gene.page
    assert "private-project" not in one_gene.page


def test_a_long_sample_table_leaves_out_right_calls_first(hostile, monkeypatch):
    samples = hostile.results.predictions
    doubtful = samples[(samples["truth"] != samples["predicted"]) | ~samples["diagnosed"]]
    monkeypatch.setattr(document.tables, "MOST_SAMPLES", len(doubtful))
    names = document.tables.sample_table(hostile.results).columns[0].cells
    assert [cell.text for cell in names] == doubtful["sample"].tolist()
    assert "are left to predictions.csv" in document.document(hostile.results, Gallery())


@pytest.mark.parametrize(
    ("error", "interval", "test", "verdict"),
    [
        (0.02, [0.0, 0.1], None, "Very likely"),
        (0.2, [0.1, 0.35], None, "Probably"),
        (0.3, [0.2, 0.45], None, "Not shown"),
        (0.7, [0.55, 0.8], None, "Not shown"),
        (0.3, [0.2, 0.45], {"runs": 99, "p": 0.01}, "Yes"),
        (0.2, [0.1, 0.35], {"runs": 99, "p": 0.2}, "Not shown"),
        (0.2, [0.1, 0.35], {"runs": 9, "p": 0.1}, "Probably"),
        (0.2, [0.1, 0.35], {"runs": 9, "p": 0.5}, "Not shown"),
        (0.42, [0.3, 0.55], {"runs": 99, "p": 0.01}, "No better than guessing"),
    ],
)
def test_better_than_chance_goes_no_further_than_the_evidence(one_gene, error, interval, test, verdict):
    summary = copy.deepcopy(one_gene.results.summary) | {"permutation": test}
    summary["stages"][-1] |= {"error": error, "interval": interval, "guessing_error": 0.4, "apparent_error": 0.0}
    how_well, chance, _ = answers(summary, ["g0"], True)
    assert (how_well.short, chance.short) == (f"{error:.1%} error", verdict)


def test_the_apparent_error_is_never_the_headline(hostile):
    summary = hostile.results.summary | {"validation": None}
    assert answers(summary, [], True)[0].short == f"{summary['holdout']['error']:.1%} holdout error"
    how_well, chance, _ = answers(summary | {"holdout": None}, [], True)
    assert (how_well.short, chance.short) == ("Not measured", "Unknown")
