"""Every plugin is imported by every command, so none may import anything heavy."""

import re

HEAVY = {"pandas", "scipy", "numba", "PIL", "sklearn", "pygls"}


def test_checking_a_study_imports_nothing_heavy(site):
    (site.folder / "study.study").write_text("data khan; log2; encode 3bit; roundrobin 10; panel 5; retrain")
    done = site.python("-X", "importtime", "-m", "annlang", "check", "study.study")
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "no mistakes" in done.stdout
    assert "lark" in imported
    assert not imported & HEAVY


def test_the_recommended_study_needs_neither_scipy_nor_numba(site):
    study = "data khan; classes EWS, RMS; validate 3; panel 5; backend discriminant; roundrobin 3; curve genes 2, 5"
    done = site.python("-X", "importtime", "-m", "annlang", "run", "-e", study, "--out", "out")
    assert "start with" in done.stdout
    assert not set(re.findall(r"\| +(\w+)", done.stderr)) & {"scipy", "numba", "sklearn"}
