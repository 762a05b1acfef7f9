"""Headings, measures, long tables and workbooks, as pipelines and people write them."""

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
SHEET = pd.Series(["ill", "well"] * 20, pd.Index(SAMPLES, name="sample"), name="class")
SMALL = LOGGED.iloc[:12, :6]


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
LAYOUTS = {
    "MaxQuant": (columns_of(**{"Peptides {}": 0, "Intensity {}": 2, "LFQ intensity {}": 1}), {}),
    "MaxQuant through R": (columns_of(**{"LFQ.intensity.{}": 2, "iBAQ.{}": 1}), {"measure": "ibaq"}),
    "FragPipe": (columns_of(**{"{} Intensity": 1, "{} MaxLFQ Intensity": 2}), {"measure": "Intensity"}),
    "Illumina": (columns_of(**{"{}.AVG_Signal": 1, "{}.Detection Pval": 0, "{}.BEAD_STDERR": 2}), {}),
    "any words": (columns_of(**{"red:{}": 2, "green:{}": 1}), {"measure": "green"}),
    "two header rows": (two_rows(["REF", *TWICE], ["gene_id", *["counts", "TPM"] * 6]), {"measure": "counts"}),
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


def test_a_row_of_headings_can_be_named(read):
    assert read(stacked(), id="Uniprot ID").genes[:2] == ("Q00000", "Q00001")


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
    holds(read(table.assign(logFC=1.5, AveExpr=8.5, t=LOGGED["S00"] - 8, B=LOGGED["S01"] - 3).to_csv()), table)


def test_long_tables_with_many_numbers_or_several_wells(read, refusal, holds):
    report = LONG.set_axis(["Protein.Group", "Run", "PG.MaxLFQ"], axis=1)
    report = report.assign(**{"PG.Quantity": range(72), "Q.Value": np.linspace(0, 1, 72)}).to_csv(index=False)
    assert "long form, with several measures" in refusal(report)
    holds(read(report, measure="PG.MaxLFQ"), SMALL)
    wells = pd.concat([LONG, LONG.assign(value=LONG["value"] + 2)]).rename(columns={"value": "Ct"})
    np.testing.assert_allclose(read(wells.to_csv(index=False)).matrix, SMALL.T + 1)


def test_the_summary_columns_of_nsolver_are_no_samples(read, holds):
    notes = {"Class Name": "Endogenous", "Avg Count": 5.5, "Min Count": 2.5, "Max Count": 9.5, "%CV": 0.5}
    table = pd.concat([pd.DataFrame(notes, SMALL.index), SMALL], axis=1)
    holds(read(table.to_csv(index_label="Probe Name")), SMALL)


@pytest.mark.parametrize("missing", ["", "NA", "-"])
def test_a_table_of_thousands_of_columns(read, holds, missing):
    table = pd.DataFrame(RANDOM.normal(8, 1, (9, 2500)).round(3), SAMPLES[:9]).add_prefix("ENSG").mask(lambda x: x > 11)
    notes = pd.DataFrame({"age": range(9), "class": ["None", "mild, early", "severe"] * 3}, table.index)
    dataset = read(pd.concat([notes, table], axis=1).to_csv(index_label="sample", na_rep=missing))
    holds(dataset, table.T)
    assert dataset.sample_annotations["class"] == tuple(notes["class"])
