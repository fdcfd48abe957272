"""Fixed-width vectors as a Numba type, in portable LLVM IR that runs on any CPU.

simd.pyi documents each function. Indices count elements from the start of a contiguous array.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from fastparse.kernels.core.numba_internals import (
    WITHOUT_WRAPPERS,
    RequireLiteralValue,
    cgutils,
    check_bounds,
)

I32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}x{count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def literal(count: Any) -> int:
    if not isinstance(count, types.IntegerLiteral):
        raise RequireLiteralValue(count)
    return count.literal_value


def is_float(dtype: Any) -> bool:
    return isinstance(dtype, types.Float)


def cpu_features(context: Any) -> set[str]:
    """Those of the CPU for which a Numba context compiles, as LLVM names them."""
    triple, _, listed = context.codegen().magic_tuple()
    features = {name[1:] for name in listed.split(",") if name.startswith("+")}
    if triple.startswith("arm64-apple"):  # all have it, but LLVM may list nothing
        features.add("dotprod")
    return features


def call_llvm(builder: Any, name: str, result: Any, args: list[Any], **flags: Any) -> Any:
    """Call an LLVM intrinsic that is overloaded on the type of its last argument."""
    last = args[-1].type
    if isinstance(last, ir.VectorType):
        name += f".v{last.count}{last.element.intrinsic_name}"
    else:
        name += f".{last.intrinsic_name}"
    signature = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, args, **flags)


def shuffle(builder: Any, a: Any, b: Any, picks: Any) -> Any:
    picks = list(picks)
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(I32, len(picks)), picks))


def broadcast(context: Any, builder: Any, value: Any, source: Any, vector: Vector) -> Any:
    if isinstance(source, Vector):
        return value
    scalar = context.cast(builder, value, source, vector.dtype)
    first = builder.insert_element(context.get_value_type(vector)(ir.Undefined), scalar, I32(0))
    return shuffle(builder, first, first, [0] * vector.count)


def address(context: Any, builder: Any, signature: Any, args: Any, count: int) -> Any:
    """A pointer to `count` elements of the array `args[0]`, from index `args[1]`."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    check_bounds(context, builder, index, count, array.nitems)
    pointer = builder.gep(array.data, [index], inbounds=True)
    return builder.bitcast(pointer, ir.VectorType(array.data.type.pointee, count).as_pointer())


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, index: Any, count: Any) -> Any:
    vector = Vector(array.dtype, literal(count))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address(context, builder, signature, args, vector.count), align=1)

    return vector(array, index, count), generate


@intrinsic
def load_like(typing: Any, other: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        access = types.void(array, index)
        return builder.load(address(context, builder, access, args[1:], other.count), align=1)

    return Vector(array.dtype, other.count)(other, array, index), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], address(context, builder, signature, args, vector.count), align=1)

    return (types.void(array, index, vector), generate) if array.dtype == vector.dtype else None


@intrinsic(prefer_literal=True)
def splat(typing: Any, value: Any, count: Any) -> Any:
    vector = Vector(types.unliteral(value), literal(count))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return broadcast(context, builder, args[0], value, vector)

    return vector(value, count), generate


