"""The vocabulary: the core's words and those of every installed plugin."""

import inspect
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points, version
from typing import Any

import pluggy

from annlang.language.core_words import CORE_WORDS
from annlang.language.options import options_of
from annlang.plugin import Backend, DatasetSource, Encoder, Mistake, Prepare, Reader, Selector, Word, hooks

_PLUGIN_KINDS = (DatasetSource, Prepare, Encoder, Backend, Selector)
_HOOKS = ("annlang_words", "annlang_readers")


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


def namespace(kind: str) -> str:
    """Datasets, encoders and backends follow a word of their own; all other words start a statement."""
    return kind if kind in ("dataset", "encoder", "backend") else "statement"


class Registry:
    def __init__(self) -> None:
        self.readers: list[Reader] = []
        self.broken: list[str] = []  # a sentence for each plugin that could not be loaded
        self._claims: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        self._manager = pluggy.PluginManager("annlang")
        self._manager.add_hookspecs(hooks)
        for word in CORE_WORDS:
            self._claims["statement", word.word].append(Entry(word, "core", "annlang", annlang_version()))

    @classmethod
    def installed(cls) -> "Registry":
        registry = cls()
        for point in sorted(entry_points(group="annlang"), key=lambda point: point.name):
            distribution = point.dist
            assert distribution is not None
            registry.register(point, point.name, *_identity(distribution))
        return registry

    def register(self, plugin: Any, name: str, distribution: str = "local", version: str = "0") -> None:
        """Add a module or object that implements the hooks. A faulty one adds nothing, and is noted in `broken`."""
        try:
            words, readers = self._offerings(plugin.load() if isinstance(plugin, EntryPoint) else plugin)
        except (Exception, SystemExit) as error:
            cause = error.message if isinstance(error, Mistake) else f"{type(error).__name__}: {error}"
            self.broken.append(f"The plugin `{name}` ({distribution} {version}) was not loaded: {cause.rstrip('.')}.")
            return
        self.readers += readers
        for word in words:
            self._claims[namespace(word.kind), word.word.casefold()].append(Entry(word, name, distribution, version))

    def find(self, kind: str, name: str) -> Any:
        """The declaration of a word, or None. A word that two plugins claim is a Mistake."""
        entry = self.entry(kind, name)
        return entry.declaration if entry else None

    def entry(self, kind: str, name: str) -> Entry | None:
        claims = self._claims.get((namespace(kind), name.casefold()), [])
        # No plugin can take a word from the core, or it would break every study.
        if len(claims) > 1 and claims[0].declaration not in CORE_WORDS:
            raise Mistake(_clash(claims), "Uninstall one of them.")
        return claims[0] if claims else None

    def entries(self, kind: str | None = None) -> list[Entry]:
        """All words, or those that can stand where a word of this kind can."""
        return [claims[0] for (space, _), claims in self._claims.items() if kind is None or space == namespace(kind)]

    @property
    def faults(self) -> list[str]:
        return self.broken + [_clash(claims) for claims in self._claims.values() if len(claims) > 1]

    def _offerings(self, plugin: Any) -> tuple[list[type[Word]], list[Reader]]:
        marked = [name for name in dir(plugin) if self._manager.parse_hookimpl_opts(plugin, name) is not None]
        hook_names = " and ".join(f"`{hook}`" for hook in _HOOKS)
        if unknown := [name for name in marked if name not in _HOOKS]:
            raise Mistake(f"`{unknown[0]}` is not a hook; the hooks are {hook_names}")
        if not marked:
            raise Mistake(f"it marks no function with @hookimpl; the hooks are {hook_names}")
        others = self._manager.get_plugins()
        self._manager.register(plugin, name=str(len(others)))
        words, readers = (
            [offer for offers in self._manager.subset_hook_caller(hook, others)() for offer in offers]
            for hook in _HOOKS
        )
        for word in words:
            _check_declaration(word)
        for reader in readers:
            if not isinstance(reader, Reader):
                raise Mistake(f"`annlang_readers` gave {reader!r}, which is not an instance of Reader")
        return words, readers


def _check_declaration(word: Any) -> None:
    if not (isinstance(word, type) and issubclass(word, _PLUGIN_KINDS)):
        kinds = ", ".join(kind.__name__ for kind in _PLUGIN_KINDS)
        raise Mistake(f"`annlang_words` gave {word!r}, which is not a subclass of one of {kinds}")
    if inspect.get_annotations(word) and "__dataclass_fields__" not in vars(word):
        raise Mistake(f"{word.__name__} lacks @dataclass(frozen=True)")
    if not re.fullmatch(r"(?=.*[^\W\d])\w[\w-]*", str(getattr(word, "word", ""))):
        raise Mistake(f'{word.__name__} needs a spelling of letters and digits, as in `word = "mine"`')
    if inspect.isabstract(word):
        raise Mistake(f"{word.__name__} lacks the method `{min(word.__abstractmethods__)}`")
    options_of(word)


def _clash(claims: list[Entry]) -> str:
    origins = " and ".join(entry.origin for entry in claims)
    return f"The word `{claims[0].declaration.word}` is claimed by both {origins}."


def _identity(distribution: Any) -> tuple[str, str]:
    metadata = distribution.metadata
    return metadata["Name"], metadata["Version"]


@cache
def annlang_version() -> str:
    return version("annlang")


@cache
def default_registry() -> Registry:
    return Registry.installed()
