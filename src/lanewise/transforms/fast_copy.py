"""Puts a faster copy in front of a loop that stays scalar: unrolled, and without the checks that its counter decides.

The copy takes as many trips as are sure to pass those checks. The original loop does the rest, and raises.
"""

from __future__ import annotations

from lanewise.analysis.implications import edge_condition
from lanewise.analysis.inductions import ExitTest, exit_test
from lanewise.analysis.intervals import full, result_interval
from lanewise.analysis.loops import Loop
from lanewise.analysis.speculation import speculation_cost
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.values import ConstInt, Value, const_int
from lanewise.transforms.cloning import can_copy, copy_loop
from lanewise.transforms.edges import jump_instead, split_edges
from lanewise.transforms.loop_form import close_loop, has_hint, is_vectorized, simple_loops

# In simple instructions.
_LARGEST_LOOP = 80
_LARGEST_UNROLLED = 48
_LONGEST_INDEX = 4
_MOST_COPIES = 4
_MOSTLY = (7, 1)
_LARGEST_TABLE = 1 << 16  # an array that is indexed by a byte, or through a mask, most likely has room for any value


def add_fast_copies(function: Function) -> bool:
    blocks = len(function.blocks)
    _, loops = simple_loops(function)
    for loop in loops.all:
        # Planned only now, since closing an earlier loop may have replaced this one's start or bound.
        if (test := _counted(loop)) and ((plan := _Plan(loop, test)).copies > 1 or plan.settled):
            close_loop(loop)
            plan.carry_out()
    return len(function.blocks) != blocks


def _counted(loop: Loop) -> ExitTest | None:
    """The test of an innermost loop that counts up or down by one, from its header."""
    if (
        loop.children
        or loop.header in loop.latches
        or is_vectorized(loop)
        or has_hint(loop, "llvm.loop.unroll.disable")
    ):
        return None
    test = exit_test(loop)
    if test is None or test.tested is not test.induction.phi or test.induction.update.op is ops.GEP:
        return None
    is_counted = (test.induction.constant_step, test.predicate) in ((1, "slt"), (1, "sle"), (-1, "sgt"), (-1, "sge"))
    return test if is_counted and _size(loop) <= _LARGEST_LOOP and can_copy(loop) else None


def _size(loop: Loop) -> int:
    return sum(map(speculation_cost, loop.instructions()))


def _index_and_extent(check: Instr) -> tuple[Value, Value] | None:
    if check.op is ops.SUBSCRIPT:
        return check.operands[0], check.operands[1]
    condition = check.operands[0]
    if check.op is not ops.CHECK or not isinstance(condition, Instr) or condition.op is not ops.ICMP:
        return None
    left, right = condition.operands
    return {"ult": (left, right), "ugt": (right, left)}.get(condition.attr)


def _greatest(index: Value) -> int | None:
    """The last index into a table, if the op that makes it allows only a few."""
    if not isinstance(index, Instr) or index.op not in (ops.ZEXT, ops.AND, ops.LSHR, ops.UREM):
        return None
    operands = [
        (operand.signed, operand.signed) if isinstance(operand, ConstInt) else full(operand.type.bits)
        for operand in index.operands
    ]
    (low, high), _ = result_interval(index, operands)
    return high if low >= 0 and high < _LARGEST_TABLE else None


