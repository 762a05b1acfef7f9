import numpy as np
import pytest

import annlang
from annlang.api import Watcher
from synthetic import simulated

STUDY = "validate 3; permute 19; ftest keep 4; backend centroid; roundrobin 2"


def test_a_real_signal_gets_the_smallest_p():
    matrix, sheet = simulated()
    permutation = annlang.run(STUDY, matrix, labels=sheet).summary["permutation"]
    assert permutation["p"] == 1 / 20
    assert 0.4 < np.median(permutation["errors"]) < 0.6
    assert np.median(permutation["apparent_errors"]) < np.median(permutation["errors"])


@pytest.mark.parametrize("grouped", [False, True])
def test_p_is_spread_evenly_on_noise(grouped):
    found = []
    for seed in range(20):
        matrix, sheet = simulated(samples=24, genes=20, effect=0, seed=seed)
        if grouped:  # rows n and n + 12 are near copies, of one class
            matrix.iloc[12:] = matrix.iloc[:12].to_numpy() + matrix.iloc[12:].to_numpy() / 10
            sheet["patient"] = np.arange(24) % 12
        study = STUDY.replace("19", "9") + ("; group patient" if grouped else "")
        found.append(annlang.run(study, matrix, labels=sheet, column="class", jobs=1).summary["permutation"]["p"])
    assert sum(p <= 0.1 for p in found) <= 6  # of Binomial(20, 0.1), 7 or more has a chance of 0.2%
    assert 0.35 < np.mean(found) < 0.8


class Impatient(Watcher):
    def progress(self, done, total):
        if done > total / 2:
            raise KeyboardInterrupt


@pytest.mark.parametrize("seed", [1, 2])
def test_an_interrupted_run_resumes_only_the_same_study(tmp_path, seed):
    matrix, sheet = simulated(effect=0.5)
    with pytest.raises(KeyboardInterrupt):
        annlang.run(STUDY, matrix, labels=sheet, out=tmp_path, watcher=Impatient(), jobs=1)
    with (tmp_path / ".permutations").open("a") as journal:
        journal.write('\n{"study": "cut sho')
    resumed = annlang.run(STUDY, matrix, labels=sheet, out=tmp_path, report=False, seed=seed)
    assert resumed.findings.evidence.resumed >= 7 if seed == 1 else resumed.findings.evidence.resumed == 0
    assert resumed.summary["permutation"] == annlang.run(STUDY, matrix, labels=sheet, seed=seed).summary["permutation"]
    assert not (tmp_path / ".permutations").exists()
