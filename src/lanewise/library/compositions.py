"""NumPy's functions that choose and rearrange elements by way of others, in the kernel language.

An argument may be an expression, which is computed again at each use unless `np.asarray` has put it in memory.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise.library.reductions import Array, Number


def nan_to_num(x: Array, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None) -> Number:
    if not np.issubdtype(np.result_type(x), np.floating):
        return x * np.result_type(x).type(1)
    number, largest = np.result_type(x).type, np.finfo(np.result_type(x)).max
    high, low = number(largest if posinf is None else posinf), number(-largest if neginf is None else neginf)
    return np.where(x != x, number(nan), np.where(x == np.inf, high, np.where(x == -np.inf, low, x)))


def isposinf(x: Array) -> Number:
    return np.equal(x, np.inf)


def isneginf(x: Array) -> Number:
    return np.equal(x, -np.inf)


def select(condlist: Sequence[Array], choicelist: Sequence[Array], default: float = 0) -> Number:
    if len(condlist) != len(choicelist):
        raise ValueError("list of cases must be same length as list of conditions")
    return np.where(
        condlist[0], choicelist[0], select(condlist[1:], choicelist[1:], default) if condlist[1:] else default
    )


def _diagonals(m: Array) -> Array:
    """The diagonal that each element lies on. A vector stands for a square of its copies."""
    return np.arange(m.shape[-1]) - np.arange(m.shape[-2:][0])[:, None]


def triu(m: Array, k: int = 0) -> Array:
    return np.where(_diagonals(m) >= k, m, m.dtype.type(0))


def tril(m: Array, k: int = 0) -> Array:
    return np.where(_diagonals(m) <= k, m, m.dtype.type(0))


def triu_indices(n: int, k: int = 0, m: int | None = None) -> Number:
    return np.nonzero(np.arange(n if m is None else m) - np.arange(n)[:, None] >= k)


def tril_indices(n: int, k: int = 0, m: int | None = None) -> Number:
    return np.nonzero(np.arange(n if m is None else m) - np.arange(n)[:, None] <= k)


def unravel_index(indices: Number, shape: tuple[int, ...]) -> tuple[Number, ...]:
    positions = np.int64(indices)
    if np.any((positions < 0) | (positions >= prod(shape))):
        raise ValueError("an index is out of bounds for an array of this shape")
    return _coordinates(positions, shape)


def _coordinates(positions: Number, shape: tuple[int, ...]) -> tuple[Number, ...]:
    last = np.asarray(positions % shape[-1]) if np.ndim(positions) else positions % shape[-1]
    return (*_coordinates(positions // shape[-1], shape[:-1]), last) if shape[:-1] else (last,)


def flipud(m: Array) -> Number:
    return np.flip(m, 0)


def fliplr(m: Array) -> Number:
    return np.flip(m, 1)


def asfortranarray(a: Array) -> Array:
    return np.ascontiguousarray(np.transpose(a)).T


def meshgrid(x: Array, y: Array, /, *, indexing: str = "xy") -> tuple[Array, Array]:
    first, second = np.asarray(np.ravel(x)), np.asarray(np.ravel(y))
    if indexing == "xy":
        shape = len(second), len(first)
        return np.broadcast_to(first, shape).copy(), np.broadcast_to(second[:, None], shape).copy()
    if indexing != "ij":
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    shape = len(first), len(second)
    return np.broadcast_to(first[:, None], shape).copy(), np.broadcast_to(second, shape).copy()


def tile(A: Array, reps: Number) -> Array:
    counts = (reps,) if np.ndim(reps) == 0 else reps
    items = np.asarray(A)
    if items.ndim < len(counts):
        return tile(items[None], counts)
    if items.ndim > len(counts):
        return tile(items, (1, *counts))
    return _blocks(np.ones(counts, np.bool_), items, False)


def kron(a: Array, b: Array) -> Array:
    first, second = np.asarray(a), np.asarray(b)
    if first.ndim != second.ndim:
        return kron(first[None], second) if first.ndim < second.ndim else kron(first, second[None])
    return _blocks(first, second, True)


def _blocks(outer: Array, inner: Array, multiplies: bool) -> Array:
    """A copy of `inner` in the place of each element of `outer`."""
    dtype = np.result_type(outer, inner) if multiplies else None
    result = np.empty_like(inner, dtype, "C", shape=_products(outer.shape, inner.shape))
    for index in np.ndindex(outer.shape):
        result[_block_at(index, inner.shape)] = outer[index] * inner if multiplies else inner
    return result


def _products(first: tuple[int, ...], second: tuple[int, ...]) -> tuple[int, ...]:
    return (first[0] * second[0], *_products(first[1:], second[1:])) if first else ()


def _block_at(index: tuple[int, ...], shape: tuple[int, ...]) -> tuple[slice, ...]:
    return (slice(index[0] * shape[0], (index[0] + 1) * shape[0]), *_block_at(index[1:], shape[1:])) if index else ()


def inner(a: Array, b: Array, /) -> Number:
    return np.dot(a, np.swapaxes(b, -1, -2) if np.ndim(b) > 1 else b)


def delete(arr: Array, obj: Number, axis: int | None = None) -> Number:
    if axis is None:
        return delete(np.ravel(arr), obj, 0)
    items = np.asarray(arr)
    keeps = np.ones(items.shape[axis], np.bool_)
    keeps[np.atleast_1d(obj)] = False
    return np.take(items, np.flatnonzero(keeps), axis)


def take_along_axis(arr: Array, indices: Array, axis: int = -1) -> Number:
    items, picks = np.moveaxis(arr, axis, -1), np.moveaxis(indices, axis, -1)
    return np.moveaxis(items[(*_open_grid(items.shape[:-1]), picks)], -1, axis)


def _open_grid(shape: tuple[int, ...]) -> tuple[Array, ...]:
    """The indices along each axis, ready to broadcast against one another and one more axis."""
    return (_with_axes(np.asarray(np.arange(shape[0])), len(shape)), *_open_grid(shape[1:])) if shape else ()


def _with_axes(a: Array, count: int) -> Array:
    return _with_axes(a[..., None], count - 1) if count else a


def isin(element: Array, test_elements: Array) -> Number:
    known = np.sort(np.ravel(test_elements))
    return (np.searchsorted(known, element, "right") > np.searchsorted(known, element)) & (element == element)


def union1d(ar1: Array, ar2: Array) -> Array:
    return np.unique(np.concatenate((ar1, ar2), None))


def intersect1d(ar1: Array, ar2: Array) -> Number:
    both = np.sort(np.concatenate((np.unique(ar1), np.unique(ar2))))
    return both[:-1][both[1:] == both[:-1]]


def setdiff1d(ar1: Array, ar2: Array) -> Number:
    items = np.unique(ar1)
    return items[~isin(items, ar2)]


def fill_diagonal(a: Array, val: Number) -> None:
    values = np.ravel(np.array(val, a.dtype))
    rows, columns = a.shape
    for i in range(min(rows, columns) if len(values) else 0):
        a[i, i] = values[i % len(values)]


def prod(iterable: Sequence[float], /, *, start: float = 1) -> float:
    for item in iterable:
        start = start * item
    return start


FUNCTIONS = (
    *(nan_to_num, isposinf, isneginf, select, triu, tril, triu_indices, tril_indices, unravel_index, flipud, fliplr),
    *(asfortranarray, meshgrid, tile, kron, inner, delete, take_along_axis, isin, union1d, intersect1d, setdiff1d),
)
