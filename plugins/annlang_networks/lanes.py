"""A numba type for vectors of floats, the lanes, which move together.

A vector is one of the processor's registers, so it has 4, 8 or 16 lanes. A value of the type is one vector or a bundle
of several, which gives the processor independent work to overlap. Arithmetic broadcasts from a number to a vector and
from a vector to a bundle. An array of lanes is C-ordered float32, with the lanes as its last axis.
"""

import operator
from collections.abc import Callable
from functools import reduce
from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from annlang.plugin.kernels import intrinsic
from annlang_networks.arrays import LINE, lane_count

LANES = lane_count()
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(32), LANES)
TUPLES = (types.Tuple, types.UniTuple)
ZEROS, ONES = FLOATS([0.0] * LANES), FLOATS([1.0] * LANES)
FUSED = ["contract"]  # allows fused multiply-adds but no reordering, so that results repeat exactly


class Lanes(types.Type):
    def __init__(self, vectors: int = 1) -> None:
        self.vectors = vectors
        super().__init__(name=f"Lanes{vectors}")


register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, ir.ArrayType(FLOATS, kind.vectors)))


def _members(builder: Any, value: Any, kind: Any) -> list[tuple[Any, Any]]:
    """The values and types in a tuple, or the one that is no tuple."""
    if isinstance(kind, TUPLES):
        return list(zip(cgutils.unpack_tuple(builder, value), kind.types, strict=True))
    return [(value, kind)]


def _vectors(context: Any, builder: Any, value: Any, kind: Any) -> list[Any]:
    if isinstance(kind, Lanes):
        return cgutils.unpack_tuple(builder, value, kind.vectors)
    first = builder.insert_element(FLOATS(None), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0))
    return [builder.shuffle_vector(first, first, INTEGERS(None))]


def _broadcast(*lists: list[Any]) -> list[tuple[Any, ...]]:
    longest = max(map(len, lists))
    return list(zip(*(items * longest if len(items) == 1 else items for items in lists), strict=True))


def _each_vector(build: Callable[..., Any]) -> Callable[..., Any]:
    """A lowering that calls `build(builder, *vectors)` for each place in a bundle."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = (_vectors(context, builder, *pair) for pair in zip(values, signature.args, strict=True))
        return cgutils.pack_array(builder, [build(builder, *vectors) for vectors in _broadcast(*operands)])

    return lower


def _wider(left, right):  # type: ignore[no-untyped-def]  # numba refuses annotations here
    return max((kind for kind in (left, right) if isinstance(kind, Lanes)), key=lambda kind: kind.vectors, default=None)


# A comparison gives 1 in the lanes where it holds, and 0 elsewhere.
_OPERATORS: dict[Any, Callable[..., Any]] = {
    operator.add: lambda builder, a, b: builder.fadd(a, b, flags=FUSED),
    operator.iadd: lambda builder, a, b: builder.fadd(a, b, flags=FUSED),
    operator.sub: lambda builder, a, b: builder.fsub(a, b, flags=FUSED),
    operator.mul: lambda builder, a, b: builder.fmul(a, b, flags=FUSED),
    operator.truediv: lambda builder, a, b: builder.fdiv(a, b),
    operator.eq: lambda builder, a, b: builder.select(builder.fcmp_ordered("==", a, b), ONES, ZEROS),
    operator.gt: lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), ONES, ZEROS),
}
for _function, _build in _OPERATORS.items():
    type_callable(_function)(lambda context: _wider)
    for _kinds in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(_function, *_kinds)(_each_vector(_build))


@intrinsic
def keep_loops_rolled(typing: Any) -> Any:
    """Stop LLVM from unrolling the caller's loops. They are short, so unrolling slows both them and the compiler."""
    return types.void(), lambda context, builder, signature, values: builder.function.attributes.add("optsize")


def _addresses(context: Any, builder: Any, kinds: Any, values: Any, run: int) -> list[Any]:
    """Where the `run` vectors of `array[index]` lie, for the array and the index that lead `values`."""
    array = context.make_array(kinds[0])(context, builder, values[0])
    axes = [_members(builder, *axis) for axis in _members(builder, values[1], kinds[1])]
    if (kinds[0].dtype, kinds[0].layout, kinds[0].ndim) != (types.float32, "C", len(axes) + 1):
        raise TypeError(f"{kinds[0]} is not an array of lanes with {len(axes)} indices.")
    start, addresses = builder.bitcast(array.data, ir.ArrayType(FLOATS, run).as_pointer()), []
    for index in product(*axes):
        offset = context.get_constant(types.intp, 0)
        for length, (value, kind) in zip(cgutils.unpack_tuple(builder, array.shape), index, strict=False):
            offset = builder.add(builder.mul(offset, length), context.cast(builder, value, kind, types.intp))
        addresses += [builder.gep(start, [offset, ir.IntType(32)(place)], inbounds=True) for place in range(run)]
    return addresses


