"""How a cut-off goes with prevalences, balance, curves and cohorts."""

import numpy as np
import pytest

import annlang
from annlang.plugin import Mistake
from synthetic import simulated

RECIPE = "panel 6; backend discriminant; roundrobin 3"


def run(settings):
    matrix, sheet = simulated(effect=0.8)
    return annlang.run(f"{RECIPE}; {settings}", matrix, labels=sheet, jobs=1)


def test_a_prevalence_changes_no_call_and_calibrating_keeps_the_balance():
    assert run("calibrate prevalence 2%").predictions["predicted"].equals(run("calibrate").predictions["predicted"])
    matrix, sheet = simulated(samples=160, effect=0.8)
    rare = sheet[(sheet["class"] == "A") | (np.arange(160) < 30)]
    found = [
        annlang.run(f"validate 5; {RECIPE} {balance}; calibrate", matrix.loc[rare.index], labels=rare).summary[
            "threshold"
        ]
        for balance in ("", "balance")
    ]
    assert [one["cut_off"] for one in found] == pytest.approx([0.5, 15 / 95])
    assert found[1]["sensitivity"] > found[0]["sensitivity"]


def test_every_point_of_a_curve_has_a_cut_off_and_so_has_a_model_without_an_outer_loop():
    plain, cut = (
        run(f"curve genes 3; curve samples 50%; {more}").summary for more in ("", "threshold sensitivity 90%")
    )
    for kind in ("genes", "samples"):
        before, after = (one["curves"][kind][0]["per_class"]["B"]["sensitivity"] for one in (plain, cut))
        assert after > before
    unvalidated = run("validate off; threshold sensitivity 90%")
    assert unvalidated.summary["threshold"]["cut_off"] == cut["threshold"]["cut_off"]
    assert f"exceeded {cut['threshold']['cut_off']:.3g}" in unvalidated.methods


def test_every_fold_by_cohort_must_support_the_aim():
    matrix, sheet = simulated(samples=44)
    with pytest.raises(Mistake, match="needs 19 samples of B to train on, and there are 11 without `0`"):
        annlang.run(
            f"{RECIPE}; validate by site; threshold sensitivity 95%",
            matrix,
            labels=sheet.assign(site=np.arange(44) // 22),
        )
