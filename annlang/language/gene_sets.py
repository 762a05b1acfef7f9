"""The syntax of `genes A + B` and of `as NAME`."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from annlang.language.parse import Item, Token, span_of
from annlang.plugin import Mistake, Span, did_you_mean

BUILT_IN_SETS = ("all", "even", "odd")
OPERATORS = ("+", "&", "-")


def split_name(items: Sequence[Item]) -> tuple[Sequence[Item], str | None]:
    """The items before a closing `as NAME`, and the name."""
    if items and items[-1][0].keyword == "as":
        raise Mistake("`as` needs a name.", "Write `as markers`.", items[-1][0].span)
    if len(items) < 2 or items[-2][0].keyword != "as":
        return items, None
    name = items[-1][0].text.casefold()
    if len(items[-1]) > 1 or not re.fullmatch(r"\w+", name):
        raise Mistake("A gene set's name is one word of letters, digits and `_`.", span=span_of(items[-1]))
    if name in (*BUILT_IN_SETS, "as"):
        raise Mistake(f"`{name}` has a meaning already.", "Choose another name.", span_of(items[-1]))
    return items[:-2], name


def terms_of(items: Sequence[Item], names: Collection[str], whole: Span) -> tuple[tuple[str, str | Path], ...]:
    for item in items:
        if len(item) > 1:
            raise Mistake("`genes` takes no list.", "Join sets with `+`.", span_of(item))
    tokens = [piece for item in items for piece in split_operators(item[0])]
    if not tokens:
        raise Mistake("`genes` needs a set.", 'Write `genes NAME`, `genes all` or `genes "list.txt"`.', whole)
    operands, operators = tokens[::2], tokens[1::2]
    sets = [_operand(token, names) for token in operands[:1]]
    for position, token in enumerate(operators, start=1):
        if token.keyword not in OPERATORS:
            raise Mistake(f"`{token.text}` is not an operator.", "Join sets with `+`, `&` or `-`.", token.span)
        if position == len(operands):
            raise Mistake(f"No set follows `{token.text}`.", span=token.span)
        sets.append(_operand(operands[position], names))
    return tuple(zip(["+", *(token.text for token in operators)], sets, strict=True))


def split_operators(token: Token) -> Iterator[Token]:
    """`a+b` is one word to the grammar, because a class may be called `ER+`."""
    if token.kind == "STRING":
        yield token
        return
    for match in re.finditer(r"[+&-]|[^+&-]+", token.text):
        start = token.span.start
        yield Token("WORD", match[0], replace(token.span, start=start + match.start(), end=start + match.end()))


def _operand(token: Token, names: Collection[str]) -> str | Path:
    if token.kind == "STRING" and "\0" not in token.text:
        return Path(token.text.replace("\\", "/"))
    known = [*names, *BUILT_IN_SETS]
    if token.text.casefold() not in known:
        hint = did_you_mean(token.text, known) or "Name a set with `as` before using it; a file goes in double quotes."
        raise Mistake(f"No gene set is called `{token.text}`.", hint, token.span)
    return token.text.casefold()
