"""The steps that come before training. Each is fitted on training samples alone."""

from annlang.plugin import Word, hookimpl
from annlang_prepare.filters import Filter
from annlang_prepare.genewise import Center, Impute, Standardize
from annlang_prepare.logarithm import Ct, Log2
from annlang_prepare.normalize import Normalize


@hookimpl
def annlang_words() -> list[type[Word]]:
    return [Log2, Ct, Normalize, Center, Standardize, Impute, Filter]
