"""Elementwise operations on fixed-point arrays. Each is a scalar function that the broadcasting driver compiles."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any

import numpy as np

from lanewise.broadcasting import Elementwise
from lanewise.fixed import numbers
from lanewise.fixed.emitter import Plain
from lanewise.fixedpoint import arrays
from lanewise.fixedpoint.complexes import from_parts, scalar_class
from lanewise.fixedpoint.scalars import Fixed
from lanewise.fixedpoint.storage import Storage, plain_array
from lanewise.numeric.fixed_format import Format, integer_format
from lanewise.numeric.fixed_objects import ArrayObject, ScalarObject

# A function of one operand ignores a second, which is None.
Function = Callable[[Any, Any], Any]
Result = Format | np.dtype[Any]

BOOL, INT, FLOAT = np.dtype(np.bool_), np.dtype(np.int64), np.dtype(np.float64)
_MOST_LOOPS = 1024
_MOST_COPIED = 4096  # up to this many items, copying operands costs less than setting up NumPy's iterator


class _Plan:
    """The loop for some operand types, and what it fills."""

    __slots__ = ("flat", "like", "loop")

    def __init__(self, function: Function, a: object, b: object, result: Result, declared: bool) -> None:
        self.like: Any = (
            arrays.FixedArray(result, np.empty(0, result.dtype), declared)
            if isinstance(result, Format)
            else np.empty(0, result)
        )
        self.loop = Elementwise(function, self.like, a, b)
        self.flat = self.loop.flat

    def run(self, a: object, b: object, shape: tuple[int, ...], is_alike: bool) -> Any:
        """`is_alike` says that every array among the operands has this shape."""
        if is_alike and len(shape) == 1:
            return (self.flat.kernel or self.flat.ready_for(shape[0]))(a, b)
        if (size := math.prod(shape)) <= _MOST_COPIED:
            result = self.flat.ready_for(size)(_flattened(a, shape), _flattened(b, shape))
            if isinstance(result, np.ndarray):
                return result.reshape(shape)
            result.storage = result.storage.reshape(shape)
            return result
        like = self.like
        out = (
            like.holding(np.empty(shape, like.spec.dtype))
            if isinstance(like, arrays.FixedArray)
            else np.empty(shape, like.dtype)
        )
        self.loop.run(out, a, b)
        return out


def _flattened(x: object, shape: tuple[int, ...]) -> object:
    if isinstance(x, ArrayObject):
        return arrays.FixedArray(x.spec, _spread(x.storage, shape))
    return _spread(x, shape) if isinstance(x, np.ndarray) else x


def _spread(items: Storage, shape: tuple[int, ...]) -> Storage:
    if items.shape == shape:
        return items.ravel()
    spread = np.empty(shape, items.dtype)
    spread[...] = items
    return spread.ravel()


_plans: dict[Hashable, _Plan] = {}


def _remember(key: Hashable, plan: _Plan) -> _Plan:
    if len(_plans) >= _MOST_LOOPS:
        _plans.clear()
    _plans[key] = plan
    return plan


def apply(function: Function, result: Result, a: object, b: object = None, declared: bool = True) -> Any:
    """A new array of `function(a, b)`, stored in the format or dtype `result`."""
    a_type, a_shape = _type_and_shape(a)
    b_type, b_shape = (None, None) if b is None else _type_and_shape(b)
    key = (function, result, declared, a_type, b_type)
    plan = _plans.get(key) or _remember(key, _Plan(function, a, b, result, declared))
    if a_shape is not None and (b_shape is None or b_shape == a_shape):
        return plan.run(a, b, a_shape, True)
    return plan.run(a, b, _broadcast_shape(a_shape or (), b_shape or ()), False)


_broadcast_shape = lru_cache(_MOST_LOOPS)(np.broadcast_shapes)


def _type_and_shape(x: object) -> tuple[Hashable, tuple[int, ...] | None]:
    if isinstance(x, ArrayObject):
        return x.spec, x.storage.shape
    if isinstance(x, np.ndarray):
        return x.dtype, x.shape
    return ((x.spec, x.declared) if isinstance(x, ScalarObject) else ()), None


def converted(a: ArrayObject, target: Format) -> Any:
    """`apply(same, target, a)`, in one look-up."""
    key = (a.spec, target)
    if (plan := _plans.get(key)) is None:
        if not target.part:
            require_real(a.spec, str(target))
        plan = _remember(key, _Plan(same, a, None, target, True))
    kernel = plan.flat.kernel
    return kernel(a, None) if kernel and a.storage.ndim == 1 else plan.run(a, None, a.storage.shape, True)


def arithmetic(function: Function, a: ArrayObject, other: Any, target: Format | None = None) -> Any:
    """`function(a, other)` in the format that it has on scalars, or else in `target`."""
    is_scalar = type(other) is Fixed
    if target is None and (is_scalar or (isinstance(other, ArrayObject) and a.storage.shape == other.storage.shape)):
        # The usual case, in one look-up: on short arrays, this bookkeeping is most of the time.
        key = (function, a.spec, other.spec, is_scalar)
        if (plan := _plans.get(key)) is None:
            result = _result(function, a.spec, other.spec, False)
            plan = _remember(key, _Plan(function, a, other, result.spec, result.declared))
        kernel = plan.flat.kernel
        return kernel(a, other) if kernel and a.storage.ndim == 1 else plan.run(a, other, a.storage.shape, True)
    found = exact_operand(other)
    if found is None:
        return NotImplemented
    operand, b_spec, is_plain = found
    if target is not None:
        if not target.part:
            require_real(b_spec, "an update of a real array")
        return apply(function, target, a, operand)
    result = _result(function, a.spec, b_spec, is_plain)
    return apply(function, result.spec, a, operand, result.declared)


def unary(function: Function, a: ArrayObject) -> Any:
    result = function(zero_of(a.spec, a.declared), None)
    return apply(function, result.spec, a, None, result.declared)


@lru_cache(_MOST_LOOPS)
def _result(function: Function, a: Format, b: Format, is_plain: bool) -> ScalarObject:
    """What the function gives on zeros, which has the format of every other result."""
    # Beside one of C's types, a plain number takes that type.
    result: ScalarObject = function(zero_of(a), zero_of(a if is_plain and a.iso_name else b))
    return result


def zero_of(spec: Format, declared: bool = True) -> Any:
    return scalar_class(spec)(spec, 0, declared)


def require_real(spec: Format, what: str) -> None:
    if spec.part:
        raise TypeError(f"{what} takes real values, not those of {spec}; use .real and .imag")


def exact_operand(value: object) -> tuple[object, Format, bool] | None:
    """An operand as a loop takes it, its format, and whether it was a plain number. None if it is no operand."""
    if isinstance(value, (ArrayObject, ScalarObject)):
        return value, value.spec, False
    if isinstance(value, complex):
        number_pair = from_parts(*(Fixed(part.spec, part.raw, False) for part in map(_plain, (value.real, value.imag))))
        return number_pair, number_pair.spec, False
    if (number := numbers.plain_operand(value)) is not None:
        # In its narrowest format it keeps the lanes narrow, as an argument of type int wouldn't.
        return Fixed(number.spec, number.raw, True), number.spec, True
    if not isinstance(value, np.ndarray | list | tuple):
        return None
    array = native_array(value)
    if array.dtype.kind not in "biu":
        raise TypeError(
            f"fixed-point arithmetic is exact, and takes no array of {array.dtype}; "
            "give it a format first, as in lw.Q(1, 15).array(values)"
        )
    return array, integer_format(1 if array.dtype.kind == "b" else 8 * array.itemsize, array.dtype.kind == "i"), True


def _plain(value: float) -> Plain[int]:
    number = numbers.plain_operand(value)
    assert number is not None
    return number


def native_array(values: Any) -> np.ndarray[Any, Any]:
    """An ndarray that a kernel can take, if its items are numbers."""
    array = plain_array(values)
    return array.astype(np.float32 if array.dtype == np.float16 else array.dtype.newbyteorder("="), copy=False)


def compare(relation: Function, a: ArrayObject, other: object) -> Any:
    if isinstance(other, (ArrayObject, Fixed)) and not (a.spec.part or other.spec.part):
        return apply(relation, BOOL, a, other)
    if a.spec.part or isinstance(other, complex) or (isinstance(other, ArrayObject | ScalarObject) and other.spec.part):
        return _compare_complex(relation, a, other)
    if isinstance(other, np.integer | np.bool_):
        other = int(other)
    if isinstance(other, np.ndarray | list | tuple):
        other = native_array(other)
        if other.dtype.kind not in "biuf":
            return NotImplemented
    else:
        if not isinstance(other, numbers.Ratio):
            return NotImplemented
        if numbers.is_nan(other):
            return np.full(a.storage.shape, relation is not_equal)
        stand_in = numbers.comparable_number(other, a.spec)
        other = Fixed(stand_in.spec, stand_in.raw, True)
    return apply(relation, BOOL, a, other)


def _compare_complex(relation: Function, a: Any, other: Any) -> Any:
    if relation not in (equal, not_equal):
        raise TypeError("complex values have no order; compare .real or .imag")
    if isinstance(other, list | tuple):
        other = np.asarray(other)
    if not hasattr(other, "imag"):
        return NotImplemented
    same_parts = (a.real == other.real) & (a.imag == other.imag)
    return same_parts if relation is equal else ~same_parts


def add(a: Any, b: Any) -> Any:
    return a + b


def subtract(a: Any, b: Any) -> Any:
    return a - b


def subtract_from(a: Any, b: Any) -> Any:
    return b - a


def multiply(a: Any, b: Any) -> Any:
    return a * b


def shift_left(a: Any, count: Any) -> Any:
    return a << count


def shift_right(a: Any, count: Any) -> Any:
    return a >> count


def equal(a: Any, b: Any) -> Any:
    return a == b


def not_equal(a: Any, b: Any) -> Any:
    return a != b


def less(a: Any, b: Any) -> Any:
    return a < b


def less_equal(a: Any, b: Any) -> Any:
    return a <= b


def greater(a: Any, b: Any) -> Any:
    return a > b


def greater_equal(a: Any, b: Any) -> Any:
    return a >= b


def same(a: Any, _: None) -> Any:
    return a


def negative(a: Any, _: None) -> Any:
    return -a


def positive(a: Any, _: None) -> Any:
    return +a


def conjugate(a: Any, _: None) -> Any:
    return a.conjugate()


def absolute(a: Any, _: None) -> Any:
    return abs(a)


def to_float(a: Any, _: None) -> Any:
    return float(a)


def leading_signs(a: Any, _: None) -> Any:
    return a.leading_signs()


def reinterpret(a: Any, like: Any) -> Any:
    return a.reinterpret(like.format)


@lru_cache(_MOST_LOOPS)
def bit_slice(high: int, low: int) -> Function:
    def bits(a: Any, _: None) -> Any:
        return a.bits(high, low)

    return bits


@lru_cache(_MOST_LOOPS)
def power(exponent: int) -> Function:
    def raised(a: Any, _: None) -> Any:
        return a**exponent

    return raised
