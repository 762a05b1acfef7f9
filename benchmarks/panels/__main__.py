"""Error against panel size, stability and time: `panel N` beside its peers, on the same outer folds.

python benchmarks/panels DATA_FOLDER [--plot FILE.png] [--cache FOLDER] [--studies NAME ...]

R's glmnet and pamr join in where the Rscript on the path has them.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.feature_selection import RFE
from threadpoolctl import threadpool_limits

import annlang
from annlang.stats.metrics import stability
from report import print_tables, save_plot
from rivals import (
    PYTHON_PEERS,
    SIZES,
    Problem,
    Row,
    by_elimination,
    fold_values,
    has_r_peers,
    python_peer,
    r_peers,
    svm,
)
from studies import STUDIES, load

BACKENDS = ("discriminant", "committee")
TIMED_SIZE = 20


def run_panel(values: pd.DataFrame, sheet: pd.DataFrame, size: int, backend: str) -> annlang.Results:
    group = "group person; " if "person" in sheet else ""
    study = f"{group}validate 5 x3; panel {size}; backend {backend}; roundrobin 5 x4"
    return annlang.run(study, values, labels=sheet, column="class", jobs=1)


def problem_of(values: pd.DataFrame, results: annlang.Results) -> Problem:
    """The samples and outer folds of a run, for the peers."""
    table = results.predictions.set_index("sample").loc[values.index]
    folds = table.filter(regex=r"^fold(_\d+)?$").to_numpy(int).T
    tests = np.array([repeat == fold for repeat in folds for fold in np.unique(repeat)])
    return Problem(values.to_numpy(), pd.factorize(table["truth"], sort=True)[0], tests)


def compare(values: pd.DataFrame, sheet: pd.DataFrame, cached: Callable, with_r: bool) -> pd.DataFrame:
    """The error and the stability of each method at each size."""
    scores = []
    for backend in BACKENDS:
        for size in SIZES:
            results = run_panel(values, sheet, size, backend)
            scores.append((f"panel, {backend}", size, results.error, results.summary["panel"]["stability"]))
    problem = problem_of(values, results)
    rows: list[Row] = [row for name in PYTHON_PEERS for row in cached(python_peer)(name, problem)]
    if with_r:
        rows += cached(r_peers)(problem)
    table = pd.DataFrame(rows, columns=["method", "size", "wrong", "genes"])
    for (method, size), folds in table.groupby(["method", "size"], sort=False):
        panels = [np.array(genes, int) for genes in folds["genes"]]
        scores.append((method, size, folds["wrong"].sum() / problem.tests.sum(), stability(panels, values.shape[1])))
    return pd.DataFrame(scores, columns=["method", "size", "error", "stability"])


def validate_rfe(problem: Problem, choose: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
    for test in problem.tests:
        values = fold_values(problem.values, test, scaled=True)
        panel = values[:, choose(values[~test], problem.labels[~test])]
        svm().fit(panel[~test], problem.labels[~test]).predict(panel[test])


def stock_rfe(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return RFE(svm(), n_features_to_select=TIMED_SIZE, step=0.1).fit(values, labels).support_


def halving_rfe(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return by_elimination(values, labels, TIMED_SIZE)[:TIMED_SIZE]


def times(values: pd.DataFrame, sheet: pd.DataFrame) -> dict[str, float]:
    """CPU seconds, warm. annlang's include its final fit and its statistics, which the peers are spared."""
    study = partial(run_panel, values, sheet, TIMED_SIZE, BACKENDS[0])
    problem = problem_of(values, study())
    jobs = {
        "panel": study,
        "halving SVM-RFE": partial(validate_rfe, problem, halving_rfe),
        "scikit-learn's RFE": partial(validate_rfe, problem, stock_rfe),
    }
    seconds = {}
    for name, job in jobs.items():
        start = time.process_time()
        job()
        seconds[name] = time.process_time() - start
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds sets/ and files/")
    parser.add_argument("--plot", type=Path, help="where to save the plot")
    parser.add_argument("--cache", type=Path, help="keep the peers' errors here between runs")
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES), metavar="NAME")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # the peers warn of constant and empty genes
    cached = Memory(arguments.cache, verbose=0).cache
    if not (with_r := has_r_peers()):
        print("No Rscript with glmnet and pamr is on the path, so those peers are left out.", file=sys.stderr)
    scores, seconds = [], {}
    with threadpool_limits(1):
        for name in arguments.studies:
            print(name, file=sys.stderr)
            values, sheet = load(arguments.data, name)
            scores.append(compare(values, sheet, cached, with_r).assign(study=name, role=STUDIES[name].role))
            seconds[name] = times(values, sheet)
    table = pd.concat(scores).assign(error=lambda table: 100 * table["error"])
    print_tables(table, pd.DataFrame(seconds).T)
    if arguments.plot:
        save_plot(table, arguments.plot)


if __name__ == "__main__":
    main()
