"""A numba type for eight numbers that move together in one vector register.

The penalised solvers fit eight models in one pass over the data, one in each lane. LLVM does not keep such short
arrays in registers by itself, and this type lets those loops read like the loops for a single model.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

N_LANES = 8
intrinsic: Callable[..., Any] = extending.intrinsic  # its own type keeps the first argument, which callers omit
Typed = tuple[Any, Callable[..., Any]]  # a signature, and the function that emits its code


class LanesType(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        self.vector = ir.VectorType(ir.FloatType() if dtype == types.float32 else ir.DoubleType(), N_LANES)
        super().__init__(name=f"Lanes({dtype})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    row = context.cast(builder, args[1], signature.args[1], types.intp)
    first = builder.gep(array.data, [builder.mul(row, row.type(N_LANES))])
    return builder.bitcast(first, LanesType(signature.args[0].dtype).vector.as_pointer())


def _convert(context: Any, builder: Any, value: Any, given: types.Type, wanted: LanesType) -> Any:
    if not isinstance(given, LanesType):
        one = builder.insert_element(
            wanted.vector(ir.Undefined), context.cast(builder, value, given, wanted.dtype), ir.IntType(32)(0)
        )
        return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), N_LANES)(None))
    if given == wanted:
        return value
    return (builder.fpext if wanted.dtype == types.float64 else builder.fptrunc)(value, wanted.vector)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Typed:
    """The `index`-th group of eight numbers in a C-ordered array. Bounds are not checked."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return LanesType(array.dtype)(array, index), emit


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Typed:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes = _convert(context, builder, args[2], value, LanesType(array.dtype))
        builder.store(lanes, _address(context, builder, signature, args), align=4)

    return types.none(array, index, value), emit


@intrinsic
def add_to(_: Any, array: Any, index: Any, value: Any) -> Typed:
    """Add in the array's own precision."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        lanes = _convert(context, builder, args[2], value, LanesType(array.dtype))
        builder.store(builder.fadd(builder.load(address, align=4), lanes, flags=["contract"]), address, align=4)

    return types.none(array, index, value), emit


def _elementwise(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    """A two-operand operation. The result has the type of the first operand that is lanes; a scalar fills all."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Typed:
        result = a if isinstance(a, LanesType) else b

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return instruction(builder, *(_convert(context, builder, *arg, result) for arg in zip(args, (a, b))))

        return result(a, b), emit

    return apply


def _define_operator(instruction: str, *symbols: Any) -> None:
    apply = _elementwise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for symbol in symbols:
        overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if LanesType in (type(a), type(b)) else None)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


maximum = _elementwise(_larger)


@intrinsic
def exp(_: Any, x: Any) -> Typed:
    """exp of single-precision lanes, to their last digit or two, with the argument held within +-60."""
    floats, integers = x.vector, ir.VectorType(ir.IntType(32), N_LANES)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def multiply_add(a: Any, b: Any, c: Any) -> Any:
            return builder.fadd(builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])

        held = _smaller(builder, _larger(builder, args[0], floats(-60.0)), floats(60.0))
        rint = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(floats, [floats]), f"llvm.rint.v{N_LANES}f32"
        )
        twos = builder.call(rint, [builder.fmul(held, floats(1 / math.log(2)))])
        rest = multiply_add(twos, floats(-math.log(2)), held)
        series = floats(1 / math.factorial(6))
        for power in range(5, -1, -1):
            series = multiply_add(series, rest, floats(1 / math.factorial(power)))
        exponent = builder.shl(builder.fptosi(twos, integers), integers(23))
        return builder.bitcast(builder.add(builder.bitcast(series, integers), exponent), floats)

    return (x(x), emit) if x.dtype == types.float32 else None  # type: ignore[return-value]


@intrinsic
def leading_zeros(_: Any, number: Any) -> Typed:
    """Of a 64-bit integer, in one instruction."""
    return types.int64(types.int64), lambda context, builder, signature, args: builder.ctlz(args[0], ir.IntType(1)(0))
