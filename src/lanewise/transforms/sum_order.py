"""Reorders the integer sums of a feedback loop, so that the term that arrives last is added last."""

from __future__ import annotations

from lanewise.analysis.inductions import induction_of
from lanewise.analysis.loops import Loop
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Instr
from lanewise.ir.types import I64
from lanewise.ir.values import ConstInt, Value, zero
from lanewise.targets.costs import latency

_SUMS = (ops.ADD, ops.SUB)


def order_sums(loop: Loop) -> None:
    """What is replaced is left dead."""
    # How long after the start of a trip each value is ready, if it waits for the trip before.
    ready: dict[Value, float] = {phi: 1.0 for phi in loop.header.phis if _is_fed_back(phi, loop)}
    for instr in loop.instructions():
        waits = [ready[operand] for operand in instr.operands if operand in ready]
        if not waits or instr in ready or (instr.op is ops.PHI and instr.block is loop.header):
            continue
        ready[instr] = max(waits) + latency(instr.op)
        if instr.op in _SUMS and instr.type is I64 and not _is_inner(instr):
            terms = _terms(instr)
            if len(terms) > 2:
                total = _add_in_order(instr, terms, ready)
                instr.replace_uses(total)


def _is_fed_back(phi: Instr, loop: Loop) -> bool:
    """Counters and delay lines are ready long before they are used."""
    computed = [value for value in phi.operands if isinstance(value, Instr) and loop.defines(value)]
    sources = [value.operands[0] if value.op.is_cast else value for value in computed]
    is_delay = all(isinstance(value, Instr) and value.op in (ops.PHI, ops.LOAD) for value in sources)
    return not is_delay and induction_of(phi, loop) is None


def _is_inner(value: Instr) -> bool:
    """Whether it is only a step toward one larger sum."""
    user = next(iter(value.users), None)
    return sum(value.users.values()) == 1 and user is not None and user.op in _SUMS and user.block is value.block


def _terms(total: Instr) -> list[tuple[Value, bool]]:
    """Each term, and whether it is subtracted."""
    terms: list[tuple[Value, bool]] = []
    pending: list[tuple[Value, bool]] = [(total, False)]
    while pending:
        value, negated = pending.pop()
        if isinstance(value, Instr) and value.op in _SUMS and (value is total or _is_inner(value)):
            pending += (value.operands[1], negated != (value.op is ops.SUB)), (value.operands[0], negated)
        else:
            terms.append((value, negated))
    return terms


def _add_in_order(root: Instr, terms: list[tuple[Value, bool]], ready: dict[Value, float]) -> Value:
    builder = Builder.ahead_of(root)
    total: Value | None = None
    for value, negated in sorted(terms, key=lambda term: (ready.get(term[0], 0.0), isinstance(term[0], ConstInt))):
        if total is None and not negated:
            total = value
            continue
        waits = [ready[part] for part in (total, value) if part is not None and part in ready]
        total = builder.apply(ops.SUB if negated else ops.ADD, total or zero(I64), value)
        if waits:
            ready[total] = max(waits) + 1
    assert total is not None
    return total
