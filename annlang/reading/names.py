"""What the heading of a row or column says about it, and what is known about a table from outside it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from annlang.plugin import ReadOptions
from annlang.reading.columns import folded
from annlang.reading.sample_ids import loose

_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z]{2})(?=[A-Z][a-z]{2})")  # also inside "PatientAge"
_MOST_COMPARED = 500


class Vocabulary:
    """Headings, as patterns. They are matched whole, in lower case; `_` stands for any punctuation or none."""

    def __init__(self, patterns: str) -> None:
        self._patterns = "|".join(part.replace("_", " ?") for part in patterns.split()) or "(?!)"

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self._patterns)

    def __contains__(self, name: str) -> bool:
        return bool(self._compiled.fullmatch(_WORD_BREAK.sub(" ", name[:200]).strip().lower()))


_GENE = "(gene|probe|probe_set|reporter|feature|transcript|protein|metabolite|compound|mirna|clone|target|orf)s?"
_SAMPLE = "(sample|patient|subject|specimen|array|case|donor|individual|participant|mouse|cell|library|run)s?"
_ROW_NUMBER = "idx index no nr num(ber)? row(_names?|_number)? rn unnamed_0 level_0 s[lr]?_no serial(_no)? lfd_nr"
_SUMMARY = "(grand_|row_|col_|column_)?(total|sum|mean|average|avg|median|stdev|variance)s?"

GENE_ID = Vocabulary(
    f"""({_GENE}|hugo|hgnc|mgi)_(id|name|symbol|group|accession.*)?s? (entrez|ensembl|refseq|uniprot).* symbol id_ref
    yorf assay analyte detector(_name)? olink_id (row_)?m_z mass ppm"""
)
SAMPLE_ID = Vocabulary(f"{_SAMPLE}_(id|name|code|number|no|barcode)?s? barcode geo_accession (r_)?file_name")
ROW_NUMBER = Vocabulary(f"{_ROW_NUMBER} n order")
ANY_ID = Vocabulary(f"ids? names? uid accession identifier {_ROW_NUMBER}")
NO_NAME = ("", "X", "X.1", "...1")  # an empty corner, and what R makes of it
CLASS = Vocabulary("class(es)? labels? diagnosis phenotype disease_state condition groups? outcome")

# These describe the genes, so they are no samples.
ABOUT_GENES = Vocabulary(
    rf"""(gene|transcript|exon|effective|eff|feature|tx)?_(length|len|width|size)(_(bp|kb))?
    (gene_|tx_)?(start|end|stop)
    .*\b(len|length)\b\D* (image_)?clone(_id)? (start|end)_position chr(om)?(osome)?(_name)? seqnames? strand position
    (percent_)?gc(_content)? (ncbi|locus).* gene_(type|biotype|title|description) description rank stat score
    (adj_)?p_(adj|val|value) q_value fdr (log2?_)?(fc|fold_change) base_mean ave_expr log_cpm lfc_se .*\bp_val(ue)?\b.*
    .*(peptides|sequences|psms) (number|num)_of\b.* (sequence_)?coverage mol(ecular)?_weight.* mw(_kda)?
    l?lod [lu]?loq (plate|max)_lod missing_(data_)?freq.* normali[sz]ation .*detection.*
    m_z(med|min|max)? retention_time rt(med|min|max)? {_SUMMARY} sd min max cv
    (mean|average|avg|median|sd|stdev|sum|total|log2?_?fc)\b.* .*\b(mean|average|avg|median|sd|stdev|sum)"""
)
# These describe the samples, so they are no genes. None is the symbol of a human or mouse gene.
ABOUT_SAMPLES = Vocabulary(
    rf"""class(es)? labels? groups? condition diagnosis phenotype responder status disease (sub)?type tissue treatment
    (case|tumou?r|cancer|disease|cell|sample)_(type|status|state|stage|grade|control|size) sex gender race batch plate
    site cluster split replicate event censor(ed)? dead fu_stat(us)? .*\b(status|class|label) target outcome response
    .*\bage age\b.* bmi weight height stage grade fold dose (fu|surv|event)?_time time_point time_to\b.* death relapse
    recurrence (os|rfs|dfs|pfs|dss|dfi|pfi|dmfs)(_(time|event|status))? efs_(time|event|status) surv (risk_)?score risk
    purity (injection|run)_order library_size .*\b(days?|weeks?|months?|years?)\b.* .*\b(survival|follow_up|outcome)\b.*
    qc\b.* (inc|det|ext|amp)_ctrl.* {_SAMPLE}_(id|name|number|no) patient subject donor idx? index row_number
    {_SUMMARY}"""
)
# Totals, Cluster's tree nodes and weights, and the arrays' flags on single values: not worth keeping as annotations.
BOOKKEEPING = Vocabulary(rf"{_SUMMARY} [ga]id [ge]weight [ge]order call_\d* .*detection.*")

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


def plain(heading: str) -> str:
    """Its letters and digits, in lower case."""
    return (heading if heading.isalnum() else re.sub(r"[\W_]", "", heading)).casefold()


def is_id_name(name: str) -> bool:
    """Whether a column's heading says that it holds ids. An empty corner does."""
    return name in NO_NAME or name in ANY_ID or name in GENE_ID or name in SAMPLE_ID


