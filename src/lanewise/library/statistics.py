"""NumPy's statistics and signal functions that are short compositions of others, in the kernel language.

An argument may be an expression, which is computed again at each use unless `np.asarray` has put it in memory.
"""

from __future__ import annotations

from typing import Literal

import numpy as np

from lanewise.library.primitives import unlikely
from lanewise.library.reductions import Array, Number
from lanewise.library.searching import insertion_point


def average(a: Array, axis: int | None = None, weights: Array | None = None) -> Number:
    if weights is None:
        return np.mean(a, axis)
    values, given = np.asarray(a), np.asarray(weights)
    if given.ndim == 1 and values.ndim > 1 and axis is not None:
        return average(np.moveaxis(values, axis, -1), -1, _along_last_axis(given, np.moveaxis(values, axis, -1)))
    if values.shape != given.shape:
        if axis is None:
            raise TypeError("Axis must be specified when shapes of a and weights differ.")
        raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
    is_exact = not np.issubdtype(values.dtype, np.inexact)
    number = np.result_type(values, given, np.float64 if is_exact else 0.0).type
    total = np.sum(given, axis, number)
    if np.any(total == 0):
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return np.sum(number(values) * given, axis) / total


def _along_last_axis(weights: Array, a: Array) -> Array:
    if len(weights) != a.shape[-1]:
        raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
    return np.broadcast_to(weights, a.shape)


def _instead_of_nan(a: Array, value: float) -> Number:
    items = np.asarray(a)
    return np.where(items == items, items, value) if np.issubdtype(items.dtype, np.inexact) else items


def nanprod(a: Array, axis: int | None = None, *, keepdims: bool = False) -> Number:
    return np.prod(_instead_of_nan(a, 1), axis, keepdims=keepdims)


def nancumsum(a: Array, axis: int | None = None) -> Number:
    return np.cumsum(_instead_of_nan(a, 0), axis)


def nancumprod(a: Array, axis: int | None = None) -> Number:
    return np.cumprod(_instead_of_nan(a, 1), axis)


def nanargmin(a: Array, axis: int | None = None, *, keepdims: bool = False) -> Number:
    return np.argmin(_among_numbers(np.asarray(a), axis, np.inf), axis, keepdims=keepdims)


def nanargmax(a: Array, axis: int | None = None, *, keepdims: bool = False) -> Number:
    return np.argmax(_among_numbers(np.asarray(a), axis, -np.inf), axis, keepdims=keepdims)


def _among_numbers(a: Array, axis: int | None, worst: float) -> Number:
    if a.size and np.any(np.all(a != a, axis)):
        raise ValueError("All-NaN slice encountered")
    return _instead_of_nan(a, worst)


def histogram(
    a: Array, bins: Number = 10, range: tuple[float, float] | None = None, *, weights: Array | None = None
) -> tuple[Array, Array]:
    items = np.ravel(np.asarray(a))
    edges = _even_edges(items, bins, range) if np.ndim(bins) == 0 else np.asarray(bins)
    if np.any(edges[:-1] > edges[1:]):
        raise ValueError("`bins` must increase monotonically, when an array")
    if weights is not None and np.shape(weights) != np.shape(a):
        raise ValueError("weights should have the same shape as a.")
    amounts = None if weights is None else np.ravel(np.asarray(weights))
    counts = np.zeros(len(edges) - 1, np.int64 if amounts is None else amounts.dtype)
    if len(counts):
        low, high = edges[0], edges[-1]
        scale = len(counts) / (np.float64(high) - low) if np.ndim(bins) == 0 else None
        for i in np.arange(len(items)):
            if (items[i] >= low) & (items[i] <= high):
                counts[_bin_of(items[i], edges, low, scale)] += 1 if amounts is None else amounts[i]
    return counts, edges


def _even_edges(items: Array, count: int, limits: tuple[float, float] | None) -> Array:
    number = np.result_type(items, 0.0).type
    if count < 1:
        raise ValueError("`bins` must be positive, when an integer")
    if limits is not None:
        return _edges_between(limits[0], limits[1], count, number)
    if len(items) == 0:
        return _edges_between(0, 1, count, number)
    return _edges_between(np.min(items), np.max(items), count, number)


def _edges_between(low: float, high: float, count: int, number: type) -> Array:
    if not (low <= high and np.isfinite(low) and np.isfinite(high)):
        raise ValueError("the range of a histogram must be finite, with max no less than min")
    margin = 0.5 if low == high else 0.0
    edges: Array = np.asarray(np.linspace(low - margin, high + margin, count + 1, dtype=number))
    if np.any(edges[:-1] >= edges[1:]):
        raise ValueError("Too many bins for data range.")
    return edges


def _bin_of(item: Number, edges: Array, low: Number, scale: np.float64 | None) -> np.int64:
    """Of an item that lies within the edges, which are even if there is a scale. The last bin holds its upper edge."""
    last = np.int64(len(edges) - 2)
    if scale is None:
        return np.int64(np.minimum(insertion_point(edges, item, True) - 1, last))
    guess = np.int64(min(np.float64(last), (np.float64(item) - low) * scale))
    if unlikely((item < edges[guess]) | (item >= edges[guess + 1])):
        return _bin_of(item, edges, low, None)
    return guess


