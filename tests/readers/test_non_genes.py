"""Outcomes, annotations and controls among the genes; and that reading never depends on the classes."""

import numpy as np
import pandas as pd
import pytest

from annlang.plugin import Dataset
from annlang.reading import column_values
from annlang.reading.names import ABOUT_SAMPLES
from real_data import real

SAMPLES = [f"S{number:02}" for number in range(40)]
GENES = [f"{first}{second}{third}1" for first in "BDFGHK" for second in "LMNPR" for third in "STVWZ"]
RANDOM = np.random.default_rng(0)
LOGGED = pd.DataFrame(RANDOM.normal(8, 1, (150, 40)).round(2), pd.Index(GENES, name="gene"), SAMPLES)
COUNTS = (2**LOGGED).round()
SHEET = pd.Series(["ill", "well"] * 20, pd.Index(SAMPLES, name="sample"), name="class")
MONTHS = RANDOM.uniform(3, 140, 40).round(1)


def with_line(frame, name, values, place):
    table = frame.T.copy()
    table.insert(place, name, values)
    return table.T.rename_axis("gene")


@pytest.mark.parametrize("values", [LOGGED.iloc[3].to_numpy()[::-1], np.arange(40) % 2])
def test_a_line_that_the_sheet_holds_is_no_gene_wherever_it_stands(read, holds, values):
    holds(read(with_line(LOGGED, "PROG", values, 75).to_csv(), SHEET.to_frame().assign(PROG=values)), LOGGED)


@pytest.mark.parametrize("seed", range(4))
def test_changing_the_labels_never_changes_what_is_read(read, seed):
    random = np.random.default_rng(seed)
    genes = (LOGGED, COUNTS)[seed % 2].iloc[: random.choice([10, 40, 150])]
    edge = random.choice(["wasting", "Surv", "TTP", "XIST"])
    table = with_line(genes, edge, genes.iloc[5] + np.arange(40) % 2 * 6, 0)
    high = (table.iloc[0] > table.iloc[0].median()).to_numpy()
    labellings = [
        np.where(high, "ill", "well"),  # the line at the edge separates these
        random.permutation(np.where(high, "ill", "well")),
        np.where(high, "1", "0"),
        np.where(np.arange(40) < 39, "None", "Mild"),
        np.where(high, "-", "+"),
        np.where(high, "ND", "T2D"),
        random.choice(["a", "b", "c", ""], 40),
        np.array([f"kind {number}" for number in range(40)]),
    ]
    ways = [
        lambda labels: read(table.to_csv(), pd.Series(labels, SAMPLES, name="class")),
        lambda labels: read(table.T.assign(**{"class": labels}).to_csv(index_label="sample")),
        lambda labels: read(table.T.assign(arm=labels), label_column="arm"),
        lambda labels: read(table.to_csv().replace("\n", f"\nclass,{','.join(labels)}\n", 1)),
    ]
    for way in ways:
        first = way(labellings[0])
        for labels in labellings:
            dataset = way(labels)
            assert (dataset.genes, dataset.samples, dataset.read_as) == (first.genes, first.samples, first.read_as)
            np.testing.assert_array_equal(dataset.matrix, first.matrix)
            assert column_values(dataset, "arm" if way is ways[2] else "class") == tuple(labels)


@pytest.mark.parametrize(
    "name, flag",
    [
        ("X__no_feature", {}),
        ("N_multimapping", {}),
        ("ERCC-00002", {}),
        ("REV__Q9", {}),
        ("spike", {"CodeClass": "Positive"}),
        ("Q9", {"Potential.contaminant": "+"}),
    ],
)
def test_counters_controls_and_decoys_are_no_genes(read, holds, name, flag):
    table = with_line(LOGGED, name, 5.5, 75)
    notes = {column: tuple(np.where(table.index == name, mark, "")) for column, mark in flag.items()}
    for data in (
        table.assign(**notes).to_csv(),
        Dataset(table.T.to_numpy(), tuple(SAMPLES), tuple(table.index), {}, notes),
    ):
        dataset = read(data)
        holds(dataset, LOGGED)
        assert name in " ".join(dataset.remarks)
    assert name in read(table.to_csv(), known_genes=[name, *GENES]).genes


def test_a_mutation_in_both_files_is_no_gene(read, holds):
    status = np.arange(40) % 2
    table = with_line(COUNTS, "KRAS", status, 75)
    holds(read(table.to_csv(), SHEET.to_frame().assign(KRAS=status), label_column="KRAS"), COUNTS)


def test_a_copy_of_the_follow_up_is_refused_under_any_name(read, refusal, holds):
    days = (MONTHS * 3).round()
    data, sheet = with_line(COUNTS, "FUP", days, 75).to_csv(), SHEET.to_frame().assign(time=days)
    assert '`ignore "FUP"`' in refusal(data, sheet, annotation_columns=["time"])
    holds(read(data, sheet, annotation_columns=["time"], ignore=("FUP",)), COUNTS)
    holds(read(data.replace("FUP", "follow.up.1"), sheet.rename(columns={"time": "Follow-up 1"})), COUNTS)


def test_words_that_are_genes_stay_at_the_edge(read, holds):
    table = COUNTS.set_axis([*GENES[:70], "tA(AGC)D", *GENES[71:148], "tY(GUA)O", "OS9"])
    holds(read(table.rename_axis("gene").to_csv()), table)


