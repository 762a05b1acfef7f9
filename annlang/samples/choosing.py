import numpy as np

from annlang.plugin import Dataset
from annlang.reading.columns import column_values, spelling

__all__ = ["cells", "spelling"]


def cells(dataset: Dataset, column: str) -> np.ndarray:
    return np.array(column_values(dataset, column), dtype=object)
