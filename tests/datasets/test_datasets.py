from collections import Counter

import numpy as np
import pandas as pd
import pytest

from annlang_datasets import Alizadeh, Khan
from real_data import real

pytestmark = pytest.mark.filterwarnings("error")


def table(relative):
    return pd.read_csv(real(f"sets/{relative}"), sep="\t", index_col=0, dtype=str, keep_default_na=False)


def values(name):
    return pd.read_csv(real(f"sets/{name}/expression.tsv.gz"), sep="\t", index_col=0).T


def test_khan_has_the_samples_of_the_paper():
    khan = Khan().load()
    assert khan.matrix.shape == (88, 2308)
    assert len(set(khan.genes)) == 2308
    pairs = zip(khan.sample_annotations["class"], khan.sample_annotations["split"], strict=True)
    assert Counter(label for label, split in pairs if split == "train") == {"EWS": 23, "RMS": 20, "NB": 12, "BL": 8}
    assert "insulin-like growth factor 2" in khan.gene_annotations["description"][khan.genes.index("296448")]


def test_khan_is_the_log2_of_the_original_supplement():
    khan, original = Khan().load(), values("khan")
    assert (khan.samples, khan.genes) == (tuple(original.index), tuple(original.columns))
    np.testing.assert_allclose(khan.matrix, np.log2(original), atol=1e-4)
    for column in ("class", "split"):
        assert khan.sample_annotations[column] == tuple(table("khan/samples.tsv")[column])


def test_alizadeh_is_joined_rightly(monkeypatch):
    monkeypatch.setenv("ANNLANG_DATA", str(real("downloads")))
    alizadeh, original = Alizadeh().load(), values("alizadeh")
    assert (alizadeh.samples, alizadeh.genes) == (tuple(original.index), tuple(original.columns))
    np.testing.assert_allclose(alizadeh.matrix, original, atol=1e-6)
    ours = pd.DataFrame(alizadeh.sample_annotations, index=alizadeh.samples)
    for column in ("class", "patient", "time", "event", "ipi"):
        assert list(ours[column]) == list(table("alizadeh/samples.tsv")[column])

    followed = table("alizadeh_survival/samples.tsv")
    assert ours["outcome"][ours["outcome"] != ""].to_dict() == followed["class"].to_dict()
    assert list(ours["subtype"][followed.index]) == list(followed["subtype"])
    rows = [alizadeh.samples.index(sample) for sample in followed.index]
    np.testing.assert_allclose(alizadeh.matrix[rows], values("alizadeh_survival"), atol=1e-6)
