"""The backends on Khan's tumours, against the paper's findings."""

import numpy as np
import pandas as pd
import pytest

from annlang.plugin import Training
from annlang_networks import ComponentCommittee, Network
from real_data import real


@pytest.fixture(scope="module")
def khan():
    samples = pd.read_csv(real("sets/khan/samples.tsv"), sep="\t").query("split == 'train'")
    ratios = pd.read_csv(real("sets/khan/expression.tsv.gz"), sep="\t", index_col=0)[samples["sample"]].T
    return ratios, pd.factorize(samples["class"])[0]


def fit(backend, ratios, labels, folds, repeats):
    """The committee, and how many samples the mean vote of the models that held them out gets wrong."""
    random = np.random.default_rng(0)
    places = np.array([np.lexsort((random.random(len(labels)), labels)).argsort() for _ in range(repeats)])
    train = np.concatenate([places % folds != fold for fold in range(folds)])
    inputs = np.ascontiguousarray(ratios, np.float32)
    committee = backend.fit(Training(inputs, labels, 4, train, seed=0))
    votes = (committee.votes(inputs) * ~train[..., None]).sum(axis=0)
    return committee, (votes.argmax(axis=1) != labels).sum()


def test_the_committee_ranks_igf2_first_and_96_genes_make_no_error(khan):
    logs, labels = np.log2(khan[0]), khan[1]
    committee, _ = fit(ComponentCommittee(), logs, labels, 3, 1250)
    ranked = logs.columns[np.argsort(-committee.sensitivity(logs.to_numpy(np.float32)))]
    assert set(map(str, ranked[:2])) == {"296448", "207274"}
    assert fit(ComponentCommittee(), logs.iloc[:, logs.columns.isin(ranked[:96])], labels, 3, 1250)[1] == 0


@pytest.mark.parametrize("scale", [np.log2, lambda ratios: 1e4 * ratios], ids=["logs", "intensities"])
def test_networks_on_all_genes_do_not_saturate(khan, scale):
    assert fit(Network(), scale(khan[0]), khan[1], 10, 2)[1] <= 3
