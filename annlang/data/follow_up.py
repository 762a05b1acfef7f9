"""Survival columns: times, events, and the classes at a horizon."""

import math
import re
from dataclasses import dataclass

import numpy as np

from annlang.data.columns import column_values
from annlang.plugin import Dataset, Floats, Mask, Mistake

HORIZON_CLASSES = ("free", "event")
_EVENT_WORDS = {
    **dict.fromkeys(["1", "true", "t", "yes", "y", "event", "dead", "died", "death", "deceased"], True),
    **dict.fromkeys(["0", "false", "f", "no", "n", "censored", "alive", "living"], False),
}


@dataclass(frozen=True, eq=False)
class FollowUp:
    times: Floats  # NaN where the time or the event is unknown
    events: Mask

    def classes_at(self, horizon: float) -> tuple[str, ...]:
        """A blank for a sample that was censored before the horizon, or has no follow-up."""
        free, event = HORIZON_CLASSES
        happened = self.events & (self.times <= horizon)
        return tuple(np.where(happened, event, np.where(self.times >= horizon, free, "")).tolist())


def read_follow_up(dataset: Dataset, time_column: str, event_column: str) -> FollowUp:
    typed_times, typed_events = column_values(dataset, time_column), column_values(dataset, event_column)
    # "77,4" can only be a decimal comma, and settles what "1,234" is in the same column.
    decimal_comma = any(re.fullmatch(r"\d+,(\d{1,2}|\d{4,})", time) for time in typed_times)
    times, events = np.full(len(typed_times), np.nan), np.zeros(len(typed_times), bool)
    for row, (sample, time, event) in enumerate(zip(dataset.samples, typed_times, typed_events, strict=True)):
        if time and event:
            times[row] = _time(time.replace(",", ".") if decimal_comma else time, sample, time_column)
            events[row] = _event(event, sample, event_column)
    if np.isnan(times).all():
        raise Mistake(f"No sample has both `{time_column}` and `{event_column}`.")
    return FollowUp(times, events)


def _time(text: str, sample: str, column: str) -> float:
    try:
        time = float(text)
    except ValueError:
        time = math.nan
    if not 0 <= time < math.inf:
        raise Mistake(
            f"Sample {sample} has `{text}` in the column `{column}`, which is not a follow-up time.",
            "Give a number of 0 or more with no thousands separator, or leave the cell blank.",
        )
    return time


def _event(text: str, sample: str, column: str) -> bool:
    code = text.casefold().partition(":")[0]  # cBioPortal writes 1:DECEASED
    if code not in _EVENT_WORDS:
        raise Mistake(
            f"Sample {sample} has `{text}` in the column `{column}`, which does not say whether the event happened.",
            "Use 1 for an event and 0 for a censored sample.",
        )
    return _EVENT_WORDS[code]
