"""Where data comes from: named datasets and readers of files."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, TypeAlias

from annlang.plugin.files import DataFile
from annlang.plugin.values import Dataset, ReadOptions
from annlang.plugin.words import Word


@dataclass(frozen=True)
class DatasetSource(Word, ABC):
    """A word that follows `data`."""

    kind = "dataset"

    @abstractmethod
    def load(self) -> Dataset: ...

    def example_files(self, panel: Sequence[str]) -> Mapping[str, str]:
        """The name and text of each file that `annlang example` writes. `panel` holds the genes of its `--panel`."""
        return {}


Row: TypeAlias = tuple[int, str | Sequence[Any]]  # its number in the file, then a line of text or a list of cells


@dataclass(frozen=True)
class Layout:
    """Where the parts of a table lie, for a format that fixes it. The first row is the header; rows are genes."""

    id_column: int  # columns count from 0
    value_columns: Sequence[int]  # the others describe the genes
    annotation_rows: int = 0  # these follow the header and describe the samples
    genes: int | None = None  # the number that the file declares


@dataclass(frozen=True, eq=False)
class Table:
    """What a reader found. annlang parses the numbers and works out whatever the reader leaves unsaid."""

    content: Any  # an iterable of `Row`, a pandas DataFrame, an AnnData or a whole Dataset
    separator: str = "\t"  # between the cells of a row that is given as a line
    rows: Literal["genes", "samples"] | None = None
    layout: Layout | None = None
    text_columns: Sequence[str] = ()  # never values, even where they hold numbers
    sample_annotations: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # column, sample id: value
    label_column: str | None = None
    by_position: bool = False  # a sheet without ids, which lists the samples in the data's order
    reordered: bool = False  # the samples have left their first order, so no sheet may be joined by position
    part: str = ""  # the worksheet or layer
    alternatives: Sequence["Table"] = ()  # the other worksheets, among which a sample sheet is looked for
    remarks: Sequence[str] = ()
    null: Sequence[str] = ()  # what the format writes for an annotation that has no value


class Reader(ABC):
    """A file format. Raise a Mistake for a file that has the format but cannot be read."""

    name: ClassVar[str]  # as in "Read counts.txt as a GCT file": with its article
    general: ClassVar[bool] = False  # a general reader is asked after all the others

    @abstractmethod
    def recognises(self, file: DataFile) -> bool:
        """Judge by `file.opening` (text) or `file.head` (bytes), not by the file's name."""

    @abstractmethod
    def read(self, file: DataFile, options: ReadOptions) -> Table:
        """Of the options, only `sheet` is the reader's concern."""
