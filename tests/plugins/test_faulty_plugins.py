"""A faulty plugin is named, and troubles only the studies that use it."""

import json
import sys
from importlib.metadata import EntryPoint

import pytest

import annlang
from annlang.language.registry import Registry
from annlang.plugin import ReadOptions
from annlang.plugin.guard import PluginFault
from annlang.reading import open_data

SOUND = """
import numpy as np
from dataclasses import dataclass
from annlang.plugin import *

class Signs(Encoding):
    def apply(self, matrix):
        return np.sign(matrix)[:, :, None]

@dataclass(frozen=True)
class Mine(Encoder):
    word = "mine"
    level: int = 1

    def fit(self, matrix):
        return Signs()

@hookimpl
def annlang_words():
    return [Mine]
"""
READER = """
from annlang.plugin import *

class Odd(Reader):
    name = "an odd file"

    def recognises(self, file):
        return file.opening.startswith("id")

    def read(self, file, options):
        return Table((number, line.split(",")) for number, line in file.lines())

@hookimpl
def annlang_readers():
    return [Odd()]
"""
QUICK = "data khan; validate off; ftest keep 5; backend centroid; roundrobin 2"


@pytest.fixture
def with_plugins(tmp_path, monkeypatch):
    def registry_with(**sources):
        registry = Registry.installed()
        for name, source in sources.items():
            (tmp_path / f"lab_{name}.py").write_text(source)
            monkeypatch.syspath_prepend(tmp_path)
            registry.register(EntryPoint(name, f"lab_{name}", "annlang"), name, f"lab-{name}", "1.0")
            sys.modules.pop(f"lab_{name}", None)
        return registry

    return registry_with


def test_the_sound_plugin_loads(with_plugins):
    registry = with_plugins(one=SOUND)
    assert registry.faults == []
    assert annlang.check("encode MINE level 2; roundrobin 2", registry=registry) == []


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("import numpy", "import nowhere", "ModuleNotFoundError: No module named 'nowhere' (lab_one.py, line 2)"),
        ("import numpy as np", "raise SystemExit", "SystemExit (lab_one.py, line 2)"),
        ("import numpy as np", "def", "SyntaxError"),
        ("annlang_words", "annlang_word", "`annlang_word` is not a hook; the hooks are `annlang_words` and"),
        ("@hookimpl", "", "`annlang_words` lacks @hookimpl"),
        ("@hookimpl\ndef annlang_words", "def words", "marks no function"),
        ("annlang_words()", "annlang_words(registry)", "registry"),
        ("annlang_words", "annlang_readers", "not an instance of Reader"),
        ("return [Mine]", "[Mine]", "returned None, where a list is expected"),
        ("[Mine]", "Mine", "where a list is expected"),
        ("[Mine]", "[Mine()]", "Mine(level=1) is not a class derived from"),
        ("[Mine]", "[1 / 0]", "ZeroDivisionError"),
        ("@dataclass(frozen=True)", "", "Mine lacks @dataclass"),
        ('word = "mine"', "", "needs a spelling"),
        ('"mine"', '"my word"', "needs a spelling"),
        ("word =", "word: str =", "remove the type"),
        ("def fit", "def learn", "lacks the method `fit`"),
        ("level: int", "level: list", "in Mine, the option `level` has the type"),
        ("(Encoder):", "(Backend):\n    offers = 'influence'", "Mine.offers is 'influence'"),
        ("(Encoder):", "(Backend):\n    folds: int = 2", "`roundrobin` has too"),
        ("(Encoder):", "(Selector):\n    select = print\n    needs = 'votes'", "Mine.needs is 'votes'"),
    ],
)
def test_a_plugin_that_cannot_load_is_named(with_plugins, right, wrong, cause):
    registry = with_plugins(one=SOUND.replace(right, wrong))
    [fault] = registry.faults
    assert fault.startswith("The plugin `one` (lab-one 1.0) was not loaded")
    assert cause in fault
    assert annlang.check(QUICK, registry=registry) == []
    assert fault in annlang.check("encode mine; roundrobin 2", registry=registry)[0].hint


