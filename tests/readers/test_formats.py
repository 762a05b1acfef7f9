"""Each format, in a small example written from its documentation."""

import gzip
import io
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from annlang.plugin import Reader, Table, files
from annlang.reading import column_values, label_column

GCT = "#1.2\n2\t3\nName\tDescription\ta\tb\tc\ng1\tna\t1\t2\t3\ng2\tna\t4\t\t6\n"
SERIES = """!Series_title\t"A study"
!Sample_geo_accession\t"c"\t"b"\t"a"
!Sample_characteristics_ch1\t"class: y"\t"age: 2"\t"class: x"
!Sample_characteristics_ch1\t"age: 3"\t"Class: y"\t""
!series_matrix_table_begin
"ID_REF"\t"a"\t"b"\t"c"
"g1"\t1\t2\t3
"g2"\t4\tnull\t6
!series_matrix_table_end
"""
CDT = "GID\tID\tNAME\tGWEIGHT\ta\tb\tc\nAID\t\t\t\tARRY2X\tARRY0X\tARRY1X\nEWEIGHT\t\t\t\t1\t1\t1\n"
CDT += "GENE1X\tg1\tone\t1\t1\t2\t3\nGENE0X\tg2\ttwo\t1\t4\t\t6\n"
ARFF = """% note
@relation r
@attribute id string
@ATTRIBUTE 'g1' real
@attribute g2 NUMERIC
@attribute k {x,'y'}
@data
"""
VALUES = pd.DataFrame([[1, 2, 3], [4, np.nan, 6]], ["g1", "g2"], ["a", "b", "c"])


