"""The words that a study may use, and who gives each."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

from annlang.language.core_words import CORE_WORDS
from annlang.plugin import Mistake, Word

OWN_DISTRIBUTION = "annlang"
DEFAULT_WORDS = {"encoder": "raw", "backend": "network"}
DEFAULT_BACKENDS = {"classes": DEFAULT_WORDS["backend"], "survival": "cox", "number": "ridge"}


@dataclass(frozen=True)
class Entry:
    """A word, and who gives it."""

    declaration: type[Word]
    plugin: str
    distribution: str
    version: str

    @property
    def origin(self) -> str:
        return f"`{self.plugin}` ({self.distribution} {self.version})"

    @property
    def built_in(self) -> bool:
        return self.distribution == OWN_DISTRIBUTION


def namespace(kind: str) -> str:
    """Datasets, encoders and backends follow a word of their own; all other words start a statement."""
    return kind if kind in ("dataset", "encoder", "backend") else "statement"


class Vocabulary:
    def __init__(self) -> None:
        self.broken: list[str] = []  # a sentence for each plugin that could not be loaded
        self._claims: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        for word in CORE_WORDS:
            self.add(Entry(word, "core", OWN_DISTRIBUTION, annlang_version()))

    def add(self, entry: Entry) -> None:
        self._claims[namespace(entry.declaration.kind), entry.declaration.word.casefold()].append(entry)

    def find(self, kind: str, name: str) -> Any:
        """The declaration of a word that a study uses, or None. A word that two plugins claim is a Mistake."""
        claims = self._claims.get((namespace(kind), name.casefold()), [])
        # The core's words and the defaults cannot be taken, or one plugin would break every study.
        if len(claims) > 1 and claims[0].declaration not in CORE_WORDS and name.casefold() != DEFAULT_WORDS.get(kind):
            raise _refusal(claims)
        return claims[0].declaration if claims else None

    def entry(self, kind: str, name: str) -> Entry | None:
        """Who gives a word. A model made of built-in words still loads after a plugin has claimed one of them."""
        claims = self._claims.get((namespace(kind), name.casefold()), [])
        if len(claims) > 1 and not claims[0].built_in:
            raise _refusal(claims)
        return claims[0] if claims else None

    def entries(self, kind: str | None = None) -> list[Entry]:
        """All words, or those that can stand where a word of this kind can."""
        return [claims[0] for (space, _), claims in self._claims.items() if kind is None or space == namespace(kind)]

    @property
    def faults(self) -> list[str]:
        return self.broken + [_refusal(claims).message for claims in self._claims.values() if len(claims) > 1]


def _refusal(claims: list[Entry]) -> Mistake:
    origins = " and ".join(entry.origin for entry in claims)
    removable = " or ".join(dict.fromkeys(entry.distribution for entry in claims if not entry.built_in))
    return Mistake(f"The word `{claims[0].declaration.word}` is claimed by {origins}.", f"Uninstall {removable}.")


@cache
def annlang_version() -> str:
    return version(OWN_DISTRIBUTION)
