import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "all_repeats: the outer loop gets its real default number of repeats")


@pytest.fixture(autouse=True, scope="module")
def two_repeats(request):
    """Two repeats take the same paths as ten, in a fifth of the time. A module can ask for the real default."""
    with pytest.MonkeyPatch.context() as patch:
        if not request.node.get_closest_marker("all_repeats"):
            patch.setattr("annlang.engine.repeats.MOST_REPEATS", 2)
        yield
