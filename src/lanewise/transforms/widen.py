"""Moves the loops that stayed scalar back to full registers.

Narrow types pay in vectors. In a scalar feedback loop each extension is one more cycle on the critical path, so here
every op is redone in 64 bits. A wide value always has its original's low bits. Bounds show when the upper bits are
right too, and only where they may not be, and are read, is it extended again.
"""

from __future__ import annotations

from itertools import pairwise

from lanewise.analysis.intervals import Interval, contains, full, join, meet, result_interval
from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.dominators import Dominators
from lanewise.ir.flags import NSW
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.types import I64, IntType
from lanewise.ir.values import FALSE, ConstInt, Value
from lanewise.numeric.bits import limits
from lanewise.numeric.exact import INTS
from lanewise.transforms.dce import eliminate_dead_code
from lanewise.transforms.rare_clamps import branch_on_saturation
from lanewise.transforms.sum_order import order_sums
from lanewise.transforms.wraps import as_wrap

_SATURATING = {ops.SADD_SAT: ops.ADD, ops.SSUB_SAT: ops.SUB}
# How each op reads the upper bits of its operands: as signed, as unsigned, or not at all.
_READS: dict[ops.Op, bool | None] = {
    **dict.fromkeys((ops.SEXT, ops.ASHR, ops.SMIN, ops.SMAX, ops.ABS, *_SATURATING), True),
    **dict.fromkeys((ops.ZEXT, ops.LSHR, ops.UMIN, ops.UMAX), False),
    **dict.fromkeys((ops.ADD, ops.SUB, ops.MUL, ops.SHL, ops.AND, ops.OR, ops.XOR, ops.SELECT, ops.TRUNC)),
}
_MOST_ATTEMPTS = 6


def widen_feedback(function: Function) -> bool:
    if not any(_is_narrow(phi) for block in function.blocks for phi in block.phis):
        return False
    widened: list[Loop] = []
    pending = list(Loops(Dominators(function)).outermost)
    for loop in pending:  # the list grows
        instrs = loop.instructions()
        entering = [block for block in loop.header.predecessors if block not in loop.blocks]
        if any(instr.type.lanes for instr in instrs) or not any(map(_is_narrow, loop.header.phis)):
            pending += loop.children
        elif len(entering) == 1 and any(_is_fixed_point_step(instr, loop) for instr in instrs):
            _widen(loop, entering[0])
            widened.append(loop)
    if not widened:
        return False
    eliminate_dead_code(function)
    for loop in widened:
        order_sums(loop)
    for loop in widened:
        branch_on_saturation(loop)
    eliminate_dead_code(function)
    return True


def _is_narrow(value: Value) -> bool:
    return isinstance(value.type, IntType) and 1 < value.type.bits < 64


def _is_fixed_point_step(instr: Instr, loop: Loop) -> bool:
    """A saturation, or an extension of something computed in the loop. Plain wrapping code has neither."""
    if instr.op is not ops.SEXT and instr.op is not ops.ZEXT:
        is_clamp = instr.op in (ops.SMIN, ops.SMAX) and _is_narrow(instr) and isinstance(instr.operands[1], ConstInt)
        return is_clamp or instr.op in _SATURATING
    source = instr.operands[0]
    return isinstance(source, Instr) and loop.defines(source) and _is_narrow(source) and source.op is not ops.LOAD


def _widen(loop: Loop, entering: Block) -> None:
    """Guesses that each phi holds its signed value; failing that, its unsigned one; failing that, only low bits."""
    rows = [block.instructions for block in loop.blocks]
    nest = [loop]
    for outer in nest:  # the list grows
        nest += outer.children
    guesses: dict[Instr, bool | None] = {phi: True for each in nest for phi in each.header.phis if _is_narrow(phi)}
    for _ in range(_MOST_ATTEMPTS):
        attempt = _Attempt(loop, entering, guesses)
        wrong = attempt.build(rows)
        if not wrong:
            attempt.adopt()
            return
        guesses.update((phi, False if guesses[phi] else None) for phi in wrong)


