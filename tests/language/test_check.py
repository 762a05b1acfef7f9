from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import annlang
from annlang.api import plan_text
from annlang.language.core_words import RoundRobin
from annlang.language.options import options_of
from annlang.language.parse import parse
from annlang.language.registry import default_registry
from annlang.output.console import console, show_mistake
from annlang.output.plan_tree import plan_tree
from annlang.plugin import Mistake, Percent


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("encode 3bit", [["encode", "3bit"]]),
        ("a 10 x2;b 25%\r\n\r\nc # d; e", [["a", "10", "x2"], ["b", "25%"], ["c"]]),
        ("keep 6, 12 ,24 as x", [["keep", "6|12|24", "as", "x"]]),
        ('title "a; #b, c"', [["title", "a; #b, c"]]),
        ("title \u201ccurled\u201d", [["title", "curled"]]),
        ("\ufeffclasses\u00a0ER+,\tnon-SRBCT", [["classes", "ER+|non-SRBCT"]]),
        (";;\n", []),
    ],
)
def test_statements(text, expected):
    assert [["|".join(token.text for token in item) for item in one.items] for one in parse(text)] == expected


def test_literals_end_at_a_boundary():
    (statement,) = parse("3bit 3 1e-3 5% 5 % 5%x")
    assert [item[0].kind for item in statement.items] == ["WORD", "NUMBER", "NUMBER", "PERCENT", "PERCENT", "WORD"]


@pytest.mark.parametrize(
    ("text", "underlined", "says"),
    [
        ("roundrobbin 10", "roundrobbin", "Did you mean `roundrobin`?"),
        ("encode 3bits; roundrobin 5", "3bits", "Did you mean `3bit`?"),
        ("3bit; roundrobin 5", "3bit", "Did you mean `encode 3bit`?"),
        ("roundrobin 5 hiden 4", "hiden", "Did you mean `hidden`?"),
        ("roundrobin 5 hidden", "hidden", "needs a whole number"),
        ("roundrobin 5 hidden 2.5", "2.5", "takes a whole number"),
        ("roundrobin 5 hidden 0", "0", "at least 1"),
        ("roundrobin 5 hidden 2 hidden 3", "hidden", "given twice"),
        ("roundrobin 1", "1", "at least 2"),
        ("roundrobin lou", "lou", "Did you mean `loo`?"),
        ("roundrobin", "roundrobin", "needs a whole number or `loo`"),
        ("roundrobin 5 rate 0,3", "0,3", "one number or a list"),
        ("ftest keep 1,000; roundrobin 5", "1,000", "one number or a list"),
        ("roundrobin 5000 x5000", "roundrobin 5000 x5000", "up to 100,000 models"),
        ("roundrobin 5; reject 95", "95", "Did you mean `95%`?"),
        ("roundrobin 5; reject 195%", "195%", "between 0% and 100%"),
        ("roundrobin 5; reject 90%, 95%", "reject 90%, 95%", "cannot be tuned"),
        ("backend committee; roundrobin 5 hidden 3", "hidden", "has no option"),
        ("retrain", "retrain", "there is none"),
        ("log2", "log2", "trains nothing"),
        ("roundrobin 5; center", "center", "before training"),
        ("roundrobin 5; ftest keep 3", "ftest keep 3", "No training follows"),
        ("sensitivity keep 3; roundrobin 5", "sensitivity keep 3", "none yet"),
        ("roundrobin 5; genes even; sensitivity keep 3; retrain", "sensitivity keep 3", "other genes"),
        ("backend centroid; roundrobin 5; differentiate keep 3; retrain", "differentiate keep 3", "does not give"),
        ("roundrobin 5; differentiate agree 3; retrain", "differentiate agree 3", "exactly one"),
        ("ftest keep 3 as best; genes bset; roundrobin 5", "bset", "Did you mean `best`?"),
        ("genes even +; roundrobin 5", "+", "No set follows"),
        ("ftest keep 3 as all; roundrobin 5", "all", "has a meaning"),
        ("seed 1; seed 2; roundrobin 5", "seed 2", "already set"),
        ("data kahn; roundrobin 5", "kahn", "Did you mean `khan`?"),
        ("data values.tsv; roundrobin 5", "values.tsv", 'data "values.tsv"'),
        ('title "open\nroundrobin 5', '"open', "never closed"),
        ("roundrobin 5 hidden 2,", ",", "No value follows"),
        ("validate off; permute 9; roundrobin 5", "permute 9", "validate off"),
        ("validate loo x2; roundrobin 5", "validate loo x2", "Only random folds"),
        ("holdout by split; roundrobin 5", "by", "a column and a value"),
        ("classes A; roundrobin 5", "classes A", "two or more"),
    ],
)
def test_one_mistake_in_its_place(text, underlined, says):
    (mistake,) = annlang.check(text)
    span = mistake.span
    assert span.text[span.start - 1 : span.end - 1] == underlined
    assert says in str(mistake)


