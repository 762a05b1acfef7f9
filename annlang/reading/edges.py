"""Telling a line at the edge of a table from the lines in its middle, by its name and values alone."""

import math
import re
from functools import cached_property

import numpy as np

from annlang.plugin import Floats
from annlang.plugin.matrices import looks_logged, varies
from annlang.reading import names
from annlang.reading.axes import EDGE, Axis
from annlang.reading.numbers import BEYOND_LOGS

_MOST_COMPARED = 1000  # lines, and cells of each
_MANY = 60  # lines, among which a true gene is seldom alone of its kind
_ACCESSION = re.compile(r"ENS[A-Z]*[GTP]\d|ILMN_|cg\d{8}|.*_at$")


class Middle:
    """The lines in the middle of the block of values, which show what its lines are like."""

    def __init__(self, axis: Axis, lines: list[int], across: list[int], missing: float | None) -> None:
        margin = min(EDGE, max(1, len(lines) // 8))
        self._axis, self._missing = axis, missing
        self._lines, self._across = _some(lines[margin:-margin]), _some(across)
        self._names = [axis.names[line] for line in self._lines]

    @cached_property
    def has_symbols(self) -> bool:
        return sum(map(names.is_symbol, self._names)) > 0.9 * len(self._names)

    def is_unlike_genes(self, line: int) -> bool:
        name, own = self._axis.names[line], self._own(line)
        if own is None:
            return False
        is_word = len(name) > 1 and not names.has_digit(name) and not _ACCESSION.match(name)  # a letter is a cut id
        if is_word and all(map(_ACCESSION.match, self._names)):
            return True
        if is_word and (self._is_spelt_otherwise(name) or self._is_a_code_among_counts(own)):
            return True
        is_odd = len(name) > 1 and self.has_symbols and not names.is_symbol(name)
        is_lone_word = is_odd and names.is_word(name) and not any(map(names.is_word, self._names))
        if (is_odd and self._is_out_of_range(own)) or (is_lone_word and not are_measured(self._values)):
            return True
        return self._has_other_numbers(own) or self._varies_more(own, is_odd)

    def is_unlike_samples(self, line: int) -> bool:
        own = self._own(line)
        if own is None or not names.are_a_series(self._names):
            return False
        return self._has_other_numbers(own) or self._is_out_of_range(own) or self._ignores_the_genes(line)

    def _ignores_the_genes(self, line: int) -> bool:
        """A gene that is high in one sample is high in all, but not in a column of masses or test statistics."""
        values = np.arcsinh(np.vstack([self._block([line]), self._values]))
        values = values[:, ~np.isnan(values).any(axis=0)]
        if values.shape[1] < 20:
            return False
        values -= values.mean(axis=1, keepdims=True)
        values /= np.linalg.norm(values, axis=1, keepdims=True).clip(1e-9)
        own, *others = values @ values[1:].mean(axis=0)
        return bool(min(others) > 0.5 and own < min(others) / 2)

    def _is_spelt_otherwise(self, word: str) -> bool:
        """`Surv` among many human symbols, or `TTP` among those of the mouse."""
        if len(self._names) < _MANY or "-" in word or sum(map(names.has_digit, self._names)) < len(self._names) / 2:
            return False
        if names.Family(self._names).size(self._names[0]) == len(self._names):
            # Beside G1, G2 and so on any name is odd, so among logarithms the values decide.
            return bool(np.nanmax(self._values) > BEYOND_LOGS)
        return _letter_case(word) not in map(_letter_case, self._names)

    def _is_a_code_among_counts(self, own: Floats) -> bool:
        """Counts vary at least as Poisson's do, so they seldom keep to 0 and 1, or to the stages 1 to 4."""
        codes, mean = np.unique(own), own.mean()
        if len(codes) < 2 or not set(codes) <= set(range(6)) or (self._values > np.floor(self._values)).any():
            return False
        chance = sum(math.exp(-mean) * mean**code / math.factorial(int(code)) for code in codes)
        return bool(np.nanmax(self._values) > 100 and chance ** len(own) < 0.03)

    def _is_out_of_range(self, own: Floats) -> bool:
        return not np.nanmin(self._values) <= np.median(own) <= np.nanmax(self._values)

    def _has_other_numbers(self, own: Floats) -> bool:
        """Fractions among counts, whole numbers among measurements, or a code among large counts."""
        others = self._values
        are_whole = ~(others > np.floor(others)).any(axis=1)
        if not np.array_equal(own, np.floor(own)):
            return bool(are_whole.all() and are_measured(own))
        usual = np.median(own)
        if np.mean(own == usual) > 0.9 and (set(own) != {0, 1} or np.mean(others == usual) > 0.01):
            return False  # a gene that is hardly expressed
        if are_whole.all():
            return bool(len(others) >= _MANY and own.max() <= 2 and np.nanmax(others, axis=1).min() > 10)
        return are_measured(others[others != 0]) and not are_whole.any()

    def _varies_more(self, own: Floats, is_odd: bool) -> bool:
        """A marker falls into a low and a high group. A time or an age varies within each more than any gene does."""
        others = self._values
        if len(others) < 8:
            return False
        if np.nanmax(np.abs(others)) < BEYOND_LOGS and (are_measured(others) and self._are_narrow):
            if np.median(np.abs(own)) > BEYOND_LOGS:
                return True
        elif len(others) >= _MANY and np.nanmin(others) > 5:  # low counts vary widely on a log scale
            own, others = np.arcsinh(own), np.arcsinh(others)
        else:
            return False
        widest, is_high = np.nanstd(others, axis=1).max(), own > own.mean()
        within = np.sqrt(sum(part.var() * len(part) for part in (own[is_high], own[~is_high]) if len(part)) / len(own))
        is_sure = len(others) >= _MANY and len(own) >= 20
        return bool(within > (1.1 if is_sure else 3) * widest or (is_odd and is_sure and own.std() > 2.5 * widest))

    @cached_property
    def _are_narrow(self) -> bool:
        return looks_logged(self._values) or bool(np.nanmin(self._values) > 5)  # Ct values pass for unlogged

    @cached_property
    def _values(self) -> Floats:
        values = self._block(self._lines)
        return values[varies(values.T)]

    def _own(self, line: int) -> Floats | None:
        """The line's values, or None where there are too few to compare."""
        own = self._block([line])[0]
        own = own[~np.isnan(own)]
        return own if len(own) >= 6 and len(self._values) >= 3 else None

    def _block(self, lines: list[int]) -> Floats:
        values = self._axis.block(lines, self._across)
        values[(values == self._missing) | (np.abs(values) > 1e100)] = np.nan
        return values


def are_measured(values: Floats) -> bool:
    """Whether most of the values have fractions."""
    return bool(np.sum(values > np.floor(values)) > 0.7 * np.sum(~np.isnan(values)))


def _letter_case(name: str) -> tuple[bool, bool]:
    letters = "".join(filter(str.isalpha, name.replace("orf", "")))
    return letters[:1].isupper(), letters.isupper()


def _some(lines: list[int]) -> list[int]:
    return lines[:: 1 + len(lines) // _MOST_COMPARED]
