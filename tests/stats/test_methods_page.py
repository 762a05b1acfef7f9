"""A run's figures and intervals, rebuilt from repeats.csv by docs/methods.md alone, with no import of constants."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import annlang
from synthetic import followed, simulated

pytestmark = pytest.mark.all_repeats
Z = 1.959964


def repeats_of(folder, study, matrix, sheet, **options):
    summary = annlang.run(
        f"{study}; panel 3; roundrobin 3", matrix, labels=sheet, out=folder, report=False, **options
    ).summary
    table = pd.read_csv(folder / "repeats.csv" if (folder / "repeats.csv").exists() else folder / "predictions.csv")
    return summary, [part.set_index("sample") for _, part in table.groupby(table.get("repeat", lambda row: 1))]


def wilson(theta, s, m0, q=Z, c=3, k=1):
    m = (theta * (1 - theta) + 1 / m0) / ((q * s / Z) ** 2 + c / m0**2) / np.array([1, k**2])
    margins = np.array([-Z, Z]) * np.sqrt(theta * (1 - theta) / m + Z**2 / (4 * m**2))
    return (theta + Z**2 / (2 * m) + margins) / (1 + Z**2 / m)


def over_repeats(figure, repeats):
    values, influences = zip(*map(figure, repeats), strict=True)
    return np.mean(values), np.mean(influences, axis=0)


def rate(hits):
    return hits.mean(), (hits - hits.mean()).to_numpy() / len(hits)


def pairs_in_order(paired, scores):
    right = paired * (np.sign(np.subtract.outer(scores, scores)) + 1) / 2
    a, b = (table.sum(axis=0) + table.sum(axis=1) for table in (right, paired))
    theta = a.sum() / b.sum()
    return theta, 2 * (a - theta * b) / b.sum()


def test_the_error_and_the_auc_with_related_samples(tmp_path):
    matrix, sheet = simulated(60, effect=0.8)
    sheet["patient"] = np.arange(60) % 30
    summary, repeats = repeats_of(tmp_path, "labels column class; group patient; backend discriminant", matrix, sheet)
    last, q = summary["stages"][-1], stats.t.ppf(0.975, 29)
    assert len(repeats) == 10

    def area(table):
        positive = (table["truth"] == "B").to_numpy()
        theta, u = pairs_in_order(np.outer(positive, ~positive), table["vote_B"].to_numpy())
        return theta, u * np.sqrt(30 / 29)

    figures = (
        (lambda table: rate(table["truth"] != table["predicted"]), "error", "interval"),
        (area, "auc", "auc_interval"),
    )
    for figure, key, interval in figures:
        theta, u = over_repeats(figure, repeats)
        s = np.sqrt(3 * np.sum(np.bincount(sheet["patient"], u) ** 2))
        assert [last[key], *last[interval]] == pytest.approx(
            [theta, *wilson(theta, s, 30, q, k=1.25 if key == "auc" else 1)], abs=1e-3
        )


def test_the_specificity_under_a_threshold(tmp_path):
    study = "labels column class; validate 5 x2; backend discriminant; threshold sensitivity 80%"
    summary, repeats = repeats_of(tmp_path, study, *simulated(80, effect=1))
    theta, u = over_repeats(lambda table: rate(table.query("truth == 'A'")["predicted"] == "A"), repeats)
    delta = np.sqrt(0.8 * 0.2 / 40) / stats.norm.pdf(stats.norm.ppf(0.8))
    change = np.ptp(stats.norm.cdf(stats.norm.ppf(theta) + np.array([-delta, delta])))
    expected = wilson(theta, np.sqrt(3 * u @ u + (change / 2) ** 2), 40)
    assert summary["threshold"]["specificity_interval"] == pytest.approx(expected, abs=1e-4)


def test_the_concordance(tmp_path):
    summary, repeats = repeats_of(tmp_path, "target survival time event; validate 5 x3", *followed(80))

    def concordance(table):
        time, event, fold, risk = (table[name].to_numpy() for name in ("time", "event", "fold", "risk"))
        longer = np.less.outer(time, time) | (np.equal.outer(time, time) & (event == 0))
        return pairs_in_order(event[:, None] * longer * np.equal.outer(fold, fold), risk)

    theta, u = over_repeats(concordance, repeats)
    last = summary["stages"][-1]
    assert [last["concordance"], *last["interval"]] == pytest.approx(
        [theta, *wilson(theta, np.sqrt(3 * u @ u), 80, k=1.25)], abs=1e-4
    )


def test_r_squared(tmp_path):
    summary, repeats = repeats_of(tmp_path, "target number level; validate 5 x3", *followed(80))
    d = (repeats[0]["truth"] - repeats[0]["truth"].mean()).to_numpy() ** 2
    e = np.mean([(table["truth"] - table["value"]) ** 2 for table in repeats], axis=0)
    loss = e.sum() / d.sum()
    u = (loss * d - e) / (d.sum() - d)
    margin = stats.t.ppf(0.975, 79) * np.sqrt(3 * u @ u) / loss
    expected = 1 - loss * np.exp([0, margin, -2 * margin])
    assert [summary["stages"][-1]["r2"], *summary["stages"][-1]["interval"]] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("spoilt", [0, 30])
def test_the_error_of_left_out_cohorts(tmp_path, spoilt):
    matrix, sheet = simulated(150, effect=1.2)
    sheet["site"] = np.repeat(["a", "b", "c"], [30, 50, 70])
    matrix.iloc[:spoilt, :6] = np.random.default_rng(1).normal(size=(spoilt, 6))
    summary, (table,) = repeats_of(
        tmp_path, "labels column class; validate by site; backend discriminant", matrix, sheet
    )
    wrong = table["truth"] != table["predicted"]
    (theta, u), own, sizes = rate(wrong), wrong.groupby(sheet["site"]).mean(), sheet["site"].value_counts()
    w, v = sizes / 150, own * (1 - own) / sizes
    tau2 = max(0, (sum(w * (own - theta) ** 2) - sum(w * (1 - w) * v)) / sum(w * (1 - w)))
    between, overlap = sum(w**2 * (v + tau2)), (1 + 3 / 5) * u @ u
    assert (between > overlap) == bool(spoilt)
    assert summary["stages"][-1]["interval"] == pytest.approx(
        wilson(theta, np.sqrt(max(between, overlap)), 150, c=1 + 3 / 5), abs=1e-4
    )
