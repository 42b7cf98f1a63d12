"""Keeps two 16-bit stages of a delay line in one register, so that one instruction multiplies both, as in a biquad."""

from __future__ import annotations

from functools import reduce

from lanewise.analysis.loops import Loop
from lanewise.firmware.dot_products import accumulated, multiplied, terms_of, unextended
from lanewise.ir import ops
from lanewise.ir.instructions import Instr
from lanewise.ir.types import I16, I32, I64
from lanewise.ir.values import ConstInt, Value, const_int, zero
from lanewise.numeric.bits import signed_width
from lanewise.transforms.legalize.terms import Terms


def pack_delay_lines(loop: Loop) -> None:
    """What is replaced is left dead."""
    stages = [phi for phi in loop.header.phis if phi.type is I16]
    pairs: dict[tuple[Instr, Instr], Value | None] = {}  # the newer and the older stage, with their register
    for older in stages:
        newer = older.incoming(loop.latches[0])
        if isinstance(newer, Instr) and newer in stages and len({newer, older}.difference(*pairs)) == 2:
            pairs[newer, older] = None
    for total in [instr for instr in loop.instructions() if pairs and _ends_a_sum(instr)]:
        terms, packed = terms_of(total, loop), []
        for pair in pairs:
            products = [_product_with(stage, terms, loop) for stage in pair]
            if products[0] and products[1]:
                register = pairs[pair] = pairs[pair] or _register(loop, *pair)
                for term, _ in (products[0], products[1]):
                    terms.remove(term)
                packed.append((register, _packed(_ahead_of(loop), products[0][1], products[1][1])))
        if packed:
            code = Terms.ahead_of(total)
            value = reduce(lambda left, right: code.op(ops.ADD, left, right), terms) if terms else zero(total.type)
            for register, coefficients in packed:
                value = accumulated(code, value, register, coefficients, is_crossed=False)
            total.replace_uses(value)
    for (newer, older), held in pairs.items():
        if held:
            code = Terms(loop.header, next(iter(loop.header.body), None))
            newer.replace_uses(code.cast(ops.TRUNC, held, I16))
            older.replace_uses(code.cast(ops.TRUNC, code.op(ops.LSHR, held, 16), I16))


def _ends_a_sum(instr: Instr) -> bool:
    return instr.op is ops.ADD and instr.type in (I32, I64) and any(user.op is not ops.ADD for user in instr.users)


def _product_with(stage: Instr, terms: list[Value], loop: Loop) -> tuple[Value, Value] | None:
    """The term that is a stage times a 16-bit coefficient, and that coefficient."""
    for term in terms:
        factors = [unextended(each) for each in multiplied(term)]
        if stage in factors:
            other = factors[factors[0] is stage]
            if isinstance(other, ConstInt) and signed_width(other.signed, other.signed) <= 16:
                return term, const_int(I16, other.signed)
            if other.type is I16 and not loop.defines(other):
                return term, other
    return None


def _ahead_of(loop: Loop) -> Terms:
    assert loop.preheader is not None
    return Terms(loop.preheader)


def _packed(code: Terms, low: Value, high: Value) -> Value:
    low, high = (code.resize(each, I32, signed=False) for each in (low, high))
    return code.op(ops.OR, low, code.op(ops.SHL, high, 16))


def _register(loop: Loop, newer: Instr, older: Instr) -> Value:
    entry, latch = _ahead_of(loop), loop.latches[0]
    first = _packed(entry, newer.incoming(entry.block), older.incoming(entry.block))
    register = Terms(loop.header).phi(I32, (first, entry.block))
    register.add_incoming(_packed(Terms(latch), newer.incoming(latch), register), latch)
    return register
