"""The two operations whose expansions need a loop. Each is a function, which a module gets when it first needs it."""

from __future__ import annotations

import math
from collections.abc import Callable

from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.types import I64
from lanewise.ir.values import Argument, Value, const_float, const_int
from lanewise.transforms.legalize.terms import Terms, exponent_bias, fraction_bits


def long_division(code: Terms, dividend: Value, divisor: Value) -> Value:
    """The unsigned quotient, at any width."""
    return _call(code, _long_division, dividend, divisor)


def exact_remainder(code: Terms, instr: Instr) -> Value:
    """C's `fmod`. What GPUs have under that name rounds."""
    return _call(code, _exact_remainder, *instr.operands)


def _call(code: Terms, define: Callable[[Terms, Value, Value], None], left: Value, right: Value) -> Value:
    module, type = code.block.function.module, left.type
    assert module is not None
    name = f"{define.__name__.strip('_')}.{type}"
    if name not in module.functions:
        function = module.add(Function(name, type, [Argument(type), Argument(type)]))
        function.linkage = "internal"
        function.reads = function.writes = False
        define(Terms(function.add_block("entry")), *function.arguments)
    return code.call(type, module.functions[name], left, right)


def _long_division(code: Terms, dividend: Value, divisor: Value) -> None:
    """The dividend's bits leave `digits` at the top as the quotient's enter it at the bottom."""
    type, entry, step, done = dividend.type, code.block, code.new_block("step"), code.new_block("done")
    code.jump(step)
    code.move_to(step)
    left = code.phi(I64, (i64(type.bits), entry))
    digits, rest = code.phi(type, (dividend, entry)), code.phi(type, (const_int(type, 0), entry))
    doubled = code.op(ops.OR, code.op(ops.SHL, rest, 1), code.op(ops.LSHR, digits, type.bits - 1))
    fits = code.op(ops.OR, code.test("slt", rest, 0), code.test("uge", doubled, divisor))
    next_digits = code.op(ops.OR, code.op(ops.SHL, digits, 1), code.resize(fits, type, signed=False))
    digits.add_incoming(next_digits, step)
    rest.add_incoming(code.select(fits, code.op(ops.SUB, doubled, divisor), doubled), step)
    left.add_incoming(code.op(ops.SUB, left, 1), step)
    code.branch(code.test("ugt", left, 1), step, done)
    code.move_to(done)
    code.ret(next_digits)


def _exact_remainder(code: Terms, dividend: Value, divisor: Value) -> None:
    """Reduces the significands as integers, taking in as many more bits at a time as a word has room for."""
    type = dividend.type
    special, start, step, done = (code.new_block(name) for name in ("special", "start", "step", "done"))
    size, modulus = code.apply(ops.FABS, dividend), code.apply(ops.FABS, divisor)
    is_defined = code.op(ops.AND, code.test("olt", size, math.inf), code.test("ogt", modulus, 0.0))
    code.branch(code.op(ops.AND, is_defined, code.test("oge", size, modulus)), start, special)

    code.move_to(special)
    code.ret(code.select(is_defined, dividend, const_float(type, math.nan)))

    code.move_to(start)
    (digits, exponent), (unit, unit_exponent) = code.unpacked(dividend), code.unpacked(divisor)
    distance = code.op(ops.SUB, exponent, unit_exponent)
    code.jump(step)

    code.move_to(step)
    rest, left = code.phi(I64, (digits, start)), code.phi(I64, (distance, start))
    taken = code.op(ops.UMIN, left, 63 - fraction_bits(type))
    reduced = code.op(ops.UREM, code.op(ops.SHL, rest, taken), unit)
    rest.add_incoming(reduced, step)
    left.add_incoming(code.op(ops.SUB, left, taken), step)
    code.branch(code.test("ugt", left, taken), step, done)

    code.move_to(done)
    fraction = code.op(ops.FMUL, code.cast(ops.UITOFP, reduced, type), 2.0 ** -fraction_bits(type))
    scaled = code.op(ops.FMUL, fraction, code.power_of_two(unit_exponent, type))
    code.ret(code.op(ops.COPYSIGN, scaled, dividend))


def wide_to_float(code: Terms, instr: Instr) -> Value:
    """Converts the leading 64 bits, with the last one set if any later one is, so that it rounds only once."""
    number, width = instr.operands[0], instr.operands[0].type.bits
    is_negative = code.test("slt", number, 0)
    size = code.negated_if(is_negative, number) if instr.op is ops.SITOFP else number
    zeros = code.apply(ops.CTLZ, code.op(ops.OR, size, 1), const_int(is_negative.type, 0))
    normal = code.op(ops.SHL, size, zeros)
    is_inexact = code.test("ne", code.op(ops.SHL, normal, 64), 0)
    leading = code.resize(code.op(ops.LSHR, normal, width - 64), I64, signed=False)
    leading = code.op(ops.OR, leading, code.resize(is_inexact, I64, signed=False))
    exponent = code.op(ops.SUB, i64(width - 64), code.resize(zeros, I64, signed=False))
    scale = code.power_of_two(code.op(ops.SMIN, exponent, exponent_bias(instr.type)), instr.type)
    result = code.op(ops.FMUL, code.cast(ops.UITOFP, leading, instr.type), scale)
    return code.select(is_negative, code.apply(ops.FNEG, result), result) if instr.op is ops.SITOFP else result


def float_to_wide(code: Terms, instr: Instr) -> Value:
    number = instr.operands[0]
    digits, exponent = code.unpacked(number)
    shift = code.op(ops.SUB, exponent, fraction_bits(number.type))
    down = code.op(ops.SMIN, code.op(ops.SMAX, code.op(ops.SUB, i64(0), shift), 0), 63)
    whole, up = code.op(ops.LSHR, digits, down), code.op(ops.SMAX, shift, 0)
    size = code.op(ops.SHL, code.resize(whole, instr.type, signed=False), code.resize(up, instr.type, signed=False))
    return code.negated_if(code.test("olt", number, 0.0), size)
