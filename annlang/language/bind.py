"""A statement's items, matched to a word's options."""

import re
from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from annlang.language.options import LISTS, NAMES, PAIR, SWITCHES, Option
from annlang.language.parse import Item, span_of
from annlang.plugin import Mistake, Span, did_you_mean

Bound = dict[str, tuple[Any, ...]]  # each option that was typed, with its value or its list of values


def bind(
    owner: str, items: Sequence[Item], options: Sequence[Option], whole: Span, mistakes: list[Mistake]
) -> Bound | None:
    """The values typed for `options`, or None after adding to `mistakes`."""
    earlier_mistakes = len(mistakes)
    named = {option.name.casefold(): option for option in options if not option.positional}
    unfilled = [option for option in options if option.positional]
    bound: Bound = {}
    rest = deque(items)
    while rest:
        item = rest.popleft()
        try:
            if len(item) == 1 and (option := named.get(item[0].keyword or "")):
                repeated = option.name in bound
                bound[option.name] = ()
                bound[option.name] = _named_values(owner, option, item, rest, named)
                if repeated:
                    raise Mistake(f"`{option.name}` is given twice.", "To try both, write a list.", item[0].span)
            elif option := _positional_for(item, unfilled, named):
                unfilled.remove(option)
                bound[option.name] = ()
                bound[option.name] = _values(owner, option, item)
            else:
                # What follows an unknown option is most likely its value, and no second mistake.
                if item[0].keyword and rest and rest[0][0].keyword not in named:
                    rest.popleft()
                raise _unexpected(owner, item, options)
        except Mistake as mistake:
            mistakes.append(mistake)
    if len(mistakes) == earlier_mistakes:
        for option in options:
            if option.required and option.name not in bound:
                needed = option.expects if option.positional else f"`{option.usage}`"
                mistakes.append(Mistake(f"`{owner}` needs {needed}.", f"Write `{usage(owner, options)}`.", whole))
    return bound if len(mistakes) == earlier_mistakes else None


def in_order(options: Sequence[Option]) -> list[Option]:
    """As they are typed. A file leads, since `data` reads any other first item as a dataset's name."""
    has_file = any(option.positional and Path in option.types for option in options)
    return sorted(options, key=lambda option: not (has_file and option.positional))


def usage(owner: str, options: Sequence[Option]) -> str:
    return " ".join(
        [owner, *(option.usage if option.required else f"[{option.usage}]" for option in in_order(options))]
    )


def _positional_for(item: Item, unfilled: list[Option], named: dict[str, Option]) -> Option | None:
    """The first option that takes the item; failing that, the one that it was most likely meant for."""
    for option in unfilled:
        if option.takes(item[0]):
            return option
    if unfilled and not (item[0].keyword and did_you_mean(item[0].text, named)):
        return next((option for option in unfilled if option.required or not item[0].keyword or option.words), None)
    return None


def _named_values(owner: str, option: Option, name: Item, rest: deque[Item], named: dict[str, Option]) -> tuple:
    if bool in option.types and not (rest and rest[0][0].keyword in SWITCHES):
        return (True,)
    count = 2 if PAIR in option.types else 1
    if len(rest) < count or (rest[0][0].keyword in named and not option.takes(rest[0][0])):
        if len(rest) < count:
            rest.clear()
        raise Mistake(f"`{option.name}` needs {option.expects}.", f"Write `{option.usage}`.", name[0].span)
    if count == 1:
        return _values(owner, option, rest.popleft())
    column, values = rest.popleft(), rest.popleft()
    if len(column) > 1:
        raise Mistake(f"`{option.name}` takes one column, not a list.", span=span_of(column))
    return (tuple(token.text for token in (*column, *values)),)


def _values(owner: str, option: Option, item: Item) -> tuple:
    if NAMES in option.types:
        return (tuple(token.text for token in item),)
    _refuse_comma_in_number(option, item)
    values = tuple(dict.fromkeys(option.value(token, owner) for token in item))
    return (values,) if LISTS.keys() & option.types else values


def _refuse_comma_in_number(option: Option, item: Item) -> None:
    """`0,3` and `1,000` would otherwise be lists, and tune in silence."""
    if len(item) < 2 or any(left.span.end + 1 != right.span.start for left, right in pairwise(item)):
        return
    typed = ",".join(token.text for token in item)
    thousands = re.fullmatch(r"[0-9],[0-9]{3}|[0-9]+,0[0-9]+", typed)
    decimal = re.fullmatch(r"-?[0-9]+,[0-9]+%", typed) or (
        {float, tuple[float, ...]} & {*option.types} and re.fullmatch(r"-?[0-9]+,[0-9]+", typed)
    )
    if thousands or decimal:
        raise Mistake(
            f"`{typed}` could be one number or a list.",
            "Write a number as 1000 or 0.5, and a list with a space after each comma.",
            span_of(item),
        )


def _unexpected(owner: str, item: Item, options: Sequence[Option]) -> Mistake:
    token = item[0]
    known = [word for option in options for word in (option.words if option.positional else [option.name])]
    hint = did_you_mean(token.text, known) or f"Write `{usage(owner, options)}`."
    if token.keyword and any(str in option.types or NAMES in option.types for option in options):
        hint += " A name with spaces or a file name goes in double quotes."
    what = "has no option" if token.keyword else "has no place for"
    return Mistake(f"`{owner}` {what} `{token.text}`.", hint, span_of(item))
