"""Reductions and scans of whole arrays, in the kernel language.

An array here may be an expression whose elements are computed as they are read. Indices aren't checked, and a
recursion on the rank ends when compiling.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt

from lanewise.library.pairs import exact_sum

# The dtype is whatever the caller's is.
Array = npt.NDArray[Any]
Number = Any
State = TypeVar("State")

# A float sum is taken in blocks: a cache line of partial sums, of so many terms each. The order is fixed, whatever the
# machine's vectors, and as in pairwise summation no term goes through more than a few dozen roundings.
LINE = 64
STEPS = 16
SHORT = 32  # adding the partial sums up takes longer than adding fewer terms than this


def fold(step: Callable[[State, Number], State], state: State, a: Array) -> State:
    for item in a:
        state = step(state, item) if a.ndim == 1 else fold(step, state, item)
    return state


def sum_in_order(a: Array, number: type) -> Number:
    return fold(lambda total, x: total + number(x), number(0), a)


def sum_in_place(a: Array, number: type) -> Number:
    """For fixed point, where only `+=` keeps the format."""

    def add(total: Number, x: Number) -> Number:
        total += x
        return total

    return fold(add, number(0), a)


def product(a: Array, number: type) -> Number:
    return fold(lambda total, x: total * number(x), number(1), a)


def sum_in_lanes(a: Array, number: type) -> Number:
    if a.ndim > 1:
        running = (np.float64(0), np.float64(0))
        for row in a:
            running = _add(running, sum_in_lanes(row, number))
        return number(_settle(running))
    lanes = LINE // number(0).itemsize
    whole = len(a) & -lanes if len(a) >= SHORT else 0
    result = number(0)
    for i in range(whole, len(a)):
        result += number(a[i])
    if whole == 0:
        return result
    running = (np.float64(result), np.float64(0))
    for start in range(0, whole, lanes * STEPS):
        steps = min((whole - start) // lanes, STEPS)
        block = np.float64(0)
        for lane in range(lanes):
            partial = number(0)
            for step in range(steps):
                partial += number(a[start + step * lanes + lane])
            block += partial
        running = _add(running, block)
    return number(_settle(running))


def sum_compensated(a: Array, number: type) -> Number:
    """As accurate as `sum_in_lanes`, in less code that runs slower."""
    return number(_settle(fold(lambda running, x: _add(running, number(x)), (np.float64(0), np.float64(0)), a)))


def _add(running: tuple[Number, Number], x: Number) -> tuple[Number, Number]:
    total, error = exact_sum(running[0], np.float64(x))
    return total, running[1] + error


def _settle(running: tuple[Number, Number]) -> Number:
    total, error = running
    return total + error if np.isfinite(total) else total


def mean(a: Array, number: type, add_up: Callable[[Array, type], Number]) -> Number:
    return number(add_up(a, number) / np.int64(a.size))


def variance(a: Array, number: type, add_up: Callable[[Array, type], Number], ddof: int) -> Number:
    deviations = a - mean(a, number, add_up)
    return number(add_up(np.square(deviations), number) / np.maximum(a.size - ddof, 0))


def extreme(a: Array, pick: Callable[[Number, Number], Number], initial: Number = None) -> Number:
    """`pick` is Python's min or max, which vectorize where NumPy's don't. They skip a NaN, so it is looked for too."""
    start = (_first(a), np.False_) if initial is None else (initial, initial != initial)
    best, has_nan = fold(lambda state, x: (pick(state[0], x), state[1] | (x != x)), start, a)
    return best * np.nan if isinstance(best, np.floating) and has_nan else best


def _first(a: Array) -> Number:
    return a[0] if a.ndim == 1 else _first(a[0])


def position_of_extreme(a: Array, is_better: Callable[[Number, Number], bool]) -> np.int64:
    """The first NaN, if there is one."""
    a = np.ravel(a)
    best, position, has_nan = a[0], 0, np.False_
    for i in range(len(a)):
        x = a[i]
        has_nan |= x != x
        if is_better(x, best):
            best, position = x, i
    if isinstance(best, np.floating) and has_nan:
        position = 0
        while a[position] == a[position]:
            position += 1
    return np.int64(position)


def has(a: Array, truth: bool) -> np.bool_:
    """Whether any element is true, or is false."""
    for item in a:
        if (bool(item) == truth) if a.ndim == 1 else has(item, truth):
            return np.True_
    return np.False_


