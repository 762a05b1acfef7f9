import socket

import pytest

import annlang
from annlang.api import Watcher
from annlang.language.registry import Registry
from annlang.plugin import Mistake
from synthetic import followed, simulated

distributed = pytest.importorskip("distributed")

LOCAL = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
STUDY = "validate 4; permute 9; encode 3bit; roundrobin 3; differentiate keep 8; retrain hidden 3"


class Saboteur(Watcher):
    def __init__(self, cluster):
        self.cluster, self.stopped = cluster, False

    def progress(self, done, total):
        if done >= 3 and not self.stopped:
            self.stopped = True
            nanny = self.cluster.workers[0]
            self.cluster.sync(nanny.process.process.kill)


def test_a_cluster_gives_the_same_results_though_a_worker_dies(tmp_path):
    matrix, sheet = simulated(effect=1)
    local = annlang.run(STUDY, matrix, labels=sheet, out=tmp_path / "local", report=False)
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **LOCAL) as cluster:
        saboteur = Saboteur(cluster)
        address = cluster.scheduler_address
        remote = annlang.run(
            STUDY, matrix, labels=sheet, out=tmp_path / "remote", report=False, scheduler=address, watcher=saboteur
        )
    assert saboteur.stopped
    assert (tmp_path / "local/predictions.csv").read_bytes() == (tmp_path / "remote/predictions.csv").read_bytes()
    assert local.summary["permutation"] == remote.summary["permutation"]


def test_a_cluster_serves_survival_with_covariates_and_curves():
    matrix, sheet = followed()
    study = (
        "target survival time event; covariates age; align by batch; panel 3; roundrobin 3; curve genes 1; permute 2"
    )
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, silence_logs=50, **LOCAL) as cluster:
        remote = annlang.run(study, matrix, labels=sheet, scheduler=cluster.scheduler_address)
    local = annlang.run(study, matrix, labels=sheet)
    assert remote.predictions.equals(local.predictions)
    assert all(remote.summary[key] == local.summary[key] for key in ("curves", "added_value", "permutation"))


def test_no_scheduler_at_the_address(monkeypatch):
    monkeypatch.setattr("annlang.engine.cluster._PATIENCE", 0.3)
    matrix, sheet = simulated()
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(Mistake, match="No Dask scheduler answers"):
            annlang.run(STUDY, matrix, labels=sheet, scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")


def test_plugins_load_after_dask_has_been_imported():
    assert Registry.installed().find("backend", "network")
