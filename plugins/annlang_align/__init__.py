"""`align`: one model for cohorts and batches that were measured differently."""

from annlang.plugin import Word, hookimpl
from annlang_align import format_2  # noqa: F401  (saved models name its classes)
from annlang_align.align import Align


@hookimpl
def annlang_words() -> list[type[Word]]:
    return [Align]
