"""Telling log ratios from data that the bit codes would turn into constants."""

import numpy as np

from annlang.plugin import Floats, Mistake
from annlang.plugin.matrices import looks_logged, varies

GENES_EXAMINED = 1000
FEWEST_VARYING = 0.25  # the share of genes whose sign must vary; in published log ratios it is far larger


def require_log_ratios(matrix: Floats, word: str) -> None:
    """Raise a Mistake, with the cure, unless the genes' values fall on both sides of 0 on a log scale."""
    values = matrix[:, :: max(1, matrix.shape[1] // GENES_EXAMINED)]
    values = values[:, varies(values)].astype(np.float64)
    if not values.size or is_centred(values):
        return
    lowest = np.nanmin(values)
    problem = f"`encode {word}` needs log ratios, which lie on both sides of 0"
    extent = f"from {np.nanmin(matrix):,.6g} to {np.nanmax(matrix):,.6g}"
    if not looks_logged(values):
        cure = "Put `log2; center` before it"
        if lowest <= 0:
            fitting = "plus 1" if lowest == 0 else "floor 20"
            cure += f"; as some values are 0 or less, write `log2 {fitting}; center`"
        raise Mistake(f"{problem}, but these values run {extent} and do not look logged.", f"{cure}.")
    negative = (values < 0).sum(axis=0) / (~np.isnan(values)).sum(axis=0)
    varying = (np.minimum(negative, 1 - negative) >= 0.05).mean()
    if varying < FEWEST_VARYING:
        raise Mistake(
            f"{problem}, but {1 - varying:.0%} of these genes have one sign in almost every sample "
            f"(the values run {extent}).",
            "Put `center` before it, or `log2; center` if the values are not logged yet.",
        )


def is_centred(values: Floats) -> bool:
    return bool((np.abs(np.nanmean(values, axis=0)) < 0.05 * np.nanstd(values, axis=0)).mean() > 0.9)
