"""Joining a sample sheet, and choosing its column of classes."""

import pytest

from annlang.plugin import Mistake
from annlang.reading import column_name, column_values, label_column

MATRIX = "gene,1-A,2-B,3-C,4-D\nTP53,1,2,3,4\nCD4,5,6,7,8\n"
SHEET = "sample,class,time\n4-D,bénin,4.5\n2-B,tumour,2.5\n1-A,tumour,1\n3-C,bénin,3\n"
CLASSES = ("tumour", "tumour", "bénin", "bénin")


def across(text):
    return "\n".join(map(",".join, zip(*(line.split(",") for line in text.splitlines()), strict=True)))


@pytest.mark.parametrize(
    "sheet",
    [
        SHEET,
        SHEET.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("cp1252"),
        SHEET.replace(",", "\t").encode("utf-16"),
        "Samples\nExported:,1 May\n\n" + SHEET.replace("sample", "Tube") + ",,\n",
        "#Sample Identifier,Class,Time\n#STRING,STRING,NUMBER\n" + SHEET,
        SHEET.replace("sample,", ""),
        SHEET.replace(",", " , ").replace("class", "CLASS").replace("-D", "-d").replace("1\n", "1.0\n"),
        SHEET + "1-A,Tumour,1\n9-Z,other,9\n,lost,0\n",
        across(SHEET),
    ],
)
def test_a_sheet_joins_by_id_however_it_was_saved(read, sheet):
    dataset = read(MATRIX, sheet)
    assert tuple(map(str.lower, column_values(dataset, label_column(dataset, None)))) == CLASSES
    assert column_values(dataset, "time") == ("1", "2.5", "3", "4.5")
    assert [file.name for file in dataset.files] == ["data.txt", "sheet.txt"]


@pytest.mark.parametrize("header", ["X1.A,X2.B,X3.C,X4.D", "bam/1-A.bam,bam/2-B.bam,bam/3-C.bam,bam/4-D.bam"])
def test_ids_that_a_program_respelt(read, header):
    assert column_values(read(f"gene,{header}\nTP53,1,2,3,4\n", SHEET), "class") == CLASSES


def test_a_sheet_without_a_header_loses_no_sample(read):
    assert column_values(read(MATRIX, SHEET.partition("\n")[2]), "column 2") == CLASSES


def test_an_id_inside_a_name_must_be_a_whole_word(read):
    dataset = read("gene,a_SRR1_x,a_SRR10_x,a_SRR100_x\nTP53,1,2,3\n", "Run,class\nSRR10,ten\nSRR1,one\n")
    assert column_values(dataset, "class") == ("one", "ten", "")


def test_a_near_id_takes_no_other_samples_label(read):
    dataset = read("gene,AD01,AD01.1,ad02,AD02\nTP53,1,2,3,4\n", "id,class\nAD01,x\nAD02,y\n")
    assert column_values(dataset, "class") == ("x", "", "", "y")


def test_unmatched_and_blank_ids_are_listed(read):
    remarks = " ".join(read(MATRIX, SHEET.replace("4-D", "5-E") + ",tumour,7\n").remarks)
    assert "so unlabelled (1): 4-D" in remarks
    assert "not in the data (1): 5-E" in remarks
    assert "Without an id in the sheet" in remarks


def test_a_repeated_sample_is_labelled_only_by_a_sheet_that_keeps_it_apart(read):
    matrix = "gene,a,b,a,c\nTP53,1,2,3,4\n"
    assert column_values(read(matrix, "id,class\na,x\nb,y\nc,y\n"), "class") == ("", "y", "", "y")
    assert column_values(read(matrix, "id,class\na,x\nb,y\nc,y\na_2,z\n"), "class") == ("x", "y", "z", "y")


@pytest.mark.parametrize(
    "sheet, cause",
    [
        (SHEET.replace("-", "0"), "The sample ids do not match"),
        ("class\na\na\nb\nb\n", "The sample ids do not match"),
        (",class,age\n1,a,1\n2,a,2\n3,b,3\n4,b,4\n", "The sample ids do not match"),
        (SHEET + "1-A,bénin,1\n", "lists 1-A more than once"),
        ("sample,class\n", "no samples"),
    ],
)
def test_a_sheet_that_does_not_fit(refusal, sheet, cause):
    assert cause in refusal(MATRIX, sheet)


