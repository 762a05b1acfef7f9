"""Telling ids, values and annotations apart."""

import numpy as np
import pandas as pd
import pytest

from annlang.plugin import Mistake
from annlang.reading import column_values, label_column

CLASSES = ("sick", "well") * 3


@pytest.fixture
def cohort():
    """Twenty samples in rows: a class, then ten genes."""
    values = np.random.default_rng(2).normal(8, 1, (20, 10)).round(2)
    frame = pd.DataFrame(values, [f"P{row}" for row in range(20)], [f"KRT{column + 1}" for column in range(10)])
    frame.insert(0, "class", ["sick", "well"] * 10)
    return frame.rename_axis("id")


@pytest.mark.parametrize("name", ["Length", "width", "Entrez_Gene_Id", "gene_length", "baseMean", "P.Value"])
@pytest.mark.parametrize("place", [0, 6])
def test_a_number_about_genes_is_no_sample(read, holds, genes, name, place):
    table = genes.copy()
    table.insert(place, name, range(900, 912))
    dataset = read(table.to_csv())
    holds(dataset, genes)
    assert dataset.gene_annotations[name][0] == "900"
    assert name in " ".join(dataset.remarks)


def test_counter_rows_are_no_genes(read):
    dataset = read("ENSG01\t5\nENSG02\t7\n__no_feature\t90\n__ambiguous\t3\n", name="liver.counts.txt")
    assert (dataset.samples, dataset.genes) == (("liver",), ("ENSG01", "ENSG02"))


@pytest.mark.parametrize("labels", [CLASSES, ("0", "1") * 3])
def test_a_row_of_labels(read, holds, genes, labels):
    header, body = genes.to_csv(index_label="Sample").split("\n", 1)
    dataset = read(f"{header}\nLabel,{','.join(labels)}\n{body}")
    holds(dataset, genes)
    assert column_values(dataset, label_column(dataset, None)) == labels


def test_a_row_of_classes_above_the_header(read, holds, genes):
    dataset = read(f",{','.join(CLASSES)}\n{genes.to_csv()}")
    holds(dataset, genes)
    assert dataset.sample_annotations["class"] == CLASSES


def test_values_with_calls_between_them(read):
    dataset = read("Description,Accession,2,call,1,call\nan actin,X1_at,-5,A,7,P\na kinase,X2_at,3,P,9,A\n")
    assert (dataset.samples, dataset.genes) == (("2", "1"), ("X1_at", "X2_at"))
    assert dataset.matrix.tolist() == [[-5, 3], [7, 9]]


def test_columns_that_the_study_names_are_never_genes(read, cohort):
    dataset = read(cohort.to_csv(), label_column="krt4", annotation_columns=["KRT5"], ignore=("KRT6",))
    assert set(dataset.sample_annotations) == {"class", "KRT4", "KRT5"}
    assert len(dataset.genes) == 7


def test_a_sheets_column_does_not_take_the_gene_of_its_name(read, holds, genes):
    sheet = pd.DataFrame({"TP53": CLASSES}, genes.columns)
    holds(read(genes.to_csv(), sheet, label_column="TP53"), genes)


@pytest.mark.parametrize("option", [{"ignore": ("P7",)}, {"id": "gen"}])
def test_an_option_that_names_no_column(refusal, genes, option):
    assert "Did you mean" in refusal(genes.to_csv(), **option)


def test_repeated_gene_ids_are_kept_apart_and_blank_ones_set_aside(read):
    dataset = read("gene,s1,s2\nA,1,2\nA,3,4\nA_2,5,6\n,7,8\nNA,9,0\n")
    assert dataset.genes == ("A", "A_3", "A_2")
    assert "Repeated gene ids" in " ".join(dataset.remarks)


def test_the_option_id_chooses_the_gene_ids(read):
    dataset = read("probe,symbol,s1,s2\n1_at,TP53,1,2\n2_at,CD4,3,4\n", id="Symbol")
    assert (dataset.genes, dataset.gene_annotations) == (("TP53", "CD4"), {"probe": ("1_at", "2_at")})


SQUARE = ",k,l,m\np,1,2,3\nq,4,5,6\nr,7,8,9\n"


