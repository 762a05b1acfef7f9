import numpy as np
import pandas as pd
import pytest

from annlang.plugin import Dataset, Mistake
from annlang.reading.gene_ids import locate, respelling_remarks
from annlang.reading.gene_lists import find_genes, read_gene_sets
from annlang_readers import annlang_readers
from real_data import real

TRANSCRIPTS = ("ENST00000000001.2", "ENST00000000002.1", "ENST00000000003.7", "ENST00000000004.1")
AMOUNTS = np.array([[10.5, 200, 3, 8], [2, 2.25, 400, 9]])


def dataset(genes, matrix=None, **about):
    matrix = np.arange(2.0 * len(genes)).reshape(2, -1) + 0.5 if matrix is None else matrix
    return Dataset(matrix, tuple(f"s{row}" for row in range(len(matrix))), tuple(genes), {}, about)


@pytest.mark.parametrize(
    ("wanted", "present", "places"),
    [
        (["ENSG00000000003.4"], ["x", "ENSG00000000003"], [1]),
        (["ENSG00000000003", "NM_000125.3"], ["NM_000125.4", "ENSG00000000003.15"], [1, 0]),
        (["ENSG00000000003"], ["ENSG00000000003.1", "ENSG00000000003.2"], [-1]),
        (["ENSG00000000003.1", "ENSG00000000003.2"], ["ENSG00000000003"], [-1, -1]),
        (["ENSG00000002586.1"], ["ENSG00000002586.2_PAR_Y", "ENSG00000002586.2"], [1]),
        (["AC000123.1"], ["AC000123.2", "AC000123"], [-1]),
        (["HLA-A", "X1007_s_at"], ["1007_s_at", "HLA.A"], [1, 0]),
        (["HLA.A"], ["HLA-A", "HLA A"], [-1]),
        (["ER+"], ["ER-"], [-1]),
        (["tp53", "tp53", "Myc"], ["TP53", "MYC", "myc"], [0, 0, -1]),
        (["TP53", "tp53"], ["TP53"], [0, -1]),
    ],
)
def test_a_spelling_is_forgiven_where_one_candidate_fits(wanted, present, places):
    assert locate(wanted, present).tolist() == places


def test_what_was_forgiven_is_said():
    wanted, present = ["HLA-A", "MYC"], ["MYC", "HLA.A"]
    assert "HLA.A for HLA-A" in respelling_remarks(wanted, present, locate(wanted, present))[0]
    assert not respelling_remarks(wanted, wanted, locate(wanted, wanted))


ROWS = [
    ("ENST00000000001", "ENSG00000000010", "TP53"),
    ("ENST00000000002", "ENSG00000000020", "MYC"),
    ("ENST00000000003", "ENSG00000000010", "TP53"),
]


def lines(form):
    return "".join(form.format(t=t, g=g, s=s) + "\n" for t, g, s in ROWS)


FEATURE = "chr1\tHAVANA\t{}\t1\t9\t.\t+\t.\t"
TABLES = {
    "tx2gene": "TXNAME,GENEID,SYMBOL\n" + lines("{t},{g},{s}"),
    "no header": lines("{t}.9\t{g}\t{s}"),
    "from R": '"V1" "V2" "V3"\n' + lines('"{t}" "{g}" "{s}"'),
    "titled": "Exported from BioMart\n\nGene stable ID;Transcript stable ID;Gene name\n" + lines("{g};{t};{s}"),
    "GTF": "##provider: GENCODE\n"
    + lines(FEATURE.format("gene") + 'gene_id "{g}"; gene_name "{s}";')
    + 2 * lines(FEATURE.format("exon") + 'gene_id "{g}"; transcript_id "{t}.1"; havana_gene "x";'),
    "GFF3": "##gff-version 3\n"
    + lines(FEATURE.format("transcript") + "ID={t};gene_id={g};transcript_id={t};gene_name={s}"),
}


@pytest.mark.parametrize("table", TABLES)
def test_transcripts_sum_to_genes(load, write, table):
    path = write("genes.txt", TABLES[table])
    named = load(dataset(TRANSCRIPTS, AMOUNTS), annotate=path, match="symbol")
    assert named.genes == ("TP53", "MYC")
    np.testing.assert_array_equal(named.matrix, [[13.5, 200], [402, 2.25]])
    assert path in named.files
    assert load(dataset(TRANSCRIPTS, AMOUNTS), annotate=path, match="ensembl").genes[1] == "ENSG00000000020"


def test_logged_transcripts_are_summed_unlogged(load, write):
    named = load(dataset(TRANSCRIPTS, np.log2(AMOUNTS)), annotate=write("t.csv", TABLES["tx2gene"]), match="symbol")
    np.testing.assert_allclose(named.matrix[:, 0], np.log2(AMOUNTS[:, [0, 2]].sum(axis=1)))


def test_annotating_alone_keeps_the_rows(load, write):
    info = "#tax_id\tGeneID\tSymbol\tSynonyms\n9606\t7157\tTP53\tP53|LFS1\n9606\t4609\tMYC\t-\n9606\t1\tA1BG\t-\n"
    named = load(dataset(["4609", "7157", "9606"]), annotate=write("gene_info", info))
    assert named.genes == ("4609", "7157", "9606")
    assert named.gene_annotations["Symbol"] == ("MYC", "TP53", "")


