"""Awkward data simply works, and results depend on the job alone."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace

import numpy as np
import pytest

from annlang.plugin import Monitor, Training
from annlang_networks import ComponentCommittee, Network, axes, network, teams

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=[Network(hidden=8), ComponentCommittee()], ids=["network", "committee"])
def backend(request):
    return request.param


def job(samples=40, width=30, classes=2, models=8, gap=2.0):
    random = np.random.default_rng(0)
    labels = np.arange(samples) % classes
    inputs = random.normal(size=(samples, width)) + gap * random.normal(size=(classes, width))[labels]
    folds = np.arange(samples) // classes % 4
    train = folds != np.arange(models)[:, None] % 4
    return Training(inputs.astype(np.float32), labels, classes, train, seed=1, monitor=Monitor())


def with_inputs(training, inputs):
    inputs = np.ascontiguousarray(inputs, np.float32)
    inputs.flags.writeable = False
    return replace(training, inputs=inputs)


def held_out_error(backend, training):
    """Also checks that all a committee gives is finite."""
    committee = backend.fit(training)
    votes = committee.votes(training.inputs)
    assert votes.shape == (*training.train.shape, training.classes)
    assert ((votes >= 0) & (votes <= 1)).all()
    assert np.isfinite(committee.sensitivity(training.inputs)).all()
    assert np.isfinite(committee.influence(training.inputs[:3], ~training.train[:, :3])).all()
    return (votes.argmax(axis=2) != training.labels)[~training.train].mean()


@pytest.mark.parametrize("width", [3, 300])
@pytest.mark.parametrize(("scale", "offset"), [(1e-25, 0), (1e-6, 0), (1e4, 1e5), (1e6, 1e7), (1e25, 0)])
def test_any_scale(backend, width, scale, offset):
    training = job(width=width, gap=4)
    assert held_out_error(backend, with_inputs(training, training.inputs * scale + offset)) == 0


@pytest.mark.parametrize("width", [1, 300])
@pytest.mark.parametrize("value", [0, 1, 7.3])
def test_constant_inputs_vote_for_the_commoner_class(backend, width, value):
    training = replace(with_inputs(job(), np.full((40, width), value)), labels=(np.arange(40) < 10).astype(int))
    assert held_out_error(backend, training) == 0.25
    assert not any("saturated" in note for note in training.monitor.notes)


def test_one_input(backend):
    training = job()
    assert held_out_error(backend, with_inputs(training, training.inputs[:, :1] + 20 * training.labels[:, None])) == 0


@pytest.mark.parametrize("width", [20, 200])
def test_duplicate_samples_and_inputs_among_constants(backend, width):
    training = job()
    inputs = np.full((40, width), 3.0)
    inputs[:, :10] = np.tile(training.inputs[:4, :5], (10, 2))
    assert held_out_error(backend, with_inputs(training, inputs)) == 0


def test_two_samples_in_each_class(backend):
    training = job(samples=4, width=100, models=2)
    assert held_out_error(backend, training) == 0


@pytest.mark.parametrize("balance", [False, True])
def test_a_class_that_a_model_never_meets(backend, balance):
    training = job(samples=60, classes=3)
    training.train[0, training.labels == 1] = False
    predicted = replace(backend, balance=balance).fit(training).votes(training.inputs).argmax(axis=2)
    assert 1 not in predicted[0]
    assert (predicted[1:] == training.labels).all()


@pytest.mark.parametrize("backend", [Network(), ComponentCommittee(components=50)], ids=["network", "committee"])
def test_fifty_classes(backend):
    assert held_out_error(backend, job(samples=400, width=60, classes=50, models=2)) < 0.05


@pytest.mark.parametrize("models", [1, 17, 10_000])
def test_any_number_of_models(backend, models):
    training = job(samples=16, width=8, models=models)
    assert held_out_error(backend, training) == 0
    assert training.monitor.training_error.shape == (min(models, 200), 100)


def test_thousands_of_samples(backend):
    assert held_out_error(replace(backend, epochs=3), job(samples=5000, width=10, models=2)) < 0.01


def test_models_with_no_validation_samples(backend):
    training = replace(job(), train=np.ones((2, 40), bool))
    assert (backend.fit(training).votes(training.inputs).argmax(axis=2) == training.labels).all()
    assert np.isnan(training.monitor.validation_error).all()


def test_a_model_ignores_the_labels_of_its_validation_samples(backend):
    training = job()
    flipped = replace(training, labels=np.where(training.train[0], training.labels, 1 - training.labels))
    first, second = (backend.fit(each).votes(training.inputs) for each in (training, flipped))
    np.testing.assert_array_equal(first[0], second[0])
    assert not np.array_equal(first[1], second[1])


def test_balance_lifts_a_rare_class(backend):
    training = job(samples=300, width=2, gap=0)
    labels = (np.arange(300) % 10 == 0).astype(int)
    training = replace(with_inputs(training, training.inputs + labels[:, None]), labels=labels)
    plain, balanced = (replace(backend, balance=on).fit(training).votes(training.inputs) for on in (False, True))
    assert plain[:, labels == 1, 1].mean() < 0.4 < 0.55 < balanced[:, labels == 1, 1].mean()


def arrays(committee):
    return [value for field in fields(committee) if (value := getattr(committee, field.name)) is not None]


def backwards(function, items):
    return [function(item) for item in list(items)[::-1]][::-1]


@pytest.mark.parametrize("width", [10, 500])
def test_neither_the_map_nor_the_monitor_nor_the_pieces_change_a_bit(backend, width, monkeypatch):
    monkeypatch.setattr(axes, "TILE_WORK", 50_000)
    training = job(samples=43, width=width, classes=3, models=50, gap=0.5)
    expected = arrays(backend.fit(replace(training, monitor=None)))
    monkeypatch.setattr(teams, "PIECE_WORK", 1)
    monkeypatch.setattr(teams, "ROUND_WORK", 100_000)
    monkeypatch.setattr(network, "TEAM_BYTES", 10_000)
    with ThreadPoolExecutor(4) as pool:
        for mapper in pool.map, backwards:
            for found, wanted in zip(arrays(backend.fit(replace(training, map=mapper))), expected, strict=True):
                np.testing.assert_array_equal(found, wanted)


def test_the_seed_matters(backend):
    training = job()
    assert not np.array_equal(backend.fit(training).first_bias, backend.fit(replace(training, seed=2)).first_bias)


@pytest.mark.parametrize("models", [1, 200])
def test_a_wide_committee_is_small_and_holds_no_sample(backend, models):
    training = job(width=5000, models=models, gap=0.3)
    committee = backend.fit(training)
    assert sum(array.size for array in arrays(committee)) < 5000 * (2 + min(40, 10 * models)) + 400 * models
    assert np.abs(np.corrcoef(committee.axes, training.inputs - committee.centre)[-40:, :-40]).max() < 0.9


def test_voting_needs_no_compiler():
    script = """
import sys, numpy as np
from annlang_networks.fitted import Networks
Networks(np.zeros(2), None, np.ones((1, 1, 2)), np.zeros((1, 1))).votes(np.ones((3, 2)))
assert not {"numba", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
