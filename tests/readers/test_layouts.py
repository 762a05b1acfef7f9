"""What pipelines and people put beside the values, and that reading never depends on the classes."""

import io
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from annlang.plugin import Dataset
from annlang.reading import column_values

SAMPLES = [f"S{number:02}" for number in range(40)]
GENES = [f"{first}{second}{third}1" for first in "BDFGHK" for second in "LMNPR" for third in "STVWZ"]
RANDOM = np.random.default_rng(0)
LOGGED = pd.DataFrame(RANDOM.normal(8, 1, (150, 40)).round(2), pd.Index(GENES, name="gene"), SAMPLES)
COUNTS = (2**LOGGED).round()
SHEET = pd.Series(["ill", "well"] * 20, pd.Index(SAMPLES, name="sample"), name="class")
MONTHS = RANDOM.uniform(3, 140, 40).round(1)
SMALL = LOGGED.iloc[:12, :6]


def with_line(frame, name, values, place):
    table = frame.T.copy()
    table.insert(place, name, values)
    return table.T.rename_axis("gene")


@pytest.mark.parametrize("place", [0, 1, 150])
@pytest.mark.parametrize(
    "genes, values",
    [
        (LOGGED, MONTHS),
        (LOGGED, MONTHS / 12),
        (LOGGED, (MONTHS * 30).round()),
        (LOGGED, MONTHS > 60),
        (COUNTS, MONTHS),
        (COUNTS, MONTHS > 60),
        (LOGGED + 20, MONTHS),
    ],
)
def test_an_outcome_at_the_edge_is_no_gene_under_any_name(read, holds, genes, values, place):
    table = with_line(genes, "TTP", values.astype(float), place)
    for data in (table.to_csv(), table.T.to_csv(index_label="sample"), table.T):
        dataset = read(data, SHEET)
        holds(dataset, genes)
        assert dataset.read_as.ignore == ("TTP",)


@pytest.mark.parametrize(
    "genes, values",
    [
        (LOGGED, LOGGED.iloc[9] + np.arange(40) % 2 * 9),
        (LOGGED + 20, LOGGED.iloc[9] + 1),
        (COUNTS, COUNTS.iloc[9] * 5000),
        (COUNTS, 0),
    ],
    ids=["a perfect marker", "18S among Ct values", "the most abundant", "silent"],
)
def test_a_remarkable_gene_at_the_edge_stays(read, holds, genes, values):
    table = with_line(genes, "XIST", values, 0)
    holds(read(table.to_csv(), SHEET), table)


@pytest.mark.parametrize("values", [LOGGED.iloc[3].to_numpy()[::-1], np.arange(40) % 2])
def test_a_line_that_the_sheet_holds_is_no_gene_wherever_it_stands(read, holds, values):
    holds(read(with_line(LOGGED, "PROG", values, 75).to_csv(), SHEET.to_frame().assign(PROG=values)), LOGGED)


