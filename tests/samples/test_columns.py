"""The types of the sheet's columns: codes for missing, categories, spellings and units."""

import numpy as np
import pytest

from annlang.plugin import Mistake
from annlang.reading.covariates import likely_codes

AGES = np.random.default_rng(0).integers(35, 85, 40)
CLASSES = ["ill", "well"] * 20
COHORTS = ["a"] * 20 + ["b"] * 20
STUDY = "labels column state; covariates x"


@pytest.mark.parametrize(
    "cells, codes",
    [
        ("40 61 77 999", "999"),
        ("40 61 77 998 999", "998 999"),
        ("0 1 9", "9"),
        ("0 2 5 14 -1", "-1"),
        ("21.5 30.1 99.9 -99", "-99 99.9"),
        ("I II Unknown", "Unknown"),
        ("40 61 77 99", ""),
        ("12 999 2400", ""),
        ("-1 0 1", ""),
        ("-1 1", ""),
        ("6 7 8 9", ""),
        ("0.4 3 8 1200", ""),
    ],
)
def test_a_code_for_missing_lies_apart_from_the_values(cells, codes):
    assert likely_codes(cells.split()) == codes.split()


@pytest.mark.parametrize("code", ["999", "-99", "999.0", "not reported", "pending"])
def test_the_hint_for_a_code_gives_what_blanks_give(roster, code):
    coded, blank = ([gap] * 4 + AGES[4:].tolist() for gap in (code, ""))
    with pytest.raises(Mistake, match='`missing "') as refusal:
        roster(STUDY, state=CLASSES, x=coded)
    option = next(part for part in refusal.value.hint.split("`") if part.startswith("missing"))
    found = roster(STUDY.replace("state", f"state {option}"), state=CLASSES, x=coded)
    np.testing.assert_array_equal(found.covariate_values, roster(STUDY, state=CLASSES, x=blank).covariate_values)
    assert np.isnan(found.covariate_values).sum() == 4


def test_a_code_in_a_number_that_is_learnt_is_refused_unless_trusted(roster):
    with pytest.raises(Mistake, match='`trust "x"`'):
        roster("target number x", x=[999, *AGES])
    assert roster("target number x; trust x", x=[999, *AGES]).target.values[0] == 999


def test_numbers_can_be_categories(roster):
    columns = {"state": CLASSES, "x": np.arange(40) // 10 + 1}
    assert roster(STUDY, **columns).covariate_values.shape == (40, 1)
    assert roster(f"{STUDY}; categories X", **columns).covariates[0].input_names == ["x = 2", "x = 3", "x = 4"]


@pytest.mark.parametrize(
    "pair", ["Stage II|stage_2", "II|Stage II", "M|male", "\uff46|f", "ER+|ER positive", "non-smoker|nonsmoker"]
)
def test_two_spellings_of_one_category_are_refused(roster, pair):
    cells = [*pair.split("|"), "other", "other", "other"] * 8
    for study in ("labels column state; covariates stage", "labels column stage"):
        with pytest.raises(Mistake, match="seem to be one category"):
            roster(study, state=CLASSES, stage=cells)


@pytest.mark.parametrize("values", ["ER+|ER-", "<5|>5|5", "1-2|12|1.2|x", "A|AB|B", "I|II|IIA|IV", "-1|1|x"])
def test_different_categories_stay_apart(roster, values):
    cells = np.resize(np.repeat(values.split("|"), 2), 40)
    assert set(roster(STUDY, state=CLASSES, x=cells).covariates[0].levels) == set(cells)


@pytest.mark.parametrize(
    "cells, cause",
    [
        (np.where(np.arange(40) < 20, AGES, AGES * 12), "two units"),
        (["early", "early", "late", "late"] * 5 + ["low", "low", "high", "high"] * 5, "none of those in the other"),
    ],
)
def test_cohorts_must_meet(roster, cells, cause):
    with pytest.raises(Mistake, match=cause):
        roster(STUDY, state=CLASSES, x=cells, cohort=COHORTS)
    assert not np.isnan(roster(f"{STUDY}; trust x", state=CLASSES, x=cells, cohort=COHORTS).covariate_values).any()


@pytest.mark.parametrize("cells", [np.where(np.arange(40) < 20, AGES, AGES // 4), COHORTS])
def test_children_beside_adults_and_a_cohorts_own_name_pass(roster, cells):
    assert len(roster(STUDY, state=CLASSES, x=cells, cohort=COHORTS).training) == 40


def test_unknown_is_no_class_unless_the_study_lists_it(roster):
    cells = ["ill", "well", "Unknown", "well"] * 10
    with pytest.raises(Mistake, match='`missing "Unknown"`'):
        roster("labels column state", state=cells)
    assert roster("labels column state missing unknown", state=cells).classes == ("ill", "well")
    assert roster("labels column state; classes ill, unknown", state=cells).classes == ("ill", "Unknown")
