"""The hooks. They only register; a plugin is a module in the entry-point group `annlang` that implements one."""

from collections.abc import Iterable

import pluggy

from annlang.plugin.reading import Reader
from annlang.plugin.words import Word

hookspec = pluggy.HookspecMarker("annlang")
hookimpl = pluggy.HookimplMarker("annlang")


@hookspec
def annlang_words() -> Iterable[type[Word]]:
    """The classes of the plugin's datasets, Prepare steps, encoders, backends and selectors."""
    return ()


@hookspec
def annlang_readers() -> Iterable[Reader]:
    """The plugin's file readers."""
    return ()
