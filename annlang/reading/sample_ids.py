"""Sample ids: keeping repeated ones apart, what they say of a sample, and the rules by which two files' ids meet."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TypeVar

from annlang.reading.columns import folded, tidied

_Member = TypeVar("_Member")

_FOLDERS_AND_ENDINGS = re.compile(
    r"^.*[/\\](?=.*\.[a-z])|(?<=[^/\\])[._]?(aligned|readspergene)\.(\w+\.)?out\b.*"  # as STAR names its files
    r"|(\.(bam|sam|cel|fastq|fq|raw|mzml|wiff|rcc|txt|counts?|gz)|[._]sorted)+$"
)
ILLUMINA_ENDING = re.compile(r"(?<=.)[._]s\d+([._](l\d{3}|r[12])([._].*)?)?$")  # as in name_s19_l001_r1_001
_BARCODE = re.compile(r"TCGA[-._]\w\w[-._]\w{4}(?:[-._](\d\d)[A-Z]?(?:[-._]\w+)*)?", re.IGNORECASE | re.ASCII)
_BARCODE_LENGTHS = (20, 19, 16, 15, 12)  # analyte, portion, vial, sample and patient
_MOST_WORDS = 6  # before, in or after an id that is part of a name
_PARTICULAR = re.compile(r"\d\W*[^\W\d]|[^\W\d]\W*\d")  # has both a letter and a digit
_PREFIXES = (
    re.compile(r"(.*?)(?:[-._ ]?(?:rep)?[-._ ]?\d+)?$"),  # all but a replicate's number
    re.compile(r"([^-._ ]*)"),  # the first word
    re.compile(r"([^-._ \d]*)"),  # the first letters
)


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


def counts_up(ids: Sequence[str]) -> bool:
    """Whether the ids only number the rows: 1, 2, 3 or 0, 1, 2."""
    filled = list(filter(None, ids))
    return any(all(name == str(number) for number, name in enumerate(filled, start)) for start in (0, 1))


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


def tissue_of(name: str) -> str:
    """What a TCGA barcode says of its sample, or "" if it is a patient's or no barcode."""
    found = _BARCODE.fullmatch(name)
    if not (found and found[1]):
        return ""
    return "tumour" if found[1] < "10" else "normal" if found[1] < "20" else "control"


def name_prefixes(samples: Sequence[str]) -> tuple[str, ...] | None:
    """The groups that ids such as AD.1, AD.2, control.1 and control.2 fall into, if they do."""
    for pattern in _PREFIXES:
        prefixes = tuple(found[1] if (found := pattern.match(bare(sample)[:200])) else "" for sample in samples)
        sizes = Counter(prefixes)
        if 2 <= len(sizes) <= 12 and min(sizes.values()) >= 2 and all(re.search(r"[^\W\d]", name) for name in sizes):
            return prefixes
    return None


@dataclass(frozen=True)
class IdRule:
    """A sample and a row of the sheet meet where these give their ids one key. An empty key meets none."""

    of_sample: Callable[[str], str]
    of_cell: Callable[[str], str]
    how: str = ""  # completes "Joined the sheet by its column"; a rule with none only respells an id

    def rows(self, samples: tuple[str, ...], cells: tuple[str, ...]) -> list[Sequence[int]]:
        """Each sample's rows. Where a key does not tell two ids apart, only their own spelling does."""
        keys, by_key = _keys(self.of_sample, samples), _rows_by_key(self.of_cell, cells)
        if by_key.keys().isdisjoint(keys):
            return [()] * len(samples)
        unclear = {key for key, rows in by_key.items() if len(rows) > 1 and len({folded(cells[x]) for x in rows}) > 1}
        if not self.how:
            unclear.update(repeated(keys))
        by_cell = _rows_by_key(str, cells)
        pairs = zip(samples, keys, strict=True)
        return [by_cell.get(sample, ()) if key in unclear else by_key.get(key, ()) for sample, key in pairs]


# Many rules are tried on many columns, so each side's keys are kept for a while.
@lru_cache(maxsize=64)
def _keys(key_of: Callable[[str], str], ids: tuple[str, ...]) -> list[str]:
    return [name and key_of(name) for name in ids]


@lru_cache(maxsize=64)
def _rows_by_key(key_of: Callable[[str], str], cells: tuple[str, ...]) -> dict[str, list[int]]:
    found = defaultdict(list)
    for row, key in enumerate(_keys(key_of, cells)):
        if key:
            found[key].append(row)
    return dict(found)


def id_rules(samples: Sequence[str]) -> Iterator[list[IdRule]]:
    """The rules that a whole file may follow, in ranks from the most direct to the least."""
    yield [IdRule(str, str), IdRule(loose, loose), IdRule(str, _as_in_r), IdRule(_as_in_r, str)]
    for length in _BARCODE_LENGTHS if any(map(_BARCODE.fullmatch, samples)) else ():
        start, how = partial(_barcode_start, length), ", by the start of the barcodes"
        yield [IdRule(start, loose, how), IdRule(loose, start, how)]
    yield [IdRule(lambda name: ILLUMINA_ENDING.sub("", loose(name)), loose, ", without Illumina's endings")]
    words = {name: re.split(r"[-._ :/\\()]+", folded(name)) for name in samples}
    most = min(_MOST_WORDS, max(map(len, words.values()), default=1))
    # Words are counted from the start of a name or from its end.
    parts = [slice(first, end or None) for first in range(-most, most) for end in range(1 - most, most + 1)]
    how = ", whose ids are parts of the samples' names"
    yield [IdRule(partial(_part_of, words, part), loose, how) for part in parts]


def _as_in_r(name: str) -> str:
    """As R's make.names has it."""
    return re.sub(r"[^\w.]", ".", name if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{name}")


def _barcode_start(length: int, name: str) -> str:
    return loose(name[:length] if _BARCODE.fullmatch(name) else name)


def _part_of(words: dict[str, list[str]], part: slice, name: str) -> str:
    """Some words of a name, if they are too particular for a class or a running number."""
    key = ".".join(words[name][part])
    return key if _PARTICULAR.search(key) else ""