@pytest.mark.parametrize("genes, level", [(LOGGED, 10), (LOGGED - 8, 0), (LOGGED + 20, 28)], ids=["log", "ratio", "ct"])
def test_a_graded_marker_that_varies_more_than_any_other_gene_stays(read, holds, genes, level):
    table = with_line(genes, "CXCL10", level + np.linspace(-5, 5, 40).round(2), 75)
    holds(read(table.to_csv(), SHEET), table)


def test_a_table_may_be_its_own_sheet(read, holds):
    text = LOGGED.T.assign(arm=SHEET).to_csv(index_label="sample")
    holds(read(text, text, label_column="arm"), LOGGED)


def test_a_line_called_the_label_is_no_gene_wherever_it_stands(read, holds):
    holds(read(with_line(LOGGED, "label", np.arange(40) % 2, 75).to_csv(), SHEET), LOGGED)


@pytest.mark.parametrize("place", [0, 3, 75, 150])
@pytest.mark.parametrize(
    "genes, values",
    [
        (LOGGED, MONTHS),
        (LOGGED, MONTHS / 10),
        (LOGGED, (MONTHS * 30).round()),
        (LOGGED, np.arange(40) < 3),
        (LOGGED + 20, MONTHS),
        (COUNTS, MONTHS),
        (COUNTS, np.arange(40) % 2),
        (2**LOGGED, MONTHS - 70),
    ],
    ids=["months", "years", "days", "a rare event", "among Ct", "among counts", "a code among counts", "a change"],
)
def test_an_outcome_is_refused_in_any_row_under_any_name(read, refusal, holds, genes, values, place):
    table = with_line(genes, "TTP", values.astype(float), place)
    assert '`ignore "TTP"`' in refusal(table.to_csv(), SHEET)
    holds(read(table.to_csv(), SHEET, ignore=("TTP",)), genes)


def test_an_outcome_is_refused_in_any_format(refusal):
    table = with_line(with_line(LOGGED, "TTP", MONTHS, 70), "FUP", MONTHS[::-1] * 2, 9)
    gct = "#1.2\n152\t40\n" + table.assign(Description="na")[["Description", *SAMPLES]].to_csv(sep="\t")
    long = table.rename_axis(columns="sample").stack().rename("value").reset_index().to_csv(index=False)
    for data in (gct, long, table.T, table.T.to_csv(index_label="sample")):
        assert '`ignore "FUP", "TTP"`' in refusal(data)


@pytest.mark.parametrize("place", [0, 150])
@pytest.mark.parametrize(
    "genes, name, values",
    [
        (LOGGED, "XIST", LOGGED.iloc[9] + np.arange(40) % 2 * 9),
        (LOGGED + 20, "18S", LOGGED.iloc[9] + 1),
        (COUNTS, "MT-CO1", COUNTS.iloc[9] * 5000),
        (COUNTS, "Max", 0),
        (COUNTS, "tAKR", RANDOM.poisson(0.2, 40)),
        (2**LOGGED, "tAKR", RANDOM.uniform(0, 1, 40) * (np.arange(40) % 3 == 0)),
        (np.log2(COUNTS // 100 + 1), "y", np.log2(RANDOM.poisson(0.2, 40).clip(0, 1) + 1)),
    ],
)
def test_a_remarkable_gene_stays(read, holds, genes, name, values, place):
    table = with_line(genes, name, values, place)
    holds(read(table.to_csv(), SHEET), table)


@pytest.mark.parametrize(
    "genes, scale, values",
    [(COUNTS, "counts", np.arange(40) % 2), (2**LOGGED, "linear", MONTHS - 70)],
    ids=["a code", "a change"],
)
def test_only_trust_keeps_a_line_that_was_doubted(read, refusal, genes, scale, values):
    table = with_line(genes, "TTP", values, 5).to_csv()
    assert '`trust "TTP"`' in refusal(table, values=scale)
    assert "TTP" in read(table, trust=("TTP",)).genes


def test_trust_keeps_a_gene_with_a_clinical_name(read):
    assert "os" in read(with_line(LOGGED, "os", LOGGED.iloc[3] + 1, 5).to_csv(), trust=("os",)).genes


@pytest.mark.parametrize("name", ["age", "OS", "PatientAge", "survival in months"])
def test_a_clinical_heading_is_an_annotation_in_any_row(read, holds, name):
    dataset = read(with_line(LOGGED, name, LOGGED.iloc[3].to_numpy()[::-1], 75).to_csv())
    holds(dataset, LOGGED)
    assert name in dataset.sample_annotations
    assert name in " ".join(dataset.remarks)


def test_no_human_symbol_is_a_clinical_heading():
    symbols = pd.read_table(real("annotation/hgnc_complete_set.txt.gz"), usecols=["symbol"], keep_default_na=False)
    assert not [symbol for symbol in symbols["symbol"] if symbol in ABOUT_SAMPLES]


def test_a_copy_in_another_unit_is_refused(refusal):
    data = with_line(2**LOGGED, "FUP", (MONTHS * 30.4).round(1), 75).to_csv()
    assert '`ignore "FUP"`' in refusal(data, SHEET.to_frame().assign(months=MONTHS), annotation_columns=["months"])