def gene_likeness(ids: Sequence[str]) -> int:
    """1 for ids that are plainly of genes, -1 for those of samples, else 0."""
    some = ids[:: 1 + len(ids) // 2000]
    genes, samples = (sum(bool(kind.match(name)) for name in some) for kind in (_GENE_LIKE, _SAMPLE_LIKE))
    return -1 if samples > len(some) / 2 else int(genes > 0 and samples == 0)


def shape_of(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def in_a_series(names: Collection[str], least: int) -> set[str]:
    """The names of which at least so many differ in their digits alone, as `day 1` and `day 7` do."""
    shapes = {name: shape_of(name) for name in names}
    sizes = Counter(shapes.values())
    return {name for name, shape in shapes.items() if sizes[shape] >= least}


@dataclass(frozen=True)
class ReadHints:
    """What the user, the sample sheet and a saved model say about a table. The classes themselves are no part of it."""

    options: ReadOptions
    label: str = ""  # the column of classes that the study names
    named: Collection[str] = ()  # the other columns that it names
    sheet_columns: Collection[str] = ()
    sheet_ids: Sequence[Sequence[str]] = ()  # each column of the sheet that could hold sample ids
    genes: frozenset[str] = frozenset()  # those of a saved model
    sample_id: str | None = None  # the table's own column of sample ids
    sums_transcripts: bool = False  # `match` will follow

    @cached_property
    def ignored(self) -> frozenset[str]:
        return frozenset(map(folded, self.options.ignore))

    @cached_property
    def annotations(self) -> frozenset[str]:
        """The columns that the table may not have as genes, folded. A sheet's class `TP53` leaves the gene TP53 be."""
        label = {folded(self.label)} - set(map(folded, self.sheet_columns))
        return frozenset(label.union(map(folded, self.named)) - {""})

    def is_listed(self, sample: str) -> bool:
        return any(loose(sample) in column for column in self._sheet_keys)

    def is_known(self, name: str) -> bool:
        return name in self.genes or self.is_listed(name)

    def likeness_to_samples(self, ids: Sequence[str]) -> float:
        """The share of the ids that one column of the sheet has."""
        some = [loose(name) for name in ids[:: 1 + len(ids) // _MOST_COMPARED]] if self.sheet_ids else []
        return max((len(column.intersection(some)) / len(some) for column in self._sheet_keys if some), default=0)

    def likeness_to_genes(self, ids: Sequence[str]) -> float:
        """The share of the model's genes that are among the ids."""
        return len(self._gene_keys.intersection(map(str.casefold, ids))) / len(self.genes) if self.genes else 0

    @cached_property
    def _sheet_keys(self) -> list[set[str]]:
        return [set(map(loose, filter(None, column))) for column in self.sheet_ids]

    @cached_property
    def _gene_keys(self) -> set[str]:
        return set(map(str.casefold, self.genes))
