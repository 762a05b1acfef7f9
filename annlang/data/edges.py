"""Telling a line at the edge of a table from the lines in its middle, by its name and values alone."""

import re
from functools import cached_property

import numpy as np

from annlang.data import names
from annlang.data.axes import EDGE, Axis
from annlang.plugin import Floats
from annlang.plugin.matrices import looks_logged

_MOST_COMPARED = 1000  # lines, and cells of each
_MANY = 60  # lines, among which a true gene is seldom alone of its kind
_BEYOND_LOGS = 60  # neither a logarithm nor a Ct value is as large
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
        is_word = len(name) > 1 and not re.search(r"\d", name) and not _ACCESSION.match(name)  # a letter is a cut id
        if is_word and all(map(_ACCESSION.match, self._names)):
            return True
        is_odd = len(name) > 1 and self.has_symbols and not names.is_symbol(name)
        if is_odd and (self._is_out_of_range(own) or (names.is_word(name) and not are_measured(self._values))):
            return True
        return self._has_other_numbers(own) or self._varies_more(own, is_odd)

    def is_unlike_samples(self, line: int) -> bool:
        own = self._own(line)
        if own is None or not names.are_a_series(self._names):
            return False
        return self._has_other_numbers(own) or self._is_out_of_range(own)

    def _is_out_of_range(self, own: Floats) -> bool:
        return not np.nanmin(self._values) <= np.median(own) <= np.nanmax(self._values)

    def _has_other_numbers(self, own: Floats) -> bool:
        """Fractions among counts, whole numbers among measurements, or a code among large counts."""
        others = self._values
        are_whole = ~(others > np.floor(others)).any(axis=1)
        if not np.array_equal(own, np.floor(own)):
            return bool(are_whole.all() and are_measured(own))
        if np.unique(own, return_counts=True)[1].max() > 0.9 * len(own):  # a gene that is hardly expressed
            return False
        if are_whole.all():
            return bool(len(others) >= _MANY and own.max() <= 2 and np.nanmax(others, axis=1).min() > 10)
        return are_measured(others[others != 0]) and not are_whole.any()

    def _varies_more(self, own: Floats, is_odd: bool) -> bool:
        """A marker falls into a low and a high group. A time or an age varies within each more than any gene does."""
        others = self._values
        if len(others) < 8:
            return False
        if np.nanmax(np.abs(others)) < _BEYOND_LOGS and (are_measured(others) and self._are_narrow):
            if np.median(np.abs(own)) > _BEYOND_LOGS:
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
        return values[np.fmax.reduce(values, axis=1, initial=np.nan) > np.fmin.reduce(values, axis=1, initial=np.nan)]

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


def _some(lines: list[int]) -> list[int]:
    return lines[:: 1 + len(lines) // _MOST_COMPARED]
