"""Vectors for compiled code: one value for each of 8 samples or genes, side by side.

Left to itself the compiler vectorises these loops only in part. An explicit vector type keeps
running sums in registers, and LLVM maps it to whatever instructions the processor has.

A *tile* is a C-contiguous array of shape (rows, LANES). Nothing here checks bounds.

Rough passes, which only choose what to compute exactly, use vectors of ROUGH_LANES floats.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

# Wider vectors of doubles would not leave AVX2 enough registers for the running sums.
LANES = 8
# Ranks are narrow, so rankings are held and sorted twice as many abreast. `load` reads such a
# tile in half rows.
RANK_LANES = 2 * LANES
# One for each bit of a mask.
ROUGH_LANES = 64

_INDEX = ir.IntType(32)
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_FLOATS = ir.VectorType(ir.FloatType(), ROUGH_LANES)


class _Vector(types.Type):
    def __init__(self, lanes: Any) -> None:
        super().__init__(f"{lanes.element}x{lanes.count}")
        self.lanes = lanes


_vector, _rough = _Vector(_DOUBLES), _Vector(_FLOATS)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.lanes)


def _define(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """Let `function` take two vectors, as the instructions that `emit` builds."""

    @type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda left, right: left if left == right and isinstance(left, _Vector) else None

    @lower_builtin(function, _Vector, _Vector)
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *arguments)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)


def _lanewise(emit: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def function(typing: Any, left: Any, right: Any) -> Any:
        return _vector(_vector, _vector), lambda _, builder, __, pair: emit(builder, *pair)

    return function


# Where either lane is NaN, these two give their second argument's.
least = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
greatest = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
# 1 where the first argument is below the second, and 0 elsewhere.
is_below = _lanewise(
    lambda builder, a, b: builder.uitofp(builder.fcmp_ordered("<", a, b), _DOUBLES)
)


def _as_integers(width: int, emit: Callable[[Any, Any, Any], Any]) -> Any:
    def on_bits(builder: Any, *pair: Any) -> Any:
        bits = ir.VectorType(ir.IntType(width), LANES * 64 // width)
        return builder.bitcast(emit(builder, *(builder.bitcast(v, bits) for v in pair)), _DOUBLES)

    return _lanewise(on_bits)


# The first argument, negated where the second is negative.
times_sign = _as_integers(
    64, lambda builder, a, b: builder.xor(a, builder.and_(b, b.type([2**63] * LANES)))
)
# The smaller of each 32 bits, as unsigned integers.
least_halves = _as_integers(
    32, lambda builder, a, b: builder.select(builder.icmp_unsigned("<", a, b), a, b)
)


@intrinsic
def magnitude(typing: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], ir.VectorType(ir.IntType(64), LANES))
        return builder.bitcast(builder.and_(bits, bits.type([2**63 - 1] * LANES)), _DOUBLES)

    return _vector(_vector), emit


@intrinsic
def square_root(typing: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_DOUBLES, [_DOUBLES])
        root = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f64")
        return builder.call(root, arguments)

    return _vector(_vector), emit


@intrinsic
def lanes_below(typing: Any, left: Any, right: Any) -> Any:
    """A bit for each lane, from the lowest up, that is set where `left` is below `right`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *arguments), ir.IntType(left.lanes.count))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(left, left), emit


@intrinsic
def count_below(typing: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *arguments), ir.IntType(LANES))
        return builder.ctpop(builder.zext(bits, ir.IntType(64)))

    return types.int64(_vector, _vector), emit


