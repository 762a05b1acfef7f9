"""Simulated signals from sparse to dense: `panel 10`, and the backend on all genes, beside the lasso and ridge.

python benchmarks/panels/signals.py [--targets number survival classes] [--repeats 2] [--data DATA_FOLDER]

It needs scikit-learn and scikit-survival. The scores are R², the concordance and the accuracy, on 500 new samples.
With the folder that holds cohorts/, it predicts real ages too. benchmarks/survival.py names those cohorts' sources.
"""

import argparse
import itertools
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LassoCV, RidgeCV
from sklearn.model_selection import KFold
from sksurv.linear_model import CoxnetSurvivalAnalysis
from threadpoolctl import threadpool_limits

import annlang

SHAPES = ((40, 40), (40, 2000), (100, 200), (100, 20_000), (200, 2000), (500, 2000))  # samples, genes
SIGNALS = ("none", "one gene", "five genes", "falling", "all genes", "module", "module and gene")
RECIPES = {
    "number": "target number level; backend ridge",
    "survival": "target survival time event; backend cox",
    "classes": "labels column class; backend discriminant",
}
NEW = 500
AGES = ("surv_aml/TCGA_LAML", "glioma_grade/Freije", "surv_melanoma/TCGA_SKCM")


def simulate(samples: int, genes: int, signal: str, repeat: int) -> tuple[np.ndarray, pd.DataFrame]:
    """Half of the genes lie in ten modules. The signal explains 70% of `level`, and as much of the other targets."""
    random = np.random.default_rng([repeat, samples, genes, SIGNALS.index(signal)])
    rows = samples + NEW
    values, modules = random.standard_normal((rows, genes), np.float32), random.standard_normal((rows, 10))
    loadings = random.uniform(0.2, 0.7, genes) * (np.arange(genes) < genes / 2)
    values = (values * np.sqrt(1 - loadings**2) + modules[:, np.arange(genes) % 10] * loadings).astype(np.float32)
    some = values[:, random.permutation(genes)[:40]]
    truth = {
        "none": random.normal(size=rows),
        "one gene": some[:, 0],
        "five genes": some[:, :5].sum(axis=1),
        "falling": some @ (1 / np.arange(1, 41)),
        "all genes": values @ random.normal(size=genes),
        "module": modules[:, 0] + modules[:, 1] / 2,
        "module and gene": modules[:, 0] + values[:, -1],
    }[signal]
    truth = 1.5 * truth / truth.std()
    level, died, left = (
        truth + random.normal(size=rows),
        random.exponential(np.exp(-truth)),
        random.exponential(3, rows),
    )
    sheet = {
        "level": level,
        "class": np.where(level > 0, "a", "b"),
        "time": np.minimum(died, left),
        "event": died < left,
    }
    return values, pd.DataFrame(sheet, [f"s{row}" for row in range(rows)]).astype({"event": int})


def score(target: str, answers: np.ndarray, sheet: pd.DataFrame) -> float:
    if target == "number":
        return 1 - np.mean((answers - sheet["level"]) ** 2) / sheet["level"].var()
    if target == "classes":
        return np.mean((answers > 0) == (sheet["class"] == "a"))
    times = sheet["time"].to_numpy()
    earlier, later = np.nonzero((sheet["event"].to_numpy()[:, None] == 1) & (times[:, None] < times))
    return np.mean(np.sign(answers[earlier] - answers[later])) / 2 + 0.5 if len(earlier) else 0.5


def ours(selection: str) -> Callable[..., np.ndarray]:
    def answer(target: str, values: np.ndarray, sheet: pd.DataFrame, new: np.ndarray) -> np.ndarray:
        study = f"validate off; {RECIPES[target]}; {selection} roundrobin 5 x4"
        model = annlang.run(study, pd.DataFrame(values, sheet.index).add_prefix("g"), labels=sheet, jobs=1).model
        found = model.predict(pd.DataFrame(new).add_prefix("g"))
        if target == "classes":
            return (found["vote_a"] - found["vote_b"]).to_numpy()
        return found["value" if target == "number" else "risk"].to_numpy()

    return answer


