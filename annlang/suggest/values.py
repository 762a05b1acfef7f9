"""What kind of values a matrix holds, and the Prepare steps that suit them."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from annlang.plugin import Floats, ReadOptions, Scale, counted
from annlang.plugin.scales import CYCLES, LOG_SCALES, meaning, possible_scales
from annlang.reading.values import NO_CT
from annlang.suggest.text import Advice

VALUES_EXAMINED = 1_000_000
FEWEST_TO_NORMALIZE = 100  # genes; in fewer, a sample's overall level may be the signal itself
FEWEST_AFTER_FILTER = 20
UNEVEN = 0.25  # a deviation between samples, in log2 units: about a fifth
ALL_GENES = "A new sample will need all genes measured for this, not only the panel; `annlang new --assay` avoids that."
MOST_CYCLES = 50
_CODE = re.compile(r"-(9{2,}|8{3,}|666|10{2,})|9{2,}")
_QPCR = re.compile(r"(?<![a-z])(c[tq]s?|q?pcr|taqman)(?![a-z])", re.IGNORECASE)


def declared(layout: ReadOptions, matrix: Floats, scale: Scale | None, file: str) -> tuple[ReadOptions, Floats, str]:
    """The file's options with `missing` and `values`, the matrix as they read it, and the reasons."""
    reasons = []
    if found := _missing_code(matrix) if layout.missing is None else None:
        layout, matrix = replace(layout, missing=found[0]), np.where(matrix == found[0], np.nan, matrix)
        reasons.append(found[1])
        scale = layout.values  # the code may have misled the judgement
    scales = [scale] if scale else list(possible_scales(matrix))
    if layout.missing == 0 and scales == ["counts"] and not layout.values:
        scales = ["linear"]  # among counts, 0 would be a value
    if _QPCR.search(f"{file} {layout.sheet} {layout.measure}") or (layout.undetected or 0) >= 30:
        if "ct" in scales:
            scales.sort(key=lambda one: one != "ct")
        elif scales[0] in LOG_SCALES and not layout.values:
            scales.insert(1, "ct")  # early and delta Ct values look like logarithms
    if found and scales[0] == "ct" and found[0] in NO_CT:
        layout = replace(layout, missing=None, undetected=max(CYCLES, float(np.ceil(np.nanmax(matrix)))))
        reasons = [f"{found[0]:g} is no Ct, so it is taken to mean that nothing was detected."]
    ends = [f"{end:,.0f}" if abs(end) >= 100 else f"{end:.3g}" for end in (np.nanmin(matrix), np.nanmax(matrix))]
    reasons.append(f"The values run from {ends[0]} to {ends[1]}, and are taken as {meaning(scales[0])}.")
    if len(scales) > 1:
        reasons.append(f"CHECK THIS: they could be {meaning(scales[1])} too, which is `values {scales[1]}`.")
    return replace(layout, values=scales[0]), matrix, " ".join(reasons)


def preparation(matrix: Floats, scale: Scale | None) -> Iterator[Advice]:
    yield from _missing_values(matrix)
    examined = matrix[:: max(1, matrix.size // VALUES_EXAMINED)]
    values = examined[~np.isnan(examined)]
    if not values.any() or scale == "ratio":
        return
    if scale == "ct":
        yield Advice("Turn the Ct values round, so that higher means more RNA.", "ct")
    lowest = float(np.nanmin(matrix))
    if scale in LOG_SCALES:
        yield _brightness(examined, "median")
    elif lowest == 0 and (scale == "counts" or (values == 0).mean() > 0.01):
        yield from _counts(matrix)
    else:
        yield from _intensities(examined, values, lowest)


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


def _counts(matrix: Floats) -> Iterator[Advice]:
    detected = (matrix > 0).mean(axis=0)
    if (detected <= 0.1).any() and (detected > 0.2).sum() >= FEWEST_AFTER_FILTER:
        yield Advice("Drop the genes that are 0 in nearly all samples.", "filter detected above 10%")
    if matrix.shape[1] >= FEWEST_TO_NORMALIZE:
        yield Advice(f"Correct for sequencing depth and composition, as edgeR does. {ALL_GENES}", "normalize tmm")
    else:
        yield _too_few_to_normalize(matrix, "cpm")
    yield Advice("Work on a log scale; adding 1 keeps the zeros.", "log2 plus 1")


def _intensities(examined: Floats, values: Floats, low: float) -> Iterator[Advice]:
    if low > 0:
        floor = low
        yield Advice("Work on a log scale.", "log2")
    else:
        # A true intensity is never negative, so the negative ones show how large the noise is.
        negative = values[values < 0]
        noise = -np.median(negative) if len(negative) > 0.01 * len(values) else np.quantile(values[values > 0], 0.01)
        floor = float(f"{noise:.1g}")
        yield Advice(
            "Some values are 0 or less, so raise those below the noise level before taking logarithms.",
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


def _missing_code(matrix: Floats) -> tuple[float, str] | None:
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
