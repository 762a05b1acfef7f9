"""Writing statements and their comments."""

import re
import textwrap
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from annlang.language.data_words import DATA_WORDS
from annlang.language.options import options_of
from annlang.language.target_words import TARGET_WORDS
from annlang.plugin import Mistake, ReadOptions

WIDTH = 80
_UNWRITABLE = re.compile(r'["\x00-\x1f\x7f-\x9f\u2028\u2029]')
_WORDS: tuple[type, ...] = (*DATA_WORDS, *TARGET_WORDS)
_OPTION_NAMES = {option.name for word in _WORDS for option in options_of(word) if not option.positional}
_OPTION_NAMES |= {"by", "where", "not"}


@dataclass(frozen=True)
class Advice:
    reason: str
    statements: str = ""
    optional: bool = False  # written as a comment, for the user to switch on

    def __str__(self) -> str:
        # Names from the data may hold line breaks or terminal codes, which must not escape the comment.
        reason = "".join(letter if letter.isprintable() else " " for letter in self.reason)
        comments = textwrap.wrap(reason, WIDTH - 2, break_on_hyphens=False, break_long_words=False)
        statements = [f"# {line}" if self.optional else line for line in self.statements.splitlines()]
        return "\n".join([*(f"# {line}" for line in comments), *statements])


def quoted(text: str) -> str:
    if _UNWRITABLE.search(text):
        raise Mistake(f"A study cannot name {text!r}, which holds a double quote or a control character.", "Rename it.")
    return f'"{text}"'


def name(text: str) -> str:
    """A column or a class as a study spells it."""
    return text if re.fullmatch(r"[A-Za-z]\w*", text) and text.casefold() not in _OPTION_NAMES else quoted(text)


def names(texts: Iterable[str]) -> str:
    return ", ".join(map(name, texts))


def layout_text(layout: ReadOptions) -> str:
    """The options as they follow a file's name. A name that no study can hold is left to be found again."""
    words = []
    for option, value in asdict(layout).items():
        if isinstance(value, int | float):
            words += [option, f"{value:.15g}"]
        elif texts := [
            text for text in ([value] if isinstance(value, str) else value or ()) if not _UNWRITABLE.search(text)
        ]:
            words += [option, names(texts)]
    return " ".join(words)
