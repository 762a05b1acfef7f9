"""docs/plugins.md says nothing that the example and the protocols do not."""

import re
import sys
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import ModuleType

import pytest

import annlang
from annlang import plugin
from annlang.language.registry import Registry
from annlang.plugin import ReadOptions
from annlang.reading import open_data
from annlang.testing import check_word

GUIDE = (Path(__file__).parents[2] / "docs" / "plugins.md").read_text("utf-8")
TUTORIAL, REFERENCE = GUIDE.split("\n## Reference\n")


def code_in(text):
    return re.findall(r"```(?:python|toml)\n(.*?)```", text, re.DOTALL)


def module_of(heading, monkeypatch):
    module = ModuleType("guide")
    monkeypatch.setitem(sys.modules, "guide", module)
    exec(code_in(REFERENCE.split(f"### {heading}\n")[1])[0], vars(module))
    return module


def test_the_tutorials_code_is_the_examples(example):
    files = [path.read_text("utf-8") for path in [example / "pyproject.toml", *example.glob("*/*.py")]]
    assert len(code_in(TUTORIAL)) == 4
    for code in code_in(TUTORIAL):
        assert any(code in file for file in files), code


def test_the_studies_are_right(example):
    registry = Registry.installed()
    if not registry.entry("selector", "snr"):
        registry.register(__import__("annlang_example"), "example")
    studies = re.findall(r'annlang run -e "(.*)"', GUIDE + (example / "README.md").read_text("utf-8"))
    assert [annlang.check(study, registry=registry) for study in studies] == [[], []]


@pytest.mark.parametrize(("heading", "name"), [("Prepare steps", "Clip"), ("Backends", "Nearest")])
def test_the_references_words_keep_the_contract(heading, name, monkeypatch):
    check_word(getattr(module_of(heading, monkeypatch), name))


def test_the_references_reader_reads(tmp_path, monkeypatch):
    registry = Registry.installed()
    registry.register(module_of("Readers", monkeypatch), "guide")
    (tmp_path / "data").write_text("#bars\ngene|a|b\nTP53|1.5|2\nMYC|3|4\n")
    dataset = open_data(tmp_path / "data", registry, ReadOptions())
    assert (dataset.samples, dataset.genes) == (("a", "b"), ("TP53", "MYC"))
    assert dataset.matrix.tolist() == [[1.5, 3], [2, 4]]


def test_the_reference_names_every_member_of_the_protocols():
    protocols = "Backend Committee Context Dataset Encoder Layout Monitor Reader Selection Table Training Transform"
    protocols += " Aligned AlignedTraining Aligner Alignment Cohorts DatasetSource Prepare Selector"
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", REFERENCE))))
    for name in protocols.split():
        protocol = getattr(plugin, name)
        members = [*vars(protocol), *(field.name for field in (fields(protocol) if is_dataclass(protocol) else ()))]
        assert {name, *(member for member in members if member[0] != "_")} - {"kind"} <= named
