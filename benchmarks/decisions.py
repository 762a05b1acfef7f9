"""`calibrate` and `threshold` in the studies that `annlang new` writes, beside cv.glmnet on the same outer folds.

python benchmarks/decisions.py DATA_FOLDER [--seeds 2]

It needs `Rscript` with glmnet. panels/studies.py and cohorts/families.py name the public sources of the data.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from panels.studies import STUDIES, log_counts
from threadpoolctl import threadpool_limits

import annlang
from annlang.plugin import Mistake

SETS = (
    "alizadeh",
    "alizadeh_survival",
    "alon",
    "golub",
    "leidinger",
    "montpick",
    "pomeroy_outcome",
    "rosenwald",
    "singh",
    "vantveer",
)
FAMILIES = ("bladder_stage", "breast_er", "colorectal_msi", "glioma_grade", "prostate_tumour", "tuberculosis")
# With the penalty of least deviance, since the usual "one standard error" rule would worsen its probabilities.
GLMNET = """suppressMessages(library(glmnet)); set.seed(0); known <- read.table("samples"); y <- known[[1]]
x <- matrix(readBin("values", "numeric", file.size("values") / 8), length(y), byrow = TRUE)
for (alpha in c(1, 0.5)) {
  chances <- numeric(length(y))
  for (test in split(seq_along(y), known[[2]])) {
    v <- sweep(x, 2, colMeans(x[-test, ], na.rm = TRUE)); v[is.na(v)] <- 0
    fit <- suppressWarnings(cv.glmnet(v[-test, ], y[-test], family = "binomial", alpha = alpha, nfolds = 5))
    chances[test] <- predict(fit, v[test, , drop = FALSE], s = "lambda.min", type = "response")
  }
  cat(mean((chances - y)^2), "")
}"""


class Case(NamedTuple):
    part: str
    name: str
    file: Path


def cases(folder: Path) -> Iterator[Case]:
    yield from (Case("sets", name, folder / "sets" / name / "expression.tsv.gz") for name in SETS)
    for family in FAMILIES:
        for file in sorted((folder / "cohorts" / family).glob("*.tsv.gz")):
            yield Case("cohorts", file.name.removesuffix(".tsv.gz"), file)


def written_by_new(file: Path, *options: str) -> str:
    """Less its curve, which changes no figure, and any holdout, so that the outer loop tests every sample."""
    arguments = [file, "--labels", file.with_name("samples.tsv"), "--column", "class", *options]
    lines = subprocess.check_output([sys.executable, "-m", "annlang", "new", *arguments], text=True).splitlines()
    kept = [line for line in lines if not line.startswith(("curve", "holdout", "calibrate", "validate"))]
    return "\n".join([*kept, "calibrate", "validate 10"])  # one repeat, whose folds glmnet gets too


def run(study: str, seed: int) -> annlang.Results:
    """With a threshold, if there are enough samples for one. It changes no probability."""
    try:
        return annlang.run(f"{study}; threshold sensitivity 90%", seed=seed, jobs=1)
    except Mistake:
        return annlang.run(study, seed=seed, jobs=1)


def glmnet_briers(case: Case, predictions: pd.DataFrame) -> list[float]:
    """Of the lasso and the elastic net, on all genes, logged and normalised."""
    data = annlang.read(case.file)
    prepare = STUDIES[case.name].prepare if case.part == "sets" else log_counts if case.name == "TCGA" else np.asarray
    values = pd.DataFrame(prepare(data.matrix.astype(float)), data.samples).loc[predictions["sample"]]
    with tempfile.TemporaryDirectory() as folder:
        np.ascontiguousarray(values).tofile(Path(folder, "values"))
        np.savetxt(
            Path(folder, "samples"), np.column_stack([pd.factorize(predictions[c])[0] for c in ("truth", "fold")])
        )
        return [*map(float, subprocess.check_output(["Rscript", "-e", GLMNET], cwd=folder).split())]


def on_noise(study: str, case: Case, samples: pd.Series, seed: int) -> dict[str, float]:
    sheet = pd.read_csv(case.file.with_name("samples.tsv"), sep="\t", index_col=0, dtype=str).loc[samples]
    sheet["class"] = np.random.default_rng(seed).permutation(sheet["class"])
    results = annlang.run(study, labels=sheet, seed=seed, jobs=1)
    name, prevalence = next(sheet["class"].value_counts(normalize=True).items())
    return {
        "noise: distance from prevalence": (results.predictions[f"probability_{name}"] - prevalence).abs().mean(),
        "noise: excess Brier": results.summary["stages"][-1]["brier"] - prevalence * (1 - prevalence),
    }


def compare(case: Case, seeds: int) -> pd.Series:
    studies, rows = {"new": written_by_new(case.file), "assay": written_by_new(case.file, "--assay")}, []
    for seed in range(seeds):
        results, row = {name: run(study, seed) for name, study in studies.items()}, {}
        for name, found in results.items():
            row[f"sensitivity: {name}"] = (found.summary.get("threshold") or {}).get("sensitivity", np.nan)
            row[f"Brier: {name}"] = found.summary["stages"][-1]["brier"]
        predictions = results["new"].predictions
        row["Brier: lasso"], row["Brier: elastic net"] = glmnet_briers(case, predictions)
        rows.append(row | on_noise(studies["new"], case, predictions["sample"], seed))
    return pd.DataFrame(rows).mean().sort_index()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds sets/ and cohorts/")
    parser.add_argument("--seeds", type=int, default=2, help="each draws other folds")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        table = pd.DataFrame({case[:2]: compare(case, arguments.seeds) for case in cases(arguments.data)}).T
    print(table.round(3).to_string(), table.groupby(level=0).mean().T.round(4).to_string(), sep="\n\nMeans\n")


if __name__ == "__main__":
    main()
