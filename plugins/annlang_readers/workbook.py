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
_FORMULA = re.compile(rb"<f[ >/]")
_NOT_COMPUTED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>')
_AS_TEXT = "Save the worksheet as CSV."


class Workbook(Reader):
    name = "a workbook"

    def recognises(self, file: DataFile) -> bool:
        return file.head.startswith((_ZIP, _OLD_EXCEL))

    def read(self, file: DataFile, options: ReadOptions) -> Table:
        stream = file.binary()
        sheets = _worksheets(file, stream, options.sheet)
        if not sheets:
            raise Mistake(f"{file.path} has no cells with anything in them.", "Check that it is the right file.")
        if options.sheet is None:
            # The first that is about as large as any: a cover page comes before the data, and copies after it.
            largest = max(sheet.height * sheet.width for sheet in sheets.values())
            chosen = next(name for name, sheet in sheets.items() if sheet.height * sheet.width >= largest / 2)
        else:
            chosen = next((name for name in sheets if _is_called(name, options.sheet)), "")
        if not chosen:
            hint = f"{did_you_mean(options.sheet or '', sheets)} Those with cells are {listing(list(sheets))}."
            raise Mistake(f"{file.path} has no worksheet `{options.sheet}`.", hint.strip())
        tables = {name: Table(_rows(file, stream, sheet), part=f"worksheet {name}") for name, sheet in sheets.items()}
        others = [name for name in sheets if name != chosen]
        remarks = [f"Other worksheets, which `sheet` chooses: {listing(others)}."] if others else []
        return replace(tables[chosen], alternatives=[tables[name] for name in others], remarks=remarks)


def _worksheets(file: DataFile, stream: IO[bytes], named: str | None) -> dict[str, Any]:
    """Those with cells. A hidden one counts only if it is named."""
    from zipfile import BadZipFile
    from zlib import error as ZlibError

    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        if file.head.startswith(_ZIP):
            _check_archive(file, stream)
        stream.seek(0)
        book = CalamineWorkbook.from_filelike(stream)
        names = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
            and (sheet.visible == SheetVisibleEnum.Visible or _is_called(sheet.name, named))
        ]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=True) for name in names}
    except (CalamineError, BadZipFile, ZlibError, EOFError, RuntimeError, ValueError) as error:
        message = f"{file.path} cannot be opened as a workbook: it is damaged, cut short or locked with a password."
        raise Mistake(message, "Open it in a spreadsheet and save it again.") from error
    return {name: sheet for name, sheet in sheets.items() if sheet.height}


def _is_called(name: str, typed: str | None) -> bool:
    return typed is not None and name.strip().casefold() == typed.strip().casefold()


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


def _rows(file: DataFile, stream: IO[bytes], sheet: Any) -> Iterator[Row]:
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    if file.head.startswith(_ZIP) and (any("" in row for row in rows) or len(rows) * sheet.width < 100_000):
        _refuse_bare_formulas(file, stream, sheet.name)
    # A merged cell holds for all that it covers, unless it is a title, which runs across from the first column.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if top < len(rows) and left < len(rows[top]) and (left > sheet.start[1] or left == right):
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])
    yield from enumerate(rows, 1)


def _refuse_bare_formulas(file: DataFile, stream: IO[bytes], name: str) -> None:
    """A program may write a formula without its result, and the cell would pass for an empty one."""
    from xml.etree.ElementTree import fromstring
    from zipfile import ZipFile

    with ZipFile(stream) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        entries = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        links = {link for entry in entries if entry.get("name") == name for link in entry.attrib.values()}
        targets = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        paths = tuple(target.get("Target", "").lstrip("/") for target in targets if target.get("Id") in links)
        for path in (path for path in archive.namelist() if path.endswith(paths)):
            with archive.open(path) as member:
                block = b""
                while more := member.read(1 << 22):
                    block = block[-10_000:] + more
                    if _FORMULA.search(block) and (cell := _NOT_COMPUTED.search(block)):
                        raise Mistake(
                            f"{file.path} (worksheet {name}), cell {cell[1].decode()}: "
                            "the formula has no stored result.",
                            "Open the workbook in a spreadsheet and save it again, which computes it.",
                        )
