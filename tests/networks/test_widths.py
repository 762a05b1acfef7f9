"""The kernels suit the processor's registers, and their width changes no result."""

import os
import subprocess
import sys

import numpy as np
import pytest

from annlang.plugin.kernels import processor
from annlang_networks.arrays import lane_count

PROGRAM = """
import sys
import numpy as np
from annlang.plugin import Training
from annlang_networks import ComponentCommittee, Network, arrays

random = np.random.default_rng(0)
inputs, train = random.normal(size=(45, 37)).astype("f4"), random.random((21, 45)) < 0.8
results = [arrays.lane_count()]
for backend in Network(hidden=5, epochs=8), ComponentCommittee(epochs=8):
    models = backend.fit(Training(inputs, np.arange(45) % 3, 3, train, seed=0))
    results += [models.votes(inputs), models.sensitivity(inputs), models.influence(inputs, train)]
np.savez(sys.argv[1], *results)
"""


def results(file, **settings):
    subprocess.run([sys.executable, "-c", PROGRAM, file], env=os.environ | settings, check=True)
    with np.load(file) as arrays:
        return list(arrays.values())


@pytest.mark.parametrize(("lanes", "without"), [(8, "avx512f"), (4, "avx2")])
def test_narrower_registers_give_the_same_results(lanes, without, tmp_path):
    if lanes >= lane_count():
        pytest.skip("This processor's own registers are no wider.")
    features = [feature for feature in processor()[1].split(",") if feature != f"+{without}" and "512" not in feature]
    narrow = results(tmp_path / "narrow.npz", NUMBA_CPU_FEATURES=",".join([*features, f"-{without}"]))
    own = results(tmp_path / "own.npz")
    assert narrow[0] == lanes
    for theirs, ours in zip(narrow[1:], own[1:], strict=True):
        np.testing.assert_array_equal(theirs, ours)
