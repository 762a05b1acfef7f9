import numpy as np
import pandas as pd
import pytest

import annlang
from annlang.language.registry import default_registry
from annlang.model.predictor import Unseen
from annlang.plugin import Mistake
from real_data import real
from synthetic import simulated, votes

PREPARE = [
    "log2 floor 20",
    "log2 plus 1; scale",
    "normalize cpm; log2 plus 1",
    "filter detected above 50%; normalize tmm; log2 plus 1",
    "normalize quantile; filter variance keep 30; log2 plus 1",
    "filter missing below 30%; log2 plus 1; normalize median; impute",
    "filter mean keep 50; log2 plus 1; filter variance keep 40; normalize zscore; filter mean keep 30",
]
ENCODERS = [entry.declaration.word for entry in default_registry().entries("encoder")]
BACKENDS = [
    one.declaration.word for one in default_registry().entries("backend") if "classes" in one.declaration.targets
]
# Every Prepare line, encoder and backend comes up, each beside several of the others.
RECIPES = [
    f"{PREPARE[n % len(PREPARE)]}; center; encode {ENCODERS[n % len(ENCODERS)]}; backend {BACKENDS[n % len(BACKENDS)]}"
    for n in range(3 * len(PREPARE))
]


@pytest.mark.parametrize(("seed", "recipe"), list(enumerate(RECIPES)))
def test_a_holdout_sample_gets_the_runs_vote_alone_or_in_a_batch(tmp_path, seed, recipe):
    logs, sheet = simulated(classes=2 + seed % 3, seed=seed)
    counts = np.round(100 * 2**logs).mask(np.random.default_rng(seed).random(logs.shape) < 0.02)
    results = annlang.run(f"holdout 6; validate off; {recipe}; ftest keep 7; roundrobin 2", counts, labels=sheet)
    results.model.save(tmp_path / "model.annlang")
    model = annlang.load_model(tmp_path)

    expected = votes(results.predictions.query("set == 'holdout'"))
    batch = counts.loc[expected.index].iloc[:, ::-1]
    alone = [model.predict(batch.loc[[sample], list(model.genes)]) for sample in expected.index[:2]]
    assert votes(model.predict(batch)).to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-5)
    assert votes(pd.concat(alone)).to_numpy() == pytest.approx(expected[:2].to_numpy(), abs=1e-5)
    assert len(model.panel) == 7
    assert (len(model.genes) > 7) == ("normalize" in recipe)


@pytest.fixture(scope="module")
def trained():
    matrix, sheet = simulated(effect=3)
    return annlang.run("validate off; ftest keep 6; roundrobin 3", matrix, labels=sheet).model


def test_labels_give_the_metrics_of_a_run(trained):
    matrix, sheet = simulated(effect=3, seed=1)
    sheet.iloc[:3, 0] = ["b", "other", ""]
    table = trained.predict(matrix, labels=sheet[::-1])
    assert table["set"][:4].tolist() == ["holdout", "outsider", "unlabelled", "holdout"]
    assert (table.attrs["metrics"]["samples"], table.attrs["metrics"]["errors"]) == (38, 1)


def test_absent_genes_are_refused_or_filled_on_request(trained):
    matrix = simulated(effect=3, seed=1)[0].drop(columns=["g1", "g4"])
    with pytest.raises(Mistake, match=r"4 of the 6 genes .*\(66%\)\. It lacks g1, g4"):
        trained.predict(matrix)
    table = trained.predict(matrix, fill_absent_genes=True)
    assert (table["filled_genes"] == 2).all()
    assert table["diagnosed"].all()
    assert not trained.predict(matrix.drop(columns=["g0", "g2"]), fill_absent_genes=True)["diagnosed"].any()


def test_a_sample_with_most_of_its_panel_missing_is_not_diagnosed(trained):
    matrix = simulated(effect=3, seed=1)[0]
    matrix.iloc[0, :4] = matrix.iloc[1, :3] = np.nan
    assert trained.predict(matrix)["reason"][:2].tolist() == ["most panel values are missing", ""]


def test_another_column_of_gene_ids(trained, tmp_path):
    table = simulated(effect=3, seed=1)[0].T.rename_axis("symbol").reset_index()
    table.insert(0, "probe", [f"{row}_at" for row in table.index])
    table.to_csv(tmp_path / "new.csv", index=False)
    assert trained.predict(tmp_path / "new.csv", id="symbol")["diagnosed"].all()


@pytest.mark.parametrize("selection", ["", "sensitivity keep 96; retrain", "sensitivity keep 20; retrain"])
def test_unlogged_khan_samples_get_no_diagnosis_even_one_at_a_time(selection):
    model = annlang.run(f"data khan; validate off; backend committee; roundrobin 3 x5; {selection}").model
    khan = annlang.read("khan")
    logs = pd.DataFrame(khan.matrix, khan.samples, khan.genes)[list(model.genes)]
    assert model.predict(logs)["diagnosed"].mean() > 0.95
    assert not model.predict(2**logs)["diagnosed"].any()
    assert not model.trained.score(Unseen(2 ** logs.to_numpy())).predictions.given.any()


