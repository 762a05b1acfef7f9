import numpy as np
import pytest

import annlang
from annlang.plugin import Dataset
from annlang.samples import assemble


@pytest.fixture
def roster():
    """The roster of a study, for samples with random genes and these columns."""

    def assembled(study, **columns):
        columns = {name: tuple(map(str, cells)) for name, cells in columns.items()}
        count = len(next(iter(columns.values())))
        matrix = np.random.default_rng(0).normal(size=(count, 5))
        dataset = Dataset(matrix, tuple(f"s{row}" for row in range(count)), tuple("abcde"), columns)
        return assemble(annlang.plan(f"{study}; panel 2; roundrobin 3"), dataset)

    return assembled
