"""The families of cohorts, and which of them train a model for which.

Sources: aml_karyotype, the examples of metaOmics; bladder_stage, Bioconductor's curatedBladderData; breast_er, genefu;
colorectal_msi, curatedCRCData and CMScaller; glioma_grade, GlioVis; prostate_tumour, CRAN's MetaPCA; tuberculosis,
curatedTBData; ovarian_chemo, Hope2925/NanoString-RNAseq-HGSOC; lung_tumour, TCGA and Molania 2019; colorectal_cms,
CMScaller and Piskol 2019; ovarian_histotype, TalhoukLab/OV_Histotypes; melanoma_pd1, PredictioR;
breast_er_grade_rnaseq, SCAN-B, TCGA and OSLO2. The labels are their authors' and curators'.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from annlang.plugin import Scale
from annlang.plugin.aligning import log_values
from annlang.plugin.scales import possible_scales

# For each family, the cohorts on a targeted platform, which never train. Without any, each cohort is left out in turn.
GROUPS: dict[str, dict[str, tuple[str, ...]]] = {
    "cohorts": dict.fromkeys(
        [
            "aml_karyotype",
            "bladder_stage",
            "breast_er",
            "colorectal_msi",
            "glioma_grade",
            "prostate_tumour",
            "tuberculosis",
        ],
        (),
    ),
    "targeted": {
        "ovarian_chemo_nanostring": ("Bitler", "James", "Manso"),
        "lung_tumour_nanostring": ("Molania",),
        "colorectal_cms_nanostring": ("Procured",),
        "ovarian_histotype_nanostring": (),
    },
    "further": {"breast_er_grade_rnaseq": (), "melanoma_pd1": ()},
}


@dataclass(frozen=True)
class Cohort:
    name: str
    values: pd.DataFrame  # samples x genes, on the cohort's own scale
    scale: Scale  # as `annlang new` would declare it
    labels: np.ndarray
    patients: np.ndarray

    @property
    def logs(self) -> pd.DataFrame:
        return pd.DataFrame(
            log_values(self.values.to_numpy(), self.scale, True), self.values.index, self.values.columns
        )


def load(folder: Path) -> list[Cohort]:
    sheet = pd.read_csv(folder / "samples.tsv", sep="\t", dtype=str).dropna(subset="class")
    sheet["patient"] = sheet.get("patient", sheet["sample"]).fillna(sheet["sample"])
    tables = {
        name: pd.read_csv(folder / f"{name}.tsv.gz", sep="\t", index_col=0).T for name in sheet["cohort"].unique()
    }
    genes = [gene for gene in next(iter(tables.values())) if all(gene in table for table in tables.values())]
    cohorts = []
    for name, rows in sheet.groupby("cohort"):
        values, scale = tables[name].loc[rows["sample"], genes], possible_scales(tables[name].to_numpy())[0]
        cohorts.append(Cohort(name, values, scale, rows["class"].to_numpy(str), rows["patient"].to_numpy(str)))
    return cohorts


def transfers(cohorts: list[Cohort], targeted: tuple[str, ...]) -> Iterator[tuple[list[Cohort], Cohort]]:
    for new in cohorts:
        if new.name in targeted or not targeted:
            yield [one for one in cohorts if one is not new and one.name not in targeted], new


def known_draws(cohort: Cohort, each: int, draws: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Known samples of each class, but never over half of it, and the other patients' samples, which are scored."""
    random = np.random.default_rng(each)
    classes = [np.flatnonzero(cohort.labels == name) for name in np.unique(cohort.labels)]
    for _ in range(draws):
        known = np.concatenate([random.choice(rows, min(each, len(rows) // 2), replace=False) for rows in classes])
        yield known, np.flatnonzero(~np.isin(cohort.patients, cohort.patients[known]))


def balanced_error(labels: np.ndarray, calls: np.ndarray) -> float:
    """In per cent. A withheld sample counts as wrong."""
    return 100 * float(np.mean([np.mean(calls[labels == name] != name) for name in np.unique(labels)]))
