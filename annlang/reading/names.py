"""What the name of a row or column says about it."""

import re
from collections.abc import Iterable, Sequence

_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z]{2})(?=[A-Z][a-z]{2})")  # also inside "PatientAge"


class Vocabulary:
    """Names, as patterns. They are matched whole, in lower case, with all punctuation as single spaces."""

    def __init__(self, patterns: str) -> None:
        self._pattern = re.compile("|".join(part.replace("_", " ?") for part in patterns.split()))

    def __contains__(self, name: str) -> bool:
        return bool(self._pattern.fullmatch(_WORD_BREAK.sub(" ", name).strip().lower()))


_GENE = "(gene|probe|probe_set|feature|transcript|protein|metabolite|compound|mirna|clone|target|hugo|hgnc|mgi|orf)s?"
_SAMPLE = "(sample|patient|subject|specimen|array|case|donor|individual|participant|mouse|cell|library|run)s?"

GENE_ID = Vocabulary(
    f"""{_GENE}_(id|name|symbol|group|accession.*)?s? (entrez|ensembl|refseq|uniprot).* symbol id_ref yorf
    assay olink_id"""
)
SAMPLE_ID = Vocabulary(f"{_SAMPLE}_(id|name|code|number|no|barcode)?s? barcode geo_accession")
_ROW_NUMBER = "idx index no nr num(ber)? row(_names?|_number)? rn unnamed_0 level_0 s[lr]?_no serial(_no)? lfd_nr"
ROW_NUMBER = Vocabulary(f"{_ROW_NUMBER} n order")
NO_NAME = ("", "X", "X.1", "...1")  # an empty corner, and what R makes of it
ANY_ID = Vocabulary(f"ids? names? uid accession identifier {_ROW_NUMBER}")
# In long form: the best names for the columns of samples, of genes and of values.
OWN_ID = Vocabulary("(sample|specimen)_(id|name)? (r_)?file_name run")
ANALYTE = Vocabulary("assay analyte detector(_name)? target_name")
VALUE = Vocabulary("values? npx c[tq] expr(ession)? (raw_|read_)?counts? tpm fpkm intensity abundance quantity")

ABOUT_GENES = Vocabulary(
    r"""(gene|transcript|exon|effective|eff|feature|tx)?_(length|len|width|size)(_(bp|kb))? (gene_|tx_)?(start|end|stop)
    .*\b(len|length)\b\D* .*\bgene_sizes? (image_)?clone(_id)?
    (start|end)_position chr(om)?(osome)?(_name)? seqnames? strand position locus_link (percent_)?gc(_content)?
    (entrez|ncbi|locus).* gene_(id|type|biotype|symbol|name|title|description) description symbol gweight gorder
    (adj_)?p_(adj|val|value) q_value fdr (log2?_)?(fc|fold_change) base_mean ave_expr log_cpm lfc_se rank stat
    .*(peptides|sequences|psms) (number|num)_of\b.* (sequence_)?coverage mol(ecular)?_weight.* mw(_kda)? score
    l?lod [lu]?loq (plate|max)_lod missing_(data_)?freq.* normali[sz]ation control_type code_class
    .*detection.* .*\bp_val(ue)?\b.* m_z(med|min|max)? retention_time rt(med|min|max)?"""
)
# Genes after which a sheet's columns are called, for a mutation or a staining.
MARKER = Vocabulary(
    r"""alk apc apoe ar arid1a atm atrx bap1 bcl[26] braf brca[12] ccnd1 cd\d+[a-z]? cdh1 cdkn2a ctnnb1 dnmt3a egfr
    erbb2 esr1 ezh2 fgfr[1-4] flt3 [hkn]ras idh[12] jak2 keap1 kit mdm2 met mgmt mki67 mlh1 msh[26] mycn? nf[12]
    notch1 npm1 pbrm1 pdgfra pgr pik3ca pole pten rb1 ret ros1 runx1 sf3b1 smad4 stk11 tert tet2 tp53 vhl wt1 xist"""
)
MASS = Vocabulary("(row_)?m_z mass ppm")  # what names a peak
_CATEGORIES = r"""class(es)? labels? groups? condition diagnosis phenotype responder status disease (sub)?type tissue
    treatment (case|tumou?r|cancer|disease|cell|sample)_(type|status|state|stage|grade|control) sex gender race batch
    plate site cluster split replicate event censor(ed)? dead fu_stat(us)? .*\b(status|class|label)"""
