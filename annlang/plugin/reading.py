"""Where data comes from: named datasets and readers of files."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

from annlang.plugin.values import Dataset
from annlang.plugin.words import Word, option


@dataclass(frozen=True)
class DatasetSource(Word, ABC):
    """A word that follows `data`."""

    kind = "dataset"

    @abstractmethod
    def load(self) -> Dataset: ...


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about a data file."""

    sheet: str | None = option(None, help="The worksheet of a workbook.")
    rows: Literal["genes", "samples"] | None = option(None, help="What the rows of the table are.")
    id: str | None = option(None, help="The column that holds the gene ids.")
    ignore: tuple[str, ...] = option((), help="Columns to set aside.")


class Reader(ABC):
    """A file format."""
