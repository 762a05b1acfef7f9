"""Follow-up from the sample sheet: times or dates, their unit, events, and the classes at a horizon."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from math import comb
from typing import get_args

import numpy as np

from annlang.language.data_words import Unit
from annlang.language.target_words import DAYS_IN, FollowUp
from annlang.plugin import Dataset, Floats, Mask, Mistake, Survival, listing
from annlang.reading.columns import (
    as_numbers,
    cohorts_of,
    column_name,
    column_numbers,
    column_values,
    folded,
    spelling,
    with_column,
    words_of,
)

HORIZON_CLASSES = ("free", "event")
OTHER_UNIT = 6  # times so many times longer are in another unit: a week has 7 days
_TIME_COLUMN = re.compile(r"time|day|week|month|year|date|follow|surv|contact|seen|\bfu\b|\bos\b", re.IGNORECASE)
_DEATHS = ("event", "dead", "died", "death", "deceased")
_STATES = {
    **dict.fromkeys([*_DEATHS, "relapse", "relapsed", "recurred"], True),
    **dict.fromkeys(["censored", "alive", "living"], False),
}
_ANSWERS = {
    **dict.fromkeys(["1", "true", "t", "yes", "y"], True),
    **dict.fromkeys(["0", "false", "f", "no", "n"], False),
}
# In a column of such a name, "yes" may well mean that there was no event.
_NAMED_FOR_NO_EVENT = re.compile(r"cens|cnsr|alive|living|survived|survivor|free", re.IGNORECASE)

_CLOCK = re.compile(r"[ T:]\d\d?:\d\d(:\d\d)?\D?.*")
_EXCEL_START = date(1899, 12, 30).toordinal()
# After all punctuation has become spaces. Only the last three orders can be mistaken for one another.
_PLAIN = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%d %b %y", "%d %B %y", "%b %d %y")
_DAY_FIRST, _MONTH_FIRST, _YEAR_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y"), ("%y %m %d",)


def read_follow_up(dataset: Dataset, named: FollowUp) -> Survival:
    """The times are in the unit of `named`. A sample without both a time and a status has NaN."""
    times, statuses = follow_up_times(dataset, named), np.array(column_values(dataset, named.event))
    events = np.isin(statuses, _event_values(statuses, cohorts_of(dataset), named))
    censored = ~events & (statuses != "")
    if events.any() and not censored.any() and np.sum(~events & (times >= 0)) > 1:
        raise Mistake(
            f"The samples without an event have a blank `{named.event}`. To learn from the events alone would bias "
            "the prognosis.",
            "Give them a status, such as 0 or alive, which is not among the codes of `labels missing`.",
        )
    gaps = np.isnan(times)
    for side in (events, censored):
        if np.sum(side & (times == 0)) > max(1, side.sum() / 2):  # 0 was written for a time that is not known
            gaps |= side & (times == 0)
    _refuse_gaps_by_status(dataset, named, gaps, [events, censored])
    times[statuses == ""] = np.nan
    if np.isnan(times).all():
        raise Mistake(f"No sample has both `{named.time}` and `{named.event}`.")
    return Survival(times, events & ~np.isnan(times))


def read_new_follow_up(
    dataset: Dataset,
    named: FollowUp,
    happened: str | None = None,
    unit: str | None = None,
    followed_to: float | None = None,
) -> Survival:
    """The follow-up of a validation, in its model's unit. `followed_to` is the longest time in training."""
    present = set(map(folded, dataset.sample_annotations))
    second, start = (name if folded(name or "") in present else None for name in (named.else_, named.from_))
    # The study's values for an event hold wherever the column has them.
    statuses = set(map(folded, column_values(dataset, named.event)))
    usual = tuple(value for value in named.happened if folded(value) in statuses)
    named = replace(named, else_=second, from_=start, happened=tuple(happened.split(",")) if happened else usual)
    if unit and not named.unit:
        cure = "Add `unit` to the study's follow-up and run it again, or convert the times in the sheet."
        raise Mistake("The model's study did not say what unit its times had, so none can be converted.", cure)
    if unit and unit not in DAYS_IN:
        raise Mistake(f"`{unit}` is no unit of time.", f"Choose among {listing(list(DAYS_IN))}.")
    follow_up = read_follow_up(in_study_unit(dataset, named, [unit] * len(dataset.samples)), named)
    longest = float(np.nanmax(follow_up.times))
    if followed_to and not (unit or start):
        is_short = longest < followed_to / OTHER_UNIT and follow_up.known.sum() >= 10
        if is_short or longest > followed_to * OTHER_UNIT:
            cure = "Give" if named.unit else "Convert them in the sheet; or add `unit` to the study, and then give"
            raise Mistake(
                f"`{named.time}` runs to {longest:,g}, but to {followed_to:,g} {named.unit or 'units'} in training, "
                "so it seems to have another unit.",
                f"{cure} this sheet's unit, as in `--unit days`.",
            )
    return follow_up


