"""The Gene Expression Omnibus: series matrices and curated datasets (GDS)."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain

from annlang.plugin import DataFile, Layout, Mistake, Reader, ReadOptions, Row, Table

_BRACKETED = r"\([^()]*\)|\[[^\[\]]*\]"  # a colon or a semicolon in brackets belongs to the key
_PAIR = re.compile(rf"((?:(?>{_BRACKETED}|[^:])){{1,300}}):(?!//)\s*(.*)")
_PART = re.compile(rf"(?:{_BRACKETED}|[^;])+")
_NULL = ("null", "NULL")
_FIELD = re.compile(r'"?!(?:series|sample)_\w+"?(?:([,;])|\s)', re.IGNORECASE)  # a spreadsheet may have saved it as CSV
_ALWAYS_KEPT = ("title", "source_name")
_ADMINISTRATIVE = ("geo_accession", "contact", "data_row_count", "status", "last_update", "supplementary")


class SeriesMatrix(Reader):
    name = "a GEO series matrix"

    def recognises(self, file: DataFile) -> bool:
        return bool(_FIELD.match(file.opening))

    def read(self, file: DataFile, options: ReadOptions) -> Table:
        lines, first = file.lines(), _FIELD.match(file.opening)
        separator = (first and first[1]) or "\t"
        fields: list[tuple[str, list[str]]] = []
        for _, line in lines:
            if line.lstrip('"').lower().startswith("!series_matrix_table_begin"):
                break
            if line.lstrip('"').lower().startswith("!sample_"):
                name, *cells = _cells(line, separator)
                fields.append((name[len("!sample_") :].removesuffix("_ch1"), cells))
        accessions = next((cells for name, cells in fields if name == "geo_accession"), [])
        samples = [accession for accession in accessions if accession]
        header, rows = _table(file, lines, "!series_matrix_table_end", separator)
        layout = Layout(0, range(1, len(header)))
        return Table(
            rows, separator, layout=layout, sample_annotations=_annotations(fields, samples or header[1:]), null=_NULL
        )


def _annotations(fields: list[tuple[str, list[str]]], samples: list[str]) -> dict[str, dict[str, str]]:
    characteristics: dict[str, dict[str, str]] = defaultdict(dict)
    others: dict[str, dict[str, str]] = {}
    spellings: dict[str, str] = {}
    seen: Counter[str] = Counter()
    for field, cells in fields:
        seen[field] += 1
        name = field if seen[field] == 1 else f"{field}_{seen[field]}"
        if field.startswith("characteristics"):
            # Each cell names its own key: samples need not list their characteristics in the same order.
            for sample, cell in zip(samples, cells, strict=False):
                for key, value in _pairs(cell, name, field.removeprefix("characteristics")):
                    column = characteristics[spellings.setdefault(key.casefold(), key)]
                    column[sample] = value if column.get(sample, value) == value else f"{column[sample]}; {value}"
        elif field in _ALWAYS_KEPT or (len(set(cells)) > 1 and not field.startswith(_ADMINISTRATIVE)):
            others[name] = dict(zip(samples, cells, strict=False))
    return characteristics | {name: column for name, column in others.items() if name not in characteristics}


def _pairs(cell: str, name: str, channel: str) -> list[tuple[str, str]]:
    """The keys and values of "key: value", or of several parted by semicolons. A cell without a key takes `name`."""
    for parts in (_PART.findall(cell.rstrip("; ")), [cell]):
        pairs = [pair for part in parts if (pair := _PAIR.fullmatch(part))]
        if pairs and len(pairs) == len(parts):
            return [(pair[1].strip() + channel, pair[2]) for pair in pairs]
    return [(name, cell)] if cell else []


class Gds(Reader):
    name = "a GEO dataset"

    def recognises(self, file: DataFile) -> bool:
        return bool(re.match(r"\^(database|dataset|series|platform|sample|annotation)\b", file.opening, re.IGNORECASE))

    def read(self, file: DataFile, options: ReadOptions) -> Table:
        if not re.search(r"^\^dataset", file.opening, re.IGNORECASE | re.MULTILINE):
            raise Mistake(
                f"{file.path} is a GEO SOFT file, but not of a dataset (GDS), so it has no table of all samples.",
                "Download the series matrix file from the same GEO page.",
            )
        lines = file.lines()
        subsets: list[dict[str, str]] = [{}]
        for _, line in lines:
            key, _, value = (part.strip() for part in line.partition("="))
            if key.lower() == "!dataset_table_begin":
                break
            if key.startswith("^"):
                subsets.append({})
            subsets[-1][key.lower()] = value
        annotations: dict[str, dict[str, str]] = defaultdict(dict)
        for subset in subsets:
            for sample in re.findall(r"[^,\s]+", subset.get("!subset_sample_id", "")):
                annotations[subset.get("!subset_type", "subset")][sample] = subset.get("!subset_description", "")
        header, rows = _table(file, lines, "!dataset_table_end")
        layout = Layout(0, [place for place, name in enumerate(header) if name.startswith("GSM")])
        return Table(rows, layout=layout, sample_annotations=annotations, null=_NULL)


def _table(
    file: DataFile, lines: Iterator[tuple[int, str]], end: str, separator: str = "\t"
) -> tuple[list[str], Iterator[Row]]:
    """The names in the header, and the rows from the header to the line that ends the table."""

    def rows() -> Iterator[tuple[int, str]]:
        for number, line in lines:
            if line[: len(end) + 1].lstrip('"').lower().startswith(end):
                return
            if line and not line.startswith("#"):
                yield number, line
        raise Mistake(f"{file.path} is cut short: it has no line `{end}`.", "Download it again.")

    body = rows()
    first = next(body, (0, ""))
    return _cells(first[1].rstrip(f"{separator} "), separator), chain([first], body)


def _cells(line: str, separator: str) -> list[str]:
    """GEO itself puts no tab in a cell, but does write unpaired quotes, and cells too long for the module csv."""
    cells = line.split("\t") if separator == "\t" else next(csv.reader([line], delimiter=separator))
    return [cell.strip('" ') for cell in cells]
