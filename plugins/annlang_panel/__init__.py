"""annlang's own gene selector, and the backends that suit it."""

from annlang.plugin import Word, hookimpl
from annlang_panel.discriminant import Discriminant
from annlang_panel.panel import Panel
from annlang_panel.regression import Cox, Ridge


@hookimpl
def annlang_words() -> list[type[Word]]:
    return [Panel, Discriminant, Cox, Ridge]
