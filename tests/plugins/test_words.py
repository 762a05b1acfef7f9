"""`annlang words`, the page that it generates, and the shell's completion."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

from annlang.cli.app import app
from annlang.language.describe import Description
from annlang.language.registry import default_registry
from annlang.plugin import Mistake

PAGE = Path(__file__).parents[2] / "docs" / "words.md"


def words(*arguments):
    return " ".join(CliRunner().invoke(app, ["words", *arguments], catch_exceptions=False).stdout.split())


def test_the_page_is_in_step_whatever_else_is_installed(site):
    site.install_example()
    generated = site.annlang("words", "--markdown", "--from", "annlang").stdout
    assert generated == PAGE.read_text("utf-8"), "Run `annlang words --markdown --from annlang > docs/words.md`."


def test_every_built_in_word_is_listed_and_has_help():
    listed = words()
    for described in (Description(entry) for entry in default_registry().entries() if entry.built_in):
        assert f"{described.title} {described.summary.split()[0]}" in listed
        assert all(option.help for option in described.options), described.title


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("ftest", "ftest keep N [as NAME] Keep the genes"),
        ("FTest", "keep N The number of genes left. At least 1. From the built-in plugin `selectors`."),
        ("validate", "At least 1 and at most 1,000. Default: `x1`."),
        ("data", 'data "file" [sheet NAME]'),
        ("encode 3bit", "three bits"),
        ("3bit --markdown", "```text encode 3bit ```"),
        ("roundrobin", "[xR] [the backend's options]"),
    ],
)
def test_a_word_is_explained(typed, shown):
    assert shown in words(*typed.split())


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("roundrobbin", "Did you mean `roundrobin`"),
        ("hidden", "`network`"),
        ("cpm", "`normalize`"),
        ("--from x", "do:"),
    ],
)
def test_what_is_no_word_gets_a_hint(typed, hint):
    with pytest.raises(Mistake, match=hint):
        words(*typed.split())


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("annlang wo", ["words"]),
        ("annlang words roundr", ["roundrobin"]),
        ("annlang run --data kh", ["khan", "khan-2/", "khmer.csv"]),
        ("annlang inspect kha", ["khan", "khan-2/"]),
        ("annlang predict model aliz", ["alizadeh"]),
        ("annlang new khm", []),  # the shell then completes the path itself
    ],
)
def test_the_shell_is_offered(line, offered, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("khmer.csv").touch()
    Path("khan-2").mkdir()
    asking = {"_ANNLANG_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    assert CliRunner().invoke(app, env=asking).stdout.split() == offered