@pytest.mark.parametrize("seed", range(12))
def test_changing_the_labels_never_changes_what_is_read(read, seed):
    random = np.random.default_rng(seed)
    genes = (LOGGED, COUNTS)[seed % 2].iloc[: random.choice([10, 40, 150])]
    edge = random.choice(["wasting", "Surv", "TTP", "XIST"])
    table = with_line(genes, edge, (MONTHS, genes.iloc[5] + np.arange(40) % 2 * 6)[seed // 2 % 2], 0)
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


def columns_of(**patterns):
    parts = [SMALL.mul(factor).rename(columns=pattern.format) for pattern, factor in patterns.items()]
    return pd.concat([SMALL.sum(axis=1).rename("Q score"), *parts], axis=1).to_csv(sep="\t")


def two_rows(top, bottom):
    body = pd.concat([SMALL, SMALL * 2], axis=1).iloc[:, np.arange(12).reshape(2, 6).T.ravel()]
    return f"{','.join(top)}\n{','.join(bottom)}\n{body.to_csv(header=False)}"


def stacked():
    rows = [["Panel", *["Demo"] * 12], ["Assay", *SMALL.index], ["Uniprot ID", *(f"Q{n:05}" for n in range(12))]]
    footer = "\nLOD" + ",0.5" * 12 + "\nMissing Data freq." + ",0.1" * 12
    return "NPX data\n" + "".join(",".join(row) + "\n" for row in rows) + SMALL.T.to_csv(header=False) + footer


def lanes():
    top = f"File name,,{','.join(SMALL.columns)}\nFOV Counted,{',590' * 6}\nCode Class,Name{',' * 6}\n"
    return top + "".join(f"Endogenous,{line}\n" for line in SMALL.to_csv(header=False).splitlines())


LONG = SMALL.rename_axis(columns="sample").stack().rename("value").reset_index()
TWICE = [name for name in SMALL.columns for _ in "ab"]
SPANNED = [name for sample in SMALL.columns for name in (sample, "")]
LAYOUTS = {
    "MaxQuant": (columns_of(**{"Peptides {}": 0, "Intensity {}": 2, "LFQ intensity {}": 1}), {}),
    "MaxQuant through R": (columns_of(**{"LFQ.intensity.{}": 2, "iBAQ.{}": 1}), {"measure": "ibaq"}),
    "FragPipe": (columns_of(**{"{} Intensity": 1, "{} MaxLFQ Intensity": 2}), {"measure": "Intensity"}),
    "Illumina": (columns_of(**{"{}.AVG_Signal": 1, "{}.Detection Pval": 0, "{}.BEAD_STDERR": 2}), {}),
    "any words": (columns_of(**{"red:{}": 2, "green:{}": 1}), {"measure": "green"}),
    "two header rows": (two_rows(["REF", *TWICE], ["gene_id", *["counts", "TPM"] * 6]), {"measure": "counts"}),
    "spanned headers": (two_rows(["", *SPANNED], ["gene", *["counts", "TPM"] * 6]), {"measure": "counts"}),
    "measures above": (two_rows(["", *["counts", "TPM"] * 6], ["gene", *TWICE]), {"measure": "counts"}),
    "stacked headings": (stacked(), {}),
    "lanes above the genes": (lanes(), {}),
    "long": (LONG.to_csv(index=False), {}),
    "long as a frame": (LONG, {}),
    "long with notes": (
        LONG.rename(columns={"gene": "Assay", "value": "NPX"}).assign(LOD=0.5, Index=range(72), QC="Pass").to_csv(),
        {},
    ),
    "long with two measures": (LONG.assign(tpm=LONG["value"] * 2).to_csv(index=False), {"measure": "value"}),
    "shuffled row numbers": (SMALL.reset_index().set_axis(RANDOM.permutation(500)[:12]).to_csv(), {}),
    "row numbers twice": (SMALL.reset_index().set_axis(range(40, 28, -1)).reset_index().to_csv(), {}),
    "row numbers from readr": (SMALL.reset_index().set_axis(range(40, 28, -1)).to_csv(index_label="...1"), {}),
    "a count beside the samples": (SMALL.assign(hits=RANDOM.integers(1, 30, 12)).to_csv(), {}),
    "group means": (SMALL.assign(mean_ill=SMALL.mean(axis=1)).to_csv(), {}),
    "a code for missing": (SMALL.to_csv(), {"missing": -999}),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_is_found_and_reads_the_same_when_declared(read, holds, name):
    data, options = LAYOUTS[name]
    dataset = read(data, **options)
    holds(dataset, SMALL)
    holds(read(data, SHEET, **asdict(dataset.read_as)), SMALL)


@pytest.mark.parametrize(
    "data, options, cause",
    [
        (columns_of(**{"{}_count": 1, "{}_FPKM": 2}), {}, "`count`, `FPKM`. Choose one with `measure"),
        (LAYOUTS["two header rows"][0], {}, "`counts`, `TPM`"),
        (LAYOUTS["long with two measures"][0], {}, "several measures: value, tpm"),
        (LAYOUTS["MaxQuant"][0], {"measure": "iBAQ"}, "The file has Peptides, Intensity, LFQ intensity"),
        (pd.concat([LONG, LONG]).to_csv(index=False), {}, "several rows for one sample and gene"),
        (LONG.set_axis(["a", "b", "c"], axis=1).replace("S0", "K", regex=True).to_csv(index=False), {}, "`id COLUMN`"),
        ("^HEADER\n!Version\t1.2\n", {}, "SomaScan ADAT"),
        ("<Header>\nFileVersion,1.7\n</Header>\n", {}, "NanoString RCC"),
    ],
    ids=range(8),
)
def test_what_is_ambiguous_is_refused(refusal, data, options, cause):
    assert cause in refusal(data, **options)


def test_a_long_table_keeps_what_describes_samples_and_genes(read):
    table = LONG.assign(arm=LONG["sample"].map(SHEET), note=LONG["gene"].str.lower()).drop(index=1)
    dataset = read(table.to_csv(index=False))
    assert dict(zip(dataset.samples, dataset.sample_annotations["arm"], strict=True)) == SHEET[:6].to_dict()
    assert dataset.gene_annotations["note"] == tuple(SMALL.index.str.lower())
    assert np.isnan(dataset.matrix).sum() == 1


def test_a_wide_table_of_patients_and_visits_is_not_long(read, holds):
    table = LOGGED.T.iloc[:, :12]
    holds(read(table.assign(patient=[f"p{n // 4}" for n in range(40)], target=list("abcd") * 10)), table.T)


def test_a_frames_columns_are_all_genes_but_for_a_code_with_a_well_known_name(read, holds):
    frame = LOGGED.T.iloc[:, :5].set_axis(["time", "mean radius", "ash", "hue", "score"], axis=1)
    holds(read(frame.assign(target=[0, 1] * 20)), frame.T)


def test_a_row_of_headings_can_be_named(read):
    assert read(stacked(), id="Uniprot ID").genes[:2] == ("Q00000", "Q00001")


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


def test_a_code_for_missing_acts_on_any_source_and_changes_none(read, holds):
    coded, expected = SMALL.mask(SMALL > 9, -999), SMALL.mask(SMALL > 9)
    ready = Dataset(coded.T.to_numpy(), tuple(SMALL.columns), tuple(SMALL.index))
    for data in (coded.to_csv(), coded.T, ready):
        holds(read(data, missing=-999), expected)
    assert ready.matrix.min() == coded.min(axis=None) == -999


def test_a_class_of_0_survives_missing_0(read):
    dataset = read(SMALL.T.assign(label=[0, 1] * 3).to_csv(index_label="sample"), missing=0)
    assert column_values(dataset, "label") == ("0", "1") * 3


@pytest.mark.parametrize("word", ["Undetermined", "<LOD", "< 0.01", "N.D.", "No Ct"])
def test_a_value_that_was_not_detected(read, refusal, holds, word):
    table = SMALL.astype(object).mask(SMALL > 7.5, word)
    assert "`undetected 40`" in refusal(table.to_csv())
    for data in (table.to_csv(), table.T):
        holds(read(data, undetected=40), SMALL.mask(SMALL > 7.5, 40))


def test_none_is_a_class_however_late_the_next_one_comes(read):
    table = pd.DataFrame(RANDOM.normal(size=(900, 150)), columns=GENES).mask(lambda values: values > 2)
    labels = ("None",) * 899 + ("Mild",)
    table.insert(70, "grade", labels)
    dataset = read(table.to_csv(na_rep="None", index_label="sample"), label_column="grade")
    assert column_values(dataset, "grade") == labels
    np.testing.assert_array_equal(dataset.matrix, table.drop(columns="grade"))


def test_what_is_blank_depends_on_the_whole_column(read):
    sheet = "id,sign,age,stage\nS00,-,-,[Discrepancy]\nS01,+,50,I\nS02,null,None,[Not Evaluated]\n"
    dataset = read(SMALL.to_csv(), sheet)
    found = [column_values(dataset, name)[:3] for name in ("sign", "age", "stage")]
    assert found == [("-", "+", "null"), ("", "50", ""), ("", "I", "")]


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.fixture
def book():
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [["gene", *SMALL.columns], *SMALL.reset_index().to_numpy().tolist()]:
        book.active.append(row)
    return book


def test_a_hidden_worksheet_is_read_only_by_name(read, book):
    book.copy_worksheet(book.active)["B2"] = 99
    book.worksheets[0].sheet_state, book.active = "hidden", 1
    assert read(saved(book)).matrix[0, 0] == 99
    assert read(saved(book), sheet="Sheet").matrix[0, 0] == SMALL.iloc[0, 0]


def test_a_merged_class_holds_for_all_its_samples(read, holds, book):
    book.active.insert_rows(1, 2)
    book.active["A1"], book.active["B2"], book.active["E2"] = "Table 1", "ill", "well"
    for cells in ("A1:G1", "B2:D2", "E2:G2"):
        book.active.merge_cells(cells)
    dataset = read(saved(book))
    holds(dataset, SMALL)
    assert column_values(dataset, "class") == ("ill",) * 3 + ("well",) * 3


def test_a_formula_without_a_result_is_not_missing(refusal, book):
    book.active["C4"] = "=B4*2"
    assert "cell C4: the formula has no stored result" in refusal(saved(book))


def test_a_long_worksheet_keeps_every_number_and_text(read, holds):
    pytest.importorskip("openpyxl")
    table = LOGGED.mask(LOGGED > 10).rename(index={GENES[140]: "7157"})
    table.assign(note=GENES).rename(index={"7157": 7157}).to_excel(content := io.BytesIO())
    dataset = read(content.getvalue())
    holds(dataset, table)
    assert dataset.gene_annotations == {"note": tuple(GENES)}


@pytest.mark.parametrize("name, stays", [("KRAS", True), ("RCB", False)])
def test_a_sheets_column_takes_the_line_of_its_name_whatever_it_holds(read, holds, name, stays):
    table = with_line(LOGGED, name, LOGGED.iloc[3].to_numpy()[::-1], 75)
    for cells in (SHEET, np.arange(40) % 2, MONTHS, [""] * 38 + ["1", "2"]):
        holds(read(table.to_csv(), SHEET.to_frame().assign(**{name: cells})), table if stays else LOGGED)
    holds(read(table.to_csv(), SHEET.to_frame().assign(**{name: MONTHS}), annotation_columns=[name]), LOGGED)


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


@pytest.mark.parametrize(
    "genes, name, values",
    [
        (LOGGED, "PCR", np.arange(40) < 3),
        (with_line(COUNTS.drop(GENES[70]), GENES[70], np.arange(40) % 3, 70), "STG", np.arange(40) % 2 + 1),
        (2**LOGGED, "Ttp", MONTHS),
    ],
    ids=["a rare event", "a code among low counts", "spelt otherwise"],
)
def test_an_outcome_within_the_range_of_the_genes(read, genes, name, values):
    assert read(with_line(genes, name, values * 1.0, 150).to_csv()).genes == tuple(GENES)


def test_an_outcome_at_the_edge_of_any_format(read, holds):
    table = with_line(LOGGED, "TTP", MONTHS, 150)
    gct = "#1.2\n151\t40\n" + table.assign(Description="na")[["Description", *SAMPLES]].to_csv(sep="\t")
    long = table.rename_axis(columns="sample").stack().rename("value").reset_index().to_csv(index=False)
    for data in (gct, long):
        dataset = read(data)
        holds(dataset, LOGGED)
        assert column_values(dataset, "TTP")[0] == f"{MONTHS[0]:g}"


def test_words_that_are_genes_stay_at_the_edge(read, holds):
    table = COUNTS.set_axis([*GENES[:70], "tA(AGC)D", *GENES[71:148], "tY(GUA)O", "OS9"])
    holds(read(table.rename_axis("gene").to_csv()), table)


def test_a_table_may_be_its_own_sheet(read, holds):
    text = LOGGED.T.assign(arm=SHEET).to_csv(index_label="sample")
    holds(read(text, text, label_column="arm"), LOGGED)


def test_another_worksheet_of_values_is_no_sheet(read, holds, tmp_path):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for name, part in {"all": LOGGED.T, "filtered": LOGGED.T.iloc[:, :90], "samples": SHEET}.items():
            part.to_excel(book, sheet_name=name, index_label="sample")
    dataset = read(path, path)
    holds(dataset, LOGGED)
    assert column_values(dataset, "class") == tuple(SHEET)


@pytest.mark.parametrize(
    "patterns",
    [
        {"{}": 1, "{}_fpkm": 2},
        {"{}_FPKM": 1, "{}_conf_lo": 2, "{}_conf_hi": 3},
        {"cov.{}": 2, "FPKM.{}": 1},
        {"{}.PG.Quantity": 1, "{}.PG.NrOfPrecursorsIdentified": 2},
    ],
    ids=str,
)
def test_the_only_amount_among_a_samples_columns(read, holds, patterns):
    holds(read(columns_of(**patterns)), SMALL)


def test_raw_and_normalised_columns_are_not_two_samples(refusal):
    assert "`raw`, `norm`" in refusal(columns_of(**{"{}_raw": 1, "{}_norm": 2}))


def test_the_sheet_may_have_the_whole_names_of_the_columns(read, holds):
    whole = SMALL.add_prefix("LFQ intensity ")
    holds(read(LAYOUTS["MaxQuant"][0], pd.Series(list("xyxyxy"), whole.columns)), whole)
    pairs = pd.concat([SMALL, SMALL.add_suffix("_norm")], axis=1)
    holds(read(pairs.to_csv(), pd.Series(["tumour"] * 6 + ["normal"] * 6, pairs.columns)), pairs)


def test_statistics_beside_the_samples(read, holds):
    table = LOGGED.add(np.linspace(-7, 7, 150), axis=0).round(2)
    holds(read(table.assign(t=LOGGED["S00"] - 8, B=LOGGED["S01"] - 3).to_csv()), table)


def test_long_tables_with_many_numbers_or_several_wells(read, refusal, holds):
    report = LONG.set_axis(["Protein.Group", "Run", "PG.MaxLFQ"], axis=1)
    report = report.assign(**{"PG.Quantity": range(72), "Q.Value": np.linspace(0, 1, 72)}).to_csv(index=False)
    assert "long form, with several measures" in refusal(report)
    holds(read(report, measure="PG.MaxLFQ"), SMALL)
    wells = pd.concat([LONG, LONG.assign(value=LONG["value"] + 2)]).rename(columns={"value": "Ct"})
    np.testing.assert_allclose(read(wells.to_csv(index=False)).matrix, SMALL.T + 1)


def test_a_word_beside_numbered_genes_is_judged_by_its_values_where_they_tell(read):
    numbered = LOGGED.set_axis([f"G{number}" for number in range(150)])
    assert "marker" in read(with_line(numbered, "marker", LOGGED.iloc[0] + 1, 0).to_csv()).genes
    assert "TTP" not in read(with_line(2**numbered, "TTP", MONTHS, 0).to_csv()).genes


def test_a_line_called_the_label_is_no_gene_wherever_it_stands(read, holds):
    holds(read(with_line(LOGGED, "label", np.arange(40) % 2, 75).to_csv(), SHEET), LOGGED)
