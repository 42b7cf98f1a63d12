"""What NumPy's own functions do with a fixed-point array. Those that would need floats refuse it."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from lanewise.fixedpoint import arrays, reductions, selections
from lanewise.numeric.fixed_numpy import ALIASES, FIX, JOINS, MEASURES, METHODS, MOVES, PRODUCTS, TESTS

_UNARY: dict[np.ufunc, Callable[[Any], Any]] = {
    np.negative: operator.neg,
    np.positive: operator.pos,
    np.absolute: abs,
    np.square: lambda x: x * x,
    np.conjugate: operator.methodcaller("conjugate"),
}
# Each ufunc's method, and the one to call when only the second operand is ours.
_BINARY: dict[np.ufunc, tuple[str, str]] = {
    np.add: ("__add__", "__radd__"),
    np.subtract: ("__sub__", "__rsub__"),
    np.multiply: ("__mul__", "__rmul__"),
    np.divide: ("__truediv__", "__rtruediv__"),
    np.power: ("__pow__", "__rpow__"),
    np.left_shift: ("__lshift__", "__rlshift__"),
    np.right_shift: ("__rshift__", "__rrshift__"),
    np.matmul: ("__matmul__", "__rmatmul__"),
    np.equal: ("__eq__", "__eq__"),
    np.not_equal: ("__ne__", "__ne__"),
    np.less: ("__lt__", "__gt__"),
    np.less_equal: ("__le__", "__ge__"),
    np.greater: ("__gt__", "__lt__"),
    np.greater_equal: ("__ge__", "__le__"),
}


def to_ndarray(array: arrays.FixedArray, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
    if dtype is None or np.dtype(dtype).kind not in "fcO":
        raise TypeError(f"a fixed-point array doesn't turn into an ndarray by itself; {FIX}")
    if copy is False:
        raise ValueError("a fixed-point array has no such ndarray without a copy; .raw is a view of its bits")
    if np.dtype(dtype).kind != "O":
        return (array.to_float() if np.dtype(dtype).kind == "f" else array.to_complex()).astype(dtype, copy=False)
    return np.fromiter(array.ravel(), object, array.size).reshape(array.shape)


def array_ufunc(ours: Any, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
    """For scalars too. NumPy's own scalars come this way when they are on the left of an operator."""
    if method == "__call__" and list(options) == ["out"] and isinstance(options["out"][0], arrays.FixedArray):
        options["out"][0][...] = ufunc(*operands)
        return options["out"][0]
    if method == "__call__" and not options:
        if ufunc in _UNARY:
            return _UNARY[ufunc](ours)
        if ufunc in (np.minimum, np.maximum):
            return selections.extreme(ufunc, *operands)
        if ufunc in _BINARY:
            reflected = operands[0] is not ours
            other = operands[not reflected]
            other = other[()] if isinstance(other, np.ndarray) and not other.ndim else other
            result = getattr(ours, _BINARY[ufunc][reflected], lambda _: NotImplemented)(other)
            return ufunc is np.not_equal if result is NotImplemented and ufunc in (np.equal, np.not_equal) else result
    fix = FIX if isinstance(ours, arrays.FixedArray) else "use float(...) for the value, or .raw for the bits"
    raise TypeError(f"the ufunc {ufunc.__name__} can't be used in this way on fixed point; {fix}")


def array_function(array: arrays.FixedArray, function: Any, arguments: Any, options: dict[str, Any]) -> Any:
    name = function.__name__ if function.__module__ == "numpy" else ""
    name = ALIASES.get(name, name)
    if name in PRODUCTS:
        return getattr(reductions, name)(*arguments, **options)
    if name in selections.FUNCTIONS:
        return selections.FUNCTIONS[name](*arguments, **options)
    if arguments and arguments[0] is array and "dtype" not in options:
        if name in ("real", "imag"):
            return getattr(array, name)
        if name in TESTS:
            return function(array != 0, *arguments[1:], **options)
        if name in METHODS:
            return getattr(array, name)(*arguments[1:], **options)
        if name in MOVES + MEASURES:
            result = function(array.storage, *arguments[1:], **options)
            return array.holding(result) if name in MOVES else result
    if name in JOINS and all(isinstance(part, arrays.FixedArray) for part in arguments[0]):
        return selections.join(function, *arguments, **options)
    if name == "array_equal":
        a, b = arguments
        return np.shape(a) == np.shape(b) and bool(np.all(a == b))
    raise TypeError(f"np.{function.__name__} doesn't take a fixed-point array; {FIX}")
