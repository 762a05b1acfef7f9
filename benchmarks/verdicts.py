"""Whether default answers can be trusted: how much they hang on the seed, how a list chooses, and who gets the credit.

It uses the public interface alone, so that it can be run on an earlier release too.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import annlang

RECIPE = "backend discriminant; roundrobin 3"
SIZES = (2, 5, 10, 20, 40)
SIGNALS = ((2, 1.2), (5, 0.9), (10, 0.7), (20, 0.6), (50, 0.5), (200, 0.4))  # real genes, and the effect of each
TARGETS = {
    "classes": f"labels column class; panel 5; {RECIPE}",
    "survival": "target survival time event; panel 5; roundrobin 3",
    "number": "target number level; panel 5; roundrobin 3",
}


def frame(values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        values, [f"s{row:05}" for row in range(len(values))], [f"g{gene}" for gene in range(values.shape[1])]
    )


def two_classes(count: int, real: int, effect: float, random: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    labels, values = np.arange(count) % 2, random.normal(size=(count, 1000))
    values[:, :real] += effect * labels[:, None]
    matrix = frame(values)
    return matrix, pd.DataFrame({"class": np.where(labels, "B", "A")}, matrix.index)


def seeds(runs: int, random: np.random.Generator, folder: Path | None) -> None:
    """The error's standard deviation over seeds, with one loop and by default."""
    sets = {f"{count} simulated": two_classes(count, 10, 0.7, random) for count in (40, 70, 100)}
    for name in ("alon", "pomeroy_outcome", "vantveer") if folder else ():
        data = annlang.read(next((folder / name).glob("expression*")), labels=folder / name / "samples.tsv")
        sheet = pd.DataFrame({"class": data.sample_annotations["class"]}, list(data.samples))
        sets[name] = frame(data.matrix).set_axis(sheet.index), sheet
    for name, (matrix, sheet) in sets.items():
        once, default = (
            np.std(
                [
                    annlang.run(f"{loop} panel 10; {RECIPE}", matrix, labels=sheet, seed=seed, jobs=1).error
                    for seed in range(runs)
                ],
                ddof=1,
            )
            for loop in ("validate 10;", "")
        )
        print(
            f"{name}: {100 * once:.2f} points with one loop, {100 * default:.2f} by default ({default / once:.0%})",
            flush=True,
        )


def lists(runs: int, random: np.random.Generator) -> None:
    """The final model's error on fresh samples, with the list and with the best of its sizes."""
    losses, listed = [], ", ".join(map(str, SIZES))
    for real, effect in SIGNALS:
        (fresh, truth), errors, sizes = two_classes(2000, real, effect, random), [], []
        for seed in range(runs):
            matrix, sheet = two_classes(100, real, effect, random)
            studies = (f"validate off; panel {size}; {RECIPE}" for size in (*SIZES, listed))
            models = [annlang.run(study, matrix, labels=sheet, seed=seed, jobs=1).model for study in studies]
            errors.append(
                [np.mean(one.predict(fresh[list(one.genes)])["predicted"] != truth["class"].values) for one in models]
            )
            sizes.append(len(models[-1].genes))
        *fixed, chosen = 100 * np.mean(errors, axis=0)
        losses.append(chosen - min(fixed))
        best = f"{SIZES[np.argmin(fixed)]} genes {min(fixed):.1f}%"
        print(f"{real} real genes: list {chosen:.1f}% with {np.mean(sizes):.0f} genes; {best}", flush=True)
    print(f"The list loses {np.mean(losses):.2f} points on average.")


def covariate(shape: str, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Its values, and its effect, which has a standard deviation of 1."""
    normal = random.normal(size=count)
    if shape == "coded":
        codes = random.integers(4, size=count)
        return codes + 1, np.array([0.45, -1.34, 1.34, -0.45])[codes]
    if shape == "skewed":
        return np.exp(1.5 * normal), normal
    return 60 + 10 * normal, (normal**2 - 1) / np.sqrt(2) if shape == "U-shaped" else normal


def credited(target: str, shape: str, planted: float, seed: int, random: np.random.Generator) -> bool:
    """Ten genes echo the covariate's effect; three others have an effect of their own, if `planted`."""
    (given, effect), values = covariate(shape, 150, random), random.normal(size=(150, 200))
    values[:, :10] += 1.5 * effect[:, None]
    level, matrix = effect + planted * values[:, 10:13].sum(axis=1), frame(values)
    ends, losses = random.exponential(np.exp(-level)), random.exponential(3, 150)
    columns = {
        "classes": {"class": np.where(1.5 * level + random.logistic(size=150) > 0, "B", "A")},
        "survival": {"time": np.minimum(ends, losses), "event": 1 * (ends < losses)},
        "number": {"level": level + random.normal(0, 1.2, 150)},
    }
    sheet = pd.DataFrame(columns[target] | {"given": given}, matrix.index)
    results = annlang.run(f"covariates given; {TARGETS[target]}", matrix, labels=sheet, seed=seed, jobs=1)
    return results.summary["added_value"]["p"] <= 0.05


def echoes(runs: int, random: np.random.Generator) -> None:
    """How often added value is shown."""
    cases = [(shape, 0.0) for shape in ("linear", "U-shaped", "skewed", "coded")] + [("linear", 0.5)]
    for target in TARGETS:
        for shape, planted in cases:
            count = sum(credited(target, shape, planted, seed, random) for seed in range(runs))
            print(f"{target}, {shape}, {'planted genes' if planted else 'echoes alone'}: {count} of {runs}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=["seeds", "lists", "echoes"])
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sets", type=Path, help="a folder of public studies, for `seeds`")
    options = parser.parse_args()
    random = np.random.default_rng(options.seed)
    if options.trial == "seeds":
        seeds(options.runs, random, options.sets)
    else:
        (lists if options.trial == "lists" else echoes)(options.runs, random)


if __name__ == "__main__":
    main()
