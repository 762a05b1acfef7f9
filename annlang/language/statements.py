"""One statement at a time: its word, and that word with the values that were typed."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from keyword import iskeyword
from typing import Any

from annlang.language.bind import Bound, bind
from annlang.language.options import Option, Repeats, options_of
from annlang.language.parse import Item, Statement, Token, span_of
from annlang.language.vocabulary import Vocabulary
from annlang.plugin import Mistake, did_you_mean, listing
from annlang.plugin.guard import Author

MOST_CHOICES = 1_000
INTRODUCED_BY = {"dataset": "data", "encoder": "encode", "backend": "backend"}


def look_up(vocabulary: Vocabulary, kind: str, token: Token) -> Any:
    """The declaration that the token names."""
    try:
        declaration = vocabulary.find(kind, token.text) if token.keyword else None
    except Mistake as clash:
        raise clash.at(token.span) from None
    if declaration:
        return declaration
    known = [entry.declaration.word for entry in vocabulary.entries(kind)]
    hint = did_you_mean(token.text, known)
    if kind == "statement":
        for other_kind, introduction in INTRODUCED_BY.items():
            if any(entry.declaration.word == token.keyword for entry in vocabulary.entries(other_kind)):
                hint = f"Did you mean `{introduction} {token.text}`?"
        message, hint = f"Unknown word `{token.text}`.", hint or "`annlang words` lists the vocabulary."
    else:
        message, hint = f"Unknown {kind} `{token.text}`.", hint or f"The {kind}s are {listing(known, 20)}."
        if kind == "dataset":
            hint += f' A file goes in double quotes: `data "{token.text}"`.'
    raise Mistake(message, " ".join([hint, *vocabulary.broken]), token.span)


def combinations(bound: Bound, options: Sequence[Option]) -> Iterator[tuple[dict[str, Any], str]]:
    """Each way to take one value from every list, with a label such as "hidden 4"."""
    if math.prod(map(len, bound.values())) > MOST_CHOICES:
        raise Mistake(f"The lists multiply to more than {MOST_CHOICES:,} candidates.", "Shorten them.")
    prefixes = {option.name: "" if option.positional else f"{option.name} " for option in options}
    for values in product(*bound.values()):
        chosen = dict(zip(bound, values, strict=True))
        yield chosen, " ".join(prefixes[name] + spell(chosen[name]) for name in bound if len(bound[name]) > 1)


def spell(value: Any) -> str:
    """A value as a study spells it."""
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, Repeats):
        return f"x{value}"
    if isinstance(value, tuple):
        return ", ".join(map(spell, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def options_of_any(declarations: Sequence[type]) -> list[Option]:
    """The options that at least one of the words has."""
    merged: dict[str, Option] = {}
    for declaration in declarations:
        for option in options_of(declaration):
            merged.setdefault(option.name, option)
    return list(merged.values())


def own_options(declaration: type, values: Mapping[str, Any]) -> dict[str, Any]:
    return {option.name: values[option.name] for option in options_of(declaration) if option.name in values}


def with_options(word: Any, values: Mapping[str, Any]) -> Any:
    present = {name.removesuffix("_") if iskeyword(name[:-1]) else name: own for name, own in vars(word).items()}
    return build(type(word), own_options(type(word), {**present, **values}))


def instances(
    declarations: Sequence[Any], owner: str, items: Sequence[Item], statement: Statement, mistakes: list[Mistake]
) -> dict[Any, str]:
    """Each word with each combination of the values that it takes, and their labels. Empty after a mistake."""
    found: dict[Any, str] = {}
    options = options_of_any(declarations)
    if bind(owner, items, options, statement.span, mistakes) is None:
        return found
    for declaration in declarations:
        # Bound once more for each word, because bounds and types can differ between them.
        own = {option.name: option for option in options_of(declaration)}
        bound = bind(owner, items, [own.get(option.name, option) for option in options], statement.span, mistakes)
        if bound is None:
            return {}
        for values, label in combinations(own_options(declaration, bound), options):
            name = declaration.word if len(declarations) > 1 else ""
            found.setdefault(build(declaration, values), f"{name} {label}".strip())
    return found


def build(declaration: Any, values: Mapping[str, Any]) -> Any:
    with Author.of(declaration).guarded():
        try:
            return declaration(**{f"{name}_" if iskeyword(name) else name: value for name, value in values.items()})
        except ValueError as error:
            raise Mistake(f"`{declaration.word}` refuses these options: {error}") from error


def head_of(statement: Statement) -> Token:
    if len(statement.items[0]) > 1:
        raise Mistake("A statement starts with one word.", "End a statement with `;`.", span_of(statement.items[0]))
    return statement.items[0][0]
