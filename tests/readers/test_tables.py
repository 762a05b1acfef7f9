"""One matrix, saved in many ways."""

import bz2
import csv
import gzip
import lzma

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from annlang.plugin import Mistake

QUICK = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))


def grouped(frame, pattern="{:,.2f}", marks=",."):
    table = str.maketrans(",.", marks)
    return frame.map(lambda value: pattern.format(value).translate(table), na_action="ignore")


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


SAVED = {
    "csv": lambda frame: frame.to_csv(),
    "tsv": lambda frame: frame.to_csv(sep="\t", na_rep="NA"),
    "samples in rows": lambda frame: frame.T.to_csv(index_label="sample"),
    "bars": lambda frame: frame.to_csv(sep="|"),
    "R write.table": lambda frame: frame.to_csv(sep=" ", na_rep="NA", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "R through Excel": lambda frame: frame.to_csv(index_label=False).replace("\n", ",\n", 1),
    "empty corner": lambda frame: frame.to_csv(index_label=""),
    "row numbers": lambda frame: frame.reset_index().to_csv(),
    "all quoted": lambda frame: frame.to_csv(quoting=csv.QUOTE_ALL, na_rep="NA"),
    "decimal commas": lambda frame: frame.to_csv(sep=";", decimal=","),
    "quoted decimal commas": lambda frame: frame.to_csv(decimal=","),
    "thousands": lambda frame: grouped(frame).to_csv(),
    "German thousands": lambda frame: grouped(frame, marks=".,").to_csv(sep=";"),
    "French thousands": lambda frame: grouped(frame, marks="\u00a0,").to_csv(sep=";").encode("cp1252"),
    "Excel's hint": lambda frame: "sep=;\n" + frame.to_csv(sep=";"),
    "CRLF and BOM": lambda frame: frame.to_csv(lineterminator="\r\n").encode("utf-8-sig"),
    "CR": lambda frame: frame.to_csv(lineterminator="\r"),
    "UTF-16": lambda frame: frame.to_csv(sep="\t").encode("utf-16"),
    "titles": lambda frame: "Expression, run 3\nExported:,1 May\n\n" + frame.to_csv(),
    "padded title": lambda frame: "Table S1,,,,,,\n,,,,,,\n" + frame.to_csv(),
    "comments": lambda frame: "# made by a program\n#a,b,c,d,e,f,g\n" + frame.to_csv(),
    "header as a comment": lambda frame: "#" + frame.to_csv(),
    "empty rows": lambda frame: frame.to_csv().replace("\n", "\n,,,,,,\n\n"),
    "margins": lambda frame: each_line(frame.to_csv(), ",{},,".format),
    "stray spaces": lambda frame: frame.to_csv().replace(",", " , "),
    "footnote": lambda frame: frame.to_csv() + "Values were measured twice\n",
    "total row": lambda frame: pd.concat([frame, frame.sum().to_frame("Total").T]).to_csv(),
    "put end to end": lambda frame: frame[:5].to_csv() + frame[5:].to_csv(),
    "gzip": lambda frame: gzip.compress(frame.to_csv().encode()),
    "bzip2": lambda frame: bz2.compress(frame.to_csv().encode()),
    "xz": lambda frame: lzma.compress(frame.to_csv().encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_matrix_reads_the_same_however_it_was_saved(read, holds, genes, way):
    holds(read(SAVED[way](genes)), genes)


def test_the_name_of_a_file_says_nothing(read, holds, genes):
    holds(read(genes.to_csv(), name="data.xlsx.gz"), genes)


@pytest.mark.parametrize("missing", ["", "NA", "null", "-", "?", "#N/A", "NaN"])
@pytest.mark.parametrize("separator, decimal", [("\t", "."), (";", ",")])
def test_a_table_of_several_blocks_keeps_every_number_and_text(read, holds, missing, separator, decimal):
    random = np.random.default_rng(1)
    values = np.where(random.random((600, 60)) < 0.2, np.nan, random.normal(0, 3, (600, 60)))
    frame = pd.DataFrame(values, [f"DNAJ.{row}" for row in range(600)], [f"s{column}" for column in range(60)])
    notes = tuple(random.choice(["NAT2, 1.5 kb", "a-b?", "annulled; twice", "007"], 600))
    dataset = read(frame.assign(note=notes).to_csv(sep=separator, decimal=decimal, na_rep=missing))
    holds(dataset, frame)
    assert dataset.gene_annotations["note"] == notes


def test_counts_with_commas_between_thousands(read, holds, genes):
    counts = genes.fillna(0).round()
    holds(read(grouped(counts, "{:,.0f}").to_csv()), counts)


def test_three_decimals_after_a_comma(read, holds, genes):
    logged = np.log2(genes).round(3)
    holds(read(logged.to_csv(sep="\t", decimal=",", float_format="%.3f")), logged)


@pytest.mark.parametrize("separator, marks", [(";", ".,"), ("\t", ".,"), (";", ",.")])
def test_a_mark_that_could_be_either_is_refused(refusal, genes, separator, marks):
    assert "could be" in refusal(grouped(genes, "{:,.0f}", marks).to_csv(sep=separator))


@pytest.mark.parametrize("text", ["about 5", "#DIV/0!", "1,5", "1,234", "1_000", "<0.01"])
def test_text_in_a_number_cell_is_placed(refusal, genes, text):
    spoilt = genes.astype(object)
    spoilt.iloc[4, 2] = text
    assert f"data.txt, line 7, column `P07`: `{text}` is not a number" in refusal("\n" + spoilt.to_csv(sep="\t"))


@pytest.mark.parametrize("place", [np.s_[:, -1], np.s_[:, 2], np.s_[0, :], np.s_[5, :]])
def test_a_sample_or_gene_that_failed_is_no_annotation(refusal, genes, place):
    spoilt = genes.astype(object)
    spoilt.iloc[place] = "Undetermined"
    assert "`Undetermined` is not a number" in refusal(spoilt.to_csv())


@pytest.mark.parametrize("value", ["-Inf", "1e39"])
def test_a_value_beyond_single_precision_is_refused(refusal, value):
    assert "gene CD4 of sample s2" in refusal(f"gene,s1,s2\nTP53,1,2\nCD4,3,{value}\n")


@pytest.mark.parametrize("row, cells", [("IL6,1", 2), ("IL6,1,2,3", 4), ("IL6", 1)])
def test_a_ragged_row_is_refused(refusal, row, cells):
    assert f"line 3: the row has {cells} cell" in refusal(f"gene,s1,s2\nTP53,1,2\n{row}\nCD4,3,4\nVIM,5,6\n")


def test_a_header_that_lost_a_sample_does_not_shift_the_others(refusal, genes):
    assert "the header has 6 cells, but the rows have 7" in refusal(genes.to_csv().replace(",P04", ""))


def test_an_unnamed_last_column_does_not_shift_the_samples(read, holds, genes):
    holds(read(genes.assign(**{"": "checked"}).to_csv(index_label="Reporter")), genes)


def test_a_stray_quote_swallows_no_row(read):
    dataset = read('gene\tnote\ts1\ts2\nTP53\t"open\t1\t2\nCD4\tshut"\t3\t4\nIL6\t"two\nlines"\t5\t6\n')
    assert dataset.matrix.tolist() == [[1, 3, 5], [2, 4, 6]]
    assert dataset.gene_annotations["note"] == ('"open', 'shut"', "two lines")


@pytest.mark.parametrize(
    "content, cause",
    [
        ("", "is empty"),
        ("gene,s1,s2\n", "no rows"),
        ("gene,s1,s2\nTP53,NA,\nCD4,,\n", "no expression values"),
        ("<!DOCTYPE html><html>", "web page"),
        (b"\x00\x01\x02\x81" * 50, "neither text"),
        (gzip.compress(b"gene,s1\n" + b"TP53,1\n" * 1000, mtime=0)[:-12], "cut short"),
        ("Name\tLength\tTPM\tcounts\nENST01\t900\t1.5\t20\nENST02\t800\t2.5\t30\n", "measures of one sample"),
        (",k,l,m\np,1,2,3\nq,4,5,6\nr,7,8,9\n", "`rows genes` or `rows samples`"),
    ],
)
def test_what_is_no_matrix_is_named(refusal, content, cause):
    assert cause in refusal(content)


PIECES = ["gene", "class", "s1", "s2", "TP53", "1", "2", "1.5", "1,234", "NA", "a b c", "#", '"', " ", "#1.2", "@data"]


@settings(QUICK, max_examples=200)
@given(st.lists(st.lists(st.sampled_from([*PIECES, ""]), max_size=5), max_size=6), st.sampled_from("\t,; "))
def test_any_text_gives_a_dataset_or_a_mistake(read, rows, separator):
    text = "\n".join(map(separator.join, rows))
    for arguments in ([text], ["gene,s1,s2\nTP53,1,2\n", text]):
        try:
            dataset = read(*arguments)
        except Mistake:
            continue
        assert dataset.matrix.shape == (len(set(dataset.samples)), len(set(dataset.genes)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
def test_an_accent_after_the_first_megabyte(read, encoding):
    rows = "".join(f"G{row},1.5,2.5,{'text ' * 200}\n" for row in range(1100))
    text = ("\ufeff" if encoding == "utf-16-be" else "") + f"gene,s1,s2,note\n{rows}Müller,1,2,text\n"
    assert read(text.encode(encoding)).genes[-1] == "Müller"


def test_spaces_between_numbers_with_decimal_commas(read):
    dataset = read('"s1" "s2" "s3"\n"TP53" 1,5 2,25 3\n"CD4" 4,5 5,5 6,5\n"IL6" 7,5 8,5 9,5\n')
    assert dataset.matrix.T.tolist() == [[1.5, 2.25, 3], [4.5, 5.5, 6.5], [7.5, 8.5, 9.5]]


@pytest.mark.parametrize("cell", ["25e-1", "1e+05", "2.5", "-3", "1" + "0" * 20, "NaN"])
def test_a_late_cell_that_is_no_count(read, cell):
    rows = "".join(f"G{row}\t{row}\t7\n" for row in range(40))
    matrix = read(f"gene\ts1\ts2\n{rows}last\t1\t{cell}\n").matrix
    np.testing.assert_array_equal(matrix, [[*range(40), 1], [*[7] * 40, float(cell)]])


def test_numbered_samples_under_an_unknown_corner(read):
    dataset = read("Reporter,307,12,85\nTP53,1,2,3\nCD4,4,5,6\nIL6,7,8,9\nMYC,3,2,1\n")
    assert (dataset.samples, dataset.genes[0]) == (("307", "12", "85"), "TP53")


def test_a_title_of_several_cells(read):
    assert read("Study,Liver,2021,,\ngene,s1,s2,s3,s4\nTP53,1,2,3,4\nCD4,4,5,6,7\n").samples[0] == "s1"


@pytest.mark.parametrize(
    "encoding, words", [("cp1252", "contrôle métastase"), ("cp1251", "норма опухоль"), ("gbk", "正常 肿瘤")]
)
def test_another_encoding_is_read_and_named(read, genes, encoding, words):
    classes = tuple(words.split()) * 3
    dataset = read(genes.to_csv(), pd.Series(classes, genes.columns, name="class").to_csv().encode(encoding))
    assert dataset.sample_annotations["class"] == classes
    assert "save it as UTF-8" in " ".join(dataset.remarks)


@pytest.mark.parametrize("line", ["G0,1,2", "G0,1,2,3,4", "G0,1,two,3"])
def test_a_fault_far_down_is_placed(refusal, line):
    rows = [f"G{row},1.5,2,3" for row in range(5000)]
    assert "line 4002" in refusal("\n".join(["gene,s1,s2,s3", *rows[:4000], line, *rows[4000:]]))


def test_a_notation_that_shows_only_far_down(read):
    rows = "".join(f"G{row};{row % 900};7\n" for row in range(5000))
    assert read(f"gene;s1;s2\n{rows}last;1,5;2\n").matrix[:, -1].tolist() == [1.5, 2]


def test_a_sample_of_nothing_but_text_is_refused_not_lost(refusal, genes):
    assert "column `P07`: `failed`" in refusal(genes.assign(P07="failed").to_csv())


def test_empty_rows_far_down_a_long_table(read):
    rows = "".join(f"S{sample},G{gene},{sample + gene}.5\n" for sample in range(600) for gene in range(4))
    assert read(f"sample,gene,value\n{rows},,\n,,\n").matrix.shape == (600, 4)
