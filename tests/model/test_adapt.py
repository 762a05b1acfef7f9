"""`adapt`, and what a model knows of scales and of its own samples."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import annlang
from annlang.model.trained import OUT_OF_RANGE
from annlang.plugin import Mistake
from laboratories import RECIPE, World, right, run

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def world():
    return World()


@pytest.fixture
def model(world):
    return run(f"validate by cohort; {RECIPE}; calibrate", *(world.cohort(25, 25) for _ in range(3))).model


def answers(model, values, labels=None, **options):
    return {one.question: one for one in model.adaptation(values, labels=labels, **options).report.answers}


@pytest.mark.parametrize("known", [(3, 3), (6, 0), None], ids=["both classes", "controls", "typical cohort"])
def test_a_far_laboratory_gets_its_cut_off_back(world, model, known):
    levels = world.laboratory() + 3 * world.effects[1]  # everyone looks ill
    (plate, sheet), (new, truth) = world.cohort(*known or (35, 15), levels=levels), world.cohort(50, 50, levels=levels)
    plate, new = (37 - logs[list(model.panel)] for logs in (plate, new))
    assert right(model.predict(new, values="ct"), truth) < 0.7
    adapted = model.adapt(plate, sheet if known else None, "ct")
    assert right(adapted.predict(new), truth) > 0.88


def test_a_reference_is_an_adaptation_without_labels(world, model):
    logs, _ = world.cohort(30, 20)
    pd.testing.assert_frame_equal(model.predict(logs[:2], reference=logs), model.adapt(logs).predict(logs[:2]))
    with pytest.raises(Mistake, match="the reference read counts"):
        model.predict(logs, reference=(2**logs).round())


@pytest.mark.parametrize("steps", ["normalize tmm; log2 plus 1; panel 12", "log2 plus 1; panel 12 alone"])
def test_a_model_without_align_is_adapted_from_its_panel_alone(world, steps):
    logs, sheet = world.cohort(40, 40)
    model = run(f"validate off; {steps}; backend discriminant; roundrobin 3", ((2**logs).round(), sheet)).model
    logs, sheet = world.cohort(43, 43, stray=3)
    ct = 37 - logs[list(model.panel)]
    adapted = model.adapt(ct[40:46], sheet[40:46], "ct")
    assert adapted.genes == model.panel
    assert right(adapted.predict(ct), sheet) > 0.88


def test_a_model_that_cannot_be_adapted_says_what_would(world):
    logs, sheet = world.cohort(30, 30)
    rising = logs.add(3.0 * (sheet["class"] == "b"), axis=0).iloc[:, 20:]
    for values, says in (2**logs, "known to be logarithms"), (rising, "rise and fall together"):
        model = run("validate off; ftest keep 8; backend discriminant; roundrobin 2", (values, sheet)).model
        with pytest.raises(Mistake, match=says):
            model.adapt(values, sheet)


def test_samples_that_contradict_the_model_or_may_be_one_class_are_refused(world, model):
    logs, sheet = world.cohort(3, 3)
    with pytest.raises(Mistake, match="the wrong way round"):
        model.adapt(logs, sheet[::-1].set_axis(sheet.index))
    for counts in (40, 0), (0, 40):
        with pytest.raises(Mistake, match="may all be of one class"):
            model.adapt(world.cohort(*counts)[0])
    for labels, says in (None, "takes 5 typical samples"), (sheet, "takes 2 known samples"):
        with pytest.raises(Mistake, match=says):
            model.adapt(logs[:1], labels)
    with pytest.raises(Mistake, match=f"has a value for {model.panel[0]}"):
        model.adapt(logs.assign(**{model.panel[0]: np.nan}), sheet)


def test_the_report_names_a_failed_gene_and_a_wrong_label(world, model):
    logs, sheet = world.cohort(40, 40)
    gene = next(gene for gene in model.panel if int(gene[1:]) < 20)
    assert answers(model, logs, sheet)["Does any gene seem to fail?"].short == "None found"
    broken = logs.assign(**{gene: world.random.normal(5, 0.3, 80) + logs.mean(axis=1)})
    assert answers(model, broken, sheet)["Does any gene seem to fail?"].short == gene
    sheet.iloc[35, 0] = "b"
    assert sheet.index[35] in answers(model, logs[34:46], sheet)["Do the samples behave as in training?"].text


def test_the_cut_off_lies_as_near_as_the_report_says(world, model):
    covered = []
    for _ in range(40):
        levels = world.laboratory(3)
        plate, sheet = world.cohort(3, 3, levels=levels)
        adaptation = model.adaptation(plate, labels=sheet)
        said = next(one.short for one in adaptation.report.answers if "cut-off" in one.question).split()[1]
        centres = pd.DataFrame(levels + world.effects).add_prefix("g")[list(model.panel)].to_numpy()
        laboratory, profile = adaptation.fit.laboratory, model.trained.profile
        low, high = (laboratory.apply(centres) - profile.centres) @ profile.axes()[:, 0]
        covered.append(abs((low + high) / 2 / (high - low)) <= float(said[:-1]) / 100)
    assert np.mean(covered) >= 0.85


def test_a_threshold_keeps_its_aim_after_adapting():
    world = World(effect=0.35)
    cohorts = [world.cohort(60, 60, stray=1.5) for _ in range(3)]
    model = run(f"validate by cohort; {RECIPE}; calibrate; threshold sensitivity 90%", *cohorts).model
    found = []
    for _ in range(15):
        logs, sheet = world.cohort(55, 55, stray=1.5)
        table = model.adapt(logs[50:60], sheet[50:60]).predict(logs[60:])
        found.append(right(table, sheet))
    assert 0.84 < np.mean(found) < 0.96


def test_a_training_cohorts_unit_does_not_move_the_adapted_cut_off():
    world = World(effect=0.4)
    narrow, (logs, sheet), (new, known) = (world.cohort(40, 40) for _ in range(3))
    study = f"validate off; {RECIPE}; calibrate; threshold specificity 95%"
    models = [run(study, narrow, (unit * (logs - 7), sheet)).model.adapt(new, known) for unit in (1.5, 3)]
    pd.testing.assert_frame_equal(*(model.predict(new) for model in models), atol=1e-3)


def test_an_adapted_model_withholds_values_in_another_unit_and_converts_declared_ones(world, model):
    logs, sheet = world.cohort(10, 10)
    adapted = model.adapt(40 - logs[7:13], sheet[7:13], "ct")
    panel = logs[list(model.panel)]
    for wrong in panel, 2**panel, (40 - panel).assign(**{model.panel[0]: 50}):
        assert set(adapted.predict(wrong)["reason"]) == {OUT_OF_RANGE}
    expected = adapted.predict(40 - panel).filter(like="probability")
    for values, scale in (panel, "log"), (2**panel, "linear"):
        pd.testing.assert_frame_equal(adapted.predict(values, values=scale)[expected.columns], expected, atol=1e-4)
    with pytest.raises(Mistake, match="cannot be turned exactly"):
        adapted.predict(panel, values="ratio")


@pytest.mark.parametrize("code", [0, 999])
def test_a_code_among_ct_values_is_refused_though_they_are_not_declared(world, model, code):
    logs, sheet = world.cohort(5, 5)
    cts = 37 - logs[list(model.panel)]
    adapted = model.adapt(cts, sheet, "ct")
    cts.iloc[0, 0] = code
    for attempt in model.predict, adapted.predict, lambda values: adapted.adapt(values, sheet):
        with pytest.raises(Mistake, match=f"is {code}, which is no Ct"):
            attempt(cts)
    assert adapted.predict(cts, missing=code)["diagnosed"].all()


@pytest.mark.parametrize("follow_up", ["target survival time event", "survival time event horizon 0.3"])
def test_a_saved_model_refuses_follow_up_in_another_unit_and_keeps_its_sheets_codes(world, follow_up, tmp_path):
    logs, sheet = world.cohort(40, 40, levels=world.levels)
    sheet.iloc[:2, sheet.columns.get_loc("age")] = 999
    sheet.to_csv(tmp_path / "sheet.csv")
    study = f'labels "{tmp_path}/sheet.csv" missing 999; {follow_up} unit years; covariates age; validate off'
    annlang.run(f"{study}; panel 4; roundrobin 2", logs).model.save(tmp_path / "model.annlang")
    model, new = annlang.load_model(tmp_path / "model.annlang"), logs + world.random.normal(0, 0.3, logs.shape)
    in_years = model.predict(new, labels=sheet)
    assert "`age` is blank in 2 samples" in " ".join(in_years.attrs["notes"])
    in_days = sheet.assign(time=sheet["time"] * 365.25)
    with pytest.raises(Mistake, match="seems to have another unit"):
        model.predict(new, labels=in_days)
    pd.testing.assert_frame_equal(model.predict(new, labels=in_days, unit="days"), in_years)
    with pytest.raises(Mistake, match="`age` seems to have two units"):
        model.predict(new, labels=sheet.assign(age=sheet["age"] * 365))


def test_a_model_recognises_its_training_samples_under_other_names_and_scales(world):
    (logs, sheet), (new, truth) = world.cohort(20, 20), world.cohort(10, 10)
    model = run(f"validate 5; {RECIPE}", (logs, sheet)).model
    labels = pd.concat([sheet, truth]).rename(index=str.upper)
    both = pd.concat([logs, new]).rename(index=str.upper)
    for file in both, both[list(model.panel)], 2**both:
        table = model.predict(file, labels=labels)
        assert table["set"].tolist() == ["training"] * 40 + ["holdout"] * 20
        assert table.attrs["metrics"]["samples"] == 20


def test_from_a_run_to_a_laboratorys_validation_by_the_commands(world, model, tmp_path):
    def command(*arguments):
        line = [sys.executable, "-m", "annlang", *arguments]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False)

    model.save(tmp_path / "model.annlang")
    logs, sheet = world.cohort(30, 30, levels=world.laboratory() + 3 * world.effects[1])
    (37 - logs[list(model.panel)]).T.to_csv(tmp_path / "plates.csv")
    sheet.to_csv(tmp_path / "all.csv")
    sheet[27:33].to_csv(tmp_path / "known.csv")
    before = command("predict", "model.annlang", "plates.csv", "--values", "ct", "--labels", "all.csv")
    assert "Did it hold up? Only once it is adapted" in before.stdout
    done = command("adapt", "model.annlang", "plates.csv", "--values", "ct", "--labels", "known.csv", "--out", "lab")
    assert done.returncode == 0, done.stderr
    assert {"model.annlang", "formula.csv", "calculator.xlsx", "report.html"} <= {
        path.name for path in (tmp_path / "lab").iterdir()
    }
    after = json.loads(command("predict", "lab", "plates.csv", "--labels", "all.csv", "--json").stdout)
    assert (after["samples"], after["error"] < 0.12) == (54, True)
    assert annlang.load_model(tmp_path / "lab").trained.scale == "ct"
