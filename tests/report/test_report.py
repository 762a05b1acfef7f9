import logging
import subprocess
import sys
import warnings

import matplotlib

from annlang.output.report import of_run, registers, write_report
from annlang.output.report.assessment import assessments_of
from annlang.output.report.charts import accuracy
from annlang.output.report.drawing.chart import Chart
from annlang.output.report.page.document import document
from annlang.output.report.page.parts import Page, Section
from report_reading import table_in, texts_in


def page_of(drawings):
    return Page("report", "", "", {}, {}, [], [], [Section("Accuracy", drawings=drawings)])


def broken(*arguments):
    raise ValueError("/a/private/path")


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, annlang.output.report; sys.exit(bool({'matplotlib', 'jinja2'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_run_gives_the_same_bytes_whatever_the_users_settings_and_leaves_them_alone(one_gene, tmp_path):
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black", "savefig.bbox": "tight"}):
        before = repr(matplotlib.rcParams), list(warnings.filters), logging.getLogger("matplotlib").level
        one_gene.results.save(tmp_path)
        assert (repr(matplotlib.rcParams), warnings.filters, logging.getLogger("matplotlib").level) == before
    for path in [one_gene.folder / "report.html", *one_gene.folder.glob("figures/*")]:
        assert path.read_bytes() == (tmp_path / path.relative_to(one_gene.folder)).read_bytes(), path.name


def test_missing_glyphs_pass_in_silence(hostile, tmp_path, monkeypatch, recwarn, caplog, capfd):
    page = page_of({"confusion": lambda: accuracy.confusion(assessments_of(hostile.findings))})
    monkeypatch.setattr(of_run, "run_page", lambda findings: page)
    monkeypatch.setattr("annlang.output.report.drawing.style._other_scripts", lambda: ["No Such Font"])
    write_report(hostile.findings, tmp_path)
    assert (tmp_path / "figures" / "confusion.png").exists()
    assert (recwarn.list, caplog.text, capfd.readouterr().err) == ([], "", "")


def test_a_figure_that_fails_is_named_and_the_others_are_drawn(tmp_path):
    page = document(page_of({"roc": broken, "blank": lambda: Chart("Blank")}), tmp_path)
    assert "could not be drawn: roc (ValueError)" in page
    assert "private" not in page
    assert {path.name for path in tmp_path.iterdir()} == {"blank.svg", "blank.png"}


def test_a_report_that_fails_loses_no_results(one_gene, tmp_path, monkeypatch):
    monkeypatch.setattr(of_run, "run_page", broken)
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
    monkeypatch.setattr(registers, "MOST_SAMPLES", len(doubtful))
    table = registers.sample_table(samples, hostile.findings.summary.classes, "", {})
    assert [cell.text for cell in table.columns[0].cells] == doubtful["sample"].tolist()
    assert "are left to predictions.csv" in table.caption


def test_the_sample_table_says_why_a_call_was_withheld_and_who_scored_it(horizon):
    rows, samples = table_in(horizon.page, "sample"), horizon.results.predictions
    assert [row["Withheld because"] for row in rows] == samples["reason"].tolist()
    assert [row["Call"] == "withheld" for row in rows] == (~samples["diagnosed"]).tolist()
    assert [row["Scored by"] == "outer loop" for row in rows] == samples["fold"].notna().tolist()


def test_stages_that_differ_by_backend_are_named_by_it(horizon):
    names = [row["Stage"] for row in table_in(horizon.page, "stage")]
    assert names[1:] == ["2. backend centroid; retrain", "3. backend discriminant; retrain"]
    assert "2 backend centroid; retrain" in [text.get_text() for text in texts_in(horizon.charts["errors"])]


def test_tables_give_each_cohort_and_each_point_of_a_curve(sites, assay):
    cohorts = [(row["Tested in"], row["Error"], bool(row["Fails because"])) for row in table_in(sites.page, "cohort")]
    expected = sites.results.summary["by_cohort"]
    assert cohorts == [(one["name"], f"{one['error']:.1%}", one["name"] == "Kobe") for one in expected]
    for name, points in (("gene-curve", "genes"), ("sample-curve", "samples")):
        errors = [f"{one['error']:.1%}" for one in assay.results.summary["curves"][points]]
        assert [row["Error"] for row in table_in(assay.page, name)] == errors


def test_the_formula_has_a_line_for_each_gene_or_says_why_there_is_none(assay, hostile):
    formula = assay.page.partition('<section id="formula">')[2].partition("</section>")[0]
    assert [line.count("ENSG") for line in formula.splitlines() if "ENSG" in line] == [1] * 4
    assert "<pre>" not in hostile.page.partition('<section id="formula">')[2].partition("</section>")[0]
    assert '<section id="formula">' in hostile.page
