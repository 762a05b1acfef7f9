"""One further fit, as in `permute`, beside one cv.glmnet of 5 folds: the least CPU time of five turns, on one core.

python benchmarks/panels/speed.py DATA_FOLDER [--studies NAME ...]

It needs `Rscript` with glmnet.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import annlang
from studies import STUDIES, load, log_counts, log_intensities

TURNS, SHUFFLES = 5, 9
FITS = 11  # for each shuffle: ten outer folds, and all the samples
GLMNET = """suppressMessages(library(glmnet)); y <- scan("labels", quiet = TRUE)
x <- matrix(readBin("values", "numeric", file.size("values") / 8), length(y), byrow = TRUE)
cat(min(replicate(2, sum(system.time(cv.glmnet(x, y, family = "binomial", nfolds = 5))[1:2]))))"""


def glmnet_seconds(values: pd.DataFrame, labels: pd.Series) -> float:
    with tempfile.TemporaryDirectory() as folder:
        np.ascontiguousarray(values.fillna(values.mean()).fillna(0), float).tofile(Path(folder, "values"))
        np.savetxt(Path(folder, "labels"), pd.factorize(labels)[0])
        return float(subprocess.check_output(["Rscript", "-e", GLMNET], cwd=folder))


def run_seconds(study: str, values: pd.DataFrame, labels: pd.Series) -> float:
    start = time.process_time()
    annlang.run(f"{study}; backend discriminant; roundrobin 5 x4", values, labels=labels, jobs=1)
    return time.process_time() - start


def compare(folder: Path, name: str) -> dict[str, float]:
    values, sheet = load(folder, name, prepared=False)
    if (prepare := STUDIES[name].prepare) in (log_counts, log_intensities):
        values = np.log2(values + 1 if prepare is log_counts else values.clip(lower=8))
    given, panels = (values, sheet["class"]), ("panel 20 alone", "panel 20")
    studies = [*panels, *(f"permute {SHUFFLES}; {panel}" for panel in panels)]
    turns = [{"glmnet": glmnet_seconds(*given)} | {s: run_seconds(s, *given) for s in studies} for _ in range(TURNS)]
    least = pd.DataFrame(turns).min()
    row = {"cv.glmnet, ms": 1000 * least["glmnet"]}
    for panel in panels:
        fit = (least[f"permute {SHUFFLES}; {panel}"] - least[panel]) / SHUFFLES / FITS
        row |= {f"{panel}, ms": 1000 * fit, f"{panel}, times": least["glmnet"] / fit}
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds sets/")
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=["singh", "vantveer", "montpick"])
    arguments = parser.parse_args()
    with threadpool_limits(1):
        print(pd.DataFrame({name: compare(arguments.data, name) for name in arguments.studies}).T.round(1).to_string())


if __name__ == "__main__":
    main()
