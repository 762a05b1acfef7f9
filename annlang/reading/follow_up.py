"""Survival columns: times, events, and the classes at a horizon."""

import re

import numpy as np

from annlang.plugin import Dataset, Mistake, Survival, listing
from annlang.reading.columns import column_numbers, column_values

HORIZON_CLASSES = ("free", "event")
_STATES = {
    **dict.fromkeys(["event", "dead", "died", "death", "deceased", "relapse", "relapsed", "recurred"], True),
    **dict.fromkeys(["censored", "alive", "living"], False),
}
_ANSWERS = {
    **dict.fromkeys(["1", "true", "t", "yes", "y"], True),
    **dict.fromkeys(["0", "false", "f", "no", "n"], False),
}
# In a column of such a name, "yes" may well mean that there was no event.
_NAMED_FOR_NO_EVENT = re.compile(r"cens|cnsr|alive|living|survived|survivor|free", re.IGNORECASE)


def read_follow_up(dataset: Dataset, time_column: str, event_column: str, happened: str | None = None) -> Survival:
    times = column_numbers(dataset, time_column, "a follow-up time", least=0)
    cells = column_values(dataset, event_column)
    codes = sorted(set(cells) - {""})
    events = _named_events(codes, event_column, happened) if happened else _evident_events(codes, event_column)
    times[[not cell for cell in cells]] = np.nan
    if np.isnan(times).all():
        raise Mistake(f"No sample has both `{time_column}` and `{event_column}`.")
    return Survival(times, np.isin(cells, events) & ~np.isnan(times))


def classes_at(survival: Survival, horizon: float) -> tuple[str, ...]:
    """A blank for a sample that was censored before the horizon, or has no follow-up."""
    free, event = HORIZON_CLASSES
    happened = survival.events & (survival.times <= horizon)
    return tuple(np.where(happened, event, np.where(survival.times >= horizon, free, "")).tolist())


def _named_events(codes: list[str], column: str, happened: str) -> list[str]:
    if len(codes) > 2:
        raise Mistake(
            f"The column `{column}` holds {listing(codes)}, so `happened` leaves it unclear which samples are "
            "censored.",
            "Use two values, the same in every cohort, and a blank for the unknown.",
        )
    events = [code for code in codes if code.casefold() == happened.casefold()]
    if not events and len(codes) > 1:
        raise Mistake(f"No sample has `{happened}` in the column `{column}`.", f"The values are {listing(codes)}.")
    return events


def _evident_events(codes: list[str], column: str) -> list[str]:
    answers = {} if _NAMED_FOR_NO_EVENT.search(column) else _ANSWERS
    meanings = {}
    for code in codes:
        number, _, word = code.casefold().partition(":")  # cBioPortal writes 1:DECEASED
        meanings[code] = _STATES.get(word.strip() or number, answers.get(number))
    if None in meanings.values():
        why = "" if answers else ", and its name suggests the opposite of an event"
        raise Mistake(
            f"The column `{column}` does not say which samples had the event: it holds {listing(codes)}{why}.",
            "Name the value that marks an event, with `happened VALUE` in a study or `--happened` in a command.",
        )
    return [code for code in codes if meanings[code]]
