"""On data with no signal: how often `permute` gives p <= 0.05, and how often the interval covers the true 50%."""

import argparse

import numpy as np
import pandas as pd

import annlang

STUDY = "validate 5; permute 39; ftest keep 10; backend committee epochs 30; roundrobin 3"
SAMPLES, GENES, COPIES = 48, 200, 3


def noise(seed: int, grouped: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    random = np.random.default_rng(seed)
    patients = np.arange(SAMPLES) // (COPIES if grouped else 1)
    values = random.normal(size=(SAMPLES, GENES))[patients] + random.normal(0, 0.3, (SAMPLES, GENES))
    ids = [f"s{row}" for row in range(SAMPLES)]
    sheet = pd.DataFrame({"class": np.where(patients % 2, "A", "B"), "patient": patients}, ids)
    return pd.DataFrame(values, ids, [f"g{column}" for column in range(GENES)]), sheet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=200)
    count = parser.parse_args().sets
    print(
        "| Noise | Data sets | p <= 0.05 | Interval covers 50% | Mean error | Mean apparent error |\n"
        + "|---" * 6
        + "|"
    )
    for name, grouped in [("Independent samples", False), (f"{COPIES} replicates of each patient, `group`", True)]:
        rows = []
        for seed in range(count):
            values, sheet = noise(seed, grouped)
            study = f"{STUDY}; group patient" if grouped else STUDY
            summary = annlang.run(study, values, labels=sheet, column="class", seed=seed, jobs=1).summary
            stage = summary["stages"][-1]
            low, high = stage["interval"]
            rows.append(
                [summary["permutation"]["p"] <= 0.05, low <= 0.5 <= high, stage["error"], stage["apparent_error"]]
            )
        print(f"| {name} | {count} |", " | ".join(f"{share:.1%}" for share in np.mean(rows, axis=0)), "|", flush=True)


if __name__ == "__main__":
    main()
