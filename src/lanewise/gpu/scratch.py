"""Room in the device's memory for the arrays that an iteration makes, where private memory won't do.

The serial code works out the most that each can need, and allocates that for every slot that may run at one time.
"""

from __future__ import annotations

from collections.abc import Mapping

from lanewise.analysis.alias import underlying_objects
from lanewise.analysis.inductions import exit_test, start_and_next
from lanewise.analysis.loops import Loops
from lanewise.analysis.ranges import Ranges
from lanewise.backends.refusal import unsupported
from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.dominators import Dominators
from lanewise.ir.flags import POISONING
from lanewise.ir.instructions import Function, Instr, Location
from lanewise.ir.types import I64, PTR, Type
from lanewise.ir.values import FALSE, Argument, Constant, ConstInt, Value, zero
from lanewise.parallel.preparation import choices_behind
from lanewise.runtime.glue import Glue
from lanewise.runtime.vulkan.program import MOST_GROUPS
from lanewise.transforms.cloning import clone
from lanewise.transforms.edges import hand_over

LARGEST_PRIVATE = 16384  # bytes of one array
_BUDGET = 64 << 20  # bytes for one dispatch, unless a single workgroup needs more
_ALIGNMENT = 16
_MOST_BYTES = 1 << 40  # of one array: no device has them, and a multiple doesn't overflow


