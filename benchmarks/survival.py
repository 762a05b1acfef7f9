"""Concordance and time: `panel N; backend cox` beside the Cox lasso, on the same folds.

python benchmarks/survival.py DATA_FOLDER

It needs scikit-survival. The folder holds the public cohorts that COHORTS names.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import seconds
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from threadpoolctl import threadpool_limits

import annlang

# The file, whether the cohort guided the design, and its source.
COHORTS = {
    "lymphoma": ("sets/rosenwald/expression.tsv.gz", "design", "Rosenwald 2002; R package ROC632"),
    "leukaemia": ("cohorts/surv_aml/TCGA_LAML.tsv.gz", "design", "TCGA LAML; R package AMARETTO"),
    "lung": ("cohorts/surv_lung/Harvard.tsv.gz", "design", "Bhattacharjee 2001; R package lungExpression"),
    "glioma, Freije": ("cohorts/glioma_grade/Freije.tsv.gz", "design", "GEO GSE4412; GlioVis"),
    "glioma, Phillips": ("cohorts/glioma_grade/Phillips.tsv.gz", "confirmation", "GEO GSE4271; GlioVis"),
    "colorectal": ("cohorts/surv_colorectal/GSE24551.tsv.gz", "confirmation", "GEO GSE24551; curatedCRCData"),
    "melanoma": ("cohorts/surv_melanoma/TCGA_SKCM.tsv.gz", "confirmation", "TCGA SKCM; R package consICA"),
}
SIZES = (10, 20, 40)


def load(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    values = pd.read_csv(path, sep="\t", index_col=0).T
    sheet = pd.read_csv(path.with_name("samples.tsv"), sep="\t", index_col=0).loc[values.index, ["time", "event"]]
    sheet = sheet.dropna().astype({"event": int})
    return values.loc[sheet.index], sheet


def run_panel(values: pd.DataFrame, sheet: pd.DataFrame, size: int, validate: str) -> annlang.Results:
    study = f"target survival time event; validate {validate}; panel {size}; backend cox; roundrobin 5 x4"
    return annlang.run(study, values, labels=sheet, jobs=1)


def lasso_path(values: pd.DataFrame, sheet: pd.DataFrame, **options: object) -> CoxnetSurvivalAnalysis:
    """Its coefficients are for the values as they are, though it standardises them to fit."""
    spreads = values.to_numpy(float).std(axis=0) + 1e-9
    outcomes = np.rec.fromarrays([sheet["event"] == 1, sheet["time"]])
    path = CoxnetSurvivalAnalysis(l1_ratio=1, alpha_min_ratio=0.25, **options)
    path.fit((values.to_numpy(float) - values.to_numpy(float).mean(axis=0)) / spreads, outcomes)
    path.coef_ /= spreads[:, None]
    return path


def pairs(risks: np.ndarray, sheet: pd.DataFrame) -> np.ndarray:
    """The concordant pairs, with ties as halves, and all comparable pairs."""
    _, right, wrong, tied, _ = concordance_index_censored(sheet["event"] == 1, sheet["time"], risks)
    return np.array([right + tied / 2, right + wrong + tied])


def concordances(values: pd.DataFrame, sheet: pd.DataFrame) -> dict[str, float]:
    """The lasso predicts with the weakest penalty that keeps to the size."""
    counts = {f"{method} {size}": np.zeros(2) for method in ("panel", "lasso") for size in SIZES}
    for train, test in RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=0).split(values, sheet["event"]):
        known, new = (values.iloc[train], sheet.iloc[train]), values.iloc[test]
        coefficients = lasso_path(*known).coef_
        for size in SIZES:
            risks = run_panel(*known, size, "off").model.predict(new)["risk"].to_numpy()
            counts[f"panel {size}"] += pairs(risks, sheet.iloc[test])
            step = np.flatnonzero(np.count_nonzero(coefficients, axis=0) <= size)[-1]
            counts[f"lasso {size}"] += pairs(new.to_numpy() @ coefficients[:, step], sheet.iloc[test])
    return {name: right / comparable for name, (right, comparable) in counts.items()}


def tuned_lasso(values: pd.DataFrame, sheet: pd.DataFrame) -> np.ndarray:
    """The coefficients at the best of 30 penalties, by 5 folds."""
    path = lasso_path(values, sheet, n_alphas=30)
    rights = np.zeros(len(path.alphas_))
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(values, sheet["event"]):
        inner = lasso_path(values.iloc[train], sheet.iloc[train], alphas=path.alphas_).coef_
        risks, times = values.to_numpy()[test] @ inner, sheet["time"].to_numpy()[test]
        earlier, later = np.nonzero((sheet["event"].to_numpy()[test, None] == 1) & (times[:, None] < times))
        rights[: inner.shape[1]] += (risks[earlier] > risks[later]).sum(axis=0)
    return path.coef_[:, rights.argmax()]


def nested_lasso(values: pd.DataFrame, sheet: pd.DataFrame) -> None:
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(values, sheet["event"]):
        pairs(values.to_numpy()[test] @ tuned_lasso(values.iloc[train], sheet.iloc[train]), sheet.iloc[test])
    tuned_lasso(values, sheet)


def cpu_seconds(job: Callable[[], object]) -> float:
    return seconds(job, repeats=2, clock=time.process_time)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds sets/ and cohorts/")
    folder = parser.parse_args().data
    warnings.simplefilter("ignore")  # the lasso warns of paths that it ends early
    rows = {}
    with threadpool_limits(1):
        for name, (file, role, _) in COHORTS.items():
            cohort = load(folder / file)
            row = concordances(*cohort)
            ours = cpu_seconds(partial(run_panel, *cohort, SIZES[0], "10"))
            rows[role, name] = row | {
                "seconds": ours,
                "times as fast": cpu_seconds(partial(nested_lasso, *cohort)) / ours,
            }
    table = pd.DataFrame(rows).T
    means = table.groupby(level=0, sort=False).mean()
    means.loc["all"] = table.mean()
    print(table.round(3).to_string(), means.round(3).to_string(), sep="\n\nMeans\n")


if __name__ == "__main__":
    main()