def test_counts_and_their_logs_are_told_apart_but_a_deeper_library_is_welcome():
    logs, sheet = simulated(effect=3)
    counts = np.round(300 * 2**logs)
    model = annlang.run(
        "validate off; normalize cpm; log2 plus 1; ftest keep 6; roundrobin 3", counts, labels=sheet
    ).model
    assert model.predict(counts * 10)["diagnosed"].all()
    assert not model.predict(np.log2(counts + 1))["diagnosed"].any()


def test_golubs_test_samples_from_a_file_of_their_own(tmp_path):
    values, sheet = real("sets/golub/expression.tsv.gz"), real("sets/golub/samples.tsv")
    study = """samples where split train; validate off; log2 floor 20; normalize zscore
               panel 40; backend committee; roundrobin 5 x20"""
    model = annlang.run(study, values, labels=sheet, column="class").model
    test = pd.read_csv(sheet, sep="\t").query("split == 'test'")["sample"]
    pd.read_csv(values, sep="\t", index_col=0)[test].to_csv(tmp_path / "test.csv")
    metrics = model.predict(tmp_path / "test.csv", labels=sheet).attrs["metrics"]
    assert (metrics["samples"], metrics["undiagnosed"]) == (34, 0)
    assert metrics["errors"] <= 3


def test_a_failed_sample_is_not_diagnosed(trained):
    matrix = simulated(effect=3, seed=1)[0]
    matrix.iloc[0] = 0
    assert trained.predict(matrix)["reason"][:2].tolist() == ["all its values are the same", ""]


def test_a_common_factor_or_offset_is_another_scale(trained):
    logs, sheet = simulated(effect=3)
    assert not trained.trained.score(Unseen(logs[list(trained.genes)].to_numpy() + 8)).predictions.given.any()
    counts = np.round(300 * 2**logs)
    model = annlang.run("validate off; log2 plus 1; ftest keep 6; roundrobin 3", counts, labels=sheet).model
    assert not model.predict(counts / 8)["diagnosed"].any()


def test_copies_of_a_panel_genes_id_need_the_training_order(tmp_path):
    matrix, sheet = simulated(effect=3)
    table = matrix.rename(columns={"g3": "g0"}).T.rename_axis("gene")
    table.to_csv(tmp_path / "same.csv")
    table[::-1].to_csv(tmp_path / "reversed.csv")
    model = annlang.run("validate off; ftest keep 6; roundrobin 3", tmp_path / "same.csv", labels=sheet).model
    assert model.predict(tmp_path / "same.csv")["predicted"].tolist() == sheet["class"].tolist()
    with pytest.raises(Mistake, match="cannot be told apart"):
        model.predict(tmp_path / "reversed.csv")


def test_a_model_reads_new_files_by_the_conventions_of_its_training_data(tmp_path):
    matrix, sheet = simulated(effect=3)
    gaps = np.random.default_rng(0).random(matrix.shape) < 0.05
    matrix.mask(gaps, -999).T.to_csv(tmp_path / "coded.csv")
    study = f'data "{tmp_path / "coded.csv"}" missing -999; validate off; ftest keep 6; roundrobin 3'
    annlang.run(study, labels=sheet).model.save(tmp_path / "model.annlang")
    model = annlang.load_model(tmp_path)
    coded, blank = model.predict(tmp_path / "coded.csv"), model.predict(matrix.mask(gaps))
    assert votes(coded).to_numpy() == pytest.approx(votes(blank).to_numpy())


def test_a_model_reads_its_own_measure_from_a_folder(tmp_path):
    logs, sheet = simulated(effect=3)
    for sample, row in (2 ** (logs + 5)).iterrows():
        (tmp_path / "quants" / sample).mkdir(parents=True)
        table = pd.DataFrame(
            {"Name": row.index, "Length": 900, "EffectiveLength": 700, "TPM": row, "NumReads": 40 * row}
        )
        table.to_csv(tmp_path / "quants" / sample / "quant.sf", sep="\t", index=False)
    study = f'data "{tmp_path / "quants"}" measure TPM; validate off; log2; ftest keep 6; roundrobin 3'
    model = annlang.run(study, labels=sheet).model
    assert model.predict(tmp_path / "quants").equals(model.predict(tmp_path / "quants", measure="TPM"))
    assert model.predict(2 ** (logs + 5))["diagnosed"].all()


def test_respelt_ids_and_a_mirrored_batch_are_said(trained):
    matrix, sheet = simulated(effect=3, seed=1)
    table = trained.predict(matrix.rename(columns=str.upper), labels=sheet.assign(batch=sheet["class"] + "1"))
    assert "6 genes matched in spite of" in " ".join(table.attrs["notes"])
    assert "cannot be told apart from `batch`" in " ".join(table.attrs["notes"])


def test_a_lone_sample_wholly_below_the_floor_is_not_diagnosed():
    logs, sheet = simulated(effect=3)
    model = annlang.run("validate off; log2 floor 100; ftest keep 6; roundrobin 3", 1000 * 2**logs, labels=sheet).model
    assert model.predict((logs + 10)[:1][list(model.genes)])["reason"].tolist() == [
        "values are on another scale than in training"
    ]
