import subprocess
import sys

import pandas as pd
import pytest

import annlang
from annlang.blocks import Heading, Picture, Report
from annlang.blocks.charts import Box, Flow
from annlang.output.page import write_page
from annlang.results import sample_table
from report_reading import table_in
from synthetic import simulated


def broken():
    raise ValueError("/a/private/path")


def test_a_run_without_a_page_loads_nothing_for_it():
    code = "import sys, annlang.api.results; sys.exit(bool({'PIL', 'jinja2'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_run_gives_the_same_bytes_again_and_pngs_on_request(one_gene, tmp_path):
    one_gene.results.save(tmp_path, png=True)
    for path in [one_gene.folder / "report.html", *one_gene.folder.glob("figures/*")]:
        assert path.read_bytes() == (tmp_path / path.relative_to(one_gene.folder)).read_bytes(), path.name
    assert {path.stem for path in tmp_path.glob("figures/*.png")} == set(one_gene.charts)


def test_a_figure_that_fails_is_named_and_the_others_are_drawn(tmp_path):
    blocks = [Heading("Accuracy"), Picture("roc", broken), Picture("flow", lambda: Flow("", "", [Box("Data")]))]
    write_page(Report("report", "", "", blocks), tmp_path, png=False)
    page = (tmp_path / "report.html").read_text()
    assert "could not be drawn: roc (ValueError)" in page
    assert "private" not in page
    assert [path.name for path in tmp_path.glob("figures/*")] == ["flow.svg"]


def test_the_report_names_files_but_not_their_folder(one_gene):
    assert "values.csv" in one_gene.page
    assert "samples.csv" in one_gene.page
    assert "private-project" not in one_gene.page


def test_the_terminal_the_page_and_the_methods_say_the_same(assay):
    shown = " ".join(repr(assay.results).split())
    for answer in assay.results.report.answers:
        assert f"{answer.question} {answer.short} {answer.text}" in shown
        assert answer.text.replace("'", "&#39;") in assay.page
    assert (assay.folder / "methods.txt").read_text().strip() == assay.results.summary["methods"]
    assert assay.page.index('<section id="methods">') < assay.page.index('id="gene-table"')


def test_a_long_sample_table_leaves_out_right_calls_first(hostile, monkeypatch):
    samples, findings = hostile.results.predictions, hostile.findings
    wrong = samples["truth"].isin(findings.outcome.classes) & (samples["truth"] != samples["predicted"])
    doubtful = samples[wrong | ~samples["diagnosed"]]
    monkeypatch.setattr(sample_table, "MOST_SAMPLES", len(doubtful))
    table = sample_table.sample_table(findings.outcome, findings.model.predictor.rule, samples, "", {})
    assert [cell.text for cell in table.columns["Sample"]] == doubtful["sample"].tolist()
    assert "are left to predictions.csv" in table.caption


def test_the_sample_table_says_why_a_call_was_withheld_and_whose_answer_it_shows(horizon):
    rows, samples = table_in(horizon.page, "sample"), horizon.results.predictions
    assert [row["Withheld because"] for row in rows] == samples["reason"].tolist()
    assert [row["Predicted"] == "withheld" for row in rows] == (~samples["diagnosed"]).tolist()
    assert [row["Set"] for row in rows] == samples["set"].tolist()
    assert "The final model and its formula have seen it" in horizon.page
    assert "whether or not that was the right one" in horizon.page


def test_every_doubtful_label_is_marked(draw):
    matrix, sheet = simulated(samples=200, effect=5)
    swapped = sheet.index[sheet["class"] == "A"][:7]
    sheet.loc[swapped, "class"] = "B"
    drawn = draw(annlang.run("validate 3; backend centroid; roundrobin 3", matrix, labels=sheet))
    assert [row["Sample"] for row in table_in(drawn.page, "sample") if row["Label"] == "in doubt"] == list(swapped)
    assert "disagrees with 7 labels" in drawn.results.report.notes[0]


def test_stages_that_differ_by_backend_are_named_by_it(horizon):
    names = [row["Stage"] for row in table_in(horizon.page, "stage")]
    assert names[1:] == ["2. backend centroid; retrain", "3. backend discriminant; retrain"]


