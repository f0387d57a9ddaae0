"""Sixteen float32 values as one SIMD value, for use inside kernels.

LLVM lowers the vectors to the machine's instruction set (AVX-512, AVX2, NEON). They support
`+ - * /`, and are read from and written to the last_index axis of C-contiguous float32 arrays
whose width is a multiple of LANES, such as `allocate_padded` returns.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_CACHE_LINE_BYTES = 64
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)
_INT_VECTOR = ir.VectorType(_INT, LANES)


def allocate_padded(*shape: int) -> np.ndarray:
    """Return float32 zeros with the last_index axis rounded up to LANES, aligned to cache lines."""
    shape = (*shape[:-1], -(-shape[-1] // LANES) * LANES)
    element_count = int(np.prod(shape))
    memory = np.zeros(element_count + LANES, np.float32)
    offset = -memory.ctypes.data % _CACHE_LINE_BYTES // memory.itemsize
    return memory[offset : offset + element_count].reshape(shape)


def pad_array(values: np.ndarray) -> np.ndarray:
    """Return a padded copy."""
    out = allocate_padded(*values.shape)
    out[..., : values.shape[-1]] = values
    return out


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="ctm_plugin.Lanes")


_vector_type = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _get_vector_pointer(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
    """Return a pointer to array[index], where those are the first two of `args`."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    if isinstance(index_type, types.Integer):
        typed_indices = [(args[1], index_type)]
    else:
        typed_indices = list(zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True))
    index = [context.cast(builder, *typed_index, types.intp) for typed_index in typed_indices]
    if context.enable_boundscheck:
        last_index = [*index[:-1], builder.add(index[-1], index[-1].type(LANES - 1))]
        cgutils.get_item_pointer(context, builder, array_type, array, last_index, boundscheck=True)
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, _VECTOR.as_pointer())


def _is_float32_c_array(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


def _shuffle_lanes(builder: ir.IRBuilder, first: Any, second: Any, order: Iterable[int]) -> Any:
    return builder.shuffle_vector(first, second, _INT_VECTOR(list(order)))


@intrinsic
def load(typing_context: Any, array: Any, index: Any) -> Any:
    """Read array[index] and the fifteen values after it."""

    def generate_code(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        return builder.load(
            _get_vector_pointer(context, builder, signature, args), align=4, typ=_VECTOR
        )

    return (_vector_type(array, index), generate_code) if _is_float32_c_array(array) else None


@intrinsic
def store(typing_context: Any, array: Any, index: Any, value: Any) -> Any:
    """Write array[index] and the fifteen values after it."""

    def generate_code(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        builder.store(args[2], _get_vector_pointer(context, builder, signature, args), align=4)

    return (
        (types.void(array, index, _vector_type), generate_code)
        if _is_float32_c_array(array)
        else None
    )


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Prefetch the values that `load` would read into the cache."""

    def generate_code(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        pointer = builder.bitcast(
            _get_vector_pointer(context, builder, signature, args), cgutils.voidptr_t
        )
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        # A read, with the highest temporal locality, into the data cache.
        builder.call(function, [pointer, _INT(0), _INT(3), _INT(1)])

    return (types.void(array, index), generate_code) if _is_float32_c_array(array) else None


@intrinsic
def splat(typing_context: Any, value: Any) -> Any:
    """Broadcast a scalar to every lane."""

    def generate_code(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), args[0], _INT(0))
        return _shuffle_lanes(builder, first, first, [0] * LANES)

    return _vector_type(types.float32), generate_code


@intrinsic
def reduce_add(typing_context: Any, value: Any) -> Any:
    """Return the sum of the lanes."""

    def generate_code(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        sums = args[0]
        for step in (8, 4, 2, 1):
            swapped = _shuffle_lanes(builder, sums, sums, (lane ^ step for lane in range(LANES)))
            sums = builder.fadd(sums, swapped)
        return builder.extract_element(sums, _INT(0))

    return types.float32(_vector_type), generate_code


@intrinsic
def prefix_sum(typing_context: Any, value: Any) -> Any:
    """Return the lanes' cumulative sums."""

    def generate_code(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        sums = args[0]
        for step in (1, 2, 4, 8):
            shifted = _shuffle_lanes(
                builder, _VECTOR(None), sums, range(LANES - step, 2 * LANES - step)
            )
            sums = builder.fadd(sums, shifted)
        return sums

    return _vector_type(_vector_type), generate_code


@intrinsic
def compare_greater(typing_context: Any, value: Any, bound: Any) -> Any:
    """Return a mask whose bit i is set if lane i of `value` exceeds that of `bound`."""

    def generate_code(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *args), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(_vector_type, _vector_type), generate_code


@intrinsic
def find_lowest_bit(typing_context: Any, bits: Any) -> Any:
    """Return the position of the lowest set bit."""

    def generate_code(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), generate_code


@intrinsic
def maximum(typing_context: Any, first: Any, second: Any) -> Any:
    """Return each lane's maximum."""

    def generate_code(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args), *args)

    return _vector_type(_vector_type, _vector_type), generate_code


@intrinsic
def split_exponent(typing_context: Any, value: Any) -> Any:
    """Return m in [1, 2) and e such that each positive lane is m 2^e."""

    def generate_code(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], _INT_VECTOR)
        biased_exponent = builder.lshr(bits, _INT_VECTOR([23] * LANES))
        exponent = builder.sub(biased_exponent, _INT_VECTOR([127] * LANES))
        fraction = builder.and_(bits, _INT_VECTOR([0x7FFFFF] * LANES))
        mantissa = builder.or_(fraction, _INT_VECTOR([0x3F800000] * LANES))
        results = [builder.bitcast(mantissa, _VECTOR), builder.sitofp(exponent, _VECTOR)]
        return context.make_tuple(builder, signature.return_type, results)

    return types.UniTuple(_vector_type, 2)(_vector_type), generate_code  # type: ignore[attr-defined]


def _register_operators(
    operators: Iterable[Callable[..., Any]], emit_instruction: Callable[..., Any]
) -> None:
    """Implement binary `operators` on vectors by `emit_instruction`, a method of `IRBuilder`."""

    @intrinsic
    def apply_instruction(typing_context: Any, first: Any, second: Any) -> Any:
        def generate_code(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
            return emit_instruction(builder, *args, flags=["contract"])

        return _vector_type(_vector_type, _vector_type), generate_code

    def select_implementation(first: Any, second: Any) -> Any:
        def apply_operator(first: Any, second: Any) -> Any:
            return apply_instruction(first, second)

        return apply_operator if first == second == _vector_type else None

    for function in operators:
        overload(function)(select_implementation)


_register_operators((operator.add, operator.iadd), ir.IRBuilder.fadd)
_register_operators((operator.sub, operator.isub), ir.IRBuilder.fsub)
_register_operators((operator.mul, operator.imul), ir.IRBuilder.fmul)
_register_operators((operator.truediv,), ir.IRBuilder.fdiv)
