"""The product of a few rows of activations and a panel of weights, by each CPU's own instructions.

Some CPUs add a column's products in 16 bits for RUN rows, in two sums: one for the first pair of
each quad, and one for the second. Activations are at most TOP, and weights are rounded so that no
such sum can overflow. Every CPU therefore gets the same integers. See products.pyi.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastparse.kernels.biaffine.layout import PANEL, QUAD, RUN, TILE
from fastparse.kernels.core.numba_internals import cgutils, check_bounds
from fastparse.kernels.core.simd import I32, cpu_features, shuffle

I8, I16, I64 = ir.IntType(8), ir.IntType(16), ir.IntType(64)


class Instructions(NamedTuple):
    needs: str  # a feature of the CPU, as LLVM names it
    columns: int  # in one vector
    vectors: int  # for each row, that fit the registers together
    narrow: bool  # whether the sums have 16 bits
    add_products: Callable[[Any, Any, Any, Any], Any]  # of builder, sums, activations and weights


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _vnni(builder: Any, sums: Any, activations: Any, weights: Any) -> Any:
    operands = (builder.bitcast(operand, sums.type) for operand in (activations, weights))
    name = f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}"
    return _call(builder, name, sums.type, sums, *operands)


def _sdot(builder: Any, sums: Any, activations: Any, weights: Any) -> Any:
    name = "llvm.aarch64.neon.sdot.v4i32.v16i8"
    return _call(builder, name, sums.type, sums, weights, activations)


def _pmaddubsw(name: str, builder: Any, sums: Any, activations: Any, weights: Any) -> Any:
    return builder.add(sums, _call(builder, f"llvm.x86.{name}", sums.type, activations, weights))


def _add_neighbours(builder: Any, vector: Any) -> Any:
    picks = (range(k, vector.type.count, 2) for k in (0, 1))
    return builder.add(*(shuffle(builder, vector, vector, half) for half in picks))


def _portable(builder: Any, sums: Any, activations: Any, weights: Any) -> Any:
    wide = ir.VectorType(I16, weights.type.count)
    products = builder.mul(builder.sext(activations, wide), builder.sext(weights, wide))
    return builder.add(sums, _add_neighbours(builder, products))


INSTRUCTIONS = (  # fastest first
    Instructions("avx512vnni", 16, 4, False, _vnni),
    Instructions("avxvnni", 8, 2, False, _vnni),
    Instructions("avx512bw", 16, 4, True, partial(_pmaddubsw, "avx512.pmaddubs.w.512")),
    Instructions("avx2", 8, 2, True, partial(_pmaddubsw, "avx2.pmadd.ub.sw")),
    Instructions("dotprod", 4, 4, False, _sdot),
    Instructions("", 4, 2, True, _portable),
)


def available(context: Any) -> list[Instructions]:
    """Those that the CPU has, for which a Numba context compiles."""
    features = {"", *cpu_features(context)}
    return [choice for choice in INSTRUCTIONS if choice.needs in features]


def _as_vector(builder: Any, pointer: Any, index: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), kind.as_pointer())


def _add_run(
    builder: Any, use: Instructions, sums: Any, weights: Any, rows: list[Any], quads: Any
) -> None:
    """Add the products of so many quads of each row, for the columns that fit the registers."""
    wide, packed = ir.VectorType(I32, use.columns), ir.VectorType(I8, QUAD * use.columns)
    kind = ir.VectorType(I16, 2 * use.columns) if use.narrow else wide
    places = [(row, vector) for row in range(TILE) for vector in range(use.vectors)]
    registers = {place: cgutils.alloca_once_value(builder, kind(None)) for place in places}
    with cgutils.for_range(builder, quads) as loop:
        line = builder.gep(weights, [builder.mul(loop.index, I64(PANEL * QUAD))])
        vectors = [
            builder.load(_as_vector(builder, line, I64(k * packed.count), packed), align=1)
            for k in range(use.vectors)
        ]
        for row, start in enumerate(rows):
            quad = _as_vector(builder, start, builder.mul(loop.index, I64(QUAD)), I32)
            first = builder.insert_element(wide(None), builder.load(quad, align=1), I32(0))
            repeated = builder.bitcast(shuffle(builder, first, first, [0] * use.columns), packed)
            for k, vector in enumerate(vectors):
                register = registers[row, k]
                total = use.add_products(builder, builder.load(register), repeated, vector)
                builder.store(total, register)
    for (row, k), register in registers.items():
        total = builder.load(register)
        if use.needs == "avx2":  # LLVM does not find this instruction
            total = _call(builder, "llvm.x86.avx2.pmadd.wd", wide, total, kind([1] * kind.count))
        elif use.narrow:
            total = _add_neighbours(builder, builder.sext(total, ir.VectorType(I32, kind.count)))
        target = _as_vector(builder, sums, I64(row * PANEL + k * use.columns), wide)
        builder.store(builder.add(builder.load(target, align=4), total), target, align=4)


def tile_product(choose: Callable[[Any], Instructions]) -> Any:
    @intrinsic
    def add(typing: Any, sums: Any, weights: Any, start: Any, source: Any, rows: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            use = choose(context)
            out, matrix, inputs, chosen = (
                context.make_array(signature.args[k])(context, builder, args[k])
                for k in (0, 1, 3, 4)
            )
            depth = builder.extract_value(inputs.shape, 1)
            last = builder.add(args[2], builder.sub(builder.mul(depth, I64(PANEL)), I64(1)))
            check_bounds(context, builder, last, 1, matrix.nitems)
            starts = []
            for k in range(TILE):
                index = builder.mul(builder.load(builder.gep(chosen.data, [I64(k)])), depth)
                check_bounds(context, builder, index, 1, inputs.nitems)
                starts.append(builder.gep(inputs.data, [index]))
            run, columns = I64(RUN) if use.narrow else depth, use.columns * use.vectors
            with (
                cgutils.for_range_slice(builder, I64(0), depth, run) as (row, _),
                cgutils.for_range_slice(builder, I64(0), I64(PANEL), I64(columns)) as (column, _),
            ):
                at = builder.add(builder.mul(row, I64(PANEL)), builder.mul(column, I64(QUAD)))
                _add_run(
                    builder,
                    use,
                    builder.gep(out.data, [column]),
                    builder.gep(matrix.data, [builder.add(args[2], at)]),
                    [builder.gep(pointer, [row]) for pointer in starts],
                    builder.udiv(run, I64(QUAD)),
                )

        return types.void(sums, weights, types.int64, source, rows), generate

    return add


add_products = tile_product(lambda context: available(context)[0])
