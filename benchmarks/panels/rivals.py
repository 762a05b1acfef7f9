"""The peers. Each is given the outer folds of annlang's run, and learns everything on a fold's training part."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

SIZES = (5, 10, 20, 40, 80)
SCREENED = 600
Row = tuple[str, int, int, list[int]]  # method, size, wrong predictions in one fold, that fold's genes


@dataclass(frozen=True)
class Problem:
    values: np.ndarray
    labels: np.ndarray
    tests: np.ndarray  # folds x samples


def svm() -> SVC:
    return SVC(kernel="linear")


def logistic() -> LogisticRegression:
    return LogisticRegression(max_iter=1000)


def by_f_test(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.argsort(-np.nan_to_num(f_classif(values, labels)[0], posinf=1e30), kind="stable")


def by_elimination(values: np.ndarray, labels: np.ndarray, fewest: int = SIZES[0]) -> np.ndarray:
    """SVM-RFE. It halves the genes down to 160, and then drops a tenth at a time."""
    ranking = np.arange(values.shape[1])
    left = len(ranking)
    while left > fewest:
        weights = svm().fit(values[:, ranking[:left]], labels).coef_
        ranking[:left] = ranking[np.argsort(-np.square(weights).sum(axis=0), kind="stable")]
        left = max(left // 2, 160) if left > 160 else max([left * 9 // 10, *(size for size in SIZES if size < left)])
    return ranking


def by_lasso(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The genes in the order in which they enter the path of L1-penalised logistic regressions, one for each class."""
    classes = np.unique(labels)
    members = labels[:, None] == (classes if len(classes) > 2 else classes[1:])
    slopes = np.abs((members - members.mean(axis=0)).T @ values).max(axis=0)
    entries, weights = np.full(values.shape[1], np.inf), slopes.copy()
    for step, strength in enumerate(1.4 ** np.arange(1, 26) / slopes.max()):
        # As in glmnet's screening, only the genes with the steepest slopes at the last step can enter at this one.
        near = np.argsort(-slopes, kind="stable")[:SCREENED]
        lasso = LogisticRegression(C=strength, l1_ratio=1, solver="liblinear", intercept_scaling=10, random_state=0)
        models = [clone(lasso).fit(values[:, near], member) for member in members.T]
        chances = np.column_stack([model.predict_proba(values[:, near])[:, 1] for model in models])
        slopes = np.abs((members - chances).T @ values).max(axis=0)
        sizes = np.abs([model.coef_[0] for model in models]).max(axis=0)
        entering = (sizes > 0) & np.isinf(entries[near])
        entries[near[entering]], weights[near[entering]] = step, sizes[entering]
        if np.isfinite(entries).sum() >= min(SIZES[-1], len(entries)):
            break
    return np.lexsort((-weights, entries))


PYTHON_PEERS: dict[str, tuple[Callable, Callable, bool]] = {  # ranking, final model, whether genes are standardised
    "SVM-RFE": (by_elimination, svm, True),
    "SVM-RFE, unscaled": (by_elimination, svm, False),
    "lasso": (by_lasso, logistic, True),
    "lasso, unscaled": (by_lasso, logistic, False),
    "F-test": (by_f_test, logistic, True),
}


def fold_values(values: np.ndarray, test: np.ndarray, scaled: bool) -> np.ndarray:
    """Centred by the training samples, whose mean also fills the gaps."""
    centred = np.nan_to_num(values - np.nanmean(values[~test], axis=0, dtype=np.float64))
    return centred / np.maximum(centred[~test].std(axis=0), 1e-6) if scaled else centred


def python_peer(name: str, problem: Problem) -> list[Row]:
    rank, model, scaled = PYTHON_PEERS[name]
    rows = []
    for test in problem.tests:
        values, labels = fold_values(problem.values, test, scaled), problem.labels
        ranking = rank(values[~test], labels[~test])
        for size in SIZES:
            panel = values[:, ranking[:size]]
            predicted = model().fit(panel[~test], labels[~test]).predict(panel[test])
            rows.append((name, size, int((predicted != labels[test]).sum()), ranking[:size].tolist()))
    return rows


def has_r_peers() -> bool:
    probe = ["Rscript", "-e", "library(glmnet); library(pamr)"]
    return bool(shutil.which("Rscript")) and subprocess.run(probe, capture_output=True).returncode == 0


def r_peers(problem: Problem) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        problem.values.astype(np.float32).tofile(Path(folder, "values.bin"))
        np.savetxt(Path(folder, "samples.txt"), np.column_stack([problem.labels, problem.tests.T]), fmt="%d")
        script = Path(__file__).with_name("rivals.R")
        subprocess.run(["Rscript", script, folder, *map(str, SIZES)], check=True, stdout=subprocess.DEVNULL)
        return list(_read_rows(Path(folder, "rows.tsv")))


def _read_rows(path: Path) -> Iterator[Row]:
    table = pd.read_csv(path, sep="\t", dtype={"genes": str}, keep_default_na=False)
    for method, size, wrong, genes in table.itertuples(index=False):
        yield method, size, wrong, [int(gene) - 1 for gene in genes.split()]
