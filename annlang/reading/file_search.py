"""The files that a folder or a pattern means, and the sample that each stands for."""

import glob
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from annlang.plugin import Mistake, listing
from annlang.reading.sample_files import ANY_TABLE, HTSEQ, SampleFile, recognise

MOST_FILES = 100_000
_MOST_DEPTH = 3
_PATTERN_HINT = 'Name the samples\' files with a pattern, such as "folder/*.tsv".'
_COMPRESSION = re.compile(r"\.(gz|bz2|xz|zst)$")
_NO_SAMPLE = re.compile(
    r"(readme|manifest|licen[cs]e|md5|gdc_|samples\.|sample.?sheet|metadata|"
    r"annotations\.txt|thumbs\.db|desktop\.ini)",
    re.IGNORECASE,
)
_TOOLS_OWN_NAME = re.compile(r"(^|[/._]?)(ReadsPerGene\.out\.tab|quant(\.genes)?\.sf|abundance\.tsv)$")


def is_folder_or_pattern(path: Path) -> bool:
    return path.is_dir() or (glob.has_magic(str(path)) and not path.exists())


def find_samples(place: Path, others: Collection[Path]) -> tuple[list[SampleFile], list[str]]:
    """The samples' files, and remarks. `others` are files that the study uses for something else."""
    matches = [place] if place.exists() else _matches(place)
    paths = list(islice((path for match in matches for path in _files(match)), MOST_FILES + 1))
    if len(paths) > MOST_FILES:
        raise Mistake(f"{place} has more than {MOST_FILES:,} files, which is the limit.", _PATTERN_HINT)
    taken = {path.resolve() for path in others}
    paths = sorted(path for path in paths if path.resolve() not in taken)
    if not paths:
        raise Mistake(f"There is no file in {place}.", "Check the path: in a study it is relative to the study's file.")
    found = {path: _recognised(path) for path in paths if not _NO_SAMPLE.match(path.name)}
    samples = _of_one_tool(place, [sample for sample in found.values() if sample])
    chosen = {sample.path for sample in samples}
    rest = [path for path in paths if path not in chosen]
    # A file that is named like the samples is one of them, and must not be lost because it is damaged.
    stems = [f"/{_COMPRESSION.sub('', path.name)}" for path in sorted(chosen)]
    ending = own[2] if (own := _TOOLS_OWN_NAME.search(stems[0])) else _shared_ending(stems)
    for path in rest:
        if path in found and (path in matches or (ending and f"/{_COMPRESSION.sub('', path.name)}".endswith(ending))):
            recognise(path)  # it may have a fault of its own to tell
            problem = f"is no {samples[0].tool.name} file like {samples[0].path}" if path.stat().st_size else "is empty"
            raise Mistake(f"{path} {problem}.", f"If it is a sample, make it again. If not: {_PATTERN_HINT}")
    names = sorted({path.name for path in rest})
    return samples, [f"Not samples, so passed over ({len(rest):,}): {listing(names, 4)}."] if rest else []


def _matches(pattern: Path) -> list[Path]:
    """The folders that exist are taken as they are spelt, even with a bracket in the name."""
    root = next(folder for folder in pattern.parents if folder.is_dir())
    names = glob.iglob(str(pattern.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207 (skips hidden files)
    return [root / name for name in islice(names, MOST_FILES + 1)]


def _files(path: Path, depth: int = 0) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    elif depth < _MOST_DEPTH:
        if not os.access(path, os.R_OK | os.X_OK):
            raise Mistake(f"{path} may not be read.", "Check its permissions.")
        for entry in path.iterdir():
            if not entry.name.startswith((".", "~$")):
                yield from _files(entry, depth + 1)


def _recognised(path: Path) -> SampleFile | None:
    with suppress(Mistake):
        return recognise(path)
    return None


def _of_one_tool(place: Path, files: list[SampleFile]) -> list[SampleFile]:
    """A tool's logs may look like plain tables, so the files that are told most surely win."""
    if not files:
        hint = "Each file must hold one sample's ids and values. For a table of all samples, name the file itself."
        raise Mistake(f"No file in {place} holds a sample's values.", hint)
    doubt = {ANY_TABLE: 2, HTSEQ.name: 1}
    least = min(doubt.get(file.tool.name, 0) for file in files)
    files = [file for file in files if doubt.get(file.tool.name, 0) == least]
    # RSEM, and salmon with a gene map, write the genes beside the transcripts.
    files = [file for file in files if re.search(r"\.genes\.(results|sf)", file.path.name)] or files
    for file in files:
        if file.tool.name != files[0].tool.name:
            kinds = f"{files[0].path} is of {files[0].tool.name}, and {file.path} of {file.tool.name}"
            raise Mistake(f"The files in {place} are of different kinds: {kinds}.", _PATTERN_HINT)
    return files


def sample_ids(paths: Sequence[Path], in_sheet: Collection[str] = ()) -> tuple[str, ...]:
    """The part of each path that differs from the others; or a longer or shorter part, if the sheet has that."""
    whole = [_COMPRESSION.sub("", path.absolute().as_posix()) for path in paths]
    if len(set(whole)) < len(whole):
        twice = next(path for path, name in zip(paths, whole, strict=True) if whole.count(name) > 1)
        raise Mistake(f"{twice} is there both packed and unpacked.", "Keep one of the two.")
    names = [_TOOLS_OWN_NAME.sub("", name) for name in whole]
    names = names if len(set(names)) == len(names) else whole
    ending = _shared_ending(names) if len(names) > 1 else "".join(Path(whole[0]).suffixes) * (names == whole)
    start = _shared_start(names).rfind("/") + 1
    stems = [name[start:].removesuffix(ending) for name in names]
    parts = [list(part) for part in zip(*(stem.split("/") for stem in stems), strict=False)]
    # The first words that all share go too, unless a mere number would be left.
    lead = len(re.sub(r"[^._]*$", "", _shared_start(stems))) if len(stems) > 1 else 0
    short = [stem[lead:] for stem in stems]
    spellings = [*([short] if all(name[:1].isalpha() and "/" not in name for name in short) else []), *parts, stems]
    spellings += [short, [path.name for path in paths], [Path(name).stem for name in whole]]
    spellings += [[path.name.partition(".")[0] for path in paths]]
    distinct = [ids for ids in spellings if len(set(ids) - {""}) == len(paths)] or [names]
    return tuple(max(distinct, key=lambda ids: sum(name.casefold() in in_sheet for name in ids)))


def _shared_ending(names: Sequence[str]) -> str:
    """The last words that all names have, from the dot, underscore or slash before them."""
    shared = _shared_start([name[::-1] for name in names])[::-1]
    return re.sub(r"^[^._/]*", "", shared)


def _shared_start(names: Sequence[str]) -> str:
    return os.path.commonprefix(names)  # noqa: RUF071 (letter by letter is meant)
