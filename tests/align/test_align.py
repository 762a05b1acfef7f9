"""`align`, on simulated laboratories."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import annlang
from annlang.plugin import Mistake
from annlang.targets.predictions import NO_LEVEL
from laboratories import RECIPE, World, right, run

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SCALES = {
    "log": lambda logs: logs,
    "linear": lambda logs: 2**logs / 1e4,
    "counts": lambda logs: (2**logs).round(),
    "ratio": lambda logs: 0.3 * (logs - logs.mean()),
    "ct": lambda logs: 37 - logs,
}


@pytest.fixture(scope="module")
def world():
    return World()


@pytest.fixture(scope="module")
def model(world):
    logs, sheet = world.cohort(15, 40)
    return run(f"validate off; {RECIPE}", world.cohort(40, 15), (SCALES["counts"](logs), sheet)).model


@pytest.mark.parametrize("scale", SCALES)
def test_a_new_laboratory_on_any_scale_needs_the_panel_alone(world, model, scale):
    logs, sheet = world.cohort(40, 40)
    assert right(model.predict(SCALES[scale](logs)[list(model.genes)], values=scale), sheet) > 0.8


@pytest.mark.parametrize("seed", range(6))
def test_a_samples_result_is_the_same_in_any_file(seed):
    random, world = np.random.default_rng(seed), World(2 + seed % 2, seed=seed)
    counts, scale = [20] * len(world.effects), list(SCALES)[seed % len(SCALES)]
    recipe = [
        f"{RECIPE}; calibrate",
        "align; ftest keep 9; backend forest; roundrobin 2",
        "target number age; align; panel 8; backend ridge; roundrobin 2",
        "target survival time event; align by cohort; panel 8; backend cox; roundrobin 2",
        RECIPE,
        "align; encode rank; ftest keep 9; backend centroid; roundrobin 2",
    ][seed]
    levels = world.laboratory()
    model = run(f"validate off; {recipe}", world.cohort(*counts, levels=levels), world.cohort(*counts)).model
    logs, sheet = world.cohort(*counts, levels=levels if seed == 3 else None)
    new = SCALES[scale](logs).mask(random.random(logs.shape) < 0.03)
    for one in model, model.adapt(new[::3], sheet[::3], scale):
        whole = one.predict(new, values=scale).set_index("sample")
        files = [new[:20], new[-1:], *(new.sample(size, random_state=random) for size in (1, 4, 7, 30))]
        for file in files:
            found = one.predict(file[list(one.genes)] if one.classes else file, values=scale).set_index("sample")
            expected = whole.loc[file.index]
            if one is model and seed == 2:  # a file from another laboratory may show that its level is unknown
                found, expected = (table.get("score", table["value"]).to_frame("score") for table in (found, expected))
            pd.testing.assert_frame_equal(found, expected[found.columns], atol=1e-5, check_dtype=False)


def test_a_samples_depth_changes_nothing(world, model):
    logs, _ = world.cohort(5, 5)
    deeper = logs.add(np.linspace(-4, 4, 10), axis=0)
    pd.testing.assert_frame_equal(model.predict(logs), model.predict(deeper), atol=1e-5)


def test_a_few_genes_of_a_cohort_show_that_its_values_are_turned_round(model):
    check = replace(model.trained.screen.check, typical=np.arange(6.0))
    delta_ct = np.tile([5.0, 3, 4, 2, 0, 1], (5, 1))  # Spearman's correlation is -0.89
    assert check.is_reversed(delta_ct)
    assert not check.is_reversed(-delta_ct)
    assert not check.is_reversed(delta_ct[:1])


def test_ct_values_are_refused_until_they_are_declared(world, model):
    logs, _ = world.cohort(20, 20)
    for turned, says in (37 - logs, "could be Ct values or logarithms"), (16 - logs, "only when turned round"):
        with pytest.raises(Mistake, match=says) as refusal:
            model.predict(turned)
        assert "--values ct" in refusal.value.hint
        pd.testing.assert_frame_equal(model.predict(turned, values="ct"), model.predict(logs), atol=1e-5)


def test_training_cohorts_of_ct_values_must_be_declared(world):
    logs, sheet = world.cohort(20, 20)
    with pytest.raises(Mistake, match="`align` must know what the numbers are"):
        run(f"validate off; {RECIPE}", (37 - logs, sheet), world.cohort(20, 20))


def test_steady_genes_are_preferred():
    world = World(effect=1)
    wild = np.where(np.arange(120) % 2, 4, 0.1)
    cohorts = [world.cohort(20, 20, levels=world.levels + wild * world.random.normal(size=120)) for _ in range(8)]
    panel = run("validate off; align; panel 6; backend discriminant; roundrobin 2", *cohorts).model.panel
    assert sum(int(gene[1:]) % 2 == 0 for gene in panel) >= 5


@pytest.mark.parametrize("most", [20, 17])
def test_batches_of_noise_stay_at_chance_beside_one_with_signal(most):
    """The batches' levels would give their commoner class away."""
    agree = []
    for seed in range(6):
        world = World(seed=seed)
        mixed = world.cohort(30, 30)
        world.effects[:] = 0
        batches = [world.cohort(*(most, 20 - most)[:: 1 if number % 2 else -1]) for number in range(6)]
        table = run(f"validate 3; {RECIPE}", mixed, *batches).predictions.set_index("sample")
        agree += [np.mean(table["predicted"][sheet.index] == sheet["class"].mode()[0]) for _, sheet in batches]
    assert abs(np.mean(agree) - 0.5) < 0.1


