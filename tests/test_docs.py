"""The manual's examples run and print what it shows, and its links lead somewhere."""

import re
import shlex

import pytest
from typer.testing import CliRunner

import annlang
from annlang.cli.app import app
from manual_pages import BLOCK, DOCS, PAGES, ROOT, follow, is_excerpt, output_of, pictures, readings

pytestmark = pytest.mark.all_repeats


def quickly(command, refused, folder):
    """A command that needs no shell runs in this process, which spares it the imports."""
    program, *arguments = shlex.split(command)
    if refused or program != "annlang" or re.search(r"[>|&*$]", command):
        return output_of(command, refused, folder)
    done = CliRunner().invoke(app, arguments, env={"COLUMNS": None}, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.mark.parametrize("pages", readings(), ids=lambda pages: pages[0].name)
def test_examples_run(pages, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for page in pages:
        for _, shown, printed in follow(page, tmp_path, quickly):
            stale = f"Run `python tests/manual_pages.py {page.name}`, and check the page's sentences. It shows:\n"
            assert is_excerpt(shown, printed), f"{stale}{shown}\nThe output is:\n{printed}"
        assert all(kept.exists() for kept, _ in pictures(page, tmp_path))
        names = {}
        for language, action, _, block in BLOCK.findall(page.read_text(encoding="utf-8")):
            if language == "python":
                exec(block, names)
            elif language == "annlang" and not action:
                assert annlang.check(block) == []
                if re.search(r"^data khan", block, re.M):
                    assert annlang.run(block).error < 0.1


@pytest.mark.parametrize(
    ("shown", "fits"),
    [
        ("Error: 12.5%\n...\n10 genes\n", True),
        ("Error:\n12.4%\n", True),
        ("Error: 12.7%\n", False),
        ("Error: 12.5%\n10 genes\n", False),
        ("10 genes\n...\nError: 12.5%\n", False),
        ("11 genes\n", False),
    ],
)
def test_only_a_last_decimal_may_differ(shown, fits):
    assert is_excerpt(shown, "Error: 12.5%\nAUC: 0.91\n10 genes\n") == fits


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_links_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name}" not in readme] == []
