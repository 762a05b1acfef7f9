"""The statements that say what is learnt, besides `labels`."""

from dataclasses import dataclass
from typing import Literal

from annlang.language.data_words import Setting
from annlang.plugin import Mistake, Word, option

_HAPPENED = "The value that marks an event, where the column leaves doubt (1 and 2, or a name such as `censored`)."


@dataclass(frozen=True)
class FollowUp(Setting):
    """Show how long the patients of each predicted class stay free of an event.

    A horizon makes the classes too: `event` if it came by then, and `free` if it did not. A patient whose follow-up
    ended earlier gets a vote and a place in the curves, but no part in training or in the error.
    """

    word = "survival"
    time: str = option(positional=True, help="The column of follow-up times.")
    event: str = option(positional=True, help="The column that says whether the event happened (1) or not (0).")
    horizon: float | None = option(None, above=0, help="The time at which to predict, in the column's unit.")
    happened: str | None = option(None, help=_HAPPENED)


@dataclass(frozen=True)
class ChooseTarget(Setting):
    """Learn follow-up or a number in place of classes: `target survival TIME EVENT`, `target number COLUMN`."""

    word = "target"
    what: Literal["survival", "number"] = option(positional=True, help="What is learnt.")
    column: str = option(positional=True, help="The column of times, or of the number.")
    event: str | None = option(None, positional=True, help="The column of events.")
    happened: str | None = option(None, help=_HAPPENED)
    at: tuple[float, ...] = option((), above=0, help="The times at which to give survival and its AUC.")

    def __post_init__(self) -> None:
        if self.what == "survival" and self.event is None:
            raise Mistake("`target survival` needs two columns.", "Write `target survival TIME EVENT`.")
        if self.what == "number" and (self.event or self.happened or self.at):
            raise Mistake("`target number` takes one column, and nothing else.", "Write `target number COLUMN`.")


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


TARGET_WORDS: tuple[type[Word], ...] = (ChooseTarget, FollowUp, Covariates)
