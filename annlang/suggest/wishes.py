"""What the user told `annlang new`."""

from dataclasses import dataclass, field
from pathlib import Path

from annlang.plugin import ReadOptions


@dataclass(frozen=True)
class Origin:
    """Where some data came from, for the study to read it again."""

    data: Path | str  # a file, a folder or a pattern; or a dataset's name
    options: ReadOptions = field(default_factory=ReadOptions)
    # One of several cohorts has a name, and may have files of its own.
    cohort: str | None = None
    labels: Path | None = None
    annotate: Path | None = None


@dataclass(frozen=True)
class Wishes:
    labels: Path | None = None
    labels_id: str | None = None
    annotate: Path | None = None
    match: str | None = None
    column: str | None = None
    survival: tuple[str, str] | None = None
    happened: str | None = None
    number: str | None = None
    covariates: tuple[str, ...] = ()
    genes: int | None = None
    assay: bool = False
    transfer: bool = False

    @property
    def named_columns(self) -> list[str]:
        return [*(self.survival or ()), *filter(None, [self.number]), *self.covariates]
