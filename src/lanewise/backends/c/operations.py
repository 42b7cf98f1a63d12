"""The C expression for each pure operation."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence

from lanewise.analysis.regions import Step
from lanewise.backends.c.expressions import (
    ATOM,
    BITS,
    BOOL,
    CHOICE,
    COMPARISON,
    INT32,
    LOGIC,
    PRODUCT,
    SUM,
    UNARY,
    Bounds,
    CType,
    Expression,
    assigned,
    c_integer,
    c_type,
    cast,
    float_text,
    infix,
    integer_literal,
    made_of,
    negated,
    operands_in,
    promoted,
    read_as,
)
from lanewise.backends.c.helpers import Support
from lanewise.backends.c.names import routine_name
from lanewise.backends.refusal import unsupported
from lanewise.ir import ops
from lanewise.ir.instructions import Function
from lanewise.ir.ops import Op
from lanewise.ir.types import I1, FloatType
from lanewise.ir.values import ConstFloat, ConstInt, Value
from lanewise.numeric.bits import limits, signed_width

_ARITHMETIC: dict[Op, tuple[str, int, Callable[[int, int], int]]] = {
    ops.ADD: ("+", SUM, operator.add),
    ops.SUB: ("-", SUM, operator.sub),
    ops.MUL: ("*", PRODUCT, operator.mul),
}
_BITWISE = {ops.AND: "&", ops.OR: "|", ops.XOR: "^"}
_DIVISIONS = {ops.SDIV: ("/", True), ops.SREM: ("%", True), ops.UDIV: ("/", False), ops.UREM: ("%", False)}
_EXTREMES = {ops.SMIN: ("min", True), ops.SMAX: ("max", True), ops.UMIN: ("min", False), ops.UMAX: ("max", False)}
_FLOAT_ARITHMETIC = {ops.FADD: ("+", SUM), ops.FSUB: ("-", SUM), ops.FMUL: ("*", PRODUCT), ops.FDIV: ("/", PRODUCT)}
_MATH = {
    ops.FABS: "fabs", ops.COPYSIGN: "copysign", ops.SQRT: "sqrt", ops.FMA: "fma", ops.FLOOR: "floor", ops.CEIL: "ceil",
    ops.FTRUNC: "trunc", ops.ROUND: "round", ops.ROUNDEVEN: "nearbyint", ops.FREM: "fmod",
}  # fmt: skip
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}

# The ops that legalizing would spell out, but that C has a plainer way to say.
NATIVE = (*_EXTREMES, ops.ABS, ops.SREM, *_MATH)


def called_names(function: Function) -> list[str]:
    """Those of C's library that its text may call, and that its parameters must therefore not hide."""
    callees = [instr.callee.name for instr in function.instructions() if instr.callee]
    return [*callees, *(name + suffix for name in _MATH.values() for suffix in ("", "f"))]


