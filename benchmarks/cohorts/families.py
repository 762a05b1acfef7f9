"""The families of cohorts, and the parts of a left-out cohort that are sent for prediction.

Sources: aml_karyotype, the examples of metaOmics; bladder_stage, Bioconductor's curatedBladderData; breast_er, genefu;
colorectal_msi, curatedCRCData and CMScaller; glioma_grade, GlioVis; prostate_tumour, CRAN's MetaPCA; tuberculosis,
curatedTBData. The labels are their authors' and curators'.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

# The constants of `align` were set on the first four alone.
TUNED = ("bladder_stage", "glioma_grade", "prostate_tumour", "tuberculosis")
UNTUNED = ("aml_karyotype", "breast_er", "colorectal_msi")
DRAWS = 5
Trial = list[np.ndarray]  # sets of rows that are predicted apart and scored together


@dataclass(frozen=True)
class Cohort:
    name: str
    values: pd.DataFrame  # samples x genes, on the cohort's own scale
    labels: np.ndarray


def load(folder: Path) -> list[Cohort]:
    sheet = pd.read_csv(folder / "samples.tsv", sep="\t", dtype=str)
    tables = {
        name: pd.read_csv(folder / f"{name}.tsv.gz", sep="\t", index_col=0).T for name in sheet["cohort"].unique()
    }
    genes = next(iter(tables.values())).columns
    return [
        Cohort(name, tables[name].loc[rows["sample"], genes], rows["class"].to_numpy(str))
        for name, rows in sheet.groupby("cohort")
    ]


def trials(labels: np.ndarray) -> dict[str, list[Trial]]:
    random = np.random.default_rng(0)
    everyone = np.arange(len(labels))
    classes = [everyone[labels == name] for name in np.unique(labels)]

    def lopsided(most: np.ndarray) -> np.ndarray:
        others = np.setdiff1d(everyone, most)
        size = min(len(most) / 0.85, len(others) / 0.15)
        parts = (most, round(0.85 * size)), (others, round(0.15 * size))
        return np.concatenate([random.choice(rows, count, replace=False) for rows, count in parts])

    def sets_of(size: int) -> Trial:
        orders = [random.permutation(everyone) for _ in range(2)]
        return [order[start : start + size] for order in orders for start in range(0, len(order) - size + 1, size)]

    return {
        "whole": [[everyone]],
        "85%": [[lopsided(most) for _ in range(DRAWS)] for most in classes],
        "100%": [classes],
        **{str(size): [sets_of(size)] for size in (20, 10, 5)},
        "1": [list(everyone[:, None])],
    }


def balanced_error(labels: np.ndarray, calls: np.ndarray) -> float:
    """In per cent. A withheld sample counts as wrong."""
    return 100 * float(np.mean([np.mean(calls[labels == name] != name) for name in np.unique(labels)]))
