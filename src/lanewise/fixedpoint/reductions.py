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
from lanewise.fixedpoint.formats import FixedFormat, format_object
from lanewise.numeric.fixed_format import Format, format_for, part_of
from lanewise.numeric.fixed_growth import total_format


def total(a: arrays.FixedArray, axis: int | tuple[int, ...] | None, keepdims: bool) -> Any:
    """The exact sum, in a format with enough integer bits for any values."""
    if axis is None and not keepdims and a.storage.ndim == 1:
        return _run(_add_items, len(a.storage), len(a.storage), a)
    summed = tuple(range(a.ndim)) if axis is None else normalize_axis_tuple(axis, a.ndim)
    kept = [position for position in range(a.ndim) if position not in summed]
    rows, count = (math.prod(a.shape[position] for position in axes) for axes in (kept, summed))
    terms = a.transpose(*kept, *summed).reshape(rows, count)
    result = _run(_add_rows, count, a.size, terms)
    shape = [1 if position in summed else extent for position, extent in enumerate(a.shape)]
    return _scalar_or_array(result.reshape(shape if keepdims else [a.shape[position] for position in kept]))


def running_total(a: arrays.FixedArray, axis: int | None) -> arrays.FixedArray:
    """The exact cumulative sums."""
    if axis is None:
        a, axis = a.ravel(), 0
    axis = normalize_axis_index(axis, a.ndim)
    moved = a.holding(np.moveaxis(a.storage, axis, -1))
    terms = moved.reshape(math.prod(moved.shape[:-1]), moved.shape[-1])
    result = _run(_accumulate_rows, a.shape[axis], a.size, terms)
    return arrays.FixedArray(result.spec, np.moveaxis(result.storage.reshape(moved.shape), -1, axis), False)


def dot(a: object, b: object) -> Any:
    """The exact sums of products over the last axis of `a` and the last but one of `b`, as `np.dot` has them."""
    left, right = _factor(a), _factor(b)
    if left.storage.ndim == right.storage.ndim == 1 and (count := len(left.storage)) == len(right.storage):
        return _run(_multiply_items, count, count, left, right)
    if left.ndim == 0 or right.ndim == 0:
        return _scalar_or_array(left * right)
    columns = np.ascontiguousarray(np.moveaxis(right.storage, -min(right.ndim, 2), -1))
    count = left.shape[-1]
    if columns.shape[-1] != count:
        raise ValueError(f"shapes {left.shape} and {right.shape} don't align: {count} is not {columns.shape[-1]}")
    shape = (math.prod(left.shape[:-1]), math.prod(columns.shape[:-1]))
    factors = left.reshape(shape[0], count), right.holding(columns.reshape(shape[1], count))
    result = _run(_multiply_rows, count, math.prod(shape) * count, *factors)
    return _scalar_or_array(result.reshape(left.shape[:-1] + columns.shape[:-1]))


def matmul(a: object, b: object) -> Any:
    left, right = _factor(a), _factor(b)
    if left.storage.ndim == 0 or not 1 <= right.storage.ndim <= 2:
        raise ValueError(
            f"`@` on fixed point takes a vector or a matrix on the right, not {left.shape} @ {right.shape}"
        )
    return dot(left, right)


