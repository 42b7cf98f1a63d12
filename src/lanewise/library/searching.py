"""Sorting, searching and selecting, in the kernel language. Indices aren't checked here."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from lanewise.library.reductions import Array, Number

# Runs this short are sorted by insertion.
RUN = 12


def precedes(a: Number, b: Number) -> np.bool_:
    """NumPy's order, in which NaN is last."""
    result: np.bool_ = (a < b) | ((b != b) & (a == a))
    return result


def sort(items: Array, is_short: bool) -> None:
    if is_short:
        _insertion_sort(items, 0, len(items), precedes)
    else:
        merge_sort(items, precedes)


def argsort(keys: Array, order: Array, is_short: bool) -> None:
    for i in range(len(order)):
        order[i] = i
    if is_short:
        _insertion_sort(order, 0, len(order), lambda i, j: precedes(keys[i], keys[j]))
    else:
        merge_sort(order, lambda i, j: precedes(keys[i], keys[j]))


def _insertion_sort(items: Array, start: int, stop: int, before: Callable[[Number, Number], np.bool_]) -> None:
    for i in range(start + 1, stop):
        item, hole = items[i], i
        while hole > start and before(item, items[hole - 1]):
            items[hole] = items[hole - 1]
            hole -= 1
        items[hole] = item


def merge_sort(items: Array, before: Callable[[Number, Number], np.bool_]) -> None:
    """Stable, and n log n at worst. Merging takes no branch on the data, which a processor would mispredict."""
    count = len(items)
    for start in range(0, count, RUN):
        _insertion_sort(items, start, min(start + RUN, count), before)
    if count <= RUN:
        return
    source, target = items, np.empty_like(items)
    width, is_home = RUN, True
    while width < count:
        for start in range(0, count, 2 * width):
            _merge(source, target, start, min(start + width, count), min(start + 2 * width, count), before)
        source, target, is_home = target, source, not is_home
        width *= 2
    if not is_home:
        for i in range(count):
            items[i] = source[i]


def _merge(
    source: Array, target: Array, start: int, middle: int, stop: int, before: Callable[[Number, Number], np.bool_]
) -> None:
    left, right = np.int64(start), np.int64(middle)
    while (left < middle) & (right < stop):
        first, second = source[left], source[right]
        takes_second = before(second, first)
        target[left + right - middle] = second if takes_second else first
        right += takes_second
        left += ~takes_second
    rest = left if left < middle else right
    for i in range(left + right - middle, stop):
        target[i] = source[rest]
        rest += 1


def insertion_point(a: Array, value: Number, after_equals: bool) -> np.int64:
    low, count = np.int64(0), len(a)
    while count > 0:
        half = count >> 1
        item = a[low + half]
        goes_right = ~precedes(value, item) if after_equals else precedes(item, value)
        low = low + count - half if goes_right else low
        count = half
    return low


def unique(items: Array) -> Array:
    """Sorts `items` in place. All NaNs count as one."""
    items.sort()
    count = min(len(items), 1)
    for i in range(1, len(items)):
        if precedes(items[count - 1], items[i]):
            items[count] = items[i]
            count += 1
    return items[:count]


def occurrences(items: Array, values: Array) -> tuple[Array, Array, Array]:
    """Where each of the unique `values` first occurs among the items, which of them each item is, and their counts."""
    inverse = np.searchsorted(values, items)
    firsts, counts = np.empty(len(values), np.int64), np.zeros(len(values), np.int64)
    for i in range(len(items) - 1, -1, -1):
        firsts[inverse[i]] = i
        counts[inverse[i]] += 1
    return firsts, inverse, counts


def without_nans(items: Array) -> Array:
    """Of sorted items."""
    count = len(items)
    while count > 0 and items[count - 1] != items[count - 1]:
        count -= 1
    return items[:count]


def median(items: Array, number: type) -> Number:
    """Of sorted items."""
    count = len(items)
    if count == 0 or items[count - 1] != items[count - 1]:
        return number(np.nan)
    middle = number(items[count >> 1])
    return middle if count & 1 else (number(items[(count >> 1) - 1]) + middle) / 2


