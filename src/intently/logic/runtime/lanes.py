"""A vector of floats for Numba, one lane per subject.

Numba cannot vectorize the traversal by itself, because every slot's address comes from an index
array. These primitives emit LLVM's vector instructions, which LLVM fits to the processor at hand.
Each lane's result is the same to the bit whatever the other lanes hold.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import njit, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 4

# For functions that only kernels call. They allocate nothing, so need not count references.
inner = njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy")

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


def _pointer_to(element: types.Type) -> types.CPointer:
    return types.CPointer(types.uint8 if element == types.boolean else element)


@intrinsic
def bare(typing: Any, record: types.BaseNamedTuple) -> Any:
    """The named tuple with a pointer in place of each contiguous array.

    Numba passes an array as seven words or more; with dozens of them, calls would cost more than a
    small circuit does, and compiling would take twice as long. The caller keeps the arrays alive.
    """
    fields = [_pointer_to(each.dtype) if isinstance(each, types.Array) else each for each in record]
    if any(isinstance(each, types.Array) and each.layout != "C" for each in record):
        return None
    result = types.NamedTuple(fields, record.instance_class)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        members = [builder.extract_value(values[0], index) for index in range(len(fields))]
        for index, kind in enumerate(record):
            if isinstance(kind, types.Array):
                members[index] = context.make_array(kind)(context, builder, members[index]).data
        return context.make_tuple(builder, result, members)

    return result(record), emit


def _address(builder: ir.IRBuilder, pointer: ir.Value, index: ir.Value) -> ir.Value:
    return builder.gep(builder.bitcast(pointer, _DOUBLES.as_pointer()), [index])


@intrinsic
def load(typing: Any, pointer: types.CPointer, index: types.Integer) -> Any:
    """Vector number `index`."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.load(_address(builder, *values), align=8, typ=_DOUBLES)

    return _LANES(pointer, types.int64), emit


@intrinsic
def store(typing: Any, pointer: types.CPointer, index: types.Integer, lanes: _LanesType) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(builder, *values[:2]), align=8)

    return types.void(pointer, types.int64, lanes), emit


@intrinsic
def gather(
    typing: Any,
    pointer: types.CPointer,
    offset: types.Integer,
    places: types.CPointer,
    row: types.Integer,
) -> Any:
    """`pointer[offset + places[row, lane]]` in each lane."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        source, result = builder.gep(values[0], [values[1]]), _doubles(0)
        own = builder.gep(values[2], [builder.mul(values[3], values[3].type(LANES))])
        for lane in map(ir.IntType(32), range(LANES)):
            element = builder.load(builder.gep(source, [builder.load(builder.gep(own, [lane]))]))
            number = context.cast(builder, element, pointer.dtype, types.float64)
            result = builder.insert_element(result, number, lane)
        return result

    return _LANES(pointer, types.int64, places, types.int64), emit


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
    """For whole exponents up to 0. Below the range of normal floats, it is 0."""
    biased, least = builder.fadd(exponent, _doubles(_INTEGRAL + _BIAS)), _doubles(_INTEGRAL)
    biased = builder.select(builder.fcmp_ordered(">", biased, least), biased, least)
    return builder.bitcast(
        builder.shl(builder.bitcast(biased, _WORDS), _words(_FRACTION_BITS)), _DOUBLES
    )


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
