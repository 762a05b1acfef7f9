import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import annlang
from annlang.cli.app import app
from annlang.plugin import Dataset, Mistake
from annlang.suggest import NewOptions, Origin, suggest_study
from real_data import real
from synthetic import followed

pytestmark = pytest.mark.filterwarnings("error")
RANDOM = np.random.default_rng(0)
RATIOS = RANDOM.normal(size=(40, 200))
LOGGED = RATIOS / 2 + RANDOM.normal(7, 2, 200)
BRIGHTNESS = RANDOM.normal(size=(40, 1))
COUNTS = RANDOM.poisson(2 ** (2 * LOGGED - 12)).astype(float)
CLASSES = ["ill", "well"] * 20


def study(matrix=RATIOS, genes=None, samples=None, **columns):
    dataset = Dataset(
        matrix,
        tuple(samples or (f"s{row}" for row in range(len(matrix)))),
        tuple(f"g{column}" for column in range(matrix.shape[1])),
        {name: tuple(map(str, values)) for name, values in {"state": CLASSES, **columns}.items()},
    )
    text = suggest_study(dataset, [Origin("khan")], NewOptions(column="state", genes=genes))
    assert annlang.check(text) == []
    return text.splitlines()


def starting(lines, *words):
    return [line for line in lines if line.startswith(words)]


