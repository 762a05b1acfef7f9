"""What the numbers are."""

import numpy as np
import pandas as pd
import pytest

import annlang
from annlang.plugin import Mistake
from annlang.plugin.scales import converted, plain_scale
from real_data import real

RANDOM = np.random.default_rng(0)
LOGS = RANDOM.normal(7, 2, 600) + RANDOM.normal(0, 1, (24, 600))
FRAME = pd.DataFrame(LOGS[:, :30]).add_prefix("G").rename(index="S{}".format).assign(label=["a", "b"] * 12)
LEARNING = "panel 3; backend discriminant; roundrobin 3; validate off"


@pytest.mark.parametrize(
    "matrix, scale",
    [
        (LOGS, "log"),
        (np.log2(2 ** (LOGS - 7) + 1), "log"),
        (LOGS - LOGS.mean(axis=0), "ratio"),
        (2**LOGS, "linear"),
        (np.maximum((2**LOGS).round(), 20), "linear"),
        (RANDOM.poisson(2**LOGS).astype(float), "counts"),
        (np.where(LOGS > 12, 999, LOGS), "log"),
        (35 - LOGS, None),
        (LOGS + 18, None),
    ],
    ids=["log", "log(TPM + 1)", "centred", "unlogged", "floored", "counts", "a code", "Ct", "log intensities"],
)
def test_a_scale_is_taken_from_the_values_only_beyond_doubt(matrix, scale):
    assert plain_scale(matrix) == scale


@pytest.mark.parametrize(
    "path, scale",
    [
        ("cohorts/tuberculosis/GSE107991.tsv.gz", "log"),
        ("cohorts/tuberculosis/GSE101705.tsv.gz", "linear"),
        ("cohorts/breast_er/NKI.tsv.gz", "ratio"),
        ("sets/khan/expression.tsv.gz", "linear"),
        ("raw/salmon", "counts"),
        ("raw/maxquant/proteinGroups.txt.gz", "linear"),
    ],
)
def test_the_scales_of_real_files_are_those_of_their_sources(path, scale):
    assert annlang.read(real(path)).scale == scale


def test_conversions_are_exact_or_absent():
    np.testing.assert_allclose(converted(40 - LOGS, "ct", "linear"), 2**LOGS)
    np.testing.assert_allclose(converted(2**LOGS, "linear", "ct"), 40 - LOGS)
    assert converted(LOGS, "ratio", "log") is converted(np.zeros((1, 1)), "counts", "log") is None


def test_a_declaration_wins_and_a_wrong_word_is_refused():
    assert annlang.read(FRAME, values="ct").scale == "ct"
    with pytest.raises(Mistake, match="counts, linear, log, ratio, ct"):
        annlang.read(FRAME, values="log2")


def test_a_study_says_what_its_data_is_by_its_first_step():
    assert annlang.run(f"ct; {LEARNING}", FRAME).findings.roster.dataset.scale == "ct"
    with pytest.raises(Mistake, match="`log2` needs unlogged amounts, but here the values are Ct values"):
        annlang.run(f"log2; {LEARNING}", annlang.read(FRAME, values="ct"))


def test_a_step_that_must_know_the_scale_names_the_declaration():
    skewed = FRAME.assign(**(2 ** (FRAME.iloc[:, :30] - 9)).round(1).clip(upper=40))
    with pytest.raises(Mistake, match="`values linear`"):
        annlang.run(f"normalize median; {LEARNING}", skewed)
    assert len(annlang.run(f"normalize median; {LEARNING}", annlang.read(skewed, values="linear")).panel) == 3