def _accessors(run: int) -> tuple[Any, Any]:
    """For arrays whose last axis holds `run` vectors."""

    @intrinsic
    def load(typing: Any, array: Any, index: Any) -> Any:
        """`array[index]`. With a tuple of places on one axis, as in `(3, (0, 5), 1)`, it is a bundle."""

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            addresses = _addresses(context, builder, signature.args, values, run)
            return cgutils.pack_array(builder, [builder.load(address, typ=FLOATS, align=4) for address in addresses])

        axes = index.types if isinstance(index, TUPLES) else [index]
        return Lanes(run * max(len(axis) if isinstance(axis, TUPLES) else 1 for axis in axes))(array, index), lower

    @intrinsic
    def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
        """`array[index] = value`."""

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
            vectors = _vectors(context, builder, values[2], signature.args[2])
            for vector, address in _broadcast(vectors, _addresses(context, builder, signature.args, values, run)):
                builder.store(vector, address, align=4)

        return types.void(array, index, value), lower

    return load, store


load, store = _accessors(1)
load_line, store_line = _accessors(LINE // LANES)  # a cache line is a bundle, where registers are narrower


@intrinsic
def spread(typing: Any, numbers: Any) -> Any:
    """A number in every lane of a vector. A tuple of numbers gives a bundle."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        members = _members(builder, values[0], signature.args[0])
        return cgutils.pack_array(builder, [_vectors(context, builder, *member)[0] for member in members])

    return Lanes(len(numbers) if isinstance(numbers, TUPLES) else 1)(numbers), lower


@intrinsic
def repeat(typing: Any, value: Any, places: Any) -> Any:
    """A bundle with the value once for each member of a tuple."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.pack_array(builder, _vectors(context, builder, values[0], signature.args[0]) * len(places))

    return Lanes(len(places))(value, places), lower


@intrinsic
def fold(typing: Any, bundle: Any) -> Any:
    """The sum of a bundle's vectors."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def add(*terms: Any) -> Any:
            return reduce(lambda a, b: builder.fadd(a, b, flags=FUSED), terms)

        vectors = _vectors(context, builder, values[0], bundle)
        # Two chains of additions wait half as long as one.
        return cgutils.pack_array(builder, [add(*(add(*chain) for chain in (vectors[::2], vectors[1::2]) if chain))])

    return Lanes()(bundle), lower


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """The sum of a vector's lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (rest,) = _vectors(context, builder, values[0], value)
        while half := rest.type.count // 2:
            picks = (ir.VectorType(ir.IntType(32), half)(list(range(at, at + half))) for at in (0, half))
            rest = builder.fadd(*(builder.shuffle_vector(rest, rest, pick) for pick in picks))
        return builder.extract_element(rest, ir.IntType(32)(0))

    return types.float32(value), lower


@intrinsic
def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend. Where the addend is a product too, this settles which of them is fused."""

    def build(builder: Any, *vectors: Any) -> Any:
        kind = ir.FunctionType(FLOATS, [FLOATS] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32"), vectors)

    return addend(left, right, addend), _each_vector(build)


@intrinsic
def magnitude(typing: Any, value: Any) -> Any:
    """The absolute value."""

    def build(builder: Any, vector: Any) -> Any:
        return builder.bitcast(builder.and_(builder.bitcast(vector, INTEGERS), INTEGERS([2**31 - 1] * LANES)), FLOATS)

    return value(value), _each_vector(build)


@intrinsic
def clip(typing: Any, value: Any, limit: Any) -> Any:
    """The value, kept between -limit and limit."""

    def build(builder: Any, vector: Any, high: Any) -> Any:
        low = builder.fneg(high)
        capped = builder.select(builder.fcmp_ordered("<", vector, high), vector, high)
        return builder.select(builder.fcmp_ordered(">", capped, low), capped, low)

    return value(value, limit), _each_vector(build)


@intrinsic
def low_bits_as_exponent(typing: Any, value: Any) -> Any:
    def build(builder: Any, vector: Any) -> Any:
        return builder.bitcast(builder.shl(builder.bitcast(vector, INTEGERS), INTEGERS([23] * LANES)), FLOATS)

    return value(value), _each_vector(build)
