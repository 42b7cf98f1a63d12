"""`range`, and the stretch of an axis that a slice selects."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial, reduce

from lanewise.frontend import integers
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import ONE, ZERO, chosen, compared, greatest, least, minus, plus, times
from lanewise.frontend.scalars import Scalar, constant, convert, integer
from lanewise.frontend.tuples import Slice, Tuple
from lanewise.frontend.values import Form, Known, Sequence, Value
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.instructions import Site
from lanewise.ir.types import I64, Type
from lanewise.numeric.kinds import EXTENT_LIMIT, INT, Kind

MINUS_ONE = constant(-1)


class Range(Value):
    __slots__ = ("parallel", "start", "step", "stop")

    def __init__(self, start: Scalar, stop: Scalar, step: Scalar, parallel: bool = False) -> None:
        """The step isn't zero."""
        self.start = start
        self.stop = stop
        self.step = step
        self.parallel = parallel

    def describe(self) -> str:
        return "range"

    def form(self, e: Emitter) -> Form:
        return RangeForm()

    def truth(self, e: Emitter) -> ir.Value:
        return self.sequence(e).length.truth(e)

    def attribute(self, e: Emitter, name: str) -> Value | None:
        return {"start": self.start, "stop": self.stop, "step": self.step}.get(name)

    def sequence(self, e: Emitter) -> Sequence:
        return Sequence(step_count(e, self.start, self.stop, self.step), lambda position: self._at(e, position))

    def item(self, e: Emitter, index: Value) -> Value:
        length = self.sequence(e).length
        if isinstance(index, Slice):
            raise e.error("a kernel can't slice a range", fix="give range() the bounds and the step that you want")
        position = convert(e, integer(e, index, "a range's index"), INT)
        site = Site("IndexError", "range object index out of range")
        return self._at(e, Scalar(INT, e.checked(ops.SUBSCRIPT, position.ir, length.ir, site), 0, length.high))

    def item_bounds(self) -> tuple[int, int]:
        start, stop = self.start, self.stop
        if self.step.low >= 0:
            return start.low, max(start.low, stop.high - 1)
        if self.step.high <= 0:
            return min(start.high, stop.low + 1), start.high
        return min(start.low, stop.low + 1), max(start.high, stop.high - 1)

    def _at(self, e: Emitter, position: Scalar) -> Scalar:
        low, high = self.item_bounds()
        if high - low <= INT.high:
            return integers.bounded(plus(e, self.start, times(e, position, self.step)), low, high)
        offset = e.apply(ops.MUL, position.ir, self.step.ir)  # it may wrap, and the sum then wraps back
        return Scalar(INT, e.apply(ops.ADD, self.start.ir, offset), low, high)


class Grid(Value):
    """What `np.ndindex` and `np.ndenumerate` give: an item for each index of a shape, in C order."""

    __slots__ = ("at", "shape")

    def __init__(self, shape: list[Scalar], at: Callable[[list[Scalar]], Value] = Tuple) -> None:
        self.shape = shape
        self.at = at

    def position(self, e: Emitter, indices: list[Scalar]) -> Scalar:
        """How many items come before this one."""
        position = ZERO
        for index, length in zip(indices, self.shape, strict=True):
            position = plus(e, times(e, position, length), index)
        return position

    def sequence(self, e: Emitter) -> Sequence:
        """For `zip` and the like. A `for` statement makes a nest of loops instead, which needs no division."""

        def item(position: Scalar) -> Value:
            indices = []
            for length in map(partial(greatest, e, ONE), self.shape[:0:-1]):
                outer = integers.quotient(e, position, length)
                indices.append(integers.bounded(minus(e, position, times(e, outer, length)), 0, length.high - 1))
                position = outer
            return self.at([integers.bounded(position, 0, max(self.shape[0].high - 1, 0)), *indices[::-1]])

        size = reduce(lambda size, length: integer(e, e.inline(_product, size, length), "a size"), self.shape)
        return Sequence(integers.bounded(size, 0, INT.high), item)

    def describe(self) -> str:
        return "np.ndindex()"

    def kept(self, e: Emitter) -> Value:
        raise e.error("a kernel can't keep what np.ndindex() gives", fix="call it in the `for` statement")


def _product(a: int, b: int) -> int:
    return a * b


