"""Single machine instructions that Numba has no name for. Only kernels can call them."""

from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from dragoman.core.types import Array


def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        int32 = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        for_reading, keep_close, is_data = int32(0), int32(3), int32(1)
        builder.call(function, [address, for_reading, keep_close, is_data])
        return context.get_dummy_value()

    return types.void(array, types.int64), generate


def _trailing_zeros(_typing: Any, _bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


def _leading_zeros(_typing: Any, _bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctlz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


def _float_from_bits(_typing: Any, _bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.FloatType())

    return types.float32(types.int32), generate


def _load_long(_typing: Any, text: Any, _start: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(text)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(64).as_pointer())
        return builder.load(address, align=1)

    return types.int64(text, types.int64), generate


if TYPE_CHECKING:

    def prefetch(array: Array, index: int) -> None:
        """Start loading the element at a flat index of a contiguous array. Any index is safe."""

    def trailing_zeros(bits: int) -> int:
        """Of a 64-bit integer; 64 for zero."""

    def leading_zeros(bits: int) -> int:
        """Of a 64-bit integer; 64 for zero."""

    def float_from_bits(bits: int) -> float:
        """The float32 whose bits are those of an int32."""

    def load_long(text: bytes, start: int) -> int:
        """Eight bytes, which must all exist, as a little-endian integer."""

else:
    load_long = intrinsic(_load_long)
    prefetch = intrinsic(_prefetch)
    trailing_zeros = intrinsic(_trailing_zeros)
    leading_zeros = intrinsic(_leading_zeros)
    float_from_bits = intrinsic(_float_from_bits)
