"""What a pipeline lists among the genes, but is none: counters, spike-in controls and decoys."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import compress, count

from annlang.plugin import listing
from annlang.reading.names import Vocabulary

COUNTER = re.compile(
    r"X?_*(no_feature|ambiguous(_readpair_position)?|(too_)?low_?aQual|not_aligned|alignment_not_unique)$"  # HTSeq
    r"|__[a-z_]+$|X?_+(empty|notaligned|lowaqual)$|N_(noFeature|ambiguous|unmapped|multimapping)$"  # DEXSeq and STAR
    r"|Unassigned_"  # featureCounts
)
_CONTROL = re.compile(
    rf"{COUNTER.pattern}|ERCC[-_.]\d{{5}}|SIRV\d|(POS|NEG)_[A-H]($|[(.])|UniSp\d|(?i:neg(ative)?[ _]?(pro?be?|control))"
    r"|(REV|CON)__|(rev|DECOY|decoy|contam|Cont)_"
)
# Columns that mark such rows, and the marks.
_FLAGS = (
    (Vocabulary("code_class"), re.compile(r"(positive|negative|spike.?in|ligation|binding|purification)\d*", re.I)),
    (
        Vocabulary("reverse (is_)?decoy (is_|potential_)?contaminant only_identified_by_site"),
        re.compile(r"\+|true|1", re.I),
    ),
    (Vocabulary("control_type"), re.compile(r"-?1|pos|neg", re.I)),
    (Vocabulary("assay_type"), re.compile(r".*ctrl", re.I)),
)


def find_controls(
    genes: Sequence[str], columns: Iterable[str], cells: Callable[[str], Sequence[str]], known: Collection[str]
) -> tuple[set[int], tuple[str, ...]]:
    """Their places, told by their ids or by the `cells` of one of the `columns` about the genes, and a remark."""
    places = set(compress(count(), map(_CONTROL.match, genes)))
    for column in columns:
        for called, mark in _FLAGS:
            if column in called:
                places.update(place for place, cell in enumerate(cells(column)) if mark.fullmatch(cell))
    found = [place for place in sorted(places) if genes[place] not in known]
    ids = listing([genes[place][:40] for place in found])
    return set(found), (f"Counters, controls and decoys set aside ({len(found):,}): {ids}.",) if found else ()