CATEGORY = Vocabulary(_CATEGORIES)
ABOUT_SAMPLES = Vocabulary(
    rf"""{_CATEGORIES} target y outcome response (tumou?r|cell|sample)_size .*\bage age\b.* bmi weight height stage
    grade fold dose (fu|surv|event)?_time time_point time_to\b.* death relapse recurrence
    (os|rfs|dfs|efs|pfs|dss|dfi|pfi|dmfs)(_(time|event|status|[135]|\d+_[my]))? surv resp\b.*
    (risk_)?score risk purity rin (injection|run)_order
    library_size .*\b(days?|weeks?|months?|years?)\b.* .*\b(survival|follow_up|outcome)\b.* eweight eorder
    qc\b.* (inc|det|ext|amp)_ctrl.*"""
)
CLASS = Vocabulary("class(es)? labels? diagnosis phenotype disease_state condition groups? outcome")
# Cluster's tree nodes and weights, and the arrays' flags on single values: not worth keeping as annotations.
BOOKKEEPING = Vocabulary(r"[ga]id [ge]weight [ge]order call_\d* .*detection.*")
SUMMARY = Vocabulary("(grand_|row_|col_|column_)?(total|sum|mean|average|avg|median|sd|stdev|variance)s?")
OVER_SAMPLES = Vocabulary(  # a summary of some samples, unless it is one of a series
    r"(mean|average|avg|median|sd|stdev|sum|total|log2?_?fc)\b.* .*\b(mean|average|avg|median|sd|stdev|sum) min max cv"
)
# The columns of one sample's quantification, as salmon, kallisto, RSEM and the GDC write them.
MEASURE = Vocabulary("(tpm|fpkm|rpkm|fpkm_uq)(_unstranded)? num_reads (est|expected|raw)_counts? (un)?stranded.*")

_GENE_LIKE = re.compile(
    r"ENS[A-Z]*[GTP]\d|.*[_-][as]t$|ILMN_|A_\d+_P|[NX][MR]_\d|cg\d{8}|(\w{3}-)?(mir|let)-|MIMAT|AT\dG\d|FBgn|Y[A-P][LR]\d"
    r"|(gene|probe|g)[ _.-]?\d|(A1BG|A2M|ACTB|GAPDH|TP53|TSPAN6|XIST|MYC|EGFR|ESR1|BRCA1|DDX11L1|XKR4|GNAI3)$",
    re.IGNORECASE,
)
_SAMPLE_LIKE = re.compile(
    r"GSM\d|TCGA[.-]|GTEX[.-]|[SED]R[RXS]\d|SAMN\d|.*\.(bam|sam|cel|fastq)\b|s[ _.-]?\d+$"
    r"|(sample|patient|subject|case|control|ctrl|tumou?r|normal|treated)[ _.-]?\d",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"(V|X|att|attr|attribute|var|col|column)?[ _]?\d+", re.IGNORECASE)
_SYMBOL = re.compile(r"[A-Z][A-Z0-9.-]*|[A-Z]\S*\d\S*")


def is_id_name(name: str) -> bool:
    """Whether a column's name says that it holds ids. An empty corner does."""
    return name in NO_NAME or name in ANY_ID or name in GENE_ID or name in SAMPLE_ID


def has_digit(name: str) -> bool:
    return any(map(str.isdigit, name))


def is_symbol(name: str) -> bool:
    """Whether a name is written as genes are, and not as a word."""
    return bool(_SYMBOL.fullmatch(name) or _GENE_LIKE.match(name))


def is_word(name: str) -> bool:
    """Whether a name is written as no gene is: "futime" or "Weight loss", but neither "Xist" nor "p53"."""
    return bool(name) and not (is_symbol(name) or re.search(r"\d|^[A-Z][a-z]{1,6}$", name))


def are_a_series(names: Sequence[str]) -> bool:
    """Whether nearly all the names differ from many others in their digits alone, as those of samples do."""
    some = names[:: 1 + len(names) // 200]
    family = Family(some)
    return sum(family.size(name) > max(1, len(some) / 20) for name in some) > 0.8 * len(some)


def is_numbered(name: str) -> bool:
    """Whether a program made the name up, as R does with V1, V2 and so on."""
    return bool(_NUMBERED.fullmatch(name))


def gene_likeness(names: Sequence[str]) -> int:
    """1 for ids that are plainly of genes, -1 for those of samples, else 0."""
    some = names[:: 1 + len(names) // 2000]
    genes, samples = (sum(bool(kind.match(name)) for name in some) for kind in (_GENE_LIKE, _SAMPLE_LIKE))
    return -1 if samples > len(some) / 2 else int(genes > 0 and samples == 0)


class Family:
    """Names of one kind. Another name belongs if it differs from one of them in its digits alone."""

    def __init__(self, names: Iterable[str]) -> None:
        self._members: dict[str, set[str]] = {}
        for name in names:
            self._members.setdefault(re.sub(r"\d+", "0", name), set()).add(name)

    def size(self, name: str) -> int:
        return len(self._members.get(re.sub(r"\d+", "0", name), ()))

    def __contains__(self, name: str) -> bool:
        kin = self._members.get(re.sub(r"\d+", "0", name), ())
        return any(member != name for member in kin)
