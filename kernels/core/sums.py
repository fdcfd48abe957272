"""Intrinsics for saturating sums, and for several sums across lanes at once. See sums.pyi."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastparse.kernels.core.simd import Vector, broadcast, call_llvm, is_float, shuffle


@intrinsic
def add_saturating(typing: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if is_float(a.dtype):
            return builder.fadd(*args)
        return call_llvm(builder, "sadd.sat", args[0].type, list(args))

    return (a(a, b), generate) if a == b else None


@intrinsic
def four_totals(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        add = builder.fadd if is_float(a.dtype) else builder.add

        def merge(x: Any, y: Any, run: int) -> Any:
            """Alternating runs of partial sums of `x` and `y`, within each group of four lanes."""
            picks = [
                source + group + start + k
                for group in range(0, a.count, 4)
                for start in range(0, 2, run)
                for source in (0, a.count)
                for k in range(run)
            ]
            return add(*(shuffle(builder, x, y, [k + upper for k in picks]) for upper in (0, 2)))

        value, count = merge(merge(*args[:2], 1), merge(*args[2:], 1), 2), a.count
        while count > 4:
            count //= 2
            value = add(*(shuffle(builder, value, value, range(k, k + count)) for k in (0, count)))
        return value

    return Vector(a.dtype, 4)(a, b, c, d), generate


@intrinsic
def clear_leader(typing: Any, scores: Any, margin: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        top = call_llvm(builder, "vector.reduce.smax", args[0].type.element, [args[0]])
        lags = builder.sub(broadcast(context, builder, top, scores.dtype, scores), args[0])
        limit = broadcast(context, builder, args[1], margin, scores)
        close = builder.icmp_unsigned("<", lags, limit)
        bits = builder.zext(builder.bitcast(close, ir.IntType(scores.count)), ir.IntType(64))
        rivals = builder.icmp_unsigned("!=", builder.ctpop(bits), bits.type(1))
        return builder.select(rivals, bits.type(scores.count), builder.cttz(bits, ir.IntType(1)(0)))

    return types.int64(scores, margin), generate
