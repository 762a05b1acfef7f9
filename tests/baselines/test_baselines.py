import dataclasses
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from annlang.plugin import Mistake, Monitor, Training
from annlang_baselines import Centroid, Forest, Logistic, Svm, penalized
from annlang_baselines.scaled import ScaledInputs

pytestmark = pytest.mark.filterwarnings("error")
LINEAR = [Centroid(), Logistic(), Svm()]
ALL = [*LINEAR, Forest(trees=15)]
each_backend = pytest.mark.parametrize("backend", ALL, ids=lambda backend: backend.word)
each_shape = pytest.mark.parametrize(("genes", "classes"), [(200, 2), (200, 3), (5, 2), (5, 4)])


@pytest.fixture(autouse=True, scope="module")
def one_blas_thread():
    with threadpool_limits(1):
        yield


def problem(genes=30, classes=3, samples=60, signal=3):
    """Three models. Gene k is high in class k."""
    random = np.random.default_rng(0)
    labels = np.arange(samples) % classes
    inputs = (random.normal(5, 1, (samples, genes)) + signal * (labels[:, None] == np.arange(genes))).astype("f4")
    inputs.flags.writeable = False
    train = np.arange(samples) // classes % 3 != np.arange(3)[:, None]
    return Training(inputs, labels, classes, train, seed=1)


def votes(backend, training):
    return backend.fit(training).votes(training.inputs)


@each_shape
@pytest.mark.parametrize("balance", [False, True])
def test_logistic_agrees_with_scikit_learn_on_all_inputs(genes, classes, balance):
    training = problem(genes, classes)
    training.train[:, : 9 * classes : classes] = False
    scaled, rows = ScaledInputs(training.inputs).whole(), training.train[1]
    theirs = LogisticRegression(class_weight="balanced" if balance else None, tol=1e-8)
    theirs.fit(scaled[rows], training.labels[rows])
    np.testing.assert_allclose(votes(Logistic(balance=balance), training)[1], theirs.predict_proba(scaled), atol=3e-3)


@each_shape
@pytest.mark.parametrize("gram_samples", [0, 4000])
def test_svm_agrees_with_scikit_learn_on_all_inputs(genes, classes, gram_samples, monkeypatch):
    monkeypatch.setattr(penalized, "MOST_GRAM_SAMPLES", gram_samples)
    training = problem(genes, classes)
    scaled, rows = ScaledInputs(training.inputs).whole(), training.train[1]
    theirs = OneVsRestClassifier(SVC(kernel="linear")).fit(scaled[rows], training.labels[rows])
    committee = Svm().fit(training)
    scores = committee.scores(training.inputs)[1] / penalized.MARGIN_LOG_ODDS
    np.testing.assert_allclose(scores[:, 1] if classes == 2 else scores, theirs.decision_function(scaled), atol=3e-3)
    assert (committee.votes(training.inputs)[1].argmax(axis=1) == theirs.predict(scaled)).all()


@each_shape
@pytest.mark.parametrize("shrink", [0, 0.8])
def test_centroid_agrees_with_the_published_formulas(genes, classes, shrink):
    training = problem(genes, classes, signal=1.5)
    training.train[:, : 6 * classes : classes] = False
    x, y = training.inputs[training.train[1]].astype(float), training.labels[training.train[1]]
    sizes = np.bincount(y)
    centroids = np.array([x[y == label].mean(axis=0) for label in range(classes)])
    s = np.sqrt(((x - centroids[y]) ** 2).sum(axis=0) / (len(x) - classes))
    s += np.median(s)
    m = np.sqrt(1 / sizes - 1 / len(x))[:, None]
    d = (centroids - x.mean(axis=0)) / (m * s)
    shrunken = x.mean(axis=0) + m * s * np.sign(d) * np.maximum(abs(d) - shrink, 0)
    theirs = np.log(sizes) - (((training.inputs[:, None] - shrunken) / s) ** 2).sum(axis=2) / 2
    ours = Centroid(shrink=shrink).fit(training).scores(training.inputs)[1]
    theirs, ours = theirs - theirs[:, :1], ours - ours[:, :1]
    np.testing.assert_allclose(ours / ours.std(), theirs / theirs.std(), atol=1e-4)


