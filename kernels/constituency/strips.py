"""Strips of floats that are stored in 16 bits each, and transposition. See strips.pyi."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastparse.kernels.core.simd import I32, Vector, address, shuffle

_SIDE = 16
STRIP = 2 * _SIDE
_UPPER, _HALF_UNIT = 0xFFFF0000, 0x8000


def _words(value: int) -> Any:
    return ir.Constant(ir.VectorType(I32, _SIDE), [value] * _SIDE)


@intrinsic
def pack(typing: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = (builder.bitcast(arg, ir.VectorType(I32, _SIDE)) for arg in args)
        upper, lower = (builder.add(own, _words(_HALF_UNIT)) for own in bits)
        both = builder.or_(builder.and_(upper, _words(_UPPER)), builder.lshr(lower, _words(16)))
        return builder.bitcast(both, args[0].type)

    return first(first, second), generate


@intrinsic
def unpack(typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        packed = builder.load(address(context, builder, signature, args, _SIDE), align=4)
        bits = builder.bitcast(packed, ir.VectorType(I32, _SIDE))
        halves = builder.and_(bits, _words(_UPPER)), builder.shl(bits, _words(16))
        result = context.get_value_type(signature.return_type)
        return builder.bitcast(shuffle(builder, *halves, range(STRIP)), result)

    return Vector(types.float32, STRIP)(array, index), generate


@intrinsic
def transpose(
    typing: Any, source: Any, first: Any, picks: Any, target: Any, start: Any, places: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def locate(position: int, row: int) -> Any:
            kinds, (array, base, offsets) = signature.args[position:], args[position : position + 3]
            data = context.make_array(kinds[2])(context, builder, offsets).data
            offset = builder.load(builder.gep(data, [I32(row)]))
            terms = (base, kinds[1]), (offset, kinds[2].dtype)
            index = builder.add(*(context.cast(builder, *term, types.intp) for term in terms))
            return address(
                context, builder, types.void(kinds[0], types.intp), [array, index], _SIDE
            )

        rows, half = [builder.load(locate(0, row), align=4) for row in range(_SIDE)], _SIDE // 2
        zipped = [lane + other for lane in range(_SIDE) for other in (0, _SIDE)]
        for _ in range(4):  # each round moves one bit of a row's number into that of its lanes
            rows = [
                shuffle(builder, rows[row], rows[row + half], lanes)
                for row in range(half)
                for lanes in (zipped[:_SIDE], zipped[_SIDE:])
            ]
        for row, vector in enumerate(rows):
            builder.store(vector, locate(3, row), align=4)

    return types.void(source, first, picks, target, start, places), generate