def test_a_platforms_blank_and_ambiguous_probes(load, write):
    symbols = ["DDR1 /// MIR4640", "RFC2", "---", "RFC2 /// PAX8", "", "NA"]
    rows = "".join(f"{n}_at\t{symbol}\n" for n, symbol in enumerate(symbols))
    soft = f"^PLATFORM = GPL1\n#ID = probe\n!platform_table_begin\nID\tGene Symbol\n{rows}!platform_table_end\n"
    data = dataset([f"X{n}_at" for n in range(6)])
    named = load(data, annotate=write("GPL1.txt", soft), match="symbol")
    assert named.genes == ("DDR1", "RFC2")
    np.testing.assert_array_equal(named.matrix, data.matrix[:, :2])


@pytest.mark.parametrize(
    "column", ["Gene Symbol", "HUGO.gene.symbol", "hgnc_symbol", "SYMBOL", "gene_name", "Gene", "pr_gene_symbol"]
)
def test_probes_are_averaged_within_each_sample(load, column):
    random = np.random.default_rng(0)
    symbols = tuple(random.choice(["TP53", "MYC", "ESR1", "PGR", "KRT5", ""], 40))
    matrix = np.where(random.random((70, 40)) < 0.3, np.nan, random.normal(8, 1, (70, 40)))
    about = {"UniGene symbol": ("x",) * 40, column: symbols}
    probes = [f"{n}_at" for n in range(40)]
    named = load(dataset(probes, matrix, **about), match="symbol")
    expected = np.log2(pd.DataFrame(2**matrix.T).groupby(list(symbols)).mean().drop(""))
    np.testing.assert_allclose(named.matrix, expected.loc[list(named.genes)].T)
    alone = load(dataset(probes, matrix[69:], **about), match="symbol")
    np.testing.assert_array_equal(alone.matrix[0], named.matrix[69])


def test_ids_that_are_symbols_already(load, write):
    path = write("data.csv", "gene,S1,S2\nTP53,1,2\nMYC,3,4\nTP53,5,6\nNA,7,8\nNA,9,10\n,11,12\nnan,1,1\n")
    assert not {"NA", "NA_2", "unnamed"} & set(load(path).genes)
    named = load(path, match="symbol")
    assert (named.genes, named.repeated_genes) == (("TP53", "MYC"), frozenset())
    np.testing.assert_array_equal(named.matrix, [[6, 3], [8, 4]])


def test_a_column_of_one_word_holds_no_symbols(load):
    assert load(dataset(["TP53", "MYC"], Description=("none", "none")), match="symbol").genes == ("TP53", "MYC")


def test_a_gene_name_is_a_symbol_unless_it_is_a_description(load, refused):
    assert (
        load(dataset(["1_at", "2_at"], gene_name=("AC012345.1", "ENSG00000290825")), match="symbol").genes[0]
        == "AC012345.1"
    )
    assert "annotate" in refused(
        dataset(["1_at", "2_at"], GENENAME=("tumor protein p53", "actin beta")), match="symbol"
    )


def test_former_symbols_are_renewed_and_unknown_ones_kept(load, write):
    hgnc = 'hgnc_id\tsymbol\tprev_symbol\nHGNC:1\tAARS1\t"AARS|X"\nHGNC:2\tMYC\tTP53\nHGNC:3\tTP53\t\n'
    named = load(dataset(["AARS", "TP53", "LOC1"]), annotate=write("hgnc.txt", hgnc), match="symbol")
    assert named.genes == ("AARS1", "TP53", "LOC1")


def test_what_cannot_be_matched_is_refused(load, refused, write):
    probes = dataset(["1_at", "2_at"])
    assert "annotate" in refused(probes, match="symbol")
    assert load(probes, match="symbol", optional_match=True).genes == probes.genes
    assert "1_at" in refused(probes, annotate=write("t.csv", TABLES["tx2gene"]))
    assert "no table about genes" in refused(probes, annotate=write("list.txt", "TP53\nMYC\n"))
    assert "cut short" in refused(probes, annotate=write("GPL.txt", "^PLATFORM = 1\n!platform_table_begin\nID\tx\n"))


@pytest.mark.parametrize(
    ("table", "gene", "symbol"),
    [
        ("GPL96.txt.gz", "1053_at", "RFC2"),
        ("GPL97.annot.gz", "200001_at", "CAPNS1"),
        ("hgnc_complete_set.txt.gz", "ENSG00000141510.17", "TP53"),
    ],
)
def test_real_tables(load, table, gene, symbol):
    assert load(dataset([gene]), annotate=real(f"annotation/{table}"), match="symbol").genes == (symbol,)


