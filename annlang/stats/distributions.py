"""Tails and limits of the usual distributions. Importing SciPy for them would slow every run."""

import math
from functools import lru_cache

import numpy as np

Z_95 = 1.959964


def normal_tail(z: float) -> float:
    return math.erfc(z / math.sqrt(2)) / 2


def student_tail(t: float, freedom: float) -> float:
    """With t = sqrt(freedom) tan(angle), the angle's density is a power of its cosine."""
    if t < 0:
        return 1 - student_tail(-t, freedom)
    if freedom > 10_000:
        return normal_tail(t)
    steps = 1000
    start = math.atan(t / math.sqrt(freedom))
    span = min(math.pi / 2 - start, 8 / math.sqrt(freedom))
    area = span * np.mean(np.cos(start + span * (np.arange(steps) + 0.5) / steps) ** (freedom - 1))
    return float(area * math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) / math.sqrt(math.pi))


@lru_cache
def student_95(freedom: float) -> float:
    """For one degree of freedom or more."""
    low, high = Z_95, 13.0
    while high - low > 1e-6:
        middle = (low + high) / 2
        low, high = (middle, high) if student_tail(middle, freedom) > 0.025 else (low, middle)
    return low


def chi_squared_tail(statistic: float, freedom: int) -> float:
    if statistic <= 0:
        return 1.0
    half = statistic / 2
    powers = np.arange(freedom % 2 / 2, freedom / 2)
    terms = sum(math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return min(1.0, terms + freedom % 2 * math.erfc(math.sqrt(half)))


def wilson_interval(share: float, count: float) -> tuple[float, float]:
    pull = Z_95**2 / count
    middle = (share + pull / 2) / (1 + pull)
    reach = Z_95 * math.sqrt(share * (1 - share) / count + pull / (4 * count)) / (1 + pull)
    return max(0.0, round(middle - reach, 12)), min(1.0, round(middle + reach, 12))
