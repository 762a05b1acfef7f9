"""`align`: cohorts and batches on a common footing."""

from annlang.plugin import Word, hookimpl
from annlang_align.align import Align


@hookimpl
def annlang_words() -> list[type[Word]]:
    return [Align]