def test_a_word_of_two_plugins_names_both(with_plugins):
    registry = with_plugins(one=SOUND, two=SOUND)
    [mistake] = annlang.check("encode mine; roundrobin 2", registry=registry)
    assert mistake.message == "The word `mine` is claimed by `one` (lab-one 1.0) and `two` (lab-two 1.0)."
    assert mistake.hint == "Uninstall lab-one or lab-two."
    assert annlang.check(QUICK, registry=registry) == []


@pytest.mark.parametrize(("word", "kind"), [("raw", "Encoder"), ("network", "Backend"), ("roundrobin", "Prepare")])
def test_no_plugin_can_take_a_word_that_every_study_needs(with_plugins, word, kind):
    registry = with_plugins(one=SOUND.replace('"mine"', f'"{word}"').replace("(Encoder)", f"({kind})"))
    actions = annlang.plan("roundrobin 2", registry=registry).recipe.actions
    assert [type(action).__name__ for action in actions] == ["Raw", "Network", "Train"]
    assert "lab-one" in registry.faults[0]


def test_a_saved_model_outlives_a_claim_to_its_word(with_plugins, tmp_path):
    study = f"encode rank; {QUICK}"
    annlang.run(study, out=tmp_path / "out", report=False)
    registry = with_plugins(one=SOUND.replace('"mine"', '"rank"'))
    assert annlang.check(study, registry=registry)[0].hint == "Uninstall lab-one."
    assert len(annlang.load_model(tmp_path / "out", registry=registry).predict("khan")) == 88


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("[:, :, None]", "", "returned the shape (83, 5) from `apply`, where 83 samples x 5 genes x width"),
        ("[:, :, None]", ".tolist()", "returned list from `apply`, where ndarray"),
        ("[:, :, None]", "[:, :, None].astype(str)", "where numbers are expected"),
        ("[:, :, None]", "[:, :, None] * np.float64(1e300)", "missing or infinite"),
        ("return Signs()", "return matrix", "returned ndarray from `fit`, where Encoding"),
        ("return Signs()", "np.linalg.inv(matrix)", "must be square (lab_one.py, line 16)"),
        ("return Signs()", "raise SystemExit(3)", "failed with SystemExit: 3"),
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_word_that_fails_in_a_run_is_named(with_plugins, right, wrong, cause):
    registry = with_plugins(one=SOUND.replace(right, wrong))
    with pytest.raises(PluginFault) as raised:
        annlang.run(f"encode mine; {QUICK}", registry=registry)
    assert raised.value.message.startswith("`mine`, from the plugin lab_one, ")
    assert cause in raised.value.message


def read_with(registry, folder):
    (folder / "data.csv").write_text("id,a,b\nTP53,1.5,2\nMYC,3,4\n")
    return open_data(folder / "data.csv", registry, ReadOptions(rows="genes"))


def test_a_reader_that_cannot_judge_a_file_is_passed_over(with_plugins, tmp_path, caplog):
    registry = with_plugins(one=READER.replace("file.opening", "file.head"))
    assert read_with(registry, tmp_path).genes == ("TP53", "MYC")
    assert "`Odd`, from the plugin lab_one, failed with TypeError" in caplog.text


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("Table(", "list(", "returned list from `read`"),
        ("line.split", "line.cut", "failed with AttributeError"),
        ('(number, line.split(","))', "line", "failed with ValueError"),
    ],
)
def test_a_reader_that_fails_is_named(with_plugins, tmp_path, right, wrong, cause):
    with pytest.raises(PluginFault, match=f"`Odd`, from the plugin lab_one, {cause}"):
        read_with(with_plugins(one=READER.replace(right, wrong)), tmp_path)


def test_the_command_warns_and_runs_on(site):
    site.install_source("broken", "import nowhere")
    site.install_source("noisy", "print('Welcome!')" + SOUND)
    done = site.annlang("run", "-e", QUICK, "--json", "--no-report")
    assert json.loads(done.stdout)["samples"] == 83
    assert "warning: The plugin `broken` (annlang-broken 1.0) was not loaded" in done.stderr
    assert "Traceback" not in done.stderr