class Operations:
    def __init__(self, support: Support) -> None:
        self.support = support

    def constant(self, value: Value) -> Expression:
        """Poison may be anything, so it is zero."""
        ctype = c_type(value.type)
        if not ctype.is_float:
            number = 0 if not isinstance(value, ConstInt) else value.unsigned if value.type is I1 else value.signed
            return integer_literal(number, BOOL if value.type is I1 else None)
        real = value.value if isinstance(value, ConstFloat) else 0.0
        if math.isfinite(real):
            text = float_text(real, ctype)
        else:
            special = self.support.math("NAN" if math.isnan(real) else "INFINITY")
            text = f"{'-' * (real < 0)}{'(double)' * (ctype.bits == 64)}{special}"
        return made_of(text, UNARY if text[0] in "-(" else ATOM, ctype)

    def apply(self, step: Step, values: Sequence[Expression], never_wraps: bool) -> Expression:
        op, bits = ops.UNCHECKED.get(step.op, step.op), step.type.bits
        if op is ops.SELECT:
            return _choice(bits, *values)
        if op.is_cast:
            return self._cast(step, values[0])
        if op is ops.ICMP:
            return _integer_comparison(step.attr, step.operands[0].type.bits, *values)
        if op is ops.FCMP:
            return self._float_comparison(step.attr, *values)
        if isinstance(step.type, FloatType):
            return self._float(step, values)
        if op in _BITWISE:
            return _logic(op, *values) if step.type is I1 else _bitwise(op, bits, *values)
        if op in _ARITHMETIC:
            return arithmetic(op, bits, values[0], values[1], never_wraps)
        if op is ops.SHL and never_wraps and values[1].is_literal and 0 <= values[1].bounds[0] < bits - 1:
            return arithmetic(ops.MUL, bits, values[0], integer_literal(1 << values[1].bounds[0]), never_wraps)
        if op in (ops.SHL, ops.LSHR, ops.ASHR):
            return _shift(op, bits, *values)
        if op in _DIVISIONS:
            return _division(op, bits, *values)
        if op in _EXTREMES:
            return self._extreme(op, bits, *values)
        if op is ops.ABS:
            value = read_as(values[0], bits, True)
            size = self.call("abs", c_integer(max(bits, 32)), value)
            return size._replace(ctype=c_integer(max(bits, 32), False), bounds=(0, max(map(abs, value.bounds))))
        raise unsupported(step.source, f"C has nothing for `{op.name}`")

    def call(self, purpose: str, ctype: CType, *values: Expression) -> Expression:
        listed = ", ".join((assigned(value, ctype) if value.is_literal else value).text for value in values)
        return made_of(f"{self.support.helper(purpose, ctype)}({listed})", ATOM, ctype, *values)

    def function_call(self, callee: Function, values: Sequence[Expression]) -> Expression:
        ctype = c_type(callee.return_type)
        if not callee.blocks:
            return self.library_call(callee.name, ctype, values)
        pairs = zip(values, callee.arguments, strict=True)
        listed = ", ".join(assigned(value, c_type(parameter.type)).text for value, parameter in pairs)
        return made_of(f"{routine_name(callee.name)}({listed})", ATOM, ctype, *values)

    def library_call(self, name: str, ctype: CType, values: Sequence[Expression]) -> Expression:
        listed = ", ".join((value if value.ctype.is_float else read_as(value, 32, True)).text for value in values)
        return made_of(f"{self.support.math(name)}({listed})", ATOM, ctype, *values)

    def clamp(self, bits: int, value: Expression, low: int, high: int) -> Expression:
        value = read_as(value, bits, True)
        ctype = _signed_holding(value.bounds, (low, high), least=promoted(value).bits)
        clamped = self.call("clamp", ctype, assigned(value, ctype), integer_literal(low), integer_literal(high))
        return clamped._replace(bounds=(low, high))

    def wrap(self, value: Expression, bits: int) -> Expression:
        ctype = c_integer(32 if bits < 32 else 64)
        if value.uncast and value.ctype.bits >= bits:
            value = value.uncast
        if limits(bits, True)[0] <= value.bounds[0] and value.bounds[1] <= limits(bits, True)[1]:
            return value
        return self.call("wrap", ctype, assigned(value, ctype), integer_literal(bits))._replace(
            bounds=limits(bits, True)
        )

    def _extreme(self, op: Op, bits: int, left: Expression, right: Expression) -> Expression:
        purpose, signed = _EXTREMES[op]
        ctype, pick = c_integer(max(bits, 32), signed), min if purpose == "min" else max
        left, right = read_as(left, bits, signed), read_as(right, bits, signed)
        bounds = pick(left.bounds[0], right.bounds[0]), pick(left.bounds[1], right.bounds[1])
        return self.call(purpose, ctype, assigned(left, ctype), assigned(right, ctype))._replace(bounds=bounds)

    def _cast(self, step: Step, value: Expression) -> Expression:
        op, bits, ctype = step.op, step.operands[0].type.bits, c_type(step.type)
        if op in (ops.SEXT, ops.ZEXT):
            return read_as(value, bits, op is ops.SEXT)
        if op is ops.TRUNC:
            is_unsigned = not ctype.holds(value.bounds) and c_type(step.type, False).holds(value.bounds)
            return cast(value, c_type(step.type, not is_unsigned))
        if op in (ops.SITOFP, ops.UITOFP):
            return cast(read_as(value, bits, op is ops.SITOFP), ctype)
        if op in (ops.FPTOSI, ops.FPTOUI):
            return self.call("to", c_type(step.type, op is ops.FPTOSI), value)
        if op is ops.BITCAST and ctype.is_float:
            return self.call("from_bits", ctype, cast(value, c_integer(bits, False)))
        if op is ops.BITCAST:
            unsigned = c_integer(bits, False)
            return self.call("bits_of", value.ctype, value)._replace(ctype=unsigned, bounds=unsigned.bounds)
        return cast(value, ctype)

    def _float(self, step: Step, values: Sequence[Expression]) -> Expression:
        op, ctype = step.op, c_type(step.type)
        if op in _FLOAT_ARITHMETIC:
            symbol, level = _FLOAT_ARITHMETIC[op]
            return made_of(infix(values[0], symbol, values[1], level), level, ctype, *values)
        if op is ops.FNEG:
            return made_of(f"-{values[0].within(ATOM)}", UNARY, ctype, *values)
        if op not in _MATH:
            raise unsupported(step.source, f"C has nothing for `{op.name}`")
        return self.library_call(_MATH[op] + "f" * (ctype.bits == 32), ctype, values)

    def _float_comparison(self, predicate: str, left: Expression, right: Expression) -> Expression:
        if predicate in ("true", "false"):
            return integer_literal(predicate == "true", BOOL)
        if predicate in ("uno", "ord", "one", "ueq"):
            name = "isunordered" if predicate in ("uno", "ord") else "islessgreater"
            text = f"{self.library_call(name, BOOL, (left, right)).text} != 0"
            test = made_of(text, COMPARISON, BOOL, left, right)
            return test if predicate in ("uno", "one") else negated(test)
        symbol = _RELATIONS[predicate[1:]]
        if predicate in ("oeq", "une"):
            return _relation(left, symbol, right)
        if predicate[0] == "o":
            return _relation(left, symbol, right)._replace(opposite=None)
        return negated(_relation(left, _OPPOSITES[symbol], right)._replace(opposite=None))


