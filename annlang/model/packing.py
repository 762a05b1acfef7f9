"""Fitted values as JSON and named arrays, and back. Unpacking runs no code but the dataclasses' own constructors."""

from collections.abc import Callable, Iterator
from dataclasses import fields
from typing import Any

import numpy as np

from annlang.plugin import Fitted

Arrays = dict[str, np.ndarray]


def pack(value: Any, arrays: Arrays) -> Any:
    """Adds the value's arrays to `arrays`. Raises TypeError for anything that would need a pickle."""
    if isinstance(value, Fitted):
        state = {field.name: pack(getattr(value, field.name), arrays) for field in fields(value) if field.init}
        return {"fitted": type(value).__name__, "fields": state}
    if type(value) is np.ndarray and not value.dtype.hasobject:
        name = f"arrays/{len(arrays)}.npy"
        arrays[name] = value
        return {"array": name}
    if isinstance(value, np.generic):
        return pack(value.item(), arrays)
    if isinstance(value, tuple):
        return {"tuple": [pack(item, arrays) for item in value]}
    if isinstance(value, list):
        return [pack(item, arrays) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": {key: pack(item, arrays) for key, item in value.items()}}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise TypeError(f"a {type(value).__name__} cannot be saved; fitted state is arrays, JSON values and Fitted values")


def unpack(packed: Any, array: Callable[[str], np.ndarray], module: str) -> Any:
    """`module` is where the word is declared; its package must define the Fitted classes."""
    match packed:
        case {"fitted": name, "fields": state}:
            return _fitted_class(name, module)(**{key: unpack(item, array, module) for key, item in state.items()})
        case {"array": name}:
            return array(name)
        case {"tuple": items}:
            return tuple(unpack(item, array, module) for item in items)
        case {"dict": items}:
            return {key: unpack(item, array, module) for key, item in items.items()}
        case list():
            return [unpack(item, array, module) for item in packed]
    return packed


def _fitted_class(name: str, module: str) -> type[Fitted]:
    named = [found for found in _descendants(Fitted) if found.__name__ == name]
    for near in (module, module.partition(".")[0], "annlang.plugin"):
        for found in reversed(named):  # the latest, since a notebook can define a class twice
            if f"{found.__module__}.".startswith(f"{near}."):
                return found
    raise LookupError(f"{module} has no Fitted class called {name}")


def _descendants(base: type[Fitted]) -> Iterator[type[Fitted]]:
    for child in base.__subclasses__():
        yield child
        yield from _descendants(child)
