"""NumPy's and Python's functions that are short compositions of others, in the kernel language, under their names."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from lanewise.library.reductions import Array, Number


def average(a: Array, axis: int | None = None, weights: Array | None = None) -> Number:
    if weights is None:
        return np.mean(a, axis)
    if np.shape(a) != np.shape(weights):
        raise ValueError("in a kernel, np.average() needs weights of the same shape as the array")
    number = np.result_type(a, weights, np.float64 if np.issubdtype(a.dtype, np.integer) else 0.0).type
    total = np.sum(weights, axis, number)
    if np.any(total == 0):
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return np.sum(number(a) * weights, axis) / total


def nan_to_num(x: Array, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None) -> Number:
    if not np.issubdtype(np.result_type(x), np.floating):
        return x * np.result_type(x).type(1)
    number, largest = np.result_type(x).type, np.finfo(np.result_type(x)).max
    high, low = number(largest if posinf is None else posinf), number(-largest if neginf is None else neginf)
    return np.where(x != x, number(nan), np.where(x == np.inf, high, np.where(x == -np.inf, low, x)))


def digitize(x: Array, bins: Array, right: bool = False) -> Number:
    rises = np.all(bins[1:] >= bins[:-1])
    if not rises and not np.all(bins[1:] <= bins[:-1]):
        raise ValueError("bins must be monotonically increasing or decreasing")
    edges = bins if rises else bins[::-1]
    positions = np.searchsorted(edges, x, "left") if right else np.searchsorted(edges, x, "right")
    return positions if rises else len(bins) - positions


def triu(m: Array, k: int = 0) -> Array:
    return np.where(np.arange(m.shape[-1]) - np.arange(m.shape[-2])[:, None] >= k, m, m.dtype.type(0))


def tril(m: Array, k: int = 0) -> Array:
    return np.where(np.arange(m.shape[-1]) - np.arange(m.shape[-2])[:, None] <= k, m, m.dtype.type(0))


def isin(element: Array, test_elements: Array) -> Number:
    known = np.sort(np.ravel(test_elements))
    return (np.searchsorted(known, element, "right") > np.searchsorted(known, element)) & (element == element)


def prod(iterable: Sequence[float], /, *, start: float = 1) -> float:
    for item in iterable:
        start = start * item
    return start


FUNCTIONS: tuple[tuple[object, Callable[..., object]], ...] = (
    *((getattr(np, ours.__name__), ours) for ours in (average, nan_to_num, digitize, triu, tril, isin)),
    (math.prod, prod),
)
