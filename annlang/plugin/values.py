"""The values that pass between the engine and plugins."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from annlang.plugin.words import option

Floats: TypeAlias = NDArray[np.floating]
Indices: TypeAlias = NDArray[np.integer]
Mask: TypeAlias = NDArray[np.bool_]
Scale: TypeAlias = Literal["counts", "linear", "log", "ratio", "ct"]  # `ratio` is a log ratio


@dataclass(frozen=True)
class ReadOptions:
    """How to read a data file: what the user said, or the whole layout that was found."""

    sheet: str | None = option(None, help="The worksheet of a workbook.")
    rows: Literal["genes", "samples"] | None = option(None, help="What the rows of the table are.")
    id: str | None = option(None, help="The column that holds the gene ids.")
    ignore: tuple[str, ...] = option((), help="Columns to set aside.")
    measure: str | None = option(None, help="Which quantity to read, where a sample has several.")
    missing: float | None = option(None, help="A number that means no value, such as 0 or -999.")
    undetected: float | None = option(None, help="The number that `Undetermined` or `<LOD` stands for.")
    values: Scale | None = option(None, help="What the numbers are; `ratio` is a log ratio.")
    trust: tuple[str, ...] = option((), help="Genes to keep, although they look like an outcome or a control.")


@dataclass(frozen=True, eq=False)
class Dataset:
    """Expression values with their names. Ids are unique; annotations are text, with "" for a blank."""

    matrix: Floats  # samples x genes; NaN is missing, and nothing is infinite
    samples: tuple[str, ...]
    genes: tuple[str, ...]
    sample_annotations: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    gene_annotations: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    label_column: str | None = None  # the annotation to learn where the study names none
    classes: tuple[str, ...] = ()  # the classes of that column to learn where the study names none
    remarks: tuple[str, ...] = ()  # what was read and what was set aside; every run prints them
    repeated_genes: frozenset[str] = frozenset()  # genes that share an id in the file, and differ only by their order
    files: tuple[Path, ...] = ()  # their checksums go into the results
    related_samples: tuple[tuple[str, ...], ...] = ()  # with one id or row of the sheet, or one patient in two cohorts
    read_as: ReadOptions | None = None  # the layout of its file, as the options that read it so again
    scale: Scale | None = None  # None where it is in doubt, or where the cohorts differ in it
    cohort_scales: Mapping[str, Scale | None] = field(default_factory=dict)  # by name, in a study with cohorts

    def with_remarks(self, *remarks: str) -> "Dataset":
        return replace(self, remarks=(*self.remarks, *remarks))


@dataclass(frozen=True, eq=False)
class Fitted:
    """What a word has learnt: a frozen dataclass of arrays, JSON values, tuples and other Fitted values.

    It is saved field by field, with no pickle, and restored by class name from the word's own package. So define
    it in a module that the plugin imports on loading, and keep the names of the class and its fields stable.
    """