@intrinsic
def lane_sum(typing: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, width = arguments[0], LANES
        while width := width // 2:
            partners = ir.VectorType(_INDEX, LANES)([lane ^ width for lane in range(LANES)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, _INDEX(0))

    return types.float64(_vector), emit


@intrinsic
def add_product(typing: Any, total: Any, left: Any, right: Any) -> Any:
    """total + left * right, in one instruction where there is one."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(*arguments[1:], flags=["contract"])
        return builder.fadd(arguments[0], product, flags=["contract"])

    return total(total, total, total), emit


@intrinsic
def polynomial(typing: Any, coefficients: Any, values: Any) -> Any:
    """By Horner's rule, from a tuple that starts with the constant term."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        terms = cgutils.unpack_tuple(builder, arguments[0])[::-1]
        total, *others = (_in_all_lanes(builder, term, _DOUBLES) for term in terms)
        for term in others:
            product = builder.fmul(total, arguments[1], flags=["contract"])
            total = builder.fadd(product, term, flags=["contract"])
        return total

    return _vector(coefficients, _vector), emit


@intrinsic
def whole_products(typing: Any, tiles: Any, which: Any, weights: Any, row: Any) -> Any:
    """Give each rough lane's dot product with a row of whole weights, in one of several tiles.

    Every element of both arrays is two 16-bit integers, which most processors multiply and add in
    one instruction. The sums must fit 32 bits.
    """
    wide, n_halves = ir.VectorType(_INDEX, ROUGH_LANES), 2 * ROUGH_LANES

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def halves(pairs: Any) -> Any:
            numbers = builder.bitcast(pairs, ir.VectorType(ir.IntType(16), n_halves))
            return builder.sext(numbers, ir.VectorType(_INDEX, n_halves))

        matrix = context.make_array(weights)(context, builder, arguments[2])
        n_pairs = builder.extract_value(matrix.shape, 1)
        first_row = builder.mul(arguments[1], n_pairs)
        rows = row_pointer(context, builder, tiles, arguments[0], first_row, ROUGH_LANES)
        factors = builder.gep(matrix.data, [builder.mul(arguments[3], n_pairs)])
        total = cgutils.alloca_once_value(builder, wide(None))
        with cgutils.for_range(builder, n_pairs) as loop:
            lanes, factor = (
                builder.load(builder.gep(at, [loop.index]), align=1) for at in (rows, factors)
            )
            products = builder.mul(halves(lanes), halves(_in_all_lanes(builder, factor, wide)))
            even, odd = (
                builder.shuffle_vector(products, products, wide(list(range(side, n_halves, 2))))
                for side in (0, 1)
            )
            builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
        return builder.sitofp(builder.load(total), _FLOATS)

    return _rough(tiles, types.intp, weights, types.intp), emit


@intrinsic
def store_whole(typing: Any, pairs: Any, at: Any, values: Any) -> Any:
    """Round a vector to 16-bit integers, as the `at`th such vector of an array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        # Adding this leaves the nearest whole number in the low bits.
        shifted = builder.fadd(arguments[2], _DOUBLES([1.5 * 2**52] * LANES))
        bits = builder.bitcast(shifted, ir.VectorType(ir.IntType(64), LANES))
        pointer = row_pointer(context, builder, pairs, arguments[0], arguments[1], LANES // 2)
        whole = builder.trunc(bits, ir.VectorType(ir.IntType(16), LANES))
        builder.store(builder.bitcast(whole, ir.VectorType(_INDEX, LANES // 2)), pointer, align=1)

    return types.none(pairs, types.intp, _vector), emit


@intrinsic
def fused_multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend, rounded once on any processor, so it can give a product's error."""
    double = types.float64
    return double(double, double, double), lambda _, builder, __, terms: builder.fma(*terms)


def row_pointer(
    context: Any, builder: Any, tile_type: Any, tile: Any, row: Any, width: int = LANES
) -> Any:
    """Point to a tile's row as to one vector of the tile's own element type."""
    data = context.make_array(tile_type)(context, builder, tile).data
    vector = ir.VectorType(context.get_data_type(tile_type.dtype), width)
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [row])


def _vector_of(number: Any) -> _Vector:
    return _rough if number == types.float32 else _vector


def _in_all_lanes(builder: Any, value: Any, lanes: Any) -> Any:
    first = builder.insert_element(lanes(ir.Undefined), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, lanes.count)(None))


def _is_tile(array: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C" and array.ndim == 2


@intrinsic
def load(typing: Any, tile: Any, row: Any) -> Any:
    """A row of a tile of doubles, of floats, or of unsigned integers below 2**31."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        width = signature.return_type.lanes.count
        values = builder.load(
            row_pointer(context, builder, tile, arguments[0], arguments[1], width), align=1
        )
        if isinstance(tile.dtype, types.Float):
            return values
        return builder.sitofp(builder.zext(values, ir.VectorType(_INDEX, LANES)), _DOUBLES)

    return (_vector_of(tile.dtype)(tile, types.intp), emit) if _is_tile(tile) else None


@intrinsic
def store(typing: Any, tile: Any, row: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = row_pointer(
            context, builder, tile, arguments[0], arguments[1], values.lanes.count
        )
        builder.store(arguments[2], pointer, align=1)

    return (types.none(tile, types.intp, _vector_of(tile.dtype)), emit) if _is_tile(tile) else None


@intrinsic
def spread(typing: Any, value: Any) -> Any:
    """The same number in every lane. A float32 gives a rough vector."""
    vector = _vector_of(value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _in_all_lanes(builder, arguments[0], vector.lanes)

    return vector(value if vector == _rough else types.float64), emit


@intrinsic
def look_up(typing: Any, table: Any, centre: Any, places: Any) -> Any:
    """`table[centre + int(place)]` in each lane, from a contiguous array of doubles."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        origin = builder.gep(
            context.make_array(table)(context, builder, arguments[0]).data, [arguments[1]]
        )
        indices = builder.fptosi(arguments[2], ir.VectorType(_INDEX, LANES))
        values = _DOUBLES(ir.Undefined)
        for lane in map(_INDEX, range(LANES)):
            value = builder.load(builder.gep(origin, [builder.extract_element(indices, lane)]))
            values = builder.insert_element(values, value, lane)
        return values

    return _vector(table, types.intp, _vector), emit


@intrinsic
def look_up_stored(typing: Any, table: Any, tile: Any, row: Any) -> Any:
    """The same by places in memory, which spares taking a vector apart.

    They are bits 32 to 47 of the doubles in a tile's row.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        origin = context.make_array(table)(context, builder, arguments[0]).data
        start = row_pointer(context, builder, tile, *arguments[1:])
        places, values = builder.bitcast(start, cgutils.intp_t.as_pointer()), _DOUBLES(ir.Undefined)
        for lane in map(_INDEX, range(LANES)):
            bits = builder.load(builder.gep(places, [lane]))
            place = builder.and_(builder.lshr(bits, bits.type(32)), bits.type(0xFFFF))
            value = builder.load(builder.gep(origin, [place]))
            values = builder.insert_element(values, value, lane)
        return values

    return _vector(table, tile, types.intp), emit


def empty_tile(n_rows: int) -> NDArray[np.float64]:
    """Give a tile of doubles whose rows each lie in one cache line."""
    room = np.empty((n_rows + 1) * LANES)
    first = -room.ctypes.data // room.itemsize % LANES
    return room[first : first + n_rows * LANES].reshape(n_rows, LANES)
