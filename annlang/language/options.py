"""A word's options, read from its declaration, and the values that each takes."""

import keyword
import math
import operator
import re
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from annlang.language.parse import Token
from annlang.plugin import Mistake, Percent, did_you_mean


class Repeats(int):
    """A count typed as `x2`."""


NAMES = tuple[str, ...]
PAIR = tuple[str, str]
# An option of one of these types takes a list as its one value, and is not tuned.
LISTS: dict[Any, Any] = {tuple[int, ...]: int, tuple[float, ...]: float, tuple[Percent, ...]: Percent}
SWITCHES = {"on": True, "off": False}
_LARGEST_NUMBER = 1e18
BOUNDS = {
    "least": (operator.ge, "at least"),
    "above": (operator.gt, "above"),
    "most": (operator.le, "at most"),
    "below": (operator.lt, "below"),
}
# Each type's placeholder in a usage line, and its name in a message.
_FORMS: dict[Any, tuple[str, str]] = {
    int: ("N", "a whole number"),
    float: ("X", "a number"),
    Percent: ("P%", "a percentage"),
    Repeats: ("xR", "repeats such as x2"),
    str: ("NAME", "a name"),
    Path: ('"file"', "a file name in double quotes"),
    bool: ("[on|off]", "`on` or `off`"),
    tuple[int, ...]: ("N, N", "whole numbers"),
    tuple[float, ...]: ("X, X", "numbers"),
    tuple[Percent, ...]: ("P%, P%", "percentages"),
    NAMES: ("A, B", "one or more names"),
    PAIR: ("COLUMN VALUE", "a column and a value"),
}


@dataclass(frozen=True)
class Option:
    name: str
    words: tuple[str, ...]  # the fixed words that it takes
    types: tuple[Any, ...]  # keys of _FORMS
    default: Any
    help: str
    positional: bool
    bounds: Mapping[str, float]

    @property
    def required(self) -> bool:
        return self.default is MISSING

    @property
    def usage(self) -> str:
        named = self.name.upper() if self.positional else "NAME"
        values = "|".join([*(named if form is str else _FORMS[form][0] for form in self.types), *self.words])
        return values if self.positional else f"{self.name} {values}"

    @property
    def expects(self) -> str:
        *others, last = [*(_FORMS[form][1] for form in self.types), *(f"`{word}`" for word in self.words)]
        return f"{', '.join(others)} or {last}" if others else last

    def takes(self, token: Token) -> bool:
        return self._convert(token) is not None

    def value(self, token: Token, owner: str) -> Any:
        """The token as this option's value. `owner` is the word that the messages name for a positional option."""
        subject = owner if self.positional else self.name
        value = self._convert(token)
        if value is None:
            hint = did_you_mean(token.text, self.words)
            if {Percent, tuple[Percent, ...]} & {*self.types} and token.kind == "NUMBER":
                hint = f"Did you mean `{token.text}%`?"
            raise Mistake(f"`{subject}` takes {self.expects}, not `{token.text}`.", hint, token.span)
        if isinstance(value, Percent):
            if not 0 <= value.value <= 100:
                raise Mistake("A percentage lies between 0% and 100%.", span=token.span)
            # In `int | Percent`, the bounds are those of the count.
            if int not in self.types and float not in self.types:
                self._check_bounds(value.value, subject, token)
        elif isinstance(value, int | float):
            self._check_bounds(value, subject, token)
        return value

    def _check_bounds(self, number: float, subject: str, token: Token) -> None:
        for bound, limit in self.bounds.items():
            holds, wording = BOUNDS[bound]
            if not holds(number, limit):
                raise Mistake(f"`{subject}` must be {wording} {limit:,.12g}, not {token.text}.", span=token.span)

    def _convert(self, token: Token) -> Any:
        for word in self.words:
            if token.text.casefold() == word.casefold():
                return word
        # Text comes last, because any literal can be read as text.
        for form in sorted(self.types, key=list(_FORMS).index):
            if (value := _as_type(LISTS.get(form, form), token)) is not None:
                return value
        return None


def _as_type(form: Any, token: Token) -> Any:
    if form in (int, float):
        number = float(token.text) if token.kind == "NUMBER" else math.inf
        if abs(number) > _LARGEST_NUMBER:
            return None
        return number if form is float else int(number) if number.is_integer() else None
    if form is Percent:
        return Percent(float(token.text[:-1].strip())) if token.kind == "PERCENT" else None
    if form is Repeats:
        match = re.fullmatch(r"[x\u00d7]([0-9]{1,9})", token.keyword or "")
        return Repeats(match[1]) if match else None
    if form is bool:
        return SWITCHES.get(token.keyword or "")
    if form is Path:
        # A study written on Windows must run elsewhere.
        return Path(token.text.replace("\\", "/")) if token.kind == "STRING" and "\0" not in token.text else None
    return token.text


@cache
def options_of(declaration: type) -> tuple[Option, ...]:
    """Raises TypeError for a field that the language cannot spell. The field `else_` is the option `else`."""
    hints = get_type_hints(declaration)
    found = []
    for field in fields(declaration):
        hint = hints[field.name]
        members = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
        words = tuple(str(word) for member in members if get_origin(member) is Literal for word in get_args(member))
        types = tuple(member for member in members if member is not NoneType and get_origin(member) is not Literal)
        if any(form not in _FORMS for form in types):
            raise TypeError(f"the option `{field.name}` has the type {hint}, which a study cannot spell")
        details = field.metadata
        default = field.default if field.default_factory is MISSING else field.default_factory()
        bounds = {bound: details[bound] for bound in BOUNDS if details.get(bound) is not None}
        name = field.name[:-1] if field.name.endswith("_") and keyword.iskeyword(field.name[:-1]) else field.name
        found.append(
            Option(name, words, types, default, details.get("help", ""), details.get("positional", False), bounds)
        )
    return tuple(found)
