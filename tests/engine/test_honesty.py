"""No step sees a sample that it is tested on."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

import annlang
from annlang.engine.folds import Fold, run_fold
from annlang.engine.run import make_job
from annlang.language.registry import Registry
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
from annlang.samples.assignment import assemble
from synthetic import followed, simulated, votes

SEEN = []


def look(matrix):
    """The first gene is the sample's number. A view could lead to more rows than it shows."""
    owner = matrix if matrix.base is None else matrix.base
    assert len(owner) == len(matrix)
    assert not matrix.flags.writeable
    SEEN.append(frozenset((16 * matrix[:, 0]).astype(int).tolist()))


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
        pairs = (16 * training.inputs[:, 0]).astype(int) // 2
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
    matrix["g0"] = (np.arange(40) + 0.5) / 16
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


EVERYTHING = {
    "classes": f"{RECIPE}; reject 95%",
    "decided": "labels column class; covariates age; panel 4; backend discriminant; roundrobin 3; calibrate; "
    "threshold sensitivity 80%",
    "curves": "labels column class; log2 plus 30; panel 4 alone; backend discriminant; roundrobin 3; curve genes 2; "
    "curve samples 50%",
    "aligned": "labels column class; align by batch; panel 4; backend discriminant; roundrobin 3",
    "survival": "target survival time event; covariates age; align by batch; panel 4; roundrobin 3",
    "number": "target number time; center; panel 4; roundrobin 3",
}


@pytest.mark.parametrize("study", EVERYTHING.values(), ids=EVERYTHING)
def test_a_test_samples_answer_ignores_its_target_and_the_other_test_samples(study):
    matrix, sheet = followed(samples=40)
    plan = annlang.plan(study)
    job = make_job(plan, assemble(plan, replace(annlang.read(matrix, labels=sheet), scale=None)))
    test, samples = np.arange(40) < 10, job.samples
    others = (test & (np.arange(40) > 0))[:, None]
    garbled = replace(
        samples,
        matrix=np.where(others, 9 - samples.matrix, samples.matrix),
        covariates=np.where(others, 5 * samples.covariates, samples.covariates),
    )
    swapped = samples.target.take(np.where(test, 9 - np.arange(40), np.arange(40)))

    before = run_fold(job, Fold(0, 0, 0, samples.target, test))
    after = run_fold(replace(job, samples=garbled), Fold(0, 0, 0, swapped, test))
    assert (before.panel == after.panel).all()
    for variant, predictions in before.predictions_of.items():
        assert predictions.decision_values[0] == pytest.approx(
            after.predictions_of[variant].decision_values[0], rel=1e-5
        )
        assert predictions.reasons[0] == after.predictions_of[variant].reasons[0]
        assert predictions.decision_values[1:] != pytest.approx(after.predictions_of[variant].decision_values[1:])


def test_the_inner_loop_and_the_curves_stay_within_each_folds_training_samples():
    matrix, sheet = simulated()
    matrix["g0"] = (np.arange(40) + 0.5) / 16
    registry = Registry.installed()
    registry.register(Spies(), "spies")
    SEEN.clear()
    study = "validate 2; curve samples 50%; spyprepare; backend centroid; roundrobin 2; calibrate"
    folds = annlang.run(study, matrix, labels=sheet, jobs=1, registry=registry).predictions["fold"]
    final, first, second = SEEN[:6], SEEN[6:18], SEEN[18:]
    for seen, allowed in ((final, folds > 0), (first, folds != 1), (second, folds != 2)):
        whole, *inner = seen[:6]
        assert whole == set(folds.index[allowed]) >= frozenset.union(*seen)
        assert sorted(row for part in inner for row in whole - part) == sorted(whole)
    for half, *inner in (first[6:], second[6:]):  # the curve's point has an inner loop of its own
        assert (len(half), len(inner), frozenset.union(*inner)) == (10, 5, half)


def test_a_step_that_runs_once_for_all_folds_changes_nothing(monkeypatch):
    logs, sheet = simulated(effect=1)
    study = "holdout 6; normalize cpm; log2 plus 1; center; panel 4; backend discriminant; roundrobin 3; calibrate"
    once = annlang.run(study, 2**logs, labels=sheet)
    monkeypatch.setattr("annlang.engine.run._prepared_once", lambda recipe, samples: samples)
    assert len(once.findings.evidence.samples.prepared_by) == 2
    assert annlang.run(study, 2**logs, labels=sheet).predictions.equals(once.predictions)


def test_a_fold_by_cohort_never_trains_on_a_relative_of_its_samples():
    matrix, sheet = simulated()
    matrix["g0"] = (np.arange(40) + 0.5) / 16
    sheet["site"], sheet["patient"] = np.arange(40) // 20, [f"p{row}" for row in [*range(39), 1]]
    registry = Registry.installed()
    registry.register(Spies(), "spies")
    SEEN.clear()
    study = "validate by site; spyprepare; backend centroid; roundrobin 2"
    annlang.run(study, matrix, labels=sheet, column="class", jobs=1, registry=registry)
    assert SEEN[1:] == [set(range(20, 39)), set(range(20)) - {1}]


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


def test_replicates_with_random_labels_score_at_chance_unless_grouping_is_off():
    errors = {"group none;": [], "": [], "group patient;": []}
    for seed in range(5):
        patients, sheet = simulated(samples=20, genes=200, effect=0, seed=seed)
        ids = [f"{patient}.{copy}" for patient in patients.index for copy in range(3)]
        noise = np.random.default_rng(seed).normal(0, 0.05, (60, 200))
        matrix = (patients.loc[patients.index.repeat(3)] + noise).set_axis(ids)
        sheet = sheet.assign(patient=sheet.index).loc[sheet.index.repeat(3)].set_axis(ids)
        for setting, found in errors.items():
            found.append(annlang.run(f"{setting} validate 5; roundrobin 3", matrix, labels=sheet, column="class").error)
    assert np.median(errors["group none;"]) < 0.15
    assert errors[""] == errors["group patient;"]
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
