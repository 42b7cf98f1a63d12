"""Moves the loops that stayed scalar back to full registers.

Narrow types pay in vectors. In a scalar feedback loop each extension is one more cycle on the critical path, so
here every op is redone in 64 bits, and a value is extended only where its upper bits may be wrong and are read.
"""

from __future__ import annotations

from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.dominators import Dominators
from lanewise.ir.flags import NNEG, NSW, NUW
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.types import I64, IntType
from lanewise.ir.values import FALSE, ConstInt, Value
from lanewise.numeric.bits import limits
from lanewise.transforms.dce import eliminate_dead_code

# What the upper bits of a widened value are known to be, as a set of these.
_SIGNS, _ZEROS = 1, 2
_EITHER = _SIGNS | _ZEROS

_ARITHMETIC = (ops.ADD, ops.SUB, ops.MUL, ops.SHL)
_BITWISE = (ops.AND, ops.OR, ops.XOR, ops.SELECT, ops.PHI)
_SATURATING = {ops.SADD_SAT: ops.ADD, ops.SSUB_SAT: ops.SUB}
# The upper bits that each of these ops needs of its operands.
_READS = {
    **dict.fromkeys((ops.SEXT, ops.ASHR, ops.SMIN, ops.SMAX, ops.ABS, *_SATURATING), _SIGNS),
    **dict.fromkeys((ops.ZEXT, ops.LSHR, ops.UMIN, ops.UMAX), _ZEROS),
}
_WIDENED = frozenset((*_ARITHMETIC, *_BITWISE, *_READS, ops.TRUNC))


def widen_feedback(function: Function) -> bool:
    if not any(_is_narrow(phi) for block in function.blocks for phi in block.phis):
        return False
    changed = False
    pending = list(Loops(Dominators(function)).outermost)
    for loop in pending:  # the list grows
        instrs = loop.instructions()
        if any(instr.type.lanes for instr in instrs) or not any(map(_is_narrow, loop.header.phis)):
            pending += loop.children
        elif any(_extends_a_result(instr, loop) for instr in instrs):
            _Widener([instr for instr in instrs if _is_widened(instr)]).run()
            changed = True
    if changed:
        eliminate_dead_code(function)
    return changed


def _is_narrow(value: Value) -> bool:
    return isinstance(value.type, IntType) and 1 < value.type.bits < 64


def _extends_a_result(instr: Instr, loop: Loop) -> bool:
    if instr.op is not ops.SEXT and instr.op is not ops.ZEXT:
        return instr.op in _SATURATING
    source = instr.operands[0]
    return isinstance(source, Instr) and loop.defines(source) and _is_narrow(source) and source.op is not ops.LOAD


def _is_widened(instr: Instr) -> bool:
    if instr.op is ops.SEXT or instr.op is ops.ZEXT:
        return instr.type.bits <= 64 and _is_narrow(instr.operands[0])
    return instr.op in _WIDENED and _is_narrow(instr) and all(value.type.bits <= 64 for value in instr.operands)


class _Widener:
    __slots__ = ("_instrs", "_upper", "_wide")

    def __init__(self, instrs: list[Instr]) -> None:
        self._instrs = instrs
        self._wide: dict[Value, Value] = {}
        # Start from the best case, and retreat until the loop agrees with itself.
        self._upper: dict[Value, int] = dict.fromkeys(instrs, _EITHER)
        pending = dict.fromkeys(reversed(instrs))
        while pending:
            instr, _ = pending.popitem()
            upper = self._upper[instr] & self._upper_bits(instr)
            if upper != self._upper[instr]:
                self._upper[instr] = upper
                pending.update((user, None) for user in instr.users if user in self._upper)

    def _of(self, value: Value) -> int:
        if isinstance(value, ConstInt) and value.signed >= 0:
            return _EITHER
        return self._upper.get(value, _SIGNS)  # what comes from elsewhere is sign-extended

    def _upper_bits(self, instr: Instr) -> int:
        op, flags = instr.op, instr.flags
        known = [self._of(value) for value in instr.operands[op is ops.SELECT :]]
        shared = _EITHER
        for upper in known:
            shared &= upper
        if op is ops.AND:
            return _EITHER if _EITHER in known else shared | ((known[0] | known[1]) & _ZEROS)
        if op in _BITWISE:
            return shared
        if op in _ARITHMETIC or op is ops.TRUNC:
            return shared & ((_SIGNS if flags & NSW else 0) | (_ZEROS if flags & NUW else 0))
        if op is ops.ABS:
            return _ZEROS
        return _EITHER if op is ops.ZEXT else _READS[op]

    def run(self) -> None:
        phis = {phi: Builder(phi.block).phi(I64) for phi in self._instrs if phi.op is ops.PHI}
        self._wide.update(phis)
        for instr in self._instrs:
            if instr not in phis:
                self._wide[instr] = self._build(Builder.ahead_of(instr), instr)
        for phi, twin in phis.items():
            for value, source in zip(phi.operands, phi.targets, strict=True):
                twin.add_incoming(self._get(Builder(source), value), source)
        for instr in self._instrs:
            place = next(iter(instr.block.body), None) if instr in phis else instr
            instr.replace_uses(Builder(instr.block, place).resize(self._wide[instr], instr.type, signed=True))

    def _get(self, builder: Builder, value: Value, needed: int = 0) -> Value:
        """`value` in 64 bits, with the upper bits that are needed."""
        signed = needed != _ZEROS
        if isinstance(value, ConstInt):
            return i64(value.signed if signed else value.unsigned)
        if value in self._wide:
            if self._of(value) & needed == needed:
                return self._wide[value]
            value = builder.resize(self._wide[value], value.type, signed)
        return builder.resize(value, I64, signed)

    def _build(self, builder: Builder, instr: Instr) -> Value:
        op, first = instr.op, instr.operands[0]
        if op is ops.ZEXT and instr.flags & NNEG and self._of(first) & _SIGNS:
            return self._get(builder, first, _SIGNS)
        if op.is_cast:
            return self._get(builder, first, _READS.get(op, 0))
        if op is ops.SELECT:
            return builder.select(first, *(self._get(builder, value) for value in instr.operands[1:]))
        if op is ops.ABS:
            return builder.apply(op, self._get(builder, first, _SIGNS), FALSE)
        left = self._get(builder, first, _READS.get(op, 0))
        right = self._get(builder, instr.operands[1], _SIGNS if op is ops.SHL else _READS.get(op, 0))
        if op not in _SATURATING:
            return builder.apply(op, left, right)
        low, high = limits(instr.type.bits, True)
        total = builder.apply(_SATURATING[op], left, right)
        return builder.apply(ops.SMIN, builder.apply(ops.SMAX, total, i64(low)), i64(high))
