"""What is known about a table from outside it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from annlang.plugin import ReadOptions
from annlang.reading.columns import folded
from annlang.reading.sample_ids import loose

_MOST_COMPARED = 2000


@dataclass(frozen=True)
class Clues:
    options: ReadOptions
    label: str = ""  # the column of classes that the study names
    named: Collection[str] = ()  # the other columns that it names
    sheet_columns: Sequence[Collection[str]] = ()  # those of each sheet
    sheet_ids: Sequence[Sequence[str]] = ()  # each column of the sheet that could hold sample ids
    genes: frozenset[str] = frozenset()  # those of a saved model
    sample_id: str | None = None  # the column that holds the sample ids
    is_frame: bool = False

    def is_ignored(self, name: str) -> bool:
        return folded(name) in self.ignored

    def is_listed(self, sample: str) -> bool:
        return any(loose(sample) in column for column in self._sheet_keys)

    def is_known(self, name: str) -> bool:
        return name in self.genes or self.is_listed(name)

    def likeness_to_samples(self, ids: Sequence[str]) -> float:
        """The share of the ids that one column of the sheet has."""
        some = [loose(name) for name in ids[:: 1 + len(ids) // _MOST_COMPARED]] if self.sheet_ids else []
        return max((len(column.intersection(some)) / len(some) for column in self._sheet_keys if some), default=0)

    def likeness_to_genes(self, ids: Sequence[str]) -> float:
        """The share of the model's genes that are among the ids."""
        return len(self._gene_keys.intersection(map(str.casefold, ids))) / len(self.genes) if self.genes else 0

    @cached_property
    def in_sheets(self) -> frozenset[str]:
        return frozenset(folded(name) for columns in self.sheet_columns for name in columns)

    @cached_property
    def annotations(self) -> frozenset[str]:
        """The columns that the study names and the table itself must have, folded."""
        return frozenset(map(folded, filter(None, (self.label, *self.named)))) - self.in_sheets

    @cached_property
    def ignored(self) -> frozenset[str]:
        return frozenset(map(folded, self.options.ignore))

    @cached_property
    def _sheet_keys(self) -> list[set[str]]:
        return [set(map(loose, filter(None, column))) for column in self.sheet_ids]

    @cached_property
    def _gene_keys(self) -> set[str]:
        return set(map(str.casefold, self.genes))
