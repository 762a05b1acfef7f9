"""The papers' selectors, and the F-test as a baseline."""

from annlang.plugin import Word, hookimpl
from annlang_selectors.differentiate import Differentiate
from annlang_selectors.ftest import FTest
from annlang_selectors.sensitivity import Sensitivity


@hookimpl
def annlang_words() -> list[type[Word]]:
    return [Differentiate, Sensitivity, FTest]