def in_study_unit(dataset: Dataset, named: FollowUp, units: Sequence[str | None]) -> Dataset:
    """The dataset with its times converted from each sample's own unit, where it has one."""
    if named.from_ or not named.unit or not any(units):
        return dataset
    factors = np.array([DAYS_IN[unit or named.unit] / DAYS_IN[named.unit] for unit in units])
    for column in named.time_columns:
        times = _durations(dataset, column, True) * factors
        dataset = with_column(dataset, column, ["" if np.isnan(time) else f"{time:.12g}" for time in times])
    return dataset


def classes_at(survival: Survival, horizon: float) -> tuple[str, ...]:
    """A blank for a sample that was censored before the horizon, or has no follow-up."""
    free, event = HORIZON_CLASSES
    happened = survival.events & (survival.times <= horizon)
    return tuple(np.where(happened, event, np.where(survival.times >= horizon, free, "")).tolist())


def follow_up_times(dataset: Dataset, named: FollowUp) -> Floats:
    """From the first column of times that a sample has."""
    if named.from_:
        columns = _times_since(dataset, named, named.from_)
    else:
        columns = [_durations(dataset, column, bool(named.unit)) for column in named.time_columns]
    return np.where(np.isnan(columns[0]), columns[-1], columns[0])


def unit_named(column: str) -> Unit | None:
    """As in `days_to_death` or `OS_MONTHS`."""
    units = [unit for unit in get_args(Unit) if unit in words_of(column)]
    return units[0] if len(units) == 1 else None


def holds_dates(dataset: Dataset, column: str, has_unit: bool = False) -> bool:
    cells = [cell for cell in column_values(dataset, column) if cell]
    numbers = as_numbers(cells)
    # Years and a spreadsheet's count of days are numbers too, but none of them is anywhere near 0.
    are_calendar = len(cells) > 1 and max(20_000 if has_unit else 1900, numbers.max() / 2) < numbers.min()
    texts = [cell for cell, number in zip(cells, numbers, strict=True) if np.isnan(number)]
    are_digits = np.sum(numbers > 1e6) > len(cells) / 2  # as in 20150209
    return bool(are_calendar or are_digits) or any(any(date_readings(cell)) for cell in texts[:10])


def _durations(dataset: Dataset, column: str, has_unit: bool) -> Floats:
    if holds_dates(dataset, column, has_unit):
        raise Mistake(
            f"The column `{column}` holds dates, such as {max(column_values(dataset, column))}, for lengths of time.",
            "Name the column of dates from which to count, with `from COLUMN` in a study or `--from` in `annlang new`. "
            "If they are lengths of time, give their `unit`.",
        )
    return column_numbers(dataset, column, "a follow-up time", least=0)


def _times_since(dataset: Dataset, named: FollowUp, start: str) -> list[Floats]:
    names = [start, *named.time_columns]
    columns = [column_values(dataset, name) for name in names]
    days = _day_numbers((cell for cells in columns for cell in cells), " or ".join(f"`{name}`" for name in names))
    first, *ends = (np.array([days.get(cell, np.nan) for cell in cells]) for cells in columns)
    for name, cells, end in zip(names[1:], columns[1:], ends, strict=True):
        for row in np.flatnonzero(end < first):
            raise Mistake(
                f"Sample {dataset.samples[row]} has `{name}` {cells[row]}, before its `{start}` {columns[0][row]}.",
                "Correct the date, or leave it blank. Give years with four digits.",
            )
    return [(end - first) / DAYS_IN[named.unit or "days"] for end in ends]


def _event_values(statuses: np.ndarray, cohorts: Sequence[str], named: FollowUp) -> list[str]:
    values = sorted(set(statuses.tolist()) - {""})
    if not named.happened:
        return _evident_events(values, named.event)
    if len(values) < 2:
        return [value for value in values if folded(value) in map(folded, named.happened)]
    events = [spelling(typed, values, f"in the column `{named.event}`") for typed in named.happened]
    # Any other value is taken as censored, which must not befall another spelling of the event.
    deaths = [value for value in values if _word_of(value) in _DEATHS or _ANSWERS.get(folded(value))]
    if set(deaths) & set(events) and (others := [value for value in deaths if value not in events]):
        raise Mistake(
            f"`{others[0]}` in the column `{named.event}` would count as censored, though it seems to be an event.",
            f"Add it to `happened`, as in `happened {', '.join([*events, *others])}`.",
        )
    codings = {frozenset(statuses[np.array(cohorts) == cohort].tolist()) - {""} for cohort in set(cohorts)}
    if len(values) > 2 and all(len(coding) <= 2 for coding in codings):
        pairs = [coding for coding in codings if len(coding) == 2]
        if any(len(pair.intersection(events)) != 1 for pair in pairs) or len(set().union(*pairs)) < 2 * len(pairs):
            raise Mistake(
                f"The cohorts code `{named.event}` differently: {' and '.join(listing(sorted(x)) for x in pairs)}.",
                "Use the same two values in every cohort.",
            )
    return events


def _word_of(status: str) -> str:
    return folded(status.rpartition(":")[2])  # cBioPortal writes 1:DECEASED