def test_the_column_of_ids_can_be_named(read):
    sheet = "sample,partner,class\n1-A,2-B,x\n2-B,1-A,y\n"
    assert column_values(read(MATRIX, sheet), "class")[:2] == ("x", "y")
    assert column_values(read(MATRIX, sheet, labels_id="Partner"), "class")[:2] == ("y", "x")


def test_spellings_of_one_class_are_merged(read):
    dataset = read(MATRIX, "id,class\n1-A,Not  sick\n2-B,not sick\n3-C,not sick\n4-D,NA\n")
    assert column_values(dataset, "Class") == ("not sick", "not sick", "not sick", "")


def test_a_column_is_found_or_suggested(read):
    dataset = read(MATRIX, SHEET)
    assert (column_name(dataset, "TIME"), column_values(dataset, "Sample")) == ("time", dataset.samples)
    with pytest.raises(Mistake, match="Did you mean `class`"):
        column_name(dataset, "clas")


def test_two_possible_columns_of_classes_are_listed(read):
    dataset = read(MATRIX, "id,sex,arm\n1-A,f,a\n2-B,m,a\n3-C,f,b\n4-D,m,b\n")
    with pytest.raises(Mistake, match=r"sex, arm.*--column"):
        label_column(dataset, None)


def numbered_sheet(*ids):
    return "id,class\n" + "".join(f"{name},x\n" for name in ("P01", "P02", "P03", "P04", *ids))


NUMBERED = "gene,P01,P02,P03,P04,P05,P06\nTP53,1,2,3,4,5,6\n"


def test_as_many_ids_left_over_in_both_files_are_refused(refusal):
    assert "P50, P60" in refusal(NUMBERED, numbered_sheet("P50", "P60"))


@pytest.mark.parametrize("ids", [(), ("P07",), ("P07", "P08", "pool")])
def test_either_file_may_have_other_samples(read, ids):
    assert column_values(read(NUMBERED, numbered_sheet(*ids)), "class") == ("x", "x", "x", "x", "", "")


@pytest.mark.parametrize("ending", ["Aligned.sortedByCoord.out.bam", "_ReadsPerGene.out.tab", "_sorted.bam"])
def test_ids_inside_the_file_names_of_an_aligner(read, ending):
    dataset = read(f"gene,star/A{ending},star/B{ending}\nTP53,1,2\n", "id,class\nB,y\nA,x\n")
    assert column_values(dataset, "class") == ("x", "y")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("word", ["Müller", "Contrôle", "4°C"])
def test_a_short_sheet_keeps_its_accents(read, encoding, word):
    sheet = ("\ufeff" if encoding == "utf-16-be" else "") + f"id,class\n1-A,{word}\n"
    assert column_values(read(MATRIX, sheet.encode(encoding)), "class")[0] == word


REVERSED = "gene,3,2,1\nTP53,1,2,3\n"


@pytest.mark.parametrize("header", ["ID,tube", "ID,cage"])
def test_two_columns_that_fit_in_different_orders_are_refused(refusal, header):
    assert "different orders" in refusal(REVERSED, f"{header},class\n1,3,x\n2,2,y\n3,1,z\n")


@pytest.mark.parametrize("header", [",tube", "No,ID", "No,sample", "partner,name"])
def test_the_column_named_as_ids_wins(read, header):
    assert column_values(read(REVERSED, f"{header},class\n1,3,x\n2,2,y\n3,1,z\n"), "class") == ("x", "y", "z")


def test_row_numbers_do_not_stand_in_for_the_sheets_ids(read):
    dataset = read(",tube,TP53,CD4\n1,3,1.5,2.5\n2,2,3.5,4.5\n3,1,5.5,6.5\n", "tube,class\n1,z\n2,y\n3,x\n")
    assert (dataset.genes, column_values(dataset, "class")) == (("TP53", "CD4"), ("x", "y", "z"))


@pytest.mark.parametrize("sheet", [",animal,class\n1,A3,x\n2,A1,y\n3,A2,z\n", "No,class\n1,x\n2,y\n3,z\n"])
def test_running_numbers_join_nothing_unasked(read, refusal, sheet):
    assert "Only the running numbers" in refusal(REVERSED, sheet)
    column = "No" if sheet.startswith("No") else "row names"
    assert column_values(read(REVERSED, sheet, labels_id=column), "class") == ("z", "y", "x")


def test_any_sign_that_r_respelt_is_matched_where_one_id_fits(read):
    dataset = read("gene,CD4..a,X2.b,T.,c\nTP53,1,2,3,4\n", "id,class\nCD4+ a,x\n2#b,y\nT+,x\nT-,y\nc,x\n")
    assert column_values(dataset, "class") == ("x", "y", "", "x")


