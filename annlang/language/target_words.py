"""The statements that say what is learnt, besides `labels`."""

from dataclasses import dataclass
from typing import Literal

from annlang.language.data_words import Setting, Unit
from annlang.plugin import Mistake, Word, option

DAYS_IN = {"days": 1, "weeks": 7, "months": 365.25 / 12, "years": 365.25}
_ELSE = "The column that holds the time where the first is blank."
_FROM = "The times are dates, counted from the date in this column."
_UNIT = "The unit of the times, and of `at` and `horizon`. Dates give days, unless it says otherwise."
_HAPPENED = "The values that mark an event. All others count as censored."


@dataclass(frozen=True)
class FollowUp(Setting):
    """Show how long the patients of each predicted class stay free of an event.

    A horizon makes the classes too: `event` if it came by then, and `free` if it did not. A patient whose follow-up
    ended earlier gets a vote and a place in the curves, but no part in training or in the error.
    """

    word = "survival"
    time: str = option(positional=True, help="The column of follow-up times.")
    event: str = option(positional=True, help="The column that says whether the event happened (1) or not (0).")
    else_: str | None = option(None, help=_ELSE)
    from_: str | None = option(None, help=_FROM)
    unit: Unit | None = option(None, help=_UNIT)
    happened: tuple[str, ...] = option((), help=_HAPPENED)
    horizon: float | None = option(None, above=0, help="The time at which to predict.")

    def __post_init__(self) -> None:
        # A stored model has no value, one, or a list.
        values = [self.happened] if isinstance(self.happened, str) else self.happened or ()
        object.__setattr__(self, "happened", tuple(values))
        if self.from_ and not self.unit:
            object.__setattr__(self, "unit", "days")

    @property
    def time_columns(self) -> list[str]:
        return [self.time, self.else_] if self.else_ else [self.time]

    @property
    def columns(self) -> list[str]:
        return list(filter(None, [self.time, self.event, self.else_, self.from_]))


@dataclass(frozen=True)
class ChooseTarget(Setting):
    """Learn follow-up or a number in place of classes: `target survival TIME EVENT`, `target number COLUMN`."""

    word = "target"
    what: Literal["survival", "number"] = option(positional=True, help="What is learnt.")
    column: str = option(positional=True, help="The column of times, or of the number.")
    event: str | None = option(None, positional=True, help="The column of events.")
    else_: str | None = option(None, help=_ELSE)
    from_: str | None = option(None, help=_FROM)
    unit: Unit | None = option(None, help=_UNIT)
    happened: tuple[str, ...] = option((), help=_HAPPENED)
    at: tuple[float, ...] = option((), above=0, help="The times at which to give survival and its AUC.")

    def __post_init__(self) -> None:
        if self.what == "survival" and self.event is None:
            raise Mistake("`target survival` needs two columns.", "Write `target survival TIME EVENT`.")
        if self.what == "number" and any((self.event, self.else_, self.from_, self.unit, self.happened, self.at)):
            raise Mistake("`target number` takes one column, and nothing else.", "Write `target number COLUMN`.")

    @property
    def follow_up(self) -> FollowUp | None:
        options = {name: getattr(self, name) for name in ("else_", "from_", "unit", "happened")}
        return FollowUp(time=self.column, event=self.event, **options) if self.event else None


@dataclass(frozen=True)
class Covariates(Setting):
    """Give every model these columns beside the genes, and test whether the genes add anything to them.

    They are numbers or categories, and skip Prepare steps and selection. A gap gets the training samples' mean.
    """

    word = "covariates"
    names: tuple[str, ...] = option(positional=True, help="Columns of the sample sheet.")

    def __post_init__(self) -> None:
        if len({name.casefold() for name in self.names}) < len(self.names):
            raise Mistake("A covariate is listed twice.")


@dataclass(frozen=True)
class Categories(Setting):
    """Take these covariates as categories, though they are written as numbers, such as hospitals 1 to 4."""

    word = "categories"
    names: tuple[str, ...] = option(positional=True, help="Columns of the sample sheet.")


@dataclass(frozen=True)
class Trust(Setting):
    """Take these columns as they are written, where a value looks like a code, another unit or a second spelling."""

    word = "trust"
    names: tuple[str, ...] = option(positional=True, help="Columns of the sample sheet.")


TARGET_WORDS: tuple[type[Word], ...] = (ChooseTarget, FollowUp, Covariates, Categories, Trust)
