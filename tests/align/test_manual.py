"""The product does what docs/methods.md says."""

import numpy as np
import pytest
from scipy.special import softmax

import from_the_manual as manual
from laboratories import World, run

STUDY = "validate off; group none; {}panel 8; backend discriminant; roundrobin 3"


def numbers(sheet):
    return np.unique(sheet["class"], return_inverse=True)[1]


def committee(results, values, labels, drift=None):
    """The manual's models, on the run's own splits."""
    splits = results.findings.evidence.final.last.stage.train
    return [manual.discriminant(values, labels, train, 120, drift is not None, drift) for train in splits]


def votes(table):
    return table.filter(like="vote_").to_numpy()


@pytest.mark.parametrize("counts", [(25, 25), (20, 20, 20)])
def test_a_plain_study_and_its_adaptation(counts):
    world = World(len(counts), effect=0.5, seed=len(counts))
    levels = world.laboratory()
    (x, sheet), (new, _) = (world.cohort(*counts, levels=levels) for _ in range(2))
    x *= world.random.uniform(0.8, 1.2, x.shape[1])
    results = run(STUDY.format(""), (x, sheet))
    genes = sorted(manual.panel(x.to_numpy(), numbers(sheet), 8))
    assert results.model.panel == tuple(x.columns[genes])

    training = x.to_numpy()[:, genes]
    models = committee(results, training, numbers(sheet))
    expected = np.mean([softmax(model(training), axis=1) for model in models], axis=0)
    assert votes(results.model.predict(x)) == pytest.approx(expected, abs=1e-4)

    known = np.arange(0, len(new), 5)
    adapted = manual.adapt(training, numbers(sheet), None, new.to_numpy()[known][:, genes], numbers(sheet)[known])
    expected = softmax(np.mean([model(adapted(new.to_numpy()[:, genes])) for model in models], axis=0), axis=1)
    model = results.model.adapt(new.iloc[known], sheet.set_axis(new.index).iloc[known])
    assert votes(model.predict(new)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("mixes", [[(30, 12), (15, 25), (20, 20)], [(12, 15, 20), (20, 10, 15)]])
def test_an_aligned_study_and_its_adaptation(mixes):
    world = World(len(mixes[0]), seed=len(mixes))
    *cohorts, (new, new_sheet) = (world.cohort(*counts) for counts in (*mixes, mixes[0]))
    cohorts[0] = 0.6 * cohorts[0][0], cohorts[0][1]
    results = run(STUDY.format("align; "), *cohorts)
    x, labels = np.vstack([one for one, _ in cohorts]), np.hstack([numbers(sheet) for _, sheet in cohorts])
    aligned = manual.Align(x, labels, np.repeat(np.arange(len(mixes)), [sum(counts) for counts in mixes]))
    genes = sorted(manual.panel(aligned.values, labels, 8, aligned.drift))
    assert results.model.panel == tuple(new.columns[genes])

    training, drift, logs = aligned.values[:, genes], aligned.drift[np.ix_(genes, genes)], new.to_numpy()[:, genes]
    models = committee(results, training, labels, drift)

    def as_one(values):
        return softmax(np.mean([model(values) for model in models], axis=0), axis=1)

    for unit in 1, 0.2:  # the second is stretched
        found = votes(results.model.predict(unit * new, values="log"))
        assert found == pytest.approx(as_one(aligned.new(unit * logs, genes)), abs=1e-3)

    known = np.arange(0, len(new), 6)
    adapted = manual.adapt(training, labels, drift, logs[known], numbers(new_sheet)[known])
    model = results.model.adapt(new.iloc[known], new_sheet.iloc[known])
    assert votes(model.predict(new)) == pytest.approx(as_one(adapted(logs)), abs=1e-3)