def test_stages_are_compared_before_a_cut_off_and_a_curve_is_of_the_test_as_it_ships(run_with_outcomes):
    drawn = run_with_outcomes("""labels column class; curve genes 2, 4; backend discriminant; roundrobin 3
        panel 4; retrain; calibrate; threshold sensitivity 95%""")
    summary, heading = drawn.results.summary, "Error before the cut-off"
    first, last = summary["stages"][0]["error"], summary["stages"][1]["before_cut_off"]["error"]
    assert last != summary["stages"][1]["error"]
    assert [row[heading].split()[0] for row in table_in(drawn.page, "stage")] == [f"{first:.1%}", f"{last:.1%}"]
    assert summary["curves"]["genes"][1]["error"] == summary["stages"][1]["error"]
    smaller = run_with_outcomes("""labels column class; backend discriminant; roundrobin 3
        panel 2; retrain; calibrate; threshold sensitivity 95%""")
    assert summary["curves"]["genes"][0]["error"] == smaller.results.summary["stages"][1]["error"]
    assert summary["comparisons"][0]["difference"] == pytest.approx(last - first)
    assert f"changed by {last - first:+.1%}" in drawn.page


def test_a_comparison_has_the_sign_of_the_headline(run_with_outcomes):
    summary = run_with_outcomes("target number dose; backend ridge; roundrobin 2; panel 1; retrain").results.summary
    first, second = (stage["r2"] for stage in summary["stages"])
    assert summary["comparisons"][0]["difference"] == pytest.approx(second - first)


def test_tables_give_each_cohort_and_each_point_of_a_curve_and_their_files_every_digit(sites, assay):
    rows, expected = table_in(sites.page, "accuracy")[1:], sites.results.summary["by_cohort"]
    cohorts = [(row["Tested in"], row["Error"].split()[0], bool(row["Fails because"])) for row in rows]
    assert cohorts == [(one["name"], f"{one['error']:.1%}", one["name"] == "Kobe") for one in expected]
    for varied in ("genes", "samples"):
        saved = pd.read_csv(assay.folder / "tables" / f"curve-{varied}.csv").iloc[:, 1:4]
        points = assay.results.summary["curves"][varied]
        assert saved.to_numpy().tolist() == [pytest.approx([one["error"], *one["interval"]], 1e-5) for one in points]


def test_the_formula_has_a_line_for_each_gene_or_says_why_there_is_none(assay, hostile):
    formula = assay.page.partition('<section id="formula">')[2].partition("</section>")[0]
    genes_by_line = [line.count("ENSG") for line in formula.splitlines() if "ENSG" in line]
    assert genes_by_line == [1, 1, 1, 1, 4, 4]  # the terms, the worked example, and the usual values
    assert "<pre>" not in hostile.page.partition('<section id="formula">')[2].partition("</section>")[0]
    assert '<section id="formula">' in hostile.page


def test_a_gene_has_a_link_only_where_the_kind_of_its_id_is_known(assay, sites, draw):
    assert assay.page.count('href="https://www.ensembl.org/id/ENSG') == 4
    assert "https://" not in sites.page
    assert "<code>annotate" in sites.page
    matrix, sheet = simulated(genes=6, effect=3)
    matrix.columns = ["TP53", "GBP5", "HLA-A", "BATF2", "ESR1", "C1orf43"]
    page = draw(annlang.run("validate 2; backend centroid; roundrobin 2", matrix, labels=sheet)).page
    assert "gene/?term=HLA-A%5Bsym%5D" in page
    assert "<code>annotate" not in page


def test_a_list_of_genes_is_owned_up_to_in_the_methods(tmp_path):
    matrix, sheet = simulated(effect=3)
    (tmp_path / "keep.txt").write_text("g0\ng1\ng2\n")
    study = f'validate 2; genes "{(tmp_path / "keep.txt").as_posix()}"; backend centroid; roundrobin 2'
    results = annlang.run(study, matrix, labels=sheet)
    assert "keep.txt were fixed beforehand, and not chosen inside the folds" in results.methods
    assert "including any gene selection" not in results.methods
