import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "plugins" / "example"


class Site:
    """A folder on PYTHONPATH. A dist-info folder there is all that makes a distribution installed."""

    def __init__(self, folder):
        self.folder = folder
        self.paths = [folder]

    def install(self, name, version, points):
        info = self.folder / f"{name.replace('-', '_')}-{version}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        lines = [f"{plugin} = {module}" for plugin, module in points.items()]
        (info / "entry_points.txt").write_text("\n".join(["[annlang]", *lines]))

    def install_source(self, plugin, source):
        (self.folder / f"annlang_{plugin}.py").write_text(source)
        self.install(f"annlang-{plugin}", "1.0", {plugin: f"annlang_{plugin}"})

    def install_example(self):
        project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
        self.install(project["name"], project["version"], project["entry-points"]["annlang"])
        self.paths.append(EXAMPLE)

    def uninstall_all(self):
        self.paths.clear()

    def python(self, *arguments, **variables):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, self.paths)), "PYTHONUTF8": "1"} | variables
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, env=environment, cwd=self.folder, capture_output=True, encoding="utf-8")

    def annlang(self, *arguments):
        return self.python("-m", "annlang", *arguments)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def example(monkeypatch):
    """The example's folder, importable but not installed."""
    monkeypatch.syspath_prepend(EXAMPLE)
    return EXAMPLE
