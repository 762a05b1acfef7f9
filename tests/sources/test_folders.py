import gzip
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from annlang.reading.folder import sample_ids
from real_data import real

GENES = ["ENSG00000000003.5", "ENSG00000000419.1", "ENSG00000000457.12", "ENSG00000000460.2"]
COUNTS = np.array([[5, 0, 120, 7], [9, 3, 80, 0], [1, 44, 16_777_217, 2]])
STAR_COUNTERS = ("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous")
# The file's name, the lines before the genes, a gene's line, and the lines after them.
TOOLS = {
    "HTSeq": ("{s}.counts.txt", "", "{g}\t{n}", "__no_feature\t900\n__ambiguous\t4\n"),
    "STAR": ("{s}ReadsPerGene.out.tab", "".join(f"{c}\t9\t9\t9\n" for c in STAR_COUNTERS), "{g}\t{n}\t1\t{x}", ""),
    "GDC": (
        "{s}/{s}9f.rna_seq.augmented_star_gene_counts.tsv",
        "# gene-model: GENCODE v36\ngene_id\tgene_name\tgene_type\tunstranded\tstranded_first\tstranded_second\t"
        "tpm_unstranded\tfpkm_unstranded\tfpkm_uq_unstranded\n"
        + "".join(f"{c}\t\t\t9\t9\t9\t\t\t\n" for c in STAR_COUNTERS),
        "{g}\tTP53\tprotein_coding\t{n}\t1\t1\t{x}\t0.5\t0.5",
        "",
    ),
    "salmon": ("{s}/quant.sf", "Name\tLength\tEffectiveLength\tTPM\tNumReads\n", "{g}\t900\t700.5\t{x}\t{n}.000", ""),
    "kallisto": ("{s}/abundance.tsv", "target_id\tlength\teff_length\test_counts\ttpm\n", "{g}\t9\t7.5\t{n}\t{x}", ""),
    "RSEM": (
        "{s}.genes.results",
        "gene_id\ttranscript_id(s)\tlength\teffective_length\texpected_count\tTPM\tFPKM\n",
        "{g}\tt1,t2\t900\t700\t{n}.00\t{x}\t1.5",
        "",
    ),
    "featureCounts": (
        "{s}.txt",
        '# Program:featureCounts v2.0.1; Command:"featureCounts"\nGeneid\tChr\tStart\tEnd\tStrand\tLength\t{s}.bam\n',
        "{g}\t1;1\t5;9\t7;20\t+;+\t900\t{n}",
        "",
    ),
    "text": ("{s}.csv", "gene,{s}\n", '"{g}",{n}', ""),
}


@pytest.fixture
def folder(write, tmp_path):
    def written(tool="HTSeq", saved=str.encode):
        name, before, line, after = TOOLS[tool]
        for sample, counts in zip("ABC", COUNTS, strict=True):
            lines = "".join(line.format(g=g, n=n, x=2 * n) + "\n" for g, n in zip(GENES, counts, strict=True))
            write(f"in/{name.format(s=sample)}", saved(before.format(s=sample) + lines + after))
        return tmp_path / "in"

    return written