@pytest.mark.parametrize(
    "clue, samples",
    [
        ({"rows": "genes"}, "klm"),
        ({"rows": "samples"}, "pqr"),
        ({"known_genes": ["l"]}, "pqr"),
        ({"labels": "id,class\nm,a\nk,b\nl,a\n"}, "klm"),
        ({"labels": "id,class\np,a\nr,b\nq,a\n"}, "pqr"),
    ],
)
def test_what_settles_the_orientation(read, clue, samples):
    assert read(SQUARE, **clue).samples == tuple(samples)


@pytest.mark.parametrize(
    "text",
    [
        "gene,new\n21652,15\n25725,2\n",
        "sample,21652,25725\nnew,15,2\n",
        "new\n21652,15\n25725,2\n",
        "21652,25725\n15,2\n",
        "21652,15\n25725,2\n",
    ],
)
def test_one_sample_of_a_panel(read, text):
    dataset = read(text, name="new.csv", known_genes=["25725", "21652"])
    assert (dataset.samples, dataset.genes, dataset.matrix.tolist()) == (("new",), ("21652", "25725"), [[15, 2]])


def test_classes_in_the_names_are_offered_but_not_assumed(read):
    dataset = read("gene,AD,AD.1,control,control.1\nTP53,1,2,3,4\n")
    assert column_values(dataset, "name_prefix") == ("AD", "AD", "control", "control")
    with pytest.raises(Mistake, match="--column name_prefix"):
        label_column(dataset, None)


def test_a_frame_has_samples_in_its_rows_and_is_left_unchanged(read, holds, cohort):
    frame = cohort.assign(arm=pd.Categorical([1, 2] * 10), treated=True)
    before = frame.copy()
    dataset = read(frame)
    holds(dataset, cohort.drop(columns="class").T)
    assert list(dataset.sample_annotations) == ["class", "arm", "treated"]
    pd.testing.assert_frame_equal(frame, before)


def test_a_frame_without_names_is_joined_by_its_index(read):
    frame = pd.DataFrame(np.random.default_rng(3).normal(size=(30, 3)))
    dataset = read(frame, pd.Series(range(30), index=range(29, -1, -1)) % 2)
    assert dataset.matrix.tolist() == frame.to_numpy().tolist()
    assert column_values(dataset, label_column(dataset, None)) == ("1", "0") * 15


def test_a_frame_with_genes_in_its_rows(read, holds, genes):
    holds(read(genes), genes)


SYMBOLS = [f"{first}{second}C{number}" for number, first in enumerate("ABCDEF") for second in "KLMN"]


@pytest.fixture
def panel():
    """Twenty-four genes in rows, all at one level, and twelve samples."""
    values = np.random.default_rng(4).normal(8, 1, (24, 12)).round(3)
    return pd.DataFrame(values, SYMBOLS, [f"P{column:02}" for column in range(12)])


def test_a_numbered_series_of_genes_is_no_annotation(read, holds, panel):
    panel.index = [f"poor survival g{row}" if row < 8 else f"noise{row}" for row in range(24)]
    holds(read(panel.T), panel)


@pytest.mark.parametrize("pattern", ["day {}", "Survival_{}", "Length_{}"])
@pytest.mark.parametrize("count", [3, 12])
def test_samples_named_like_annotations(read, holds, panel, pattern, count):
    panel.columns = [pattern.format(column) if column < count else f"ctl_{column}" for column in range(12)]
    holds(read(panel.to_csv()), panel)


def test_a_few_genes_under_xenas_corner(read, holds, panel):
    panel = panel.iloc[:, :8]
    holds(read(panel.to_csv(sep="\t", index_label="sample")), panel)


def test_peaks_are_named_by_their_mass(read, holds, panel):
    panel.index = [f"{100 + 1.37 * row:.3f}" for row in range(24)]
    holds(read(panel.to_csv(index_label="m/z")), panel)


def test_two_header_rows_from_pandas(read, holds, panel):
    levels = pd.MultiIndex.from_arrays([panel.columns, CLASSES * 2], names=["sample", "class"])
    holds(read(panel.set_axis(levels, axis=1).rename_axis("gene").to_csv()), panel)