def new(*arguments):
    return CliRunner().invoke(app, ["new", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.mark.parametrize(
    ("matrix", "steps"),
    [
        (RATIOS, []),
        (LOGGED, []),
        (LOGGED + BRIGHTNESS, ["alone"]),
        (np.log2(1 + 2 ** (2 * LOGGED[0] - 15 + RATIOS / 20)), []),
        (3**RATIOS, ["log2"]),
        (2**LOGGED, ["log2"]),
        (2 ** (LOGGED + BRIGHTNESS), ["log2", "alone"]),
        (np.where(LOGGED > 6, 2**LOGGED, 50 * np.sign(RATIOS)), ["log2 floor 50"]),
        (COUNTS, ["filter detected above 10%", "normalize tmm", "log2 plus 1"]),
        (COUNTS / 3.7, ["filter detected above 10%", "normalize tmm", "log2 plus 1"]),
        (np.where(np.arange(200) < 9, np.nan, RATIOS), ["filter missing below 30%"]),
        (np.zeros((40, 3)), []),
    ],
)
def test_the_preparation_suits_the_values(matrix, steps):
    lines = study(matrix)
    assert starting(lines, "filter", "normalize", "log2") + ["alone"] * ("panel 20 alone" in lines) == steps


def test_the_panel_has_one_size_and_a_curve():
    assert starting(study(), "panel", "curve") == ["panel 20", "curve genes 2, 5, 10, 20, 40"]
    assert starting(study(genes=12), "panel", "curve") == ["panel 12", "curve genes 2, 5, 10, 12, 20, 40"]
    assert starting(study(RATIOS[:, :8]), "panel", "curve") == ["panel 8", "curve genes 2, 5, 8"]
    assert starting(study(COUNTS, genes=10), "panel", "normalize") == ["panel 10 alone"]
    with pytest.raises(Mistake, match="cannot be chosen from 200"):
        study(genes=201)


def test_small_classes_are_left_out():
    state = ["type A"] * 20 + ["2"] * 17 + ["rare"] * 2 + ["NA"]
    assert starting(study(state=state), "classes") == ['classes "type A", "2"']


@pytest.mark.parametrize(
    ("state", "cause"), [(["a"] * 38 + ["b"] * 2, "needs two classes"), (range(40), "does not hold classes")]
)
def test_labels_that_cannot_be_learnt(state, cause):
    with pytest.raises(Mistake, match=cause):
        study(state=state)


@pytest.mark.parametrize(
    ("column", "values", "grouped"),
    [
        ("Patient ID", np.arange(40) // 2, True),
        ("donor", [""] * 38 + ["d1"] * 2, True),
        ("patient", np.arange(40), False),
        ("patient", ["yes", "no"] * 20, False),
        ("patient age", np.arange(40) // 2, False),
    ],
)
def test_a_patient_column_groups(column, values, grouped):
    assert bool(starting(study(**{column: values}), "group")) == grouped


def test_replicates_in_the_names_are_pointed_out():
    assert "# group none" in study(samples=[f"{row % 10}_{row // 10}" for row in range(40)])
    assert "# group none" not in study(samples=[f"{label}_{row}" for row, label in enumerate(CLASSES)])


def test_a_test_set_is_held_out_unless_it_parts_a_patient():
    split = ["Training"] * 30 + ["Test"] * 10
    assert "holdout by set Test" in study(set=split)
    assert not starting(study(set=split, patient=np.arange(40) % 20), "holdout")


def test_follow_up_is_a_suggestion():
    columns = {"DFS_STATUS": [0, 1] * 20, "OS_MONTHS": range(40), "OS_STATUS": ["0:LIVING", "1:DECEASED"] * 20}
    assert "# survival OS_MONTHS OS_STATUS unit months" in study(**columns)
    assert not starting(study(time=range(40), status=["smoker", "never"] * 20), "# survival")


def test_text_in_the_data_cannot_add_a_statement():
    lines = study(state=["a; seed 5"] * 19 + ["b # c"] * 20 + ["x\nseed 7\x1b"])
    assert annlang.plan("\n".join(lines)).seed == 1
    assert annlang.plan("\n".join(lines)).classes == ("b # c", "a; seed 5")
    assert all(line.isprintable() for line in lines)


def test_the_study_runs_from_another_folder(tmp_path, monkeypatch):
    counts = pd.DataFrame(COUNTS.T.astype(int)).add_prefix("s").add_prefix("g", axis=0)
    counts.iloc[7] = [900, 3] * 20
    counts.to_csv(tmp_path / "zählung 1.csv")
    pd.DataFrame({"sample": counts.columns, "class": CLASSES}).to_csv(tmp_path / "sheet.csv", index=False)
    monkeypatch.chdir(tmp_path)
    saved = tmp_path / "elsewhere" / "my.study"
    saved.parent.mkdir()
    saved.write_text(new("zählung 1.csv", "--labels", "sheet.csv", "--genes", 3, "--rows", "genes"), encoding="utf-8")
    monkeypatch.chdir(saved.parent)
    results = annlang.run(saved)
    assert results.error == 0
    assert results.panel["gene"].iloc[0] == "g7"


def test_a_dataset_is_named_and_keeps_its_own_classes():
    assert {"data khan", "classes EWS, RMS, NB, BL", "holdout by split test"} <= set(new("khan").splitlines())


def test_sex_is_found_in_raw_counts():
    folder = real("sets/montpick")
    results = annlang.run(new(folder / "expression.tsv.gz", "--labels", folder / "samples.tsv"))
    assert results.error <= 0.04
    assert "ENSG00000129824" in set(results.panel["gene"])


def saved_study(folder, matrix, file="values.csv"):
    table = pd.DataFrame(matrix.T).add_prefix("s").add_prefix("g", axis=0).rename_axis("gene")
    table.to_csv(folder / file)
    pd.DataFrame({"sample": table.columns, "class": CLASSES}).to_csv(folder / "sheet.csv", index=False)
    return new(folder / file, "--labels", folder / "sheet.csv", "--genes", 3)


@pytest.mark.parametrize(
    ("matrix", "layout", "steps"),
    [
        (np.where(RATIOS > 1, 0, 2 ** (LOGGED + 15)), " missing 0 values linear", ["log2"]),
        (np.where(RATIOS > 1, 0, 2 ** (LOGGED + 15)).round(), " missing 0 values linear", ["log2"]),
        (np.where(RATIOS > 1, 0, LOGGED + 15), " missing 0 values log", []),
        (np.where(RATIOS > 2, -999, LOGGED), " missing -999 values log", []),
        (np.where(RATIOS > 2, 9999, LOGGED), " missing 9999 values log", []),
        (np.minimum(COUNTS, 999), " values counts", ["log2 plus 1"]),
        (np.log2(COUNTS + 1), " values log", []),
    ],
)
def test_the_layout_and_a_code_for_missing_are_written(tmp_path, matrix, layout, steps):
    lines = saved_study(tmp_path, matrix).splitlines()
    assert starting(lines, "data")[0].endswith(f'" rows genes id gene{layout}')
    assert starting(lines, "log2", "ct") == steps


def test_classes_in_the_names_are_proposed_where_there_are_no_others(tmp_path):
    samples = [f"{label}_{number}" for number, label in enumerate(CLASSES)]
    pd.DataFrame(LOGGED.T, columns=samples).add_prefix("g", axis=0).to_csv(tmp_path / "values.csv")
    assert "labels column name_prefix" in new(tmp_path / "values.csv")


def test_high_in_means_more_rna_for_ct_values(tmp_path):
    cycles = 36 - LOGGED
    cycles[::2, 7] -= 5
    text = saved_study(tmp_path, cycles)
    assert starting(text.splitlines(), "log2", "ct") == ["ct"]
    assert tuple(annlang.run(text).panel[["gene", "class"]].iloc[0]) == ("g7", "ill")


@pytest.mark.parametrize(
    ("arguments", "statements"),
    [
        ("a.csv --column class --assay", ["panel 10 alone", "calibrate"]),
        ("a.csv --column class --transfer", ["align"]),
        ("a.csv again.csv --column class", ["# validate by cohort", "align"]),
        ("a.csv b.csv --column class", ["validate by cohort", "align"]),
        ("a.csv b.csv --labels sheet.csv --column class", ["labels column class"]),
        ("a.csv --survival time event --covariates age,stage", ["target survival time event", "covariates age, stage"]),
        ("a.csv b.csv --number level --covariates age", ["target number level", "backend ridge"]),
    ],
)
def test_each_kind_of_study_runs_as_it_is_written(arguments, statements, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matrix, sheet = followed(effect=2)
    (matrix[:60] + 8).T.to_csv("a.csv")
    (100 * 2 ** matrix[60:]).T.to_csv("b.csv")
    sheet.to_csv("sheet.csv")
    if "again" in arguments:  # the same patients on another platform
        (matrix[:60] + RANDOM.normal(5, 1, matrix[:60].shape)).T.add_prefix("x").to_csv("again.csv")
        sheet = sheet.assign(patient=[f"mi{500 + 7 * number}" for number in range(len(sheet))])
        pd.concat([sheet, sheet.rename("x{}".format)]).to_csv("sheet.csv")
    text = new(*arguments.split(), "--labels", "sheet.csv")
    assert set(statements) <= set(text.splitlines())
    last = annlang.run(text).summary["stages"][-1]
    assert last["error"] < 0.15 if "class" in arguments else last["interval"][0] > 0.5


def test_the_class_to_detect_can_be_named():
    assert "labels column infection positive bacterial" in new("simulated_fever", "--positive", "Bacterial")
    assert "positive bacterial`" in new("simulated_fever")
    for arguments in ("simulated_fever", "--positive", "fungal"), ("khan", "--positive", "EWS"):
        with pytest.raises(Mistake, match=r"fungal|two classes"):
            new(*arguments)


DAYS, DEAD = RANDOM.integers(20, 3000, 40), np.arange(40) % 3 > 0
PATIENTS = [f"TCGA-AA-{number:04}" for number in range(40)]
TISSUES = ["Primary Tumor"] * 35 + ["Solid Tissue Normal"] * 5
DATES = pd.Timestamp("2012-01-20") + pd.to_timedelta(np.arange(40) * 9, "D")


@pytest.mark.parametrize(
    ("columns", "arguments", "statements"),
    [
        (
            {"OS_STATUS": np.where(DEAD, "1:DECEASED", "0:LIVING"), "OS_MONTHS": (DAYS / 30).round(2)},
            "",
            ["target survival OS_MONTHS OS_STATUS unit months at 12, 36, 60"],
        ),
        (
            {"_PATIENT": PATIENTS, "OS": 1 * DEAD, "OS.time": DAYS, "sample_type": TISSUES},
            "",
            ['samples where sample_type not "Solid Tissue Normal"', 'target survival "OS.time" OS unit days'],
        ),
        (
            {
                "vital_status": ["Not Reported", *np.where(DEAD, "Dead", "Alive")[1:]],
                "days_to_death": np.where(DEAD, DAYS, "'--"),
                "days_to_last_follow_up": np.where(DEAD, "'--", DAYS),
            },
            "",
            ['labels "sheet.csv" missing "Not Reported"', "target survival days_to_death vital_status else days_to_l"],
        ),
        (
            {
                "diagnosed": DATES,
                "seen": DATES + pd.to_timedelta(DAYS, "D"),
                "status": ["DOD", "DOC", "NED", "AWD"] * 10,
            },
            "--survival seen status --happened DOD,DOC",
            ["target survival seen status from diagnosed happened DOD, DOC unit days"],
        ),
        (
            {"time": DAYS, "event": 1 * DEAD, "age": [999, *range(40, 79)], "hospital": [1, 2, 3, 4] * 10},
            "--survival time event --unit days --covariates age,hospital",
            ['labels "sheet.csv" missing "999"', "categories hospital"],
        ),
    ],
)
def test_what_a_sheet_needs_is_declared(columns, arguments, statements, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(LOGGED.T, columns=PATIENTS).add_prefix("g", axis=0).to_csv("values.csv")
    pd.DataFrame({"sample": PATIENTS, **columns}).to_csv("sheet.csv", index=False)
    text = new("values.csv", "--labels", "sheet.csv", "--genes", 2, *arguments.split()).replace(f"{tmp_path}/", "")
    assert all(starting(text.splitlines(), statement) for statement in statements), text
    assert len(annlang.run(text.replace("\ncurve", "\nvalidate off #")).panel) == 2
