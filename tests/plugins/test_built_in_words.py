"""Every built-in word keeps the contract that plugins are held to."""

from itertools import product

import pytest

from annlang.language.options import options_of
from annlang.language.registry import default_registry
from annlang.plugin import Percent
from annlang.testing import check_word
from real_data import DATA

# For words that need more than a value for each required option, and for other ways to use a word.
EXAMPLES = {
    "differentiate": [{"top": Percent(25)}, {"keep": 5}],
    "filter": [{"keep": 10}, {"below": Percent(75)}],
    "forest": [{"trees": 5}],
    "log2": [{}, {"floor": 20.0}, {"plus": 1.0}],
}


def examples():
    for entry in default_registry().entries():
        if entry.built_in and entry.plugin != "core":
            declaration = entry.declaration
            required = {option.name: option.words or [5] for option in options_of(declaration) if option.required}
            for values, more in product(product(*required.values()), EXAMPLES.get(declaration.word, [{}])):
                options = dict(zip(required, values, strict=True)) | more
                yield pytest.param(declaration, options, id="-".join(map(str, [declaration.word, *options.values()])))


@pytest.mark.parametrize(("declaration", "options"), list(examples()))
def test_a_built_in_word_keeps_the_contract(declaration, options, monkeypatch):
    monkeypatch.setenv("ANNLANG_DATA", str(DATA / "downloads"))
    monkeypatch.setattr("annlang_datasets.downloads.retrieve", lambda file, _: pytest.skip(f"{file.name} is absent"))
    check_word(declaration(**options))
