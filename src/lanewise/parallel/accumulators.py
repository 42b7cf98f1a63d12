"""Sums that wrap or saturate at each step, as fixed-point accumulators do. Cut into pieces, they keep every bit."""

from __future__ import annotations

from collections.abc import Container, Sequence

from lanewise.analysis.ranges import Ranges
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.flags import POISONING
from lanewise.ir.instructions import Block, Instr
from lanewise.ir.types import IntType, Type, integer
from lanewise.ir.values import ConstInt, Value, const_int, zero
from lanewise.numeric.bits import limits, mask
from lanewise.parallel.carried import Carried
from lanewise.parallel.preparation import choices_behind
from lanewise.transforms.cloning import clone

Interval = tuple[int, int]

_CHOICES = (ops.PHI, ops.SELECT)
_CASTS = (ops.SEXT, ops.ZEXT, ops.TRUNC)
_SUMS = {ops.ADD: ops.ADD, ops.SADD_SAT: ops.ADD, ops.SUB: ops.SUB, ops.SSUB_SAT: ops.SUB}
_CLAMPS = {ops.SMIN: min, ops.UMIN: min, ops.SMAX: max, ops.UMAX: max}
_STEPS = (*_CASTS, *_SUMS, *_CLAMPS, ops.TRUNC_SSAT, ops.ADD_CHECKED, ops.SUB_CHECKED, ops.SHL, ops.ASHR, ops.AND)


class Wrapping(Carried):
    """A sum modulo 2 ** `bits`."""

    def __init__(self, phi: Instr, chain: list[Instr], bits: int, signed: bool) -> None:
        super().__init__(phi, chain)
        self._bits, self._signed = bits, signed
        self.rule = f"add, and wrap to {bits} {'signed' if signed else 'unsigned'} bits"

    def detach(self, preheader: Block, latch: Block) -> None:
        for instr in self.chain:
            instr.flags &= ~POISONING

    def piece_start(self, start: Value) -> Value:
        return zero(start.type)

    def combine(self, builder: Builder, total: Value, *outputs: Value) -> Value:
        spare = const_int(total.type, total.type.bits - self._bits)
        raised = builder.apply(ops.SHL, builder.apply(ops.ADD, total, *outputs), spare)
        return builder.apply(ops.ASHR if self._signed else ops.LSHR, raised, spare)


