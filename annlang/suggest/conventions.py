"""Numbers that do not mean what they seem to: codes for a missing value, and Ct values."""

import re
from collections.abc import Sequence

import numpy as np

from annlang.plugin import Floats
from annlang.plugin.matrices import LARGEST_LOG
from annlang.suggest.text import Advice

MOST_CYCLES = 50
MOST_ASSAYS = 1000  # on the largest qPCR cards
_CODE = re.compile(r"-(9{2,}|8{3,}|666|10{2,})|9{2,}")
_QPCR = re.compile(r"(?<![a-z])(c[tq]s?|q?pcr|taqman)(?![a-z])", re.IGNORECASE)
_UNIPROT = re.compile(r"([OPQ]\d|A0A)[A-Z\d]{3}\d?")


def missing_code(matrix: Floats) -> tuple[float, str] | None:
    """The lowest or highest value, with the reason, if it lies too far from all others to be a measurement."""
    low, high = float(np.nanmin(matrix)), float(np.nanmax(matrix))
    inner = (matrix > low) & (matrix < high)
    if not inner.any():
        return None
    least, most = (float(end.reduce(matrix, None, where=inner, initial=np.nan)) for end in (np.fmin, np.fmax))
    for code, gap in ((low, least - low), (high, high - most)):
        if _CODE.fullmatch(f"{code:g}") and (gap > most - least or code < 0 <= least):
            return code, f"{code:g} lies far from all other values, so it is taken to mean that one is missing."
    is_whole = least == round(least)
    if low == 0 and (
        least > max(5, (most - least) / 2) if most <= MOST_CYCLES else least > (1000 if is_whole else 100)
    ):
        return 0, f"No value lies between 0 and {least:,.6g}, so 0 is taken to mean that nothing was measured."
    return None


def cycles(values: Floats, genes: Sequence[str], origin: str, has_limit: bool) -> Advice | None:
    """Ct values and the logarithms of mass-spectrometric intensities have one range, so other signs must decide."""
    middle, upper, high = np.quantile(values, [0.5, 0.99, 1])
    if not (middle > 15 and high <= MOST_CYCLES and np.quantile(values, 0.01) > 3) or (values == values.round()).all():
        return None
    has_ceiling = high >= 35 and high % 5 == 0 and (values == high).sum() > 1
    are_proteins = sum(bool(_UNIPROT.match(gene)) for gene in genes) > len(genes) / 2
    is_likely = upper > LARGEST_LOG and len(genes) <= MOST_ASSAYS and not are_proteins
    if has_limit or has_ceiling or _QPCR.search(origin):
        return Advice("These look like Ct values. Turn them round, so that higher means more RNA.", "ct")
    if is_likely:
        reason = (
            "These look like Ct values. Turn them round, so that higher means more RNA. If they are not, remove it."
        )
        return Advice(reason, "ct")
    return Advice("If these are Ct values, turn them round, so that higher means more RNA:", "ct", optional=True)