def test_too_much_shrinkage_is_noted():
    training = dataclasses.replace(problem(), monitor=Monitor())
    committee = Centroid(shrink=99).fit(training)
    assert "leaves no gene" in training.monitor.notes[0]
    assert not committee.sensitivity(training.inputs).any()


@pytest.mark.parametrize("backend", LINEAR, ids=lambda backend: backend.word)
@pytest.mark.parametrize("classes", [2, 3])
def test_sensitivity_agrees_with_finite_differences(backend, classes):
    training = problem(5, classes)
    committee, inputs = backend.fit(training), training.inputs
    slopes = [abs(committee.votes(inputs + h) - committee.votes(inputs - h)).mean() / 0.02 for h in np.eye(5) / 100]
    np.testing.assert_allclose(committee.sensitivity(inputs), slopes, rtol=0.01, atol=1e-5)


@pytest.mark.parametrize("backend", LINEAR, ids=lambda backend: backend.word)
@pytest.mark.parametrize("classes", [2, 3])
def test_the_formula_gives_the_mean_log_odds_of_the_votes(backend, classes):
    training = problem(5, classes, signal=1)
    committee = backend.fit(training)
    logs, scores = np.log(committee.votes(training.inputs)).mean(axis=0), committee.formula().scores(training.inputs)
    np.testing.assert_allclose(scores - scores[:, :1], logs - logs[:, :1], atol=1e-4)


@pytest.mark.parametrize("backend", LINEAR, ids=lambda backend: backend.word)
def test_there_is_no_formula_where_only_some_models_met_a_class(backend):
    training = problem()
    training.train[0] &= training.labels != 0
    assert backend.fit(training).formula() is None


@each_backend
@pytest.mark.parametrize("unit", [1e-4, 1, 1e5])
def test_the_signal_is_found_in_any_units(backend, unit):
    training = problem(12)
    training = dataclasses.replace(training, inputs=training.inputs * np.float32(unit))
    committee = backend.fit(training)
    assert (committee.votes(training.inputs).argmax(axis=2) != training.labels)[~training.train].mean() < 0.15
    assert set(np.argsort(committee.sensitivity(training.inputs))[-3:]) == {0, 1, 2}


@each_backend
def test_a_model_does_not_learn_from_its_validation_labels(backend):
    training = problem()
    relabelled = dataclasses.replace(training, labels=np.where(training.train[0], training.labels, 0))
    np.testing.assert_allclose(votes(backend, training)[0], votes(backend, relabelled)[0], atol=1e-5)


@each_backend
@pytest.mark.parametrize("genes", [1, 100])
@pytest.mark.parametrize("constant", [False, True])
def test_absent_classes_one_gene_and_constant_genes(backend, genes, constant):
    training = problem(genes)
    training.train[0] &= training.labels != 0
    training.train[1] &= training.labels == 2
    inputs = np.full_like(training.inputs, 0.1) if constant else training.inputs
    committee = backend.fit(dataclasses.replace(training, classes=4, inputs=inputs))
    cast = committee.votes(inputs)
    assert cast.min() >= 0
    np.testing.assert_allclose(cast.sum(axis=2), 1, atol=1e-5)
    assert not cast[0, :, 0].any() and not cast[:, :, 3].any() and (cast[1, :, 2] == 1).all()
    assert np.isfinite(committee.sensitivity(inputs)).all()


@each_backend
def test_balance_helps_the_small_class(backend):
    training = problem(3, 2, samples=300, signal=0.5)
    training.train[:, 60::2] = False
    plain, balanced = (votes(dataclasses.replace(backend, balance=on), training)[:, 60::2, 0] for on in (False, True))
    assert balanced.mean() > plain.mean() + 0.02


@each_backend
def test_threads_change_nothing_and_the_state_is_arrays(backend):
    training = problem(100)
    with ThreadPoolExecutor(3) as pool:
        threaded = backend.fit(dataclasses.replace(training, map=pool.map))
    for name, array in vars(backend.fit(training)).items():
        assert array.dtype.kind in "fi"
        np.testing.assert_array_equal(getattr(threaded, name), array)


@pytest.mark.parametrize("backend", LINEAR[1:], ids=lambda backend: backend.word)
def test_without_scikit_learn_the_message_gives_the_install_line(backend, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(Mistake, match="pip install scikit-learn"):
        backend.fit(problem())


def test_loading_the_plugin_imports_nothing_heavy():
    code = "import sys, annlang_baselines; print({'sklearn', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
