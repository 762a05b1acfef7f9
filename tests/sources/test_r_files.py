import gzip
import shutil
import struct
import subprocess
import sys

import numpy as np
import pytest

from real_data import real

pytest.importorskip("rdata")

GENES, SAMPLES = ["TP53", "MYC", "ESR1"], ["GSM1", "GSM2"]
VALUES = np.array([[1.5, 2], [3, np.nan], [5, 6]])
NIL = struct.pack(">i", 254)


# R's serialisation, after "R Internals", section 1.8. Each of these gives the bytes of one object.
def node(kind, body=b"", **attributes):
    attributes = {name.rstrip("_").replace("_", "."): value for name, value in attributes.items()}
    return struct.pack(">i", kind | bool(attributes) << 9) + body + (pairs(attributes) if attributes else b"")


def vector(kind, items, **attributes):
    return node(kind, struct.pack(">i", len(items)) + b"".join(items), **attributes)


def character(text):
    return struct.pack(">ii", 9 | 8 << 12, len(text.encode())) + text.encode()


def pairs(members):
    tagged = (struct.pack(">ii", 2 | 1 << 10, 1) + character(name) + value for name, value in members.items())
    return b"".join(tagged) + NIL


def texts(cells, **attributes):
    return vector(16, [character(cell) for cell in cells], **attributes)


def integers(cells, **attributes):
    return vector(13, [struct.pack(">i", cell) for cell in cells], **attributes)


def reals(cells, **attributes):
    return vector(14, [struct.pack(">d", cell) for cell in cells], **attributes)


def named_list(members, **attributes):
    return vector(19, list(members.values()), names=texts(members), **attributes)


def matrix(values=VALUES, rows=GENES, columns=SAMPLES):
    return reals(values.T.ravel(), dim=integers(values.shape), dimnames=vector(19, [texts(rows), texts(columns)]))


def frame(rows, **columns):
    return named_list(columns, class_=texts(["data.frame"]), row_names=texts(rows))


def rds(value, start=b""):
    return gzip.compress(start + b"X\n" + struct.pack(">iii", 2, 0x40201, 0x20300) + value)


def rda(**objects):
    return rds(pairs(objects), b"RDX2\n")


FACTOR = integers([2, 1], levels=texts(["normal", "tumör"]), class_=texts(["factor"]))
PATIENTS = frame(SAMPLES, group=FACTOR, age=integers([61, -(2**31)]))
PROBES = frame(GENES, symbol=texts(["A", "B", "C"]))
ASSAYS = named_list({"counts": matrix(), "tpm": matrix(2 * VALUES)})
OBJECTS = {
    "ExpressionSet": rds(
        node(
            25,
            assayData=node(4, bytes(4) + NIL + pairs({"calls": matrix(0 * VALUES), "exprs": matrix()}) + NIL + NIL),
            phenoData=node(25, data=PATIENTS),
            featureData=node(25, data=PROBES),
        )
    ),
    "SummarizedExperiment": rda(
        se=node(
            25,
            assays=node(25, data=node(25, listData=ASSAYS)),
            colData=node(25, rownames=texts(SAMPLES), nrows=integers([2]), listData=PATIENTS),
            elementMetadata=node(25, nrows=integers([3]), listData=PROBES),
        )
    ),
    "tables": rda(x=matrix(VALUES.T, SAMPLES, GENES), a=PROBES, b=PATIENTS),
    "workspace": rda(
        bytes=vector(24, [b"a", b"b"]),
        base=node(250),
        values=named_list(
            {"id": texts(GENES), "GSM1": reals(VALUES[:, 0]), "GSM2": reals(VALUES[:, 1])}, class_=texts(["data.frame"])
        ),
        a=PROBES,
        b=PATIENTS,
    ),
    "list": rds(named_list({"counts": matrix(), "samples": PATIENTS, "genes": PROBES})),
}


@pytest.mark.parametrize("kind", OBJECTS)
def test_an_object_brings_its_tables(load, write, kind):
    dataset = load(write("data", OBJECTS[kind]))
    assert (dataset.samples, dataset.genes) == (tuple(SAMPLES), tuple(GENES))
    np.testing.assert_array_equal(dataset.matrix, VALUES.T)
    assert dataset.sample_annotations == {"group": ("tumör", "normal"), "age": ("61", "")}
    assert dataset.gene_annotations == {"symbol": ("A", "B", "C")}


@pytest.mark.parametrize("value", [matrix(), frame(GENES, GSM1=reals(VALUES[:, 0]), GSM2=reals(VALUES[:, 1]))])
def test_a_matrix_or_a_frame_with_a_sheet_from_r(load, write, value):
    dataset = load(write("data.rds", rds(value)), labels=write("sheet.rds", rds(PATIENTS)))
    assert (dataset.genes, dataset.sample_annotations["group"]) == (tuple(GENES), ("tumör", "normal"))
    np.testing.assert_array_equal(dataset.matrix, VALUES.T)