SAVED = {
    "plain": str.encode,
    "packed": lambda text: gzip.compress(text.encode()),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "blank lines": lambda text: f"\n\n{text}\n\n".encode(),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("tool", TOOLS)
def test_each_tools_counts_are_read(load, folder, tool, saved):
    dataset = load(folder(tool, SAVED[saved]))
    assert (dataset.samples, dataset.genes) == (("A", "B", "C"), tuple(GENES))
    np.testing.assert_array_equal(dataset.matrix, COUNTS)
    assert tool in dataset.remarks[0]
    assert any("set aside" in remark for remark in dataset.remarks) == (tool in ("HTSeq", "STAR", "GDC"))


@pytest.mark.parametrize(
    ("tool", "measure"),
    [("STAR", "stranded_second"), ("GDC", "tpm_unstranded"), ("salmon", "tpm"), ("kallisto", "TPM"), ("RSEM", "TPM")],
)
def test_measure_chooses_the_column(load, refused, folder, tool, measure):
    np.testing.assert_array_equal(load(folder(tool), measure=measure).matrix, 2 * COUNTS)
    assert "no measure `Length`" in refused(folder(tool), measure="Length")


def test_a_pattern_and_a_lone_file(load, folder):
    place = folder("salmon")
    assert load(str(place / "[AC]/quant.sf")).samples == ("A", "C")
    alone = load(place / "B/quant.sf")
    assert (alone.samples, alone.matrix.tolist()) == (("B",), [COUNTS[1].tolist()])


def test_other_files_are_passed_over_and_the_sheet_is_joined(load, folder, write):
    place = folder("salmon")
    write("in/A/aux_info/ambig_info.tsv", "UniqueCount\tAmbigCount\n1\t2\n")
    write("in/A/logs/salmon_quant.log", "Started\n")
    write("in/.DS_Store", b"\0\1")
    dataset = load(place, labels=write("in/samples.csv", "sample,class\nC,y\nA,x\nB,x\n"))
    assert dataset.sample_annotations["class"] == ("x", "x", "y")
    assert any("passed over (2)" in remark for remark in dataset.remarks)


def test_stars_other_output_is_passed_over(load, folder, write):
    write("in/ASJ.out.tab", "chr1\t5\t9\t1\t1\t1\t4\t0\t30\n")
    write("in/ALog.final.out", "Number of input reads |\t500\n")
    assert load(folder("STAR")).samples == ("A", "B", "C")


def test_a_packed_file_that_is_cut_short_is_refused(refused, folder):
    file = folder("salmon", SAVED["packed"]) / "C/quant.sf"
    file.write_bytes(file.read_bytes()[:-12])
    assert "C/quant.sf is damaged or cut short" in refused(file.parents[1])


def test_genes_in_another_order_are_put_in_order(load, folder):
    file = folder() / "B.counts.txt"
    file.write_text("".join(reversed(file.read_text().splitlines(keepends=True))))
    np.testing.assert_array_equal(load(file.parent).matrix, COUNTS)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace("419.1", "419.15"), "adds ENSG00000000419.15"),
        (lambda text: text.replace("457.12", "457.123"), "adds ENSG00000000457.123"),
        (lambda text: text[: text.index("ENSG00000000460")], "lacks ENSG00000000460.2"),
        (lambda text: text.replace("\t80", "\tmany"), "line 3"),
        (lambda text: text.replace("\t80", ""), "line 3"),
        (lambda text: "", "is empty"),
        (lambda text: "Error: no such file\n", "is no HTSeq file"),
    ],
)
def test_a_file_that_differs_is_refused_by_name(refused, folder, change, cause):
    file = folder() / "B.counts.txt"
    file.write_text(change(file.read_text()))
    message = refused(file.parent)
    assert "B.counts.txt" in message
    assert cause in message


def test_doubts_are_refused(refused, folder, write, tmp_path):
    assert "no file" in refused(tmp_path / "*.tsv")
    folder("salmon")
    assert "different kinds" in refused(folder("kallisto"))
    for name in "ab":
        write(f"two/{name}.tsv", "id\tsignal\tp\ng1\t5\t0.1\n")
    assert "`measure`" in refused(tmp_path / "two")


def test_the_limits_hold(refused, folder, monkeypatch):
    monkeypatch.setattr("annlang.plugin.files.MOST_VALUES", 11)
    assert "limit" in refused(folder())
    monkeypatch.undo()
    monkeypatch.setattr("annlang.reading.folder.MOST_FILES", 2)
    assert "limit" in refused(folder())


def test_missing_and_ignore(load, folder):
    dataset = load(folder(), missing=0, ignore=("B",))
    np.testing.assert_array_equal(dataset.matrix, np.where(COUNTS, COUNTS, np.nan)[[0, 2]])


@pytest.mark.parametrize(
    ("paths", "sheet", "ids"),
    [
        (["counts_ab.tsv", "counts_cd.tsv.gz"], [], ("ab", "cd")),
        (["sample_1.txt", "sample_2.txt"], [], ("sample_1", "sample_2")),
        (["sample_1.txt", "sample_2.txt"], ["1", "2"], ("1", "2")),
        (["WT_a1.txt", "WT_a2.txt"], ["wt_a1", "wt_a2"], ("WT_a1", "WT_a2")),
        (["TCGA-A1-01A.txt", "TCGA-B2-01A.txt"], [], ("TCGA-A1-01A", "TCGA-B2-01A")),
        (["wt/r1.txt", "wt/r2.txt", "ko/r1.txt"], [], ("wt/r1", "wt/r2", "ko/r1")),
        (["wt/a.txt", "wt/b.txt", "ko/c.txt"], [], ("a", "b", "c")),
        (["s1/out/quant.sf", "s2/out/quant.sf"], [], ("s1", "s2")),
        (["u1/x.star.tsv", "u2/y.star.tsv"], ["x.star.tsv", "y.star.tsv"], ("x.star.tsv", "y.star.tsv")),
        (["P7.counts.txt"], [], ("P7",)),
    ],
)
def test_a_samples_id_is_the_part_that_differs(paths, sheet, ids):
    assert sample_ids([Path("in", path) for path in paths], lambda name: name.lower() in sheet) == ids


