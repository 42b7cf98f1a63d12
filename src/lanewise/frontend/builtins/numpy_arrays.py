"""NumPy's functions that make arrays."""

from __future__ import annotations

from functools import partial

import numpy as np

from lanewise.frontend.allocation import allocate, fill
from lanewise.frontend.arrays import Array, ArrayLike, Element, NumberElement
from lanewise.frontend.assignment import assign
from lanewise.frontend.builtins.arguments import array_argument, dtype_argument, layout_argument
from lanewise.frontend.builtins.table import implements
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import ONE, ZERO
from lanewise.frontend.scalars import Scalar, as_numpy, convert, number
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import NONE, Value
from lanewise.numeric.kinds import Layout


def _filled(e: Emitter, element: Element, shape: Value, layout: Layout, value: Value | None) -> Array:
    array = allocate(e, element, shape, value is ZERO, layout)
    if isinstance(value, ArrayLike | Tuple):
        assign(e, array, array_argument(e, value))
    elif value is not None and value is not ZERO:
        if isinstance(element, NumberElement) and isinstance(value, Scalar):
            # Unlike a store, this casts. Only a Python int is checked.
            value = convert(e, value if value.kind.cls is int else as_numpy(e, value), element.kind)
        fill(e, array, element.unwrap(e, value))
    return array


def _new(value: Value | None, e: Emitter, shape: Value, dtype: Value = NONE, order: Value = NONE) -> Value:
    return _filled(e, NumberElement(dtype_argument(e, dtype)), shape, layout_argument(e, order), value)


def _new_like(
    value: Value | None, e: Emitter, a: Value, dtype: Value = NONE, order: Value = NONE, *, shape: Value = NONE
) -> Value:
    like = array_argument(e, a)
    element = like.element if dtype is NONE else NumberElement(dtype_argument(e, dtype))
    return _filled(e, element, Tuple(like.shape) if shape is NONE else shape, layout_argument(e, order, like), value)


implements(np.empty)(partial(_new, None))
implements(np.zeros)(partial(_new, ZERO))
implements(np.ones)(partial(_new, ONE))
implements(np.empty_like)(partial(_new_like, None))
implements(np.zeros_like)(partial(_new_like, ZERO))
implements(np.ones_like)(partial(_new_like, ONE))


@implements(np.full)
def _full(e: Emitter, shape: Value, fill_value: Value, dtype: Value = NONE, order: Value = NONE) -> Value:
    if dtype is NONE and isinstance(fill_value, ArrayLike | Tuple):
        return _filled(e, array_argument(e, fill_value).element, shape, layout_argument(e, order), fill_value)
    kind = as_numpy(e, number(e, fill_value)).kind if dtype is NONE else dtype_argument(e, dtype)
    return _filled(e, NumberElement(kind), shape, layout_argument(e, order), fill_value)


@implements(np.full_like)
def _full_like(
    e: Emitter, a: Value, fill_value: Value, dtype: Value = NONE, order: Value = NONE, *, shape: Value = NONE
) -> Value:
    return _new_like(fill_value, e, a, dtype, order, shape=shape)
