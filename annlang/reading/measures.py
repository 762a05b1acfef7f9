"""Tables with several columns for each sample, such as `Intensity A` and `LFQ intensity A`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import TypeAlias

from annlang.plugin import Mistake, listing
from annlang.reading.axes import Axis
from annlang.reading.clues import Clues
from annlang.reading.grid import Grid

Words: TypeAlias = tuple[str, ...]

_WORD = re.compile(r"[^\W_]+")
_AMOUNT = (
    "intensity|lfq|maxlfq|ibaq|abundances?|area|signal|counts?|reads|numreads|tpm|fpkm|rpkm|cpm|estimate|quantity"
    "|cq|npx|ratio|value|expression|beta|raw|norm|normali[sz]ed|vst|rlog|tmm"
)
_QUALITY = (
    "peptides|psms?|spectral|ms ms|detection|p ?val(?:ue)?|call|cov(?:erage)?|std(?:err|ev)|nbeads|narrays"
    r"|conf (?:lo|hi)|pg (?:nr|is|run)\w+"
)
_BEFORE = "scaled|unique|razor|total|avg|min|max|log2|sequence|bead|array|expected|est|reporter|pg"
_MEASURE = rf"(?:(?:{_BEFORE}|{_AMOUNT}|{_QUALITY}) )*(?:{_AMOUNT}|{_QUALITY})(?: corrected)?"
_LEADING, _TRAILING = re.compile(rf"({_MEASURE}) (.+)"), re.compile(rf"(.+?) ({_MEASURE})")
_USUAL = ("lfq intensity", "maxlfq intensity", "avg signal")  # what their makers advise
_ZERO_IS_MISSING = re.compile(r"lfq|ibaq", re.IGNORECASE)
_JOINTS = " ._-:|/(["
_LONGEST = 20  # words in a name


@dataclass(frozen=True)
class Measure:
    name: str  # "" for the columns that are called by the sample alone
    ids: dict[int, str]  # by column
    others: set[int]  # the columns of other measures, which are not worth keeping
    heading: int | None  # the row that is a second line of the header

    @property
    def missing(self) -> float | None:
        """Mass spectrometry writes 0 for a protein that was not quantified."""
        return 0 if _ZERO_IS_MISSING.search(self.name) else None


def find_measure(grid: Grid, rows: Axis, columns: Axis, clues: Clues) -> Measure | None:
    """The columns of the measure that is typed or evident. None if each sample has one column."""
    titles, heading = _titles(grid, rows, columns)
    numeric = {x: title for x, title in titles.items() if not (columns.is_text(x) or clues.is_ignored(title))}
    name = clues.options.measure or _evident(grid, numeric, clues)
    if name is None:
        return None
    ids = (_ids(numeric, _words(name)) or _ids(titles, _words(name))) if name else _bare(numeric)
    whole = [column for column, title in numeric.items() if _words(title) == _words(name)]
    if not ids and len(whole) != 1:
        known = list(_kinds(numeric)) or list(dict.fromkeys(numeric.values()))
        message = f"{grid.place} has no columns whose names are `{name}` and a sample's id."
        raise Mistake(message, f"Give `measure` the words that such columns share. The file has {listing(known)}.")
    keys = set(map(_words, ids.values()))

    def is_of_a_sample(words: Words) -> bool:
        return any(words[:cut] in keys or words[cut:] in keys for cut in range(len(words)))

    others = {column for column, title in titles.items() if column not in ids and is_of_a_sample(_words(title))}
    if any(clues.is_listed(titles[column]) for column in ids):  # the sheet has the whole names
        ids = {column: titles[column] for column in ids}
    return Measure(name, ids or {whole[0]: grid.stem}, others, heading)


def _words(name: str) -> Words:
    return tuple(word.casefold() for word in _WORD.findall(name))


def _titles(grid: Grid, rows: Axis, columns: Axis) -> tuple[dict[int, str], int | None]:
    """Each column's name. Where the header repeats its names or spans columns, the row below completes them."""
    own = [grid.names[column] for column in columns.lines]
    if not rows.is_text(0) or len(set(own)) > 0.75 * len(own):
        return dict(zip(columns.lines, own, strict=True)), None
    spanned: Iterator[str] = accumulate(own, lambda before, name: name or before)
    return {column: f"{name} {grid.cell(0, column)}" for column, name in zip(columns.lines, spanned, strict=True)}, 0