@intrinsic
def lane(typing: Any, vector: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return vector.dtype(vector, index), generate


@intrinsic
def convert(typing: Any, vector: Any, dtype: Any) -> Any:
    old = vector.dtype
    new = dtype.dtype  # of a NumPy scalar class, a dtype or an array

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        grows = new.bitwidth > old.bitwidth
        if is_float(old) and is_float(new):
            change = builder.fpext if grows else builder.fptrunc
        elif is_float(old) or is_float(new):
            change = builder.fptosi if is_float(old) else builder.sitofp
        else:
            change = (builder.sext if old.signed else builder.zext) if grows else builder.trunc
        return change(args[0], context.get_value_type(signature.return_type))

    return Vector(new, vector.count)(vector, dtype), generate


def _lanewise(emit: Callable[..., Any]) -> Any:
    """An intrinsic of two operands, where a scalar stands for a vector that repeats it."""

    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        vector = a if isinstance(a, Vector) else b
        if isinstance(b, Vector) and b != vector:
            return None

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            left = broadcast(context, builder, args[0], a, vector)
            return emit(
                builder, vector.dtype, left, broadcast(context, builder, args[1], b, vector)
            )

        return vector(a, b), generate

    return apply


def _instruction(signed: str, unsigned: str, floating: str) -> Any:
    def emit(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
        if is_float(dtype):
            return getattr(builder, floating)(a, b, flags=["contract"])
        return getattr(builder, signed if dtype.signed else unsigned)(a, b)

    return _lanewise(emit)


def _extremum(comparison: str) -> Any:
    def emit(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
        if is_float(dtype):
            compare = builder.fcmp_ordered
        else:
            compare = builder.icmp_signed if dtype.signed else builder.icmp_unsigned
        return builder.select(compare(comparison, a, b), a, b)

    return _lanewise(emit)


def _define_operator(name: str, apply: Any) -> None:
    def choose(a, b):  # Numba compares this signature with the lambda's, annotations included
        if isinstance(a, Vector) or isinstance(b, Vector):
            return lambda a, b: apply(a, b)

    options = {"forceinline": True, **WITHOUT_WRAPPERS}
    for spelling in (f"__{name}__", f"__i{name}__"):
        overload(getattr(operator, spelling), jit_options=options)(choose)


for _name, _instructions in {
    "add": ("add", "add", "fadd"),
    "sub": ("sub", "sub", "fsub"),
    "mul": ("mul", "mul", "fmul"),
    "truediv": ("sdiv", "udiv", "fdiv"),
    "and": ("and_", "and_", ""),
    "or": ("or_", "or_", ""),
    "xor": ("xor", "xor", ""),
    "lshift": ("shl", "shl", ""),
    "rshift": ("ashr", "lshr", ""),
}.items():
    _define_operator(_name, _instruction(*_instructions))

maximum = _extremum(">")
minimum = _extremum("<")


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        add = builder.fadd if is_float(vector.dtype) else builder.add
        value, count = args[0], vector.count
        while count > 1:  # a fixed order, so that float sums agree between CPUs
            count //= 2
            halves = (shuffle(builder, value, value, range(k, k + count)) for k in (0, count))
            value = add(*halves)
        return builder.extract_element(value, I32(0))

    return vector.dtype(vector), generate


@intrinsic
def reinterpret(typing: Any, vector: Any, dtype: Any) -> Any:
    result = Vector(dtype.dtype, vector.count * vector.dtype.bitwidth // dtype.dtype.bitwidth)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(result))

    return result(vector, dtype), generate


@intrinsic
def count_below(typing: Any, vector: Any, bound: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        limit = broadcast(context, builder, args[1], bound, vector)
        bits = builder.bitcast(
            builder.icmp_unsigned(">=", args[0], limit), ir.IntType(vector.count)
        )
        return builder.zext(builder.cttz(bits, cgutils.false_bit), ir.IntType(64))

    return types.int64(vector, bound), generate


@intrinsic
def multiply_pairs(typing: Any, a: Any, b: Any) -> Any:
    floating = is_float(a.dtype)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if floating:
            product = builder.fmul(*args)
            halves = (range(k, k + a.count // 2) for k in (0, a.count // 2))
            return builder.fadd(*(shuffle(builder, product, product, half) for half in halves))
        # LLVM turns exactly this shape into one instruction, such as x86's pmaddwd.
        product = builder.mul(*(builder.sext(arg, ir.VectorType(I32, a.count)) for arg in args))
        halves = (range(k, a.count, 2) for k in (0, 1))
        return builder.add(*(shuffle(builder, product, product, half) for half in halves))

    return Vector(a.dtype if floating else types.int32, a.count // 2)(a, b), generate


@intrinsic
def widen(typing: Any, vector: Any) -> Any:
    result = Vector(types.int16, vector.count) if vector.dtype == types.int8 else vector

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sext(args[0], context.get_value_type(result))

    return result(vector), generate
