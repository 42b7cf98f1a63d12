"""For 32-bit processors: keeps in one register each i64 that fits in one, or whose top half nobody reads."""

from __future__ import annotations

from lanewise.analysis.intervals import contains, full
from lanewise.analysis.ranges import Ranges
from lanewise.backends.llvm.lowering import element_address
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.dominators import reverse_postorder
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.types import I32, I64
from lanewise.ir.values import ConstInt, Value, const_int
from lanewise.transforms.dce import eliminate_dead_code

# The low half of the result depends only on the low halves of the operands.
_MODULAR = (ops.ADD, ops.SUB, ops.MUL, ops.AND, ops.OR, ops.XOR, ops.SELECT, ops.PHI)
# These give the same at either width if their operands and their result fit.
_SIGNED = (ops.ICMP, ops.SMIN, ops.SMAX, ops.UMIN, ops.UMAX, ops.SITOFP, ops.SUBSCRIPT, ops.SDIV)
_UNSIGNED = (ops.UDIV, ops.UREM)  # if they aren't negative either


def shorten(function: Function) -> bool:
    """The idioms must have been lowered."""
    _Shortener(function).rewrite()
    return eliminate_dead_code(function)


class _Shortener:
    def __init__(self, function: Function) -> None:
        self.function = function
        ranges, instructions = Ranges(function), list(function.instructions())
        self.fitting = {each for each in instructions if each.type is I64 and _fits(ranges, each, each)}
        self.readers = {each for each in instructions if self._reads_short(ranges, each)}
        for element in [each for each in instructions if each.op is ops.ELEMENT]:
            element.replace_with(element_address(element))
        self.instructions = [instr for block in reverse_postorder(function) for instr in block.instructions]
        self.short = {each for each in self.instructions if each.type is I64 and _is_modular(each)}
        self._keep_wide_those_read_whole()
        self.halves: dict[Value, Value] = {}

    def _reads_short(self, ranges: Ranges, instr: Instr) -> bool:
        op, operands = instr.op, instr.operands
        if op not in (*_SIGNED, *_UNSIGNED, ops.SREM, ops.ASHR, ops.LSHR) or operands[0].type is not I64:
            return False
        if not all(_fits(ranges, each, instr) for each in operands) or (
            instr.type is I64 and instr not in self.fitting
        ):
            return False
        if op in (ops.ASHR, ops.LSHR) and not contains((0, 31), ranges.of(operands[1], instr)):
            return False
        if op is ops.SREM:
            return ranges.of(operands[0], instr)[0] > full(32)[0]  # dividing that one by -1 is undefined
        return op not in (*_UNSIGNED, ops.LSHR) or all(ranges.of(each, instr)[0] >= 0 for each in operands)

    def _reads_low_half(self, user: Instr) -> bool:
        is_cut = user.op is ops.TRUNC and user.type.bits <= 32
        return is_cut or user.op is ops.GEP or user in self.short or user in self.readers

    def _keep_wide_those_read_whole(self) -> None:
        pending = list(self.instructions)
        for instr in pending:  # the list grows
            if instr in self.short and instr not in self.fitting and not all(map(self._reads_low_half, instr.users)):
                self.short.remove(instr)
                pending += [operand for operand in instr.operands if isinstance(operand, Instr)]

    def rewrite(self) -> None:
        """An instruction that is shortened leaves its half, extended, for those that read it whole."""
        phis = {
            phi: Builder(phi.block).phi(I32) for phi in self.instructions if phi.op is ops.PHI and phi in self.short
        }
        for phi, half in phis.items():
            self._replace(phi, half, Builder(phi.block, next(iter(phi.block.body), None)))
        for instr in self.instructions:
            if instr.op is not ops.PHI and (instr in self.short or instr in self.readers):
                code, operands = Builder.ahead_of(instr), [*map(self._half, instr.operands)]
                self._replace(
                    instr, code.emit(instr.op, I32 if instr.type is I64 else instr.type, operands, instr.attr), code
                )
                instr.erase()
            elif instr.op is ops.GEP:
                instr.set_operands([*map(self._half, instr.operands)])
            elif instr.op is ops.TRUNC and instr.operands[0] in self.halves and instr.type.bits <= 32:
                instr.replace_with(Builder.ahead_of(instr).resize(self._half(instr.operands[0]), instr.type, True))
        for phi, half in phis.items():
            for value, source in zip(phi.operands, phi.targets, strict=True):
                half.add_incoming(self._half(value), source)

    def _replace(self, old: Instr, half: Instr, code: Builder) -> None:
        half.name = old.name
        new = code.resize(half, old.type, signed=True) if old.type is I64 else half
        if new is not half:
            self.halves[new] = half
        old.replace_uses(new)

    def _half(self, value: Value) -> Value:
        if value.type is not I64:
            return value
        if isinstance(value, ConstInt):
            return const_int(I32, value.unsigned)
        if isinstance(value, Instr) and value.op in (ops.SEXT, ops.ZEXT) and value.operands[0].type is I32:
            return value.operands[0]
        if value not in self.halves:
            block = value.block if isinstance(value, Instr) else self.function.entry
            body = [*block.body, block.terminator]
            following = body[body.index(value) + 1] if isinstance(value, Instr) and value in body else body[0]
            self.halves[value] = Builder(block, following).cast(ops.TRUNC, value, I32)
        return self.halves[value]


def _fits(ranges: Ranges, value: Value, place: Instr) -> bool:
    return contains(full(32), ranges.of(value, place.block if place.op is ops.PHI else place))


def _is_modular(instr: Instr) -> bool:
    count = instr.operands[-1] if instr.operands else None
    return instr.op in _MODULAR or (instr.op is ops.SHL and isinstance(count, ConstInt) and count.unsigned < 32)
