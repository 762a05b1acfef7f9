import numpy as np
import pandas as pd
import pytest

import annlang
from annlang.language.registry import default_registry
from annlang.plugin import Dataset, Mistake
from annlang.reading import CohortSource, cohort_names, open_cohorts, study_data
from annlang.reading.cohort_sheet import merely_numbered
from annlang.samples import find_relatives
from real_data import real

GENES = tuple(f"GENE-{letter}{number}" for letter in "ABC" for number in range(100))


def cohort(ids, seed, genes=GENES, **columns):
    """Two classes that differ strongly, in the same order in every cohort."""
    values = np.random.default_rng(seed).normal(8, 1, (len(ids), len(genes)))
    values[::2, :60] += 3
    return Dataset(values, tuple(ids), tuple(genes), {name: tuple(cells) for name, cells in columns.items()})


def numbered(stem, count=20, start=1):
    return [f"{stem}{number}" for number in range(start, start + count)]


def opened(labels=None, **cohorts):
    sources = [own if isinstance(own, CohortSource) else CohortSource(name, own) for name, own in cohorts.items()]
    return open_cohorts(sources, default_registry(), labels=labels)


def related(dataset):
    kinships = find_relatives(dataset, np.arange(len(dataset.samples)))
    return {tuple(dataset.samples[row] for row in rows) for kinship in kinships for rows in kinship.sets}


def test_a_study_joins_files_of_different_forms(write, tmp_path):
    write("a.csv", "gene,A1,A2\nTP53,1,2\nHLA-A,3,4\nMYC,5,6\nPGR,0,0\n")
    write("b.tsv", "sample\t1_at\t2_at\t3_at\nB1\t10.5\t20.5\t30.5\nB2\t40.5\t50.5\t60.5\n")
    write("b_genes.csv", "probe,Gene Symbol\n1_at,MYC\n2_at,TP53\n3_at,HLA.A\n")
    write("b.csv", "sample,CLASS\nB2,x\nB1,y\n")
    write("all.csv", "sample,Class\nA2,y\nA1,x\n")
    text = """
        cohort one "a.csv"
        cohort two "b.tsv" rows samples annotate "b_genes.csv" labels "b.csv"
        match symbol; labels "all.csv" column class
        backend centroid; roundrobin 2
    """
    dataset = study_data(annlang.plan(write("s.study", text)), default_registry(), None, None)
    assert (dataset.samples, dataset.genes) == (("A1", "A2", "B1", "B2"), ("TP53", "HLA-A", "MYC"))
    np.testing.assert_array_equal(dataset.matrix, [[1, 3, 5], [2, 4, 6], [20.5, 30.5, 10.5], [50.5, 60.5, 40.5]])
    assert dataset.sample_annotations == {"Class": ("x", "y", "y", "x"), "cohort": ("one", "one", "two", "two")}
    assert any("share 3 genes" in remark for remark in dataset.remarks)
    assert len(dataset.files) == 5


@pytest.mark.parametrize("as_file", [True, False])
def test_colliding_ids_are_told_apart_by_the_sheets_cohorts(write, as_file):
    sheet = pd.DataFrame(
        {"sample": numbered("S", 6) * 3, "Cohort": list("BBBBBBAAAAAACCCCCC"), "class": list("xy" * 3 + "yx" * 6)}
    )
    labels = write("all.csv", sheet.to_csv(index=False)) if as_file else sheet
    dataset = opened(labels, a=cohort(numbered("S", 4), 0), b=cohort(numbered("S", 6), 1))
    assert dataset.samples == (*numbered("a:S", 4), *numbered("b:S", 4), "S5", "S6")
    assert dataset.sample_annotations == {"class": tuple("yxyxxyxyxy"), "cohort": tuple("aaaabbbbbb")}
    assert (dataset.label_column, dataset.related_samples) == ("class", ())


