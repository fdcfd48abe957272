"""Intrinsics for sums in plain floats. tiles.pyi documents each."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastparse.kernels.core.numba_internals import cgutils
from fastparse.kernels.core.simd import I32, Vector, address, call_llvm, cpu_features, shuffle
from fastparse.kernels.inference.lanes import LANES

_FLUSH_TO_ZERO = 1 << 15  # in x86's MXCSR


@intrinsic
def transpose(
    typing: Any, source: Any, first: Any, step: Any, target: Any, place: Any, stride: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def locate(side: int, row: int) -> Any:
            array, start, gap = args[side : side + 3]
            index = builder.add(start, builder.mul(gap, gap.type(row)))
            access = types.void(signature.args[side], types.intp)
            return address(context, builder, access, [array, index], LANES)

        rows = [builder.load(locate(0, row), align=1) for row in range(LANES)]
        stored = context.get_value_type(Vector(target.dtype, LANES))
        if target.dtype.bitwidth < source.dtype.bitwidth:  # the narrower type moves faster
            rows = [builder.fptrunc(row, stored) for row in rows]
        for run in (1, 2, 4, 8):  # swap the corners of ever larger squares
            low = [k + LANES - run if k & run else k for k in range(LANES)]
            high = [k + run for k in low]
            rows = [
                shuffle(builder, rows[row & ~run], rows[row | run], high if row & run else low)
                for row in range(LANES)
            ]
        for row, vector in enumerate(rows):
            builder.store(builder.fpext(vector, stored), locate(3, row), align=1)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), generate


@intrinsic
def fold(typing: Any, tile: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, count = args[0], tile.count
        while count > LANES:
            count //= 2
            halves = (shuffle(builder, value, value, range(k, k + count)) for k in (0, count))
            value = builder.fadd(*halves)
        return value

    return Vector(tile.dtype, LANES)(tile), generate


@intrinsic
def add_scaled(typing: Any, sums: Any, tile: Any, factor: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = []
        for k in range(0, tile.count, LANES):  # a long copy of the factor would fill the registers
            sum_, part = (shuffle(builder, arg, arg, range(k, k + LANES)) for arg in args[:2])
            parts.append(call_llvm(builder, "fmuladd", sum_.type, [part, args[2], sum_]))
        while len(parts) > 1:
            both = range(2 * parts[0].type.count)
            parts = [shuffle(builder, *parts[k : k + 2], both) for k in range(0, len(parts), 2)]
        return parts[0]

    return sums(sums, tile, factor), generate


@intrinsic
def has_wide_registers(typing: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.get_constant(types.boolean, "avx512f" in cpu_features(context))

    return types.boolean(), generate


def _control(builder: Any, name: str, word: Any) -> None:
    if builder.module.triple.startswith("x86_64"):
        prototype = ir.FunctionType(ir.VoidType(), [word.type])
        function = cgutils.get_or_insert_function(builder.module, prototype, f"llvm.x86.sse.{name}")
        builder.call(function, [word])


@intrinsic
def flush_subnormals(typing: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = cgutils.alloca_once_value(builder, I32(0))
        _control(builder, "stmxcsr", word)
        before = builder.load(word)
        builder.store(builder.or_(before, I32(_FLUSH_TO_ZERO)), word)
        _control(builder, "ldmxcsr", word)
        return before

    return types.int32(), generate


@intrinsic
def restore_subnormals(typing: Any, mode: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _control(builder, "ldmxcsr", cgutils.alloca_once_value(builder, args[0]))

    return types.void(types.int32), generate
