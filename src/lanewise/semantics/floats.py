"""The meaning of the float ops, on bit patterns. What rounds is left to the domain; the rest is integer arithmetic."""

from __future__ import annotations

from lanewise.ir import ops, predicates
from lanewise.ir.flags import NINF, NNAN, NNEG
from lanewise.ir.ops import Op
from lanewise.ir.types import FloatType
from lanewise.numeric.exact import Integers, N
from lanewise.numeric.floats import FloatFormat
from lanewise.semantics.step import Meaning, Step, registrar

MEANINGS: dict[Op, Meaning] = {}
meaning_of = registrar(MEANINGS)

# The `attr` under which `fmed3` has the meaning of AMD's IEEE mode. The IR keeps the mode on the function.
IEEE_MODE = "ieee"


def magnitude(pattern: N, format: FloatFormat) -> N:
    return pattern & (format.sign_bit - 1)


def is_nan(pattern: N, format: FloatFormat) -> N:
    return magnitude(pattern, format) > format.infinity


def is_signalling(pattern: N, format: FloatFormat) -> N:
    return is_nan(pattern, format) & (magnitude(pattern, format) < format.nan)


def is_power_of_two(pattern: N, format: FloatFormat) -> N:
    """Whether it is a normal number with no fraction bits, of either sign."""
    size = magnitude(pattern, format)
    return (size > 0) & (size < format.infinity) & ((size & (2 * format.quiet_bit - 1)) < 1)


def _rank(domain: Integers[N], pattern: N, format: FloatFormat, negative_zero: int) -> N:
    """A number that orders as the float does. -0 ranks as `negative_zero`, and +0 as 0."""
    size = magnitude(pattern, format)
    return domain.select(pattern >= format.sign_bit, -size + negative_zero, size)


def _extreme(step: Step[N], a: N, b: N, least: bool) -> N:
    """The lesser or greater of two floats, with -0 below +0. A NaN gives way to the other operand."""
    domain, format = step.domain, step.format
    a_rank, b_rank = _rank(domain, a, format, -1), _rank(domain, b, format, -1)
    wins = a_rank < b_rank if least else a_rank > b_rank
    return domain.select((is_nan(a, format) ^ 1) & (is_nan(b, format) | wins), a, b)


def keep_promises(step: Step[N]) -> None:
    """Makes the result poison where an operand or the result breaks `nnan` or `ninf`."""
    floats = [(operand, step.source) for operand in step.operands] + [(step.result, step.type)]
    for pattern, type in floats:
        if isinstance(type, FloatType):
            format = step.domain.format_of(type)
            if step.flags & NNAN:
                step.poison |= is_nan(pattern, format)
            if step.flags & NINF:
                step.poison |= step.domain.equal(magnitude(pattern, format), format.infinity)


@meaning_of(ops.FADD, ops.FSUB, ops.FMUL, ops.FDIV, ops.FREM, ops.SQRT, ops.FMA)
@meaning_of(ops.FLOOR, ops.CEIL, ops.FTRUNC, ops.ROUND, ops.ROUNDEVEN)
def _rounded(step: Step[N]) -> N:
    return step.domain.arithmetic(step.op, step.format, step.operands)


@meaning_of(ops.FMULADD)
def _multiply_add(step: Step[N]) -> N:
    # LLVM allows one rounding or two. Its own folder takes one.
    return step.domain.arithmetic(ops.FMA, step.format, step.operands)


@meaning_of(ops.FNEG)
def _negate(step: Step[N]) -> N:
    return step.operands[0] ^ step.format.sign_bit


@meaning_of(ops.FABS)
def _absolute(step: Step[N]) -> N:
    return magnitude(step.operands[0], step.format)


@meaning_of(ops.COPYSIGN)
def _copy_sign(step: Step[N]) -> N:
    value, sign = step.operands
    return magnitude(value, step.format) | (sign & step.format.sign_bit)


@meaning_of(ops.FCMP)
def _compare(step: Step[N]) -> N:
    domain, format = step.domain, step.format
    a, b = step.operands
    a_rank, b_rank = _rank(domain, a, format, 0), _rank(domain, b, format, 0)
    outcomes = predicates.FLOAT.index(str(step.attr))
    if_equal, if_greater, if_less, if_unordered = ((outcomes >> position) & 1 for position in range(4))
    if_ordered = domain.select(a_rank < b_rank, if_less, domain.select(a_rank > b_rank, if_greater, if_equal))
    return domain.select(is_nan(a, format) | is_nan(b, format), if_unordered, if_ordered)


@meaning_of(ops.MINNUM, ops.MAXNUM, ops.MINIMUMNUM, ops.MAXIMUMNUM)
def _extreme_number(step: Step[N]) -> N:
    # `minnum` may also give either zero, and a NaN for a signalling one; `minimumnum` is one of its choices.
    a, b = step.operands
    return _extreme(step, a, b, least=step.op in (ops.MINNUM, ops.MINIMUMNUM))


@meaning_of(ops.MINIMUM, ops.MAXIMUM)
def _extreme_or_nan(step: Step[N]) -> N:
    a, b = step.operands
    unordered = is_nan(a, step.format) | is_nan(b, step.format)
    return step.domain.select(unordered, step.format.nan, _extreme(step, a, b, least=step.op is ops.MINIMUM))


@meaning_of(ops.FMED3, ops.MED3)
def _median(step: Step[N]) -> N:
    domain, format = step.domain, step.format
    a, b, c = step.operands
    low, high = _extreme(step, a, b, least=True), _extreme(step, a, b, least=False)
    median = _extreme(step, low, _extreme(step, high, c, least=True), least=False)
    least = _extreme(step, low, c, least=True)
    if step.attr == IEEE_MODE:
        # The instruction takes min(min(a, b), c), and in this mode a signalling operand makes `min` a quiet NaN.
        least = domain.select(is_signalling(a, format) | is_signalling(b, format), c, least)
        least = domain.select(is_signalling(c, format), c | format.quiet_bit, least)
    return domain.select(is_nan(a, format) | is_nan(b, format) | is_nan(c, format), least, median)


@meaning_of(ops.FPEXT, ops.FPTRUNC)
def _convert(step: Step[N]) -> N:
    return step.domain.convert(step.operands[0], step.format, step.domain.format_of(step.type))


@meaning_of(ops.SITOFP, ops.UITOFP)
def _from_integer(step: Step[N]) -> N:
    if step.flags & NNEG:
        step.poison |= step.read(signed=True)[0] < 0
    return step.domain.from_integer(step.read(step.op is ops.SITOFP)[0], step.domain.format_of(step.type))


@meaning_of(ops.FPTOSI, ops.FPTOUI)
def _to_integer(step: Step[N]) -> N:
    result = step.domain.to_integer(step.operands[0], step.format, step.type.bits)
    step.poison |= step.overflows(result, signed=step.op is ops.FPTOSI)
    return result
