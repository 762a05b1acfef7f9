"""How far several cohorts agree on each gene."""

import numpy as np

from annlang.plugin import Floats, Indices


def agreement(values: Floats, labels: Indices, cohorts: Indices) -> Floats:
    """From 0 to 1 for each gene: the share of its class differences that is the same in every cohort."""
    cells, cell_of, sizes = np.unique(
        np.column_stack([labels, cohorts]), axis=0, return_inverse=True, return_counts=True
    )
    by_cell = ((cell_of.ravel() == np.arange(len(cells))[:, None]) / sizes[:, None]).astype(np.float32) @ values
    same_class = (cells[:, :1] == cells[:, 0]) * sizes
    by_class = (same_class / same_class.sum(axis=1, keepdims=True)) @ by_cell
    mean = sizes @ by_cell / sizes.sum()
    return (sizes @ np.square(by_class - mean) + 1e-6) / (sizes @ np.square(by_cell - mean) + 1e-6)
