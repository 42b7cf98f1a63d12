"""Chooses a width for each integer op.

An op *needs* enough bits for its result, or for the low bits that its users *demand*, whichever is fewer. Changing
the width of a vector costs shuffles, so an op between two wider ones stays wide: values widen as late as they can,
narrow as early as they can, and don't dip in between.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.instructions import Instr
from lanewise.ir.values import ConstInt, Value
from lanewise.numeric.fixed_format import machine_bits
from lanewise.transforms.narrowing.facts import Facts, is_integer

RESIZES = frozenset((ops.SEXT, ops.ZEXT, ops.TRUNC))
RIGHT_SHIFTS = frozenset((ops.ASHR, ops.LSHR))
# These read integers and give something else, so their width is that of their operands.
READERS = frozenset((ops.ICMP, ops.SITOFP))
# The low bits of the result depend only on the low bits of the operands.
_MODULAR = frozenset((ops.ADD, ops.SUB, ops.MUL, ops.AND, ops.OR, ops.XOR, ops.SHL, ops.SELECT, ops.PHI, *RESIZES))
_ORDERED = frozenset((ops.SMIN, ops.SMAX, ops.UMIN, ops.UMAX, ops.ABS))
_RESIZABLE = _MODULAR | RIGHT_SHIFTS | ops.DIVISIONS | READERS | _ORDERED


class Widths:
    __slots__ = ("_facts", "_pinned", "chosen", "demanded", "instrs")

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self.instrs = [instr for block in facts.blocks for instr in block.instructions if self._is_resizable(instr)]
        self._pinned = {instr: bits for instr in self.instrs if (bits := self._cancelling_bits(instr))}
        self.demanded = dict.fromkeys(self.instrs, 1)
        self._find_demands()
        self.chosen = self._level({instr: self._need(instr) for instr in self.instrs})

    def is_whole(self, instr: Instr) -> bool:
        """Whether every bit of its chosen width is demanded, and so will be right."""
        return instr not in self.chosen or self.demanded[instr] >= self.chosen[instr]

    def _is_resizable(self, instr: Instr) -> bool:
        if instr.op not in _RESIZABLE or instr in self._facts.counting:
            return False
        if instr.op is ops.ICMP and any(
            isinstance(operand, Instr)
            and operand in self._facts.counting
            and operand.block in self._facts.loops.innermost
            for operand in instr.operands
        ):
            return False
        return is_integer(instr.operands[0] if instr.op in READERS else instr)

    def _cancelling_bits(self, instr: Instr) -> int:
        """The width of a sum that fits where its terms don't. Computing it there lets the terms wrap."""
        if instr.op is not ops.ADD and instr.op is not ops.SUB:
            return 0
        bits = max(self._facts.bits_for(instr), 32)
        return bits if any(self._facts.bits_for(operand) > bits for operand in instr.operands) else 0

    def _find_demands(self) -> None:
        demanded = self.demanded
        for instr in self.instrs:
            if any(user not in demanded for user in instr.users):
                demanded[instr] = instr.type.bits
        pending = dict.fromkeys(self.instrs)
        while pending:
            instr, _ = pending.popitem()
            for index, operand in enumerate(instr.operands):
                if isinstance(operand, Instr) and operand in demanded:
                    bits = min(self._demand_on(instr, index), operand.type.bits)
                    if bits > demanded[operand]:
                        demanded[operand] = bits
                        pending[operand] = None

    def _demand_on(self, instr: Instr, index: int) -> int:
        """How many low bits of an operand must be right."""
        op, operands = instr.op, instr.operands
        everything = operands[index].type.bits
        bits = min(self.demanded[instr], self._pinned.get(instr, instr.type.bits))
        if op is ops.SHL or op in RIGHT_SHIFTS:
            low, high = self.shift_counts(instr)
            return everything if index else bits - low if op is ops.SHL else bits + high
        if op is ops.AND and isinstance(mask := operands[1 - index], ConstInt):
            return min(bits, mask.unsigned.bit_length())
        return bits if op in _MODULAR else everything

    def shift_counts(self, shift: Instr) -> tuple[int, int]:
        """The least and the greatest count that doesn't give poison."""
        longest = shift.type.bits - 1
        low, high = self._facts.of(shift.operands[1])
        return min(max(low, 0), longest), min(max(high, 0), longest)

    def _need(self, instr: Instr) -> int:
        facts, op, operands = self._facts, instr.op, instr.operands
        present = operands[0].type.bits if op in READERS else instr.type.bits
        if op in _MODULAR:
            bits = min(self._pinned.get(instr) or facts.bits_for(instr), self.demanded[instr])
        elif op in RIGHT_SHIFTS:
            is_whole = op is ops.ASHR or facts.of(operands[0])[0] >= 0
            bits = min(facts.bits_for(operands[0]) if is_whole else present, self._demand_on(instr, 0))
        elif op is ops.ABS:
            bits = facts.bits_for(operands[0], signed=True)
        elif op is ops.SITOFP:
            bits = max(facts.bits_for(operands[0], signed=True), 32)
        elif op in ops.DIVISIONS:
            bits = self._division_need(instr)
        else:
            bits = facts.bits_for(*operands)
            if op in (ops.UMIN, ops.UMAX) and min(facts.of(operand)[0] for operand in operands) < 0:
                bits = max(bits, facts.bits_for(instr))
        if op is ops.SHL or op in RIGHT_SHIFTS:
            bits = max(bits, self.shift_counts(instr)[1] + 1)
        return min(machine_bits(bits), present)

    def _division_need(self, instr: Instr) -> int:
        facts = self._facts
        bits = facts.bits_for(*instr.operands)
        least = min(facts.of(operand)[0] for operand in instr.operands)
        if least < 0 and instr.op in (ops.UDIV, ops.UREM):
            return instr.type.bits
        if facts.of(instr.operands[0])[0] == -1 << (bits - 1):
            bits += 1  # dividing it by -1 would trap
        # A 128-bit division calls a helper library, where a wider one is expanded inline.
        return instr.type.bits if bits > 64 else bits

    def _level(self, needs: dict[Instr, int]) -> dict[Instr, int]:
        """Raises each op to the lesser of the widest need ahead of it and the widest need after it, in its loop."""
        ahead: dict[Value, int] = {}
        after: dict[Instr, int] = {}
        for instr in self.instrs:
            sources = [source for source in instr.operands if self._is_level_with(instr, source)]
            levels = [ahead.get(source) or source.type.bits for source in sources]
            ahead[instr] = self._capped(instr, needs[instr], levels)
        for instr in reversed(self.instrs):
            users = [user for user in instr.users if self._is_level_with(user, instr)]
            after[instr] = self._capped(instr, needs[instr], [after.get(user, instr.type.bits) for user in users])
        chosen = {instr: min(ahead[instr], after[instr]) for instr in self.instrs}
        for instr in self.instrs:
            if instr.op is ops.ICMP or instr.op is ops.PHI:
                # Neither gains by a resize of its own, and a reduction's cycle must have one width.
                made = [chosen[source] for source in instr.operands if isinstance(source, Instr) and source in chosen]
                chosen[instr] = max([chosen[instr], *made])
        return chosen

    def _is_level_with(self, user: Instr, source: Value) -> bool:
        """Whether a resize between them would run as often as they do. A loop's back edge is a place to dip."""
        if not isinstance(source, Instr) or not is_integer(source):
            return False
        loop = self._facts.loops.innermost.get(user.block)
        if loop is not self._facts.loops.innermost.get(source.block):
            return False
        return not (user.op is ops.PHI and loop and user.block is loop.header)

    def _capped(self, instr: Instr, need: int, neighbours: list[int]) -> int:
        if instr.op is ops.MUL or instr.op in ops.DIVISIONS or instr.op in READERS or instr in self._pinned:
            return need  # these cost more than a resize when wide, or must not be
        return min(max([need, *neighbours]), instr.type.bits)
