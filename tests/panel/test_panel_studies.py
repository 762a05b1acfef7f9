import numpy as np
import pandas as pd
import pytest

import annlang
from real_data import real

RECIPE = "backend discriminant; roundrobin 5 x4"


def test_ten_genes_diagnose_khans_tumours():
    assert annlang.run(f"data khan; validate 5; panel 10; {RECIPE}").error < 0.08


def test_the_saved_model_predicts_from_the_panel_alone(tmp_path):
    results = annlang.run(f"data khan; validate off; panel 12; {RECIPE}", out=tmp_path, report=False)
    data = annlang.read("khan")
    values = pd.DataFrame(data.matrix, data.samples, data.genes)
    restored = annlang.load_model(tmp_path).predict(values[results.panel["gene"]])
    pd.testing.assert_frame_equal(restored, results.model.predict(values))


def test_noise_is_not_learnt():
    random = np.random.default_rng(0)
    values = pd.DataFrame(random.normal(size=(100, 2000))).add_prefix("g").rename(index="s{}".format)
    labels = pd.Series(["a", "b"] * 50, values.index, name="class")
    stage = annlang.run(f"validate 5; panel 20; {RECIPE}", values, labels=labels).summary["stages"][-1]
    assert stage["apparent_error"] < 0.2
    assert stage["error"] > 0.35


def test_the_first_gene_for_sex_is_on_the_y_chromosome():
    folder = real("sets/montpick")
    study = f"normalize cpm; log2 plus 1; validate off; panel 1; {RECIPE}"
    results = annlang.run(study, folder / "expression.tsv.gz", labels=folder / "samples.tsv", column="class")
    assert results.panel["gene"].tolist() == ["ENSG00000129824"]  # RPS4Y1


def test_a_saved_panel_that_stands_alone_ignores_the_loading(tmp_path):
    study = f"data khan; validate off; panel 8 alone; {RECIPE}"
    results = annlang.run(study, out=tmp_path, report=False)
    data = annlang.read("khan")
    values = pd.DataFrame(data.matrix, data.samples, data.genes)
    loaded = values[results.panel["gene"]] + np.random.default_rng(0).normal(0, 1, (len(values), 1))
    votes = annlang.load_model(tmp_path).predict(loaded).filter(like="vote_")
    pd.testing.assert_frame_equal(votes, results.model.predict(values).filter(like="vote_"), atol=1e-4)


@pytest.mark.parametrize(
    ("target", "backend", "figure", "least"),
    [("survival time event", "cox", "concordance", 0.7), ("number score", "ridge", "r2", 0.7)],
)
def test_planted_genes_predict_survival_and_numbers(target, backend, figure, least):
    random = np.random.default_rng(0)
    values = pd.DataFrame(random.normal(size=(150, 500))).add_prefix("g").rename(index="s{}".format)
    scores = values["g1"] - values["g2"] + values["g3"]
    sheet = pd.DataFrame(
        {"time": random.exponential(np.exp(-scores)), "score": scores + random.normal(0, 0.5, 150)}
    ).assign(event=random.binomial(1, 0.8, 150))
    study = f"target {target}; validate 5; panel 4; backend {backend}; roundrobin 5 x2"
    results = annlang.run(study, values, labels=sheet)
    assert {"g1", "g2", "g3"} <= set(results.panel["gene"])
    assert results.summary["stages"][-1][figure] > least
