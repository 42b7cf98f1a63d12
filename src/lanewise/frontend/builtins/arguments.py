"""Reads the arguments that many of NumPy's functions have in common."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.exceptions import AxisError

from lanewise.frontend.arrays import ArrayLike
from lanewise.frontend.assignment import array_from
from lanewise.frontend.builtins.table import AnyHandler, attribute_of, implements, method_of
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import compared, is_equal
from lanewise.frontend.joins import either_way
from lanewise.frontend.scalars import Scalar, constant, convert, integer
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import NONE, Handler, Method, Value, WrongArguments
from lanewise.ir import values as ir
from lanewise.numeric.kinds import INT, Layout, ScalarKind, dtype_kind

# NumPy's numbers have these methods of arrays.
_OF_NUMBERS_TOO = ("sum", "prod", "mean", "min", "max", "any", "all", "round", "astype")


def function_and_method(*names: str) -> Callable[[AnyHandler], AnyHandler]:
    """Register the handler of NumPy's functions of these names, and of the array methods that have them."""

    def register(handler: AnyHandler) -> AnyHandler:
        general = partial(with_any_axis, handler)
        for name in names:
            implements(getattr(np, name))(general)
            if hasattr(np.ndarray, name):
                method_of(ArrayLike, name)(general)
            if name in _OF_NUMBERS_TOO:
                attribute_of(Scalar, name)(partial(_method_of_a_number, name, general))
        return handler

    return register


def _method_of_a_number(name: str, handler: Handler, e: Emitter, x: Scalar) -> Value:
    if x.kind.is_python:
        raise e.error(f"a Python {x.kind} has no attribute '{name}'")
    return Method(name, handler, x)


def with_any_axis(handler: Handler, e: Emitter, *arguments: Value, **keywords: Value) -> Value:
    """Where the axis of an array isn't known until run time, a call has a version for each."""
    try:
        call = inspect.signature(handler).bind(e, *arguments, **keywords)
    except TypeError:
        raise WrongArguments from None
    axis, array = call.arguments.get("axis"), call.args[1]
    if not (isinstance(axis, Scalar) and isinstance(array, ArrayLike)) or e.constant_of(axis) is not NotImplemented:
        return handler(e, *arguments, **keywords)
    chosen, rank = convert(e, integer(e, axis, "axis"), INT), len(array.shape)
    exists = e.both(compared(e, "ge", chosen, constant(-rank)), compared(e, "lt", chosen, constant(rank)))
    e.require(exists, AxisError, f"axis {{0}} is out of bounds for array of dimension {rank}", chosen.ir)

    def version(k: int) -> Value:
        call.arguments["axis"] = constant(k)
        return handler(*call.args, **call.kwargs)

    def from_axis(k: int) -> Value:
        is_this = e.either(is_equal(e, chosen, k), is_equal(e, chosen, k - rank)) if k < rank - 1 else ir.TRUE
        return either_way(e, is_this, partial(version, k), partial(from_axis, k + 1))

    return from_axis(0)


def array_argument(e: Emitter, value: Value) -> ArrayLike:
    if isinstance(value, Tuple | Scalar):
        return array_from(e, value)
    value = value.as_array(e)
    if not isinstance(value, ArrayLike):
        raise e.error(f"expected an array, not {value.describe()}")
    return value


def matrix_argument(e: Emitter, value: Value) -> ArrayLike:
    array = array_argument(e, value)
    if len(array.shape) != 2:
        raise e.error(f"expected a 2-D array, not {array.describe()}")
    return array


def number_kind_of(e: Emitter, array: ArrayLike) -> ScalarKind:
    if not isinstance(array.element.kind, ScalarKind):
        raise e.error(f"this isn't supported for {array.describe()}", fix="write it as a loop over the elements")
    return array.element.kind


def dtype_argument(e: Emitter, value: Value) -> ScalarKind:
    """What `dtype=value` means."""
    given = e.constant_of(value)
    try:
        dtype = np.dtype(given) if isinstance(given, type | str | np.dtype | None) else None
    except TypeError:
        dtype = None
    if dtype is None:
        raise e.error(f"{value.describe()} isn't a dtype")
    kind = dtype_kind(dtype)
    if kind is None:
        raise e.error(f"kernels don't support the dtype {dtype}", fix="use bool, an integer type, float32 or float64")
    return kind


def layout_argument(e: Emitter, order: Value, like: ArrayLike | None = None) -> Layout:
    """With an array to be like, the default is to keep its layout."""
    name = ("C" if like is None else "K") if order is NONE else e.constant_of(order)
    if like is not None and name in ("K", "A"):
        return "F" if like.layout == "F" else "C"
    if name not in ("C", "F"):
        raise e.error("order must be 'C' or 'F'")
    return "C" if name == "C" else "F"


def constant_int(e: Emitter, value: Value, name: str) -> int:
    given = e.constant_of(value)
    if not isinstance(given, int | np.integer):
        raise e.error(f"`{name}` must be an integer that is known when compiling", fix="write it as a literal")
    return int(given)


def flag(e: Emitter, value: Value, name: str) -> bool:
    e.constant_of(value)
    truth = value.truth(e)
    if not isinstance(truth, ir.ConstInt):
        raise e.error(f"`{name}` must be known when compiling", fix="write True or False")
    return truth is ir.TRUE


def axis_argument(e: Emitter, value: Value, rank: int) -> int:
    axis = constant_int(e, value, "axis")
    if not -rank <= axis < rank:
        raise e.error(f"axis {axis} is out of bounds for an array of {rank} dimensions")
    return axis % rank


def axes_argument(e: Emitter, value: Value, rank: int) -> list[int]:
    """None is every axis."""
    if value is NONE:
        return list(range(rank))
    axes = [axis_argument(e, each, rank) for each in (value.items if isinstance(value, Tuple) else [value])]
    if len(set(axes)) < len(axes):
        raise e.error("an axis is named twice")
    return axes
