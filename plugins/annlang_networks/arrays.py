"""Array layouts that the compiled kernels expect."""

import math
from functools import cache

import numpy as np

from annlang.plugin import Floats

LINE = 16  # the floats in a cache line, and in the widest register


@cache
def lane_count() -> int:
    """The floats in a register: 16 with AVX-512, 8 with AVX2, and 4 with NEON or anything else."""
    from annlang.plugin.kernels import processor

    features = processor()[1].split(",")
    return 16 if "+avx512f" in features else 8 if "+avx2" in features else 4


def aligned_zeros(*shape: int) -> Floats:
    """float32 zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + LINE, np.float32)
    start = -spare.ctypes.data // 4 % LINE
    return spare[start : start + size].reshape(shape)


def zero_lanes(*shape: int) -> Floats:
    """Vectors of zeros, with the lanes as one more axis."""
    return aligned_zeros(*shape, lane_count())


def in_lines(values: Floats) -> Floats:
    """A copy with the last axis cut into cache lines, padded with zeros."""
    *outer, length = values.shape
    lines = -(-length // LINE)
    padded = aligned_zeros(*outer, lines * LINE)
    padded[..., :length] = values
    return padded.reshape(*outer, lines, LINE)


def in_lanes(values: Floats) -> Floats:
    """The same, cut into vectors."""
    *outer, lines, _ = (padded := in_lines(values)).shape
    return padded.reshape(*outer, lines * LINE // lane_count(), lane_count())
