"""The data of the two papers that annlang's methods come from."""

from annlang.plugin import Word, hookimpl
from annlang_datasets.alizadeh import Alizadeh
from annlang_datasets.khan import Khan


@hookimpl
def annlang_words() -> list[type[Word]]:
    return [Khan, Alizadeh]
