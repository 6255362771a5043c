"""Sixteen float32 values that kernels compute with at once, in vector registers.

Sentences are shorter than the loops that the compiler will vectorise by itself.
"""

import operator
from typing import TYPE_CHECKING, Any, SupportsFloat

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from dragoman.core.types import Singles

LANES = 16

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: _lanes if a == b == _lanes else None)
    lower_builtin(operation, _lanes, _lanes)(
        lambda _context, builder, _signature, arguments: getattr(builder, instruction)(
            *arguments, flags=["contract"]
        )
    )


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, index = (
        context.make_array(signature.args[0])(context, builder, arguments[0]),
        arguments[1],
    )
    if context.enable_boundscheck:
        for end in (index, builder.add(index, index.type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.bitcast(builder.gep(array.data, [index]), _VECTOR.as_pointer())


def _load(_typing: Any, array: Any, _index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _lanes(array, types.int64), generate


def _store(_typing: Any, array: Any, _index: Any, _values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return types.void(array, types.int64, _lanes), generate


def _splat(_typing: Any, _value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], _INT(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))

    return _lanes(types.float32), generate


def _total(_typing: Any, _values: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(_FLOAT, [_FLOAT, _VECTOR])
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        function = cgutils.get_or_insert_function(builder.module, shape, name)
        return builder.call(function, [_FLOAT(-0.0), arguments[0]], fastmath=["reassoc"])

    return types.float32(_lanes), generate


if TYPE_CHECKING:

    class Lanes:
        def __add__(self, other: "Lanes") -> "Lanes": ...
        def __sub__(self, other: "Lanes") -> "Lanes": ...
        def __mul__(self, other: "Lanes") -> "Lanes": ...
        def __truediv__(self, other: "Lanes") -> "Lanes": ...

    def load(array: Singles, index: int) -> Lanes:
        """The values from a flat index of a contiguous array onwards."""

    def store(array: Singles, index: int, values: Lanes) -> None:
        """The opposite of `load`."""

    def splat(value: SupportsFloat) -> Lanes:
        """One value in every lane."""

    def total(values: Lanes) -> float:
        """The sum of the lanes."""

else:
    Lanes = _LanesType
    load = intrinsic(_load)
    store = intrinsic(_store)
    splat = intrinsic(_splat)
    total = intrinsic(_total)
