import numpy as np
import pandas as pd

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
