"""Every plugin is imported by every command, so none may import anything heavy."""

import re

from synthetic import simulated, write_study_files

HEAVY = {"pandas", "scipy", "numba", "PIL", "sklearn", "pygls"}


def test_checking_a_study_imports_nothing_heavy(site):
    (site.folder / "study.study").write_text("data khan; log2; encode 3bit; roundrobin 10; panel 5; retrain")
    done = site.python("-X", "importtime", "-m", "annlang", "check", "study.study")
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "no mistakes" in done.stdout
    assert "lark" in imported
    assert not imported & HEAVY


def test_the_recommended_study_needs_neither_scipy_nor_numba(site):
    """With unrelated samples. Groups need Student's t."""
    write_study_files(site.folder, *simulated())
    study = 'data "values.tsv"; labels "samples.csv"; validate 3; panel 5; backend discriminant; roundrobin 3'
    done = site.python("-X", "importtime", "-m", "annlang", "run", "-e", study, "--out", "out")
    assert "start with" in done.stdout
    assert not set(re.findall(r"\| +(\w+)", done.stderr)) & {"scipy", "numba", "sklearn"}
