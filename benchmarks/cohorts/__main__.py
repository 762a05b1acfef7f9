"""The next laboratory: annlang and its peers on cohorts that they never saw, given the panel's genes alone.

python benchmarks/cohorts DATA_FOLDER [--groups cohorts targeted further] [--genes 5 10 20] [--no-peers]

DATA_FOLDER has a folder for each group, and in it one for each family: COHORT.tsv.gz with genes in rows, and
samples.tsv with the columns sample, cohort and class. families.py names the public sources. A figure is a balanced
error in per cent, averaged over a family's cohorts and then over families. A withheld or refused sample counts as
wrong. The constants of `align` and `adapt` were set on the group `cohorts` alone.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from families import GROUPS, Cohort, balanced_error, known_draws, load, transfers
from peers import PEERS
from threadpoolctl import threadpool_limits

import annlang

KNOWN = (1, 3, 5, 10)  # samples of each class
DRAWS = NOISE_RUNS = 20


def run(study: str, cohorts: list[Cohort]) -> annlang.Results:
    values = pd.concat([cohort.logs for cohort in cohorts])
    sheets = [pd.DataFrame({"class": cohort.labels, "cohort": cohort.name}, cohort.values.index) for cohort in cohorts]
    dataset = annlang.read(values, labels=pd.concat(sheets), column="class", values="log", rows="samples")
    return annlang.run(study, dataset, column="class", jobs=1)


def calls_of(model: Callable[[], annlang.Model], values: pd.DataFrame, scale: str) -> np.ndarray:
    try:
        table = model().predict(values, values=scale, rows="samples")
    except annlang.Mistake:
        return np.full(len(values), "")
    return table["predicted"].where(table["diagnosed"], "").to_numpy(str)


def annlang_errors(model: annlang.Model, new: Cohort) -> dict[str, float]:
    measured = new.values[list(model.genes)]
    sheet = pd.DataFrame({"class": new.labels}, measured.index)

    def error(known: np.ndarray | None, scored: np.ndarray, labelled: bool = True) -> float:
        def adapted() -> annlang.Model:
            if known is None:
                return model
            return model.adapt(measured.iloc[known], sheet.iloc[known] if labelled else None, new.scale, rows="samples")

        return balanced_error(new.labels[scored], calls_of(adapted, measured.iloc[scored], new.scale))

    everyone = np.arange(len(measured))
    controls = [(known[new.labels[known] == model.classes[0]], rest) for known, rest in known_draws(new, 5, DRAWS)]
    return {
        "one at a time": error(None, everyone),
        **{f"{each} known": np.mean([error(*draw) for draw in known_draws(new, each, DRAWS)]) for each in KNOWN},
        "5 controls": np.mean([error(*draw) for draw in controls]),
        "whole cohort": error(everyone, everyone, labelled=False),
    }


def failures(model: annlang.Model, new: Cohort) -> Iterator[tuple[str, float]]:
    """Ways to go wrong that a mean error hides, each with its share in per cent."""
    measured = new.values[list(model.genes)]

    def as_typical(values: pd.DataFrame) -> np.ndarray:
        return calls_of(lambda: model.adapt(values, None, new.scale, rows="samples"), values, new.scale)

    unadapted = calls_of(lambda: model, measured, new.scale)
    yield "cohorts with one call for all, unadapted", 100 * (len(set(unadapted)) == 1)
    yield "samples withheld, unadapted", 100 * np.mean(unadapted == "")
    yield "whole cohorts refused as typical", 100 * np.all(as_typical(measured) == "")
    for name in np.unique(new.labels):
        calls = as_typical(measured[new.labels == name])
        yield "files of one class refused as typical", 100 * np.all(calls == "")
        if np.any(calls != ""):
            yield "wrong calls in those that were not", 100 * np.mean(calls != name)


def peers_errors(training: list[Cohort], new: Cohort, genes: int) -> Iterator[dict]:
    """A gap is filled with the gene's mean in its whole cohort, which flatters the peers a little."""
    *known, logs = (one.logs.fillna(one.logs.mean()).fillna(0).to_numpy(float) for one in (*training, new))
    for name, (learn, way) in PEERS.items():
        call = learn(known, np.hstack([cohort.labels for cohort in training]), genes)
        yield {"method": name, way: balanced_error(new.labels, call(logs))}


def noise(seed: int) -> list[Cohort]:
    """Six batches that differ in every gene's level, with 10 to 90% of one class. No gene knows the classes."""
    random = np.random.default_rng(seed)
    cohorts = []
    for batch, count in enumerate((2, 18, 4, 16, 2, 18)):
        values = pd.DataFrame(random.normal(random.normal(8, 2, 1000), 1, (20, 1000))).add_prefix("g")
        values, labels = values.add_prefix(f"s{batch}_", axis=0), np.where(np.arange(20) < count, "a", "b")
        cohorts.append(Cohort(f"batch{batch}", values, "log", labels, values.index.to_numpy()))
    return cohorts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--genes", nargs="+", type=int, default=[5, 10, 20])
    parser.add_argument("--backend", default="discriminant")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()

    def recipe(genes: int) -> str:
        return f"align; panel {genes}; backend {options.backend}; roundrobin 5 x4"

    rows, faults = [], []
    for group in options.groups:
        for family, targeted in GROUPS[group].items():
            print(family, file=sys.stderr)
            for training, new in transfers(load(options.folder / group / family), targeted):
                for genes in options.genes:
                    model = run(f"validate off; {recipe(genes)}", training).model
                    found = [{"method": "annlang", **annlang_errors(model, new)}]
                    found += [] if options.no_peers else peers_errors(training, new, genes)
                    rows += [{"group": group, "genes": genes, "family": family, **row} for row in found]
                    faults += [(group, genes, *fault) for fault in failures(model, new)]
    table = pd.DataFrame(rows).groupby(["group", "genes", "family", "method"], sort=False).mean()
    means = table.groupby(["group", "genes", "method"], sort=False).mean()
    print(table.round(1).to_string(na_rep=""), means.round(1).to_string(na_rep=""), sep="\n\nMeans over families\n")
    shares = pd.DataFrame(faults, columns=["group", "genes", "what", "share"]).groupby(["group", "genes", "what"])
    print("", shares["share"].agg(["mean", "count"]).round(1).to_string(), sep="\n")

    print(f"\nNoise genes, with classes spread unevenly over batches ({NOISE_RUNS} data sets; chance is 50)")
    for folds in "validate 5", "validate by cohort":
        tables = [run(f"{folds}; {recipe(20)}", noise(seed)).predictions for seed in range(NOISE_RUNS)]
        found = [balanced_error(one["truth"].to_numpy(str), one["predicted"].to_numpy(str)) for one in tables]
        print(f"{folds}: {np.mean(found):.1f} ± {np.std(found, ddof=1) / NOISE_RUNS**0.5:.1f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