class _Attempt:
    """A wide twin of a loop's code, which nothing uses until it is adopted."""

    __slots__ = ("_bounds", "_entering", "_guesses", "_loop", "_replaced", "_wide")

    def __init__(self, loop: Loop, entering: Block, guesses: dict[Instr, bool | None]) -> None:
        self._loop = loop
        self._entering = entering
        self._guesses = guesses
        self._wide: dict[Value, Value] = {}
        self._bounds: dict[Value, Interval] = {}  # of the wide values
        self._replaced: list[Instr] = []

    def build(self, rows: list[list[Instr]]) -> list[Instr]:
        """Gives the phis whose guess the back edge doesn't bear out."""
        phis: dict[Instr, Instr] = {}
        for row in rows:
            for instr, following in pairwise(row):
                if instr.op is ops.PHI and _is_narrow(instr):
                    signed = self._guesses.get(instr, True)
                    self._wide[instr] = phis[instr] = Builder(instr.block).phi(I64)
                    self._bounds[phis[instr]] = full(64) if signed is None else limits(instr.type.bits, signed)
                    self._replaced.append(instr)
                elif _can_widen(instr):
                    self._wide[instr] = self._twin(Builder.ahead_of(instr), instr)
                    self._replaced.append(instr)
                elif _is_narrow(instr):
                    self._wide[instr] = self._extend(Builder.ahead_of(following), instr, _is_read_signed(instr))
        wrong = []
        for phi, twin in phis.items():
            for value, source in zip(phi.operands, phi.targets, strict=True):
                is_guessed = phi in self._guesses and source is not self._entering and value in self._wide
                wide = self._get(Builder(source), value, None if is_guessed else self._guesses.get(phi, True))
                twin.add_incoming(wide, source)
                if not contains(self._bounds[twin], self._of(wide)):
                    wrong.append(phi)
        return wrong

    def adopt(self) -> None:
        for instr in self._replaced:
            place = next(iter(instr.block.body), None) if instr.op is ops.PHI else instr
            instr.replace_uses(Builder(instr.block, place).resize(self._wide[instr], instr.type, signed=True))

    def _of(self, wide: Value) -> Interval:
        return (wide.signed, wide.signed) if isinstance(wide, ConstInt) else self._bounds.get(wide, full(64))

    def _get(self, builder: Builder, value: Value, signed: bool | None) -> Value:
        if isinstance(value, ConstInt):
            return i64(value.unsigned if signed is False else value.signed)
        if value not in self._wide and not self._loop.defines(value):
            self._wide[value] = self._extend(Builder(self._entering), value, signed is not False)
        wide = self._wide.get(value, value)
        if signed is None or value.type is I64 or contains(limits(value.type.bits, signed), self._of(wide)):
            return wide
        return self._extend(builder, builder.resize(wide, value.type, signed), signed)

    def _extend(self, builder: Builder, value: Value, signed: bool) -> Value:
        wide = builder.resize(value, I64, signed)
        source = value.operands[0] if isinstance(value, Instr) and value.op is ops.SEXT and signed else value
        self._bounds[wide] = limits(source.type.bits, signed or wide is value)
        return wide

    def _apply(self, builder: Builder, op: ops.Op, *operands: Value, flags: int = 0) -> Value:
        wide = builder.apply(op, *operands, flags=flags)
        self._bounds[wide] = result_interval(wide, [self._of(operand) for operand in operands])[0]
        return wide

    def _twin(self, builder: Builder, instr: Instr) -> Value:
        op, own = instr.op, full(instr.type.bits)
        if op is ops.ASHR and (wrap := as_wrap(instr)):  # two shifts, with no extension between them
            spare = i64(64 - wrap[1])
            return self._apply(
                builder, op, self._apply(builder, ops.SHL, self._get(builder, wrap[0], None), spare), spare
            )
        values = instr.operands[1:] if op is ops.SELECT else instr.operands[:1] if op is ops.ABS else instr.operands
        operands = [self._get(builder, value, _READS[op]) for value in values]
        bounds = [self._of(operand) for operand in operands]
        if op is ops.SELECT:
            wide: Value = builder.select(instr.operands[0], *operands)
            self._bounds[wide] = join(*bounds)
            return wide
        if op.is_cast:
            return operands[0]
        if op is ops.ABS:
            return self._apply(builder, op, operands[0], FALSE)
        if op is ops.SHL:
            operands[1] = self._get(builder, values[1], True)
            choice, count = operands
            if isinstance(choice, Instr) and choice.op is ops.SELECT and isinstance(count, ConstInt):
                condition, *arms = choice.operands
                shifted = [
                    INTS.wrap(arm.signed << count.unsigned % 64, 64, True) for arm in arms if isinstance(arm, ConstInt)
                ]
                if len(shifted) == 2:  # a one-bit quantizer's feedback
                    wide = builder.select(condition, *map(i64, shifted))
                    self._bounds[wide] = min(shifted), max(shifted)
                    return wide
        if op in _SATURATING:
            total = self._apply(builder, _SATURATING[op], *operands)
            return self._apply(builder, ops.SMIN, self._apply(builder, ops.SMAX, total, i64(own[0])), i64(own[1]))
        wide = self._apply(builder, op, *operands, flags=instr.flags if instr.type is I64 else 0)
        if instr.flags & NSW and all(contains(own, interval) for interval in bounds):
            self._bounds[wide] = meet(own, self._of(wide))
        return wide


def _can_widen(instr: Instr) -> bool:
    """Ops that are 64 bits wide already are redone too, to carry the bounds through."""
    if instr.op not in _READS or not isinstance(instr.type, IntType) or instr.type.bits == 1:
        return False
    if instr.op in _SATURATING:
        return _is_narrow(instr)  # its twin needs a bit to spare
    source = instr.operands[instr.op is ops.SELECT]
    return 1 < source.type.bits <= 64 and instr.type.bits <= 64


def _is_read_signed(value: Instr) -> bool:
    return not any(_READS.get(user.op) is False for user in value.users)
