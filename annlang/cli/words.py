"""`annlang words`."""

from collections.abc import Iterable, Sequence
from typing import Annotated

import typer
from rich.padding import Padding
from rich.table import Table

from annlang.cli.completion import word_names
from annlang.cli.study import warn_of_plugin_faults
from annlang.language.describe import Description, by_kind, explain, reference
from annlang.language.registry import default_registry
from annlang.language.vocabulary import Entry
from annlang.output.console import console, plain
from annlang.plugin import Mistake, did_you_mean, listing


def words(
    word: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORD]", help="A word to explain.", show_default=False, autocompletion=word_names),
    ] = None,
    package: Annotated[str | None, typer.Option("--from", metavar="PACKAGE", help="Only this package's words.")] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the full descriptions as Markdown.")] = False,
) -> None:
    """List the vocabulary, or explain one word with its options and defaults."""
    warn_of_plugin_faults()
    entries = default_registry().entries()
    if package is not None:
        entries = _given_by(package, entries)
    if word:
        found = _named(" ".join(word), [Description(entry) for entry in entries])
        if markdown:
            print("\n\n".join(one.markdown() for one in found))
        else:
            _explain(found)
    elif markdown:
        print(reference(entries), end="")
    else:
        _list(entries)


def _given_by(package: str, entries: list[Entry]) -> list[Entry]:
    if found := [entry for entry in entries if entry.distribution.casefold() == package.casefold()]:
        return found
    known = listing(sorted({entry.distribution for entry in entries}))
    raise Mistake(f"No installed package called `{package}` gives a word.", f"These do: {known}.")


def _named(typed: str, known: list[Description]) -> list[Description]:
    """`3bit` and `encode 3bit` name the same word."""
    name = typed.casefold()
    if found := [one for one in known if name in (one.word.casefold(), one.title.casefold())]:
        return found
    if owners := [f"`{one.word}`" for one in known if any(name in (o.name, *o.words) for o in one.options)]:
        raise Mistake(f"`{typed}` is an option, not a word.", f"Look up a word that has it: {listing(owners)}.")
    hint = did_you_mean(typed, [one.word for one in known]) or "`annlang words` lists the vocabulary."
    raise Mistake(f"Unknown word `{typed}`.", hint)


def _list(entries: list[Entry]) -> None:
    screen = console()
    for heading, members in by_kind(entries):
        screen.print(plain(heading, "bold"))
        screen.print(_rows((one.title, one.summary, _giver(one.entry)) for one in members))
    screen.print(plain("`annlang words WORD` explains a word, with its options and defaults."))


def _giver(entry: Entry) -> str:
    return entry.plugin if entry.built_in else entry.distribution


def _explain(found: list[Description]) -> None:
    screen = console()
    for one in found:
        screen.print(plain(one.usage, "bold"), end="\n\n")
        for paragraph in one.paragraphs:
            screen.print(plain(paragraph), end="\n\n")
        if one.options:
            screen.print(_rows((option.usage, explain(option)) for option in one.options))
        screen.print(plain(one.source, "dim"), end="\n" if one is found[-1] else "\n\n")


def _rows(rows: Iterable[Sequence[str]]) -> Padding:
    grid = Table.grid(padding=(0, 2), expand=True)
    grid.add_column(style="cyan", min_width=20, no_wrap=True)
    grid.add_column(overflow="fold", ratio=1)
    for name, text, *giver in rows:
        grid.add_row(plain(name), plain(text), *(plain(one, "dim") for one in giver))
    return Padding(grid, (0, 0, 1, 2))
