"""annlang's own gene selector."""

from annlang.plugin import Word, hookimpl
from annlang_panel.panel import Panel


@hookimpl
def annlang_words() -> list[type[Word]]:
    return [Panel]