def test_colliding_ids_need_a_sheet_that_tells_them_apart(write):
    cohorts = {"a": cohort(["S1", "S2"], 0), "b": cohort(["S1", "S2"], 1)}
    with pytest.raises(Mistake, match="column `cohort`"):
        opened(write("plain.csv", "sample,class\nS1,x\nS2,y\n"), **cohorts)
    dataset = opened(write("full.csv", "sample,class\nb:S1,y\nb:S2,x\na:S1,x\na:S2,y\n"), **cohorts)
    assert dataset.sample_annotations["class"] == tuple("xyyx")


def test_one_row_of_the_sheet_labels_a_patient_in_two_cohorts(write):
    sheet = write("all.csv", "sample,class\nGSM1,x\nGSM2,y\nGSM3,x\n")
    dataset = opened(sheet, a=cohort(["GSM1", "GSM2"], 0), b=cohort(["GSM3", "GSM2"], 1))
    assert dataset.sample_annotations["class"] == tuple("xyxy")
    assert dataset.related_samples == (("a:GSM2", "b:GSM2"),)


@pytest.mark.parametrize(
    ("first", "second", "by_chance"),
    [
        (numbered("S"), numbered("S", start=11), True),
        (numbered(""), numbered(""), True),
        (numbered("tumour_"), numbered("tumour_", start=2), True),
        (numbered("P"), numbered("P", start=18), False),
        (numbered("GSM"), numbered("GSM"), False),
        (numbered("NKI_"), ["NKI_7", *numbered("VDX_")], False),
    ],
)
def test_a_numbering_names_nobody(first, second, by_chance):
    assert merely_numbered([first, second]) == (set(first) & set(second) if by_chance else set())


def test_patients_are_found_by_barcode_and_by_column():
    a = cohort(["TCGA-A1-0001-01A", "a2", "a3", "a4"], 0, patient=["", "P1", "P2", "MRN70012"])
    b = cohort(["TCGA-A1-0001-01B-11R", "b2", "b3", "b4"], 1, Patient=["", "P1", "MRN70012", "P3"])
    dataset = opened(a=a, b=b)
    assert related(dataset) == {("TCGA-A1-0001-01A", "TCGA-A1-0001-01B-11R"), ("a4", "b3")}


@pytest.mark.parametrize("seed", range(5))
def test_a_patient_is_found_by_values_on_another_scale(seed):
    a, b, c = (cohort(numbered("S"), 3 * seed + number) for number in range(3))
    assert not related(opened(a=a, b=b, c=c))
    random = np.random.default_rng(seed + 100)
    b.matrix[4], c.matrix[8] = a.matrix[2] + random.normal(0, 0.5, (2, len(GENES)))
    b.matrix[:] = 2 ** (b.matrix + random.normal(0, 2, len(GENES)) + random.normal(0, 1, (20, 1)))
    c.matrix[random.random(c.matrix.shape) < 0.05] = np.nan
    dataset = opened(a=a, b=b, c=c)
    assert related(dataset) == {("a:S3", "b:S5", "c:S9")}


def test_repeated_ids_are_not_matched_by_their_order(write):
    a, b = write("a.csv", "gene,A1,A2\nMYC,1,2\nMYC,3,4\nTP53,5,6\n"), write("b.csv", "gene,B1,B2\nTP53,1,2\nMYC,3,4\n")
    assert opened(a=a, b=b).genes == ("TP53",)


def test_too_few_shared_genes_are_refused_with_the_cure():
    probes = cohort(numbered("B"), 1, [*GENES[:3], *numbered("probe", 297)])
    with pytest.raises(Mistake, match=r"share 3 genes.*of b like.*match symbol.*annotate"):
        opened(a=cohort(numbered("A"), 0), b=probes)


def test_a_fault_names_its_cohort(tmp_path):
    with pytest.raises(Mistake, match="Cohort b: There is no file"):
        opened(a=cohort(numbered("A"), 0), b=tmp_path / "b.csv")


