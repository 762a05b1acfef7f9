"""A folder or a pattern, with a file for each sample or for each qPCR plate."""

import glob
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np

from annlang.plugin import Dataset, Floats, Mask, Mistake, check_size, counted, did_you_mean, listing
from annlang.reading import names
from annlang.reading.columns import folded, spelt
from annlang.reading.header import Header
from annlang.reading.measures import is_measure
from annlang.reading.names import ReadHints
from annlang.reading.non_genes import find_controls
from annlang.reading.numbers import is_number, is_word
from annlang.reading.parsing import parse
from annlang.reading.qpcr import plates_dataset
from annlang.reading.vendors import COUNTER, Vendor

MOST_FILES = 100_000
LENGTH_SCALED = "lengthScaled"  # the measure of transcripts that will be summed to genes
TRANSCRIPT_LENGTH = "transcript_length"
_MOST_DEPTH = 3
_SURELY_WITHIN_LIMITS = 100_000_000  # bytes
_PATTERN_HINT = 'Name the samples\' files with a pattern, such as "folder/*.tsv".'
_COMPRESSION = re.compile(r"\.(gz|bz2|xz|zst)$")
_NO_SAMPLE = re.compile(
    r"readme|manifest|licen[cs]e|md5|gdc_|samples\.|sample.?sheet|metadata|annotations\.txt|thumbs\.db|desktop\.ini",
    re.IGNORECASE,
)
_TOOLS_OWN_NAME = re.compile(r"(^|[/._]?)(ReadsPerGene\.out\.tab|quant(\.genes)?\.sf|abundance\.tsv)$")
# RSEM, and salmon with a gene map, write these beside the transcripts.
_OF_GENES = re.compile(r"\.genes\.(?=results|sf)")

Opener = Callable[[Path], list[Header]]  # a workbook of plates has several headers


@dataclass(frozen=True)
class _File:
    """What the top of a file shows."""

    path: Path
    kind: str
    shape: str
    vendor: Vendor | None
    names: Sequence[str]
    separator: str
    id_column: int = 0
    measures: Mapping[str, int] = field(default_factory=dict)  # their columns, the default first
    skipped: int = 0  # lines before the first gene

    @property
    def certainty(self) -> tuple[bool, ...]:
        """A tool's logs and summaries may look like plain tables, so only the files that are told most surely count."""
        return self.shape == "plate", bool(self.vendor and not self.vendor.by_hand), self.kind == "HTSeq"


def is_folder_or_pattern(path: Path) -> bool:
    return path.is_dir() or (glob.has_magic(str(path)) and not path.exists())


def folder_dataset(place: Path, opener: Opener, hints: ReadHints, others: Collection[Path] = ()) -> Dataset:
    """`others` are files that the study uses for something else."""
    files, remarks = _find_files(place, opener, others)
    if files[0].shape == "plate":
        dataset = plates_dataset([header for file in files for header in opener(file.path)], hints)
    else:
        dataset = _samples_dataset(files, opener, hints, place)
    sizes = f"{counted(len(dataset.genes), 'gene')} and {counted(len(dataset.samples), 'sample')}"
    summary = f"Read {place} as {counted(len(files), f'{files[0].kind} file')}: {sizes}."
    paths = dataset.files or tuple(file.path for file in files)
    return replace(dataset, remarks=(summary, *remarks, *dataset.remarks), files=paths)


def _find_files(place: Path, opener: Opener, others: Collection[Path]) -> tuple[list[_File], list[str]]:
    matches = [place] if place.exists() else _matches(place)
    paths = list(islice((path for match in matches for path in _files_in(match)), MOST_FILES + 1))
    if len(paths) > MOST_FILES:
        raise Mistake(f"{place} has more than {MOST_FILES:,} files, which is the limit.", _PATTERN_HINT)
    taken = {path.resolve() for path in others}
    paths = sorted(path for path in paths if path.resolve() not in taken)
    if not paths:
        raise Mistake(f"There is no file in {place}.", "Check the path: in a study it is relative to the study's file.")
    candidates = [path for path in paths if not _NO_SAMPLE.match(path.name)]
    files: list[_File] = []
    for path in candidates:
        with suppress(Mistake):
            files += filter(None, [_recognised(path, opener(path)[0])])
    if not files:
        hint = "Each file must hold one sample's ids and values. For a table of all samples, name the file itself."
        raise Mistake(f"No file in {place} holds a sample's values.", hint)
    surest = max(file.certainty for file in files)
    files = _genes_before_transcripts([file for file in files if file.certainty == surest])
    are_plates = files[0].shape == "plate"
    if not are_plates and (other := next((file for file in files if file.kind != files[0].kind), None)):
        kinds = f"{files[0].path} is of {files[0].kind}, and {other.path} of {other.kind}"
        raise Mistake(f"The files in {place} are of different kinds: {kinds}.", _PATTERN_HINT)

    # A file that is named like the samples is one of them, and must not be lost because it is damaged.
    chosen = {file.path for file in files}
    stems = [f"/{_COMPRESSION.sub('', file.path.name)}" for file in files]
    ending = own[2] if (own := _TOOLS_OWN_NAME.search(stems[0])) else _shared_ending(stems)
    ending = files[0].path.suffix if are_plates else ending
    for path in [path for path in candidates if path not in chosen]:
        if path in matches or (ending and f"/{_COMPRESSION.sub('', path.name)}".endswith(ending)):
            opener(path)  # it may have a fault of its own to tell
            if not are_plates:  # an instrument exports many other tables beside each plate's results
                message = f"{path} is no {files[0].kind} file like {files[0].path}."
                raise Mistake(message, f"If it is a sample, make it again. If not: {_PATTERN_HINT}")
    rest = [path.name for path in paths if path not in chosen]
    return files, [f"Not samples, so passed over ({len(rest):,}): {listing(sorted(set(rest)), 4)}."] if rest else []


