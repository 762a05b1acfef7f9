"""The statements that say which files to read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from annlang.plugin import ReadOptions, Word, option

Unit = Literal["days", "weeks", "months", "years"]


@dataclass(frozen=True)
class Setting(Word):
    """A statement that may stand anywhere, and is no part of the recipe."""

    kind = "setting"


@dataclass(frozen=True)
class ReadData(ReadOptions, Setting):
    """Read the expression values from a file, or load a named dataset, as in `data khan`.

    A path is relative to the study file. The format is told from the contents. A folder, or a pattern such as
    `"quants/*/quant.sf"`, has one sample in each file.
    """

    word = "data"
    file: Path = option(positional=True, help="The data file, folder or pattern.")


@dataclass(frozen=True)
class Labels(Setting):
    """Say where the classes come from.

    A sample sheet is joined to the data by sample id. Without one, the column is an annotation in the data itself.
    A sample with a blank or NA label is unlabelled: it is scored, and never trained on.
    """

    word = "labels"
    file: Path | None = option(None, positional=True, help="The sample sheet.")
    column: str | None = option(None, help="The column that holds the classes.")
    id: str | None = option(None, help="The sheet's column of sample ids.")
    positive: str | None = option(None, help="Of two classes, the one to detect.")
    missing: tuple[str, ...] = option((), help="Codes that mean no value, in any column of the sheet.")


@dataclass(frozen=True)
class ReadCohort(ReadOptions, Setting):
    """Read one of several cohorts, in place of `data`.

    Each has its own file options and, if need be, its own `labels` and `annotate`. The samples get the column `cohort`,
    and the genes are those that all cohorts share.
    """

    word = "cohort"
    name: str = option(positional=True, help="What the results call it.")
    file: Path = option(positional=True, help="The data file.")
    labels: Path | None = option(None, help="This cohort's own sample sheet.")
    annotate: Path | None = option(None, help="This cohort's own table about genes.")
    unit: Unit | None = option(None, help="The unit of this cohort's follow-up, which is converted to the study's.")


@dataclass(frozen=True)
class Annotate(Setting):
    """Join a table about genes to the data by id: a GEO platform, HGNC, gene_info, a GTF, tx2gene or any table."""

    word = "annotate"
    file: Path = option(positional=True, help="The table.")


@dataclass(frozen=True)
class Match(Setting):
    """Name the genes by one of their annotations.

    Rows without a name are dropped. Rows that share one are summed if they are counts or transcripts, else averaged
    on the unlogged scale.
    """

    word = "match"
    column: str = option(positional=True, help="The annotation, such as `symbol`.")


DATA_WORDS: tuple[type[Word], ...] = (ReadData, ReadCohort, Annotate, Match, Labels)
