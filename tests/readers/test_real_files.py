"""Public files, against the answers in the data folder's INDEX.tsv."""

import csv
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from annlang.plugin import ReadOptions
from annlang.reading import NoValues, column_values, load_sheet
from real_data import DATA, real

SHEETS = {
    "es0_data_expression_median.txt": "cbioportal/es0_data_clinical_samples.txt",
    "all_aml_train.gct": "gct/all_aml_train.cls",
    "COREAD_CMS13_gex.csv": "r_write_csv/COREAD_CMS13_subtypes.csv",
    "SRP029880.raw_counts.tsv": "r_write_table/SRP029880.colData.tsv",
    "features.csv": "r_write_table/metadata.csv",
    "KIRC_miRNA_HiSeq_gene.gz": "xena/KIRC_clinicalMatrix.gz",
}
COLUMNS = {"(from sample names)": "name_prefix", "(last column)": "column 2001", "all_aml_train.cls": "class"}


def answers():
    index = DATA / "files" / "INDEX.tsv"
    return list(csv.DictReader(index.read_text().splitlines(), delimiter="\t")) if index.exists() else []


@pytest.mark.parametrize("answer", answers(), ids=lambda answer: answer["path"])
def test_a_public_file(read, readers, answer):
    path = real(f"files/{answer['path']}")
    if path.suffix == ".h5ad":
        pytest.importorskip("anndata")
    if int(answer["genes"] or 0):
        dataset = read(path, real(f"files/{SHEETS[path.name]}") if path.name in SHEETS else None)
        assert len(dataset.genes) == int(answer["genes"])
        assert dataset.genes[0] == answer["first_gene"].strip("()")
        assert dataset.matrix[0, 0] == pytest.approx(float(answer["first_value"]), rel=1e-8)
        assert np.isnan(dataset.matrix).sum() == int(answer["missing_cells"])
    else:
        with pytest.raises(NoValues):
            read(path)
        dataset = load_sheet(path, readers, ReadOptions())
    assert len(dataset.samples) == int(answer["samples"])
    assert answer["first_sample"].strip("()") in ("", dataset.samples[0])
    column, _, counts = answer["label_column_and_counts"].partition(": ")
    if counts:
        expected = {name: int(count) for name, count in re.findall(r"(?:^|, )(.+?)=(\d+)", counts)}
        found = Counter(filter(None, column_values(dataset, COLUMNS.get(column, column))))
        assert found == {name: count for name, count in expected.items() if name not in ("NA", "(blank)")}


def test_counts_join_a_series_matrix_that_lists_them_in_another_order(read):
    counts = real("files/featurecounts/GSE60450_Lactation-GenewiseCounts.txt")
    dataset = read(counts, real("files/geo_series_matrix/GSE60450_series_matrix.txt"))
    assert dataset.samples[0].startswith("MCL1-DG")
    assert column_values(dataset, "title")[0] == "Basal virgin #1"


def test_bam_paths_join_a_run_table(read):
    dataset = read(
        real("files/featurecounts/airway_subset_counts.txt"), real("files/sample_sheets/airway_SraRunTable.txt")
    )
    assert column_values(dataset, "treatment") == ("Untreated",) * 4 + ("Dexamethasone",) * 4


def test_a_cls_file_is_not_laid_over_samples_in_another_order(refusal):
    reordered = real("files/gct/aml_aml_train_marker_selection.gct")
    assert "contradict the names" in refusal(reordered, real("files/gct/all_aml_train.cls"))


@pytest.mark.parametrize("name", ["khan", "alizadeh", "leidinger"])
def test_a_set_reads_as_pandas_reads_it(read, holds, name):
    path = real(f"sets/{name}/expression.tsv.gz")
    holds(
        read(path, path.with_name("samples.tsv")),
        pd.read_csv(path, sep="\t", index_col=0, float_precision="round_trip"),
    )


@pytest.mark.parametrize(
    "path, shape, first_gene",
    [
        ("maxquant/proteinGroups.txt.gz", (36, 120), "Q8IP47;Q9VJP8;Q9V435;A0A023GPQ3;Q2PDT6;Q7K540"),
        ("olink/npx_data1.xlsx", (160, 184), "CHL1"),
        ("nanostring/GSE117751_expression_matrix.csv", (42, 451), "ABCB1"),
    ],
)
def test_the_output_of_an_instrument(read, path, shape, first_gene):
    dataset = read(real(f"raw/{path}"))
    assert (dataset.matrix.shape, dataset.genes[0]) == (shape, first_gene)
    assert np.isnan(dataset.matrix).mean() == pytest.approx(0.6 * path.startswith("maxquant"), abs=0.02)
