from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from annlang.plugin import Training
from annlang_panel import Discriminant


def job(samples=45, inputs=8, classes=3, signal=0.4, models=3):
    random = np.random.default_rng(0)
    labels = np.minimum(np.arange(samples) % (classes + 1), classes - 1)
    values = random.normal(size=(samples, inputs)) + signal * random.normal(size=(classes, inputs))[labels]
    values = (values + random.normal(size=(samples, 1))) * random.uniform(0.5, 3, inputs) + 7
    train = np.arange(samples) % 7 != np.arange(models)[:, None]
    return Training(values.astype(np.float32), labels, classes, train, 0)


def textbook_scores(training, train, balance):
    values = training.inputs.astype(float)
    values = np.tanh((values - values.mean(axis=0)) / values.std(axis=0) / 1.5)
    seen, labels = values[train], training.labels[train]
    means = np.array([seen[labels == label].mean(axis=0) for label in range(training.classes)])
    covariance = np.cov((seen - means[labels]).T, ddof=training.classes)
    ridge = 13 / np.sqrt(len(seen))
    shrunken = (covariance + ridge * np.diag(covariance.diagonal() + 0.001)) / (1 + ridge)
    gaps = values[:, None] - means
    distances = np.einsum("sci,ij,scj->sc", gaps, np.linalg.inv(shrunken), gaps)
    return (0 if balance else np.log(np.bincount(labels))) - 2 / 3 * distances / 2


@pytest.mark.parametrize("balance", [False, True])
@pytest.mark.parametrize(("inputs", "classes", "signal"), [(8, 2, 0.4), (8, 4, 0.4), (42, 3, 0)])
def test_votes_are_those_of_the_textbook_discriminant(inputs, classes, signal, balance):
    training = job(inputs=inputs, classes=classes, signal=signal)
    votes = Discriminant(balance=balance).fit(training).votes(training.inputs)
    expected = [softmax(textbook_scores(training, train, balance), axis=1) for train in training.train]
    np.testing.assert_allclose(votes, expected, atol=1e-4)


def test_on_easy_data_votes_stay_graded_and_decisions_stay_the_same():
    training = job(inputs=30, signal=3)
    votes = Discriminant().fit(training).votes(training.inputs)[0]
    assert (votes.argmax(axis=1) == textbook_scores(training, training.train[0], False).argmax(axis=1)).all()
    assert 0.9 < np.median(votes.max(axis=1)) < 0.99


def test_sensitivity_is_the_mean_absolute_derivative():
    training = job()
    models = Discriminant().fit(training)
    nudges = 0.01 * np.eye(8, dtype=np.float32)
    changes = [models.votes(training.inputs + nudge) - models.votes(training.inputs - nudge) for nudge in nudges]
    expected = np.abs(changes).mean(axis=(1, 2, 3)) / 0.02
    np.testing.assert_allclose(models.sensitivity(training.inputs), expected, rtol=0.01)


@pytest.mark.filterwarnings("error")
def test_unseen_classes_get_no_votes_and_odd_inputs_do_no_harm():
    training = job(models=2)
    training.inputs[:, 0], training.inputs[:, 1] = 0.1, training.labels
    training.train[0], training.train[1] = training.labels != 1, training.labels == 2
    models = Discriminant().fit(training)
    votes = models.votes(np.vstack([training.inputs, np.full((1, 8), 3e38, np.float32)]))
    np.testing.assert_allclose(votes.sum(axis=2), 1, rtol=1e-5)
    assert not votes[0, :, 1].any()
    assert (votes[1, :, 2] == 1).all()
    assert models.sensitivity(training.inputs)[0] == 0


def test_the_formula_gives_the_mean_of_the_models_scores():
    training = replace(job(), covariates=2)
    models = Discriminant().fit(training)
    expected = softmax(np.log(models.votes(training.inputs)).mean(axis=0), axis=1)
    np.testing.assert_allclose(softmax(models.formula().scores(training.inputs), axis=1), expected, atol=1e-5)


def test_a_class_that_one_model_lacks_stays_in_the_formula():
    training = job(signal=3)
    training.train[0] = training.labels != 1
    scores = Discriminant().fit(training).formula().scores(training.inputs)
    assert (scores.argmax(axis=1) == training.labels).mean() > 0.9


def test_covariates_alone_give_nearly_the_unshrunken_discriminant():
    training = replace(job(samples=900, inputs=3), covariates=3)
    train = training.train[0]
    peer = LinearDiscriminantAnalysis().fit(training.inputs[train], training.labels[train])
    votes = Discriminant().fit(training).votes(training.inputs)[0]
    np.testing.assert_allclose(votes, peer.predict_proba(training.inputs), atol=0.01)


def test_genes_that_only_echo_a_covariate_change_little():
    training = replace(job(samples=900, inputs=1, classes=2, signal=2), covariates=1)
    echoes = training.inputs + training.inputs.std() * np.random.default_rng(1).normal(size=(900, 5))
    both = replace(training, inputs=np.hstack([echoes, training.inputs], dtype=np.float32))
    alone, together = (Discriminant().fit(each).votes(each.inputs) for each in (training, both))
    assert np.abs(alone - together).mean() < 0.02
