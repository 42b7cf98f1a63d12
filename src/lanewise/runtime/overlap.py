"""The part of an entry point that finds out whether a store to one element could change another.

The tests may see an overlap where there is none, which only costs the speed of the version that allows for it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations

from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.values import FALSE, Value
from lanewise.runtime.glue import Glue
from lanewise.runtime.unboxing import ArrayArgument


def apart(code: Glue, arrays: Sequence[ArrayArgument], written: Sequence[bool]) -> Iterator[Value]:
    """Conditions which together say that no written array overlaps another, or itself."""
    if not any(written):
        return
    spans = [_span(code, array) for array in arrays] if len(arrays) > 1 else []
    for first, second in combinations(range(len(arrays)), 2):
        if written[first] or written[second]:
            (low, high), (other_low, other_high) = spans[first], spans[second]
            yield code.op(ops.OR, code.test("ule", high, other_low), code.test("ule", other_high, low))
    for array, is_written in zip(arrays, written, strict=True):
        if is_written and array.strides:
            yield from _elements_apart(code, array)


def _span(code: Glue, array: ArrayArgument) -> tuple[Value, Value]:
    """The address of the array's lowest byte, and the one after its highest."""
    low, item_size = code.as_word(array.data), i64(array.kind.element.itemsize)
    if not array.strides:
        return low, code.op(ops.ADD, low, code.fold(ops.MUL, [*array.extents, item_size]))
    high = code.op(ops.ADD, low, item_size)
    for extent, stride in zip(array.extents, array.strides, strict=True):
        reach = _reach(code, extent, stride)
        low = code.op(ops.ADD, low, code.op(ops.SMIN, reach, 0))
        high = code.op(ops.ADD, high, code.op(ops.SMAX, reach, 0))
    return low, high


def _elements_apart(code: Glue, array: ArrayArgument) -> Iterator[Value]:
    """A step along each axis must clear all that the axes with shorter steps can reach."""
    steps = [code.apply(ops.ABS, stride, FALSE) for stride in array.strides]
    reaches = [_reach(code, extent, step) for extent, step in zip(array.extents, steps, strict=True)]
    for step, extent in zip(steps, array.extents, strict=True):
        covered: Value = i64(array.kind.element.itemsize)
        for other, reach in zip(steps, reaches, strict=True):
            if other is not step:
                covered = code.op(ops.ADD, covered, code.select(code.test("ule", other, step), reach, i64(0)))
        yield code.op(ops.OR, code.test("uge", step, covered), code.test("eq", extent, 1))


def _reach(code: Glue, extent: Value, stride: Value) -> Value:
    return code.op(ops.MUL, code.op(ops.SUB, extent, 1), stride)
