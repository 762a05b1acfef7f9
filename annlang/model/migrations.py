"""The index of an older model.annlang, as today's format has it. tests/model holds models of every format."""

from collections.abc import Callable
from typing import Any

import numpy as np

FORMAT = 2
Index = dict[str, Any]


def migrated(index: Index, array: Callable[[str], np.ndarray]) -> Index:
    return _from_1(index) if index["format"] == 1 else index


def _from_1(index: Index) -> Index:
    return index | {
        "target": "classes",
        "follow_up": index["survival"],
        "covariates": {},
        "rule": {"fitted": "ClassRule", "fields": {"limits": index["limits"]}},
        "scaling": {"fitted": "CovariateScaling", "fields": {}},
        **dict.fromkeys(["match", "batches", "alignment", "aligned_genes", "transform"]),
    }
