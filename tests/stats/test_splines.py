import numpy as np
import pytest

from annlang.plugin import Classes, Numbers, Survival
from annlang.stats.estimates import Design
from annlang.stats.regression import hazard_ratio
from annlang.stats.splines import choose_knots, to_adjust_for

COUNT = 200
TARGETS = {
    "number": lambda effect, random: Numbers(effect + random.normal(size=COUNT)),
    "survival": lambda effect, random: Survival(random.exponential(np.exp(-effect)), random.random(COUNT) < 0.8),
    "classes": lambda effect, random: Classes(1 * (effect + random.logistic(size=COUNT) > 0), ("a", "b")),
}
EVERYONE = [np.arange(COUNT)]


@pytest.mark.parametrize("kind", TARGETS)
def test_only_the_covariates_that_bend_get_knots(kind):
    random = np.random.default_rng(0)
    age, hospital, sex = random.normal(60, 10, COUNT), random.integers(1, 5, COUNT), random.integers(2, size=COUNT)
    effect = ((age - 60) / 10) ** 2 + np.array([0, -2, 1, -2, 0])[hospital] + sex
    age[:5] = np.nan
    knots = choose_knots(np.column_stack([sex, age, hospital]), TARGETS[kind](effect, random), EVERYONE)
    assert [column for column, _ in knots] == [1, 1, 1, 2, 2]
    assert [at for _, at in knots[:3]] == pytest.approx(np.nanquantile(age, [0.25, 0.5, 0.75]), abs=1)
    assert [at for _, at in knots[3:]] == [2, 3]


@pytest.mark.parametrize("kind", TARGETS)
def test_a_straight_effect_nearly_always_stays_straight(kind):
    random = np.random.default_rng(1)
    ages = random.normal(size=(100, COUNT))
    assert sum(bool(choose_knots(age[:, None], TARGETS[kind](age, random), EVERYONE)) for age in ages) <= 11


def test_a_group_that_echoes_a_code_has_no_hazard_of_its_own():
    random = np.random.default_rng(3)
    hospital = random.integers(1, 5, (COUNT, 1)).astype(float)
    worse = np.isin(hospital[:, 0], [1, 4])
    follow_up, design = TARGETS["survival"](2.0 * worse, random), Design(np.arange(COUNT))
    high = (worse ^ (random.random(COUNT) < 0.15))[None]
    assert hazard_ratio(high, follow_up, design, hospital).interval[0] > 1.5
    low, top = hazard_ratio(high, follow_up, design, to_adjust_for(hospital, follow_up, EVERYONE)).interval
    assert low < 1 < top


def test_the_middle_one_of_three_classes_is_a_bend():
    age = np.random.default_rng(2).normal(size=COUNT)
    assert choose_knots(age[:, None], Classes(np.digitize(age, [-0.5, 0.5]), ("a", "b", "c")), EVERYONE)
