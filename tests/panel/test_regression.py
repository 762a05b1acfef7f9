from dataclasses import replace

import numpy as np
import pytest
from sklearn import linear_model

from annlang.plugin import Numbers, Survival, Training
from annlang.plugin.hazards import fit_cox
from annlang_panel import Cox, Ridge
from annlang_panel.regression import _gene_penalties as gene_penalties

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
BACKENDS = [Cox(), Ridge()]


def job(backend, samples=60, inputs=6, covariates=0):
    random = np.random.default_rng(0)
    values = random.normal(size=(samples, inputs))
    scores = values[:, 0] - values[:, -1]
    if isinstance(backend, Cox):
        target = Survival(np.ceil(9 * random.exponential(np.exp(-scores))), random.random(samples) < 0.8)
    else:
        target = Numbers(50 + scores + random.normal(size=samples))
    train = np.arange(samples) % 5 != np.arange(3)[:, None]
    return Training(
        values.astype(np.float32), np.zeros(samples, int), 1, train, 0, target=target, covariates=covariates
    )


def plain_scores(values, target, train, penalty):
    if isinstance(target, Survival):
        return (values - values.mean(axis=0)) @ fit_cox(values[train], target.take(train), penalty)
    values = values / np.sqrt(penalty + 1e-6)
    return linear_model.Ridge(1).fit(values[train], target.values[train]).predict(values)


def standardised(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


@pytest.mark.parametrize("inputs", [6, 150])
@pytest.mark.parametrize("backend", BACKENDS)
def test_votes_are_those_of_a_plain_ridge_fit_to_limited_values(backend, inputs):
    training = job(backend, inputs=inputs)
    values = standardised(np.tanh(standardised(training.inputs.astype(float)) / 3))
    penalty = gene_penalties(values, values[:, :0], training.target, 0)
    expected = [plain_scores(values, training.target, train, penalty) for train in training.train]
    np.testing.assert_allclose(backend.fit(training).votes(training.inputs)[..., 0], expected, atol=1e-4)


@pytest.mark.parametrize("backend", BACKENDS)
def test_covariates_alone_give_nearly_the_unpenalised_fit(backend):
    training = job(backend, samples=300, inputs=3, covariates=3)
    expected = plain_scores(training.inputs.astype(float), training.target, training.train[0], 0)
    np.testing.assert_allclose(backend.fit(training).votes(training.inputs)[0, :, 0], expected, atol=0.03)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_covariate_keeps_its_effect_among_thousands_of_genes(backend):
    training = job(backend, samples=120, inputs=3000, covariates=1)
    formula = backend.fit(training).formula()
    assert -1.3 < (formula.weights[0] * formula.slopes)[-1] < -0.6


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_formula_is_the_mean_model_and_sensitivity_its_derivative(backend):
    training = job(backend, covariates=2)
    models, inputs = backend.fit(training), training.inputs
    np.testing.assert_allclose(models.formula().scores(inputs), models.votes(inputs).mean(axis=0), atol=1e-5)
    changes = [models.votes(inputs + nudge) - models.votes(inputs - nudge) for nudge in 0.01 * np.eye(6)]
    np.testing.assert_allclose(models.sensitivity(inputs), np.abs(changes).mean(axis=(1, 2, 3)) / 0.02, rtol=0.01)


@pytest.mark.parametrize("inputs", [2, 100])
@pytest.mark.parametrize("backend", BACKENDS)
def test_constant_inputs_give_every_sample_the_same_vote(backend, inputs):
    training = job(backend, inputs=inputs, covariates=1)
    training.inputs[:] = 0.1
    assert not np.ptp(backend.fit(training).votes(job(backend, inputs=inputs).inputs), axis=1).any()


def test_survival_is_not_fitted_closely_to_thousands_of_idle_genes():
    training = job(Cox(), samples=150, inputs=3000)
    idle = replace(training, inputs=training.inputs[:, 1:-1])
    assert Cox().fit(idle).votes(idle.inputs)[0].std() < 1
