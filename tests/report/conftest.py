"""Studies that several tests read, each run and drawn once."""

from types import SimpleNamespace

import numpy as np
import pytest
from annlang.output.report.sheet import Sheet

import annlang
from synthetic import simulated

HOSTILE = [
    "<b>bold</b>",
    "$x$ and $\\frac{",
    "_leading underscore",
    '"quoted" it\'s',
    "肿瘤 がん",
    "a name that goes on and on and on and on and on and on and on, number 1",
    "a name that goes on and on and on and on and on and on and on, number 2",
    "</script><img src=x onerror=alert(1)>",
    "&amp; \x01",
    "W" * 40,
]


@pytest.fixture(scope="session")
def draw(tmp_path_factory):
    """Saves results, keeping each figure's sheet."""

    def saved(results):
        folder, by_content, svg = tmp_path_factory.mktemp("report"), {}, Sheet.svg

        def keep(sheet):
            by_content[content := svg(sheet)] = sheet
            return content

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Sheet, "svg", keep)
            results.save(folder)
        sheets = {path.stem: by_content[path.read_bytes()] for path in folder.glob("figures/*.svg")}
        page = (folder / "report.html").read_text(encoding="utf-8")
        assert "could not be" not in page
        return SimpleNamespace(results=results, folder=folder, sheets=sheets, page=page)

    return saved


@pytest.fixture(scope="session")
def hostile(draw):
    """Ten classes and every kind of sample, with awkward names, missing values and a constant gene."""
    matrix, sheet = simulated(samples=55, genes=36, classes=11, effect=4)
    matrix = matrix.mask(np.random.default_rng(1).random(matrix.shape) < 0.03).assign(g35=1.0)
    sheet["class"] = sheet["class"].map(dict(zip("ABCDEFGHIJK", [*HOSTILE, "other"], strict=True)))
    sheet["part"] = ["test"] * 11 + ["train"] * 44
    sheet.loc[sheet["class"] == "other", "part"] = "test"
    sheet.iloc[0, 0] = ""
    matrix.columns = [f"{HOSTILE[column % 10]} {column}" for column in range(36)]
    matrix.index = sheet.index = [f"{HOSTILE[row % 10]} s{row}" for row in range(55)]
    study = """title "<i>Title</i> $x$"; labels column class; holdout by part test; validate 2 x2
        backend committee; roundrobin 2 x2; sensitivity keep 12, 24; retrain epochs 20, 60; reject 90%"""
    return draw(annlang.run(study, matrix, labels=sheet))


@pytest.fixture(scope="session")
def one_gene(draw, tmp_path_factory):
    """Two classes of ten with follow-up and shuffles, from files that the study's text does not name."""
    matrix, sheet = simulated(samples=20, genes=6, effect=3)
    random = np.random.default_rng(2)
    sheet["time"], sheet["event"] = random.integers(1, 12, 20), random.integers(0, 2, 20)
    folder = tmp_path_factory.mktemp("private-project")
    matrix.T.rename_axis("gene").to_csv(folder / "values.csv")
    sheet.to_csv(folder / "samples.csv")
    study = "survival time event; validate 2; permute 19; backend committee; ftest keep 1; roundrobin 2"
    return draw(annlang.run(study, str(folder / "values.csv"), labels=folder / "samples.csv", column="class"))
