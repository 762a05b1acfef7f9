"""Public data sets, read in place: they are not part of the project."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("ANNLANG_TEST_DATA", ROOT.parent / "shared" / "data"))


def real(relative):
    """A path under the data folder. The test is skipped where it is absent."""
    path = DATA / relative
    if not path.exists():
        pytest.skip(f"{relative} is not in the data folder (set ANNLANG_TEST_DATA)")
    return path
