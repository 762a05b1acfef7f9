"""Spreadsheets: xlsx, xls, xlsb and ods."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

from annlang.plugin import DataFile, Mistake, Reader, ReadOptions, Row, Table, did_you_mean, listing

# A worksheet takes several times the memory of a text table, because it is read whole.
MOST_CELLS = 50_000_000
MOST_UNPACKED_BYTES = 2_000_000_000

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_AS_TEXT = "Save the worksheet as CSV."


class Workbook(Reader):
    name = "a workbook"

    def recognises(self, file: DataFile) -> bool:
        return file.head.startswith((_ZIP, _OLD_EXCEL))

    def read(self, file: DataFile, options: ReadOptions) -> Table:
        sheets = _worksheets(file)
        if not sheets:
            raise Mistake(f"{file.path} has no cells with anything in them.", "Check that it is the right file.")
        if options.sheet is None:
            # The first that is about as large as any: a cover page comes before the data, and copies after it.
            largest = max(sheet.height * sheet.width for sheet in sheets.values())
            chosen = next(name for name, sheet in sheets.items() if sheet.height * sheet.width >= largest / 2)
        else:
            chosen = next((name for name in sheets if name.strip().casefold() == options.sheet.strip().casefold()), "")
        if not chosen:
            hint = f"{did_you_mean(options.sheet or '', sheets)} Those with cells are {listing(list(sheets))}."
            raise Mistake(f"{file.path} has no worksheet `{options.sheet}`.", hint.strip())
        tables = {name: Table(_rows(sheet), part=f"worksheet {name}") for name, sheet in sheets.items()}
        others = [name for name in sheets if name != chosen]
        remarks = [f"Other worksheets, which `sheet` chooses: {listing(others)}."] if others else []
        return replace(tables[chosen], alternatives=[tables[name] for name in others], remarks=remarks)


def _worksheets(file: DataFile) -> dict[str, Any]:
    from zipfile import BadZipFile
    from zlib import error as ZlibError

    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    stream = file.binary()
    try:
        if file.head.startswith(_ZIP):
            _check_archive(file, stream)
        stream.seek(0)
        book = CalamineWorkbook.from_filelike(stream)
        names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except (CalamineError, BadZipFile, ZlibError, EOFError, RuntimeError, ValueError) as error:
        message = f"{file.path} cannot be opened as a workbook: it is damaged, cut short or locked with a password."
        raise Mistake(message, "Open it in a spreadsheet and save it again.") from error
    return {name: sheet for name, sheet in sheets.items() if sheet.height}


def _check_archive(file: DataFile, stream: IO[bytes]) -> None:
    from zipfile import ZipFile

    with ZipFile(stream) as archive:
        names = archive.namelist()
        if not any(name == "content.xml" or name.startswith("xl/") for name in names):
            raise Mistake(f"{file.path} is a zip archive of {listing(names, 4)}.", "Unpack it, and name the table.")
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
            message = f"{file.path} unpacks to more than {MOST_UNPACKED_BYTES:,} bytes, the limit for a workbook."
            raise Mistake(message, _AS_TEXT)
        for name in names:
            with archive.open(name) as member:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', member.read(4096))
            columns = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1])) if corner else 0
            if corner and columns * int(corner[2]) > MOST_CELLS:
                raise Mistake(f"{file.path} has a worksheet of more than {MOST_CELLS:,} cells, the limit.", _AS_TEXT)


def _rows(sheet: Any) -> Iterator[Row]:
    yield from enumerate(sheet.to_python(skip_empty_area=False, preserve_errors=True), 1)
