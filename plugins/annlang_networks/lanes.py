"""A numba type for 16 floats that move together, and a logistic function on it.

LLVM maps the type to the vectors that the processor has: one AVX-512 register, two of AVX2, four of NEON. Arithmetic
with a plain number applies it to every lane. An array of lanes is a C-ordered float32 array whose last axis is 16 long.

numba's cache does not see edits to this file: after one, delete the `__pycache__` beside it.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from annlang_networks.arrays import LANES

FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(32), LANES)

kernel = njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
inlined = njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


Lanes = LanesType()
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == Lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, INTEGERS(None))


def _define(function: Any, build: Callable[[Any, Any, Any], Any]) -> None:
    """Let a function of two numbers take lanes for either or both."""

    def typer(left, right):  # type: ignore[no-untyped-def]  # numba refuses annotations here
        return Lanes if Lanes in (left, right) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return build(
            builder, *(_as_lanes(context, builder, *pair) for pair in zip(values, signature.args, strict=True))
        )

    type_callable(function)(lambda context: typer)
    for kinds in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
        lower_builtin(function, *kinds)(lower)


# "contract" allows fused multiply-adds but no reordering, so a lane's result never depends on its neighbours.
for _function in operator.add, operator.iadd:
    _define(_function, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
# A comparison gives 1 in the lanes where it holds and 0 elsewhere.
_define(operator.eq, lambda builder, a, b: builder.uitofp(builder.fcmp_ordered("==", a, b), FLOATS))
_define(operator.gt, lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), FLOATS))


def _address(context: Any, builder: Any, kinds: Any, array: Any, index: Any) -> Any:
    fields = context.make_array(kinds[0])(context, builder, array)
    if isinstance(kinds[1], types.BaseTuple):
        parts = list(zip(cgutils.unpack_tuple(builder, index), kinds[1], strict=True))
    else:
        parts = [(index, kinds[1])]
    if (kinds[0].dtype, kinds[0].layout, kinds[0].ndim) != (types.float32, "C", len(parts) + 1):
        raise TypeError(f"{kinds[0]} is not an array of lanes with {len(parts)} indices.")
    offset = context.get_constant(types.intp, 0)
    for length, (value, kind) in zip(cgutils.unpack_tuple(builder, fields.shape), parts, strict=False):
        offset = builder.add(builder.mul(offset, length), context.cast(builder, value, kind, types.intp))
    return builder.gep(builder.bitcast(fields.data, FLOATS.as_pointer()), [offset], inbounds=True)


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]` as lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, *values), typ=FLOATS, align=4)

    return Lanes(array, index), lower


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """`array[index] = value`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature.args, *values[:2])
        builder.store(_as_lanes(context, builder, values[2], signature.args[2]), address, align=4)

    return types.void(array, index, value), lower


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """One number in every lane."""
    return Lanes(number), lambda context, builder, signature, values: _as_lanes(context, builder, *values, number)


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rest = values[0]
        while (half := rest.type.count // 2) > 0:
            picks = (ir.VectorType(ir.IntType(32), half)(list(range(start, start + half))) for start in (0, half))
            rest = builder.fadd(*(builder.shuffle_vector(rest, rest, pick) for pick in picks))
        return builder.extract_element(rest, ir.IntType(32)(0))

    return types.float32(value), lower


@intrinsic
def magnitude(typing: Any, value: Any) -> Any:
    """The absolute value."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        unsigned = builder.and_(builder.bitcast(values[0], INTEGERS), INTEGERS([0x7FFFFFFF] * LANES))
        return builder.bitcast(unsigned, FLOATS)

    return Lanes(value), lower


@intrinsic
def _clip(typing: Any, value: Any, limit: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        high = _as_lanes(context, builder, values[1], limit)
        low = builder.fneg(high)
        capped = builder.select(builder.fcmp_ordered("<", values[0], high), values[0], high)
        return builder.select(builder.fcmp_ordered(">", capped, low), capped, low)

    return Lanes(value, limit), lower


@intrinsic
def _low_bits_as_exponent(typing: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(builder.shl(builder.bitcast(values[0], INTEGERS), INTEGERS([23] * LANES)), FLOATS)

    return Lanes(value), lower


LN2 = math.log(2)
# Adding this to a float32 rounds it to a whole number, and leaves that number's biased exponent in the low bits.
ROUNDER = 1.5 * 2**23 + 127


@inlined
def exponential(x: Any, limit: float) -> Any:
    """(power, excess) with exp(x) = power * (1 + excess), for x cut off at ±limit. Near 0, power is 1."""
    x = _clip(x, limit)
    rounded = x * (1 / LN2) + ROUNDER
    rest = x - (rounded - ROUNDER) * LN2
    square = rest * rest
    series = (rest * (1 / 6) + 1 / 2) + square * ((rest * (1 / 120) + 1 / 24) + square * (1 / 720))
    return _low_bits_as_exponent(rounded), rest + square * series


@inlined
def logistic(x: Any) -> Any:
    # Cut off at 16, a unit never quite reaches 0 or 1, which keeps its slope clear of slow subnormal numbers.
    power, excess = exponential(0.0 - x, 16.0)
    return 1.0 / (power * excess + (power + 1.0))