def _signed_holding(*ranges: Bounds, least: int) -> CType:
    return INT32 if least <= 32 and INT32.holds(*ranges) else c_integer(64)


def _exact_type(bits: int, values: Sequence[Expression], *ranges: Bounds) -> CType | None:
    """A type for an operation on `bits` bits that holds the operands and these ranges, the usual one if it can be."""
    width = max(bits, 32)
    candidates = (promoted(*values), c_integer(width), c_integer(width, False))
    return next((each for each in candidates if each.holds(*(value.bounds for value in values), *ranges)), None)


def _hull(*numbers: int) -> Bounds:
    return min(numbers), max(numbers)


def arithmetic(op: Op, bits: int, left: Expression, right: Expression, never_wraps: bool) -> Expression:
    if op is ops.ADD and right.is_literal and limits(bits, True)[0] < right.bounds[0] < 0:
        op, right = ops.SUB, integer_literal(-right.bounds[0])
    if never_wraps:
        left, right = read_as(left, bits, True), read_as(right, bits, True)
    symbol, level, compute = _ARITHMETIC[op]
    bounds = _hull(*(compute(a, b) for a in left.bounds for b in right.bounds))
    if never_wraps:
        low, high = limits(bits, True)
        bounds = _hull(min(max(bounds[0], low), high), max(min(bounds[1], high), low))
    exact = _exact_type(bits, (left, right), bounds)
    ctype = exact or c_integer(max(bits, 32), False)
    left, right = operands_in(ctype, left, right)
    if op is ops.SUB and left.bounds == (0, 0) and ctype.signed and promoted(right) == ctype:
        return made_of(f"-{right.within(ATOM)}", UNARY, ctype, right, bounds=bounds)
    return made_of(infix(left, symbol, right, level), level, ctype, left, right, bounds=bounds if exact else None)


def _bitwise(op: Op, bits: int, left: Expression, right: Expression) -> Expression:
    if right.is_literal and op is ops.AND and left.bounds[0] >= 0:
        right = read_as(right, bits, False)
    ctype = _exact_type(bits, (left, right)) or c_integer(max(bits, 32), False)
    left, right = operands_in(ctype, left, right)
    low, high = _hull(*left.bounds, *right.bounds)
    bounds = limits(signed_width(low, high), True) if low < 0 else (0, (1 << high.bit_length()) - 1)
    if op is ops.AND and (masks := [value.bounds[1] for value in (left, right) if value.bounds[0] >= 0]):
        bounds = (0, min(masks))
    return made_of(infix(left, _BITWISE[op], right, BITS), BITS, ctype, left, right, bounds=bounds)


def _logic(op: Op, left: Expression, right: Expression) -> Expression:
    if left.is_literal:
        left, right = right, left
    if right.is_literal:
        is_true = bool(right.bounds[0])
        if op is ops.XOR:
            return negated(left) if is_true else left
        return left if is_true == (op is ops.AND) else right
    if op is ops.XOR:
        return made_of(f"{left.within(ATOM)} != {right.within(ATOM)}", COMPARISON, BOOL, left, right)
    return made_of(infix(left, "&&" if op is ops.AND else "||", right, LOGIC), LOGIC, BOOL, left, right)


