"""Text to statements."""

from dataclasses import dataclass, replace
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path

import lark

from annlang.plugin import Mistake, Span


@dataclass(frozen=True)
class Token:
    kind: str  # NUMBER, PERCENT, WORD or STRING
    text: str  # without a string's quotes
    span: Span

    @property
    def keyword(self) -> str | None:
        """The token as a word of the language, which a quoted string never is."""
        return self.text.casefold() if self.kind == "WORD" else None


Item = tuple[Token, ...]  # one literal, or several joined by commas


@dataclass(frozen=True)
class Statement:
    items: tuple[Item, ...]
    span: Span
    mistakes: tuple[Mistake, ...] = ()

    @property
    def text(self) -> str:
        return self.span.text[self.span.start - 1 : self.span.end - 1]


def span_of(item: Item) -> Span:
    return replace(item[0].span, end=item[-1].span.end)


def parse(text: str, source: str = "study") -> list[Statement]:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    lines = text.split("\n")
    return [_statement(tree.children, source, lines) for tree in _parser().parse(text).find_data("statement")]


@cache
def _parser() -> lark.Lark:
    package = Path(__file__).parents[1]
    # The grammar is inside the package when installed, and beside it in a checkout.
    folder = package / "grammar" if (package / "grammar").is_dir() else package.parent / "grammar"
    grammar = (folder / "study.lark").read_text(encoding="utf-8")
    # Lark keeps its tables beside this module's bytecode, and checks them against the grammar and its own version.
    return lark.Lark(grammar, parser="lalr", lexer="basic", cache=cache_from_source(__file__) + ".lark")


def _statement(raw_tokens: list, source: str, lines: list[str]) -> Statement:
    items: list[list[Token]] = []
    mistakes = []
    open_comma = None
    spans = [Span(source, raw.line, raw.column, raw.column + len(raw), lines[raw.line - 1]) for raw in raw_tokens]
    for raw, span in zip(raw_tokens, spans, strict=True):
        if raw.type == "UNCLOSED":
            mistakes.append(Mistake("This string is never closed.", 'End it with " on the same line.', span))
            open_comma = None
        elif raw.type == "COMMA":
            if open_comma or not items:
                mistakes.append(Mistake("This comma follows no value.", "Remove it.", span))
            open_comma = span if items else None
        else:
            token = Token(raw.type, raw[1:-1] if raw.type == "STRING" else str(raw), span)
            if open_comma:
                items[-1].append(token)
            else:
                items.append([token])
            open_comma = None
    if open_comma:
        mistakes.append(Mistake("No value follows this comma.", "A list stays on one line.", open_comma))
    return Statement(tuple(map(tuple, items)), replace(spans[0], end=spans[-1].end), tuple(mistakes))
