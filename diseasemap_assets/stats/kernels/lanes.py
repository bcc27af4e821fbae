"""A numba type for a few numbers that move together in vector registers.

The penalised solvers fit eight models in one pass over the data, one in each lane, and the Cox model reads four
columns at a time. LLVM does not keep such short arrays in registers by itself, and this type lets those loops read
like the loops for single numbers. Arrays must be C-ordered, and bounds are not checked.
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
    def __init__(self, dtype: types.Float, width: int = N_LANES) -> None:
        self.dtype, self.width = dtype, width
        self.vector = ir.VectorType(ir.FloatType() if dtype == types.float32 else ir.DoubleType(), width)
        super().__init__(name=f"Lanes({dtype} x {width})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, lanes.vector)


FOUR = LanesType(types.float64, 4)


def _address(context: Any, builder: Any, signature: Any, args: Any, step: int, lanes: LanesType | None) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    first = builder.gep(array.data, [builder.mul(index, index.type(step))])
    return builder.bitcast(first, lanes.vector.as_pointer()) if lanes else first


def _convert(context: Any, builder: Any, value: Any, given: types.Type, wanted: LanesType) -> Any:
    if not isinstance(given, LanesType):
        one = builder.insert_element(
            wanted.vector(ir.Undefined), context.cast(builder, value, given, wanted.dtype), ir.IntType(32)(0)
        )
        return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), wanted.width)(None))
    if given == wanted:
        return value
    return (builder.fpext if wanted.dtype == types.float64 else builder.fptrunc)(value, wanted.vector)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Typed:
    """The `index`-th group of eight numbers."""
    lanes = LanesType(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, N_LANES, lanes), align=4)

    return lanes(array, index), emit


@intrinsic
def four(_: Any, array: Any, position: Any) -> Typed:
    """The four numbers from this position of the flattened array, in double precision."""
    stored = LanesType(array.dtype, 4)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.load(_address(context, builder, signature, args, 1, stored), align=4)
        return _convert(context, builder, value, stored, FOUR)

    return FOUR(array, position), emit


@intrinsic
def item(_: Any, array: Any, position: Any) -> Typed:
    """The number at this position of the flattened array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, 1, None))

    return array.dtype(array, position), emit


@intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Typed:
    """Start fetching this position of the flattened array from memory. It may lie beyond the end."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address, whole = (
            builder.bitcast(_address(context, builder, signature, args, 1, None), cgutils.voidptr_t),
            ir.IntType(32),
        )
        kind = ir.FunctionType(ir.VoidType(), [address.type, whole, whole, whole])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"),
            [address, whole(0), whole(3), whole(1)],
        )

    return types.none(array, position), emit


@intrinsic
def zero_four(_: Any) -> Typed:
    return FOUR(), lambda *_: FOUR.vector(None)


def _writer(is_adding: bool) -> Any:
    """Writes the `index`-th group of as many numbers as the value has, in the array's own precision."""

    @intrinsic
    def write(_: Any, array: Any, index: Any, value: Any) -> Typed:
        lanes = LanesType(array.dtype, getattr(value, "width", N_LANES))

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            address = _address(context, builder, signature, args, lanes.width, lanes)
            result = _convert(context, builder, args[2], value, lanes)
            if is_adding:
                result = builder.fadd(builder.load(address, align=4), result, flags=["contract"])
            builder.store(result, address, align=4)

        return types.none(array, index, value), emit

    return write


store, add_to = _writer(is_adding=False), _writer(is_adding=True)


@intrinsic
def lane_sum(_: Any, x: Any) -> Typed:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total, half = args[0], x.width // 2
        while half:
            order = ir.VectorType(ir.IntType(32), x.width)([lane ^ half for lane in range(x.width)])
            total, half = builder.fadd(total, builder.shuffle_vector(total, total, order)), half // 2
        return builder.extract_element(total, ir.IntType(32)(0))

    return x.dtype(x), emit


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
def exp(_: Any, x: Any, limit: Any) -> Typed:
    """exp to the last digit or two, with the argument held within +-`limit`, which must leave the result normal."""
    bits, fraction_bits, degree = (32, 23, 6) if x.dtype == types.float32 else (64, 52, 12)
    floats, integers = x.vector, ir.VectorType(ir.IntType(bits), x.width)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def multiply_add(a: Any, b: Any, c: Any) -> Any:
            return builder.fadd(builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])

        highest = _convert(context, builder, args[1], limit, x)
        held = _smaller(builder, _larger(builder, args[0], builder.fneg(highest)), highest)
        rint = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(floats, [floats]), f"llvm.rint.v{x.width}f{bits}"
        )
        twos = builder.call(rint, [builder.fmul(held, floats(1 / math.log(2)))])
        rest = multiply_add(twos, floats(-math.log(2)), held)
        # Estrin's scheme, whose steps do not wait for each other as Horner's do.
        terms, power = [floats(1 / math.factorial(k)) for k in range(degree + 1)], rest
        while len(terms) > 1:
            pairs = [multiply_add(high, power, low) for low, high in zip(terms[::2], terms[1::2])]
            terms, power = pairs + terms[2 * len(pairs) :], builder.fmul(power, power)
        whole = builder.sext(builder.fptosi(twos, ir.VectorType(ir.IntType(32), x.width)), integers)
        exponent = builder.shl(whole, integers(fraction_bits))
        return builder.bitcast(builder.add(builder.bitcast(terms[0], integers), exponent), floats)

    return x(x, limit), emit


@intrinsic
def leading_zeros(_: Any, number: Any) -> Typed:
    """Of a 64-bit integer, in one instruction."""
    return types.int64(types.int64), lambda context, builder, signature, args: builder.ctlz(args[0], ir.IntType(1)(0))
