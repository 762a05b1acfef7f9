"""The benchmark's studies. Each is prepared sample by sample, once, so that all methods get the same values.

All are public. Those in sets/ are named after the first author of their paper: Khan 2001, Alizadeh 2000, Alon 1999,
Singh 2002, van 't Veer 2002, Nakayama 2007, Leidinger 2013, Golub 1999, Pomeroy 2002, Rosenwald 2002, and Montgomery
and Pickrell 2010. The others are GEO GSE14520, TCGA KIRC (UCSC Xena), TCGA COADREAD (compGenomRData), the cachexia
example of MetaboAnalyst, the CIMCB tutorial's gastric NMR, and the UCI mouse protein set.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import annlang


def log_intensities(values: np.ndarray) -> np.ndarray:
    logged = np.log2(np.maximum(values, 20))
    return (logged - logged.mean(axis=1, keepdims=True)) / logged.std(axis=1, keepdims=True)


def log_counts(values: np.ndarray) -> np.ndarray:
    return np.log2(values / values.sum(axis=1, keepdims=True) * 1e6 + 1)


@dataclass(frozen=True)
class Study:
    role: str  # "choose" if it guided the selector's design; else "confirm" among the main eleven, or "further"
    prepare: Callable[[np.ndarray], np.ndarray] = np.asarray
    largest: int | None = None  # keep only this many of the largest classes
    person: tuple[str, str] | None = None  # a column, and the part of it that samples from one person or animal share
    column: str = "class"
    file: str | None = None  # under files/; without one, the study is a folder of sets/
    sheet: str | None = None


PATIENT = ("patient", "(.+)")
STUDIES = {
    "khan": Study("choose", np.log2, largest=4),
    "alizadeh": Study("choose", person=PATIENT),
    "alon": Study("choose", log_intensities, person=PATIENT),
    "singh": Study("choose", log_intensities),
    "vantveer": Study("choose"),
    "nakayama": Study("choose", log_intensities, largest=5),
    "leidinger": Study("choose", log_counts),
    "golub": Study("confirm", log_intensities),
    "alizadeh_survival": Study("confirm"),
    "pomeroy_outcome": Study("confirm"),
    "pomeroy_tumours": Study("confirm", log_intensities),
    "rosenwald": Study("further"),
    "montpick": Study("further", log_counts),
    "liver": Study(
        "further",
        largest=2,
        person=("Individual", r"([\d-]+)"),
        column="Tissue",
        file="geo_series_matrix/GSE14520-GPL571_series_matrix.txt.gz",
    ),
    "kidney": Study(
        "further",
        largest=2,
        person=("sample", "(.+)-"),
        column="sample_type",
        file="xena/KIRC_miRNA_HiSeq_gene.gz",
        sheet="xena/KIRC_clinicalMatrix.gz",
    ),
    "colorectal": Study(
        "further",
        column="cms_label",
        file="r_write_csv/COREAD_CMS13_gex.csv",
        sheet="r_write_csv/COREAD_CMS13_subtypes.csv",
    ),
    "cachexia": Study(
        "further",
        np.log2,
        person=("sample", r"([A-Z]+_\d+)"),
        column="Muscle loss",
        file="proteomics_metabolomics/human_cachexia.csv",
    ),
    "gastric": Study("further", np.log2, largest=3, column="Class", file="excel/GastricCancer_NMR.xlsx"),
    "cortex": Study("further", person=("sample", "(.+)_"), file="excel/Data_Cortex_Nuclear.xls"),
}


def load(folder: Path, name: str, prepared: bool = True) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The values (samples in rows), and a sheet with the columns `class` and, where samples share one, `person`."""
    study = STUDIES[name]
    if study.file:
        data = annlang.read(folder / "files" / study.file, labels=study.sheet and folder / "files" / study.sheet)
    else:
        data = annlang.read(folder / "sets" / name / "expression.tsv.gz", labels=folder / "sets" / name / "samples.tsv")
    known = pd.DataFrame({"sample": data.samples, **data.sample_annotations}, index=data.samples)
    sheet = pd.DataFrame({"class": known[study.column]})
    if study.person:
        column, pattern = study.person
        sheet["person"] = known[column].str.extract(pattern, expand=False).fillna("")
    kept = sheet["class"].isin(sheet["class"].value_counts().index[: study.largest]).to_numpy()
    values = (study.prepare if prepared else np.asarray)(data.matrix[kept].astype(np.float64)).astype(np.float32)
    return pd.DataFrame(values, sheet.index[kept], data.genes), sheet[kept]