def lasso(target: str, values: np.ndarray, sheet: pd.DataFrame, new: np.ndarray) -> np.ndarray:
    if target == "survival":
        return new @ _tuned_cox(values, sheet, l1_ratio=1, alpha_min_ratio=0.1)
    return LassoCV(alphas=15, eps=0.05, tol=1e-2, precompute=False).fit(values, _numbers(target, sheet)).predict(new)


def ridge(target: str, values: np.ndarray, sheet: pd.DataFrame, new: np.ndarray) -> np.ndarray:
    penalties = np.geomspace(1e5, 1, 15)
    if target == "survival":
        axes = np.linalg.svd(values, full_matrices=False)[2].T
        return new @ axes @ _tuned_cox(values @ axes, sheet, l1_ratio=1e-6, alphas=penalties[:-3] / len(values))
    return RidgeCV(penalties).fit(values.astype(float), _numbers(target, sheet)).predict(new)


def _numbers(target: str, sheet: pd.DataFrame) -> pd.Series:
    return sheet["level"] if target == "number" else (sheet["class"] == "a") - 0.5


def _tuned_cox(values: np.ndarray, sheet: pd.DataFrame, **options: object) -> np.ndarray:
    outcomes = np.rec.fromarrays([sheet["event"] == 1, sheet["time"]])
    path = CoxnetSurvivalAnalysis(n_alphas=15, tol=1e-4, **options).fit(values, outcomes)
    merits = np.zeros(len(path.alphas_))
    for train, test in KFold(5).split(values):
        inner = CoxnetSurvivalAnalysis(tol=1e-4, **options | {"alphas": path.alphas_}).fit(
            values[train], outcomes[train]
        )
        merits[: len(inner.alphas_)] += [score("survival", r, sheet.iloc[test]) for r in (values[test] @ inner.coef_).T]
    return path.coef_[:, merits.argmax()]


METHODS = {"panel 10": ours("panel 10;"), "all genes": ours(""), "lasso": lasso, "ridge": ridge}


def ages(file: Path) -> dict[str, float]:
    """Each method's R² in 5 folds."""
    table = pd.read_csv(file, sep="\t", index_col=0).T
    known = pd.read_csv(file.with_name("samples.tsv"), sep="\t", index_col=0).loc[table.index, "age"].dropna()
    values, sheet = table.loc[known.index].to_numpy(), known.to_frame("level")
    answers = {name: np.zeros(len(sheet)) for name in METHODS}
    for train, test in KFold(5, shuffle=True, random_state=0).split(values):
        scaled = (values - values[train].mean(axis=0)) / (values[train].std(axis=0) + 1e-9)
        for name, method in METHODS.items():
            answers[name][test] = method("number", scaled[train], sheet.iloc[train], scaled[test])
    return {name: score("number", found, sheet) for name, found in answers.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--targets", nargs="+", choices=RECIPES, default=list(RECIPES))
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--data", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # the lasso warns of paths that it ends early
    rows = []
    with threadpool_limits(1):
        if arguments.data:
            real = {name: ages(arguments.data / "cohorts" / f"{name}.tsv.gz") for name in AGES}
            print(pd.DataFrame(real).T.round(3).to_string(), end="\n\n")
        for (samples, genes), signal, repeat in itertools.product(SHAPES, SIGNALS, range(arguments.repeats)):
            values, sheet = simulate(samples, genes, signal, repeat)
            for target, (name, method) in itertools.product(arguments.targets, METHODS.items()):
                answers = method(target, values[:samples], sheet[:samples], values[samples:])
                rows.append((target, f"{samples} x {genes}", signal, name, score(target, answers, sheet[samples:])))
    table = pd.DataFrame(rows, columns=["target", "shape", "signal", "method", "score"])
    for by in ("signal", "shape"):
        print(table.pivot_table("score", ["target", by], "method", sort=False).round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
