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
