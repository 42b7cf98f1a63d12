"""NumPy's functions that choose, join or reorder items. Different formats meet exactly, in one that holds them all."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lanewise.fixedpoint import arrays, elementwise, storage
from lanewise.fixedpoint.formats import format_object
from lanewise.numeric.fixed_format import complex_format, part_of
from lanewise.numeric.fixed_growth import common_format
from lanewise.numeric.fixed_objects import ArrayObject, ScalarObject


def join(function: Any, parts: Sequence[Any], *arguments: Any, **options: Any) -> arrays.FixedArray:
    """`function` takes a list of ndarrays, and moves their items."""
    operands = [_as_array(part) for part in parts]
    spec = operands[0].spec
    declared = all(each.declared and each.spec is spec for each in operands)
    for each in operands:
        if each.spec is not spec:
            both = common_format(part_of(spec), part_of(each.spec))
            spec = complex_format(both) if spec.part or each.spec.part else both
    items = [(each if each.spec is spec else each.astype(format_object(spec))).storage for each in operands]
    return arrays.FixedArray(spec, function(items, *arguments, **options), declared)


def _as_array(value: object) -> arrays.FixedArray:
    found = elementwise.exact_operand(value)
    if found is None:
        raise TypeError(f"expected fixed point or a number, not {type(value).__name__}")
    operand, spec, is_plain = found
    if isinstance(operand, ScalarObject):
        return arrays.FixedArray(spec, storage.pack([operand.raw], spec, ()), operand.declared and not is_plain)
    return operand if isinstance(operand, arrays.FixedArray) else +format_object(spec).array(operand)


def _where(condition: Any, *choices: Any) -> Any:
    condition = condition != 0 if isinstance(condition, arrays.FixedArray) else condition
    if not any(isinstance(each, ArrayObject | ScalarObject) for each in choices):
        return np.where(condition, *choices)
    return join(lambda items: np.where(condition, *items), choices)


def extreme(ufunc: np.ufunc, a: Any, b: Any) -> Any:
    takes_second = b < a if ufunc is np.minimum else b > a
    return _where(takes_second, b, a) if isinstance(takes_second, np.ndarray) else b if takes_second else a


def in_order(a: arrays.FixedArray, axis: int | None = -1, **options: Any) -> Any:
    items = a.ravel() if axis is None else a
    return a.holding(np.take_along_axis(items.storage, a.argsort(axis, **options), -1 if axis is None else axis))


def _append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return join(lambda items: np.append(items[0], items[1], axis), (arr, values))


def _differences(a: arrays.FixedArray, n: int = 1, axis: int = -1) -> Any:
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n}")
    for _ in range(n):
        lines = a.storage.swapaxes(axis, -1)
        later, earlier = (a.holding(part.swapaxes(axis, -1)) for part in (lines[..., 1:], lines[..., :-1]))
        a = later - earlier
    return a


def _full_like(a: arrays.FixedArray, fill_value: object, dtype: Any = None, *, shape: Any = None) -> Any:
    if dtype is not None:
        return np.full_like(a.storage, fill_value, dtype, shape=shape)
    result = a.holding(np.empty_like(a.storage, shape=shape))
    result[...] = fill_value
    return result


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "where": _where,
    "sort": in_order,
    "append": _append,
    "diff": _differences,
    "outer": lambda a, b: np.reshape(a, (-1, 1)) * np.ravel(b),
    "full_like": _full_like,
    "zeros_like": lambda a, *rest, **options: _full_like(a, 0, *rest, **options),
    "empty_like": lambda a, *rest, **options: _full_like(a, 0, *rest, **options),
    "ones_like": lambda a, *rest, **options: _full_like(a, 1, *rest, **options),
    "copyto": lambda dst, src: dst.__setitem__(..., src),
}
