"""How far several cohorts agree on each gene."""

import numpy as np

from annlang.plugin import Floats, Indices


def agreement(values: Floats, labels: Indices, cohorts: Indices) -> Floats:
    """From 0 to 1 for each gene: the share of its class differences that is the same in every cohort."""
    mean = values.mean(axis=0)
    shared, total = np.full((2, len(mean)), 1e-6)
    for label in np.unique(labels):
        members = labels == label
        sums = np.zeros(len(mean))
        for cohort in np.unique(cohorts[members]):
            cell = values[members & (cohorts == cohort)]
            offsets = cell.mean(axis=0) - mean
            sums += len(cell) * offsets
            total += len(cell) * np.square(offsets)
        shared += np.square(sums) / members.sum()
    return shared / total