def test_all_mistakes_come_in_one_pass_in_order():
    found = annlang.check("encode 4bit\nroundrobin 10 hiden 3 rate -1\ndiferentiate top 25% as a\ngenes a\nretrain 7")
    assert [mistake.span.line for mistake in found] == [1, 2, 2, 3, 5]


def test_a_mistake_is_underlined(capsys):
    show_mistake(*annlang.check("seed 2\nroundrobin 5 hiden [b]4"), console())
    assert capsys.readouterr().out.splitlines() == [
        "error: `roundrobin` has no option `hiden`.",
        "  --> study:2:14",
        " 2 | roundrobin 5 hiden [b]4",
        "   |              ^^^^^",
        "  hint: Did you mean `hidden`?",
    ]


def test_settings_stand_anywhere_in_any_case():
    plan = annlang.plan('ROUNDROBIN Loo; Holdout BY split Test; SEED 7; labels "a\\b.csv" Column id; reject 90 %')
    assert (plan.seed, plan.holdout.by, plan.recipe.decisions.reject) == (7, ("split", "Test"), Percent(90))
    assert (plan.labels.file, plan.labels.column) == (Path("a/b.csv"), "id")
    assert plan.recipe.steps[-1].choices[0].action.scheme == RoundRobin(folds="loo")


def test_lists_multiply_and_an_option_goes_to_the_backend_that_has_it():
    plan = annlang.plan("backend network, committee hidden 2, 4; roundrobin 3 epochs 5, 9 balance on, off")
    backends, _, trainings = ([choice.label for choice in step.choices] for step in plan.recipe.steps)
    assert backends == ["network hidden 2", "network hidden 4", "committee"]
    assert len(trainings) == 4


def test_a_set_that_the_last_stage_trained_on_can_be_read():
    assert not annlang.check("ftest keep 9 as a; roundrobin 3; genes even; genes a; sensitivity keep 2; retrain")


def test_the_plan_counts_models(capsys):
    console().print(plan_tree(annlang.plan("roundrobin 3 x10; sensitivity keep 2, 4; retrain; validate 5; permute 9")))
    assert "60 fits, 5,400 models" in capsys.readouterr().out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_study_file_in_any_usual_encoding(tmp_path, encoding):
    path = tmp_path / "study.study"
    path.write_bytes('title "Tumeurs à cellules rondes, 5 µg"\r\nroundrobin 5\r\n'.encode(encoding))
    assert annlang.plan(path).title == "Tumeurs à cellules rondes, 5 µg"


DECLARED = [entry.declaration for entry in default_registry().entries()]
PIECES = sorted(
    {word.word for word in DECLARED}
    | {name for word in DECLARED for option in options_of(word) for name in (option.name, *option.words)}
    | {*';;;;\n\n,,+-&#"%', "as", "a", "0", "1", "2", "-3", "0.5", "1e999", "9" * 400, "25%", "x0", "x2", '"a"', '""'}
)


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=14).map(" ".join))
def test_any_text_gives_a_plan_or_mistakes(text):
    screen = console()
    with screen.capture() as captured:
        try:
            screen.print(plan_tree(plan_text(f"roundrobin 2; {text}; retrain")))
        except Mistake as mistake:
            show_mistake(mistake, screen)
    assert captured.get()
