"""Integer histograms on threads: each piece counts into a copy of its own, and the copies are added up afterwards."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Instr, Location
from lanewise.ir.ops import Op
from lanewise.ir.types import I64, PTR, IntType, Type
from lanewise.ir.values import TRUE, Value
from lanewise.parallel.conflicts import Doubt
from lanewise.parallel.effects import is_field
from lanewise.parallel.plan import Plan
from lanewise.parallel.updates import common_operation
from lanewise.runtime.glue import Glue

_TRIPS_PER_ITEM = 32  # in a piece of a loop with none inside it, so that adding up costs little
_MOST_BYTES = 2 << 20  # in all the copies, for any other loop


class Tally(NamedTuple):
    """The kernel made the array, so after an exception nobody sees what it lacks."""

    array: Instr
    op: Op
    item: Type

    @property
    def size(self) -> Value:
        return self.array.operands[0]

    def least_trips(self, code: Glue, trips: Value, is_plain: bool) -> Value:
        if is_plain:
            return code.op(ops.MUL, self.size, 8 * _TRIPS_PER_ITEM // self.item.bits)
        copies = code.op(ops.UDIV, code.op(ops.ADD, self.size, _MOST_BYTES), code.op(ops.ADD, self.size, 1))
        return code.op(ops.SHL, code.quotient_up(trips, code.op(ops.UMAX, code.op(ops.SUB, copies, 1), 1)), 1)

    def allocate(self, code: Glue, pieces: Value) -> Value:
        """The first piece has the array itself."""
        others = code.op(ops.SUB, code.op(ops.UMAX, pieces, 1), 1)
        return code.emit(ops.ALLOCATE, PTR, (code.op(ops.MUL, others, self.size), TRUE), self.array.attr)

    def own(self, code: Glue, copies: Value, piece: Value) -> Value:
        copy = code.at(copies, code.op(ops.MUL, code.op(ops.SUB, piece, 1), self.size))
        return code.select(code.test("eq", piece, 0), self.array, copy)

    def write_adding_up(self, code: Glue) -> None:
        """The body of a function (array, copies, size, pieces)."""
        array, copies, size, pieces = code.arguments
        items = code.op(ops.UDIV, size, self.item.bits // 8)
        with code.counting(code.op(ops.SUB, pieces, 1)) as number:
            copy = code.at(copies, code.op(ops.MUL, number, size))
            with code.counting(items) as index:
                total, part = (code.gep(self.item, base, index) for base in (array, copy))
                code.put(code.apply(self.op, code.get(self.item, total), code.get(self.item, part)), total)
        code.ret()


ADDING_UP = {"array": PTR, "copies": PTR, "size": I64, "pieces": I64}


class TallyingPlan(Plan):
    def __init__(self, loop: Loop, origin: Location, loops: Loops, dominators: Dominators) -> None:
        self.tallies: list[Tally] = []
        super().__init__(loop, origin, loops, dominators)
        if self.in_order:
            self.tallies = []

    def _can_allay(self, doubt: Doubt) -> bool:
        """Not beside a float sum, whose pieces are short."""
        array, op = doubt.array, common_operation(doubt.updates, doubt.accesses)
        if op not in (ops.ADD, ops.OR, ops.XOR) or op is None or self.rounded:
            return False
        if not isinstance(array, Instr) or array.op is not ops.ALLOCATE:
            return False
        if any(user.op is ops.STORE and is_field(user.operands[1]) for user in array.users):
            return False
        items = {update.load.type for update in doubt.updates}
        item = items.pop()
        addresses = (address for load, store in doubt.updates for address in (load.operands[0], store.operands[1]))
        if items or not isinstance(item, IntType) or item.bits % 8 or not all(map(self.loop.defines, addresses)):
            return False
        self.tallies.append(Tally(array, op, item))
        return True