class RangeForm(Form):
    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RangeForm)

    def kind(self, e: Emitter) -> Kind:
        raise e.error("a kernel can't return a range", fix="return np.arange(...)")

    def types(self) -> list[Type]:
        return [I64] * 3

    def pack(self, e: Emitter, value: Value) -> list[ir.Value]:
        assert isinstance(value, Range)
        return [value.start.ir, value.stop.ir, value.step.ir]

    def unpack(self, e: Emitter, parts: Iterator[ir.Value]) -> Value:
        start, stop, step = (Scalar(INT, next(parts)) for _ in range(3))
        return Range(start, stop, step)


def step_count(e: Emitter, start: Scalar, stop: Scalar, step: Scalar) -> Scalar:
    """The length of a range, or 2**63 - 1 if it is longer: no loop gets that far."""
    if start.constant is not None and stop.constant is not None and step.constant is not None:
        return constant(min(max(-((start.low - stop.low) // step.low), 0), INT.high))
    upward = ir.TRUE if step.low >= 0 else compared(e, "gt", step, ZERO)
    low, high = chosen(e, upward, start, stop), chosen(e, upward, stop, start)
    if step.low >= 0:
        stride = step
    elif step.constant is not None:
        stride = constant(-step.low)
    else:
        stride = Scalar(INT, e.apply(ops.ABS, step.ir, ir.FALSE), 1, max(-step.low, step.high))
    if integers.cannot_wrap(ops.SUB, high, low):
        distance = greatest(e, minus(e, high, low), ZERO)
    else:
        distance = Scalar(INT, e.apply(ops.SUB, greatest(e, high, low).ir, low.ir), 0, max(high.high - low.low, 0))
    if stride.constant == 1:
        return integers.clamped_to_int(e, distance)
    if distance.high + stride.high <= INT.high:
        return integers.quotient(e, plus(e, distance, minus(e, stride, ONE)), stride)
    last = e.apply(ops.UDIV, e.apply(ops.SUB, distance.ir, ONE.ir), stride.ir)
    count = Scalar(INT, e.apply(ops.ADD, last, ONE.ir), 0, distance.high)
    return integers.clamped_to_int(e, chosen(e, distance.truth(e), count, ZERO))


def sliced(e: Emitter, index: Slice, extent: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """The first index, the step and the count of a slice. If the count is zero, the first index means nothing."""
    step = _slice_part(e, index.step) or ONE
    e.require(step.truth(e), ValueError, "slice step cannot be zero")
    # A longer step selects the same elements, and could overflow when it is multiplied by a stride.
    step = least(e, greatest(e, step, constant(-EXTENT_LIMIT)), constant(EXTENT_LIMIT))
    start, stop = _slice_part(e, index.start), _slice_part(e, index.stop)
    if step.constant == 1 and _is_margin(start, 0, EXTENT_LIMIT) and _is_margin(stop, -EXTENT_LIMIT, -1):
        # In one form, so that `a[1:-1]` and `a[2:]` are seen to be equally long.
        margins = minus(e, start or ZERO, stop or ZERO)
        return start or ZERO, step, greatest(e, minus(e, extent, margins), ZERO)
    upward = ir.TRUE if step.low >= 0 else compared(e, "gt", step, ZERO)
    before = chosen(e, upward, ZERO, MINUS_ONE)
    after = plus(e, extent, before)
    if start is None:
        start = chosen(e, upward, before, after)
    elif not (upward is ir.TRUE and start.within(0, 2 * EXTENT_LIMIT)):
        # Going up, a start past the end selects nothing anyway. Left as it is, it keeps subscripts affine.
        start = _limit(e, start, extent, before, after)
    stop = chosen(e, upward, after, before) if stop is None else _limit(e, stop, extent, before, after)
    return start, step, integers.bounded(step_count(e, start, stop, step), 0, extent.high)


def _is_margin(part: Scalar | None, low: int, high: int) -> bool:
    return part is None or part.within(low, high)


def _slice_part(e: Emitter, part: Value) -> Scalar | None:
    if isinstance(part, Known) and part.value is None:
        return None
    return convert(e, integers.clamped_to_int(e, integer(e, part, "a slice's bound")), INT)


def _limit(e: Emitter, index: Scalar, extent: Scalar, before: Scalar, after: Scalar) -> Scalar:
    """A bound of a slice, counted from the end if it is negative, and clamped."""
    if index.low >= 0:
        return least(e, index, after)
    from_end = greatest(e, plus(e, least(e, index, MINUS_ONE), extent), before)
    if index.high < 0:
        return from_end
    return chosen(e, compared(e, "lt", index, ZERO), from_end, least(e, greatest(e, index, ZERO), after))
