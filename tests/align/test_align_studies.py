"""`align` in whole studies."""

import numpy as np
import pandas as pd
import pytest

import annlang
from real_data import real

RECIPE = "align; panel 10; backend discriminant; roundrobin 3"


@pytest.fixture(scope="module")
def study():
    """Three laboratories: logs, counts and ratios, each with its own mix of classes."""
    random = np.random.default_rng(0)
    ill = np.concatenate([np.arange(30) < count for count in (8, 22, 15)])
    cohorts = np.arange(90) // 30
    logs = random.normal(9, 1.5, 80) + random.normal(0, 0.7, (3, 80))[cohorts] + random.normal(size=(90, 80))
    logs[:, :12] += np.outer(ill - 0.5, [1.8, -1.8] * 6)
    values = np.vstack([logs[:30], np.round(2 ** logs[30:60]), 0.3 * (logs[60:] - logs[60:].mean(axis=0))])
    ids = [f"s{row}" for row in range(90)]
    sheet = pd.DataFrame({"class": np.where(ill, "ill", "well"), "cohort": np.array(["a", "b", "c"])[cohorts]}, ids)
    return pd.DataFrame(values, ids).add_prefix("g"), sheet


@pytest.mark.parametrize("folds", ["validate by cohort", "validate 3"])
@pytest.mark.parametrize("backend", ["discriminant", "centroid"])
def test_cohorts_on_three_scales(study, folds, backend):
    values, sheet = study
    text = f"{folds}; {RECIPE.replace('discriminant', backend)}"
    assert annlang.run(text, values, labels=sheet, column="class", jobs=1).error < 0.08


def test_a_saved_model_needs_its_panel_alone(study, tmp_path):
    values, sheet = study
    annlang.run(f"validate off; {RECIPE}", values[:30], labels=sheet, column="class").model.save(tmp_path / "m.annlang")
    model = annlang.load_model(tmp_path / "m.annlang")
    new, truth = values[list(model.genes)][30:60], sheet["class"][30:60].to_numpy()
    assert new.shape[1] == 10
    assert (model.predict(new)["predicted"] == truth).mean() > 0.9
    assert model.predict(new[:1], reference=new[1:])["predicted"][0] == truth[0]
    assert "alone" in " ".join(model.predict(new[:1]).attrs["notes"])


def test_one_platform_predicts_another():
    files = {name: real(f"raw/r/{name}s.rda").as_posix() for name in ("vdx", "nki")}
    cohorts = "; ".join(f'cohort {name} "{path}"' for name, path in files.items())
    text = f"{cohorts}; match symbol; labels column er; holdout by cohort nki; validate off; {RECIPE}"
    predictions = annlang.run(text, jobs=1).model.predict(files["nki"], column="er")
    assert (predictions["predicted"] == predictions["truth"]).mean() > 0.85
