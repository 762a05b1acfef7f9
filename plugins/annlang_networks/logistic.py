"""The logistic function on lanes, with no branch and a single division."""

import math
from typing import Any

from annlang.plugin.kernels import inlined
from annlang_networks.lanes import clip, low_bits_as_exponent

LN2 = math.log(2)
# Adding this to a float32 rounds it to a whole number, and leaves that number's biased exponent in the low bits.
ROUNDER = 1.5 * 2**23 + 127
# For r within ±ln(2) / 2, exp(r) is (r² + Ar + B) / (r² - Ar + B) to 5 parts in ten million. These are Padé's 6 and
# 12, adjusted to make the worst error least.
A, B = 6.01501952, 12.03011427


@inlined
def _exponential(x: Any) -> tuple[Any, Any, Any]:
    """(power, base, rest) with exp(x) = base / (power * (base - 2A * rest)). Near 0, power is 1 and rest is x."""
    rounded = x * (-1 / LN2) + ROUNDER
    rest = (rounded - ROUNDER) * LN2 + x
    return low_bits_as_exponent(rounded), rest * (rest + A) + B, rest


@inlined
def logistic(x: Any) -> Any:
    # Cut off at 15, a unit never quite reaches 0 or 1, which keeps its slope clear of slow subnormal numbers.
    power, base, rest = _exponential(clip(x, 15.0))
    return base / (power * (rest * (-2 * A) + base) + base)


@inlined
def response(on: float, off: float, shift: Any) -> Any:
    """logistic(z + shift) - logistic(z), where on = logistic(z) and off = logistic(-z).

    A subtraction would lose most digits, since one input among thousands shifts a sum very little.
    """
    power, base, rest = _exponential(clip(shift, 60.0))
    gap = rest * (2 * A)
    return (base * (1.0 - power) + power * gap) * (on * off) / (base * on + power * (base - gap) * off)