def test_left_out_cohorts_have_one_patients_figure_beside_the_adapted_one():
    world = World(effect=0.5)
    cohorts = [world.cohort(30, 30, stray=3) for _ in range(3)]
    results = run(f"validate by cohort; {RECIPE}", *cohorts)
    assert results.summary["adapted"]["error"] < results.error - 0.05
    assert all(cohort["adapted"]["error"] < 0.3 for cohort in results.summary["by_cohort"])
    assert "once it is adapted" in repr(results)


def test_an_older_cohort_is_predicted_older_and_another_platform_gets_only_a_score():
    world = World(effect=1)
    here = world.laboratory()
    study = "target number age; validate off; align; panel 12; backend ridge; roundrobin 3"
    model = run(study, world.cohort(40, 40, levels=here)).model
    elderly = model.predict(world.cohort(0, 40, levels=here)[0])
    assert elderly["diagnosed"].mean() > 0.9
    assert set(model.predict(world.cohort(0, 9, levels=here)[0][list(model.panel)])["reason"]) == {NO_LEVEL}
    assert elderly["value"].mean() == pytest.approx(70, abs=3)

    logs, sheet = world.cohort(10, 50, stray=2.5)
    for options in {}, {"reference": logs}:
        elsewhere = model.predict(logs, **options)
        assert set(elsewhere["reason"]) == {NO_LEVEL}
        assert elsewhere["value"].isna().all()
        assert np.corrcoef(elsewhere["score"], sheet["age"])[0, 1] > 0.7
    assert model.adapt(logs[::5], sheet[::5]).predict(logs)["value"].mean() == pytest.approx(sheet["age"].mean(), abs=3)


def test_survival_is_withheld_until_known_outcomes_give_a_sicker_cohort_its_own():
    world = World(effect=1)
    study = "target survival time event at 0.3; validate off; align; panel 12; backend cox; roundrobin 3"
    model = run(study, world.cohort(60, 60)).model
    logs, sheet = world.cohort(60, 60, stray=3)
    sheet["time"] /= 3
    assert model.predict(logs)["survival_0.3"].isna().all()
    typical = model.predict(logs, reference=logs)
    assert "survival_0.3" not in typical
    assert set(typical["group"]) == {"low", "high"}
    adapted = model.adapt(logs[::2], sheet[::2]).predict(logs[1::2])
    assert adapted["survival_0.3"].mean() == pytest.approx(np.mean(sheet["time"] > 0.3), abs=0.08)


def test_a_shift_that_one_sample_hides_withholds_a_whole_files_figures():
    world = World(effect=1)
    here = world.laboratory()
    study = "target survival time event at 0.3; validate off; align; panel 12; backend cox; roundrobin 3"
    model = run(study, world.cohort(60, 60, levels=here)).model
    logs, sheet = world.cohort(30, 30, levels=here)
    assert model.predict(logs, labels=sheet).attrs["metrics"]["calibration"]
    logs, sheet = world.cohort(30, 30, levels=here + world.random.normal(0, 0.8, len(here)))
    found = model.predict(logs, labels=sheet)
    assert set(found["reason"]) == {NO_LEVEL}
    metrics = found.attrs["metrics"]
    assert not metrics["calibration"]
    assert [group["samples"] for group in metrics["survival"]["groups"].values()] == [30, 30]
    assert metrics["adapted"]["concordance"] == pytest.approx(metrics["concordance"], abs=0.02)


def test_a_model_that_was_not_adapted_says_so_and_warns_of_one_call_for_all(world, model):
    mixed, sheet = world.cohort(20, 20)
    assert "not been adapted" in model.predict(mixed).attrs["notes"][-1]
    assert "same call" not in model.predict(mixed).attrs["notes"][-1]
    assert "same call" in model.predict(mixed + 2 * world.effects[0]).attrs["notes"][-1]
    assert not any("adapted" in note for note in model.adapt(mixed[17:23], sheet[17:23]).predict(mixed).attrs["notes"])


def test_gaps_constant_genes_and_tiny_batches():
    world = World()
    (one, sheet), (new, truth) = world.cohort(30, 30), world.cohort(30, 30)
    one, new = (logs.mask(world.random.random(logs.shape) < 0.1) for logs in (one, new))
    one["g0"], one["g1"] = np.nan, 5.0
    others = world.cohort(30, 30), world.cohort(1, 0), world.cohort(1, 1), world.cohort(0, 9)
    assert right(run(f"validate off; {RECIPE}", (one, sheet), *others).model.predict(new), truth) > 0.8


def test_one_gene_and_batches_of_one_sample_are_refused(world):
    with pytest.raises(Mistake, match="at least 2 genes"):
        run("validate off; align; panel 1; roundrobin 2", world.cohort(10, 10))
    logs, sheet = world.cohort(10, 10)
    with pytest.raises(Mistake, match="two training samples"):
        annlang.run(f"validate off; {RECIPE}", logs, labels=sheet.assign(cohort=sheet.index), column="class")
