"""A vector of floats for Numba, one lane per subject.

Numba cannot vectorize the traversal by itself, because every slot's address comes from an index
array. These primitives emit LLVM's vector instructions, which LLVM fits to the processor at hand.
Each lane's result is the same to the bit whatever the other lanes hold.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 4

_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_WORDS = ir.VectorType(ir.IntType(64), LANES)
_FRACTION_BITS, _BIAS = 52, 1023
_INTEGRAL = 2.0**_FRACTION_BITS  # Adding this to a small whole number puts it in the lowest bits.


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _LanesType) -> None:
        super().__init__(manager, numba_type, _DOUBLES)


_LANES = _LanesType()


def _primitive(emit: Callable[..., ir.Value]) -> Any:
    """A function of lanes, given as `emit(builder, *lanes)`."""

    def typed(*arguments: types.Type) -> Any:
        return _LANES(*arguments), lambda _, builder, __, values: emit(builder, *values)

    by_arity = (
        lambda context, a: typed(a),
        lambda context, a, b: typed(a, b),
        lambda context, a, b, c: typed(a, b, c),
        lambda context, a, b, c, d: typed(a, b, c, d),
    )
    return intrinsic(by_arity[emit.__code__.co_argcount - 2])


def _doubles(value: float) -> ir.Constant:
    return ir.Constant(_DOUBLES, [float(value)] * LANES)


def _words(value: int) -> ir.Constant:
    return ir.Constant(_WORDS, [value] * LANES)


def _address(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _DOUBLES.as_pointer()), [index])


@intrinsic
def load(typing: Any, array: types.Array, index: types.Integer) -> Any:
    """Vector number `index` of a contiguous array."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.load(_address(context, builder, signature, values), align=8, typ=_DOUBLES)

    return _LANES(array, index), emit


@intrinsic
def store(typing: Any, array: types.Array, index: types.Integer, lanes: _LanesType) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=8)

    return types.void(array, index, lanes), emit


@_primitive
def every(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """The float `value` in every lane."""
    first = builder.insert_element(_doubles(0), value, ir.IntType(32)(0))
    return builder.shuffle_vector(
        first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
    )


@_primitive
def if_above(
    builder: ir.IRBuilder, a: ir.Value, b: ir.Value, then: ir.Value, otherwise: ir.Value
) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@_primitive
def larger(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_primitive
def power_of_two(builder: ir.IRBuilder, exponent: ir.Value) -> ir.Value:
    """For whole exponents up to 0. Far below, where it could not matter to a sum, it is 0."""
    biased = builder.bitcast(builder.fadd(exponent, _doubles(_INTEGRAL + _BIAS)), _WORDS)
    power = builder.bitcast(builder.shl(biased, _words(_FRACTION_BITS)), _DOUBLES)
    return builder.select(builder.fcmp_ordered(">", exponent, _doubles(-1000)), power, _doubles(0))


@_primitive
def mantissa_of(builder: ir.IRBuilder, positive: ir.Value) -> ir.Value:
    """From 1 up to 2."""
    fraction = builder.and_(builder.bitcast(positive, _WORDS), _words(2**_FRACTION_BITS - 1))
    return builder.bitcast(builder.or_(fraction, _words(_BIAS << _FRACTION_BITS)), _DOUBLES)


@_primitive
def exponent_of(builder: ir.IRBuilder, positive: ir.Value) -> ir.Value:
    biased = builder.lshr(builder.bitcast(positive, _WORDS), _words(_FRACTION_BITS))
    integral = builder.or_(biased, _words((_BIAS + _FRACTION_BITS) << _FRACTION_BITS))
    return builder.fsub(builder.bitcast(integral, _DOUBLES), _doubles(_INTEGRAL + _BIAS))


def _define(operation: Callable[..., Any], instruction: str) -> None:
    type_callable(operation)(lambda context: lambda a, b: _LANES if a == b == _LANES else None)
    lower_builtin(operation, _LanesType, _LanesType)(
        lambda context, builder, signature, values: getattr(builder, instruction)(*values)
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
