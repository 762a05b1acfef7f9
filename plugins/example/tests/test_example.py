import numpy as np
import pytest
from annlang_example import SignalToNoise, Simulated, Thermometer
from annlang_example.signal_to_noise import signal_to_noise

import annlang
from annlang.testing import check_word


@pytest.mark.parametrize("word", [Thermometer, Thermometer(bits=1), Simulated, SignalToNoise(keep=5)])
def test_the_contract(word):
    check_word(word)


def test_higher_values_turn_more_bits_on():
    training = np.arange(8, dtype=np.float32)[:, None]  # the thresholds are 2, 4 and 6
    bits = Thermometer().fit(training).apply(np.array([[0], [3], [9], [np.nan]]))
    assert bits[:, 0].tolist() == [[0, 0, 0], [1, 0, 0], [1, 1, 1], [0.5, 0.5, 0.5]]


def test_the_ratio_by_hand():
    matrix = np.array([[1, 7], [3, 7], [np.nan, 7], [6, 7], [10, 7]])
    ratios = signal_to_noise(matrix, np.array([True, True, True, False, False]))
    assert ratios.tolist() == [(8 - 2) / (1 + 2), 0]


def test_a_study_finds_the_markers(tmp_path):
    study = "data simulated effect 3; validate off; snr keep 10; encode thermometer; roundrobin 5"
    annlang.run(study, out=tmp_path, report=False)
    dataset = Simulated().load()
    markers = np.array(dataset.genes)[np.array(dataset.gene_annotations["marker"]) == "yes"]
    assert set(annlang.load_model(tmp_path).genes) == set(markers)
