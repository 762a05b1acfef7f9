"""The scale of expression values: what the numbers can be by their look, and exact conversions."""

import numpy as np

from annlang.plugin.errors import Mistake
from annlang.plugin.values import Floats, Scale

LOG_SCALES: tuple[Scale, ...] = ("log", "ratio", "ct")  # on these, more material adds a constant
UNLOGGED_SCALES: tuple[Scale, ...] = ("counts", "linear")
CYCLES = 40  # a Ct value is turned round by taking it from this

_LARGEST_LOG = 60  # neither a logarithm nor a Ct value is larger
_EARLIEST_TYPICAL_CT = 15
_VALUES_EXAMINED = 200_000
_MANY_GENES = 500
_MEANINGS: dict[Scale, str] = {
    "counts": "read counts",
    "linear": "unlogged amounts",
    "log": "logarithms",
    "ratio": "log ratios",
    "ct": "Ct values",
}


def possible_scales(matrix: Floats) -> tuple[Scale, ...]:
    """The scales that the values could be on, the likeliest first. Nothing else in annlang judges this.

    Delta Ct values cannot be told from logarithms, so they must be declared.
    """
    values = _some_values(matrix)
    if not values.any():
        return ("log", "linear")
    # Zeros and codes for a missing value can be many, so each different value counts once.
    median, top = np.quantile(np.unique(values[values != 0]), [0.5, 0.99], method="nearest")
    lowest, negative = values.min(), np.mean(values < 0)
    are_whole = lowest >= 0 and bool(np.all(values == values.round()))
    has_floor = lowest > 1 and np.mean(values == lowest) > 0.05  # as where low intensities were raised to 20
    if top > _LARGEST_LOG:
        return ("counts",) if are_whole and not has_floor else ("linear",)
    if are_whole:
        return ("counts",) if lowest <= 1 else ("counts", "log", "ct")
    if median > _EARLIEST_TYPICAL_CT and top < 3 * median:
        # Mass spectrometry's logarithms lie here too, but they have more features than a plate has assays.
        return ("ct", "log") if top > 30 and matrix.shape[1] < 2 * _MANY_GENES else ("log", "ct")
    if negative > 0.01:
        return ("ratio",) if 0.3 < negative < 0.7 else ("log",)
    return _by_upper_tail(values[values > 0], has_zeros=lowest <= 0, genes=matrix.shape[1])


def _by_upper_tail(positive: Floats, has_zeros: bool, genes: int) -> tuple[Scale, ...]:
    """Small unlogged amounts have a long upper tail. Logarithms of many silent genes are skewed, but end soon."""
    median, top, summit, highest = np.quantile(positive, [0.5, 0.99, 0.999, 1])
    if top < 3 * median or (genes >= _MANY_GENES and summit < 1.6 * top):
        return ("log",)
    if highest > 2 * top:
        return ("linear", "log") if has_zeros else ("linear",)
    return ("log", "linear")


def plain_scale(matrix: Floats) -> Scale | None:
    """The scale, where the values leave no doubt."""
    likeliest, *others = possible_scales(matrix)
    return None if others else likeliest


def is_logged(matrix: Floats, scale: Scale | None, needed_by: str) -> bool:
    """Whether more material adds a constant to the values. `needed_by` starts the refusal, as in "`align`"."""
    answers = {own in LOG_SCALES for own in ((scale,) if scale else possible_scales(matrix))}
    if len(answers) > 1:
        raise scale_needed(matrix, needed_by)
    return answers.pop()


def scale_needed(matrix: Floats, needed_by: str) -> Mistake:
    """The refusal for values whose scale is in doubt, where it would change the result."""
    scales = possible_scales(matrix)
    lowest, highest = (extreme.reduce(matrix, axis=None) for extreme in (np.fmin, np.fmax))
    return Mistake(
        f"{needed_by} must know what the numbers are. They run from {lowest:,.4g} to {highest:,.4g}, "
        f"and could be {' or '.join(map(meaning, scales))}.",
        f"Say which, with {' or '.join(f'`values {scale}`' for scale in scales)} after the file's name, "
        f"or with `--values {scales[0]}` in a command.",
    )


def meaning(scale: Scale) -> str:
    return _MEANINGS[scale]


def common_scale(scales: tuple[Scale | None, ...]) -> Scale | None:
    """The scale of several cohorts together. Counts are amounts too, and log ratios are logarithms."""
    if set(scales) == {"counts", "linear"}:
        return "linear"
    if set(scales) == {"log", "ratio"}:
        return "log"
    return scales[0] if len(set(scales)) == 1 else None


def converted(matrix: Floats, source: Scale, target: Scale) -> Floats | None:
    """The same amounts on another scale, with logarithms to base 2. None where that is not exact.

    A log ratio has lost its reference, an amount is no count of reads, and 0 has no logarithm.
    """
    if source == target or (source, target) == ("counts", "linear"):
        return matrix
    if "ratio" in (source, target) or target == "counts":
        return None
    if source in UNLOGGED_SCALES:
        if np.any(matrix <= 0):
            return None
        logs = np.log2(matrix)
    else:
        logs = CYCLES - matrix if source == "ct" else matrix
    if target == "linear":
        return np.exp2(logs)
    return CYCLES - logs if target == "ct" else logs


def _some_values(matrix: Floats) -> Floats:
    """All values of evenly spaced genes, so that the order of the samples does not matter."""
    values = matrix[:, :: 1 + matrix.size // _VALUES_EXAMINED]
    return values[~np.isnan(values)]
