"""Studies that several tests read, each run and drawn once."""

from types import SimpleNamespace

import numpy as np
import pytest

import annlang
from annlang.blocks import Picture
from annlang.output.files import write_report
from annlang.results.validation import Validation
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
    """Writes the report of a run's results, or of predictions by name, keeping each chart."""

    def written(results):
        folder, findings = tmp_path_factory.mktemp("report"), getattr(results, "findings", None)
        report = results.report if findings else Validation(results).report
        write_report(report, folder, page=True, png=False)
        charts = {block.name: block.make() for block in report.blocks if isinstance(block, Picture)}
        charts = {name: chart for name, chart in charts.items() if chart}
        page = (folder / "report.html").read_text(encoding="utf-8")
        assert "could not be drawn" not in page
        return SimpleNamespace(results=results, findings=findings, folder=folder, charts=charts, page=page)

    return written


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


def with_outcomes(samples, seed):
    """Ensembl ids and barcodes. The first genes tell the class, the hazard and a number; `age` adds to the last two."""
    matrix, sheet = simulated(samples=samples, genes=20, effect=1.5, seed=seed)
    random, signal = np.random.default_rng(seed), (matrix["g3"] - matrix["g0"]).to_numpy()
    sheet["age"] = random.normal(60, 10, samples).round()
    sheet["dose"] = (signal + sheet["age"] / 10 + random.normal(size=samples)).round(2)
    death, leaving = (
        random.exponential(5 * np.exp(-0.6 * signal + (60 - sheet["age"]) / 30)),
        random.uniform(0, 15, samples),
    )
    sheet["time"], sheet["event"] = np.minimum(death, leaving).round(2) + 0.01, 1 * (death < leaving)
    matrix.columns = [f"ENSG{column:011}.12" for column in range(20)]
    matrix.index = sheet.index = [f"TCGA-AB-{seed}{row:03}-01A" for row in range(samples)]
    return matrix, sheet


@pytest.fixture(scope="session")
def run_with_outcomes(draw):
    def drawn(study):
        matrix, sheet = with_outcomes(110, seed=1)
        return draw(annlang.run(f"holdout 30; validate 3; {study}", matrix, labels=sheet))

    return drawn


@pytest.fixture(scope="session")
def assay(run_with_outcomes):
    return run_with_outcomes("""labels column class; curve genes 2, 4, 8; curve samples 50%
        panel 4; backend discriminant; roundrobin 3; calibrate prevalence 10%; threshold sensitivity 90%""")


@pytest.fixture(scope="session")
def prognosis(run_with_outcomes):
    return run_with_outcomes(
        "target survival time event unit years; covariates age; permute 3; panel 3, 5; backend cox; roundrobin 2"
    )


@pytest.fixture(scope="session")
def number(run_with_outcomes):
    return run_with_outcomes("target number dose; permute 3; panel 4; backend ridge; roundrobin 2")


@pytest.fixture(scope="session")
def horizon(run_with_outcomes):
    return run_with_outcomes("""survival time event horizon 4
        backend discriminant; roundrobin 3; backend centroid; retrain; backend discriminant; retrain; reject 70%""")


@pytest.fixture(scope="session")
def sites(draw):
    """Four aligned sites, in the last of which the classes are swapped."""
    matrix, sheet = simulated(samples=120, genes=40, effect=3)
    sheet["site"] = np.repeat(["Oslo", "Lima", "Pune", "Kobe"], [34, 34, 32, 20])
    matrix += np.random.default_rng(0).normal(0, 3, (4, 40))[sheet["site"].factorize()[0]]
    sheet.loc[sheet["site"] == "Kobe", "class"] = sheet["class"].map({"A": "B", "B": "A"})
    study = "labels column class; validate by site; align by site; panel 8; backend discriminant; roundrobin 3"
    return draw(annlang.run(study, matrix, labels=sheet))


@pytest.fixture(scope="session")
def validate(draw):
    """The external validation of a drawn run's model, in a new file for each name."""

    def drawn(run, *names):
        files = {name: with_outcomes(60, seed) for seed, name in enumerate(names, start=2)}
        return draw(
            {name: run.results.model.prediction(matrix, labels=sheet) for name, (matrix, sheet) in files.items()}
        )

    return drawn


@pytest.fixture(scope="session")
def khan(draw):
    """The paper's study, with smaller committees and outer loop."""
    study = """data khan; holdout by split test; validate 2; backend committee; roundrobin 3 x70
        sensitivity keep 6, 24, 96; retrain; reject 95%"""
    return draw(annlang.run(study))


@pytest.fixture(scope="session")
def large(draw):
    """More samples and genes than are drawn, with no selection, no outer loop and a backend without curves."""
    matrix, sheet = simulated(samples=1100, genes=1200, classes=3)
    return draw(annlang.run("validate off; backend centroid; roundrobin 2", matrix, labels=sheet))
