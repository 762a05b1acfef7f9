"""Each run is a fresh process, since a process reads the cache only once."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HELPER = """
from annlang.plugin.kernels import inlined

@inlined
def step(): return {}
"""
PROGRAM = """
import sys
from annlang.plugin.kernels import Kernel
from helper import step

@Kernel
def advance(start): return start + step()

exec(sys.argv[1])
print("result", advance(40))
"""


class Runs:
    def __init__(self, folder: Path):
        self.folder, self.cache = folder, folder / "cache"
        (folder / "helper.py").write_text(HELPER.format(1))
        (folder / "program.py").write_text(PROGRAM)

    def __call__(self, before="", **settings):
        """The result, and the files of machine code that were loaded and saved."""
        settings = {"NUMBA_CACHE_DIR": str(self.cache), "NUMBA_DEBUG_CACHE": "1"} | settings
        command = [sys.executable, "-B", self.folder / "program.py", before]
        lines = subprocess.check_output(command, env=os.environ | settings, text=True).splitlines()
        loaded, saved = ([line.split("'")[1] for line in lines if f"data {way}" in line] for way in ("loaded", "saved"))
        return int(lines[-1].removeprefix("result")), loaded, saved


@pytest.fixture
def run(tmp_path):
    return Runs(tmp_path)


def test_a_kernel_is_kept_until_a_helper_changes(run):
    result, _, saved = run()
    assert (result, len(saved)) == (41, 1)
    assert run() == (41, saved, [])
    (run.folder / "helper.py").write_text(HELPER.format(2))
    assert run()[:2] == (42, [])


def test_a_damaged_cache_is_replaced(run):
    saved = run()[2]
    (index,) = run.cache.rglob("*.nbi")
    index.write_bytes(b"")
    assert run() == (41, [], saved)
    # The file can still be unpickled, so only a checksum keeps this code from running.
    code = Path(saved[0]).read_bytes()
    Path(saved[0]).write_bytes(code[:300] + bytes(300) + code[600:])
    assert run() == (41, [], saved)
    assert run() == (41, saved, [])


@pytest.mark.parametrize("when", ["from the start", "once the run has begun"])
def test_an_unwritable_cache_only_costs_a_compilation(run, when):
    if when == "from the start":
        # A file in the way stops even an administrator, whom permissions would not.
        for name in "cache", "__pycache__":
            (run.folder / name).touch()
        assert run(XDG_CACHE_HOME=str(run.cache), HOME=str(run.cache))[:2] == (41, [])
    else:
        assert run(f"import shutil; shutil.rmtree(r'{run.cache}'); open(r'{run.cache}', 'w')") == (41, [], [])


def test_two_kinds_of_processor_share_no_file(run):
    own = run()[2]
    files = set(run.cache.rglob("*.nb?"))
    assert run(NUMBA_CPU_NAME="generic")[:2] == (41, [])
    # With one index, two first runs at the same moment could both claim the first file of machine code.
    assert len(set(run.cache.rglob("*.nb?")) - files) == len(files) == 2
    assert run() == (41, own, [])
