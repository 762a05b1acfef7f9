"""The next laboratory: each cohort of a family is left out in turn, for `align` and its peers, at 20 genes.

python benchmarks/cohorts DATA_FOLDER [--families NAME ...] [--backend "discriminant balance"]

DATA_FOLDER has a folder for each family: COHORT.tsv.gz with genes in rows, and samples.tsv with the columns sample,
cohort and class. families.py names the public sources. A figure is a balanced error in per cent, averaged over a
family's cohorts and then over families.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from families import TUNED, UNTUNED, Cohort, balanced_error, load, trials
from peers import GENES, PEERS, logged
from threadpoolctl import threadpool_limits

import annlang

INSIDE = "Cross-validation inside the new cohort"
NOISE_RUNS = 20


def run(study: str, cohorts: list[Cohort]) -> annlang.Results:
    values = pd.concat([cohort.values for cohort in cohorts])
    sheets = [pd.DataFrame({"class": cohort.labels, "cohort": cohort.name}, cohort.values.index) for cohort in cohorts]
    return annlang.run(study, values, labels=pd.concat(sheets), column="class", jobs=1)


def outer_error(results: annlang.Results) -> float:
    return balanced_error(results.predictions["truth"].to_numpy(str), results.predictions["predicted"].to_numpy(str))


def errors(labels: np.ndarray, call: Callable[[np.ndarray], np.ndarray], lone: bool = True) -> dict[str, float]:
    """For each way of sending a cohort. `call` is given the rows that are sent together."""
    return {
        way: np.mean([balanced_error(labels[np.hstack(sets)], np.hstack(list(map(call, sets)))) for sets in some])
        for way, some in trials(labels).items()
        if lone or way != "1"
    }


def compare(training: list[Cohort], new: Cohort, recipe: str) -> Iterator[dict]:
    model = run(f"validate off; align; {recipe}", training).model
    measured = new.values[list(model.genes)]
    assert measured.shape[1] == GENES
    found = errors(new.labels, lambda rows: model.predict(measured.iloc[rows])["predicted"].to_numpy(str))
    yield {"method": "annlang", **found}

    logs, labels = logged(new), np.hstack([cohort.labels for cohort in training])
    for name, (learn, lone) in PEERS.items():
        call = learn([logged(cohort) for cohort in training], labels)
        yield {"method": name, **errors(new.labels, lambda rows, call=call: call(logs[rows]), lone)}
    inside = Cohort(new.name, pd.DataFrame(logs, new.values.index, new.values.columns), new.labels)
    yield {"method": INSIDE, "whole": outer_error(run(f"validate 10 x2; {recipe}", [inside]))}


def noise(seed: int) -> list[Cohort]:
    """Six batches that differ in every gene's level, with 10 to 90% of one class. No gene knows the classes."""
    random = np.random.default_rng(seed)
    cohorts = []
    for batch, count in enumerate((2, 18, 4, 16, 2, 18)):
        values = pd.DataFrame(random.normal(random.normal(8, 2, 1000), 1, (20, 1000))).add_prefix("g")
        labels = np.where(np.arange(20) < count, "a", "b")
        cohorts.append(Cohort(f"batch{batch}", values.add_prefix(f"s{batch}_", axis=0), labels))
    return cohorts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--families", nargs="+", default=TUNED + UNTUNED)
    parser.add_argument("--backend", default="discriminant")
    options = parser.parse_args()
    recipe = f"panel {GENES}; backend {options.backend} balance; roundrobin 5 x4"

    rows = []
    for family in options.families:
        print(family, file=sys.stderr)
        cohorts = load(options.folder / family)
        for new in cohorts:
            training = [cohort for cohort in cohorts if cohort is not new]
            rows += [{"family": family, **row} for row in compare(training, new, recipe)]
        predictions = run(f"validate by cohort; align; {recipe}", cohorts).predictions.set_index("sample")["predicted"]
        outer = [balanced_error(cohort.labels, predictions[cohort.values.index].to_numpy(str)) for cohort in cohorts]
        rows.append({"family": family, "method": "annlang, `validate by cohort`", "whole": np.mean(outer)})

    table = pd.DataFrame(rows).groupby(["family", "method"], sort=False).mean()
    tuned = table.index.get_level_values("family").isin(TUNED)
    print(table.round(1).to_string(na_rep=""))
    for title, part in ("All families", table), ("Used in tuning", table[tuned]), ("Not used", table[~tuned]):
        if len(part):
            print(f"\n{title}\n{part.groupby('method', sort=False).mean().round(1).to_string(na_rep='')}")

    print(f"\nNoise genes, with classes spread unevenly over batches ({NOISE_RUNS} data sets; chance is 50)")
    for folds in "validate 5", "validate by cohort":
        found = [outer_error(run(f"{folds}; align; {recipe}", noise(seed))) for seed in range(NOISE_RUNS)]
        print(f"{folds}: {np.mean(found):.1f} ± {np.std(found, ddof=1) / NOISE_RUNS**0.5:.1f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
