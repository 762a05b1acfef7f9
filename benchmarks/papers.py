"""The table of docs/papers.md: each published figure beside ours, as the median and range over ten seeds.

The data are those of Khan et al. (2001) and Alizadeh et al. (2000), as annlang's datasets give them.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import annlang

STUDIES = Path(__file__).resolve().parents[1] / "studies"
Measure = Callable[[annlang.Results], float | bool]


def errors(stage: int, kind: str) -> Measure:
    return lambda results: results.summary["stages"][stage][kind] * results.summary["samples"]


def genes(stage: int) -> Measure:
    return lambda results: results.summary["stages"][stage]["genes"]


def holdout(figure: str) -> Measure:
    return lambda results: results.summary["holdout"][figure]


def chosen(stage: int, position: int) -> Measure:
    return lambda results: results.summary["stages"][stage]["selections"][position]["genes"]


def added(figure: str) -> Measure:
    return lambda results: 100 * results.summary["added_value"][figure]


def single_wrong_votes(results: annlang.Results) -> float:
    figures = results.summary["holdout"]
    return figures["single_model_error"] * figures["samples"] * results.summary["stages"][-1]["models"]


PROGNOSIS: list[tuple[str, str, Measure]] = [
    ("All genes: apparent errors of 40", "9", errors(0, "apparent_error")),
    ("Panel size", "34", genes(-1)),
    ("Gene 18593 (GENE3895X) is in the panel", "yes", lambda results: "GENE3895X" in set(results.panel["gene"])),
    ("Panel: apparent errors of 40", "0 to 1", errors(-1, "apparent_error")),
    ("**Panel: errors of 40**", "", errors(-1, "error")),
]
FIGURES: dict[str, list[tuple[str, str, Measure]]] = {
    "khan-diagnosis": [
        ("Genes that the ladder picks", "96", genes(-1)),
        ("The two IGF2 clones lead the ranking", "", lambda results: leaders(results) == {"296448", "207274"}),
        ("Apparent errors of 63", "0", errors(-1, "apparent_error")),
        ("**Errors of 63**", "", errors(-1, "error")),
        ("**Test tumours wrong, of 20**", "0", holdout("errors")),
        ("**Test tumours undiagnosed**", "2", holdout("undiagnosed")),
        ("**TEST-20 is undiagnosed**", "yes", lambda results: "TEST-20" in undiagnosed(results)),
        ("**Outsiders rejected, of 5**", "5", holdout("outsiders_rejected")),
    ],
    "oneill-prognosis": PROGNOSIS,
    "oneill-prognosis-follow-up": [
        ("Apparent errors of 20", "0", errors(-1, "apparent_error")),
        ("**Follow-up: single networks' wrong votes, of 400**", "5", single_wrong_votes),
        ("**Follow-up: the poll's errors of 20**", "0", holdout("poll_errors")),
    ],
    "lymphoma-survival": [
        ("**Concordance of `ipi` alone, %**", "", added("covariates_alone")),
        ("**With 10 genes, %**", "", added("with_genes")),
        ("**The genes add something (p at most 0.05)**", "yes", lambda results: added("p")(results) <= 5),
    ],
    "oneill-diagnosis": [
        ("All genes: apparent errors of 96", "6", errors(0, "apparent_error")),
        ("Genes in the broad set", "292", genes(1)),
        ("Broad set: apparent errors", "3", errors(1, "apparent_error")),
        ("Odd half: apparent errors", "3", errors(2, "apparent_error")),
        ("Even half: apparent errors", "1", errors(3, "apparent_error")),
        ("Genes from the even half", "11", chosen(4, 0)),
        ("Genes from the whole broad set", "8", chosen(5, 0)),
        ("Genes in their union", "19", genes(-1)),
        ("Union: apparent errors of 96", "2", errors(-1, "apparent_error")),
        ("**Union: errors of 96**", "", errors(-1, "error")),
    ],
    "oneill-diagnosis-follow-up": [
        ("Apparent errors of 46", "3", errors(-1, "apparent_error")),
        ("**Follow-up: the poll's errors of 50**", "1", holdout("poll_errors")),
    ],
}


def leaders(results: annlang.Results) -> set[str]:
    return set(results.panel.nsmallest(2, "selection_rank")["gene"])


def undiagnosed(results: annlang.Results) -> set[str]:
    return set(results.predictions.query("not diagnosed")["sample"])


def shuffled_prognosis(seed: int) -> annlang.Results:
    data = annlang.read("alizadeh")
    outcome = pd.Series(data.sample_annotations["outcome"], data.samples, name="shuffled").loc[lambda s: s != ""]
    outcome[:] = np.random.default_rng(seed).permutation(outcome.to_numpy())
    return annlang.run(STUDIES / "oneill-prognosis.study", labels=outcome, column="shuffled", seed=seed)


def show(heading: str, runs: list[annlang.Results], figures: list[tuple[str, str, Measure]]) -> None:
    print(f"\n| {heading} | Paper | annlang |\n|---|---|---|")
    for name, published, measure in figures:
        values = [measure(results) for results in runs]
        if isinstance(values[0], bool):
            ours = f"{sum(values)} of {len(values)} seeds"
        else:
            low, middle, high = (f"{round(value, 1):,g}" for value in np.percentile(values, [0, 50, 100]))
            ours = middle if low == high else f"{middle} ({low} to {high})"
        print(f"| {name} | {published} | {ours} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds = range(1, parser.parse_args().seeds + 1)
    for name, figures in FIGURES.items():
        show(f"`{name}.study`", [annlang.run(STUDIES / f"{name}.study", seed=seed) for seed in seeds], figures)
    control = [(name, "", measure) for name, _, measure in PROGNOSIS]
    show("Prognosis with shuffled labels", [shuffled_prognosis(seed) for seed in seeds], control)


if __name__ == "__main__":
    main()
