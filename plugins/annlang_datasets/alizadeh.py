"""`data alizadeh`, joined from three public files."""

import re
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from annlang.plugin import Dataset, DatasetSource, Floats, Mistake
from annlang_datasets.downloads import Download, fetch

HOST = "https://raw.githubusercontent.com"
DOWNLOADS = (
    Download(
        f"{HOST}/jhancock1975/data-mining/bbb46c213de73eb442642752309dd44fed2cc2c7/assignment-1/Lymphoma96x4026.arff",
        "e9e85f1ce33d7a0e85519800c29e2f37e0950a39ce942df94e17c8ca5d2e0809",
    ),
    Download(
        f"{HOST}/godkin1211/EMVA/0b8f604d4ab1b963eadadb4826371f5223dcd8ed/data/lymphoma.rda",
        "432de0d3965bdccc7acae4cbc15fbe62c9d199263ffa6ad4a26fc3f19130d54e",
    ),
    Download(
        f"{HOST}/cran/ipred/f93fd84a1ddcff3384f8fc04a7ede81c99798416/data/DLBCL.rda",
        "98cc34fba7aeda0a073d766b2c7e42ffd3619c1676d6d6dcca842bae010e4589",
    ),
)
DLBCL_CELL_LINES = ("OCI Ly1", "OCI Ly3", "OCI Ly10", "SUDHL6")


@dataclass(frozen=True)
class Alizadeh(DatasetSource):
    """Lymphomas and normal lymphocytes: 96 samples and 4,026 genes (Alizadeh et al. 2000).

    The values are log2 ratios, 5% of them missing. The column `class` is DLBCL (42 biopsies and 4 cell lines) or
    `other`. Four patients have two arrays each, so use `group patient`. Both columns are read from the sample names.
    40 DLBCL patients also have `outcome` (dead or alive), `time` (months), `event` (1 for death), `ipi` (the
    prognostic index) and `subtype`, which was found by clustering these same values.

    The first use downloads 3 MB into your cache folder, or into the folder that the variable ANNLANG_DATA names.
    It needs the package rdata.
    """

    word = "alizadeh"

    def load(self) -> Dataset:
        if not find_spec("rdata"):
            raise Mistake(
                "`data alizadeh` reads R files, which needs the package rdata.", "Install it with `pip install rdata`."
            )
        files = values_file, names_file, survival_file = fetch(self.word, DOWNLOADS)
        genes, matrix = read_values(values_file)
        samples = read_names(names_file)
        classes = ("DLBCL" if name.startswith("DLCL") or name in DLBCL_CELL_LINES else "other" for name in samples)
        patients = (name.split()[0] if name.startswith(("DLCL-", "FL-", "CLL-")) else "" for name in samples)
        return Dataset(
            matrix=matrix,
            scale="ratio",
            samples=samples,
            genes=genes,
            sample_annotations={
                "class": tuple(classes),
                "patient": tuple(patients),
                **read_follow_up(survival_file, samples),
            },
            label_column="class",
            remarks=("The values are log2 ratios from Alizadeh et al. (2000), Nature 403:503-511.",),
            files=files,
        )


def read_values(path: Path) -> tuple[tuple[str, ...], Floats]:
    """Gene ids and values. The last attribute is a subtype, not a gene."""
    header, _, rows = path.read_text(encoding="ascii").partition("@DATA")
    genes = tuple(re.findall(r"@ATTRIBUTE (\S+) REAL", header))
    return genes, np.loadtxt(rows.replace("?", "nan").split(), np.float32, delimiter=",", usecols=range(len(genes)))


def read_names(path: Path) -> tuple[str, ...]:
    """The sample names, in the order of the values."""
    import rdata

    # Only the first slot, `headname`, is converted: the others are large matrices.
    lymphoma = rdata.parser.parse_file(path).object.value[0]
    header = rdata.conversion.convert(lymphoma.attributes.value[0], default_encoding="ascii")[0]
    # This copy lost the separator between a name and its detail, as in "FL-9CD19+".
    header = re.sub(r"(cells|(?:FL|CLL)-\d+)(?=[A-Za-z])", r"\1 ", header).replace("0036OCT", "0036")
    return tuple(header.split("\t")[1:])


def read_follow_up(path: Path, samples: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    import rdata

    table = rdata.read_rda(path, default_encoding="ascii")["DLBCL"].set_index("DLCL.Sample")
    columns = {
        "outcome": table["cens"].map({0: "alive", 1: "dead"}),
        "time": table["time"],
        "event": table["cens"],
        "ipi": table["IPI"],
        "subtype": table["Gene.Expression"].map({"GC B-Like": "GC_B_like", "Activated B-like": "activated_B_like"}),
    }
    known = {name: column.dropna().to_dict() for name, column in columns.items()}
    return {name: tuple(str(values.get(sample, "")) for sample in samples) for name, values in known.items()}