def convolve(a: object, v: object, mode: str = "full") -> arrays.FixedArray:
    """The exact convolution of two 1-D arrays, in the modes of `np.convolve`."""
    signal, taps = _factor(a), _factor(v)
    if signal.storage.ndim != 1 or taps.storage.ndim != 1 or not (len(signal.storage) and len(taps.storage)):
        raise ValueError(f"convolve takes two 1-D arrays that aren't empty, not shapes {signal.shape} and {taps.shape}")
    if len(taps.storage) > len(signal.storage):
        signal, taps = taps, signal
    count = len(taps.storage)
    margins = {"full": (count - 1, count - 1), "same": (count // 2, (count - 1) // 2), "valid": (0, 0)}
    if mode not in margins:
        raise ValueError(f"unknown mode {mode!r}; choose one of {', '.join(margins)}")
    result: arrays.FixedArray = _run(_convolve, count, len(signal.storage) * count, signal, taps, *margins[mode])
    return result


def correlate(a: object, v: object, mode: str = "valid") -> arrays.FixedArray:
    """As `np.correlate`, which centres the mode "same" on the longer array."""
    signal, template = _factor(a), _factor(v).conjugate()
    is_longer = template.size > signal.size
    result: arrays.FixedArray = (
        convolve(template, signal[::-1], mode)[::-1] if is_longer else convolve(signal, template[::-1], mode)
    )
    return result


def _factor(value: object) -> arrays.FixedArray:
    """An operand as an array whose products are exact, as those of C's types aren't."""
    if isinstance(value, arrays.FixedArray) and not value.spec.iso_name:
        return value
    found = elementwise.exact_operand(value)
    if found is None:
        raise TypeError(f"expected a fixed-point or integer array, not {type(value).__name__}")
    operand, spec, _ = found
    exact = spec if spec.part else format_for(spec.signed, spec.int_bits, spec.frac_bits)
    if isinstance(operand, arrays.FixedArray):
        return arrays.FixedArray(exact, operand.storage)
    return format_object(exact).array(operand)


def _scalar_or_array(result: arrays.FixedArray) -> Any:
    return result if result.ndim else +result[()]


def _run(loop: Callable[..., Any], count: int, work: int, a: arrays.FixedArray, *others: Any) -> Any:
    """Each sum has `count` terms: the items of `a`, or their products with those of the next operand."""
    routine, wrapping, exact = _plan(
        loop, (count - 1).bit_length() if count else 0, a.spec, others[0].spec if others else None
    )
    result = (routine.kernel or routine.ready_for(work))(wrapping, a, *others)
    result.spec, result.declared = exact, False
    return result


@lru_cache(1024)
def _plan(loop: Callable[..., Any], growth: int, a: Format, b: Format | None) -> tuple[Routine, FixedFormat, Format]:
    term = a if b is None else (elementwise.zero_of(a) * elementwise.zero_of(b)).spec
    exact = total_format(term, 1 << growth)
    # No sum can overflow, so the loop may as well wrap at the storage's width. That costs nothing, and one compiled
    # loop serves many lengths.
    part = part_of(exact)
    int_bits = part.storage_bits - part.frac_bits
    wrapping = format_for(part.signed, int_bits, part.frac_bits, overflow="wrap", is_complex=part is not exact)
    return _routine(loop, wrapping, a, b), format_object(wrapping), exact


@lru_cache(256)
def _routine(loop: Callable[..., Any], *formats: Format | None) -> Routine:
    return Routine(loop)


def _add_items(format: Any, terms: Any) -> Any:
    acc = format(0)
    for k in range(len(terms)):
        acc += terms[k]
    return acc


def _multiply_items(format: Any, a: Any, b: Any) -> Any:
    acc = format(0)
    for k in range(len(a)):
        acc += a[k] * b[k]
    return acc


def _add_rows(format: Any, terms: Any) -> Any:
    out = format.zeros(len(terms))
    for row in range(len(terms)):
        out[row] = _add_items(format, terms[row])
    return out


def _accumulate_rows(format: Any, terms: Any) -> Any:
    out = format.zeros(terms.shape)
    for row in range(terms.shape[0]):
        acc = format(0)
        for k in range(terms.shape[1]):
            acc += terms[row, k]
            out[row, k] = acc
    return out


def _multiply_rows(format: Any, a: Any, b: Any) -> Any:
    out = format.zeros((len(a), len(b)))
    for i in range(len(a)):
        for j in range(len(b)):
            out[i, j] = _multiply_items(format, a[i], b[j])
    return out


def _convolve(format: Any, signal: Any, taps: Any, before: int, after: int) -> Any:
    padded = signal.format.zeros(before + len(signal) + after)
    padded[before : before + len(signal)] = signal
    reversed_taps = taps[::-1].copy()
    out = format.zeros(len(padded) - len(taps) + 1)
    for i in range(len(out)):
        acc = format(0)
        for k in range(len(taps)):
            acc += padded[i + k] * reversed_taps[k]
        out[i] = acc
    return out