@pytest.mark.parametrize(
    "table",
    [
        "#tax_id\tGeneID\tSymbol\tSynonyms\tdbXrefs\n" + lines("9606\t7\t{s}\tA|B\tMIM:1|Ensembl:{g}"),
        "##gff-version 3\n" + lines(FEATURE.format("gene") + "ID=gene:{g};Name={s};gene_id={g}"),
        lines("{s}\t{g}"),
    ],
    ids=["gene_info", "Ensembl's GFF3", "symbols first"],
)
def test_ensembl_genes_get_their_symbols(load, write, table):
    data = dataset(["ENSG00000000020.3", "ENSG00000000010.1"])
    assert load(data, annotate=write("genes.txt", table), match="symbol").genes == ("MYC", "TP53")


@pytest.mark.parametrize(
    "scale, expected", [("counts", 6), ("linear", 3), ("log", np.log2(10)), ("ct", -np.log2(5 / 32))]
)
def test_rows_are_merged_as_their_scale_demands(load, scale, expected):
    probes = dataset(["1_at", "2_at"], np.array([[2.0, 4]]), symbol=("TP53", "TP53"))
    assert load(probes, match="symbol", values=scale).matrix[0, 0] == pytest.approx(expected)


def test_rows_are_not_merged_while_their_scale_is_in_doubt(load, refused):
    values = np.array([[22.5, 24.1, 31.3]])
    assert "`values ct`" in refused(dataset("abc", values, symbol=("TP53", "TP53", "MYC")), match="symbol")
    assert load(dataset("abc", values, symbol=("TP53", "CD4", "MYC")), match="symbol").scale is None


def test_a_silent_copy_on_the_y_chromosome_changes_no_logarithm(load):
    ids = ["ENSG00000002586.1", "ENSG00000002586.1_PAR_Y"]
    logs = dataset(ids, np.array([[10.5, 0], [0, 0]]), symbol=("CD99", "CD99"))
    np.testing.assert_allclose(load(logs, match="symbol", values="log").matrix, [[10.5], [0]])


def test_placeholders_are_no_symbols(load):
    assert load(dataset("abcde", symbol=("0", "0", "Unknown", "unknown", "MYC")), match="symbol").genes == ("MYC",)


def test_feature_numbers_are_no_entrez_ids(load, refused, write):
    rows = "".join(f"{n}\tA_23_P{n}\t{9580 + n}\n" for n in range(1, 5))
    soft = f"^PLATFORM = 1\n#GENE = Entrez Gene ID\n!platform_table_begin\nID\tNAME\tGENE\n{rows}!platform_table_end\n"
    assert load(dataset("1234"), annotate=write("GPL.txt", soft), match="entrez").genes[0] == "9581"
    assert "annotate" in refused(dataset("1234"), match="entrez")


def test_ensembls_gff3_links_transcripts_by_their_parent(load, write):
    genes = lines(FEATURE.format("gene") + "ID=gene:{g};Name={s};gene_id={g}")
    transcripts = lines(FEATURE.format("mRNA") + "ID=transcript:{t};Parent=gene:{g};Name={s}-201;transcript_id={t}")
    path = write("genes.gff3", genes + transcripts)
    assert load(dataset(TRANSCRIPTS, AMOUNTS), annotate=path, match="symbol").genes == ("TP53", "MYC")


@pytest.mark.parametrize("match", [None, "symbol"])
def test_a_listed_gene_is_found_by_its_former_or_its_present_symbol(load, write, match):
    hgnc = "HGNC ID\tApproved symbol\tPrevious symbols\nHGNC:1\tCTSV\tCTSL2, X\nHGNC:2\tAARS1\tAARS\nHGNC:3\tMYC\t\n"
    named = load(dataset(["CTSV", "AARS", "MYC"]), annotate=write("hgnc.txt", hgnc), match=match)
    assert find_genes(["myc", "CTSL2", "AARS1", "TP53"], named).tolist() == [2, 0, 1, -1]
    assert find_genes(["AARS"], named).tolist() == [1]


@pytest.mark.parametrize(
    "name, text, expected",
    [
        ("a.txt", "TP53\nMYC\n", [("a", ("TP53", "MYC"), None)]),
        ("a.txt", "7157\n4609\n", [("a", ("7157", "4609"), None)]),
        ("a.txt", "TP53\n", [("a", ("TP53",), None)]),
        ("a.csv", "rank,gene\n1,TP53\n2,MYC\n", [("a", ("TP53", "MYC"), None)]),
        ("a.csv", "Gene;Weight\nTP53;-0,5\nMYC;2\n", [("a", ("TP53", "MYC"), (-0.5, 2))]),
        ("a.gmt", "one\tna\tTP53\tMYC\ntwo\t\tCD4\t\n", [("one", ("TP53", "MYC"), None), ("two", ("CD4",), None)]),
    ],
)
def test_lists_weights_and_sets(write, name, text, expected):
    assert read_gene_sets(write(name, text), annlang_readers()) == expected


def test_entrez_ids_with_gaps_are_no_feature_numbers(load):
    assert load(dataset(["1", "2", "9", "10"]), match="entrez").genes == ("1", "2", "9", "10")


def test_weights_without_a_header_are_not_dropped(write):
    with pytest.raises(Mistake, match="`gene` and `weight`"):
        read_gene_sets(write("a.tsv", "TP53\t0.5\nMYC\t-1.5\n"), annlang_readers())