def count_nonzero(a: Array) -> np.int64:
    return fold(lambda count, x: count + np.int64(bool(x)), np.int64(0), a)


def accumulate(a: Array, out: Array, combine: Callable[[Number, Number], Number]) -> None:
    if len(a) > 0:
        out[0] = running = out.dtype.type(a[0])
        for i in range(1, len(a)):
            running = combine(running, out.dtype.type(a[i]))
            out[i] = running


def accumulate_in_place(number: type, a: Array, out: Array) -> None:
    """For fixed point."""
    total = number(0)
    for i in range(len(a)):
        total += a[i]
        out[i] = total


def convolution_of_numbers(first: Array, second: Array, mode: str) -> Array:
    a, v = (first, second) if len(first) >= len(second) else (second, first)
    return convolution(a, v, mode, lambda length: np.empty(length, a.dtype), a.dtype.type)


def convolution(a: Array, v: Array, mode: str, new_array: Callable[[int], Array], number: type) -> Array:
    """`a` is no shorter than `v`."""
    skipped = 0 if mode == "full" else (len(v) - 1) // 2 if mode == "same" else len(v) - 1
    out = new_array(len(a) if mode == "same" else len(a) + len(v) - 1 - 2 * skipped)
    first_whole = min(max(len(v) - 1 - skipped, 0), len(out))
    last_whole = min(len(a) - skipped, len(out)) if len(v) <= SHORT * SHORT else first_whole
    for i in range(first_whole, last_whole):
        total = number(0)
        for start in range(0, len(v), SHORT):
            partial = number(0)
            for k in range(start, min(start + SHORT, len(v))):
                partial += a[i + skipped - (len(v) - 1) + k] * v[len(v) - 1 - k]
            total += partial
        out[i] = total
    backward = v[::-1].copy()
    for edge in range(first_whole + len(out) - last_whole):
        i = edge if edge < first_whole else edge - first_whole + last_whole
        shift = i + skipped - len(v) + 1
        first, stop = max(shift, 0), min(shift + len(v), len(a))
        out[i] = a[first:stop] @ backward[first - shift : stop - shift]
    return out


def sum_in_double(a: Array, number: type) -> Number:
    """In order, which is accurate enough for float32 however long the array."""
    return number(sum_in_order(a, np.float64))


def zero_if_nan(x: Number) -> Number:
    return x if x == x else type(x)(0)


def nan_mean(a: Array, number: type, add_up: Callable[[Array, type], Number]) -> Number:
    return number(add_up(np.where(a == a, a, 0), number) / count_nonzero(a == a))


def nan_variance(a: Array, number: type, add_up: Callable[[Array, type], Number], ddof: int) -> Number:
    squares = np.square(np.where(a == a, a - nan_mean(a, number, add_up), 0))
    freedom = count_nonzero(a == a) - ddof
    return number(add_up(squares, number) / freedom if freedom > 0 else np.nan)


def nan_extreme(a: Array, pick: Callable[[Number, Number], Number]) -> Number:
    """Python's min and max skip a NaN, as long as they don't start from one."""
    if not isinstance(_first(a), np.floating):
        return extreme(a, pick)
    worst = a.dtype.type(np.inf if pick is min else -np.inf)
    best, has_number = fold(lambda state, x: (pick(state[0], x), state[1] | (x == x)), (worst, np.False_), a)
    return best if has_number else best * np.nan


def vector_norm(a: Array, number: type, add_up: Callable[[Array, type], Number], order: float) -> Number:
    if order == 2:
        return np.sqrt(add_up(np.square(a), number))
    if order == 1:
        return add_up(a, number)
    if order == 0:
        return number(count_nonzero(a))
    if order == np.inf:
        return np.max(a) if len(a) else number(0)
    if order == -np.inf:
        return np.min(a)
    return add_up(a ** number(order), number) ** number(1 / order)


def matrix_norm(a: Array, order: float) -> Number:
    """The greatest or least sum of the magnitudes `a` along a column, for an order of 1, or else along a row."""
    sums = np.sum(a, 0 if abs(order) == 1 else 1)
    if order < 0:
        return np.min(sums)
    return np.max(sums) if len(sums) else sums.dtype.type(0)
