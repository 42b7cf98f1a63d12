"""Rebuilds integer ops at the widths chosen for them."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.flags import NSW, NUW
from lanewise.ir.instructions import Instr
from lanewise.ir.types import integer
from lanewise.ir.values import FALSE, ConstInt, Value, const_int
from lanewise.transforms.narrowing.facts import Facts, is_integer
from lanewise.transforms.narrowing.widths import READERS, RESIZES, Widths
from lanewise.transforms.wraps import as_wrap

# For operands that fill the narrow type as unsigned numbers.
_UNSIGNED = {
    ops.SMIN: ops.UMIN,
    ops.SMAX: ops.UMAX,
    ops.ASHR: ops.LSHR,
    ops.SDIV: ops.UDIV,
    ops.FLOOR_DIV: ops.UDIV,
    ops.SREM: ops.UREM,
    ops.FLOOR_MOD: ops.UREM,
}
_ARITHMETIC = (ops.ADD, ops.SUB, ops.MUL, ops.SHL)


def rewrite(facts: Facts, widths: Widths) -> bool:
    """The old instructions are left dead."""
    rewriter = _Rewriter(facts, widths)
    if not any(rewriter.changes(instr) for instr in widths.instrs):
        return False
    rewriter.run()
    return True


class _Rewriter:
    __slots__ = ("_facts", "_narrowed", "_widths")

    def __init__(self, facts: Facts, widths: Widths) -> None:
        self._facts = facts
        self._widths = widths
        self._narrowed: dict[Value, Value] = {}  # each is right in the bits that are demanded of the original

    def changes(self, instr: Instr) -> bool:
        if instr.op in RESIZES:
            return isinstance(source := instr.operands[0], Instr) and source.op in RESIZES
        present = instr.operands[0] if instr.op in READERS else instr
        return self._widths.chosen[instr] != present.type.bits or self._unwrapped(instr) is not None

    def run(self) -> None:
        instrs, chosen = self._widths.instrs, self._widths.chosen
        phis = {phi: Builder.ahead_of(phi).phi(integer(chosen[phi])) for phi in instrs if phi.op is ops.PHI}
        self._narrowed.update(phis.items())
        outside = [(instr, [user for user in instr.users if user not in chosen]) for instr in instrs]
        for instr in instrs:
            if instr.op in READERS:
                instr.replace_uses(self._build(instr))
            elif instr.op is not ops.PHI:
                self._narrowed[instr] = self._build(instr)
        for phi, twin in phis.items():
            twin.name = phi.name
            for value, source in zip(phi.operands, phi.targets, strict=True):
                twin.add_incoming(self._get(Builder(source), value, twin.type.bits), source)
        for instr, users in outside:
            if instr.op not in READERS:
                self._restore(instr, users)

    def _restore(self, instr: Instr, users: list[Instr]) -> None:
        """Gives users that keep their types the value at its old width."""
        for user in users:
            for index, operand in enumerate(user.operands):
                if operand is instr:
                    builder = Builder(user.targets[index]) if user.op is ops.PHI else Builder.ahead_of(user)
                    user.set_operand(index, self._get(builder, instr, instr.type.bits))

    def _get(self, builder: Builder, value: Value, bits: int) -> Value:
        """An original value at another width."""
        return resized(builder, self._narrowed.get(value, value), bits, self._facts.of(value)[0] < 0)

    def _build(self, instr: Instr) -> Value:
        builder, bits = Builder.ahead_of(instr), self._widths.chosen[instr]
        op, attr, source = instr.op, instr.attr, instr.operands[0]
        if op in RESIZES:
            if bits <= source.type.bits or op is ops.SEXT or self._facts.of(source)[0] >= 0:
                return self._get(builder, source, bits)
            return resized(builder, self._get(builder, source, source.type.bits), bits, signed=False)
        if (inner := self._unwrapped(instr)) is not None:
            return self._get(builder, inner, bits)
        operands = [self._get(builder, value, bits) if is_integer(value) else value for value in instr.operands]
        if op is ops.ABS:
            operands[1] = FALSE
        elif self._is_unsigned(instr, bits):
            op = _UNSIGNED.get(op, op)
            attr = attr.replace("s", "u") if op is ops.ICMP else attr
        type = instr.type if op in READERS else integer(bits)
        twin = builder.emit(op, type, operands, attr, self._flags(instr, bits))
        twin.name, twin.weights = instr.name, instr.weights
        return twin

    def _is_unsigned(self, instr: Instr, bits: int) -> bool:
        values = instr.operands[:1] if instr.op is ops.ASHR else instr.operands
        return all(self._facts.fits(value, bits, False) for value in values) and not all(
            self._facts.fits(value, bits) for value in values
        )

    def _flags(self, instr: Instr, bits: int) -> int:
        if instr.op in READERS or self._widths.demanded[instr] < bits:
            return 0
        if instr.op is ops.SHL:
            # The bits that it shifts out were never demanded, so they may hold anything.
            source = instr.operands[0]
            if isinstance(source, Instr) and not self._widths.is_whole(source):
                return 0
        if instr.op not in _ARITHMETIC:
            return 0
        if bits == instr.type.bits:
            return instr.flags | (NSW if self._facts.is_exact(instr) else 0)
        if not self._facts.is_exact(instr):
            return 0
        values = (instr, *instr.operands)
        fits = [all(self._facts.fits(value, bits, signed) for value in values) for signed in (True, False)]
        return (NSW if fits[0] else 0) | (NUW if fits[1] else 0)

    def _unwrapped(self, instr: Instr) -> Value | None:
        """What a wrap to fewer bits was applied to, if only those bits are demanded."""
        wrap = as_wrap(instr)
        return wrap[0] if wrap and self._widths.demanded[instr] <= wrap[1] else None


def resized(builder: Builder, value: Value, bits: int, signed: bool) -> Value:
    """`value` at another width, made from its narrowest source."""
    type = integer(bits)
    if isinstance(value, ConstInt):
        return const_int(type, value.signed if signed else value.unsigned)
    while isinstance(cast := value, Instr) and cast.op in RESIZES and bits != cast.type.bits:
        if bits > cast.type.bits and (cast.op is ops.TRUNC or (cast.op is ops.SEXT and not signed)):
            break
        value, signed = cast.operands[0], cast.op is ops.SEXT
    return builder.resize(value, type, signed)