class _Plan:
    def __init__(self, loop: Loop, test: ExitTest) -> None:
        self.loop = loop
        self._test = test
        self._counter = test.induction.phi
        self._step = test.induction.constant_step or 0
        self.settled = [instr for instr in loop.instructions() if instr.op.checks and self._can_settle(instr)]
        self.copies = 1
        if self._suits_unrolling():
            size = _size(loop) - 2 * len(self.settled)
            while self.copies < _MOST_COPIES and 2 * self.copies * size <= _LARGEST_UNROLLED:
                self.copies *= 2

    def _suits_unrolling(self) -> bool:
        """Not a loop that is likely to be short: a sparse row, whose ends come from data, or a run of equal values."""
        outer = self.loop.parent
        if any(instr.op is ops.CALL for instr in self.loop.instructions()):
            return False
        for source, target in self.loop.exits():
            condition, outcome = edge_condition(source, target) or (None, False)
            if isinstance(condition, Instr) and condition.attr == ("ne" if outcome else "eq"):
                return False
        ends = [self._test.induction.start, self._test.bound]
        ends += [end.operands[0] for end in ends if isinstance(end, Instr) and end.op.is_cast]
        return not any(outer and outer.defines(end) and isinstance(end, Instr) and end.op is ops.LOAD for end in ends)

    def _can_settle(self, check: Instr) -> bool:
        if check.op is ops.CHECK and not self.loop.defines(check.operands[0]):
            return True
        index, extent = _index_and_extent(check) or (None, None)
        if index is None or extent is None or self.loop.defines(extent) or index.type is not self._counter.type:
            return False
        return self._slope(index) is not None or _greatest(index) is not None

    def _slope(self, index: Value, depth: int = _LONGEST_INDEX) -> int | None:
        """By how much each trip moves an index that is a sum of invariants and multiples of the counter."""
        if not isinstance(index, Instr) or not self.loop.defines(index):
            return 0
        if index is self._counter:
            return self._step
        op = ops.UNCHECKED.get(index.op, index.op)
        if not depth or op not in (ops.ADD, ops.SUB, ops.MUL, ops.SHL):
            return None
        left, right = (self._slope(operand, depth - 1) for operand in index.operands)
        factor = index.operands[1]
        if left is None or right is None:
            return None
        if op is ops.ADD or op is ops.SUB:
            return left + right if op is ops.ADD else left - right
        if not isinstance(factor, ConstInt) or not 0 < factor.signed < 16:
            return None
        return left * factor.signed if op is ops.MUL else left << factor.signed

    def _on_first_trip(self, builder: Builder, index: Value) -> Value:
        if not isinstance(index, Instr) or not self.loop.defines(index):
            return index
        if index is self._counter:
            return self._test.induction.start
        operands = [self._on_first_trip(builder, operand) for operand in index.operands]
        return builder.apply(ops.UNCHECKED.get(index.op, index.op), *operands)

    def _passing_trips(self, builder: Builder, check: Instr) -> tuple[Value, Value | None]:
        """Whether the first trip passes the check, and how many then do, unless all."""
        if check.op is ops.CHECK and not self.loop.defines(check.operands[0]):
            return check.operands[0], None
        bounded = _index_and_extent(check)
        assert bounded
        index, extent = bounded
        slope = self._slope(index)
        if slope is None:
            return builder.icmp("ugt", extent, const_int(index.type, _greatest(index) or 0)), None
        first = self._on_first_trip(builder, index)
        inside = builder.icmp("ult", first, extent)
        if slope == 0:
            return inside, None
        room = (
            builder.apply(ops.SUB, extent, first)
            if slope > 0
            else builder.apply(ops.ADD, first, const_int(index.type, 1))
        )
        return inside, room if abs(slope) == 1 else builder.apply(ops.UDIV, room, const_int(index.type, abs(slope)))

    def _trips(self, builder: Builder) -> tuple[Value, Value]:
        """Whether the copy is to run, and for how many of the source's trips."""
        start, bound = self._test.induction.start, self._test.bound
        runs: Value = builder.icmp("slt" if self._step > 0 else "sgt", start, bound)
        trips: Value = builder.apply(ops.SUB, *(bound, start)[:: self._step])
        if self._test.predicate[-1] == "e":
            trips = builder.apply(ops.ADD, trips, const_int(start.type, 1))
        # A check that no trip reaches may be made of poison.
        for check in self.settled:
            passes, limit = self._passing_trips(builder, check)
            runs = builder.apply(ops.AND, runs, builder.apply(ops.FREEZE, passes))
            if limit:
                trips = builder.apply(ops.UMIN, trips, builder.apply(ops.FREEZE, limit))
        if self.copies > 1:
            trips = builder.apply(ops.AND, trips, const_int(start.type, -self.copies))
        return builder.apply(ops.AND, runs, builder.icmp("ne", trips, const_int(start.type, 0))), trips

    def carry_out(self) -> None:
        header, before = self.loop.header, self.loop.preheader
        assert before
        starts = [phi.incoming(before) for phi in header.phis]
        rest = split_edges([before], header, "rest")
        before.terminator.erase()
        builder = Builder(before, loc=header.terminator.loc)
        runs, trips = self._trips(builder)
        end = builder.apply(ops.ADD if self._step > 0 else ops.SUB, self._test.induction.start, trips)
        top = builder.new_block("fast")
        builder.branch(runs, top, rest, _MOSTLY)
        builder.move_to(top)
        phis = [builder.phi(start.type, (start, before)) for start in starts]
        carried: list[Value] = list(phis)
        at = header.phis.index(self._counter)
        for done in range(1, self.copies + 1):
            carried = self._add_trip(builder, carried)
            carried[at] = builder.apply(ops.ADD, phis[at], const_int(end.type, done * self._step))
        builder.branch(builder.icmp("ne", carried[at], end), top, rest)
        for original, phi, start, last in zip(header.phis, phis, starts, carried, strict=True):
            phi.add_incoming(last, builder.block)
            resumed = Builder(rest).phi(phi.type, (start, before), (last, builder.block))
            original.set_operand(original.targets.index(rest), resumed)

    def _add_trip(self, builder: Builder, carried: list[Value]) -> list[Value]:
        """Appends one trip, from the values of the header's phis, and gives those for the next."""
        header, latch = self.loop.header, self.loop.latches[0]
        values: dict[Value, Value] = dict(zip(header.phis, carried, strict=True))
        copies = copy_loop(self.loop, values)
        copies[header].origin = None
        builder.jump(copies[header])
        jump_instead(copies[header], next(copies[block] for block in header.successors if block in copies))
        builder.move_to(builder.new_block("fast"))
        copies[latch].retarget(copies[header], builder.block)
        for check in self.settled:
            twin = values[check]
            assert isinstance(twin, Instr)
            values[check] = twin.operands[0]
            twin.replace_with(twin.operands[0])
        following = [phi.incoming(latch) for phi in header.phis]
        return [values.get(value, value) for value in following]
