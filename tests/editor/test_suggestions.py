"""Completion and hover. In each study, `|` is the cursor."""

import random

import pytest

from annlang.editor.suggestions import completions, hover
from annlang.language.registry import default_registry


def at_cursor(study):
    before = study[: study.index("|")].split("\n")
    return study.replace("|", "").split("\n"), len(before) - 1, len(before[-1]), default_registry()


@pytest.mark.parametrize(
    ("study", "offered", "withheld"),
    [
        ("|", "data log2 roundrobin ftest", "3bit khan network"),
        ("log2; ro|", "roundrobin", "floor"),
        ("log2\n  |\nretrain", "center", "floor"),
        ("encode |", "3bit raw", "network log2"),
        ("ENCODE raw, |", "3bit", "network"),
        ("backend |", "network committee", "raw hidden"),
        ("backend committee |", "components", "hidden network"),
        ("data |", "khan alizadeh", "sheet"),
        ('data "x.csv" |', "sheet rows ignore", "khan file"),
        ('data "x.csv" rows |', "genes samples", "sheet"),
        ("roundrobin |", "loo hidden", "folds components"),
        ("roundrobin 10 x2 hidden 4 |", "rate", "loo hidden"),
        ("backend committee\nroundrobin 3; retrain |\nbackend forest", "components", "hidden trees loo"),
        ("backend network, forest; roundrobin 3 |", "hidden trees", "components"),
        ("roundrobin 3 balance |", "on off hidden", "balance"),
        ("roundrobin 3 balance off |", "hidden", "on off"),
        ("roundrobin 3 balance rate 1 |", "hidden", "on rate"),
        ("normalize |", "cpm tmm", "method"),
        ("filter variance |", "above keep", "mean as"),
        ("differentiate of |", "all", "top as"),
        ("differentiate on top |", "top as", "on"),
        ("ftest keep 5 as few; genes |; genes odd as later", "few all even odd", "later as"),
        ("ftest keep 5 as few; genes odd+f|", "few", "as"),
        ("genes odd |", "as", "keep"),
        ("samples where site |", "not", "where"),
    ],
)
def test_what_is_offered(study, offered, withheld):
    texts = {one.text for one in completions(*at_cursor(study))[1]}
    assert texts >= set(offered.split())
    assert not texts & set(withheld.split())


@pytest.mark.parametrize(
    "study",
    ["log2 # en|", 'title "a; |', 'title "a |b"', "ftest keep |", "ftest keep 5 as |", "nonsense |", "holdout by a |"],
)
def test_where_nothing_is_offered(study):
    assert completions(*at_cursor(study))[1] == []


@pytest.mark.parametrize(("study", "start"), [("encode 3b|", 7), ("encode |", 7), ("genes odd+ev|", 10), ("ro|xx", 0)])
def test_completion_replaces_from_the_start_of_the_word(study, start):
    assert completions(*at_cursor(study))[0] == start


@pytest.mark.parametrize(
    ("study", "shown"),
    [
        ("|FTest keep 5", "analysis of variance"),
        ("ftest kee|p 5", "`keep N` of `ftest`: The number of genes left."),
        ("encode raw, 3b|it", "three bits"),
        ("backend committee; roundrobin 3 ra|te 1", "of `backend committee`"),
        ("roundrobin 3 ra|te 1", "of `backend network`"),
        ("validate l|oo", "leaves out one"),
        ("\nftest keep 5 as few\ngenes odd&f|ew", "line 2:\n\n    ftest keep 5 as few"),
    ],
)
def test_hover_explains(study, shown):
    assert shown in hover(*at_cursor(study))[1]


@pytest.mark.parametrize("study", ["classes lo|g2, b", 'title "lo|g2"', "# lo|g2", "log2 | ", "labels column i|d"])
def test_hover_leaves_the_users_own_words_alone(study):
    assert hover(*at_cursor(study)) is None


def test_random_text_never_raises():
    pieces = [entry.declaration.word for entry in default_registry().entries()]
    pieces += [*',;\n"#+-', "as", "by", "balance", "1e999", "5 %", "x2", "\U0001f9ec", '""', "\0"] * 3
    generator = random.Random(0)
    for _ in range(500):
        text = " ".join(generator.choices(pieces, k=8))
        cursor = generator.randint(0, len(text))
        place = at_cursor(f"{text[:cursor]}|{text[cursor:]}")
        assert completions(*place)[0] <= place[2]
        hover(*place)
