"""Consoles on which users' text stays text, and the one place where mistakes are rendered."""

import os
import re
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from annlang.plugin import Mistake, Span

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_LINE_SHOWN = 160  # characters
_MISTAKES_SHOWN = 20  # a table that is given as a study has one in every line


class Terminal(Console):
    def say(self, text: Text) -> None:
        """Wrapped between words on a screen, and left whole in a file, where it may be searched."""
        self.print(text, soft_wrap=not (self.is_terminal or self.record))

    def on_broken_pipe(self) -> None:
        """rich would exit, and `annlang run | head` would lose its results."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def console(**options: Any) -> Terminal:
    made = Terminal(markup=False, emoji=False, highlight=False, **options)
    if not made.is_terminal and "width" not in options:
        made.width = max(made.width, 120)
    return made


def printable(text: str) -> str:
    """With no terminal control code, and no character that XML forbids."""
    return _CONTROLS.sub("\ufffd", text)


def plain(value: object, style: str = "") -> Text:
    """Text with no markup."""
    return Text(printable(str(value)), style=style)


def show_mistake(mistake: Mistake, on: Terminal) -> None:
    mistakes = getattr(mistake, "mistakes", [mistake])
    for one in mistakes[:_MISTAKES_SHOWN]:
        on.say(Text.assemble(("error: ", "bold red"), plain(one.message, "bold")))
        if one.span:
            on.print(*_excerpt(one.span), sep="\n", soft_wrap=True)
        if one.hint:
            on.say(Text.assemble(("  hint: ", "cyan"), plain(one.hint)))
    if len(mistakes) > _MISTAKES_SHOWN:
        on.say(plain(f"There are {len(mistakes):,} mistakes. If this is data, `annlang new` writes a study for it."))


def _excerpt(span: Span) -> list[Text]:
    skipped = max(0, span.start - 1 - _LINE_SHOWN // 2) if len(span.text) > _LINE_SHOWN else 0
    line = plain(span.text[skipped : skipped + _LINE_SHOWN].replace("\t", " "))
    before, marked = (
        line.plain[: span.start - 1 - skipped],
        line.plain[span.start - 1 - skipped : span.end - 1 - skipped],
    )
    gutter = " " * len(str(span.line))
    return [
        plain(f" {gutter}--> {span.source}:{span.line}:{span.start}", "blue"),
        Text.assemble((f" {span.line} | ", "blue"), line),
        Text.assemble((f" {gutter} | ", "blue"), " " * cell_len(before), ("^" * max(1, cell_len(marked)), "bold red")),
    ]
