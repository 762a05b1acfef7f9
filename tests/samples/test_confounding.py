from datetime import date, timedelta

import numpy as np
import pytest

from annlang.plugin import Dataset
from annlang.reading.columns import positive_class
from annlang.samples.confounding import confounded_with

ROWS = np.arange(48)
LABELS = ROWS // 24


def found(labels=LABELS, skip=(), **columns):
    columns = {name: tuple(map(str, values)) for name, values in columns.items()}
    dataset = Dataset(np.empty((48, 0)), tuple(f"s{row}" for row in ROWS), (), columns)
    return confounded_with(dataset, ROWS[::-1], labels[::-1], skip)


@pytest.mark.parametrize("column", ["batch", "Plate ID", "scanDate", "tissue_source_site", "population", "seqbatch"])
def test_a_circumstance_that_mirrors_the_classes_is_named(column):
    assert found(**{column: LABELS}) == [column]
    assert found(skip=[column], **{column: LABELS}) == []


@pytest.mark.parametrize("column", ["histology", "status", "tumor_site", "study_group", "date_of_death", "platelets"])
def test_the_class_under_another_name_is_not(column):
    assert found(**{column: LABELS}) == []


def test_several_batches_in_each_class_and_a_few_exceptions():
    assert found(batch=ROWS // 4) == ["batch"]
    assert found(batch=np.where(ROWS % 16 == 0, 1 - LABELS, LABELS)) == ["batch"]
    assert found(batch=np.where(ROWS % 4 == 0, 1 - LABELS, LABELS)) == []


def test_a_value_for_each_sample_or_patient_mirrors_nothing():
    assert found(run=ROWS) == []
    assert found(run=np.maximum(ROWS, 3)) == []
    assert found(run=ROWS // 4, patient=ROWS // 4) == []


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y 10:30", "%d-%b-%Y", "%Y%m%d"])
def test_classes_measured_in_turn_a_sample_a_day(form):
    days = np.array([(date(2020, 1, 1) + timedelta(int(day))).strftime(form) for day in ROWS * 2 + LABELS * 60])
    assert found(scan_date=days) == ["scan_date"]
    assert found(ROWS % 2, scan_date=days) == []


def test_one_class_of_several_with_a_batch_of_its_own():
    assert found(ROWS // 12, batch=ROWS < 12) == ["batch"]
    assert found(ROWS // 12, batch=ROWS // 24) == ["batch"]
    assert found(ROWS // 12, batch=ROWS % 2) == []


def test_batches_drawn_at_random_are_hardly_ever_named():
    random = np.random.default_rng(0)
    trials = [(size, count) for size in (4, 10, 24) for count in (1, 2, 5, 12, 20)] * 20
    assert sum(bool(found(1 * (size > ROWS), batch=random.integers(0, count, 48))) for size, count in trials) <= 3


@pytest.mark.parametrize(
    "pair",
    [
        *(f"{name}|x" for name in ["control", "ctrl", "Normal", "healthy", "benign", "other", "untreated", "WT"]),
        *["alive|dead", "survived|failed", "Solid Tissue Normal|Primary Tumor", "controls|cases", "HC|AD", "ER-|ER+"],
        *["non-responder|responder", "nonresponder|responder", "no|yes", "0|1", "-1|1", "wild type|KRAS", "N|Y"],
        *["not_active|active", "inactive|active", "ER_neg|ER_pos", "healthy|not healthy", "normal|abnormal"],
        *["normal|non-small cell carcinoma", "disease-free|recurred", "tumor-adjacent|tumor", "FALSE|TRUE"],
        *["healthy|unhealthy", "low risk|high risk", "non-tumor|tumor", "other|triple negative", "MSS|MSI+"],
    ],
)
def test_the_positive_class_in_either_order(pair):
    negative, positive = pair.split("|")
    assert positive_class((negative, positive)) == 1
    assert positive_class((positive, negative)) == 0


@pytest.mark.parametrize("pair", ["ALL|AML", "control|normal", "B-cell|T-cell", "other|alive"])
def test_where_the_names_tell_nothing_it_is_the_second(pair):
    first, second = pair.split("|")
    assert positive_class((first, second)) == positive_class((second, first)) == 1
