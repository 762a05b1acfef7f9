import warnings

import pytest

from annlang.language.registry import default_registry
from annlang.plugin import Mistake, ReadOptions
from annlang.reading import open_data


@pytest.fixture
def write(tmp_path):
    def saved(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return saved


@pytest.fixture
def load():
    """`open_data` with the file options as keywords. A warning fails the test."""

    def opened(data, **given):
        options = {
            name: given.pop(name)
            for name in ("sheet", "rows", "id", "ignore", "measure", "missing", "values")
            if name in given
        }
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            return open_data(data, default_registry(), ReadOptions(**options), **given)

    return opened


@pytest.fixture
def refused(load):
    def message(data, **given):
        with pytest.raises(Mistake) as raised:
            load(data, **given)
        assert raised.value.hint
        return str(raised.value)

    return message
