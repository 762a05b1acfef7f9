"""Each check catches a word that is wrong on purpose, and says what to mend."""

import itertools
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pytest

from annlang.plugin import (
    Backend,
    Committee,
    Dataset,
    DatasetSource,
    Encoder,
    Encoding,
    Keep,
    Mistake,
    Prepare,
    Selection,
    Selector,
    Transform,
)
from annlang.testing import check_word

CALLS = itertools.count()


def word(base, **members):
    return type("Mine", (base,), {"word": "mine", "__doc__": "A word.", "__module__": __name__, **members})


def fitted(base, **members):
    """A class without fields. Of classes with one name, a model loads the latest, so each has its own."""
    return type(f"Fitted{next(CALLS)}", (base,), {"__module__": __name__, **members})


def encoder(apply):
    encoding = fitted(Encoding, apply=lambda self, matrix: apply(matrix))
    return word(Encoder, fit=lambda self, matrix: encoding())


def filled(matrix):
    return np.nan_to_num(matrix)[:, :, None]


@dataclass(frozen=True, eq=False)
class Shift(Transform):
    by: object

    def apply(self, matrix):
        return matrix - self.by

    def restrict(self, genes):
        return Shift(self.by[genes])


def shift(by, kind=Shift):
    return word(Prepare, fit=lambda self, matrix: kind(by(matrix)))


def first(matrix):
    return np.nan_to_num(matrix[0])


class ShiftedWrongGenes(Shift):
    def restrict(self, genes):
        return Shift(self.by[: len(genes)])


class NeverCut(Shift):
    def restrict(self, genes):
        return self


@dataclass(frozen=True, eq=False)
class Forgetful(Transform):
    by: float = field(init=False, default=0)

    def apply(self, matrix):
        return matrix - self.by


def forgetful(self, matrix):
    learnt = Forgetful()
    object.__setattr__(learnt, "by", 1.0)
    return learnt


@dataclass(frozen=True, eq=False)
class HoldsAFunction(Transform):
    function: object

    def apply(self, matrix):
        return self.function(matrix)


def local_class(self, matrix):
    class Local(Shift):
        pass

    return Local(first(matrix))


def in_place(matrix):
    matrix -= 1
    return first(matrix)


def unlocking(matrix):
    matrix.flags.writeable = True
    return in_place(matrix)


def refuse(matrix):
    raise Mistake("These are not methylation shares.")


@dataclass(frozen=True, eq=False)
class Constant(Committee):
    vote: float
    models: int
    classes: int

    def votes(self, inputs):
        return np.full((self.models, len(inputs), self.classes), self.vote)


class WrongSensitivity(Constant):
    def sensitivity(self, inputs):
        return np.ones(len(inputs))


def backend(vote, kind=Constant, classes=lambda job: job.classes, **members):
    return word(Backend, fit=lambda self, job: kind(vote(job), len(job.train), classes(job)), **members)


def one_generator_for_all_pieces(job):
    random = np.random.default_rng(job.seed)
    return list(job.map(lambda piece: random.random(), range(3)))[0]  # noqa: RUF015


def selector(ranking):
    return word(Selector, select=lambda self, context: Selection(ranking(context), 5))


TINY = Dataset(np.ones((2, 1)), ("a", "b"), ("g",), {"class": ("x", "y")}, label_column="class")


def dataset(changes):
    return word(DatasetSource, load=lambda self: replace(TINY, **changes()))


@dataclass(frozen=True)
class Sized(Selector):
    word = "sized"
    keep: int

    def select(self, context):
        return Selection(np.arange(context.matrix.shape[1]), self.keep)


