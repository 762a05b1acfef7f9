"""`annlang size`."""

import json

import numpy as np
import pytest

import annlang


def sizes(study, *options):
    found = json.loads(study.command("size", "run", "--json", *options).stdout)
    return found, {one["figure"]: one["samples"] for one in found["criteria"] if one["aim"] is None}


def validations(study, count):
    model = annlang.load_model(study.run.folder)
    for seed in range(10, 20):
        matrix, sheet = study.patients(count, seed)
        yield model.predict(matrix, labels=sheet).attrs["metrics"]


@pytest.mark.parametrize(
    ("study", "figure", "interval"),
    [
        ("diagnosis", "sensitivity", lambda found: found["threshold"]["sensitivity_interval"]),
        ("diagnosis", "specificity", lambda found: found["threshold"]["specificity_interval"]),
        ("diagnosis", "AUC", lambda found: found["auc_interval"]),
        ("diagnosis", "calibration slope", lambda found: found["calibration"][0]["slope"]["interval"]),
        ("prognosis", "concordance", lambda found: found["interval"]),
        ("prognosis", "calibration slope", lambda found: found["calibration"][-1]["slope"]["interval"]),
    ],
)
def test_validations_of_the_size_given_reach_the_width(study, figure, interval, request):
    study = request.getfixturevalue(study)
    count = sizes(study, "--width", "15%")[1][figure]
    widths = [np.ptp(interval(found)) for found in validations(study, count)]
    assert np.mean(widths) == pytest.approx(0.3 if "slope" in figure else 0.15, rel=0.15)


def test_the_size_is_that_of_the_most_demanding_figure(diagnosis):
    found, by_figure = sizes(diagnosis, "--prevalence", "10%")
    assert found["samples"] == max(one["samples"] for one in found["criteria"])
    assert found["events"] == round(found["samples"] / 10)
    rate = diagnosis.run.summary["threshold"]["sensitivity"]
    assert by_figure["sensitivity"] == pytest.approx(1.96**2 * rate * (1 - rate) / 0.05**2 / 0.1, rel=0.03)  # Buderer's
    assert by_figure["observed / expected"] == pytest.approx(0.9 / 0.1 / 0.051**2, rel=0.01)
    assert sizes(diagnosis, "--prevalence", "10%", "--width", "5%")[0]["samples"] == pytest.approx(
        4 * found["samples"], 0.02
    )
    assert [one["aim"] for one in found["criteria"] if one["aim"]] == [0.7, 0.4]
    assert (
        f"{found['samples']:,} patients" in diagnosis.command("size", "run/results.json", "--prevalence", "0.1").stdout
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run-data"], "does not hold the results of a run"),
        (["run", "--width", "10"], "is no share"),
        (["run", "--prevalence", "20%"], "needs a study of two classes"),
        (["run", "--at", "1000"], "after the end of follow-up"),
    ],
)
def test_mistakes(prognosis, arguments, message):
    done = prognosis.command("size", *arguments)
    assert done.returncode == 2 and message in done.stderr
