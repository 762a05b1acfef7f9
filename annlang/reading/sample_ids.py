"""Ids: keeping repeated ones apart, and telling when two spellings name one sample."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from typing import TypeVar

from annlang.reading.columns import folded, tidied

_Member = TypeVar("_Member")

_FOLDERS_AND_ENDINGS = re.compile(
    r"^.*[/\\](?=.*\.[a-z])|(?<=[^/\\])[._]?(aligned|readspergene)\.(\w+\.)?out\b.*"  # as STAR names its files
    r"|(\.(bam|sam|cel|fastq|fq|raw|mzml|wiff|rcc|txt|counts?|gz)|[._]sorted)+$"
)
_BARCODE = re.compile(r"TCGA[-._]\w\w[-._]\w{4}(?:[-._](\d\d)[A-Z]?(?:[-._]\w+)*)?", re.IGNORECASE | re.ASCII)
_BARCODE_LENGTHS = (28, 20, 19, 16, 15, 12)  # aliquot, analyte, portion, vial, sample and patient


def made_unique(ids: Sequence[str]) -> tuple[str, ...]:
    """The first of a name keeps it, and later ones get _2, _3 and so on. A blank is "unnamed"."""
    names = [name or "unnamed" for name in ids]
    taken, copies = set(names), Counter[str]()
    if len(taken) == len(names):
        return tuple(names)
    for place, name in enumerate(names):
        copies[name] += 1
        if copies[name] > 1:
            while f"{name}_{copies[name]}" in taken:
                copies[name] += 1
            names[place] = f"{name}_{copies[name]}"
            taken.add(names[place])
    return tuple(names)


def repeated(ids: Sequence[str]) -> list[str]:
    return [name for name, count in Counter(ids).items() if name and count > 1] if len(set(ids)) < len(ids) else []


def sharing(members: Iterable[_Member], keys: Iterable[Hashable]) -> tuple[tuple[_Member, ...], ...]:
    """The groups of members that have one key, other than None."""
    groups = defaultdict(list)
    for member, key in zip(members, keys, strict=True):
        groups[key].append(member)
    return tuple(tuple(group) for key, group in groups.items() if key is not None and len(group) > 1)


def bare(name: str) -> str:
    """An id without the folders and endings of a file name."""
    start, end = 0, len(name)
    for part in _FOLDERS_AND_ENDINGS.finditer(name.lower()):
        start, end = (part.end(), end) if part.start() == 0 else (start, part.start())
    return name[start:end] or name


@lru_cache(maxsize=1 << 17)
def loose(name: str) -> str:
    """An id without what R and spreadsheets change: letter case, punctuation, an X before a digit, leading zeros."""
    key = re.sub(r"[-._ :/()]+", ".", folded(bare(tidied(name) or name))).strip(".")
    return re.sub(r"^x(?=\d)", "", key) if not re.fullmatch(r"x?\d+", key) else key.lstrip("x").lstrip("0") or "0"


def matches(samples: Sequence[str], cells: Sequence[str]) -> dict[str, list[int]]:
    """For each sample that a sheet's column names, the rows that do. A looser spelling counts only if it is unique."""
    found: dict[str, list[int]] = {}
    spellings: tuple[tuple[Callable[[str], str], ...], ...]
    spellings = ((str, str), (folded, folded), (str, _respelt), (_respelt, str), (loose, loose))
    for of_sample, of_cell in spellings:
        used = {row for rows in found.values() for row in rows}
        open_samples = {sample: of_sample(sample) for sample in samples if sample and sample not in found}
        if not open_samples:
            break
        rows_of = defaultdict(list)
        for row, cell in enumerate(cells):
            if cell and row not in used:
                rows_of[of_cell(cell)].append(row)
        rivals = Counter(open_samples.values())
        for sample, key in open_samples.items():
            if rivals[key] == 1 and key in rows_of:
                found[sample] = rows_of[key] if len({folded(cells[row]) for row in rows_of[key]}) == 1 else []
    return {sample: rows for sample, rows in found.items() if rows}


def _respelt(name: str) -> str:
    """As R's make.names has it."""
    return re.sub(r"[^\w.]", ".", name if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{name}")


def tissue_of(name: str) -> str:
    """What a TCGA barcode says of its sample, or "" if it is a patient's or no barcode."""
    found = _BARCODE.fullmatch(name)
    return (
        "" if not (found and found[1]) else "tumour" if found[1] < "10" else "normal" if found[1] < "20" else "control"
    )


def barcode_matches(samples: Sequence[str], cells: Sequence[str]) -> dict[str, list[int]]:
    """TCGA barcodes of which one begins the other: the sheet's longest that is shorter, or its only longer one."""

    def starts(name: str) -> list[str]:
        key = re.sub(r"[._]", "-", name.upper())
        return [key, *(key[:length] for length in _BARCODE_LENGTHS if length < len(key))]

    barcodes = list(filter(_BARCODE.fullmatch, samples))
    rows_of, longer = defaultdict(list), defaultdict(set)
    for row, cell in enumerate(cells if barcodes else ()):
        if _BARCODE.fullmatch(cell):
            key, *shorter = starts(cell)
            rows_of[key].append(row)
            for start in shorter:
                longer[start].add(key)
    found = matches(samples, cells)
    for sample in barcodes:
        keys = starts(sample)
        fitting = [key for key in keys if key in rows_of][:1] or list(longer[keys[0]])
        if len(fitting) == 1:
            found[sample] = rows_of[fitting[0]]
    return found


def misspelt(absent: Sequence[str], spare: Sequence[str], matched: Sequence[str]) -> list[tuple[str, str]]:
    """Pairs of unmatched ids that are one keystroke apart, where one of the two breaks the pattern of the rest."""

    def pattern(name: str) -> str:
        return re.sub(r"\d", "0", folded(name))

    def slips(name: str) -> list[str]:
        key = folded(name)[:100]
        return [key[:place] + key[place + 1 :] for place in range(len(key) + 1)]

    usual = set(map(pattern, matched))
    if len(usual) > len(matched) / 2:  # ids such as barcodes have no pattern to break
        return []
    spare_by_slip = {slip: name for name in spare for slip in slips(name)}
    pairs = ((name, spare_by_slip[slip]) for name in absent for slip in slips(name) if slip in spare_by_slip)
    # Two ids of one pattern are neighbours in a numbering.
    return list({own: other for own, other in pairs if (pattern(own) in usual) != (pattern(other) in usual)}.items())


def partial_matches(samples: Sequence[str], cells: Sequence[str]) -> dict[str, list[int]]:
    """The samples whose id holds just one of the sheet's as whole words, as a file name holds an accession."""
    rows_of = defaultdict(list)
    for row, cell in enumerate(cells):
        if len(cell) >= 3 and re.search(r"\d", cell) and re.search(r"[A-Za-z]", cell):  # too particular for chance
            rows_of[loose(cell)].append(row)
    found = {}
    for sample in samples if rows_of else ():
        words = re.split(r"[-._ :/\\()]+", folded(sample))[:30]
        parts = {".".join(words[start:end]) for end in range(1, len(words) + 1) for start in range(end)}
        held = [part for part in parts if part in rows_of]
        if len(held) == 1:
            found[sample] = rows_of[held[0]]
    return found
