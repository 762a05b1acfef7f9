"""Both backends against backpropagation as a textbook gives it: float64, one model and one sample at a time.

The textbook is handed the backends' random draws, and nothing else of theirs.
"""

import numpy as np
import pytest

from annlang.plugin import Monitor, Training
from annlang_networks import ComponentCommittee, Network, draws


def logistic(x):
    return 1 / (1 + np.exp(-x))


def problem(samples, inputs, classes, bits=False, models=5):
    """A job whose models have unequal numbers of samples, and some new samples."""
    random = np.random.default_rng(samples + inputs)
    labels = np.arange(samples + 6) % classes
    values = random.normal(size=(samples + 6, inputs)) + random.normal(size=(classes, inputs))[labels] + 0.3
    values = (values > 0 if bits else values).astype(np.float32)
    train = random.random((models, samples)) < 0.75
    return Training(values[:samples], labels[:samples], classes, train, seed=7, monitor=Monitor()), values


def lessons(job, model, epochs):
    """For each epoch, the samples in the order that the model meets them."""
    seating, count = draws.seating(job)[model], job.train[model].sum()
    for order in next(draws.orders(job, [slice(0, epochs)])):
        met = seating[order[order < count]]
        assert sorted(met) == list(np.flatnonzero(job.train[model]))
        yield met


def targets_of(job):
    return np.eye(job.classes)[job.labels][:, 1 if job.classes == 2 else 0 :]


def shares_of(job, model, balance):
    counts = np.bincount(job.labels[job.train[model]], minlength=job.classes)
    return counts.sum() / (counts > 0).sum() / counts[job.labels].clip(1) if balance else np.ones(len(job.labels))


def signed_svd(values, by_samples):
    """Principal axes as rows, each with the sign that the backends choose."""
    left, lengths, axes = np.linalg.svd(values, full_matrices=False)
    deciding = left.T if by_samples else axes
    signs = np.sign([row[np.abs(row).argmax()] for row in deciding])
    return (axes * signs[:, None])[lengths > 1e-4 * lengths[0]]


def textbook_network(job, model, everything, options, bits):
    everything = everything - (0 if bits else job.inputs.mean(axis=0, dtype=float))
    x = everything[: len(job.inputs)].astype(float)
    targets, shares = targets_of(job), shares_of(job, model, options.balance)
    axes = signed_svd(x, True) if x.shape[1] > 1.25 * len(x) else np.eye(x.shape[1])
    shape = len(job.train), options.hidden, len(axes)
    w1 = draws.starting_weights(job.seed, draws.FIRST_LAYER, shape, 0.1 / np.sqrt(x.shape[1]))[model] @ axes
    shape = len(job.train), targets.shape[1], options.hidden + 1
    w2 = draws.starting_weights(job.seed, draws.SECOND_LAYER, shape, 0.1)[model].astype(float)
    b1, w2, b2 = np.zeros(options.hidden), w2[:, :-1], w2[:, -1]
    first_rate = options.rate * min(1, 200 / np.mean(np.sum(x**2, axis=1)))
    steps, history = [0, 0, 0, 0], []
    for met in lessons(job, model, options.epochs):
        error = 0
        for sample in met:
            hidden = logistic(w1 @ x[sample] + b1)
            output = logistic(w2 @ hidden + b2)
            error += shares[sample] * np.mean((targets[sample] - output) ** 2)
            d2 = shares[sample] * (targets[sample] - output) * output * (1 - output)
            d1 = (w2.T @ d2) * hidden * (1 - hidden)
            slopes = np.outer(d1, x[sample]), d1, np.outer(d2, hidden), d2
            rates = first_rate, first_rate, options.rate, options.rate
            for place, weights in enumerate([w1, b1, w2, b2]):
                steps[place] = options.momentum * steps[place] + rates[place] * slopes[place]
                weights += steps[place]
        history.append(logistic(logistic(everything @ w1.T + b1) @ w2.T + b2))
        if np.sqrt(error / len(met)) <= options.until:
            break
    return np.array(history)


def textbook_committee(job, model, everything, options):
    samples = len(job.inputs)
    everything = everything - job.inputs.mean(axis=0, dtype=float)
    axes = signed_svd(everything[:samples], samples <= everything.shape[1])[: options.components]
    scores = everything @ axes.T
    x = np.column_stack([scores / scores[:samples, 0].std(), np.ones(len(scores))])
    targets, shares = targets_of(job), shares_of(job, model, options.balance)
    shape = len(job.train), targets.shape[1], len(axes) + 1
    weights = draws.starting_weights(job.seed, draws.FIRST_LAYER, shape, 0.1 / len(axes))[model].astype(float)
    step, history = 0, []
    for epoch, met in enumerate(lessons(job, model, options.epochs)):
        for start in range(0, len(met), 10):
            slopes = []
            for sample in met[start : start + 10]:
                output = logistic(weights @ x[sample])
                slopes.append(np.outer(shares[sample] * (targets[sample] - output) * output * (1 - output), x[sample]))
            step = options.momentum * step + options.rate * options.decay**epoch * np.mean(slopes, axis=0)
            weights += step
        history.append(logistic(x @ weights.T))
    return np.array(history)


def assert_same(job, votes, model, history):
    """`history` is epochs x samples x outputs."""
    np.testing.assert_allclose(votes[model, :, -history.shape[2] :], history[-1], atol=1e-4)
    errors = np.sum((history[:, : len(job.labels)] - targets_of(job)) ** 2, axis=2)
    for curves, part in (job.monitor.training_error, job.train), (job.monitor.validation_error, ~job.train):
        np.testing.assert_allclose(curves[model, : len(history)], errors[:, part[model]].mean(axis=1), atol=1e-4)
        assert np.isnan(curves[model, len(history) :]).all()


@pytest.mark.parametrize(
    ("samples", "inputs", "classes", "bits", "options"),
    [
        pytest.param(24, 900, 2, True, Network(hidden=9, epochs=40), id="wide bits"),
        pytest.param(30, 400, 4, False, Network(hidden=3, epochs=25, balance=True), id="wide, few units"),
        pytest.param(90, 7, 3, False, Network(hidden=6, epochs=15, rate=0.5, momentum=0.7), id="tall"),
        pytest.param(70, 35, 2, True, Network(hidden=20, epochs=20, until=0.1, momentum=0), id="tall bits"),
    ],
)
def test_network_is_textbook_backpropagation(samples, inputs, classes, bits, options):
    job, everything = problem(samples, inputs, classes, bits)
    votes = options.fit(job).votes(everything)
    for model in range(len(job.train)):
        assert_same(job, votes, model, textbook_network(job, model, everything, options, bits))


@pytest.mark.parametrize(
    ("samples", "inputs", "classes", "options"),
    [
        pytest.param(42, 500, 4, ComponentCommittee(epochs=30), id="wide"),
        pytest.param(120, 15, 2, ComponentCommittee(epochs=10, balance=True, decay=0.9), id="tall"),
        pytest.param(30, 3, 7, ComponentCommittee(epochs=20), id="fewer inputs than components"),
        pytest.param(620, 640, 3, ComponentCommittee(epochs=2, components=4), id="leading components only"),
    ],
)
def test_committee_is_textbook_gradient_descent(samples, inputs, classes, options):
    job, everything = problem(samples, inputs, classes, models=40)
    votes = options.fit(job).votes(everything)
    for model in 0, 17, 39:
        assert_same(job, votes, model, textbook_committee(job, model, everything, options))
