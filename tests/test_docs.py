"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import annlang
from real_data import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TESTED_AGAINST_THE_EXAMPLE_PLUGIN = ROOT / "docs/plugins.md"


def blocks(page):
    return re.findall(r"^```(annlang|python|console)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def run_console(block):
    """Each `$` line is a command. The lines below it must be among its output, in order."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
        done = subprocess.run(
            command, shell=True, capture_output=True, encoding="utf-8", env=os.environ | {"PATH": path}, check=False
        )
        assert done.returncode == (2 if shown.startswith("error:") else 0), done.stderr
        printed = iter(line.rstrip() for line in (done.stdout + done.stderr).splitlines())
        assert all(line in printed for line in shown.splitlines()), done.stdout + done.stderr


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page) and page != TESTED_AGAINST_THE_EXAMPLE_PLUGIN], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in blocks(page):
        if language == "python":
            exec(block, names)
        elif language == "console":
            run_console(block)
        elif re.search(r"^data khan", block, re.M):
            assert annlang.run(block).error < 0.1
        else:
            assert annlang.check(block) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
