"""No step sees a sample that it is tested on."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from annlang.engine.cohort import assemble

import annlang
from annlang.engine.folds import Task, fit_fold
from annlang.engine.run import make_job
from annlang.plugin import (
    Backend,
    Committee,
    Encoder,
    Encoding,
    Keep,
    Prepare,
    Selection,
    Selector,
    hookimpl,
)
from annlang.registry import Registry
from synthetic import simulated, votes

SEEN = []


def look(matrix):
    """The first gene is the sample's number. A view could lead to more rows than it shows."""
    owner = matrix if matrix.base is None else matrix.base
    assert len(owner) == len(matrix)
    assert not matrix.flags.writeable
    SEEN.append(frozenset(matrix[:, 0].astype(int).tolist()))


@dataclass(frozen=True, eq=False)
class AsGiven(Encoding):
    def apply(self, matrix):
        return matrix[:, :, None]


@dataclass(frozen=True, eq=False)
class Undecided(Committee):
    models: int

    def votes(self, inputs):
        return np.full((self.models, len(inputs), 2), 0.5)


class SpyPrepare(Prepare):
    word = "spyprepare"

    def fit(self, matrix):
        look(matrix)
        return Keep(np.arange(matrix.shape[1]))


class SpyEncoder(Encoder):
    word = "spy"

    def fit(self, matrix):
        look(matrix)
        return AsGiven()


class SpyBackend(Backend):
    word = "spy"

    def fit(self, training):
        look(training.inputs)
        pairs = training.inputs[:, 0].astype(int) // 2
        assert not any(set(pairs[train]) & set(pairs[~train]) for train in training.train)
        return Undecided(len(training.train))


class SpySelector(Selector):
    word = "spyselect"

    def select(self, context):
        look(context.matrix)
        context.train()
        return Selection(np.arange(3), 3)


class Spies:
    @hookimpl
    def annlang_words(self):
        return [SpyPrepare, SpyEncoder, SpyBackend, SpySelector]


def test_every_step_sees_one_folds_training_samples_and_no_other():
    matrix, sheet = simulated()
    matrix["g0"] = np.arange(40.0)
    sheet["pair"] = np.arange(40) // 2
    registry = Registry.installed()
    registry.register(Spies(), "spies")
    SEEN.clear()
    study = "holdout 8; group pair; validate 4; spyprepare; encode spy; backend spy; roundrobin 3; spyselect; retrain"
    table = annlang.run(study, matrix, labels=sheet, column="class", jobs=1, registry=registry).predictions

    training = table[table["set"] == "train"]
    allowed = [frozenset(training.index[training["fold"] != fold]) for fold in range(5)]  # 0 is the final fit
    assert len(training) == 32
    assert [allowed.index(samples) for samples in SEEN] == np.repeat(range(5), 8).tolist()


RECIPE = "center; scale; encode 3bit; roundrobin 3; differentiate keep 5, 9; encode raw; backend committee; retrain"


def test_a_folds_fit_ignores_its_test_samples_values_and_labels():
    matrix, sheet = simulated()
    plan = annlang.plan(f"{RECIPE}; reject 95%")
    job = make_job(plan, assemble(plan, annlang.read(matrix, labels=sheet)))
    test = np.arange(40) < 10
    task = Task(0, 0, 0, job.samples.labels, test, np.empty(0, int))
    garbled = replace(job.samples, matrix=np.where(test[:, None], 9 - job.samples.matrix, job.samples.matrix))
    flipped = replace(task, labels=np.where(test, 1 - task.labels, task.labels))

    before, after = fit_fold(job, task), fit_fold(replace(job, samples=garbled), flipped)
    assert (before.limits == after.limits).all()
    for first, second in zip(before.stages, after.stages, strict=True):
        assert (first.stage.genes == second.stage.genes).all()
        assert (first.stage.votes == second.stage.votes).all()


def test_the_model_ignores_the_holdout(tmp_path):
    matrix, sheet = simulated()
    sheet["split"] = ["test"] * 10 + ["train"] * 30
    for name in ("before", "after"):
        results = annlang.run(f"holdout by split test; validate off; {RECIPE}", matrix, labels=sheet)
        results.model.save(tmp_path / name)
        matrix.iloc[:10] *= -3
        sheet.iloc[:10, 0] = ["B", "A", "new", "B", "B"] * 2
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()


def test_on_noise_the_error_stays_at_chance_while_the_apparent_error_falls():
    study = "validate 5; encode 3bit; roundrobin 5 x2; differentiate keep 25 of all; retrain hidden 6"
    runs = [simulated(genes=1000, effect=0, seed=seed) for seed in range(7)]
    last = pd.DataFrame([annlang.run(study, matrix, labels=sheet).stages.iloc[-1] for matrix, sheet in runs])
    assert 0.38 < last["error"].median() < 0.62
    assert last["apparent_error"].median() < 0.15


def test_replicates_with_random_labels_score_at_chance_only_under_group():
    errors = {"": [], "group patient;": []}
    for seed in range(5):
        patients, sheet = simulated(samples=20, genes=200, effect=0, seed=seed)
        ids = [f"{patient}.{copy}" for patient in patients.index for copy in range(3)]
        noise = np.random.default_rng(seed).normal(0, 0.05, (60, 200))
        matrix = (patients.loc[patients.index.repeat(3)] + noise).set_axis(ids)
        sheet = sheet.assign(patient=sheet.index).loc[sheet.index.repeat(3)].set_axis(ids)
        for setting, found in errors.items():
            found.append(annlang.run(f"{setting} validate 5; roundrobin 3", matrix, labels=sheet, column="class").error)
    assert np.median(errors[""]) < 0.15
    assert 0.35 <= np.median(errors["group patient;"]) <= 0.7


@pytest.mark.parametrize("change", ["jobs", "order"])
def test_results_depend_on_neither_the_workers_nor_the_order_of_the_samples(change):
    matrix, sheet = simulated(effect=1)
    study = f"holdout 6; validate 3 x2; permute 2; {RECIPE}"
    first = annlang.run(study, matrix, labels=sheet, jobs=1)
    second = annlang.run(study, matrix[::-1] if change == "order" else matrix, labels=sheet, jobs=3)
    assert votes(first.predictions).equals(votes(second.predictions).sort_index())
    assert first.summary["permutation"] == second.summary["permutation"]


def test_two_studies_share_their_outer_folds_and_a_seed_changes_them():
    matrix, sheet = simulated()
    studies = ["roundrobin 3", "classes B, A; ftest keep 2; backend centroid; roundrobin 4", "seed 2; roundrobin 3"]
    first, second, third = (annlang.run(study, matrix, labels=sheet).predictions["fold"] for study in studies)
    assert first.equals(second)
    assert not first.equals(third)
