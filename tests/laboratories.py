"""Simulated laboratories that measure the same disease differently."""

import numpy as np
import pandas as pd

import annlang

RECIPE = "align; panel 12; backend discriminant; roundrobin 3"


class World:
    """The first 20 genes differ with the outcome. Each laboratory shifts every gene, and each sample has its depth."""

    def __init__(self, classes=2, effect=0.7, genes=120, seed=0):
        self.random, self.count = np.random.default_rng(seed), 0
        self.levels = self.random.normal(9, 1.5, genes)
        self.effects = np.zeros((classes, genes))
        signs = [self.random.permutation(np.resize([1, -1], classes)) for _ in range(20)]
        self.effects[:, :20] = effect * np.transpose(signs)

    def laboratory(self, stray=0.7):
        return self.levels + self.random.normal(0, stray, len(self.levels))

    def cohort(self, *counts, levels=None, stray=0.7):
        """Log values and their sheet, in which the first class is called `a`."""
        labels = np.repeat(np.arange(len(counts)), counts)
        logs = (self.laboratory(stray) if levels is None else levels) + self.effects[labels]
        logs = logs + self.random.normal(size=logs.shape) + self.random.normal(0, 0.5, (len(labels), 1))
        self.count += 1
        ids = pd.Index([f"c{self.count}_{row:03}" for row in range(len(labels))], name="sample")
        score = (labels > 0) + self.random.normal(0, 0.2, len(labels))
        sheet = {"class": np.array(list("abcdef"))[labels], "cohort": f"c{self.count}", "age": 50 + 20 * score}
        sheet |= {"time": self.random.exponential(np.exp(-2 * score)), "event": self.random.random(len(labels)) < 0.9}
        return pd.DataFrame(logs, ids).add_prefix("g"), pd.DataFrame(sheet, ids)


def run(study, *cohorts, **options):
    values, sheet = map(pd.concat, zip(*cohorts, strict=True))
    column = None if "target" in study else "class"
    return annlang.run(study, values, labels=sheet, column=column, jobs=1, **options)


def right(table, sheet):
    """The share of samples that were given the right call."""
    return np.mean(table["diagnosed"] & (table["predicted"] == sheet["class"][table["sample"]].to_numpy()))