def _shift(op: Op, bits: int, value: Expression, count: Expression) -> Expression:
    if not 0 <= count.bounds[0] <= count.bounds[1] < bits:  # the result of such a count is never used
        count = _bitwise(ops.AND, bits, count, integer_literal(bits - 1))
    width = max(bits, 32)
    if op is not ops.SHL:
        value = read_as(value, bits, op is ops.ASHR)
        bounds = _hull(*(end >> distance for end in value.bounds for distance in count.bounds))
        value = value if count.bounds[1] < promoted(value).bits else cast(value, c_integer(width, op is ops.ASHR))
        return made_of(infix(value, ">>", count, BITS), BITS, promoted(value), value, count, bounds=bounds)
    bounds = _hull(*(end << distance for end in value.bounds for distance in count.bounds))
    exact = _exact_type(bits, (value,), bounds, (0, 1 << count.bounds[1]))
    if exact and value.bounds[0] < 0:  # C leaves the left shift of a negative number undefined
        if count.is_literal:
            return arithmetic(ops.MUL, bits, value, integer_literal(1 << count.bounds[0]), False)
        exact = None
    ctype = exact or c_integer(width, False)
    value = value if exact and promoted(value) == ctype else cast(value, ctype)
    return made_of(infix(value, "<<", count, BITS), BITS, ctype, value, count, bounds=bounds if exact else None)


def _division(op: Op, bits: int, left: Expression, right: Expression) -> Expression:
    symbol, signed = _DIVISIONS[op]
    left, right = read_as(left, bits, signed), read_as(right, bits, signed)
    if right.bounds == (0, 0):  # a check ahead of it has failed
        return left
    size = max(map(abs, left.bounds))
    low, high = limits(bits, signed)
    quotients = max(-size if min(left.bounds[0], right.bounds[0]) < 0 else 0, low), min(size, high)
    ctype = _exact_type(bits, (left, right), quotients)
    assert ctype is not None
    bounds = quotients if symbol == "/" else (quotients[0], min(quotients[1], max(map(abs, right.bounds)) - 1))
    left, right = operands_in(ctype, left, right)
    return made_of(infix(left, symbol, right, PRODUCT), PRODUCT, ctype, left, right, bounds=bounds)


def _integer_comparison(predicate: str, bits: int, left: Expression, right: Expression) -> Expression:
    if predicate in ("sgt", "sle") and right.is_literal and right.bounds[0] == -1:
        predicate, right = {"sgt": "sge", "sle": "slt"}[predicate], integer_literal(0)
    symbol = _RELATIONS[predicate[-2:]]
    signed = predicate[0] == "s" if len(predicate) == 3 else c_integer(bits).holds(left.bounds)
    left, right = read_as(left, bits, signed), read_as(right, bits, signed)
    # Compilers warn of a comparison that the types decide.
    least, most = (
        (0, 0) if left.text == right.text else (left.bounds[0] - right.bounds[1], left.bounds[1] - right.bounds[0])
    )
    compare = getattr(operator, predicate[-2:])
    outcomes = {compare(difference, 0) for difference in (least, most, min(max(0, least), most))}
    if len(outcomes) == 1:
        return integer_literal(outcomes.pop(), BOOL)
    ctype = _exact_type(bits, (left, right))
    assert ctype is not None
    left, right = operands_in(ctype, left, right)
    return _relation(left, symbol, right)


def _relation(left: Expression, symbol: str, right: Expression) -> Expression:
    opposite = infix(left, _OPPOSITES[symbol], right, COMPARISON), COMPARISON
    return made_of(infix(left, symbol, right, COMPARISON), COMPARISON, BOOL, left, right)._replace(opposite=opposite)


def _choice(bits: int, condition: Expression, if_true: Expression, if_false: Expression) -> Expression:
    if condition.is_literal:
        return if_true if condition.bounds[0] else if_false
    if bits == 1 and if_false.is_literal:
        return (
            _logic(ops.OR, negated(condition), if_true) if if_false.bounds[0] else _logic(ops.AND, condition, if_true)
        )
    if bits == 1 and if_true.is_literal:
        return (
            _logic(ops.OR, condition, if_false) if if_true.bounds[0] else _logic(ops.AND, negated(condition), if_false)
        )
    ctype = if_true.ctype
    if not ctype.is_float and bits > 1:
        ctype = _exact_type(bits, (if_true, if_false)) or c_integer(max(bits, 32))
        if_true, if_false = operands_in(ctype, if_true, if_false)
    text = f"{condition.within(LOGIC)} ? {if_true.within(LOGIC)} : {if_false.within(LOGIC)}"
    return made_of(text, CHOICE, ctype, condition, if_true, if_false, bounds=_hull(*if_true.bounds, *if_false.bounds))
