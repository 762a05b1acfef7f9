"""On data with no signal: how often `permute` gives p <= 0.05, and how often the interval covers the true 50%."""

import argparse

import numpy as np
import pandas as pd

import annlang

STUDY = "validate 5; permute 39; ftest keep 10; backend committee epochs 30; roundrobin 3"
GENES = 200
DESIGNS = [(48, 1), (48, 2), (16, 3)]  # patients, and samples of each


def noise(seed: int, count: int, copies: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    random = np.random.default_rng(seed)
    patients = np.arange(count * copies) // copies
    values = random.normal(size=(count, GENES))[patients] + random.normal(0, 0.3, (len(patients), GENES))
    ids = [f"s{row}" for row in range(len(patients))]
    sheet = pd.DataFrame({"class": np.where(patients % 2, "A", "B"), "patient": patients}, ids)
    return pd.DataFrame(values, ids, [f"g{column}" for column in range(GENES)]), sheet


def log_rank(seed: int) -> float:
    values, _ = noise(seed, 80, 1)
    sheet = pd.DataFrame({"time": np.random.default_rng([seed, 1]).exponential(size=80), "event": 1}, values.index)
    study = STUDY.replace("permute 39", "survival time event horizon 0.7")
    test = annlang.run(study, values, labels=sheet, seed=seed, jobs=1).summary["survival"]["log_rank"]
    return test["p"] if test else 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=200)
    count = parser.parse_args().sets
    print(
        "| Noise | Data sets | p <= 0.05 | Interval covers 50% | Mean error | Mean apparent error |\n"
        + "|---" * 6
        + "|"
    )
    for patients, copies in DESIGNS:
        name = f"{patients} patients" + (f" with {copies} replicates each, `group`" if copies > 1 else "")
        rows = []
        for seed in range(count):
            values, sheet = noise(seed, patients, copies)
            study = f"{STUDY}; group patient" if copies > 1 else STUDY
            summary = annlang.run(study, values, labels=sheet, column="class", seed=seed, jobs=1).summary
            stage = summary["stages"][-1]
            low, high = stage["interval"]
            rows.append(
                [summary["permutation"]["p"] <= 0.05, low <= 0.5 <= high, stage["error"], stage["apparent_error"]]
            )
        print(f"| {name} | {count} |", " | ".join(f"{share:.1%}" for share in np.mean(rows, axis=0)), "|", flush=True)
    print(
        f"\nLog-rank p <= 0.05 with random follow-up: {np.mean([log_rank(seed) <= 0.05 for seed in range(count)]):.1%}"
    )


if __name__ == "__main__":
    main()