def _kinds(titles: dict[int, str]) -> dict[str, set[str]]:
    """The well-known measures that several columns have, as the file spells them, each with its samples."""
    samples = defaultdict(set)
    spellings: dict[str, str] = {}
    for title in titles.values():
        parts = list(_WORD.finditer(title))
        text = " ".join(part[0].casefold() for part in parts) if len(parts) <= _LONGEST else ""
        if found := _LEADING.fullmatch(text):
            kind, sample, spelling = found[1], found[2], title[: parts[found[1].count(" ") + 1].start()].rstrip(_JOINTS)
        elif found := _TRAILING.fullmatch(text):
            kind, sample, spelling = found[2], found[1], title[parts[found[1].count(" ") + 1].start() :]
        else:
            continue
        samples[spellings.setdefault(kind, spelling)].add(sample)
    return {kind: ids for kind, ids in samples.items() if len(ids) > 1 or " ".join(_words(kind)) in _USUAL}


def _bare(titles: dict[int, str]) -> dict[int, str]:
    """The columns `A` and `B` beside `A_fpkm` and `B_fpkm`."""
    samples = set().union(*_kinds(titles).values())
    bare = {column: title for column, title in titles.items() if " ".join(_words(title)) in samples}
    return bare if len(bare) > len(samples) / 2 else {}


def _evident(grid: Grid, titles: dict[int, str], clues: Clues) -> str | None:
    kinds = _kinds(titles)
    if not kinds or sum(map(clues.is_listed, titles.values())) > 0.75 * len(titles):
        return None
    plain = {kind: " ".join(_words(kind)) for kind in kinds}
    if usual := [kind for kind in kinds if plain[kind] in _USUAL]:
        return usual[0]
    if _bare(titles):
        return ""
    columns_of = Counter(sample for ids in kinds.values() for sample in ids)
    shared = [kind for kind, ids in kinds.items() if sum(columns_of[sample] > 1 for sample in ids) > len(ids) / 2]
    amounts = [kind for kind in shared if not re.search(rf"\b({_QUALITY})\b", plain[kind])]
    if len(amounts) == 1 or not shared:
        return next(iter(amounts), None)
    raise Mistake(
        f"{grid.place} has several columns for each sample: {listing([f'`{kind}`' for kind in shared])}.",
        f'Choose one with `measure "{(amounts or shared)[0]}"` after the file\'s name, or with `--measure`.',
    )


def _ids(titles: dict[int, str], measure: Words) -> dict[int, str]:
    """What is left of the names that start with the measure, or else of those that end with it."""
    size = len(measure)
    starting, ending = {}, {}
    for column, title in titles.items():
        parts, words = list(_WORD.finditer(title)), _words(title)
        if size and len(words) > size and words[:size] == measure:
            starting[column] = title[parts[size].start() :]
        elif size and len(words) > size and words[-size:] == measure:
            ending[column] = title[: parts[-size].start()].rstrip(_JOINTS)
    leads = len(starting) >= len(ending)
    ids = starting if leads else ending
    # `A MaxLFQ Intensity` is another measure of A, and not the Intensity of a sample `A MaxLFQ`.
    words_of = {column: _words(name)[:: -1 if leads else 1] for column, name in ids.items()}
    keys = set(words_of.values())
    extras = {
        column: words[cut:]
        for column, words in words_of.items()
        for cut in range(1, len(words))
        if words[:cut] in keys and not any(map(str.isdecimal, words[cut:]))
    }
    sizes = Counter(extras.values())
    return {column: name for column, name in ids.items() if sizes[extras.get(column, ())] < len(ids) - len(extras)}
