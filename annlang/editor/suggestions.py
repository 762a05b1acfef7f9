"""What may stand at a place in a study. Completion offers all of it, and hover explains the one that stands there.

Lines and columns count from 0 here, in characters.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from annlang.language.core_words import ChooseBackend, Encode, Genes, Retrain, RoundRobin
from annlang.language.data_words import ReadData
from annlang.language.describe import Description, explain
from annlang.language.gene_sets import BUILT_IN_SETS, OPERATORS, split_operators
from annlang.language.options import PAIR, SWITCHES, Option
from annlang.language.parse import Item, Statement, Token, parse
from annlang.language.registry import Registry
from annlang.language.vocabulary import DEFAULT_WORDS, Entry

_INTRODUCES: dict[type, str] = {ReadData: "dataset", Encode: "encoder", ChooseBackend: "backend"}


@dataclass(frozen=True)
class Suggestion:
    text: str
    role: Literal["statement", "word", "option", "value", "set"]
    detail: str  # one line
    markdown: str


_AS = Suggestion("as", "option", "as NAME", "Name these genes, for a later `genes NAME`.")


def completions(lines: Sequence[str], line: int, column: int, registry: Registry) -> tuple[int, list[Suggestion]]:
    """The column where the word under the cursor starts, and all that may stand there."""
    # One more letter makes a word at the cursor, unless that is in a comment or a string.
    found = _word_at([*lines[:line], lines[line][:column] + "_"], line, column, registry)
    return (found[0].span.start - 1, found[1]) if found else (column, [])


def hover(lines: Sequence[str], line: int, column: int, registry: Registry) -> tuple[Token, str] | None:
    """The word under the cursor, and its help."""
    if found := _word_at(lines[: line + 1], line, column, registry):
        token, suggestions = found
        if helps := [one.markdown for one in suggestions if one.text.casefold() == token.keyword]:
            return token, "\n\n".join(dict.fromkeys(helps))
    return None


def _word_at(lines: Sequence[str], line: int, column: int, registry: Registry) -> tuple[Token, list[Suggestion]] | None:
    statements = [statement for statement in parse("\n".join(lines)) if statement.items]
    for place, statement in enumerate(statements):
        for position, item in enumerate(statement.items if statement.span.line == line + 1 else ()):
            for token in item:
                for word in (
                    split_operators(token) if position and statement.items[0][0].keyword == Genes.word else [token]
                ):
                    if word.keyword and word.span.start <= column + 1 < word.span.end:
                        before = statement.items[:position]
                        return word, list(_suggestions(statements[:place], before, registry))
    return None


def _suggestions(earlier: Sequence[Statement], before: Sequence[Item], registry: Registry) -> Iterator[Suggestion]:
    if not before:
        yield from (_word(entry, "statement") for entry in registry.entries("statement"))
        return
    owners, rest = _entries(registry, "statement", before[0]), before[1:]
    if not owners or any(item[0].keyword == "as" for item in rest):
        return
    declaration = owners[0].declaration
    if declaration is Genes:
        yield from _gene_sets(earlier, rest, owners[0])
        return
    if kind := _INTRODUCES.get(declaration):
        if not rest:
            yield from (_word(entry, "word") for entry in registry.entries(kind))
            return
        if rest[0][0].keyword:
            owners, rest = _entries(registry, kind, rest[0]), rest[1:]
    options = [(option, entry) for entry in owners for option in Description(entry).options]
    if declaration in (RoundRobin, Retrain):
        options += [
            (replace(option, positional=False), entry)
            for entry in _current_backends(earlier, registry)
            for option in Description(entry).options
        ]
    yield from _options(options, rest, [_AS] if declaration.kind == "selector" else [])


def _word(entry: Entry, role: Literal["statement", "word"]) -> Suggestion:
    described = Description(entry)
    return Suggestion(described.word, role, described.usage, described.markdown())


def _entries(registry: Registry, kind: str, item: Item) -> list[Entry]:
    typed = [token.keyword for token in item]
    return [entry for entry in registry.entries(kind) if entry.declaration.word.casefold() in typed]


def _current_backends(earlier: Sequence[Statement], registry: Registry) -> list[Entry]:
    for statement in reversed(earlier):
        if statement.items[0][0].keyword == ChooseBackend.word and statement.items[1:]:
            return _entries(registry, "backend", statement.items[1])
    return [entry for entry in registry.entries("backend") if entry.declaration.word == DEFAULT_WORDS["backend"]]


def _gene_sets(earlier: Sequence[Statement], rest: Sequence[Item], genes: Entry) -> Iterator[Suggestion]:
    if rest and not rest[-1][0].text.endswith(OPERATORS):
        yield _AS
    origins = {
        statement.items[-1][0].text: statement
        for statement in earlier
        if len(statement.items) > 2 and statement.items[-2][0].keyword == "as"
    }
    for name, statement in origins.items():
        where = f"The genes from line {statement.span.line}:\n\n    {statement.text}"
        yield Suggestion(name, "set", statement.text, where)
    yield from (Suggestion(name, "set", "a built-in set", Description(genes).markdown()) for name in BUILT_IN_SETS)


def _options(
    options: Sequence[tuple[Option, Entry]], typed: Sequence[Item], closing: list[Suggestion]
) -> Iterator[Suggestion]:
    """After an option's name, its values; elsewhere, the options that are not given yet."""
    named = {option.name.casefold(): option for option, _ in options if not option.positional}
    unfilled = [option for option, _ in options if option.positional]
    given: set[str] = set()
    waiting, wanted = None, 0  # the last option named, and how many values it still takes
    for token, *_ in typed:
        if waiting and wanted and (bool not in waiting.types or token.keyword in SWITCHES):
            wanted -= 1
        elif waiting := named.get(token.keyword or ""):
            given.add(waiting.name)
            wanted = 2 if PAIR in waiting.types else 1
        elif filled := next((option for option in unfilled if option.takes(token)), None):
            given.add(filled.name)
            unfilled.remove(filled)
    waiting = waiting if wanted else None
    elsewhere = waiting is None or bool in waiting.types  # a switch needs no value
    for option, entry in options:
        explained = f"`{option.usage}` of `{Description(entry).title}`: {explain(option)}"
        is_open = elsewhere and option.name not in given
        if (waiting and option.name == waiting.name) or (is_open and option.positional):
            values = (*option.words, *(SWITCHES if bool in option.types else ()))
            yield from (Suggestion(value, "value", option.usage, explained) for value in values)
        elif is_open:
            yield Suggestion(option.name, "option", option.usage, explained)
    yield from closing if elsewhere else ()