def quantile(items: Array, share: float, number: type, may_be_empty: bool) -> Number:
    """Of sorted items, by NumPy's linear method, which interpolates from the nearer one."""
    if not 0 <= share <= 1:
        raise ValueError("Quantiles must be in the range [0, 1]")
    last = len(items) - 1
    if last < 0 and may_be_empty:
        return number(np.nan)
    if last < 0:
        raise IndexError("a quantile of an empty array")
    position = last * float(share)
    below = int(position)
    low, high, part = items[below], items[min(below + 1, last)], number(position - below)
    if items[last] != items[last]:
        return number(np.nan)
    return number(low + (high - low) * part if part < 0.5 else high - (high - low) * (1 - part))


def interpolate(at: Number, knots: Array, heights: Array, below: float | None, above: float | None) -> np.float64:
    return _between(np.float64(at), insertion_point(knots, np.float64(at), True) - 1, knots, heights, below, above)


def interpolate_all(points: Array, knots: Array, heights: Array, below: float | None, above: float | None) -> Array:
    """Where many points come in order, as in resampling, a walk through the knots is faster than a search for each."""
    out = np.empty(len(points))
    if len(knots) < 8 * len(points) and np.all(points[1:] >= points[:-1]):
        passed = np.int64(0)
        for i in range(len(points)):
            while passed < len(knots) and np.float64(points[i]) >= knots[passed]:
                passed += 1
            out[i] = _between(np.float64(points[i]), passed - 1, knots, heights, below, above)
    else:
        for i in range(len(points)):
            out[i] = interpolate(points[i], knots, heights, below, above)
    return out


def _between(
    x: np.float64, left: np.int64, knots: Array, heights: Array, below: float | None, above: float | None
) -> np.float64:
    """`left` is the last knot that isn't past x."""
    last = len(knots) - 1
    if below is not None and x < knots[0]:
        return np.float64(below)
    if above is not None and x > knots[last]:
        return np.float64(above)
    if x != x and last > 0:
        return x
    if left < 0 or left == last or knots[left] == x:
        return np.float64(heights[np.maximum(left, 0)])
    x0, x1 = np.float64(knots[left]), np.float64(knots[left + 1])
    y0, y1 = np.float64(heights[left]), np.float64(heights[left + 1])
    slope = (y1 - y0) / (x1 - x0)
    y = slope * (x - x0) + y0
    if y != y:  # next to an infinity, the other end may do
        y = slope * (x - x1) + y1
    return y0 if y != y and y0 == y1 else y


def extract(mask: Array, a: Array, out: Array) -> None:
    """`out` has room for just the elements whose mask is true."""
    count = np.int64(0)
    for i in range(len(mask)):
        if mask[i]:
            out[count] = a[i]
            count += 1


def find_nonzero(a: Array, found: tuple[Array, ...], count: np.int64) -> np.int64:
    """Adds the indices along each axis to an array of `found` that holds `count` so far, and gives the new count."""
    for i in range(len(a)):
        if a.ndim > 1:
            first, count = count, find_nonzero(a[i], found[1:], count)
            for k in range(first, count):
                found[0][k] = i
        elif a[i]:
            found[0][count] = i
            count += 1
    return count


def bincount(x: Array, weights: Array | None, length: int) -> Array:
    if len(x) > 0:
        if np.min(x) < 0:
            raise ValueError("'list' argument must have no negative elements")
        length = max(length, int(np.max(x)) + 1)
    counts: Array = np.zeros(length, np.int64 if weights is None else np.float64)
    for i in range(len(x)):
        counts[np.int64(x[i])] += 1 if weights is None else weights[i]
    return counts


def repeated_positions(counts: Array, length: int) -> Array:
    """Each position up to `length`, as often as its count says. A single count goes for all."""
    each = np.broadcast_to(counts, length)
    if np.any(each < 0):
        raise ValueError("repeats may not contain negative values.")
    total = 0
    for count in each:
        total += int(count)
    positions, filled = np.empty(total, np.int64), np.int64(0)
    for position in range(length):
        for _ in range(int(each[position])):
            positions[filled] = position
            filled += 1
    return positions
