"""How a word of the language is declared."""

from dataclasses import MISSING, dataclass, field
from typing import Any, ClassVar


@dataclass(frozen=True, order=True)
class Percent:
    """A value typed with a percent sign: `25%` is Percent(25)."""

    value: float

    @property
    def share(self) -> float:
        return self.value / 100

    def __str__(self) -> str:
        return f"{self.value:g}%"


@dataclass(frozen=True)
class Word:
    """A word is a frozen dataclass: its docstring is its help, and its typed fields are its options.

    A field may be an int, float, str, bool, Percent, Literal of words, tuple[str, ...], or a union of these with
    None. To refuse a combination of options, raise a Mistake from `__post_init__`: the checker shows it in place.
    """

    word: ClassVar[str]
    kind: ClassVar[str]
    libraries: ClassVar[tuple[str, ...]] = ()  # further distributions whose versions a run should record

    def methods(self) -> str | None:
        """A sentence for the methods section of a paper. Without one, the statement itself is quoted."""
        return None


def option(
    default: Any = MISSING,
    *,
    help: str = "",
    positional: bool = False,
    least: float | None = None,
    above: float | None = None,
    most: float | None = None,
    below: float | None = None,
) -> Any:
    """A field with help and bounds. A positional option is typed without its name, as in `panel 20`."""
    details = {"help": help, "positional": positional, "least": least, "above": above, "most": most, "below": below}
    return field(default=default, kw_only=True, metadata=details)