def test_names_for_files():
    assert cohort_names(["x/GSE1_series_matrix.txt.gz", "2020 run.csv", "q/*/*.sf"]) == ["GSE1", "c2020_run", "q"]
    assert cohort_names(["oslo/counts.tsv", "delhi/counts.tsv"]) == ["oslo", "delhi"]


def test_two_real_platforms_meet_by_symbol():
    pytest.importorskip("rdata")
    sources = [CohortSource(name, real(f"raw/r/{name}.rda")) for name in ("vdxs", "nkis")]
    dataset = open_cohorts(sources, default_registry(), match="symbol")
    assert (dataset.matrix.shape, related(dataset)) == ((300, 247), set())
    positive, values = np.array(dataset.sample_annotations["er"]) == "1", dataset.matrix[:, dataset.genes.index("ESR1")]
    for part in (slice(150), slice(150, None)):
        assert np.corrcoef(positive[part], values[part])[0, 1] > 0.7


@pytest.mark.parametrize("family", ["aml_karyotype", "bladder_stage", "prostate_tumour"])
def test_real_cohorts_share_no_patient(family):
    folder = real(f"cohorts/{family}")
    files = {file.name.partition(".")[0]: file for file in sorted(folder.glob("*.tsv.gz"))}
    dataset = opened(folder / "samples.tsv", **files)
    sheet = pd.read_table(folder / "samples.tsv", index_col="sample")
    assert dataset.sample_annotations["class"] == tuple(sheet.loc[list(dataset.samples), "class"])
    assert not related(dataset)


def test_the_studys_sheet_turns_a_table_and_keeps_its_columns_from_the_genes(write):
    a = write("a.csv", "id,u,v,w,days\nk,1,2,3,100\nl,4,5,6,900\n")
    b = write("b.csv", "id,m,n\nu,1,2\nv,3,4\nw,5,6\ndays,200,800\n")
    dataset = opened(write("all.csv", "sample,class,days\nk,x,100\nl,y,900\nm,x,200\nn,y,800\n"), a=a, b=b)
    assert (dataset.samples, dataset.genes) == (tuple("klmn"), tuple("uvw"))


@pytest.mark.parametrize("saved", [pd.DataFrame.to_csv, lambda x: x.to_csv(header=False), lambda x: x.T.to_csv()])
def test_each_cohort_is_joined_in_its_own_way(write, saved):
    sheet = pd.DataFrame({"class": list("xyxyyxyx")}, pd.Index(numbered("A", 4) + numbered("B", 4), name="sample"))
    a, b = cohort(numbered("A", 4), 0), cohort([f"{name}.bam" for name in numbered("B", 4)], 1)
    dataset = opened(write("all.csv", saved(sheet)), a=a, b=b)
    assert dataset.sample_annotations[dataset.label_column] == tuple("xyxyyxyx")


def test_a_cohort_whose_ids_are_mistyped_is_not_left_unlabelled(write):
    cohorts = {"a": cohort(numbered("A", 3), 0), "b": cohort(numbered("B", 2), 1)}
    start = "sample,class\nA1,x\nA2,y\nA3,x\n"
    assert opened(write("a.csv", start), **cohorts).sample_annotations["class"] == (*"xyx", "", "")
    with pytest.raises(Mistake, match="names 0 of 2 samples"):
        opened(write("all.csv", start + "Q7,x\n"), **cohorts)


def test_the_studys_sheet_adds_to_a_cohorts_own(write):
    own = CohortSource("a", cohort(["A1", "A2"], 0), labels=write("a.csv", "sample,class\nA1,x\nA2,y\n"))
    sheet = write("all.csv", "sample,class,age\nA1,z,50\nA2,z,60\nB1,x,70\nB2,y,80\n")
    columns = opened(sheet, a=own, b=cohort(["B1", "B2"], 1)).sample_annotations
    assert (columns["class"], columns["age"]) == (tuple("xyxy"), ("50", "60", "70", "80"))
