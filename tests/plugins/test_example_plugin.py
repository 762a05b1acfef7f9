"""The example, as an installed distribution of its own."""

import re

STUDY = "data simulated effect 3; validate 2; snr keep 10; encode thermometer bits 2; backend centroid; roundrobin 3"


def test_from_installing_to_uninstalling(site):
    site.install_example()
    listed = site.annlang("words").stdout
    for title in ("encode thermometer", "data simulated", "snr"):
        assert re.search(rf"{title} .* annlang-example", listed)
    refused = site.annlang("check", "-e", STUDY.replace("bits 2", "bits 0"))
    assert (refused.returncode, "`bits` must be at least 1" in refused.stderr) == (2, True)

    assert site.annlang("run", "-e", STUDY, "--out", "out", "--no-report").returncode == 0
    assert site.annlang("predict", "out", "simulated", "--out", "calls.csv").returncode == 0
    assert len((site.folder / "calls.csv").read_text().splitlines()) == 1 + 60

    site.uninstall_all()
    refused = site.annlang("predict", "out", "khan")
    assert refused.returncode == 2
    assert "needs `thermometer` from the plugin annlang-example 0.1.0, which is not installed" in refused.stderr


def test_its_own_tests_pass(site, example):
    site.install_example()
    done = site.python("-m", "pytest", "-q", "-p", "no:cacheprovider", example, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert done.returncode == 0, done.stdout
