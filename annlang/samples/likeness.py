"""Samples of two cohorts whose values are too alike for two people, whatever the platforms.

Each is the other's best match, and leads the runners-up by many times their spread.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from annlang.plugin import Floats, Indices
from annlang.reading.numbers import BEYOND_LOGS

_GENES = 1_000  # evenly spaced
_FEWEST_GENES, _FEWEST_SAMPLES = 40, 6  # with fewer, a cohort cannot be standardised, or chance stands out too
_BLOCK = 500  # samples whose correlations are held at once
_LEAST_CORRELATION, _BEYOND_DOUBT = 0.4, 0.85
_LEAD = 6.0
_SKETCH, _LEAST_IN_A_SKETCH = 160, 0.3  # all pairs are first compared in so many random directions


def alike_pairs(matrix: Floats, bounds: Indices) -> Iterator[tuple[int, int]]:
    """Pairs of rows. Cohort `c` has the rows from `bounds[c]` to `bounds[c + 1]`."""
    values = matrix[:, :: -(-matrix.shape[1] // _GENES)]
    if values.shape[1] < _FEWEST_GENES:
        return
    profiles = np.concatenate([_profiles(values[start:end]) for start, end in pairwise(bounds)])
    sketches = profiles
    if profiles.shape[1] > _SKETCH:
        sketches = profiles @ np.random.default_rng(0).standard_normal((profiles.shape[1], _SKETCH), np.float32)
        sketches /= np.linalg.norm(sketches, axis=1, keepdims=True).clip(1e-3)
    parts = [slice(start, end) for start, end in pairwise(bounds)]
    for number, part in enumerate(parts[:-1]):
        starts, sizes = bounds[number + 1 : -1] - part.stop, np.diff(bounds[number + 1 :])
        for start in range(part.start, part.stop, _BLOCK):
            table = sketches[start : min(start + _BLOCK, part.stop)] @ sketches[part.stop :].T
            best = np.maximum.reduceat(table, starts, axis=1)
            rest = (np.add.reduceat(table**2, starts, axis=1) - best**2) / (sizes - 1).clip(1)
            for row, later in np.argwhere((best > _LEAST_IN_A_SKETCH) & (best**2 > 4 * rest)).tolist():
                other = parts[number + 1 + later]
                match = other.start + int(table[row, starts[later] : starts[later] + sizes[later]].argmax())
                if _stands_out(profiles, start + row, part, match, other):
                    yield start + row, match


def _stands_out(profiles: Floats, one: int, own: slice, match: int, other: slice) -> bool:
    correlation = float(profiles[one] @ profiles[match])
    if correlation < _LEAST_CORRELATION:
        return False
    rivals = np.concatenate(
        [
            np.delete(profiles[other] @ profiles[one], match - other.start),
            np.delete(profiles[own] @ profiles[match], one - own.start),
        ]
    )
    scores = np.arctanh(np.append(rivals, correlation).clip(-0.999, 0.999))
    lead = (scores[-1] - scores[:-1].max()) / max(scores[:-1].std(), profiles.shape[1] ** -0.5)
    # The spread of few rivals is itself uncertain.
    return bool(lead > (_LEAD / 2 if correlation > _BEYOND_DOUBT else _LEAD) + 40 / len(rivals))


def _profiles(values: Floats) -> Floats:
    """What sets each sample apart within its cohort, with length 1; or 0 where that cannot be told."""
    if len(values) < _FEWEST_SAMPLES:
        return np.zeros(values.shape, np.float32)
    measured = ~np.isnan(values)
    values = np.where(measured, values, 0).astype(float)
    if values.min() >= 0 and values.max() > BEYOND_LOGS:
        values = np.log1p(values)
    for axis in (0, 1):
        values = (values - values.sum(axis, keepdims=True) / measured.sum(axis, keepdims=True).clip(1)) * measured
    values = (values / values.std(axis=0).clip(1e-9)).clip(-3, 3)
    values -= values.mean(axis=1, keepdims=True)
    # Classes and subtypes make strangers alike, so the strongest directions count no more than the ordinary ones.
    wide = values if len(values) <= values.shape[1] else values.T
    strengths, directions = np.linalg.eigh(wide @ wide.T)
    weights = np.sqrt(np.minimum(1, np.quantile(strengths, 0.75).clip(0) / strengths.clip(1e-9)))
    damped = (directions * weights) @ directions.T @ wide
    values = damped if wide is values else damped.T
    return (values / np.linalg.norm(values, axis=1, keepdims=True).clip(1e-3)).astype(np.float32)
