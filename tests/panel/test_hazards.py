import numpy as np
import pytest

from annlang.plugin import Survival
from annlang.plugin.hazards import baseline_hazard, expected_events, fit_cox, fit_cox_models

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def follow_up(tied, samples=90, inputs=4):
    random = np.random.default_rng(0)
    values = random.normal(size=(samples, inputs))
    times = random.exponential(np.exp(-values[:, 0] + values[:, 1] / 2))
    survival = Survival(np.floor(4 * times) if tied else times, random.random(samples) < 0.7)
    return values * random.uniform(0.5, 9, inputs) + 3, survival


@pytest.mark.parametrize("penalties", [0.0, 30.0, np.array([0, 5, 500, 1.0])])
@pytest.mark.parametrize("tied", [False, True])
def test_coefficients_and_baseline_are_those_of_scikit_survival(tied, penalties):
    models = pytest.importorskip("sksurv.linear_model")
    values, survival = follow_up(tied)
    outcomes = np.rec.fromarrays([survival.events, survival.times])
    peer = models.CoxPHSurvivalAnalysis(penalties, ties="efron", tol=1e-13).fit(values, outcomes)
    coefficients = fit_cox(values, survival, penalties)
    np.testing.assert_allclose(coefficients, peer.coef_, atol=1e-6)
    if tied:  # its baseline is then Breslow's; tests/stats compares ours with R's
        return
    times, hazards = baseline_hazard(values @ coefficients, survival)
    np.testing.assert_array_equal(times, np.unique(survival.times[survival.events]))
    np.testing.assert_allclose(hazards, peer.cum_baseline_hazard_(times), rtol=1e-4)


def test_models_fitted_together_equal_those_fitted_apart():
    values, survival = follow_up(tied=True)
    train = np.random.default_rng(1).random((5, len(values))) < 0.7
    apart = [fit_cox(values[rows], survival.take(rows), 2) for rows in train]
    np.testing.assert_allclose(fit_cox_models(values, survival, 2, train), apart, atol=1e-6)


def test_as_many_events_are_expected_as_seen():
    values, survival = follow_up(tied=True)
    assert expected_events(values[:, 0] / 5, survival).sum() == pytest.approx(survival.events.sum())


def test_an_input_that_orders_all_events_gets_a_large_finite_coefficient():
    times = np.arange(40.0)
    values = np.column_stack([times < 20, -times, np.full(40, 0.1)])
    survival = Survival(times, np.ones(40, bool))
    assert 5 < fit_cox(values[:, :1], survival)[0] < 30
    coefficients = fit_cox(values, survival)
    assert 1 < coefficients[1] < 100
    assert coefficients[2] == 0
    assert np.isfinite(baseline_hazard(values @ coefficients, survival)[1]).all()


def test_without_events_or_inputs_nothing_is_learnt():
    values, survival = follow_up(tied=False)
    censored = Survival(survival.times, np.zeros(len(values), bool))
    assert not fit_cox(values, censored).any()
    assert [len(part) for part in baseline_hazard(values[:, 0], censored)] == [0, 0]
    assert fit_cox(values[:, :0], survival).shape == (0,)


def test_small_awkward_problems_give_finite_coefficients():
    random = np.random.default_rng(0)
    for _ in range(150):
        samples, inputs = random.integers(1, 25), random.integers(1, 8)
        values = random.standard_cauchy((samples, inputs)).round()[:, random.integers(inputs, size=inputs)]
        survival = Survival(random.integers(0, 9, samples).astype(float), random.random(samples) < random.random())
        assert np.isfinite(fit_cox(values, survival)).all()
