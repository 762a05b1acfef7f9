"""Numbers and lists as they stand in a sentence."""

from collections.abc import Sequence

from annlang.plugin import listing

Interval = tuple[float, float]
YES, PARTLY, UNPROVEN = "Yes", "Not everywhere", "No clear evidence"


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def count_of(share: float, total: int) -> str:
    """As in "2 of 83". With repeats, the count is a mean."""
    return f"{round(share * total, 1):,g} of {total:,}"


def interval_text(bounds: Interval | None, form: str = ".1%") -> str:
    return "n/a" if bounds is None else f"{bounds[0]:{form}} to {bounds[1]:{form}}"


def with_interval(value: float | None, bounds: Interval | None, form: str = ".1%") -> str:
    """As in "0.68 (95% interval 0.61 to 0.75)"."""
    if value is None:
        return "n/a"
    return f"{value:{form}} (95% interval {interval_text(bounds, form)})" if bounds else f"{value:{form}}"


def median_text(time: float | None) -> str:
    return "not reached" if time is None else rounded(time)


def rounded(value: float) -> str:
    """To three significant digits, without an exponent where people would write none."""
    return f"{float(f'{value:.3g}'):,.10g}"


def p_text(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {p:.2g}"


def and_list(names: Sequence[str], most: int = 12) -> str:
    """As in "age, sex and stage"."""
    if not 1 < len(names) <= most:
        return listing(names, most)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentences(*parts: str) -> str:
    """The parts that are not empty, in a row."""
    return " ".join(filter(None, parts))


def verdict(passed: Sequence[bool]) -> str:
    """The short answer to a question that was put in several places, such as cross-validation and a holdout."""
    if not any(passed):
        return UNPROVEN
    return YES if all(passed) else PARTLY
