"""Small simulated studies."""

import numpy as np
import pandas as pd


def simulated(samples=40, genes=60, classes=2, effect=2.0, seed=0):
    """Log ratios with three marker genes for each class, and a sheet with the column `class`."""
    random = np.random.default_rng(seed)
    labels = np.arange(samples) % classes
    values = random.normal(size=(samples, genes))
    for label in range(classes):
        values[labels == label, 3 * label : 3 * label + 3] += effect
    ids = pd.Index([f"s{row:03}" for row in range(samples)], name="sample")
    matrix = pd.DataFrame(values.round(3), ids, [f"g{column}" for column in range(genes)])
    return matrix, pd.DataFrame({"class": [chr(ord("A") + label) for label in labels]}, ids)


def followed(samples=120, genes=40, effect=1.0, seed=0):
    """`simulated`, whose log hazard (`level`, with noise) rises with age, and by `effect` with g10."""
    matrix, sheet = simulated(samples, genes, seed=seed)
    random = np.random.default_rng([seed, 1])
    age = random.normal(size=samples)
    level = effect * matrix["g10"].to_numpy() + age
    died, left = random.exponential(5 * np.exp(-level)), random.exponential(15, samples)
    return matrix, sheet.assign(
        time=np.minimum(died, left).round(3),
        event=1 * (died <= left),
        level=(level + random.normal(0, 0.5, samples)).round(3),
        age=(60 + 10 * age).round(1),
        stage=random.choice(["I", "II", "III"], samples),
        batch=random.choice(["first", "second"], samples),
    )


def write_study_files(folder, matrix, sheet):
    matrix.T.rename_axis("gene").to_csv(folder / "values.tsv", sep="\t")
    sheet.to_csv(folder / "samples.csv")
    return folder / "values.tsv", folder / "samples.csv"


def votes(predictions):
    return predictions.set_index("sample").filter(like="vote_")
