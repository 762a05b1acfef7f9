"""Standard classifiers as backends, to show whether a network was needed."""

from annlang.plugin import Word, hookimpl
from annlang_baselines.centroid import Centroid
from annlang_baselines.forest import Forest
from annlang_baselines.penalized import Logistic, Svm


@hookimpl
def annlang_words() -> list[type[Word]]:
    return [Centroid, Logistic, Svm, Forest]