def _matches(pattern: Path) -> list[Path]:
    """The folders that exist are taken as they are spelt, even with a bracket in the name."""
    root = next(folder for folder in pattern.parents if folder.is_dir())
    found = glob.iglob(str(pattern.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207 (skips hidden files)
    return [root / name for name in islice(found, MOST_FILES + 1)]


def _files_in(path: Path, depth: int = 0) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    elif depth < _MOST_DEPTH:
        if not os.access(path, os.R_OK | os.X_OK):
            raise Mistake(f"{path} may not be read.", "Check its permissions.")
        for entry in path.iterdir():
            if not entry.name.startswith((".", "~$")):
                yield from _files_in(entry, depth + 1)


def _recognised(path: Path, header: Header) -> _File | None:
    """None unless the file is a plate, or a table of ids and numbers."""
    vendor, headings = header.vendor, header.names
    kind = vendor.name if vendor else "text"
    file = _File(path, kind, header.shape, vendor, headings, header.source.table.separator)
    genes = [(line, cells) for (line, _), cells in header.first_rows if not COUNTER.match(cells[0])]
    if header.shape == "plate":
        return file
    if not genes or len(genes[0][1]) < 2 or header.shape == "curves":
        return None
    first, file = genes[0][1], replace(file, skipped=genes[0][0] - 1)
    if vendor and vendor.shape == "sample":
        columns = {folded(name): column for column, name in enumerate(headings)}
        return replace(file, measures={x: columns[folded(x)] for x in vendor.measures if folded(x) in columns})

    rows = [cells for _, cells in genes[:9] if len(cells) >= len(first)]
    numeric = [x for x in range(1, min(len(first), len(headings))) if any(is_number(row[x]) for row in rows)]
    if not numeric or is_word(first[numeric[-1]]):
        return None
    if not any(headings[: numeric[-1]]) and (len(numeric) == 1 or is_word(first[numeric[-1] - 1])):
        # HTSeq names no column but perhaps the count, and may write attributes before it.
        return replace(file, kind="HTSeq", measures={"count": numeric[-1]})
    if header.headless:
        return None
    amounts = [x for x in numeric if headings[x] not in names.ABOUT_GENES and not names.is_id_name(headings[x])]
    is_numbered = (headings[0] in names.NO_NAME or headings[0] in names.ROW_NUMBER) and is_number(first[0])
    id_column = 1 if is_numbered and is_word(first[1]) else 0
    return replace(file, id_column=id_column, measures={headings[x]: x for x in amounts or numeric})


def _genes_before_transcripts(files: list[_File]) -> list[_File]:
    of_genes = [file for file in files if _OF_GENES.search(file.path.name)]

    def sample_of(file: _File) -> Path:
        return file.path.with_name(re.sub(r"(\.genes|\.isoforms)?\.(results|sf)\b.*", "", file.path.name))

    complete = set(map(sample_of, of_genes))
    if of_genes and (lacking := [file.path for file in files if sample_of(file) not in complete]):
        raise Mistake(
            f"{lacking[0]} has no file of genes beside it, as other samples have ({of_genes[0].path}).",
            f'Make it, or read the transcripts of all samples with a pattern such as "folder/*/{lacking[0].name}".',
        )
    return of_genes or files


def _samples_dataset(files: list[_File], opener: Opener, hints: ReadHints, place: Path) -> Dataset:
    options = hints.options
    if options.sheet or options.rows == "samples":
        raise Mistake(f"{place} has a file for each sample, with genes in rows.", "Remove `sheet` and `rows`.")
    samples = dict(zip(sample_ids([file.path for file in files], hints.is_listed), files, strict=True))
    hints.check_ignored(list(samples), str(place))
    samples = {name: file for name, file in samples.items() if folded(name) not in hints.ignored}
    if not samples:
        raise Mistake("`ignore` leaves no sample.", "Name only those to leave out.")

    files = list(samples.values())
    first, vendor = files[0], files[0].vendor
    typed = None if folded(options.measure or "") == folded(LENGTH_SCALED) else options.measure
    is_scaled = typed is None and (hints.sums_transcripts or options.measure) and not _OF_GENES.search(first.path.name)
    tpm, length = vendor.length_scaling if is_scaled and vendor and vendor.length_scaling else ("", "")
    wanted = [None, tpm] if tpm else [typed]

    ids, about, _ = _read_whole(first, opener, wanted, hints, length)
    controls, remarks = find_controls(ids, about, hints)  # left out now, since that would later copy the matrix
    is_gene = ~np.isin(np.arange(len(ids)), list(controls))
    check_size(str(place), len(files), int(is_gene.sum()))
    matrix = np.empty((len(files), is_gene.sum()))
    for row, values in enumerate(_values_of(files, ids, is_gene, opener, wanted, hints)):
        matrix[row] = values[:, -1]
        if tpm:  # as tximport's scaledTPM: a count that does not grow with the transcript's length
            matrix[row] *= np.nansum(values[:, 0]) / (np.nansum(values[:, 1]) or 1)

    about = {first.names[first.id_column] or "id": ids, **about}
    columns = {name: tuple(compress(cells, is_gene)) for name, cells in about.items()}
    genes = columns.pop(spelt(options.id, columns, f"{first.path} has") if options.id else next(iter(columns)))
    measure = _measure(first, typed)
    scale = vendor.measures.get(measure, vendor.scale) if vendor else None
    measure = LENGTH_SCALED if tpm else measure
    if rivals := [name for name in first.measures if name != measure]:
        remarks.insert(0, f"The values are those of {measure}; `measure` chooses {listing(rivals)} instead.")
    paths, options = tuple(file.path for file in files), replace(options, measure=measure if rivals else None)
    dataset = Dataset(matrix, tuple(samples), genes, {}, columns, files=paths, read_as=options, scale=scale)
    return dataset.with_remarks(*remarks)


def _values_of(
    files: list[_File], ids: list[str], is_gene: Mask, opener: Opener, wanted: Sequence[str | None], hints: ReadHints
) -> Iterator[Floats]:
    """For each file, genes x wanted measures. `ids` are the rows of the first file, which may start with counters."""
    first, measure = files[0], _measure(files[0], wanted[0])
    start = next(row for row, name in enumerate(ids) if not COUNTER.match(name))
    as_bytes = np.array([name.encode(errors="replace") for name in ids[start:]])
    for file in files:
        if is_measure(own := _measure(file, wanted[0])) and folded(own) != folded(measure):
            raise Mistake(f"{first.path} holds `{measure}`, but {file.path} `{own}`.", "Quantify all alike.")
        values = _read_if_alike(file, as_bytes, wanted)
        if values is None:
            values = _reordered(file, first, ids, opener, wanted, hints)[start:]
        if np.isnan(values).all():
            raise Mistake(f"{file.path} has no values.", "Make it again.")
        yield values[is_gene[start:]]


def _measure(file: _File, typed: str | None) -> str:
    choices = list(file.measures)
    if typed is None and len(choices) > 1 and not (file.vendor and file.vendor.measures):
        message = f"{file.path} has several columns of numbers: {listing(choices)}."
        raise Mistake(message, "Each file must hold one sample. Name the column to read with `measure`.")
    if fitting := [name for name in choices if typed is None or folded(name) == folded(typed)]:
        return fitting[0]
    hint = f"{did_you_mean(typed or '', choices)} `measure` may be {listing(choices)}."
    raise Mistake(f"{file.path} has no measure `{typed}`.", hint.strip())


def _read_whole(
    file: _File, opener: Opener, wanted: Sequence[str | None], hints: ReadHints, length: str = ""
) -> tuple[list[str], dict[str, list[str]], Floats]:
    """The ids, the columns that name the genes, and a column of values for each measure that is wanted."""
    grid = parse(opener(file.path)[0])
    columns = np.array([file.measures[_measure(file, typed)] for typed in wanted])
    rows = np.flatnonzero([name.casefold() not in ("", "total") for name in grid.column(file.id_column)])
    grid.settle_text(rows, columns, hints.options.undetected)
    headings = ["", "gene_name", *grid.names[2:]] if file.kind == "HTSeq" else grid.names
    texts = sorted(grid.text_columns - {0, file.id_column, *columns})
    notes = {headings[x]: x for x in texts if headings[x] in names.GENE_ID or headings[x] == "gene_type"}
    notes |= {TRANSCRIPT_LENGTH: grid.find_column(length)} if length else {}
    about = {name: grid.column(column, rows) for name, column in notes.items()}
    return grid.column(file.id_column, rows), about, grid.numbers[np.ix_(rows, columns)]


def _read_if_alike(file: _File, ids: np.ndarray, wanted: Sequence[str | None]) -> Floats | None:
    """The values, several times sooner, if the file has just these ids (as bytes) and plain numbers."""
    from xopen import xopen

    columns = [file.id_column, *(file.measures[_measure(file, typed)] for typed in wanted)]
    kinds = np.dtype([("id", f"S{ids.itemsize + 1}"), ("values", float, (len(wanted),))])
    with suppress(Exception):  # each decompressor has errors of its own, and reading it whole will tell the cause
        source: Path | list[str] = file.path.absolute()
        if _COMPRESSION.search(file.path.name) or file.path.stat().st_size > _SURELY_WITHIN_LIMITS:
            with xopen(file.path, "rb", threads=0) as stream:
                source = stream.read(_SURELY_WITHIN_LIMITS).decode("latin-1").split("\n")
        layout: dict[str, Any] = {"delimiter": file.separator, "skiprows": file.skipped, "usecols": columns}
        table = np.loadtxt(source, kinds, None, ndmin=1, quotechar='"', encoding="latin-1", **layout)  # as bytes
        if np.array_equal(table["id"], ids) and np.isfinite(table["values"]).all():
            return table["values"]
    return None


def _reordered(
    file: _File, first: _File, ids: list[str], opener: Opener, wanted: Sequence[str | None], hints: ReadHints
) -> Floats:
    """The values in the order of the first file. Only the counters, which are not used, may differ."""
    own, _, values = _read_whole(file, opener, wanted, hints)
    if own == ids:
        return values
    expected, present = (Counter(name for name in genes if not COUNTER.match(name)) for genes in (ids, own))
    if expected != present:
        lacking, added = (listing(list(genes), 3) or "none" for genes in (expected - present, present - expected))
        raise Mistake(
            f"The genes of {file.path} differ from those of {first.path}. It lacks {lacking}, and adds {added}.",
            "Quantify all samples against one annotation, and check that no file is cut short. "
            "A pattern in place of the folder leaves other files out.",
        )
    if len(expected) < expected.total():
        message = f"{file.path} repeats gene ids, and lists them in another order than {first.path}."
        raise Mistake(message, "Give all files the same order.")
    rows = {name: row for row, name in enumerate(own)}
    return values[[rows.get(name, 0) for name in ids]]


def sample_ids(paths: Sequence[Path], is_listed: Callable[[str], bool]) -> tuple[str, ...]:
    """The part of each path that differs from the others; or a longer or shorter part, if the sheet has that."""
    whole = [_COMPRESSION.sub("", path.absolute().as_posix()) for path in paths]
    if len(set(whole)) < len(whole):
        twice = next(path for path, name in zip(paths, whole, strict=True) if whole.count(name) > 1)
        raise Mistake(f"{twice} is there both packed and unpacked.", "Keep one of the two.")
    bare = [_TOOLS_OWN_NAME.sub("", name) for name in whole]
    bare = bare if len(set(bare)) == len(bare) else whole
    ending = _shared_ending(bare) if len(bare) > 1 else ""
    if len(bare) == 1 and bare == whole:
        ending = "".join(Path(whole[0]).suffixes)
    start = _shared_start(bare).rfind("/") + 1
    stems = [name[start:].removesuffix(ending) for name in bare]
    folders = [list(part) for part in zip(*(stem.split("/") for stem in stems), strict=False)]
    # The first words that all share go too, unless a mere number would be left.
    lead = len(re.sub(r"[^._]*$", "", _shared_start(stems))) if len(stems) > 1 else 0
    short = [stem[lead:] for stem in stems]
    spellings = [short] if all(name[:1].isalpha() and "/" not in name for name in short) else []
    spellings += [*folders, stems, short, [path.name for path in paths], [Path(name).stem for name in whole]]
    spellings += [[path.name.partition(".")[0] for path in paths]]
    distinct = [ids for ids in spellings if len(set(ids) - {""}) == len(paths)] or [bare]
    return tuple(max(distinct, key=lambda ids: sum(map(is_listed, ids))))


def _shared_ending(texts: Sequence[str]) -> str:
    """The last words that all have, from the dot, underscore or slash before them."""
    return re.sub(r"^[^._/]*", "", _shared_start([text[::-1] for text in texts])[::-1])


def _shared_start(texts: Sequence[str]) -> str:
    return os.path.commonprefix(texts)  # noqa: RUF071 (letter by letter is meant)
