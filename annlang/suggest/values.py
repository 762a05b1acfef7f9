"""What kind of values a matrix holds, and the Prepare steps that suit them."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from annlang.plugin import Floats, counted
from annlang.plugin.matrices import LARGEST_LOG, looks_logged
from annlang.suggest.text import Advice

VALUES_EXAMINED = 1_000_000
FEWEST_TO_NORMALIZE = 100  # genes; in fewer, a sample's overall level may be the signal itself
FEWEST_AFTER_FILTER = 20
UNEVEN = 0.25  # a deviation between samples, in log2 units: about a fifth
ALL_GENES = "A new sample will need all genes measured for this, not only the panel; `annlang new --assay` avoids that."
MOST_CYCLES = 50
MOST_ASSAYS = 1000  # on the largest qPCR cards
_CODE = re.compile(r"-(9{2,}|8{3,}|666|10{2,})|9{2,}")
_QPCR = re.compile(r"(?<![a-z])(c[tq]s?|q?pcr|taqman)(?![a-z])", re.IGNORECASE)
_UNIPROT = re.compile(r"([OPQ]\d|A0A)[A-Z\d]{3}\d?")


def preparation(matrix: Floats, genes: Sequence[str], origin: str, has_limit: bool) -> Iterator[Advice]:
    """`origin` names the file and the measure, and `has_limit` says if `undetected` was given."""
    yield from _missing_values(matrix)
    examined = matrix[:: max(1, matrix.size // VALUES_EXAMINED)]
    values = examined[~np.isnan(examined)]
    if not values.any():
        return
    low, high = float(np.nanmin(matrix)), float(np.nanmax(matrix))
    upper = np.quantile(values[values != 0], 0.99)
    extent = "from " + " to ".join(f"{end:,.0f}" if abs(end) >= 100 else f"{end:.3g}" for end in (low, high))
    whole = (values == values.round()).all()
    if turning := cycles(values, genes, origin, has_limit):
        yield Advice(f"Values {extent}: these are on a log scale already.")
        yield turning
        yield _brightness(examined, "median")
    elif low == 0 and whole and high > 10 and values[values > 0].min() <= 2:
        yield from _counts(matrix, f"Whole numbers {extent}: these look like read counts.")
    elif upper > LARGEST_LOG and low == 0 and (values == 0).mean() > 0.01:
        yield from _counts(
            matrix, f"Values {extent} with many zeros: these look like unlogged abundances, such as TPM."
        )
    elif upper > LARGEST_LOG or (low > 0 and not whole and not looks_logged(examined)):
        yield from _intensities(examined, values, low, f"Values {extent}: these look unlogged.")
    elif (values < 0).mean() > 0.25:
        yield Advice(
            f"Values {extent}, on both sides of 0: log ratios or scaled values, which can be used as they are."
        )
    else:
        yield Advice(f"Values {extent}: these look logged already, or too narrow to need it.")
        yield _brightness(examined, "median")


def _missing_values(matrix: Floats) -> Iterator[Advice]:
    shares = np.isnan(matrix).mean(axis=0)
    if not shares.any():
        return
    finding = f"{100 * shares.mean():.2g}% of the values are missing. A gap is filled with the gene's training mean"
    sparse = int((shares >= 0.3).sum())
    if sparse and (shares < 0.2).sum() >= FEWEST_AFTER_FILTER:
        yield Advice(f"{finding}; genes with many gaps ({sparse:,} here) are dropped.", "filter missing below 30%")
    else:
        yield Advice(f"{finding}.")


def _counts(matrix: Floats, finding: str) -> Iterator[Advice]:
    yield Advice(finding)
    detected = (matrix > 0).mean(axis=0)
    if (detected <= 0.1).any() and (detected > 0.2).sum() >= FEWEST_AFTER_FILTER:
        yield Advice("Drop the genes that are 0 in nearly all samples.", "filter detected above 10%")
    if matrix.shape[1] >= FEWEST_TO_NORMALIZE:
        yield Advice(f"Correct for sequencing depth and composition, as edgeR does. {ALL_GENES}", "normalize tmm")
    else:
        yield _too_few_to_normalize(matrix, "cpm")
    yield Advice("Work on a log scale; adding 1 keeps the zeros.", "log2 plus 1")


def _intensities(examined: Floats, values: Floats, low: float, finding: str) -> Iterator[Advice]:
    if low > 0:
        floor = low
        yield Advice(f"{finding} Work on a log scale.", "log2")
    else:
        # A true intensity is never negative, so the negative ones show how large the noise is.
        negative = values[values < 0]
        noise = -np.median(negative) if len(negative) > 0.01 * len(values) else np.quantile(values[values > 0], 0.01)
        floor = float(f"{noise:.1g}")
        yield Advice(
            f"{finding} Some are 0 or less, so raise those below the noise level before taking logarithms.",
            f"log2 floor {floor:g}",
        )
    yield _brightness(np.log2(np.maximum(examined, floor)), "zscore")


def _brightness(logged: Floats, method: str) -> Advice:
    """Normalizing has a price, so it is advised only where the samples differ."""
    if logged.shape[1] < FEWEST_TO_NORMALIZE:
        return _too_few_to_normalize(logged, "median")
    # Half of the genes may lie in the noise, so the upper quartile tells more than the median.
    levels = np.nanquantile(logged[~np.isnan(logged).all(axis=1)], 0.75, axis=1)
    if levels.std() > UNEVEN:
        return Advice(f"The samples differ in overall level, so even them out. {ALL_GENES}", f"normalize {method}")
    return Advice(
        "The samples are alike in overall level, so the model needs only its panel measured. "
        "If later samples may be brighter or dimmer, and will have all genes measured:",
        f"normalize {method}",
        optional=True,
    )


def _too_few_to_normalize(matrix: Floats, method: str) -> Advice:
    return Advice(
        f"With only {counted(matrix.shape[1], 'gene')}, a sample's overall level may be real. If it is an artefact:",
        f"normalize {method}",
        optional=True,
    )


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
