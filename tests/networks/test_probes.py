"""Sensitivity and influence against finite differences of a float64 forward pass."""

import numpy as np
import pytest

from annlang.plugin import Training
from annlang_networks import ComponentCommittee, Network, fitted


def outputs(networks, inputs):
    """Models x samples x outputs."""
    scores = inputs - networks.centre.astype(float)
    if networks.axes is not None:
        scores = scores @ networks.axes.T
    units = 1 / (1 + np.exp(-(scores @ networks.first.mT + networks.first_bias[:, None])))
    if networks.second is None:
        return units
    return 1 / (1 + np.exp(-(units @ networks.second[..., :-1].mT + networks.second[:, None, :, -1])))


@pytest.fixture(
    params=[
        pytest.param((Network(hidden=7), 20, 300, 2, True), id="network, wide bits"),
        pytest.param((Network(hidden=2), 24, 50, 3, False), id="network, wide with few units"),
        pytest.param((Network(hidden=5), 60, 5, 4, False), id="network, tall"),
        pytest.param((ComponentCommittee(), 30, 70, 4, False), id="committee, wide"),
        pytest.param((ComponentCommittee(), 50, 17, 2, True), id="committee, tall bits"),
    ]
)
def case(request, monkeypatch):
    backend, samples, width, classes, bits = request.param
    random = np.random.default_rng(1)
    labels = np.arange(samples) % classes
    inputs = random.normal(size=(samples, width)) + random.normal(size=(classes, width))[labels]
    inputs = (inputs > 0 if bits else inputs * (random.random(inputs.shape) > 0.1)).astype(np.float32)
    train = random.random((7, samples)) < 0.7
    train[:, 0] = True
    networks = backend.fit(Training(inputs, labels, classes, train, seed=2))
    monkeypatch.setattr(fitted, "CHUNK", 1000)  # so that small cases cross chunks too
    return networks, inputs, ~train


def test_votes_are_the_outputs(case):
    networks, inputs, _ = case
    expected = outputs(networks, inputs)
    if expected.shape[2] == 1:
        expected = np.concatenate([1 - expected, expected], axis=2)
    np.testing.assert_allclose(networks.votes(inputs), expected, atol=1e-5)
    np.testing.assert_allclose(networks.votes(inputs[3:4]), expected[:, 3:4], atol=1e-5)
    assert networks.votes(inputs[:0]).shape == expected[:, :0].shape


def test_sensitivity_is_the_mean_absolute_derivative(case):
    networks, inputs, _ = case
    steps = 1e-5 * np.eye(inputs.shape[1])
    expected = [np.abs(outputs(networks, inputs + step) - outputs(networks, inputs - step)).mean() for step in steps]
    np.testing.assert_allclose(networks.sensitivity(inputs), np.array(expected) / 2e-5, rtol=1e-4)


def test_influence_is_the_change_when_an_input_is_lowered(case):
    networks, inputs, held_out = case
    factors = 1 - 0.15 * np.eye(inputs.shape[1])
    changes = np.abs([outputs(networks, inputs * factor) - outputs(networks, inputs) for factor in factors])
    expected = np.einsum("imso,ms->soi", changes, held_out / held_out.sum(axis=0).clip(1))
    influence = networks.influence(inputs, held_out)
    np.testing.assert_allclose(influence, expected, rtol=2e-4, atol=1e-5 * expected.max())
    assert not influence.any(axis=1)[inputs == 0].any()
    assert not influence[0].any()  # no model is marked for this sample