class Saturating(Carried):
    """Any run of steps takes x to `min(max(x + sum, low), high)`, where `sum` is that of the terms alone.

    A piece finds `low` and `high` by starting from both ends of the range. Its sum may wrap, since it can only grow
    that large where the two have met.
    """

    rule = "min(max(total + third, first), second)"

    def __init__(self, phi: Instr, chain: list[Instr], span: Interval) -> None:
        super().__init__(phi, chain)
        self._span = span
        self._wide = integer(64 * -(-(max(abs(end) for end in span).bit_length() + 3) // 64))

    def detach(self, preheader: Block, latch: Block) -> None:
        members = [self.phi, *self.chain]
        for instr in members:
            instr.flags &= ~POISONING
        upper: dict[Value, Instr] = {each: each.block.insert(clone(each, {}), each) for each in members}
        for twin in upper.values():
            twin.set_operands([upper.get(operand, operand) for operand in twin.operands])
        self.outputs += [upper[self.phi], self._plain_sum(members)]
        for output, start in zip(self.outputs[1:], (self._span[1], 0), strict=True):
            output.set_operand(output.targets.index(preheader), const_int(output.type, start))

    def _plain_sum(self, members: list[Instr]) -> Instr:
        """Makes the same choices and adds the same terms, but never clamps."""
        kept = [each for each in members if each.op in _CHOICES or each.op in _SUMS]
        twins: dict[Value, Instr] = {
            each: Builder.ahead_of(each).emit(_SUMS.get(each.op, each.op), self._wide, targets=each.targets)
            for each in kept
        }

        def counterpart(value: Value, place: Instr) -> Value:
            while isinstance(value, Instr) and value in members and value not in twins:
                value = value.operands[0]
            if value in twins or place.op is ops.PHI:
                return twins.get(value, value)
            return Builder.ahead_of(place).resize(value, self._wide, signed=True)

        for each in kept:
            first, twin = each.op is ops.SELECT, twins[each]
            twin.set_operands([*each.operands[:first], *(counterpart(value, twin) for value in each.operands[first:])])
        return twins[self.phi]

    def piece_start(self, start: Value) -> Value:
        return const_int(start.type, self._span[0])

    def combine(self, builder: Builder, total: Value, *outputs: Value) -> Value:
        before, low, high, terms = (builder.resize(each, self._wide, signed=True) for each in (total, *outputs))
        after = builder.apply(ops.SMIN, builder.apply(ops.SMAX, builder.apply(ops.ADD, before, terms), low), high)
        return builder.resize(after, total.type, signed=True)

    def merge(self, builder: Builder, earlier: Sequence[Value], later: Sequence[Value]) -> list[Value]:
        ends = [self.combine(builder, end, *later) for end in earlier[:2]]
        return [*ends, builder.apply(ops.ADD, earlier[2], later[2])]


def accumulator(phi: Instr, preheader: Block, latch: Block, inside: Container[Block], ranges: Ranges) -> Carried | None:
    members = [phi]
    for value in members:  # the list grows, each step after the one that it follows
        members += [user for user in value.users if user.block in inside and user not in members]
    chain = members[1:]
    if not isinstance(phi.type, IntType) or phi.incoming(latch) not in chain:
        return None
    if not all(_hands_on(instr, members) for instr in chain) or any(instr in phi.block.phis for instr in chain):
        return None
    start = _start_range(phi.incoming(preheader), preheader.terminator, ranges)
    if wrap := _wrap(members):
        return Wrapping(phi, chain, *wrap) if _is_within(start, limits(*wrap)) else None
    for span in _likely_spans(members) if any(instr.op in _SUMS for instr in chain) else ():
        if _is_within(start, span) and _only_shifts_and_clamps(members, span, ranges):
            return Saturating(phi, chain, span)
    return None


def _start_range(start: Value, place: Instr, ranges: Ranges) -> Interval:
    """Looks through choices, since `Ranges` gives up on what a loop around this one carries."""
    _, sources = choices_behind(start)
    ends = [end for each in sources for end in ranges.of(each, each if isinstance(each, Instr) else place)]
    return min(ends), max(ends)


def _hands_on(instr: Instr, members: Container[Value]) -> bool:
    """Whether it chooses among running values, or works on one, the right way round."""
    taken = [operand in members for operand in instr.operands]
    if instr.op in _CHOICES:
        return taken == [False, True, True] if instr.op is ops.SELECT else all(taken)
    return instr.op in _STEPS and sum(taken) == 1 and (taken[0] or instr.op in (ops.ADD, ops.ADD_CHECKED, ops.SADD_SAT))


def _wrap(members: list[Instr]) -> tuple[int, bool] | None:
    """The width and signedness that every addition is cut down to at once."""
    found, expected = set(), []
    for instr in members:
        if ops.UNCHECKED.get(instr.op, instr.op) in (ops.ADD, ops.SUB):
            first = _sole_user(instr)
            while first and first.op is ops.TRUNC:
                first = _sole_user(first)
            number = first.operands[-1] if first else None
            if not first or not isinstance(number, ConstInt):
                return None
            second = _sole_user(first)
            if first.op is ops.AND and number.unsigned == mask(number.unsigned.bit_length()):
                found.add((number.unsigned.bit_length(), False))
                expected += [instr, first]
            elif first.op is ops.SHL and second and second.op is ops.ASHR and second.operands[1] is number:
                found.add((first.type.bits - number.unsigned, True))
                expected += [instr, first, second]
    others = [instr for instr in members if instr not in expected]
    if len(found) != 1 or any(instr.op not in (*_CHOICES, *_CASTS) for instr in others):
        return None
    bits, signed = found.pop()
    return (bits, signed) if bits and all(instr.type.bits >= bits for instr in members) else None


def _sole_user(instr: Instr) -> Instr | None:
    return next(iter(instr.users)) if len(instr.users) == 1 else None


def _likely_spans(members: list[Instr]) -> list[Interval]:
    whole, clamps = _limits(members[0].type), (instr.operands[1] for instr in members if instr.op in _CLAMPS)
    ends = [end.signed for end in clamps if isinstance(end, ConstInt)]
    spans = [(min(0, *ends), max(0, *ends))] if ends else []
    return [span for span in (*spans, whole) if _is_within(span, whole)]


def _only_shifts_and_clamps(members: list[Instr], span: Interval, ranges: Ranges) -> bool:
    """From anywhere in the span: nothing wraps, and every choice is within the span again."""
    known: dict[Value, Interval] = {instr: span for instr in members if instr.op in _CHOICES}
    for instr in [instr for instr in members if instr not in known]:
        (low, high), *others = (known.get(each) or ranges.of(each, instr) for each in instr.operands)
        fits = _limits(instr.type)
        if instr.op in _SUMS:
            least, most = others[0] if _SUMS[instr.op] is ops.ADD else (-others[0][1], -others[0][0])
            low, high = low + least, high + most
            if instr.op in (ops.SADD_SAT, ops.SSUB_SAT):
                low, high = (min(max(end, fits[0]), fits[1]) for end in (low, high))
        elif instr.op in _CLAMPS and isinstance(bound := instr.operands[1], ConstInt):
            if instr.op in (ops.UMIN, ops.UMAX) and min(low, bound.signed) < 0:
                return False
            low, high = (_CLAMPS[instr.op](end, bound.signed) for end in (low, high))
        elif instr.op is ops.TRUNC_SSAT:
            low, high = (min(max(end, fits[0]), fits[1]) for end in (low, high))
        elif instr.op not in _CASTS or (instr.op is ops.ZEXT and low < 0):
            return False
        if not _is_within((low, high), fits):
            return False
        known[instr] = low, high
    chosen = (each for instr in members if instr.op in _CHOICES for each in instr.operands if each in known)
    return all(_is_within(known[each], span) for each in chosen)


def _limits(type: Type) -> Interval:
    return limits(type.bits, signed=True)


def _is_within(inner: Interval, outer: Interval) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]
