"""The slips of a first user: each is named, and none passes in silence."""

import io

import numpy as np
import pandas as pd
import pytest

import annlang.api
from annlang.blocks import Table
from annlang.output.console import console, show_mistake
from annlang.plugin import Mistake
from annlang.results.panel_charts import PanelCharts
from annlang.results.validation import Validation
from annlang.targets.predictions import NO_LEVEL
from laboratories import RECIPE, World, run


@pytest.fixture(scope="module")
def world():
    return World()


@pytest.fixture(scope="module")
def model(world):
    return run(f"validate off; {RECIPE}", *(world.cohort(25, 25) for _ in range(2))).model


def test_a_blank_panel_gene_is_named_with_its_sample(world, model):
    logs, _ = world.cohort(2, 2)
    logs.loc[logs.index[0], logs.columns.difference(model.panel)[0]] = np.nan
    logs.loc[logs.index[1], model.panel[2]] = np.nan
    (note,) = [note for note in model.prediction(logs).notes if "blank" in note]
    assert note.startswith("In 1 sample,")
    assert note.endswith(f"{logs.index[1]} ({model.panel[2]}).")


def test_adapt_names_labels_that_are_no_class_of_the_model(world, model):
    logs, sheet = world.cohort(4, 4)
    with pytest.raises(Mistake) as refusal:
        model.adapt(logs, sheet.replace({"a": "pre", "b": "post"}))
    assert "`pre`, `post`" in refusal.value.hint
    sheet.loc[sheet.index[0], "class"] = "aa"
    assert any("no class `aa`" in note for note in model.adaptation(logs, labels=sheet).notes)


def test_only_a_command_that_can_fill_a_gene_offers_to(world, model):
    logs, sheet = world.cohort(3, 3)
    logs = logs.drop(columns=model.panel[0])
    with pytest.raises(Mistake) as predicting:
        model.predict(logs)
    with pytest.raises(Mistake) as adapting:
        model.adapt(logs, sheet)
    assert "--fill-absent-genes" in predicting.value.hint
    assert "--fill-absent-genes" not in adapting.value.hint


def test_a_table_given_as_a_study_does_not_flood_the_terminal():
    with pytest.raises(Mistake) as refusal:
        annlang.api.plan_text("\n".join(f"S{row} ill" for row in range(300)))
    screen = io.StringIO()
    show_mistake(refusal.value, console(file=screen))
    assert screen.getvalue().count("error:") == 20
    assert "annlang new" in screen.getvalue().splitlines()[-1]


def test_cohorts_of_counts_and_of_logs_are_drawn_on_one_scale(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (logs, first), (other, second) = world.cohort(20, 20), world.cohort(20, 20)
    logs.T.to_csv("logs.csv")
    (2**other).round().T.to_csv("counts.csv")
    pd.concat([first, second]).to_csv("sheet.csv", index_label="sample")
    files = 'cohort a "logs.csv" values log; cohort b "counts.csv" values counts; labels "sheet.csv" column class'
    before = PanelCharts(annlang.run(f"{files}; validate off; {RECIPE}").findings).cohort_map().panels[0]
    spreads = [np.std(series.x) + np.std(series.y) for series in before.series]
    assert max(spreads) < 3 * min(spreads)


def test_a_score_without_a_level_is_not_called_withheld(world):
    study = "target survival time event; validate off; align by cohort; panel 4; backend cox; roundrobin 2"
    model = run(study, world.cohort(25, 25), world.cohort(25, 25)).model
    logs, sheet = world.cohort(20, 20)
    predicted = model.prediction(logs, labels=sheet)
    assert set(predicted.table["reason"]) == {NO_LEVEL}
    assert "withheld" not in Validation({"new": predicted}).report.answers[0].text


def test_a_failed_sample_is_shown_without_a_probability(world, model):
    logs, _ = world.cohort(2, 2)
    logs.iloc[1] = 7.0
    (table,) = [one for one in Validation({"new": model.prediction(logs)}).report.blocks if isinstance(one, Table)]
    (shares,) = [cells for heading, cells in table.columns.items() if heading.endswith(" b")]
    assert [cell.value is None for cell in shares] == [False, True, False, False]
