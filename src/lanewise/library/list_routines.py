"""The methods of lists, and `heapq`, in the kernel language."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from lanewise.library.searching import merge_sort

# A number or a tuple of numbers.
Item = Any


def extend(items: list[Item], more: Sequence[Item]) -> None:
    for _, item in zip(range(len(more)), more, strict=False):  # `more` may be the list itself
        items.append(item)


def copy(source: Iterable[Item]) -> list[Item]:
    return [item for item in source]  # noqa: C416 (this is `list`)


def joined(first: Sequence[Item], second: Sequence[Item]) -> list[Item]:
    result: list[Item] = []
    extend(result, first)
    extend(result, second)
    return result


def repeated(items: list[Item], times: int) -> list[Item]:
    count = len(items)
    if count == 1:
        only = items[0]
        return [only for _ in range(times)]
    return [items[position % count] for position in range(count * times)]


def taken(items: list[Item], start: int, step: int, count: int) -> list[Item]:
    return [items[start + position * step] for position in range(count)]


def add_row(items: list[Item], widths: list[int], row: Sequence[Item]) -> None:
    widths.append(len(row))
    extend(items, row)


def stacked(flat: Item, widths: list[int]) -> Item:
    if not widths:
        raise ValueError("a kernel can't make a 2-D array from no rows")
    if min(widths) != max(widths):
        raise ValueError("an array can't be made from rows of different lengths")
    return flat.reshape((len(widths), widths[0], *flat.shape[1:]))


def are_equal(first: Sequence[Item], second: Sequence[Item]) -> bool:
    return len(first) == len(second) and all(a == b for a, b in zip(first, second, strict=False))


def differ(first: Sequence[Item], second: Sequence[Item]) -> bool:
    return not are_equal(first, second)


def contains(items: list[Item], wanted: Item) -> bool:
    return any(item == wanted for item in items)


def count(items: list[Item], wanted: Item, /) -> int:
    return sum(1 for item in items if item == wanted)


def index(items: list[Item], wanted: Item, /) -> int:
    for position, item in enumerate(items):
        if item == wanted:
            return position
    raise ValueError("the value is not in the list")


def remove(items: list[Item], unwanted: Item, /) -> None:
    items.pop(index(items, unwanted))


def close_gap(items: list[Item], position: int) -> None:
    for later in range(position + 1, len(items)):
        items[later - 1] = items[later]


def insert(items: list[Item], position: int, item: Item, /) -> None:
    last = len(items)
    hole = min(int(position), last) if position >= 0 else max(int(position) + last, 0)
    items.append(item)
    for later in range(last, hole, -1):
        items[later] = items[later - 1]
    items[hole] = item


def reverse(items: list[Item]) -> None:
    last = len(items) - 1
    for position in range(len(items) // 2):
        items[position], items[last - position] = items[last - position], items[position]


def sort(items: list[Item], *, key: Callable[[Item], Item] | None = None, reverse: bool = False) -> None:
    before = copy(items)
    keys = before if key is None else [key(item) for item in items]
    order = np.arange(len(items)).copy()  # in the library, only a copy is sure to be in memory
    merge_sort(order, lambda i, j: np.bool_(keys[j] < keys[i] if reverse else keys[i] < keys[j]))
    for position in range(len(items)):
        items[position] = before[order[position]]


def sorted_copy(source: Iterable[Item], /, *, key: Callable[[Item], Item] | None = None, reverse: bool = False) -> Item:
    items = copy(source)
    items.sort(key=key, reverse=reverse)
    return items


METHODS: dict[str, Callable[..., object]] = {
    routine.__name__: routine for routine in (extend, copy, count, index, remove, insert, reverse, sort)
}


# These leave a heap's items in the same order as `heapq` does.


def heappush(heap: list[Item], item: Item, /) -> None:
    heap.append(item)
    _rise(heap, item, len(heap) - 1, 0)


def heappop(heap: list[Item], /) -> Item:
    last = heap.pop()
    return heapreplace(heap, last) if heap else last


def heapreplace(heap: list[Item], item: Item, /) -> Item:
    least = heap[0]
    _sink(heap, item, 0)
    return least


def heappushpop(heap: list[Item], item: Item, /) -> Item:
    return heapreplace(heap, item) if heap and heap[0] < item else item


def heapify(items: list[Item], /) -> None:
    for position in reversed(range(len(items) // 2)):
        _sink(items, items[position], position)


def _rise(heap: list[Item], item: Item, hole: int, top: int) -> None:
    while hole > top and item < heap[(hole - 1) // 2]:
        heap[hole] = heap[(hole - 1) // 2]
        hole = (hole - 1) // 2
    heap[hole] = item


def _sink(heap: list[Item], item: Item, top: int) -> None:
    """The hole goes down to a leaf before the item rises, which takes fewer comparisons."""
    hole, size = top, len(heap)
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        if child + 1 < size:
            child += not heap[child] < heap[child + 1]
        heap[hole] = heap[child]
        hole = child
    _rise(heap, item, hole, top)