FAULTY = {
    "Two runs on the same data give different": shift(lambda matrix: first(matrix) + next(CALLS)),
    "other results when it is used again": encoder(lambda matrix: filled(matrix) + next(CALLS)),
    "depends on the other samples in its batch": encoder(lambda matrix: filled(matrix - matrix.mean(axis=0))),
    "those genes get other values": shift(first, ShiftedWrongGenes),
    r"After `restrict\(genes\)`.*broadcast.*Cut every": shift(first, NeverCut),
    r"read-only \(test_check_word.py, line \d+\). Work on a copy": shift(in_place),
    "changed an array that it was given": shift(unlocking),
    "cannot be saved.*a ufunc": word(Prepare, fit=lambda self, matrix: HoldsAFunction(np.abs)),
    "After saving and loading, the results differ": word(Prepare, fit=forgetful),
    "cannot load a model that holds Local": word(Prepare, fit=local_class),
    "With missing values.*missing or infinite": encoder(lambda matrix: matrix[:, :, None]),
    "With a gene that is missing in every.*Mean of empty slice": shift(lambda matrix: np.nanmean(matrix, axis=0)),
    "with constant genes:.*divide by zero": shift(lambda matrix: 1 / np.ptp(np.nan_to_num(matrix, nan=1e9), axis=0)),
    "With one gene:.*IndexError": encoder(lambda matrix: filled(matrix - matrix[:, 1, None])),
    r"the shape \(48, 30\) from `apply`, where 48 samples x 30 genes x width": encoder(np.nan_to_num),
    "returned ndarray from `fit`, where Transform or Keep": word(Prepare, fit=lambda self, matrix: matrix),
    "a Keep with a repeated column": word(Prepare, fit=lambda self, matrix: Keep(np.array([0, 0]))),
    "refuses log ratios.*methylation.*`matrix`": shift(refuse),
    "outside 0 to 1": backend(lambda job: 2.0),
    "`training.seed`": backend(lambda job: np.random.default_rng().random()),
    "order in which `training.map`": backend(one_generator_for_all_pieces),
    "when `training.monitor` is set": backend(lambda job: 1.0 if job.monitor else 0.5),
    "With a class that has no training sample": backend(lambda job: 0.5, classes=lambda job: len(set(job.labels))),
    "`offers` names `influence`": backend(lambda job: 0.5, offers=("influence",)),
    "from `sensitivity`, where 30 inputs": backend(lambda job: 0.5, WrongSensitivity, offers=("sensitivity",)),
    "`context.random`": selector(lambda context: np.roll(np.arange(context.matrix.shape[1]), next(CALLS))),
    "not a list of column numbers": selector(lambda context: context.matrix.var(axis=0)),
    "Two loads differ in `matrix`": dataset(lambda: {"matrix": np.full((2, 1), next(CALLS))}),
    "repeated sample ids": dataset(lambda: {"samples": ("a", "a")}),
    "an infinite value": dataset(lambda: {"matrix": np.array([[np.nan], [np.inf]])}),
    "not a key of `sample_annotations`": dataset(lambda: {"label_column": "kind"}),
    "`classes` names `z`": dataset(lambda: {"classes": ("x", "z")}),
    "not the Path of a file": dataset(lambda: {"files": (Path("nowhere"),)}),
    "no docstring": Sized(3),
    r"Call `check_word\(Sized\(keep=...\)\)`": Sized,
    "returned int from `methods`": word(shift(first), methods=lambda self: 1),
    "lacks the method `fit`": word(Encoder),
}


@pytest.mark.parametrize("expected", FAULTY)
def test_a_fault_is_caught(expected):
    with pytest.raises(AssertionError, match=expected):
        check_word(FAULTY[expected])


@pytest.mark.parametrize("sound", [encoder(filled), shift(first), backend(lambda job: 0.5), dataset(dict)])
def test_the_same_words_pass_without_their_faults(sound):
    check_word(sound)


def test_a_word_can_be_tried_on_the_authors_own_values():
    shares_only = shift(lambda matrix: refuse(matrix) if np.nanmax(matrix) > 1 else first(matrix))
    with pytest.raises(AssertionError, match="refuses"):
        check_word(shares_only)
    check_word(shares_only, matrix=np.random.default_rng(0).random((20, 5)))


def test_a_fitted_class_that_is_imported_late_is_caught(tmp_path, monkeypatch):
    (tmp_path / "late").mkdir()
    (tmp_path / "late/state.py").write_text(
        "from annlang.plugin import Transform\nclass Same(Transform):\n    def apply(self, matrix): return matrix"
    )
    (tmp_path / "late/__init__.py").write_text(
        "from annlang.plugin import Prepare\n"
        "class Late(Prepare):\n    'A word.'\n    word = 'late'\n"
        "    def fit(self, matrix):\n        from late.state import Same\n        return Same()"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(AssertionError, match="importing late does not define that class"):
        check_word(__import__("late").Late)
    del sys.modules["late"], sys.modules["late.state"]


def test_a_false_claim_to_learn_nothing_is_found():
    from annlang_prepare.genewise import Center

    class Boastful(Center):
        """Centre the genes."""

        learns_nothing = True

    with pytest.raises(AssertionError, match="test samples would leak"):
        check_word(Boastful)
