"""Loading the installed plugins, with their words and readers."""

import inspect
import re
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from dataclasses import fields
from functools import cache
from importlib.metadata import Distribution, EntryPoint, entry_points
from typing import Any

import pluggy

from annlang.language.core_words import RoundRobin
from annlang.language.options import options_of
from annlang.language.vocabulary import OWN_DISTRIBUTION, Entry, Vocabulary
from annlang.plugin import Aligner, Backend, DatasetSource, Encoder, Mistake, Prepare, Reader, Selector, Word, hooks
from annlang.plugin.guard import GuardedReader, failure
from annlang.plugin.targets import TARGET_KINDS

_PLUGIN_KINDS = (DatasetSource, Prepare, Aligner, Encoder, Backend, Selector)
_HOOKS = ("annlang_words", "annlang_readers")
_CLASS_ATTRIBUTES = ("word", "kind", "needs", "offers", "libraries", "targets")
_DERIVATIVES = ("sensitivity", "influence")


class Registry(Vocabulary):
    def __init__(self) -> None:
        super().__init__()
        self.readers: list[Reader] = []

    @classmethod
    def installed(cls) -> "Registry":
        """annlang's own plugins come first, and so have the first claim to a word."""
        registry, identity = cls(), cache(_identity)
        found = [(*identity(point.dist), point) for point in entry_points(group="annlang")]
        for distribution, release, point in sorted(found, key=lambda one: (one[0] != OWN_DISTRIBUTION, one[2].name)):
            # Built afresh: once Dask is imported, entry points come as the backport's class.
            registry.register(EntryPoint(point.name, point.value, point.group), point.name, distribution, release)
        return registry

    def register(self, plugin: Any, name: str, distribution: str = "local", version: str = "0") -> None:
        """Add a module or object that implements the hooks. A faulty one adds nothing, and is noted in `broken`."""
        module = plugin.module if isinstance(plugin, EntryPoint) else getattr(plugin, "__name__", "")
        try:
            with redirect_stdout(sys.stderr):  # stdout may be JSON, or an editor's connection
                words, readers = _offerings(plugin.load() if isinstance(plugin, EntryPoint) else plugin)
        except (Exception, SystemExit) as error:
            cause = error.message if isinstance(error, Mistake) else failure(error, module.partition(".")[0])
            self.broken.append(f"The plugin `{name}` ({distribution} {version}) was not loaded: {cause.rstrip('.')}.")
            return
        self.readers += readers if distribution == OWN_DISTRIBUTION else map(GuardedReader, readers)
        for word in dict.fromkeys(words):
            self.add(Entry(word, name, distribution, version))


def _offerings(plugin: Any) -> tuple[list[type[Word]], list[Reader]]:
    manager = pluggy.PluginManager("annlang")
    manager.add_hookspecs(hooks)
    marks = {name: manager.parse_hookimpl_opts(plugin, name) for name in dir(plugin)}
    marked = [mark.get("specname") or name for name, mark in marks.items() if mark is not None]
    hook_names = " and ".join(f"`{hook}`" for hook in _HOOKS)
    if unknown := [name for name in marked if name not in _HOOKS]:
        raise Mistake(f"`{unknown[0]}` is not a hook; the hooks are {hook_names}")
    if unmarked := [hook for hook in _HOOKS if hook in marks and marks[hook] is None]:
        raise Mistake(f"`{unmarked[0]}` lacks @hookimpl")
    if not marked:
        raise Mistake(f"it marks no function with @hookimpl; the hooks are {hook_names}")
    manager.register(plugin)
    offers: dict[str, list[Any]] = {hook: [] for hook in _HOOKS}
    for hook in dict.fromkeys(marked):
        for answer in getattr(manager.hook, hook)() or [None]:  # pluggy drops a None
            if not isinstance(answer, Iterable):
                raise Mistake(f"`{hook}` returned {answer!r}, where a list is expected")
            offers[hook] += answer
    words, readers = offers.values()
    for word in words:
        check_declaration(word)
    for reader in readers:
        if not isinstance(reader, Reader):
            raise Mistake(f"`annlang_readers` gave {reader!r}, which is not an instance of Reader")
        if not isinstance(getattr(reader, "name", None), str):
            raise Mistake(f'{type(reader).__name__} needs a name, as in `name = "a GCT file"`')
    return words, readers


def check_declaration(word: Any) -> None:
    """Raise a Mistake unless this class can be a word of the language."""
    if not (isinstance(word, type) and issubclass(word, _PLUGIN_KINDS)):
        kinds = ", ".join(kind.__name__ for kind in _PLUGIN_KINDS)
        raise Mistake(f"{word!r} is not a class derived from one of {kinds}")
    name, options = word.__name__, [field.name for field in fields(word)]
    if inspect.get_annotations(word) and "__dataclass_fields__" not in vars(word):
        raise Mistake(f"{name} lacks @dataclass(frozen=True)")
    if annotated := [option for option in options if option in _CLASS_ATTRIBUTES]:
        raise Mistake(f"{name} gives `{annotated[0]}` a type, which makes it an option; remove the type or rename it")
    spelling = getattr(word, "word", None)
    if not (isinstance(spelling, str) and re.fullmatch(r"(?=.*[^\W\d])\w[\w-]*", spelling)):
        raise Mistake(f'{name} needs a spelling of letters and digits, as in `word = "mine"`')
    if inspect.isabstract(word):
        raise Mistake(f"{name} lacks the method `{min(word.__abstractmethods__)}`")
    if issubclass(word, Selector) and word.needs not in (None, *_DERIVATIVES):
        raise Mistake(f'{name}.needs is {word.needs!r}, where None, "sensitivity" or "influence" is expected')
    if issubclass(word, Aligner | Backend | Selector) and not (word.targets and set(word.targets) <= set(TARGET_KINDS)):
        raise Mistake(f"{name}.targets is {word.targets!r}, where a tuple of some of {TARGET_KINDS} is expected")
    if issubclass(word, Backend):
        if not set(word.offers) <= set(_DERIVATIVES):
            raise Mistake(f"{name}.offers is {word.offers!r}, where a tuple of some of {_DERIVATIVES} is expected")
        if taken := [field.name for field in fields(RoundRobin) if field.name in options]:
            raise Mistake(f"{name} has an option `{taken[0]}`, which `roundrobin` has too; rename it")
    try:
        options_of(word)
    except (TypeError, NameError) as error:
        raise Mistake(f"in {name}, {error}") from error


def _identity(distribution: Distribution) -> tuple[str, str]:
    metadata = distribution.metadata
    return metadata["Name"], metadata["Version"]


@cache
def default_registry() -> Registry:
    return Registry.installed()
