"""How a list chooses, how often the outer loop repeats, and what the covariates keep from the genes."""

import numpy as np
import pytest

import annlang
from annlang.engine.repeats import default_repeats
from synthetic import followed, simulated

pytestmark = pytest.mark.all_repeats
LIST = "validate 10; panel 2, 5, 40; backend discriminant; roundrobin 3"


def tuning(study, real, effect):
    matrix, sheet = simulated(120, 1500, effect=0)
    matrix.iloc[1::2, :real] += effect
    return annlang.run(study, matrix, labels=sheet, jobs=1).summary["stages"][-1]["tuning"]


def test_a_list_takes_few_genes_where_few_are_real_and_many_where_many_are():
    few, many = tuning(LIST, 2, 1.3), tuning(LIST, 150, 0.5)
    assert few["chosen"] != "40" == many["chosen"]
    assert few["chosen_in_folds"].get("40", 0) <= 2
    assert many["chosen_in_folds"]["40"] >= 8
    largest = few["candidates"][-1]
    assert largest["single_model_error"] + 0.1 < largest["inner_error"]


def test_the_stages_own_votes_can_be_asked_for():
    found = tuning(f"choose apparent; {LIST}", 2, 1.3)
    assert found["chosen_in_folds"] == {"40": 10}
    assert found["candidates"][0]["inner_error"] is None


def test_the_winner_is_the_model_that_its_values_give_alone():
    matrix, sheet = followed(effect=1.5)
    study = "target survival time event; validate off; panel {}; roundrobin 3; panel {}; retrain"
    listed = annlang.run(study.format("8, 20", "1, 6"), matrix, labels=sheet)
    sizes = [stage["genes"] for stage in listed.summary["stages"]]
    assert sizes[1] == 1
    assert listed.model.predict(matrix).equals(
        annlang.run(study.format(*sizes), matrix, labels=sheet).model.predict(matrix)
    )


@pytest.mark.parametrize(
    ("study", "samples", "genes", "repeats"),
    [
        ("panel 20; backend discriminant; roundrobin 5 x4; calibrate", 100, 20_000, 10),
        ("panel 20; backend discriminant; roundrobin 5 x4", 500, 20_000, 4),
        ("panel 20; backend discriminant; roundrobin 5 x4", 2000, 200, 1),
        ("roundrobin 10", 100, 12_000, 10),
        ("roundrobin 10 x10", 100, 12_000, 4),
        ("roundrobin 10 x10; threshold sensitivity 90%", 100, 12_000, 1),
    ],
)
def test_repeats_are_fewer_where_they_would_add_little_or_cost_much(study, samples, genes, repeats):
    assert default_repeats(annlang.plan(study).recipe, samples, genes) == repeats


def test_only_a_study_that_states_no_loop_is_repeated_and_curves_and_shuffles_leave_its_headline(monkeypatch):
    matrix, sheet = simulated(30, effect=0.8)

    def run(settings):
        return annlang.run(f"{settings}; ftest keep 3; backend centroid; roundrobin 2", matrix, labels=sheet).summary

    monkeypatch.setattr("annlang.engine.run.repeats_for_curves", lambda *given: 1)
    once, stated, silent = run("validate 10"), run("validate 10 x10"), run("permute 2; curve genes 3 samples 50%")
    assert [one["validation"]["repeats"] for one in (once, stated, silent)] == [1, 10, 10]
    assert silent["stages"][-1]["error"] == stated["stages"][-1]["error"]
    assert silent["curves"]["genes"][0]["interval"] == once["stages"][-1]["interval"]
    assert silent["permutation"]["errors"] == run("validate 10; permute 2")["permutation"]["errors"]


@pytest.mark.parametrize("target", ["target survival time event", "target number level", "labels column class"])
def test_genes_that_echo_a_coded_covariate_get_no_credit(target):
    (matrix, sheet), random = simulated(200, effect=0), np.random.default_rng(0)
    hospital = random.integers(1, 5, 200)
    level = np.array([0, 1.0, -1, -1, 1])[hospital]
    matrix.iloc[:, :5] += 2 * level[:, None]
    sheet = sheet.assign(
        hospital=hospital, time=random.exponential(np.exp(-level)), event=1, level=level + random.normal(size=200)
    )
    sheet["class"] = np.where(sheet["level"] > 0, "B", "A")
    backend = "backend discriminant;" if "class" in target else ""
    results = annlang.run(
        f"{target}; covariates hospital; validate 5 x2; panel 5; {backend} roundrobin 3", matrix, labels=sheet
    )
    added = results.summary["added_value"]
    assert added["difference"] < 0.02
    assert added["covariates_alone"] > (0.4 if "number" in target else 0.68)
    assert "hospital had knots at 2 and 3" in results.methods
