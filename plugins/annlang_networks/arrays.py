"""Array layouts that the compiled kernels expect."""

import math

import numpy as np

from annlang.plugin import Floats

LANES = 16


def aligned_zeros(*shape: int) -> Floats:
    """float32 zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + LANES, np.float32)
    start = -spare.ctypes.data // 4 % LANES
    return spare[start : start + size].reshape(shape)


def in_lanes(values: Floats) -> Floats:
    """A copy with the last axis cut into vectors, padded with zeros."""
    *outer, length = values.shape
    vectors = -(-length // LANES)
    padded = aligned_zeros(*outer, vectors * LANES)
    padded[..., :length] = values
    return padded.reshape(*outer, vectors, LANES)
