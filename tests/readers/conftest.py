import warnings
from dataclasses import fields
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from annlang.plugin import Mistake, ReadOptions
from annlang.reading import open_data
from annlang_readers import annlang_readers


@pytest.fixture
def readers():
    return annlang_readers()


@pytest.fixture
def read(tmp_path, readers):
    """Load text or bytes as the content of a file, and anything else as it is. A warning fails the test."""

    def saved(content, name):
        if not isinstance(content, str | bytes):
            return content
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def load(data, labels=None, *, name="data.txt", **more):
        options = ReadOptions(
            **{field.name: more.pop(field.name) for field in fields(ReadOptions) if field.name in more}
        )
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            return open_data(
                saved(data, name), SimpleNamespace(readers=readers), options, labels=saved(labels, "sheet.txt"), **more
            )

    return load


@pytest.fixture
def refusal(read):
    """The text of the Mistake that loading raises."""

    def message(*arguments, **options):
        with pytest.raises(Mistake) as raised:
            read(*arguments, **options)
        assert raised.value.hint
        return str(raised.value)

    return message


@pytest.fixture
def genes():
    """Twelve genes in rows and six samples, with one missing value."""
    values = np.random.default_rng(0).lognormal(6, 1.5, (12, 6)).round(2)
    values[2, 3] = np.nan
    names = ["TP53", "CD4", "IL6", "KRT5", "MKI67", "FOXA1", "GATA3", "PGR", "CDH1", "VIM", "SOX2", "NAT2"]
    return pd.DataFrame(values, pd.Index(names, name="gene"), ["P01", "P02", "P07", "P11", "P03", "P04"])


@pytest.fixture
def holds():
    """Assert that a dataset has just the values and ids of a frame with genes in rows."""

    def check(dataset, frame):
        assert dataset.genes == tuple(map(str, frame.index))
        assert dataset.samples == tuple(map(str, frame.columns))
        np.testing.assert_allclose(dataset.matrix, frame.to_numpy(float).T, rtol=1e-14)

    return check