def test_tables_are_joined_by_id_and_not_by_order(load, write):
    patients = frame(["a", "b"], sample=texts(SAMPLES[::-1]), group=FACTOR)
    assert load(write("data", rda(x=matrix(), y=patients))).sample_annotations["group"] == ("normal", "tumör")


def test_sheet_chooses_an_assay_or_an_object(load, refused, write):
    np.testing.assert_array_equal(load(write("se", OBJECTS["SummarizedExperiment"]), sheet="tpm").matrix, 2 * VALUES.T)
    path = write("two", rda(raw=matrix(), doubled=matrix(2 * VALUES)))
    assert "raw, doubled" in refused(path)
    assert "Did you mean `doubled`" in refused(path, sheet="double")
    np.testing.assert_array_equal(load(path, sheet="doubled").matrix, 2 * VALUES.T)


def test_rows_settles_what_the_tables_do_not(load, refused, write):
    path = write("data", rda(x=matrix(), y=frame(GENES, z=texts("abc"))))
    assert "`rows genes`" in refused(path)
    assert load(path, rows="genes").genes == load(path, rows="samples").samples == tuple(GENES)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (rds(matrix()[:-30]), "cut short"),
        (rda(words=texts(["a"])), "no table of values"),
        (rds(struct.pack(">ii", 14, 2**30)), "limit"),
        (rds(struct.pack(">ii", 16, 2**30)), "limit"),
        (rds(node(238, pairs({"a": NIL}) + reals([2e9, 1, 1]) + NIL)), "limit"),
        (b"RDA2\nA\n2\n262657\n131840\n", "ASCII"),
    ],
    ids=range(6),
)
def test_bad_files_are_refused(refused, write, content, cause):
    assert cause in refused(write("data.rds", content))


def test_without_rdata_the_cure_is_named(refused, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata.parser", None)
    monkeypatch.delitem(sys.modules, "annlang_readers.r_parser", raising=False)
    assert "pip install rdata" in refused(write("data.rds", rds(matrix())))


@pytest.mark.parametrize(
    ("name", "shape", "columns"),
    [("GSE89_eset", (40, 5466), 31), ("samples_data", (472, 2454), None), ("nkis", (150, 922), 19)],
)
def test_real_objects(load, name, shape, columns):
    dataset = load(real(f"raw/r/{name}.rda"))
    assert dataset.matrix.shape == shape
    assert len(dataset.sample_annotations) == columns or (columns is None and "gender" in dataset.sample_annotations)


def test_a_factor_without_names_follows_the_samples(load, write):
    dataset = load(write("data", rda(x=matrix(), y=FACTOR)))
    assert (dataset.genes, dataset.sample_annotations) == (tuple(GENES), {"y": ("tumör", "normal")})
    assert "y by position" in " ".join(dataset.remarks)


def test_integers_of_64_bits(load, write):
    wide = vector(14, [struct.pack(">q", cell) for cell in (2, -(2**63), 6)], class_=texts(["integer64"]))
    dataset = load(write("data", rds(frame(GENES, GSM1=reals(VALUES[:, 0]), GSM2=wide))))
    np.testing.assert_array_equal(dataset.matrix, VALUES.T)


def test_unmarked_text_has_the_encoding_that_the_file_names(load, write):
    native = vector(16, [struct.pack(">ii", 9, len(cell)) + cell for cell in ("bösartig".encode("cp1252"), b"gut")])
    header = b"RDX3\nX\n" + struct.pack(">iiii", 3, 0x40001, 0x30500, 6) + b"CP1252"
    dataset = load(write("data", header + pairs({"x": matrix(), "pheno": frame(SAMPLES, kind=native)})))
    assert dataset.sample_annotations == {"kind": ("bösartig", "gut")}


SAVED_BY_R = """
set.seed(1)
x <- as.data.frame(matrix(round(rnorm(72, 8), 2), 12, dimnames=list(paste0("GENE", 1:12), paste0("S", 1:6))))
frames <- list(repeated=x, entrez=x, numbered=x, descending=x)
frames$subset <- cbind(gene=rownames(x), x, row.names=NULL)[12:3, ]
names(frames$repeated)[2] <- "S1"
rownames(frames$entrez) <- c(1:2, 9:18)
rownames(frames$numbered) <- 1:12
frames$descending$S6 <- 12:1
for (name in names(frames)) {
    saveRDS(frames[[name]], paste0(name, ".rds"))
    write.csv(frames[[name]], paste0(name, ".csv"))
}
"""


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_frames_read_as_r_itself_writes_them(load, tmp_path):
    subprocess.run(["Rscript", "-"], input=SAVED_BY_R, text=True, cwd=tmp_path, check=True)
    for name in ("repeated", "entrez", "numbered", "descending", "subset"):
        saved, written = (load(tmp_path / f"{name}.{ending}", rows="genes") for ending in ("rds", "csv"))
        assert (saved.samples, saved.genes) == (written.samples, written.genes)
        np.testing.assert_allclose(saved.matrix, written.matrix)
