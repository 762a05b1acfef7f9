"""Each note appears when it should, and its cure works."""

import re
from dataclasses import replace

import numpy as np
import pytest

from annlang.plugin import Monitor, Training
from annlang_networks import ComponentCommittee, Network


def notes(backend, samples=80, width=200, gap=0.5, mislabelled=0):
    random = np.random.default_rng(0)
    labels = np.arange(samples) % 2
    inputs = (random.normal(size=(samples, width)) + gap * labels[:, None]).astype(np.float32)
    labels[:mislabelled] = 1 - labels[:mislabelled]
    train = np.arange(samples) // 2 % 10 != np.arange(10)[:, None]
    monitor = Monitor()
    backend.fit(Training(inputs, labels, 2, train, seed=0, monitor=monitor))
    return monitor.notes


def cured(backend, note):
    name, value = re.findall(r"`(\w+) ([\d.]+)`", note)[-1]
    return replace(backend, **{name: type(getattr(backend, name))(value)})


@pytest.mark.parametrize("backend", [Network(), ComponentCommittee()])
@pytest.mark.parametrize("gap", [0, 0.5])
def test_ordinary_training_has_none(backend, gap):
    assert notes(backend, gap=gap) == []


@pytest.mark.parametrize(
    ("backend", "data", "words"),
    [
        (Network(rate=50.0), {}, "identical outputs"),
        (Network(epochs=1), {}, "against a target of 0.05"),
        (Network(), {"samples": 300, "width": 20, "gap": 1, "mislabelled": 45}, "overtrained"),
    ],
)
def test_a_note_and_its_cure(backend, data, words):
    (note,) = notes(backend, **data)
    assert words in note
    assert not any(words in other for other in notes(cured(backend, note), **data))


def test_classes_that_overlap_are_not_told_to_train_longer():
    (note,) = notes(Network(), samples=400, width=1)
    assert "more genes" in note
