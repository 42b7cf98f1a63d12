"""Copies a nest of `prange` loops as the code for one point of its grid, and numbers those points.

The number of a point is its slot. Each inner axis gets a power of two of slots, so taking a slot apart needs no
division, and a float sum over the slots has the same tree as the CPU's. A slot past an axis's end does nothing.
"""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.gpu.grid import Axis, Grid
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.flags import NSW
from lanewise.ir.instructions import Block, Instr
from lanewise.ir.types import I64
from lanewise.ir.values import FALSE, Value
from lanewise.parallel.outliner import count_trips, value_after
from lanewise.runtime.glue import Glue
from lanewise.transforms.cloning import clone_blocks

SLOT_RANGE = (0, 1 << 62)
_MODEST = 1 << 56  # from bounds and steps below these, a counter can't overflow even in a slot that does nothing
_MODEST_STEP = 1 << 32


class Iteration:
    def __init__(self, grid: Grid, host: Glue, trips: Value) -> None:
        """`host` is ahead of the nest, and `trips` are those of its outermost loop."""
        self._grid = grid
        self._trips = [trips, *(count_trips(host, axis) for axis in grid.axes[1:])]
        self._bits = [_bits_for(host, each) for each in self._trips[1:]]
        self.slots = host.fold(ops.SHL, [trips, *self._bits])
        self._twins: dict[Value, Value] = {}
        self._added: list[Block] = []  # for the inner axes, which are rewritten first

    def write(self, code: Glue, slot: Value, state: dict[Instr, Value]) -> list[Value]:
        """`state` has what the loop's variables are ahead of the iteration. Gives what they are after it."""
        indices = []
        for bits in reversed(self._bits):
            indices.append(code.op(ops.AND, slot, code.op(ops.SUB, code.op(ops.SHL, i64(1), bits), 1)))
            slot = code.op(ops.LSHR, slot, bits)
        indices.append(slot)

        outermost, entry, finish = self._grid.axes[0], code.block, code.new_block("finish")
        self._copies = clone_blocks(outermost.blocks, code.function, self._twins)
        for copy in self._copies.values():  # a block that raises may also be reached from outside the loop
            for phi in copy.phis if copy is not self._copies[outermost.loop.header] else ():
                for source in [source for source in phi.targets if source.function is not code.function]:
                    phi.remove_incoming(source)
        top = self._copies[outermost.loop.header]
        top.rename_predecessor(outermost.preheader, entry)
        top.retarget(outermost.test.exit, finish)
        code.jump(top)
        self._copies |= {outermost.preheader: entry, outermost.test.exit: finish}
        for phi, value in state.items():
            twin = self._twin(phi)
            twin.set_operand(twin.targets.index(entry), value)

        for axis, index, trips in zip(reversed(self._grid.axes), indices, reversed(self._trips), strict=True):
            self._run_once(code, axis, index, trips)
        code.move_to(finish)
        return [self._twins[phi] for phi in state]

    def _twin(self, instr: Instr) -> Instr:
        twin = self._twins[instr]
        assert isinstance(twin, Instr)
        return twin

    def _run_once(self, code: Glue, axis: Axis, index: Value, trips: Value) -> None:
        """Replaces the copy of a loop by `if this index is in range: that iteration`."""
        before, header, latch, after = (
            self._copies[block] for block in (axis.preheader, axis.loop.header, axis.latch, axis.test.exit)
        )
        guard, start, join = code.new_block("guard"), code.new_block("start"), code.new_block("join")
        self._added += (guard, start, join)
        before.retarget(header, guard)
        code.move_to(guard)
        counters = self._grid.counters[axis]
        is_in_range, counter = self._test(code, axis, index, trips)
        code.branch(is_in_range, start, join)
        code.move_to(start)
        values: dict[Value, Value] = {}
        for each in counters:
            starts = {value: self._twins.get(value, value) for value in (each.start, each.step)}
            is_known = counter is not None and each.phi is axis.test.induction.phi
            values[self._twins[each.phi]] = counter if counter and is_known else value_after(code, each, index, starts)
        code.jump(header)

        (body,) = (target for target in header.successors if target is not after)
        header.terminator.erase()
        Builder(header).jump(body)
        header.origin = None
        latch.retarget(header, join)
        code.move_to(join)
        after.rename_predecessor(header, join)
        code.jump(after)
        inside = [*(self._copies[block] for block in axis.blocks), *self._added]
        for phi in axis.loop.header.phis:
            twin = self._twin(phi)
            if twin in values:
                twin.replace_with(values[twin])
            else:
                self._twins[phi] = _thread(twin, before, guard, latch, join, inside)

    def _test(self, code: Glue, axis: Axis, index: Value, trips: Value) -> tuple[Value, Value | None]:
        """Where it can, this is the source's own test of the counter, from which the optimizer proves subscripts."""
        test, outermost = axis.test, self._grid.axes[0]
        start, step = test.induction.start, test.induction.constant_step
        ends = (*outermost.range_at_start(start), *outermost.range_at_start(test.bound))
        is_plain = start.type is I64 and test.predicate[0] == "s" and max(map(abs, ends)) < _MODEST
        if not is_plain or step is None or abs(step) >= _MODEST_STEP:
            return code.test("ult", index, trips), None
        counter = code.apply(ops.ADD, start, code.apply(ops.MUL, index, i64(step), flags=NSW), flags=NSW)
        return code.icmp(test.predicate, counter, test.bound), counter


def _thread(phi: Instr, before: Block, guard: Block, latch: Block, join: Block, inside: Sequence[Block]) -> Instr:
    """Replaces a header's phi by its first value within the iteration, and by the outcome after it."""
    first = phi.incoming(before)
    outcome = Builder(join).phi(phi.type, (first, guard), (phi.incoming(latch), latch))
    for user in list(phi.users):
        user.replace_operand(phi, first if user is outcome or user.block in inside else outcome)
    phi.erase()
    return outcome


def _bits_for(host: Glue, trips: Value) -> Value:
    highest = host.op(ops.SUB, host.op(ops.UMAX, trips, 1), 1)
    return host.op(ops.SUB, i64(64), host.apply(ops.CTLZ, highest, FALSE))
