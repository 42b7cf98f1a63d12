"""NumPy's functions that make arrays."""

from __future__ import annotations

from functools import partial

import numpy as np

from lanewise.frontend.allocation import allocate, fill
from lanewise.frontend.arrays import Array, Element, NumberElement
from lanewise.frontend.builtins.numpy_scalars import as_numpy, dtype_argument
from lanewise.frontend.builtins.table import implements
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import ONE, ZERO
from lanewise.frontend.scalars import Scalar, convert, number
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import NONE, Value
from lanewise.numeric.kinds import Layout


def array_argument(e: Emitter, value: Value) -> Array:
    if not isinstance(value, Array):
        raise e.error(f"expected an array, not {value.describe()}")
    return value


def _layout(e: Emitter, order: Value, like: Array | None = None) -> Layout:
    name = ("C" if like is None else "K") if order is NONE else e.constant_of(order)
    if like is not None and name in ("K", "A"):
        return "F" if like.layout == "F" else "C"
    if name not in ("C", "F"):
        raise e.error("order must be 'C' or 'F'")
    return "C" if name == "C" else "F"


def _filled(e: Emitter, element: Element, shape: Value, layout: Layout, value: Value | None) -> Array:
    array = allocate(e, element, shape, value is ZERO, layout)
    if value is not None and value is not ZERO:
        if isinstance(element, NumberElement) and isinstance(value, Scalar):
            # Unlike a store, this casts. Only a Python int is checked.
            value = convert(e, value if value.kind.cls is int else as_numpy(e, value), element.kind)
        fill(e, array, element.unwrap(e, value))
    return array


def _new(value: Value | None, e: Emitter, shape: Value, dtype: Value = NONE, order: Value = NONE) -> Value:
    return _filled(e, NumberElement(dtype_argument(e, dtype)), shape, _layout(e, order), value)


def _new_like(
    value: Value | None, e: Emitter, a: Value, dtype: Value = NONE, order: Value = NONE, *, shape: Value = NONE
) -> Value:
    like = array_argument(e, a)
    element = like.element if dtype is NONE else NumberElement(dtype_argument(e, dtype))
    return _filled(e, element, Tuple(like.shape) if shape is NONE else shape, _layout(e, order, like), value)


implements(np.empty)(partial(_new, None))
implements(np.zeros)(partial(_new, ZERO))
implements(np.ones)(partial(_new, ONE))
implements(np.empty_like)(partial(_new_like, None))
implements(np.zeros_like)(partial(_new_like, ZERO))
implements(np.ones_like)(partial(_new_like, ONE))


@implements(np.full)
def _full(e: Emitter, shape: Value, fill_value: Value, dtype: Value = NONE, order: Value = NONE) -> Value:
    kind = as_numpy(e, number(e, fill_value)).kind if dtype is NONE else dtype_argument(e, dtype)
    return _filled(e, NumberElement(kind), shape, _layout(e, order), fill_value)


@implements(np.full_like)
def _full_like(
    e: Emitter, a: Value, fill_value: Value, dtype: Value = NONE, order: Value = NONE, *, shape: Value = NONE
) -> Value:
    return _new_like(fill_value, e, a, dtype, order, shape=shape)
