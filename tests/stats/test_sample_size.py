"""The published examples, and studies simulated at the sizes given."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from annlang.plugin import Survival
from annlang.stats import accuracy, calibration, discrimination, sample_size
from annlang.stats.estimates import Design, estimate


def width(found):
    return found.interval[1] - found.interval[0]


def test_the_example_of_pmvalsampsize():
    """Its tests give 905 and 4,252 for a prevalence of 1.8%, a C of 0.8, and a width of 1 for observed / expected."""
    risks = expit(stats.norm.ppf(np.arange(0.5, 1000) / 1000, -5, 2.5))
    sizes = sample_size.for_classes(0.8, 0.018, risks, calibration_width=1)
    assert sizes["AUC"] == pytest.approx(4252, abs=1)
    assert sizes["observed / expected"] == pytest.approx(905, abs=1)


def test_a_diagnosis_simulated_at_its_sizes_reaches_its_widths():
    random = np.random.default_rng(0)

    def study(size):
        risks = expit(random.normal(-1, 1.5, size))
        return risks[None], random.random(size) < risks, Design(np.arange(size))

    risks, ill, design = study(50_000)
    sizes = sample_size.for_classes(discrimination.auc(risks, ill, design).value, ill.mean(), risks[0])
    areas = [width(estimate(discrimination.auc(*study(sizes["AUC"])))) for _ in range(20)]
    slopes = [width(calibration.calibration(*study(sizes["calibration slope"])).slope) for _ in range(20)]
    assert (np.mean(areas), np.mean(slopes)) == pytest.approx((0.1, 0.2), rel=0.06)

    size = sample_size.for_net_benefit(np.mean(risks[0, ill] > 0.3), np.mean(risks[0, ~ill] <= 0.3), ill.mean(), 0.3)
    benefits = [calibration.net_benefit(*one[:2], [0.3])[0] / one[1].mean() for one in map(study, [size] * 400)]
    assert 3.92 * np.std(benefits) == pytest.approx(0.2, rel=0.1)


def test_a_prognosis_simulated_at_its_sizes_reaches_its_widths():
    random = np.random.default_rng(1)

    def study(size):
        hazards = np.exp(random.normal(-2.3, 0.9, size))
        ends, losses = random.exponential(1 / hazards), np.minimum(random.exponential(6, size), 5.001)
        return -np.expm1(-5 * hazards)[None], Survival(np.minimum(ends, losses), ends < losses), Design(np.arange(size))

    risks, follow_up, _ = study(3000)
    sizes, events = sample_size.for_survival(5, risks[0], follow_up, random)
    indices = [width(estimate(discrimination.concordance(*study(sizes["concordance"])))) for _ in range(30)]
    slopes = [width(calibration.calibration_at(5, *study(sizes["calibration slope"])).slope) for _ in range(10)]
    lines = [calibration.calibration_at(5, *study(sizes["observed / expected"])) for _ in range(150)]
    assert (np.mean(indices), np.mean(slopes)) == pytest.approx((0.1, 0.2), rel=0.07)
    assert 3.92 * np.std([line.observed / line.expected for line in lines]) == pytest.approx(0.2, rel=0.2)
    assert 0.9 < np.mean([low < 0 < high for low, high in (line.intercept.interval for line in lines)]) < 0.99
    assert events == pytest.approx(follow_up.events.mean(), abs=0.02)


def test_a_number_simulated_at_its_sizes_reaches_its_widths():
    sizes, random = sample_size.for_numbers(0.5), np.random.default_rng(2)
    size = sizes["R\N{SUPERSCRIPT TWO}"]
    predicted, noise = random.normal(size=(2, 20, size))
    studies = list(zip(predicted, predicted + noise, strict=True))
    widths = [width(estimate(accuracy.r_squared(said[None], true, Design(np.arange(size))))) for said, true in studies]
    some = slice(sizes["calibration slope"])
    slopes = [3.92 * stats.linregress(said[some], true[some]).stderr for said, true in studies]
    assert (np.mean(widths), np.mean(slopes)) == pytest.approx((0.1, 0.2), rel=0.05)


@pytest.mark.parametrize("rate", [0.5, 0.9, 1])
def test_a_rate_gets_the_fewest_cases_that_reach_the_width(rate):
    from annlang.stats.estimates import wilson_interval

    cases = sample_size.for_rate(rate, share=1)
    assert np.ptp(wilson_interval(rate, cases)) <= 0.1 < np.ptp(wilson_interval(rate, cases - 1))


@pytest.mark.parametrize(("rate", "aim"), [(0.95, 0.9), (0.8, 0.7)])
def test_an_aim_is_shown_with_the_stated_power(rate, aim):
    cases = sample_size.to_show_aim(rate, aim, share=1)
    enough = next(k for k in range(cases) if stats.binomtest(k, cases).proportion_ci(method="wilson").low > aim)
    assert stats.binom.sf(enough - 1, cases, rate) == pytest.approx(0.9, abs=0.03)
    assert sample_size.to_show_aim(rate, aim, share=0.25) == 4 * cases
    assert sample_size.to_show_aim(aim, rate, share=1) is None
