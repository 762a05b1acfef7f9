"""A file or an object, as the table that its reader finds."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from annlang.plugin import DataFile, Mistake, Reader, ReadOptions, Table
from annlang.reading.frames import frame_grid, is_anndata, is_frame
from annlang.reading.grid import Grid
from annlang.reading.parsing import parse

_OTHER_FORMATS = (
    ((b"%PDF",), "a PDF", "Get the table as a spreadsheet or as text."),
    ((b"BAM\1", b"CRAM"), "a file of reads", "Count them by gene first, with featureCounts for example."),
    ((b"IDAT",), "an Illumina IDAT file", "Export the probes' values from GenomeStudio, or with limma."),
    ((b"@\0\0\0\4\0\0\0", b";\1\0\0\0\1"), "an Affymetrix CEL file", "Summarise the arrays first, with RMA."),
    ((b"ARROW1", b"FEA1"), "a Feather file", "Save it as Parquet or CSV."),
    ((b"$FL2", b"<stata_dta>"), "an SPSS or Stata file", "Export it as CSV."),
    ((b"MATLAB",), "a MATLAB file", "Save the matrix as CSV, with the ids."),
)


@dataclass(frozen=True, eq=False)
class Input:
    table: Table
    name: str
    kind: str = ""  # the reader's name
    files: tuple[Path, ...] = ()

    @property
    def place(self) -> str:
        return f"{self.name} ({self.table.part})" if self.table.part else self.name

    def alternatives(self) -> list["Input"]:
        return [self, *(replace(self, table=table) for table in self.table.alternatives)]

    def grid(self, is_known: Callable[[str], bool] = lambda _: False) -> Grid:
        if is_frame(self.table.content):
            return frame_grid(self.table.content, self.place)
        return parse(self.table, self.place, is_known)


def open_input(source: Any, readers: Sequence[Reader], options: ReadOptions, role: str = "data") -> Input:
    if is_frame(source) or is_anndata(source):
        return Input(Table(source), f"the {role} {type(source).__name__}")
    if not isinstance(source, str | os.PathLike):
        message = f"The {role} cannot be read from a {type(source).__name__}."
        raise Mistake(message, "Give the path of a file, a pandas DataFrame or an AnnData.")
    file = DataFile(Path(source))
    if not file.head.strip():
        raise Mistake(f"{file.path} is empty.", "Check that it is the right file, and that it was saved.")
    for reader in sorted(readers, key=lambda reader: reader.general):
        if reader.recognises(file):
            table = reader.read(file, options)
            if options.sheet and not table.part and not is_anndata(table.content):
                raise Mistake(f"{file.path} is {reader.name}, which has no worksheets.", "Remove `sheet`.")
            table = replace(table, remarks=(*table.remarks, *file.remarks))
            return Input(table, str(file.path), reader.name, (file.path,))
    for starts, kind, hint in _OTHER_FORMATS:
        if file.head.startswith(starts):
            raise Mistake(f"{file.path} is {kind}, which annlang does not read.", hint)
    if file.head[257:262] == b"ustar":
        raise Mistake(f"{file.path} is a tar archive.", "Unpack it, and name the table.")
    raise Mistake(
        f"{file.path} is neither text nor in a format that annlang reads.",
        "Save it as an Excel workbook, or as CSV in UTF-8.",
    )
