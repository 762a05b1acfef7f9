"""annlang's own gene selector, and the backend that suits it."""

from annlang.plugin import Word, hookimpl
from annlang_panel.discriminant import Discriminant
from annlang_panel.panel import Panel


@hookimpl
def annlang_words() -> list[type[Word]]:
    return [Panel, Discriminant]
