from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from annlang.api import read
from annlang.plugin import Dataset
from annlang.samples.related import Kinship, find_relatives, join
from real_data import real


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape)


def dataset(matrix=None, names=None, **columns):
    if matrix is None:
        matrix = noise(len(names or next(iter(columns.values()))), 60)
    names = names or [f"GSM{row}" for row in range(len(matrix))]
    columns = {name: tuple(map(str, values)) for name, values in columns.items()}
    return Dataset(matrix.astype(np.float32), tuple(names), tuple(map(str, range(matrix.shape[1]))), columns)


def families(data):
    rows = np.arange(len(data.samples))
    groups = join(rows, find_relatives(data, rows))
    return [members for group in np.unique(groups) if len(members := np.flatnonzero(groups == group).tolist()) > 1]


def runs(count, size):
    return np.arange(count * size).reshape(count, size).tolist()


def on_scale(scale, logs):
    random = np.random.default_rng(1)
    logs = logs + random.normal(5, 2, logs.shape[1])
    if scale == "counts":
        return random.poisson(2 ** (logs + 2) * random.uniform(0.5, 2, (len(logs), 1))).astype(float)
    if scale == "gaps":
        return np.where(random.random(logs.shape) < random.uniform(0, 0.4, (len(logs), 1)), np.nan, logs)
    if scale == "cohorts":
        half = len(logs) // 2
        return np.vstack([2 ** logs[:half], logs[half:] + random.normal(0, 2, logs.shape[1])])
    return logs


SCALES = pytest.mark.parametrize("scale", ["logs", "counts", "gaps", "cohorts"])


@SCALES
@pytest.mark.parametrize(("patients", "size", "spread"), [(24, 2, 0.15), (24, 2, 0.5), (12, 3, 0.3), (20, 6, 0.15)])
def test_replicates_show_in_the_values_when_every_sample_has_them(scale, patients, size, spread):
    logs = noise(patients, 500).repeat(size, axis=0) + spread * noise(patients * size, 500)
    assert families(dataset(on_scale(scale, logs))) == runs(patients, size)


@SCALES
def test_one_sample_measured_twice_is_found_among_strong_classes(scale):
    logs = noise(60, 500) + noise(3, 500).repeat(20, axis=0)
    logs[7] = logs[3] + 0.1 * noise(500)
    assert families(dataset(on_scale(scale, logs))) == [[3, 7]]


@SCALES
@pytest.mark.parametrize(
    ("sizes", "strength"), [([30, 30], 10), ([3] * 4, 3), ([6] * 10, 3), ([40, 3, 2], 1.5), ([10] * 20, 2), ([2, 2], 5)]
)
def test_samples_of_one_class_or_subtype_are_not_copies(scale, sizes, strength):
    logs = noise(sum(sizes), 500) / strength + noise(len(sizes), 500, seed=1).repeat(sizes, axis=0)
    assert families(dataset(on_scale(scale, logs))) == []


@pytest.mark.parametrize("genes", [1, 3, 20, 40])
def test_a_few_genes_make_no_copies_by_chance(genes):
    assert families(dataset(noise(400, genes))) == []
    assert families(dataset(np.round(noise(400, genes) / 3))) == []


def test_identical_samples_are_found_but_not_empty_ones():
    matrix = noise(9, 12)
    matrix[5], matrix[1:3], matrix[6:8] = matrix[0], 0, np.nan
    assert find_relatives(dataset(matrix), np.arange(9)) == [Kinship("identical values", ((0, 5),))]


def test_only_the_given_rows_count_in_any_order():
    data = dataset(patient=["a1", "a1", "a2", "a2", "a1", "a3"])
    assert find_relatives(data, np.array([4, 2, 0])) == [Kinship("the same `patient`", ((0, 4),))]
    assert find_relatives(data, np.array([], int)) == []


@pytest.mark.parametrize("column", ["patient", "Subject ID", "MouseID", "bcr_patient_barcode", "individual:ch1"])
def test_a_column_names_the_patient(column):
    values = ["P1", "p1 ", "P2", "P3", "P4", "", "", "unknown", "unknown", "NA", "NA"]
    assert families(dataset(**{column: values})) == [[0, 1]]


@pytest.mark.parametrize("values", [["yes", "no"], ["1", "0"], ["yes", "no", ""], ["mouse", "rat", "human"]])
def test_a_column_of_a_few_kinds_names_nobody(values):
    assert families(dataset(subject=values * 10)) == []