def workbook(dimension="A1:A1", **sheets):
    """The least that makes an xlsx file."""

    def cell(value):
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>' if isinstance(value, str) else f"<c><v>{value}</v></c>"

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
        links = "".join(f'<Relationship Id="{n}" Type="{kind}/worksheet" Target="worksheets/{n}.xml"/>' for n in sheets)
        main = f'<Relationship Id="book" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{main}</Relationships>")
        archive.writestr("xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{listed}</sheets></workbook>')
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for name, rows in sheets.items():
            body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            sheet = f'<worksheet><dimension ref="{dimension}"/><sheetData>{body}</sheetData></worksheet>'
            archive.writestr(f"xl/worksheets/{name}.xml", sheet)
    return content.getvalue()


BOOK = workbook(
    cover=[["About this file"]],
    values=[["gene", "a", "b", "c"], ["g1", 1, 2, 3], ["g2", 4, "NA", 6]],
    samples=[["id", "class"], ["c", "y"], ["a", "x"], ["b", "y"]],
)
WITH_CLASSES = {
    "GCT 1.3": "#1.3\n2\t3\t1\t1\nid\trank\ta\tb\tc\nclass\tna\tx\ty\ty\ng1\t7\t1\t2\t3\ng2\t8\t4\tNaN\t6\n",
    "series matrix": SERIES,
    "dense ARFF": ARFF + "a,1,4,x\n'b', 2, ?, 'y' % note\nc,3,6,y,{2}\n",
    "sparse ARFF": ARFF + "{0 a,1 1,2 4}\n{0 b,1 2,2 ?,3 y}\n{0 c, 1 3, 2 6, 3 'y'}\n",
    "CDT": CDT.replace("EWEIGHT", "class\t\t\t\tx\ty\ty\nEWEIGHT"),
}
WITHOUT_CLASSES = {
    "GCT 1.2": GCT,
    "GCT from Excel": GCT.replace("#1.2\n2\t3", "#1.2\t\t\t\t\n2\t3\t\t\t").replace("\t", ";"),
    "RES": "Description\tAccession\ta\t\tb\t\tc\n\t\tnote\n2\none\tg1\t1\tP\t2\tA\t3\tP\ntwo\tg2\t4\tP\t\tA\t6\tM\n",
    "PCL": "YORF\tNAME\tGWEIGHT\ta\tb\tc\nEWEIGHT\t\t\t1\t1\t1\ng1\tone\t1\t1\t2\t3\ng2\ttwo\t1\t4\t\t6\n",
    "xlsx": BOOK,
    "gzipped xlsx": gzip.compress(BOOK),
}


@pytest.mark.parametrize("name", WITH_CLASSES | WITHOUT_CLASSES)
def test_each_format(read, holds, name):
    dataset = read((WITH_CLASSES | WITHOUT_CLASSES)[name])
    holds(dataset, VALUES)
    if name in WITH_CLASSES:
        assert column_values(dataset, label_column(dataset, None)) == ("x", "y", "y")


def test_a_geo_dataset_with_its_gene_annotations(read):
    subset = "^SUBSET = s\n!subset_description = {}\n!subset_sample_id = {}\n!subset_type = disease state\n"
    text = "^DATASET = GDS1\n" + subset.format("well", "GSM2") + subset.format("sick", "GSM1")
    text += "!dataset_table_begin\nID_REF\tIDENTIFIER\tGSM1\tGSM2\tGene ID\n1_at\tCD4\t1\t2\t920\n!dataset_table_end\n"
    dataset = read(text)
    assert dataset.matrix.tolist() == [[1], [2]]
    assert dataset.sample_annotations == {"disease state": ("sick", "well")}
    assert dataset.gene_annotations == {"IDENTIFIER": ("CD4",), "Gene ID": ("920",)}


@pytest.mark.parametrize("codes, classes", [("0 1 1", "xyy"), ("1 0 0", "yxx"), ("1 2 2", "xyy"), ("y x y", "yxy")])
def test_cls_labels(read, codes, classes):
    assert column_values(read(GCT, f"3 2 1\n# x y\n{codes}\n"), "class") == tuple(classes)


def test_a_workbook_can_be_its_own_sheet(read, tmp_path):
    (tmp_path / "book").write_bytes(BOOK)
    assert column_values(read(tmp_path / "book", tmp_path / "book"), "class") == ("x", "y", "y")


@pytest.mark.parametrize(
    "data, more, cause",
    [
        (GCT.replace("2\t3\nN", "3\t3\nN"), {}, "declares 3 genes, but has 2"),
        (GCT.replace("2\t3\nN", "2\t4\nN"), {}, "declares 4 samples"),
        (GCT, {"labels": "2 2 1\n# x y\n0 1\n"}, "has 2 labels, but the data has 3 samples"),
        (GCT, {"sheet": "one"}, "has no worksheets"),
        (CDT, {"labels": "3 2 1\n# x y\n0 1 1\n"}, "clustering has reordered"),
        (SERIES.replace("!series_matrix_table_end", ""), {}, "cut short"),
        ("^SERIES = GSE1\n", {}, "series matrix"),
        (ARFF + "a,1,x\n", {}, "line 8: the row has 3 cells"),
        (ARFF + "{9 1}\n", {}, "line 8: this sparse row"),
        (BOOK, {"sheet": "value"}, "Did you mean `values`"),
        (BOOK[:-40], {}, "damaged"),
        (workbook(s=[["gene", "a"], ["g1", 1], ["g2", "x"], ["g3", 2]]), {}, "(worksheet s), row 3, column `a`"),
        (workbook("A1:XFD1048576", s=[["gene"]]), {}, "the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_a_faulty_file_is_explained(refusal, data, more, cause):
    assert cause in refusal(data, **more)


def test_parquet(read, holds, genes):
    pytest.importorskip("pyarrow")
    holds(read(genes.to_parquet()), genes)
    holds(read(genes.T.reset_index(names="sample").to_parquet()), genes)


def test_a_missing_extra_is_named(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    assert "pip install pyarrow" in refusal(b"PAR1\x00\x81\x00")


def test_anndata(read, holds, genes, tmp_path):
    anndata = pytest.importorskip("anndata")
    from scipy.sparse import csr_matrix

    data = anndata.AnnData(genes.T, layers={"doubled": csr_matrix(2 * genes.T)})
    data.obs["class"] = ["x", None] * 3
    data.write_h5ad(tmp_path / "data.h5ad")
    holds(read(data, sheet="doubled"), 2 * genes)
    dataset = read(tmp_path / "data.h5ad")
    holds(dataset, genes)
    assert dataset.sample_annotations["class"] == ("x", "") * 3


def test_a_strangers_reader_is_asked_before_the_general_one(read, readers):
    class Pairs(Reader):
        name = "a file of pairs"

        def recognises(self, file):
            return file.opening.startswith("PAIRS")

        def read(self, file, options):
            return Table((number, line.split("=")) for number, line in file.lines() if number > 1)

    readers.append(Pairs())
    assert read("PAIRS\ngene=new\nTP53=1.5\nCD4=2\n").matrix.tolist() == [[1.5, 2]]


@pytest.mark.parametrize(
    "limit, content",
    [
        ("MOST_BYTES", b"g,1\n" * 600),
        ("MOST_LINES", b"\n" * 2000 + b"g,1\n"),
        ("MOST_LINE_BYTES", b"1," * 2000),
        ("MOST_VALUES", b"g,1,2,3,4,5\n" * 300),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_limits_hold_for_a_compressed_file(refusal, monkeypatch, limit, content):
    monkeypatch.setattr(files, limit, 1000)
    assert "more than 1,000" in refusal(gzip.compress(content))


SMALL_SERIES = (
    '!Series_title\t"TITLE"\n!Sample_title\t"TITLE"\t"b"\n!Sample_geo_accession\t"GSM1"\t"GSM2"\n'
    '!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\n"1_at"\t1.5\t2\n"2_at"\t3\t4\n!series_matrix_table_end\n'
)


@pytest.mark.parametrize(
    "content",
    [
        SMALL_SERIES.replace("\t", ","),
        SMALL_SERIES.replace("\t", ";").replace(".", ","),
        SMALL_SERIES.replace("TITLE", "long " * 30_000),
        SMALL_SERIES.encode().replace(b"TITLE", "”".encode() + "µ".encode("cp1252")),
        SMALL_SERIES.partition("begin\n")[2],
    ],
    ids=["commas", "semicolons", "a long cell", "mixed encodings", "cut to the table"],
)
def test_a_series_matrix_that_was_handled(read, content):
    dataset = read(content)
    assert (dataset.samples, dataset.matrix.tolist()) == (("GSM1", "GSM2"), [[1.5, 3], [2, 4]])


@pytest.mark.parametrize(
    "text, classes",
    [
        ("2 2 1\n# WELL SICK\nsick well\n", ("SICK", "WELL")),
        ("2\t2\t1\n#\tnot sick\tsick\n0\t1\n", ("not sick", "sick")),
    ],
)
def test_the_names_of_a_cls_file(read, text, classes):
    assert read(SMALL_SERIES, text).sample_annotations["class"] == classes


def test_a_cls_file_with_more_names_than_classes(refusal):
    assert "3 names" in refusal(SMALL_SERIES, "2 2 1\n# not sick sick\n0 1\n")


def test_a_characteristic_is_split_outside_its_brackets_and_null_is_blank(read):
    key = "node (0: no; 1: yes) " + "at length " * 9 + "told"
    dataset = read(f'!Sample_characteristics_ch1\t"{key}: 1"\t"{key}: null"\n{SMALL_SERIES}')
    assert dataset.sample_annotations[key] == ("1", "")


def test_the_null_of_a_gct_file_is_blank(read):
    assert column_values(read(WITH_CLASSES["GCT 1.3"].replace("\tx\t", "\t-666\t")), "class") == ("", "y", "y")
