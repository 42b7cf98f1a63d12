"""The attributes and methods of numbers and arrays that cost next to nothing."""

from __future__ import annotations

from lanewise.frontend import floats, operators
from lanewise.frontend.arrays import ArrayLike, NumberElement, size_of
from lanewise.frontend.builtins.table import attribute_of, method_of
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import times
from lanewise.frontend.scalars import Scalar, as_python, boolean, constant, convert, integer, number
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import Known, Value
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.builder import i64
from lanewise.numeric.kinds import BOOL, FLOAT, INT

attribute_of(ArrayLike, "shape")(lambda e, a: Tuple(a.shape))
attribute_of(ArrayLike, "ndim")(lambda e, a: constant(len(a.shape)))
attribute_of(ArrayLike, "size")(lambda e, a: size_of(e, a.shape))
attribute_of(ArrayLike, "itemsize")(lambda e, a: constant(a.element.kind.itemsize))
attribute_of(ArrayLike, "nbytes")(lambda e, a: times(e, size_of(e, a.shape), constant(a.element.kind.itemsize)))


@attribute_of(ArrayLike, "dtype")
def _array_dtype(e: Emitter, a: ArrayLike) -> Value:
    if not isinstance(a.element, NumberElement):
        raise e.error(f"{a.describe()} has no dtype", fix="use .format")
    return Known(a.element.kind.dtype)


@attribute_of(Scalar, "real")
@method_of(Scalar, "conjugate")
def _real(e: Emitter, x: Scalar) -> Value:
    return convert(e, x, INT) if x.kind is BOOL else x


@attribute_of(Scalar, "imag")
def _imaginary(e: Emitter, x: Scalar) -> Value:
    return constant(0 if x.kind is BOOL else x.kind.cls(0))


@attribute_of(Scalar, "dtype")
def _dtype(e: Emitter, x: Scalar) -> Value:
    return Known(_of_numpy(e, x, "dtype").kind.dtype)


attribute_of(Scalar, "shape")(lambda e, x: _of_numpy(e, x, "shape") and Tuple([]))
attribute_of(Scalar, "ndim")(lambda e, x: _of_numpy(e, x, "ndim") and constant(0))
attribute_of(Scalar, "size")(lambda e, x: _of_numpy(e, x, "size") and constant(1))
attribute_of(Scalar, "itemsize")(lambda e, x: constant(_of_numpy(e, x, "itemsize").kind.itemsize))
method_of(Scalar, "copy")(lambda e, x: _of_numpy(e, x, "copy"))


@method_of(Scalar, "item")
def _item(e: Emitter, x: Scalar) -> Value:
    return as_python(e, _of_numpy(e, x, "item"))


def _of_numpy(e: Emitter, x: Scalar, name: str) -> Scalar:
    if x.kind.is_python:
        raise e.error(f"a Python {x.kind} has no attribute '{name}'")
    return x


@method_of(Scalar, "is_integer")
def _is_integer(e: Emitter, x: Scalar) -> Value:
    real = convert(e, x, FLOAT)
    return boolean(BOOL, e.both(floats.is_finite(e, real), e.fcmp("oeq", real.ir, e.apply(ops.FLOOR, real.ir))))


@method_of(Scalar, "bit_length")
def _bit_length(e: Emitter, x: Scalar) -> Value:
    zeros = e.apply(ops.CTLZ, _magnitude(e, x).ir, ir.FALSE)
    return operators.folded(e, int.bit_length, x) or Scalar(INT, e.apply(ops.SUB, i64(64), zeros), 0, 64)


@method_of(Scalar, "bit_count")
def _bit_count(e: Emitter, x: Scalar) -> Value:
    return operators.folded(e, int.bit_count, x) or Scalar(INT, e.apply(ops.CTPOP, _magnitude(e, x).ir), 0, 64)


def _magnitude(e: Emitter, x: Scalar) -> Scalar:
    return number(e, operators.unary(e, "abs", integer(e, x, "a number whose bits are counted")))
