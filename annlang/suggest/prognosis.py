"""The follow-up in a sample sheet, with all that a study must declare about it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np

from annlang.language.target_words import DAYS_IN, FollowUp
from annlang.plugin import Dataset, Mask, Mistake, counted
from annlang.reading.columns import BARCODE_TYPE, column_name, column_values, letters_of, without_codes
from annlang.reading.covariates import likely_codes
from annlang.reading.follow_up import holds_dates, read_follow_up, second_time_column, unit_named
from annlang.suggest.text import Advice, name, names

# The letters of a column's name, as in the sheets of the GDC, Xena and cBioPortal.
_TIME = re.compile(
    r"(os|dfs|pfs|rfs|dss|overall|surv(ival)?|followup|fu)*(time|months|days|years)+|overallsurvival"
    r"|(demographic)?(days|months|years)todeath"
)
_EVENT = re.compile(r"(os|dfs|pfs|rfs|dss|surv(ival)?|(demographic)?vital|fu)*(event|status|stat|dead|death)|os")
_START = re.compile(r"diagnos|surgery|operation|start|entry|enrol|baseline|randomi|inclusion")
_TISSUE = re.compile(r"(samples)?(sample|tissue|specimen)(type)?(ch)?|(shortletter)?code|definition")
_NORMAL = re.compile(r"(?!.*\bab).*(normal|adjacent|non.?tumou?r).*|nt", re.IGNORECASE)


def found_follow_up(dataset: Dataset) -> FollowUp | None:
    """The first pair of columns that are called a time and an event, and can be read so. Overall survival leads."""
    times, events = (
        [column for column in dataset.sample_annotations if pattern.fullmatch(letters_of(column))]
        for pattern in (_TIME, _EVENT)
    )

    def endpoint(column: str) -> str:
        return found[0] if (found := re.match("dfs|pfs|rfs|dss", letters_of(column))) else ""

    for time, event in sorted(
        product(times, events), key=lambda pair: (endpoint(pair[0]), not pair[0].startswith(pair[1]))
    ):
        if endpoint(time) == endpoint(event):
            with suppress(Mistake):
                cleaned = without_codes(dataset, likely_codes(column_values(dataset, event)))
                read_follow_up(cleaned, named := completed(cleaned, FollowUp(time=time, event=event)))
                return named
    return None


def completed(dataset: Dataset, named: FollowUp) -> FollowUp:
    """With `from`, `else` and `unit`, where the sheet shows them."""
    columns = list(dataset.sample_annotations)
    named = replace(named, time=column_name(dataset, named.time), event=column_name(dataset, named.event))
    if not (named.from_ or named.unit) and holds_dates(dataset, named.time):
        starts = [column for column in columns if _START.search(column.casefold()) and holds_dates(dataset, column)]
        named = replace(named, from_=starts[0]) if len(starts) == 1 else named
    statuses, times = (np.array(column_values(dataset, column)) for column in (named.event, named.time))
    for status in sorted(set(statuses) - {""}):
        gaps = (statuses == status) & (times == "")
        if not named.else_ and gaps.sum() > np.sum(statuses == status) / 2:
            named = replace(named, else_=second_time_column(dataset, named, gaps))
    is_from_xena = named.time.endswith(".time") and "_PATIENT" in columns
    in_days = is_from_xena and all(time.isdecimal() for time in times if time)
    return replace(named, unit=named.unit or unit_named(named.time) or ("days" if in_days else None))


def follow_up_text(named: FollowUp) -> str:
    """As it follows `survival`."""
    options = {"else": named.else_, "from": named.from_}
    words = [name(named.time), name(named.event), *(f"{key} {name(own)}" for key, own in options.items() if own)]
    if named.happened:
        words.append(f"happened {names(named.happened)}")
    return " ".join([*words, f"unit {named.unit}"] if named.unit else words)


def normal_tissue(dataset: Dataset) -> tuple[Mask, list[Advice]]:
    """Normal tissue often has its patient's follow-up in the sheet, but it is not what a prognosis is made from."""
    for column in sorted(dataset.sample_annotations, key=lambda column: column != BARCODE_TYPE):
        if column == BARCODE_TYPE or _TISSUE.fullmatch(letters_of(column)):
            values = column_values(dataset, column)
            kinds = sorted(value for value in set(values) if _NORMAL.fullmatch(value))
            normal = np.isin(values, kinds)
            if normal.any() and not normal.all():
                reason = f"Leave out the {counted(int(normal.sum()), 'sample')} of normal tissue."
                return normal, [Advice(reason, f"samples where {name(column)} not {names(kinds)}")]
    return np.zeros(len(dataset.samples), bool), []


def prognosis(dataset: Dataset, named: FollowUp, chosen: Mask) -> Iterator[Advice]:
    follow_up = read_follow_up(dataset, named).take(chosen)
    sizes = f"{counted(int(follow_up.events.sum()), 'event')} in {counted(int(follow_up.known.sum()), 'sample')}"
    reason, statement = f"Learn the follow-up itself: {sizes}.", f"target survival {follow_up_text(named)}"
    if named.else_:
        reason += " Where the first column has no time, the one after `else` has."
    if named.unit:
        times = [round(years * DAYS_IN["years"] / DAYS_IN[named.unit]) for years in (1, 3, 5)]
        if reached := [str(time) for time in times if np.sum(follow_up.times > time) >= 10]:
            statement += f" at {', '.join(reached)}"
    else:
        reason += " Add `unit days`, `weeks`, `months` or `years`, for the results to show it."
    yield Advice(reason, statement)
