"""Intrinsics for sets that are held as the bits of an integer. See bits.pyi."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from fastparse.kernels.core.numba_internals import cgutils
from fastparse.kernels.core.simd import broadcast


@intrinsic
def trailing_zeros(typing: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), generate


@intrinsic
def lanes_above(typing: Any, vector: Any, bound: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        above = builder.fcmp_ordered(
            ">", args[0], broadcast(context, builder, args[1], bound, vector)
        )
        result = context.get_value_type(types.int64)
        return builder.zext(builder.bitcast(above, type(result)(vector.count)), result)

    return types.int64(vector, bound), generate
