"""Sets of up to 64 members as the bits of an integer. bits.pyi documents each function."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastparse.kernels.core.numba_internals import cgutils
from fastparse.kernels.core.simd import broadcast


@intrinsic
def lanes_above(typing: Any, vector: Any, bound: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        limit = broadcast(context, builder, args[1], bound, vector)
        bits = builder.bitcast(builder.fcmp_ordered(">", args[0], limit), ir.IntType(vector.count))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(vector, bound), generate


@intrinsic
def trailing_zeros(typing: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), generate


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), generate
