"""Integer division in vectors. No target has it, but floats that hold both operands give the same quotient."""

from __future__ import annotations

from collections.abc import Container

from lanewise.analysis.regions import Step, Writer
from lanewise.ir import ops
from lanewise.ir.types import DOUBLE, FLOAT, I32, I64, FloatType
from lanewise.ir.values import ConstInt, Value, const_float, const_int
from lanewise.numeric.bits import limits
from lanewise.vectorizer.lane_tests import add_test, in_range
from lanewise.vectorizer.nest import Nest

_UNSIGNED = (ops.UDIV, ops.UREM)
_QUOTIENTS = (ops.UDIV, ops.SDIV, ops.FLOOR_DIV)
_LARGEST = 1 << 50

# Near 1.5 * 2^52 doubles are one apart, so adding to its bits converts an integer, which AVX2 otherwise can't.
_MAGIC = const_float(DOUBLE, 1.5 * 2.0**52)
_MAGIC_BITS = const_int(I64, _MAGIC.pattern)


def disarm(writer: Writer, division: Step) -> None:
    """A lane that is off, or past a failed test, must not trap: where it would, it divides by one."""
    dividend, divisor = division.operands
    if isinstance(divisor, ConstInt) and divisor.signed not in (0, -1):
        return
    type = division.type
    traps: Value = writer.compare("eq", divisor, const_int(type, 0))
    if division.op not in _UNSIGNED:
        is_least = writer.compare("eq", dividend, const_int(type, limits(type.bits, True)[0]))
        traps = writer.either(traps, writer.both(writer.compare("eq", divisor, const_int(type, -1)), is_least))
    division.operands[1] = writer.select(writer.apply(ops.FREEZE, traps), const_int(type, 1), divisor)


def divide_as_floats(nest: Nest, needed: Container[Step]) -> None:
    if "llvm.floor" in nest.facts.target.unit.costs or not nest.facts.target.vector_bits:
        return  # rounding is by lane there too
    for body in nest.sequences():
        items, body[:] = list(body), []
        writer = Writer(body, nest.latch.terminator)  # one for all, so that `//` and `%` share their quotient
        for item in items:
            if isinstance(item, Step) and item.op in ops.DIVISIONS and item in needed and _gains(nest, item):
                writer.source = item.source
                _rewrite(nest, writer, item)
            body.append(item)


def _gains(nest: Nest, division: Step) -> bool:
    """LLVM multiplies in place of a narrow division by a constant. Unsigned 64-bit values are seldom small."""
    bits, source = division.type.bits, division.source
    if not nest.shapes.varies(division) or bits > 64:
        return False
    if bits <= 32:
        return not isinstance(division.operands[1], ConstInt)
    return bits == 64 and (
        division.op not in _UNSIGNED or nest.facts.ranges.is_non_negative(source.operands[0], source)
    )


def _rewrite(nest: Nest, writer: Writer, division: Step) -> None:
    op, type = division.op, division.type
    if type is I64:
        least = 0 if op in _UNSIGNED else -_LARGEST
        for operand, original in zip(division.operands, division.source.operands, strict=True):
            low, high = nest.facts.ranges.of(original, division.source)
            if low < least or high > _LARGEST:
                add_test(writer, in_range(writer, operand, least, _LARGEST), nest.wanted_if[division])
                nest.stretch.resumes = True
    real = FLOAT if type.bits <= 16 else DOUBLE
    dividend, divisor = (_to_float(writer, operand, real, op in _UNSIGNED) for operand in division.operands)
    rounding = ops.FTRUNC if op in (ops.SDIV, ops.SREM) else ops.FLOOR
    result: Value = writer.apply(rounding, writer.apply(ops.FDIV, dividend, divisor))
    if op not in _QUOTIENTS:
        result = writer.apply(ops.FSUB, dividend, writer.apply(ops.FMUL, result, divisor))
    if real is FLOAT:
        result = writer.pure(ops.FPTOSI, I32, result)
    else:
        result = writer.apply(
            ops.SUB, writer.pure(ops.BITCAST, I64, writer.apply(ops.FADD, result, _MAGIC)), _MAGIC_BITS
        )
    division.op, division.operands, division.flags = ops.FREEZE if type is I64 else ops.TRUNC, [result], 0


def _to_float(writer: Writer, value: Value, real: FloatType, is_unsigned: bool) -> Value:
    if isinstance(value, ConstInt):
        return const_float(real, value.unsigned if is_unsigned else value.signed)
    word = I32 if real is FLOAT else I64
    if value.type is not word:
        value = writer.pure(ops.ZEXT if is_unsigned else ops.SEXT, word, value)
    if real is FLOAT:
        return writer.pure(ops.SITOFP, real, value)
    return writer.apply(ops.FSUB, writer.pure(ops.BITCAST, real, writer.apply(ops.ADD, value, _MAGIC_BITS)), _MAGIC)