class Scratch:
    """`inputs` maps the serial code's values to the iteration's arguments, and gains those that the room needs."""

    def __init__(self, function: Function, host: Glue, inputs: dict[Value, Argument]) -> None:
        self._function, self._host, self._inputs = function, host, inputs
        self._loops = Loops(Dominators(function))

    def provide(self, slots: Value, slots_per_group: int) -> Value:
        """Gives the most workgroups that may run at one time."""
        host, allocations = self._host, [instr for instr in self._function.instructions() if needs_room(instr)]
        if not allocations:
            return i64(MOST_GROUPS)
        bounds = _Bounds(self._function, self._loops, host, {own: value for value, own in self._inputs.items()})
        bounds.most[self._function.arguments[0]] = slots
        sizes = [bounds.room_for(instr) for instr in allocations]
        holders = [self._holders(instr) for instr in allocations]
        shares = [host.op(ops.MUL, size, len(held) + 1) for size, held in zip(sizes, holders, strict=True)]
        affordable = host.op(ops.UDIV, i64(_BUDGET // slots_per_group), host.fold(ops.ADD, shares))
        groups = _power_of_two_within(host, host.op(ops.UMAX, host.op(ops.UMIN, affordable, MOST_GROUPS), 1))
        enough = _power_of_two_within(host, host.op(ops.SUB, host.op(ops.SHL, host.op(ops.UMAX, slots, 1), 1), 1))
        rows = host.op(ops.UMIN, host.op(ops.MUL, groups, slots_per_group), enough)
        last_row = self._pass(host.op(ops.SUB, rows, 1), "last_row")
        for instr, size, share, held in zip(allocations, sizes, shares, holders, strict=True):
            room = host.emit(ops.ALLOCATE, PTR, (host.op(ops.MUL, rows, share), FALSE), instr.attr)
            self._place(instr, self._pass(room, "scratch"), self._pass(size, "scratch_size"), last_row, held)
        return groups

    def _pass(self, value: Value, name: str) -> Value:
        self._inputs[value] = Argument(value.type, name)
        return self._inputs[value]

    def _holders(self, allocation: Instr) -> list[Instr]:
        """The variables that may still hold what it made on an earlier trip, as in `v = m @ v`."""
        around = (loop for loop in self._loops.all if allocation.block in loop.blocks)
        return [phi for loop in around for phi in loop.header.phis if allocation in underlying_objects(phi)]

    def _place(self, allocation: Instr, room: Value, size: Value, last_row: Value, holders: list[Instr]) -> None:
        """A row has a place for each holder and one more, so one of them is free."""
        code, (wanted, zeroed) = ahead_of(allocation), allocation.operands
        code.check(code.test("ule", wanted, size), allocation.attr, wanted)
        row = code.op(ops.AND, self._function.arguments[0], last_row)
        first = code.op(ops.MUL, code.op(ops.MUL, row, len(holders) + 1), size)
        chosen = start = code.at(room, first)
        for number in range(1, len(holders) + 1):
            distances = (code.op(ops.SUB, code.as_word(phi), code.as_word(chosen)) for phi in holders)
            is_taken = code.fold(ops.OR, [code.test("ult", distance, size) for distance in distances])
            chosen = code.select(is_taken, code.at(start, code.op(ops.MUL, size, number)), chosen)
        if zeroed is not FALSE:
            clear(allocation, chosen, I64, code.op(ops.LSHR, code.op(ops.ADD, wanted, 7), 3))
        allocation.replace_with(chosen)


def needs_room(instr: Instr) -> bool:
    """A private array has a small constant size, and SPIR-V has no pointers that choose between such arrays."""
    if instr.op is not ops.ALLOCATE:
        return False
    size = instr.operands[0]
    if not isinstance(size, ConstInt) or size.unsigned > LARGEST_PRIVATE:
        return True
    choices = (each for each in instr.block.function.instructions() if each.op in (ops.PHI, ops.SELECT))
    sources = (underlying_objects(each) for each in choices if each.type is PTR)
    return any(instr in each and len(each) > 1 for each in sources)


def ahead_of(instr: Instr) -> Glue:
    module = instr.block.function.module
    assert module is not None
    code = Glue.inside_of(module, instr.block, instr.loc or Location("", 0))
    code.before = instr
    return code


def clear(place: Instr, memory: Value, item: Type, count: Value) -> None:
    code, block = ahead_of(place), place.block
    rest = block.function.add_block()
    hand_over(block.body[block.body.index(place) :], block, rest)
    code.move_to(block)
    with code.counting(count) as index:
        code.put(zero(item), code.gep(item, memory, index))
    code.jump(rest)


def _power_of_two_within(code: Glue, number: Value) -> Value:
    return code.op(ops.SHL, i64(1), code.op(ops.SUB, i64(63), code.apply(ops.CTLZ, number, FALSE)))


class _Bounds:
    """What the serial code can tell of an iteration's integers. The iteration checks that its arrays fit."""

    def __init__(self, function: Function, loops: Loops, host: Glue, outside: Mapping[Value, Value]) -> None:
        self._loops, self._host, self._ranges = loops, host, Ranges(function)
        self._exact: dict[Value, Value | None] = dict(outside)
        self.most: dict[Value, Value | None] = {}

    def room_for(self, allocation: Instr) -> Value:
        """Never tight, so that even a view of the array's end lies within it."""
        code, most = self._host, self._at_most(allocation.operands[0])
        if most is None:
            cause = "on a GPU, the size of an array that is made inside a prange loop must be known ahead of the loop"
            raise unsupported(allocation, cause, "make it as large as it can get, and use a slice of it")
        most = code.op(ops.SMIN, code.op(ops.SMAX, most, 0), _MOST_BYTES)
        return code.op(ops.AND, code.op(ops.ADD, most, _ALIGNMENT), -_ALIGNMENT)

    def _exactly(self, value: Value) -> Value | None:
        if isinstance(value, Constant):
            return value
        if value not in self._exact and isinstance(value, Instr):
            op = ops.UNCHECKED.get(value.op, value.op)
            is_harmless = op.pure and (not op.may_trap or _has_positive_divisor(value))
            self._exact[value] = None
            if is_harmless and op is not ops.PHI and all(operands := [*map(self._exactly, value.operands)]):
                copy = clone(value, {old: new for old, new in zip(value.operands, operands, strict=True) if new})
                copy.op, copy.attr, copy.flags = op, copy.attr if op is value.op else None, copy.flags & ~POISONING
                self._exact[value] = self._host.block.insert(copy, self._host.before)
        return self._exact.get(value)

    def _at_most(self, value: Value) -> Value | None:
        if value not in self.most:
            self.most[value] = None
            if exact := self._exactly(value):
                self.most[value] = self._host.resize(exact, I64, signed=True)
            elif isinstance(value, Instr):
                high = self._ranges.of(value, value.block)[1]
                self.most[value] = self._derived(value) or (i64(high) if abs(high) <= LARGEST_PRIVATE else None)
        return self.most[value]

    def _derived(self, instr: Instr) -> Value | None:
        code, op = self._host, ops.UNCHECKED.get(instr.op, instr.op)
        loop = self._loops.innermost.get(instr.block)
        if op is ops.PHI and loop and loop.header is instr.block and (most := self._counted(instr)):
            return most
        operands = choices_behind(instr)[1] if op in (ops.PHI, ops.SELECT) else instr.operands
        known = [most for each in operands if each.type.bits > 1 and (most := self._at_most(each))]
        if op in (ops.SMIN, ops.UMIN):
            return code.fold(ops.SMIN, known) if known else None
        if op in (ops.SUB, ops.LSHR, ops.ASHR, ops.UDIV, ops.FLOOR_DIV, ops.FREEZE, ops.SEXT):
            shrinks = all(self._ranges.is_non_negative(each, instr) for each in operands[1:])
            return self._at_most(operands[0]) if shrinks and operands[0].type.bits > 1 else None
        if op in (ops.UREM, ops.FLOOR_MOD):
            return self._at_most(operands[1])
        if len(known) < len(operands):
            return None
        if op in (ops.SMAX, ops.UMAX, ops.SELECT, ops.PHI):
            return code.fold(ops.SMAX, known)
        if op in (ops.MUL, ops.SHL):
            return code.fold(op, [code.op(ops.SMAX, most, 0) for most in known])
        return code.fold(op, known) if op is ops.ADD else None

    def _counted(self, phi: Instr) -> Value | None:
        """A loop's counter, or a count of some of its trips, such as the length of `row[row > 0]`."""
        code, loop = self._host, self._loops.innermost[phi.block]
        test, values = exit_test(loop), start_and_next(phi, loop)
        if not test or not values or not (step := test.induction.constant_step):
            return None
        if phi is test.induction.phi:
            return self._at_most(test.bound if step > 0 else values[0])
        start, trips = self._at_most(values[0]), self._at_most(test.bound)
        counts_from_zero = step > 0 and self._ranges.is_non_negative(test.induction.start, phi.block)
        gain = self._gain(values[1], phi)
        if not start or not trips or not counts_from_zero or gain is None:
            return None
        return code.op(ops.ADD, start, code.op(ops.MUL, code.op(ops.SMAX, trips, 0), gain))

    def _gain(self, value: Value, phi: Instr) -> int | None:
        """The most by which a value of the same trip exceeds the phi."""
        if value is phi or not isinstance(value, Instr):
            return 0 if value is phi else None
        if ops.UNCHECKED.get(value.op, value.op) is ops.ADD and phi in value.operands:
            high = self._ranges.of(value.operands[value.operands[0] is phi], value)[1]
            return max(high, 0) if high <= LARGEST_PRIVATE else None
        is_join = value.op is ops.PHI and self._loops.innermost[value.block].header is not value.block
        if value.op is not ops.SELECT and not is_join:
            return None
        gains = [self._gain(each, phi) for each in value.operands[value.op is ops.SELECT :]]
        return None if None in gains else max(gain or 0 for gain in gains)


def _has_positive_divisor(instr: Instr) -> bool:
    divisor = instr.operands[-1]
    return isinstance(divisor, ConstInt) and divisor.signed > 0
