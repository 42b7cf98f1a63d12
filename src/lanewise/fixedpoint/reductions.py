"""Exact sums over fixed-point arrays: `sum`, `cumsum`, `dot` and `convolve`, each a kernel."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from lanewise.broadcasting import Routine
from lanewise.fixedpoint import arrays, elementwise
from lanewise.fixedpoint.formats import format_object
from lanewise.numeric.fixed_format import Format, format_for, part_of
from lanewise.numeric.fixed_growth import total_format


def total(a: arrays.FixedArray, axis: int | tuple[int, ...] | None, keepdims: bool) -> Any:
    """The exact sum, in a format with enough integer bits for any values."""
    summed = tuple(range(a.ndim)) if axis is None else normalize_axis_tuple(axis, a.ndim)
    kept = [position for position in range(a.ndim) if position not in summed]
    rows, count = (math.prod(a.shape[position] for position in axes) for axes in (kept, summed))
    terms = a.transpose(*kept, *summed).reshape(rows, count)
    result = _run(_add_rows, total_format(a.spec, count), (rows,), a.size, terms)
    shape = [1 if position in summed else extent for position, extent in enumerate(a.shape)]
    return _scalar_or_array(result.reshape(shape if keepdims else [a.shape[position] for position in kept]))


def running_total(a: arrays.FixedArray, axis: int | None) -> arrays.FixedArray:
    """The exact cumulative sums."""
    if axis is None:
        a, axis = a.ravel(), 0
    axis = normalize_axis_index(axis, a.ndim)
    moved = a.holding(np.moveaxis(a.storage, axis, -1))
    terms = moved.reshape(math.prod(moved.shape[:-1]), moved.shape[-1])
    result = _run(_accumulate_rows, total_format(a.spec, a.shape[axis]), terms.shape, a.size, terms)
    return arrays.FixedArray(result.spec, np.moveaxis(result.storage.reshape(moved.shape), -1, axis), False)


def dot(a: object, b: object) -> Any:
    """The exact sums of products over the last axis of `a` and the last but one of `b`, as `np.dot` has them."""
    left, right = _factor(a), _factor(b)
    if left.ndim == 0 or right.ndim == 0:
        return _scalar_or_array(left * right)
    columns = np.ascontiguousarray(np.moveaxis(right.storage, -min(right.ndim, 2), -1))
    count = left.shape[-1]
    if columns.shape[-1] != count:
        raise ValueError(f"shapes {left.shape} and {right.shape} don't align: {count} is not {columns.shape[-1]}")
    shape = (math.prod(left.shape[:-1]), math.prod(columns.shape[:-1]))
    spec = total_format(_product(left, right), count)
    factors = left.reshape(shape[0], count), right.holding(columns.reshape(shape[1], count))
    result = _run(_multiply_rows, spec, shape, math.prod(shape) * count, *factors)
    return _scalar_or_array(result.reshape(left.shape[:-1] + columns.shape[:-1]))


def matmul(a: object, b: object) -> Any:
    left, right = _factor(a), _factor(b)
    if left.ndim == 0 or not 1 <= right.ndim <= 2:
        raise ValueError(
            f"`@` on fixed point takes a vector or a matrix on the right, not {left.shape} @ {right.shape}"
        )
    return dot(left, right)


def convolve(a: object, v: object, mode: str = "full") -> arrays.FixedArray:
    """The exact convolution of two 1-D arrays, in the modes of `np.convolve`."""
    taps, signal = sorted((_factor(v), _factor(a)), key=lambda side: side.size)
    if taps.ndim != 1 or signal.ndim != 1 or taps.size == 0:
        raise ValueError(f"convolve takes two 1-D arrays that aren't empty, not shapes {signal.shape} and {taps.shape}")
    overhang = len(taps) - 1
    margins = {"full": (overhang, overhang), "same": (len(taps) // 2, overhang // 2), "valid": (0, 0)}
    if mode not in margins:
        raise ValueError(f"unknown mode {mode!r}; choose one of {', '.join(margins)}")
    before, after = margins[mode]
    padded = signal.format.zeros(before + len(signal) + after)
    padded.storage[before : before + len(signal)] = signal.storage
    length = len(padded) - overhang
    spec = total_format(_product(signal, taps), len(taps))
    return _run(_correlate, spec, (length,), length * len(taps), padded, taps[::-1].copy())


def _factor(value: object) -> arrays.FixedArray:
    """An operand as an array whose products are exact, as those of C's types aren't."""
    found = elementwise.exact_operand(value)
    if found is None:
        raise TypeError(f"expected a fixed-point or integer array, not {type(value).__name__}")
    operand, spec, _ = found
    exact = spec if spec.part else format_for(spec.signed, spec.int_bits, spec.frac_bits)
    if isinstance(operand, arrays.FixedArray):
        return arrays.FixedArray(exact, operand.storage)
    return format_object(exact).array(operand)


def _product(a: arrays.FixedArray, b: arrays.FixedArray) -> Format:
    spec: Format = (elementwise.zero_of(a.spec) * elementwise.zero_of(b.spec)).spec
    return spec


def _scalar_or_array(result: arrays.FixedArray) -> Any:
    return result if result.ndim else +result[()]


def _run(
    loop: Callable[..., None], spec: Format, shape: tuple[int, ...], work: int, *operands: arrays.FixedArray
) -> arrays.FixedArray:
    # No sum can overflow, so the loop may as well wrap at the storage's width. That costs nothing, and one compiled
    # loop serves many lengths.
    part = part_of(spec)
    int_bits = part.storage_bits - part.frac_bits
    wrapping = format_for(part.signed, int_bits, part.frac_bits, overflow="wrap", is_complex=part is not spec)
    out = arrays.FixedArray(wrapping, np.zeros(shape, spec.dtype))
    _routine(loop, wrapping, *(operand.spec for operand in operands)).ready_for(work)(out, *operands)
    return arrays.FixedArray(spec, out.storage, False)


@lru_cache(256)
def _routine(loop: Callable[..., None], *formats: Format) -> Routine:
    return Routine(loop)


def _add_rows(out: Any, terms: Any) -> None:
    for row in range(terms.shape[0]):
        acc = out.format(0)
        for k in range(terms.shape[1]):
            acc += terms[row, k]
        out[row] = acc


def _accumulate_rows(out: Any, terms: Any) -> None:
    for row in range(terms.shape[0]):
        acc = out.format(0)
        for k in range(terms.shape[1]):
            acc += terms[row, k]
            out[row, k] = acc


def _multiply_rows(out: Any, a: Any, b: Any) -> None:
    for i in range(a.shape[0]):
        for j in range(b.shape[0]):
            acc = out.format(0)
            for k in range(a.shape[1]):
                acc += a[i, k] * b[j, k]
            out[i, j] = acc


def _correlate(out: Any, signal: Any, taps: Any) -> None:
    for i in range(len(out)):
        acc = out.format(0)
        for k in range(len(taps)):
            acc += signal[i + k] * taps[k]
        out[i] = acc