def _evident_events(values: list[str], column: str) -> list[str]:
    answers = {} if _NAMED_FOR_NO_EVENT.search(column) else _ANSWERS
    meanings = {value: _STATES.get(_word_of(value), answers.get(folded(value).partition(":")[0])) for value in values}
    if None in meanings.values():
        why = "" if answers else ", and its name suggests the opposite of an event"
        raise Mistake(
            f"The column `{column}` does not say which samples had the event: it holds {listing(values)}{why}.",
            "Name the values that mark an event, with `happened A, B` in a study or `--happened A,B` in a command. "
            "The others count as censored. If these are times, swap the two columns: the time comes first.",
        )
    return [value for value in values if meanings[value]]


def _refuse_gaps_by_status(dataset: Dataset, named: FollowUp, gaps: Mask, sides: list[Mask]) -> None:
    """To drop mostly the living, or mostly the dead, would bias every figure (informative missingness)."""
    lacking, sizes = [int((gaps & side).sum()) for side in sides], [int(side.sum()) for side in sides]
    if not (any(lacking) and all(sizes)) or lacking == sizes:
        return
    worse = int(lacking[1] / sizes[1] > lacking[0] / sizes[0])
    # Fisher's exact test, one-sided.
    as_many = range(lacking[worse], min(sum(lacking), sizes[worse]) + 1)
    ways = sum(comb(sizes[worse], count) * comb(sizes[1 - worse], sum(lacking) - count) for count in as_many)
    if ways / comb(sum(sizes), sum(lacking)) > 0.01 and lacking[worse] < sizes[worse]:
        return
    other = second_time_column(dataset, named, gaps & sides[worse])
    counts = [f"{count:,} of {size:,}" for count, size in zip(lacking, sizes, strict=True)]
    raise Mistake(
        f"The gaps in `{named.time}` follow `{named.event}`: there is no time, or 0, for {counts[0]} samples with an "
        f"event, and for {counts[1]} without. To leave them out would bias the prognosis.",
        f'Add `else "{other}"`, which has their times.'
        if other and not any(np.array(column_values(dataset, named.time))[gaps])
        else "Give their times, in this column or in another that `else COLUMN` names; or blank their status too.",
    )


def second_time_column(dataset: Dataset, named: FollowUp, gaps: Mask) -> str | None:
    """The column that is called a last follow-up, or else the only time, among those that fill most of the gaps."""

    def fills(column: str) -> bool:
        cells = np.array(column_values(dataset, column))[gaps].tolist()
        are_times = [any(date_readings(cell)) for cell in cells] if named.from_ else as_numbers(cells) >= 0
        return bool(np.mean(are_times) > 0.5)

    used = [column_name(dataset, column) for column in named.columns]
    found = [name for name in dataset.sample_annotations if _TIME_COLUMN.search(name) and name not in used]
    found = [name for name in found if unit_named(name) == unit_named(named.time) and fills(name)]
    found = [name for name in found if re.search(r"last.?(follow|contact|seen|fu)", name, re.IGNORECASE)] or found
    return found[0] if len(found) == 1 else None


def date_readings(cell: str) -> tuple[int | None, ...]:
    """The day's number if the day, the month or the year comes first. None where it is no date in that order."""
    text = _CLOCK.sub("", cell)
    if re.fullmatch(r"[1-6]\d{4}(\.\d+)?", text):  # as a spreadsheet counts days
        return (_EXCEL_START + int(float(text)),) * 3
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", text)
    words = " ".join(re.findall(r"\d+|[a-z]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b|(?<=sep)t\b", "", text.casefold())))
    if plain := _day(words, _PLAIN):
        return (plain,) * 3
    # Nobody who writes dots puts the month first, and a short year leads only before hyphens.
    month_first = None if "." in text else _day(words, _MONTH_FIRST)
    return _day(words, _DAY_FIRST), month_first, _day(words, _YEAR_FIRST) if "-" in text else None


def _day(words: str, forms: Iterable[str]) -> int | None:
    for form in forms:
        with suppress(ValueError):
            return datetime.strptime(words, form).toordinal()
    return None


def _day_numbers(cells: Iterable[str], where: str) -> dict[str, int]:
    """Each cell's day. One order of day and month must fit all the cells, and no other."""
    found = {cell: date_readings(cell) for cell in dict.fromkeys(cells) if cell}
    cure = "Write the dates with the year first, as in 2015-02-09."
    if odd := [cell for cell, days in found.items() if not any(days)]:
        raise Mistake(f"`{odd[0]}` in {where} is not a date.", f"{cure} `labels missing` names a code for no value.")
    orders = [order for order in range(3) if all(days[order] for days in found.values())]
    if not orders:
        raise Mistake(f"The dates in {where} do not all have the day and the month in one order.", cure)
    if unclear := [cell for cell, days in found.items() if len({days[order] for order in orders}) > 1]:
        raise Mistake(f"In {where}, nothing shows which part of a date such as `{unclear[0]}` is the month.", cure)
    return {cell: days[orders[0]] or 0 for cell, days in found.items()}