BARCODES = ["TCGA-AA-0001-01A-11R-A000-07", "TCGA-AA-0002-01B-11R-A000-07", "TCGA-AA-0003-06A-11R-A000-07"]


@pytest.mark.parametrize("in_data, in_sheet", [(28, 12), (28, 15), (16, 15), (12, 28), (15, 16)])
def test_barcodes_of_different_lengths(read, in_data, in_sheet):
    header = ",".join(code[:in_data].replace("-", ".") for code in BARCODES)
    sheet = "".join(f"{code[:in_sheet]},{label}\n" for code, label in zip(BARCODES[::-1], "zyx", strict=True))
    assert column_values(read(f"gene,{header}\nTP53,1,2,3\n", f"id,class\n{sheet}"), "class") == ("x", "y", "z")


def test_a_patient_with_two_samples_in_the_sheet_takes_neither(read):
    sheet = "id,class\nTCGA-AA-0001-01,x\nTCGA-AA-0001-11,y\nTCGA-AA-0002-01,z\nTCGA-AA-0003-01,z\n"
    dataset = read("gene,TCGA-AA-0001,TCGA-AA-0002,TCGA-AA-0003\nTP53,1,2,3\n", sheet)
    assert column_values(dataset, "class") == ("", "z", "z")


def test_normal_tissue_takes_no_label_from_its_patient(read):
    samples = ("TCGA-AA-0001-01A", "TCGA-AA-0001-11A", "TCGA-AA-0002-01A")
    dataset = read(f"gene,{','.join(samples)}\nTP53,1,2,3\n", "patient,subtype\nTCGA-AA-0001,x\nTCGA-AA-0002,y\n")
    assert column_values(dataset, label_column(dataset, None)) == ("x", "", "y")
    assert column_values(dataset, "barcode_type") == ("tumour", "normal", "tumour")
    assert dataset.related_samples == (samples[:2],)


def test_samples_of_one_row_or_one_id_are_listed_together(read):
    dataset = read("gene,P01 red,P01 green,P02 red,P02 green\nTP53,1,2,3,4\n", "id,class\nP01,x\nP02,y\n")
    assert dataset.related_samples == (("P01 red", "P01 green"), ("P02 red", "P02 green"))
    assert read("gene,a,b,a\nTP53,1,2,3\n").related_samples == (("a", "a_2"),)


@pytest.mark.parametrize("name", ["S.No", "ID", "Lauf"])
def test_running_numbers_beside_the_same_numbers_in_the_ids(refusal, name):
    assert "`mouse`" in refusal(REVERSED, f"{name},mouse,class\n1,M3,x\n2,M1,y\n3,M2,z\n")


@pytest.mark.parametrize("ending", ["", "_L001", "_R1_001.fastq.gz"])
def test_illuminas_own_sample_number_is_no_id(read, ending):
    dataset = read(f"gene,S1_S3{ending},S2_S1{ending},S3_S2{ending}\nTP53,1,2,3\n", "id,class\nS1,x\nS2,y\nS3,z\n")
    assert column_values(dataset, "class") == ("x", "y", "z")


def test_two_parts_of_the_names_that_both_fit_are_refused(refusal):
    assert "Different parts" in refusal("gene,P1_P3,P2_P1,P3_P2\nTP53,1,2,3\n", "id,class\nP1,x\nP2,y\nP3,z\n")


def test_rows_of_one_patient_conflict_only_in_the_columns_that_are_used(read, refusal):
    rows = "".join(f"x,{name},{age},{drug}\n" for name, age in (("1-A", 50), ("2-B", 60)) for drug in "abc")
    sheet = f"project,case_submitter_id,age,drug\n{rows}"
    dataset = read(MATRIX, sheet, annotation_columns=["age"])
    assert column_values(dataset, "age") == ("50", "60", "", "")
    assert "with a, b, c in its column `drug`" in refusal(MATRIX, sheet, annotation_columns=["drug"])
    with pytest.raises(Mistake, match="more than once"):
        label_column(dataset, "drug")


def test_the_gdcs_rows_about_the_primary_disease_count_and_its_prefixes_may_be_left_out(read):
    header = "cases.submitter_id,diagnoses.diagnosis_is_primary_disease,diagnoses.stage\n"
    dataset = read(MATRIX, f"{header}1-A,false,IV\n1-A,true,II\n2-B,true,I\n", annotation_columns=["stage"])
    assert column_values(dataset, "stage") == ("II", "I", "", "")