def digitize(x: Array, bins: Array, right: bool = False) -> Number:
    given = np.asarray(bins)
    rises = not np.any(given[1:] < given[:-1])
    if not rises and np.any(given[1:] > given[:-1]):
        raise ValueError("bins must be monotonically increasing or decreasing")
    edges = given if rises else given[::-1]
    positions = np.searchsorted(edges, x, "left") if right else np.searchsorted(edges, x, "right")
    return positions if rises else len(given) - positions


def cov(m: Array, y: Array | None = None, rowvar: bool = True, bias: bool = False, ddof: int | None = None) -> Number:
    """In a kernel a matrix gives a matrix, where NumPy gives a 0-D array if it has one variable."""
    rows = _variables(m, rowvar) if y is None else np.concatenate((_variables(m, rowvar), _variables(y, rowvar)))
    centred = np.asarray(rows - np.mean(rows, 1, keepdims=True))
    freedom = rows.shape[1] - ((0 if bias else 1) if ddof is None else ddof)
    result = np.dot(centred, np.conjugate(centred).T) * np.true_divide(1, max(freedom, 0))
    return np.reshape(result, ()) if y is None and np.ndim(m) == 1 else result


def _variables(m: Array, are_rows: bool) -> Array:
    rows = np.atleast_2d(np.asarray(m, np.result_type(np.asarray(m), np.float64)))
    return rows if np.ndim(m) == 1 or are_rows else rows.T


def corrcoef(x: Array, y: Array | None = None, rowvar: bool = True) -> Number:
    covariance = np.asarray(cov(x, y, rowvar))
    if covariance.ndim == 0:
        return covariance / covariance
    spreads = np.asarray(np.sqrt(np.diag(covariance)))
    return np.clip(covariance / spreads[:, None] / spreads, -1, 1)


def trapezoid(y: Array, x: Array | None = None, dx: float = 1.0, axis: int = -1) -> Number:
    heights = np.moveaxis(y, axis, -1)
    widths = dx if x is None else np.diff(x if np.ndim(x) == 1 else np.moveaxis(x, axis, -1))
    return np.sum(widths * (heights[..., 1:] + heights[..., :-1]) / 2.0, -1)


def gradient(f: Array, spacing: float = 1.0, /, *, axis: int | None = None) -> Number:
    items = np.asarray(f, np.result_type(np.asarray(f), 0.0))
    if axis is None and items.ndim > 1:
        return tuple([_slopes(items, spacing, each) for each in range(items.ndim)])
    return _slopes(items, spacing, 0 if axis is None else axis)


def _slopes(f: Array, spacing: float, axis: int) -> Array:
    result = np.empty_like(f)
    items, slopes = np.moveaxis(f, axis, 0), np.moveaxis(result, axis, 0)
    if len(items) < 2:
        raise ValueError("Shape of array too small to calculate a numerical gradient")
    slopes[1:-1] = (items[2:] - items[:-2]) / (2.0 * _number(spacing))
    slopes[:1] = (items[1:2] - items[:1]) / spacing
    slopes[-1:] = (items[-1:] - items[-2:-1]) / spacing
    return result


def _number(spacing: float) -> float:
    return spacing if np.ndim(spacing) == 0 else float(spacing)  # which refuses an array of coordinates


def ediff1d(ary: Array) -> Number:
    return np.diff(np.ravel(ary))


def correlate(a: Array, v: Array, mode: Literal["valid", "same", "full"] = "valid") -> Number:
    first, second = np.asarray(a), np.asarray(np.conjugate(v)) if np.iscomplexobj(v) else np.asarray(v)
    if mode != "same" or len(first) >= len(second):
        return np.convolve(first, second[::-1], mode)
    return np.convolve(first[::-1], second, mode)[::-1]


def polyval(p: Array, x: Array) -> Number:
    coefficients = np.asarray(p)
    number = np.result_type(coefficients, np.asarray(x)).type

    def horner(at: Number) -> Number:
        total = number(0)
        for coefficient in coefficients:
            total = total * at + coefficient
        return total

    if np.ndim(x) == 0:
        return horner(number(x))
    points = np.asarray(x)
    result = np.empty(points.shape, number)
    for index in np.ndindex(points.shape):
        result[index] = horner(points[index])
    return result


def sinc(x: Array) -> Number:
    angle = np.pi * (np.asarray(x) if np.isscalar(x) else x)
    safe = np.where(angle != 0, angle, np.finfo(np.result_type(angle)).eps)
    return np.sin(safe) / safe


def _cosines(count: int, harmonic: float) -> Number:
    """Of the phases of a window, which run from -pi to pi."""
    return np.cos(harmonic * np.pi * np.arange(1.0 - count, count, 2) / max(count - 1.0, 1.0))


def hanning(M: int) -> Number:
    return 0.5 + 0.5 * _cosines(M, 1.0)


def hamming(M: int) -> Number:
    return 0.54 + 0.46 * _cosines(M, 1.0)


def blackman(M: int) -> Number:
    return np.ones(1) if M == 1 else 0.42 + 0.5 * _cosines(M, 1.0) + 0.08 * _cosines(M, 2.0)


def logspace(start: float, stop: float, num: int = 50, endpoint: bool = True, base: float = 10.0) -> Number:
    return np.power(base, np.linspace(start, stop, num, endpoint))


FUNCTIONS = (
    *(average, nanprod, nancumsum, nancumprod, nanargmin, nanargmax, histogram, digitize, cov, corrcoef),
    *(trapezoid, gradient, ediff1d, correlate, polyval, sinc, hanning, hamming, blackman, logspace),
)
