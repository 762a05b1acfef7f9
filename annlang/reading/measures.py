"""Tables with several columns for each sample, such as `Intensity A` and `LFQ intensity A`."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from annlang.plugin import Mistake, listing
from annlang.reading.names import ReadHints, plain
from annlang.reading.vendors import Vendor

_AMOUNT = (
    "intensity|lfq|maxlfq|ibaq|abundances?|area|signal|counts?|reads|numreads|tpm|fpkm|rpkm|cpm|estimate|quantity"
    "|cq|npx|ratio|value|expression|beta|raw|norm|normali[sz]ed|vst|rlog|tmm"
)
_QUALITY = (
    "peptides|psms?|spectral|ms_ms|detection|p_?val(?:ue)?|call|cov(?:erage)?|std(?:err|ev)|nbeads|narrays"
    "|conf_(?:lo|hi)|pg_(?:nr|is|run)[a-z]+"
)
_BEFORE = "scaled|unique|razor|total|avg|min|max|log2|sequence|bead|array|expected|est|reporter|pg"
_GAP = r"[\W_]+"
_MEASURE = f"(?:(?:{_BEFORE}|{_AMOUNT}|{_QUALITY})_)*(?:{_AMOUNT}|{_QUALITY})(?:_corrected)?".replace(
    "_", f"(?:{_GAP})"
)
_LONGEST = 200  # characters in a heading


@dataclass(frozen=True)
class Measure:
    name: str  # "" for the columns that are called by the sample alone
    ids: dict[int, str]  # by column
    others: set[int]  # the columns of other measures, which are not worth keeping


def is_measure(heading: str) -> bool:
    return bool(re.fullmatch(_MEASURE, heading[:_LONGEST], re.IGNORECASE))


def find_measure(
    headings: dict[int, str], numeric: dict[int, str], vendor: Vendor | None, hints: ReadHints, place: str
) -> Measure | None:
    """The columns of the measure that is typed, or the vendor's, or the only amount. None if each sample has one."""
    kinds, name = _known_measures(numeric), hints.options.measure
    if name is None:
        if sum(map(hints.is_listed, numeric.values())) > 0.75 * len(numeric):  # the sheet calls them all samples
            return None
        usual = list(vendor.measures)[:1] if vendor else []
        name = next((kind for kind in kinds if plain(kind) in map(plain, usual)), None)
        name = _only_amount(kinds, place) if name is None else name
    if name is None:
        return None
    known = [ids for kind, ids in kinds.items() if plain(kind) == plain(name)]
    ids = known[0] if known else _columns_with(name, numeric)
    if not ids:
        message = f"{place} has no columns whose names are `{name}` and a sample's id."
        present = list(filter(None, kinds)) or list(dict.fromkeys(numeric.values()))
        raise Mistake(message, f"Give `measure` the words that such columns share. The file has {listing(present)}.")
    samples = {_words(sample) for sample in ids.values()}

    def is_of_a_sample(words: tuple[str, ...]) -> bool:
        return any(words[:cut] in samples or words[cut:] in samples for cut in range(len(words)))

    others = {column for column, heading in headings.items() if column not in ids and is_of_a_sample(_words(heading))}
    if any(hints.is_listed(headings[column]) for column in ids):  # the sheet has the whole names
        ids = {column: headings[column] for column in ids}
    return Measure(name, ids, others)


def _words(heading: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", heading[:_LONGEST].casefold()))


def _split(measure: str, heading: str) -> tuple[str, str] | None:
    """A heading that starts or ends with the measure, as the measure and the sample."""
    if len(heading) <= _LONGEST and (found := re.fullmatch(f"({measure}){_GAP}(.+)", heading, re.IGNORECASE)):
        return found[1], found[2]
    if len(heading) <= _LONGEST and (found := re.fullmatch(f"(.+?){_GAP}({measure})[)\\]]?", heading, re.IGNORECASE)):
        return found[2], found[1]
    return None


def _known_measures(headings: dict[int, str]) -> dict[str, dict[int, str]]:
    """The well-known measures, as the file spells them, each with its columns' samples."""
    kinds: dict[str, dict[int, str]] = defaultdict(dict)
    for column, heading in headings.items():
        if not is_measure(heading) and (parts := _split(_MEASURE, heading)):
            kinds[parts[0]][column] = parts[1]
    samples = {sample for ids in kinds.values() for sample in ids.values()}
    bare = {column: heading for column, heading in headings.items() if heading in samples}  # A beside A_fpkm
    return {"": bare, **kinds} if len(bare) > max(1, len(samples) / 2) else dict(kinds)


def _only_amount(kinds: dict[str, dict[int, str]], place: str) -> str | None:
    """Where samples have several columns, the one that is neither a count of peptides, a p-value nor the like."""
    columns = Counter(sample for ids in kinds.values() for sample in set(ids.values()))
    shared = [kind for kind, ids in kinds.items() if sum(columns[x] > 1 for x in ids.values()) > max(1, len(ids) / 2)]
    amounts = [kind for kind in shared if not re.search(rf"\b({_QUALITY})\b".replace("_", " "), " ".join(_words(kind)))]
    if len(amounts) == 1 or "" in amounts or not shared:
        return next(iter(amounts), None)
    raise Mistake(
        f"{place} has several columns for each sample: {listing([f'`{kind}`' for kind in shared])}.",
        f'Choose one with `measure "{(amounts or shared)[0]}"` after the file\'s name, or with `--measure`.',
    )


def _columns_with(measure: str, headings: dict[int, str]) -> dict[int, str]:
    """The columns of a measure that the user names. One that is called just so is a lone sample, and gets no id."""
    pattern = _GAP.join(map(re.escape, _words(measure)))
    ids = {column: parts[1] for column, heading in headings.items() if (parts := _split(pattern, heading))}
    whole = {column: "" for column, heading in headings.items() if _words(heading) == _words(measure)}
    return whole if len(whole) == 1 and len(ids) < 2 else ids