def test_each_cohort_numbers_its_own_patients():
    data = dataset(patient=[1, 1, 2, "K7", 1, 2, "K7"], cohort="aaaabbb")
    assert families(data) == [[0, 1], [3, 6]]


def test_samples_that_share_a_row_of_the_sheet():
    data = replace(dataset(names=list("abcde")), related_samples=(("b", "e"),))
    assert find_relatives(data, np.arange(5)) == [Kinship("one id or row of the sample sheet", ((1, 4),))]


@pytest.mark.parametrize(
    ("stem", "endings"),
    [
        ("TCGA-AB-10{:02}", ["-01A-11R", "-11A-01R"]),
        ("3{:02}", [f"_{number}" for number in range(1, 16)]),
        ("P{}", ["_T", "_N"]),
        ("HCC{}", ["T", "N"]),
        ("P{:02}", ["a", "b", "c"]),
        ("AD_{}", ["_rep1", "_rep2"]),
        ("GSM{}", ["", "_rep2"]),
        ("donor{}", ["_pre_rep1", "_post_rep1", "_day7"]),
    ],
)
def test_names_give_the_patient(stem, endings):
    names = [stem.format(patient) + ending for patient in range(10) for ending in endings]
    assert families(dataset(names=names)) == runs(10, len(endings))


@pytest.mark.parametrize(
    ("stems", "ending", "count"),
    [
        (["WT", "Snf2"], "_rep{:02}", 48),
        (["WT", "Snf2", "KO", "Het", "Mut"], "_rep{}", 3),
        (["AD", "control"], ".{}", 20),
        (["CMS1", "CMS2", "CMS3", "CMS4"], "_{}", 8),
        (["0", "1", "2"], "_{}", 10),
        ([f"{letter}CA" for letter in "ABCDEFGHIJKLMN"], "_{}", 5),
        ([f"plate{number}" for number in range(10)], "_{}", 12),
        ([f"1{number:02}" for number in range(10)], "-{:03}", 5),
    ],
)
def test_a_stem_that_is_a_class_or_a_place_joins_nothing(stems, ending, count):
    names = [stem + ending.format(number + 1) for stem in stems for number in range(count)]
    assert families(dataset(names=names)) == []


def test_a_letter_that_is_part_of_a_code_joins_nothing():
    names = [f"D3-A{number}{letter}" for number in range(10, 20) for letter in "BFKQTWZ"]
    assert families(dataset(names=names)) == []


def test_the_same_follow_up_age_and_sex_show_a_patient_unless_chance_explains_it(roster):
    random = np.random.default_rng(0)
    columns = {
        "event": random.integers(0, 2, 80),
        "age": random.integers(40, 80, 80),
        "sex": random.choice([*"fm"], 80),
    }
    assert roster("target survival time event", time=random.integers(1, 4, 80), **columns).kinships == []
    columns["time"] = random.integers(1, 3000, 80)
    for cells in columns.values():
        cells[77:] = cells[:3]
    (kinship,) = roster("target survival time event", **columns).kinships
    assert kinship == Kinship("the same follow-up, age and sex", ((0, 77), (1, 78), (2, 79)))


def test_joining_gives_the_connected_components():
    random = np.random.default_rng(0)
    groups, pairs = random.integers(0, 60, 100), random.integers(0, 100, (30, 2))
    joined = join(groups, [Kinship("", tuple(map(tuple, part))) for part in (pairs[:10], pairs[10:])])
    expected = connected_components(coo_array((np.ones(30), groups[pairs].T), (60, 60)))[1][groups]
    assert np.array_equal(joined[:, None] == joined, expected[:, None] == expected)


def test_the_cortex_workbook_has_72_mice():
    assert families(read(real("files/excel/Data_Cortex_Nuclear.xls"))) == runs(72, 15)


@pytest.mark.parametrize("name", ["golub", "leidinger", "montpick"])
def test_different_patients_stay_apart(name):
    assert families(read(real(f"sets/{name}/expression.tsv.gz"))) == []


@pytest.mark.parametrize("form", ["P{0}r{1}", "P{0} ({1})", "rep{1}_P{0}", "P{0}{2}.bam", "P{0}{2}_S{0}{1}_L001"])
def test_replicates_are_found_inside_the_names_of_files(form):
    names = tuple(form.format(patient, copy + 1, "abc"[copy]) for patient in range(1, 13) for copy in range(3))
    assert families(Dataset(noise(36, 5), names, tuple("abcde"))) == runs(12, 3)