def test_the_yeast_files_equal_a_pandas_loop(load, tmp_path):
    for archive in real("raw/htseq").glob("*.tar.gz"):
        with tarfile.open(archive) as packed:
            for member in packed:
                (tmp_path / member.name).write_bytes(packed.extractfile(member).read())
    dataset = load(tmp_path)
    merged = pd.concat([pd.read_table(file, header=None, index_col=0) for file in sorted(tmp_path.iterdir())], axis=1)
    assert dataset.matrix.shape == (96, 7126)
    np.testing.assert_array_equal(dataset.matrix, merged.loc[list(dataset.genes)].T)


def test_real_salmon_files(load):
    dataset = load(real("raw/salmon"))
    assert (dataset.samples[0], dataset.matrix.shape) == ("ERR188021", (6, 5000))
    assert dataset.matrix[0].sum() == pytest.approx(931_332.4)


@pytest.mark.parametrize(
    "before, line, after",
    [
        (",gene,count\n", "{row},{g},{n}", ""),
        ("gene\t{number}\n", "{g}\t{n}", ""),
        ("Counts of {s}\n\ngene;count\n", "{g};{n},0", "Total;99\n"),
        ("Geneid\tChr\tStart\tLength\tgene_name\t{s}.bam\n", "{g}\t1\t5\t900\tTP53\t{n}", ""),
    ],
    ids=["row numbers", "a numbered sample", "from a spreadsheet", "extra attributes"],
)
def test_files_that_people_have_saved(load, write, tmp_path, before, line, after):
    for number, (sample, counts) in enumerate(zip("ABC", COUNTS, strict=True)):
        lines = "".join(line.format(row=row, g=GENES[row], n=n) + "\n" for row, n in enumerate(counts))
        write(f"in/{sample}.txt", before.format(s=sample, number=number) + lines + after)
    dataset = load(tmp_path / "in")
    assert (dataset.genes, dataset.matrix.tolist()) == (tuple(GENES), COUNTS.tolist())


def test_rsems_genes_are_read_beside_its_isoforms(load, folder, write):
    for sample in "ABC":
        write(f"in/{sample}.isoforms.results", "transcript_id\tgene_id\texpected_count\nENST1\tENSG1\t5\n")
    assert load(folder("RSEM")).genes == tuple(GENES)


def test_files_of_different_measures_are_refused(refused, write, tmp_path):
    write("in/a.csv", "gene,count\nTP53,5\n")
    write("in/b.csv", "gene,TPM\nTP53,1.5\n")
    assert "`TPM`" in refused(tmp_path / "in")


@pytest.mark.parametrize("header, line", [("", "{g}\tTP53\tprotein_coding\t{n}"), ("\t\t{s}.bam\n", "{g}\tTP53\t{n}")])
def test_htseqs_attributes_and_header(load, write, tmp_path, header, line):
    for sample, counts in zip("ABC", COUNTS, strict=True):
        lines = "".join(line.format(g=g, n=n) + "\n" for g, n in zip(GENES, counts, strict=True))
        write(f"in/{sample}.tsv", header.format(s=sample) + lines)
    dataset = load(tmp_path / "in")
    assert (dataset.genes, dataset.matrix.tolist()) == (tuple(GENES), COUNTS.tolist())
    assert dataset.gene_annotations["gene_name"][0] == "TP53"


def test_a_sample_without_its_file_of_genes_is_not_lost(refused, folder, write):
    place = folder("salmon")
    for sample in "AB":
        write(f"in/{sample}/quant.genes.sf", (place / sample / "quant.sf").read_text())
    assert "C/quant.sf has no file of genes" in refused(place)


def test_a_change_of_isoform_changes_no_genes_count(load, write, tmp_path):
    header = "Name\tLength\tEffectiveLength\tTPM\tNumReads\n"
    write("in/A/quant.sf", f"{header}t1\t1000\t1000\t5e5\t100\nt2\t4000\t4000\t0\t0\nt3\t1000\t1000\t5e5\t100\n")
    write("in/B/quant.sf", f"{header}t1\t1000\t1000\t0\t0\nt2\t4000\t4000\t5e5\t400\nt3\t1000\t1000\t5e5\t100\n")
    genes = {"annotate": write("tx2gene.csv", "TXNAME,GENEID\nt1,AAA\nt2,AAA\nt3,BBB\n"), "match": "GENEID"}
    both = load(tmp_path / "in", **genes)
    # Equal TPM and median lengths of 2,500 and 1,000, in libraries of 200 and 500 reads.
    np.testing.assert_allclose(both.matrix, np.outer([200, 500], [5 / 7, 2 / 7]))
    np.testing.assert_array_equal(load(tmp_path / "in/B/quant.sf", **genes).matrix[0], both.matrix[1])
    np.testing.assert_array_equal(load(tmp_path / "in", measure=both.read_as.measure, **genes).matrix, both.matrix)
    assert load(tmp_path / "in", measure="NumReads", **genes).matrix.tolist() == [[100, 100], [400, 100]]
