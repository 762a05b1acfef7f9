"""What annlang knows about the files of particular instruments and programs. To add one, add a row to VENDORS."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Literal

from annlang.plugin import Scale
from annlang.reading.names import plain


@dataclass(frozen=True)
class Vendor:
    """Headings are given as patterns for their letters and digits in lower case; cells, for the whole in any case."""

    name: str
    # "wide" has all samples side by side, "sample" is one sample's file, and "plate" has a row for each qPCR well.
    shape: Literal["wide", "sample", "plate", "curves"]
    headings: tuple[str, ...]  # it is recognised by a row that has all of these
    most_columns: int | None = None
    measures: Mapping[str, Scale | None] = field(default_factory=dict)  # as they are spelt, the default first
    scale: Scale | None = None  # of a table that has one measure
    missing: Mapping[str, float] = field(default_factory=dict)  # by measure, the number that means no value
    rows: Literal["genes", "samples"] | None = None
    columns: tuple[str, ...] = ()  # of a file that has no header
    not_samples: str = ""  # the headings of numbers that describe the genes
    leave_out: Mapping[str, str] = field(default_factory=dict)  # by heading, the cells that mark a row as a control
    length_scaling: tuple[str, str] | None = None  # the columns of a transcript's TPM and of its length
    doubtful: Mapping[str, str] = field(default_factory=dict)  # marks of a well that counts only if it has no replicate
    undetected: Mapping[str, str] = field(default_factory=dict)  # marks of a well whose Ct is an artefact
    by_hand: bool = False  # a person made the table, so a blank is a well that was not run


CT = "(c[tqpт]|crt|thresholdcyclect)"  # some Applied Biosystems programs write a Cyrillic letter
SAMPLE, TARGET = "(sample|specimen|patient)(name|id)?", "(target|gene|detector|assay|primer)(name|id|set)?"
_YES = "true|y|yes|1|x|checked|wahr|vrai|verdadero|vero|waar"  # a spreadsheet saves TRUE in its own language
_OMITTED = {"omit(ted)?|excluded?": _YES, "inc(lude)?": "false|n|no|0|falsch|faux|falso|onwaar"}
_CONTROL_WELL = r"(ntc|nrt|std|standard|pos|neg|blank|blocked|no.*(template|rt|reverse|amp)).*"
_STRANDS: dict[str, Scale | None] = {"unstranded": "counts", "stranded_first": "counts", "stranded_second": "counts"}
_GDC: dict[str, Scale | None] = {f"{name}_unstranded": "linear" for name in ("tpm", "fpkm", "fpkm_uq")}
_RSEM: dict[str, Scale | None] = {"expected_count": "counts", "TPM": "linear", "FPKM": "linear"}

# The first that fits wins.
VENDORS = (
    Vendor(
        "Applied Biosystems",  # QuantStudio, ViiA, StepOne and 7500
        "plate",
        ("well", "task|ampstatus", CT),
        leave_out=_OMITTED | {"task": _CONTROL_WELL, "badrox|nosignal|offscale": _YES},
        doubtful={"ampstatus": "inconclusive", "blfail|tholdfail|ctfail|expfail|noamp": _YES},
        undetected={"ampstatus": "no[ _]?amp"},
    ),
    Vendor("Bio-Rad CFX", "plate", ("well", "fluor", "content", CT), leave_out={"content": _CONTROL_WELL}),
    Vendor(
        "LightCycler 96",
        "plate",
        ("position", "samplename", "genename", CT),
        leave_out=_OMITTED | {"sampletype": _CONTROL_WELL, "call": "invalid", "failure": "failure"},
        undetected={"call": "negative"},
    ),
    Vendor(
        "LightCycler 480",
        "plate",
        ("pos(ition)?", "(sample)?name", "cp"),
        most_columns=30,
        leave_out=_OMITTED | {"(sample)?type": _CONTROL_WELL},
        doubtful={"status": r"\?.*"},  # "? - Detector Call uncertain"
    ),
    Vendor(
        "qPCR",
        "plate",
        (SAMPLE, TARGET, f"(mean)?{CT}(mean|value)?"),
        most_columns=60,
        by_hand=True,
        leave_out=_OMITTED | {"task|content": _CONTROL_WELL},
    ),
    Vendor("qPCR", "plate", (TARGET, "c[tq]"), most_columns=2, by_hand=True),
    Vendor("qPCR amplification curves", "curves", ("well", "cycle(number)?|reading"), most_columns=30),
    Vendor(
        "salmon",
        "sample",
        ("name", "numreads"),
        measures={"NumReads": "counts", "TPM": "linear"},
        length_scaling=("TPM", "Length"),
    ),
    Vendor(
        "kallisto",
        "sample",
        ("targetid", "estcounts"),
        measures={"est_counts": "counts", "tpm": "linear"},
        length_scaling=("tpm", "length"),
    ),
    Vendor(
        "RSEM isoform", "sample", ("transcriptid", "expectedcount"), measures=_RSEM, length_scaling=("TPM", "length")
    ),
    Vendor("RSEM gene", "sample", ("geneid", "expectedcount"), most_columns=20, measures=_RSEM),
    Vendor("GDC", "sample", ("geneid", "unstranded"), measures=_STRANDS | _GDC),
    Vendor("STAR", "sample", ("nunmapped",), most_columns=4, measures=_STRANDS, columns=("gene_id", *_STRANDS)),
    Vendor("featureCounts", "wide", ("geneid", "chr", "length"), scale="counts", rows="genes"),
    Vendor(
        "MaxQuant",
        "wide",
        ("(lfqintensity|ibaq).+",),
        measures={"LFQ intensity": "linear", "iBAQ": "linear", "Intensity": "linear"},
        missing={"LFQ intensity": 0, "iBAQ": 0},
        leave_out={"reverse|(is)?decoy|(is|potential)?contaminant|onlyidentifiedbysite": r"\+|true|1"},
    ),
    Vendor(
        "FragPipe",
        "wide",
        (".+maxlfqintensity",),
        measures={"MaxLFQ Intensity": "linear", "Intensity": "linear"},
        missing={"MaxLFQ Intensity": 0},
    ),
    Vendor("GenomeStudio", "wide", (".*avgsignal.*",), measures={"AVG_Signal": "linear"}),
    Vendor("Agilent", "wide", ("controltype",), not_samples="controltype", leave_out={"controltype": "-?1|pos|neg"}),
    Vendor(
        "NanoString",
        "wide",
        ("codeclass|probename",),
        rows="genes",
        not_samples="positiveflag|samplesabovethreshold|targetstart|targetend",
        leave_out={"codeclass|classname": r"(positive|negative|spike.?in|ligation|binding|purification)\d*"},
    ),
    Vendor("Olink", "wide", ("npxdata",), scale="log", rows="samples"),
    Vendor("Olink", "wide", ("olinkid", "npx"), measures={"NPX": "log"}, leave_out={"assaytype": ".*ctrl"}),
    Vendor("limma", "wide", ("logfc", "aveexpr"), not_samples="t|b"),
)

# What pipelines list among the genes, but is none.
COUNTER = re.compile(
    r"X?_*(no_feature|ambiguous(_readpair_position)?|(too_)?low_?aQual|not_aligned|alignment_not_unique)$"  # HTSeq
    r"|__[a-z_]+$|X?_+(empty|notaligned|lowaqual)$|N_(noFeature|ambiguous|unmapped|multimapping)$"  # DEXSeq and STAR
    r"|Unassigned_"  # featureCounts
)
CONTROL = re.compile(
    rf"(?!ENS)(?:{COUNTER.pattern}|ERCC[-_.]\d{{5}}|SIRV\d|(POS|NEG)_[A-H]($|[(.])|UniSp\d"
    r"|(?i:neg(ative)?[ _]?(pro?be?|control))|(REV|CON)__|(rev|DECOY|decoy|contam|Cont)_)"
)

# Files that hold no table of values: how each starts, what it is, and what to do.
OTHER_FORMATS = (
    (rb"%PDF", "a PDF", "Get the table as a spreadsheet or as text."),
    (rb"BAM\x01|CRAM|@HD\t|@.*\s+[ACGTN]{20,}\s+\+|>.*\s+[A-Z]{40}", "a file of sequences", "Count the reads first."),
    (rb"IDAT", "an Illumina IDAT file", "Export the probes' values from GenomeStudio, or with limma."),
    (rb"@\0\0\0\x04\0\0\0|;\x01\0\0\0\x01|\[CEL\]", "an Affymetrix CEL file", "Summarise the arrays first, with RMA."),
    (rb"ARROW1|FEA1", "a Feather file", "Save it as Parquet or CSV."),
    (rb"\$FL2|<stata_dta>", "an SPSS or Stata file", "Export it as CSV."),
    (rb"MATLAB \d", "a MATLAB file", "Save the matrix as CSV, with the ids."),
    (rb"(?s:.{257})ustar[\0 ]", "a tar archive", "Unpack it, and name the table or the folder."),
    (rb"(?i:<(!doctype|html|\?xml))", "a web page or XML", "If it was downloaded, fetch the raw file instead."),
    (rb"version https://git-lfs", "a Git LFS pointer", "Fetch the real file with `git lfs pull`."),
    (rb"%%MatrixMarket", "a Matrix Market file, which has no ids", "Save it with its ids as h5ad or a table."),
    (rb"(!Checksum.*\s+)?\^HEADER", "a SomaScan ADAT file", "Export its samples and analytes as CSV, with SomaDataIO."),
    (rb"<Header>", "a NanoString RCC file, of one lane", "Export the counts of all lanes from nSolver."),
    (rb"MTD\tmzTab", "an mzTab file", "Export the abundances, with a column for each sample."),
    (rb"##fileformat=VCF", "a VCF file of variants", "Give a table of expression values."),
    (rb"ATF\s+1|TYPE\t.*\s+FEPARAMS", "a scanner's file of one array", "Join the arrays first, with limma."),
    (rb'[\[{]\s*[\[{"]', "JSON", "Save the values as a table."),
)


def vendor_of(cells: Sequence[str]) -> Vendor | None:
    """The vendor whose headings this row has."""
    headings = re.sub(r"[^\w\n]|_", "", "\n".join(cells[:5000])).casefold()
    for vendor in VENDORS:
        if vendor.most_columns is not None and sum(map(bool, cells)) > vendor.most_columns:
            continue
        if vendor.shape == "sample" and not vendor.columns and len(set(cells) - {""}) < sum(map(bool, cells)):
            continue  # the files of several samples, side by side
        if all(re.search(rf"^(?:{heading})$", headings, re.MULTILINE) for heading in vendor.headings):
            return vendor
    return None


def marked_rows(marks: Mapping[str, str], columns: Mapping[str, Sequence[str]]) -> set[int]:
    """The rows that have one of these marks in a column of the mark's heading."""
    rows: set[int] = set()
    for heading, mark in marks.items():
        for cells in (cells for name, cells in columns.items() if re.fullmatch(heading, plain(name))):
            marked = {cell for cell in set(cells) if re.fullmatch(mark, cell, re.IGNORECASE)}
            rows.update(row for row, cell in enumerate(cells) if cell in marked)
    return rows


def control_rows(genes: Sequence[str], about: Mapping[str, Sequence[str]]) -> set[int]:
    """The places of counters, spike-in controls and decoys. A vendor's marks count in any table that has kept them."""
    rows = set(compress(range(len(genes)), map(CONTROL.match, genes)))
    return rows.union(*(marked_rows(vendor.leave_out, about) for vendor in VENDORS if vendor.shape == "wide"))
