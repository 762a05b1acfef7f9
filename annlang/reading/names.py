"""What the heading of a row or column says about it, and what is known about a table from outside it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from annlang.plugin import Mistake, ReadOptions, Scale, did_you_mean, listing
from annlang.reading.columns import BEINGS, folded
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
_SAMPLE = f"({BEINGS}|sample|specimen|array|case|cell|library|run)s?"
_STATISTIC = "sum|mean|average|avg|median|std?_dev|variance"
_SUMMARY = f"(grand_|row_|col_|column_)?(total|{_STATISTIC})s?"

GENE_ID = Vocabulary(
    f"""({_GENE}|hugo|hgnc|mgi)_(id|name|symbol|group|accession.*)?s? (entrez|ensembl|refseq|uniprot).* symbol id_ref
    yorf assay analyte detector(_name)? olink_id (row_)?m_z mass ppm"""
)
SAMPLE_ID = Vocabulary(f"{_SAMPLE}_(id|name|code|number|no|barcode)?s? barcode geo_accession (r_)?file_name")
ANY_ID = Vocabulary("ids? names? uid accession identifier")
ROW_NUMBER = Vocabulary("idx index no nr num(ber)? row(_names?|_number)? rn unnamed_0 level_0 s[lr]?_no serial(_no)?")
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
    m_z(med|min|max)? retention_time rt(med|min|max)? {_SUMMARY} sem cv
    ({_STATISTIC}|sd|total|log2?_?fc)\b.* .*\b({_STATISTIC}|sd) (min|max)(imum)?(_counts?)?"""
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
    return any(name in kind for kind in (NO_NAME, ROW_NUMBER, ANY_ID, GENE_ID, SAMPLE_ID))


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
    study_takes: tuple[Scale, ...] = ()  # the scales that the study's steps imply

    @cached_property
    def ignored(self) -> frozenset[str]:
        return frozenset(map(folded, self.options.ignore))

    @cached_property
    def sure_genes(self) -> frozenset[str]:
        """These are genes whatever their names and values suggest."""
        return self.genes.union(self.options.trust)

    @cached_property
    def annotations(self) -> frozenset[str]:
        """The columns that the table may not have as genes, folded. A sheet's class `TP53` leaves the gene TP53 be."""
        label = {folded(self.label)} - set(map(folded, self.sheet_columns))
        return frozenset(label.union(map(folded, self.named)) - {""})

    @cached_property
    def own_columns(self) -> frozenset[str]:
        """Those of the annotations that the sheet lacks, so that the table itself must have them."""
        return self.annotations.difference(map(folded, self.sheet_columns))

    def check_ignored(self, present: Sequence[str], place: str) -> None:
        known = set(map(folded, present)) if self.ignored else set()
        for typed in [typed for typed in self.options.ignore if folded(typed) not in known]:
            hint = did_you_mean(typed, present) or f"It has {listing(list(filter(None, present)))}."
            raise Mistake(f"{place} has no `{typed}` to ignore.", hint)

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
