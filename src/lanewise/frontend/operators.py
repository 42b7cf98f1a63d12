"""Python's operators: finds which rules apply to the operands, and folds constants by running Python itself."""

from __future__ import annotations

import operator
from collections.abc import Callable

import numpy as np

from lanewise.frontend import floats, integers, joins, python_numbers, ufuncs
from lanewise.frontend.arrays import ArrayLike
from lanewise.frontend.emitter import Emitter, truth_constant
from lanewise.frontend.joins import Partial, not_none
from lanewise.frontend.ranges import Range
from lanewise.frontend.scalars import Scalar, boolean, constant, is_number
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import Known, Value
from lanewise.ir import values as ir
from lanewise.limits import WIDEST_CONSTANT
from lanewise.numeric.kinds import BOOL, FLOAT, INT

BINARY: dict[str, tuple[Callable[..., object], np.ufunc]] = {
    "+": (operator.add, np.add),
    "-": (operator.sub, np.subtract),
    "*": (operator.mul, np.multiply),
    "/": (operator.truediv, np.divide),
    "//": (operator.floordiv, np.floor_divide),
    "%": (operator.mod, np.remainder),
    "**": (operator.pow, np.power),
    "<<": (operator.lshift, np.left_shift),
    ">>": (operator.rshift, np.right_shift),
    "&": (operator.and_, np.bitwise_and),
    "|": (operator.or_, np.bitwise_or),
    "^": (operator.xor, np.bitwise_xor),
    "<": (operator.lt, np.less),
    "<=": (operator.le, np.less_equal),
    ">": (operator.gt, np.greater),
    ">=": (operator.ge, np.greater_equal),
    "==": (operator.eq, np.equal),
    "!=": (operator.ne, np.not_equal),
}
UNARY: dict[str, tuple[Callable[..., object], np.ufunc]] = {
    "-": (operator.neg, np.negative),
    "+": (operator.pos, np.positive),
    "~": (operator.invert, np.invert),
    "abs": (abs, np.absolute),
}
# Past this, `2 ** n` or `1 << n` would take the compiler long to work out, and fit in no type anyway.
_LARGEST_FOLDED_EXPONENT = 1 << 12


def folded(e: Emitter, function: Callable[..., object], *operands: Scalar) -> Scalar | None:
    """What Python gives for constant operands. None if one isn't constant, or if it gives no number."""
    constants = [x.constant for x in operands]
    if any(value is None for value in constants):
        return None
    try:
        with np.errstate(all="ignore"):
            result = function(*constants)
    except (ArithmeticError, ValueError) as error:
        e.fail(type(error), str(error))
    except TypeError:
        return None
    if type(result) is int:
        _require_room(e, result.bit_length())
    return constant(result) if is_number(result) else None


def _require_room(e: Emitter, bits: int) -> None:
    if bits > WIDEST_CONSTANT:
        raise e.error(f"this constant is too large: over {WIDEST_CONSTANT:,} bits", fix="reduce it at each step")


def binary(e: Emitter, symbol: str, left: Value, right: Value) -> Value:
    """Arithmetic, or a comparison such as "<"."""
    if symbol in ("==", "!=") and (equal := _equality(e, left, right)) is not None:
        return boolean(BOOL, equal if symbol == "==" else e.negation(equal))
    left, right = not_none(e, left), not_none(e, right)
    result: Value | None
    if isinstance(left, Scalar) and isinstance(right, Scalar):
        result = _scalar_binary(e, symbol, left, right)
    elif isinstance(left, ArrayLike) or isinstance(right, ArrayLike):
        from lanewise.frontend.array_operators import array_binary

        result = array_binary(e, symbol, left, right)
    elif isinstance(left, Tuple) and isinstance(right, Tuple) and symbol in ("<", "<=", ">", ">="):
        result = _ordered(e, symbol, left, right)
    else:
        result = left.binary(e, symbol, right, False) or right.binary(e, symbol, left, True)
    if result is None:
        raise e.error(f"`{symbol}` isn't supported between {left.describe()} and {right.describe()}")
    return result


def augmented(e: Emitter, symbol: str, left: Value, right: Value) -> Value:
    left, right = not_none(e, left), not_none(e, right)
    if isinstance(left, ArrayLike):
        from lanewise.frontend.array_operators import array_augmented

        return array_augmented(e, symbol, left, right)
    return left.augmented(e, symbol, right) or binary(e, symbol, left, right)


def unary(e: Emitter, symbol: str, operand: Value) -> Value:
    result: Value | None
    if isinstance(operand, Scalar):
        function, ufunc = UNARY[symbol]
        result = folded(e, function, operand)
        if result is None and operand.kind.is_complex:
            from lanewise.frontend import complex_arithmetic

            result = complex_arithmetic.unary(e, ufunc, operand)
        elif result is None and operand.kind.is_python:
            result = python_numbers.unary(e, symbol, operand)
        elif result is None:
            result = ufuncs.apply(e, ufunc, operand)
    elif isinstance(operand, ArrayLike):
        from lanewise.frontend.array_operators import array_unary

        result = array_unary(e, symbol, operand)
    else:
        result = operand.unary(e, symbol)
    if result is None:
        raise e.error(f"`{symbol}` isn't supported for {operand.describe()}")
    return result


def identical(e: Emitter, left: Value, right: Value) -> ir.Value:
    """`left is right`."""
    for first, second in ((left, right), (right, left)):
        if isinstance(second, Known):
            if isinstance(first, Partial) and second.value is None:
                return e.negation(first.present)
            return truth_constant(isinstance(first, Known) and first.value is second.value)
    if isinstance(left, Scalar) and isinstance(right, Scalar) and BOOL in (left.kind, right.kind):
        return integers.compared(e, "eq", left, right) if left.kind is right.kind else ir.FALSE
    from lanewise.frontend.members import Member

    if isinstance(left, Member) and isinstance(right, Member):
        return integers.compared(e, "eq", left, right) if left.cls is right.cls else ir.FALSE
    raise e.error("in a kernel, `is` only compares with None, True, False, a type or a function", fix="use ==")


def contains(e: Emitter, container: Value, item: Value) -> ir.Value:
    """`item in container`."""
    if isinstance(container, Tuple):
        found: ir.Value = ir.FALSE
        for each in container.items:
            found = e.either(found, binary(e, "==", item, each).truth(e))
        return found
    if isinstance(container, Range) and container.step.constant == 1 and isinstance(item, Scalar):
        inside = e.both(binary(e, ">=", item, container.start).truth(e), binary(e, "<", item, container.stop).truth(e))
        if item.kind.is_float:
            return e.both(inside, e.negation(floats.remainder(e, item, constant(item.kind.cls(1))).truth(e)))
        return inside
    if isinstance(container, ArrayLike):
        return e.invoke(Known(np.any), [binary(e, "==", container, item)], {}).truth(e)
    text, part = e.constant_of(container), e.constant_of(item)
    if isinstance(text, str) and isinstance(part, str):
        return truth_constant(part in text)
    return container.contains(e, item)


def extreme(e: Emitter, symbol: str, best: Value, candidate: Value) -> Value:
    """One step of Python's `min` (for "<") or `max` (">"): the candidate wins only if the comparison holds."""
    result = joins.select(e, binary(e, symbol, candidate, best).truth(e), candidate, best)
    if isinstance(result, Scalar) and isinstance(best, Scalar) and isinstance(candidate, Scalar):
        if best.constant is not None and candidate.constant is not None:
            return candidate if BINARY[symbol][0](candidate.constant, best.constant) else best
        if result.kind.is_integer:
            narrowed = integers.bounded(result, *integers.bounds(min if symbol == "<" else max, best, candidate))
            narrowed.narrow = result.narrow
            return narrowed
    return result


def _scalar_binary(e: Emitter, symbol: str, a: Scalar, b: Scalar) -> Scalar | None:
    if symbol not in BINARY:
        return None
    function, ufunc = BINARY[symbol]
    if symbol == "**" and type(a.constant) is int and type(b.constant) is int:
        _require_room(e, (a.constant.bit_length() - 1) * max(b.constant, 0))
    is_huge = symbol in ("**", "<<") and a.kind is INT and b.kind is INT and b.low > _LARGEST_FOLDED_EXPONENT
    if not is_huge and (result := folded(e, function, a, b)) is not None:
        return result
    if a.kind.is_complex or b.kind.is_complex:
        from lanewise.frontend import complex_arithmetic

        return complex_arithmetic.binary(e, ufunc, a, b)
    if not (a.kind.is_python and b.kind.is_python):
        return ufuncs.apply(e, ufunc, a, b)
    relation = ufuncs.RELATIONS.get(ufunc.__name__)
    if relation is None:
        return python_numbers.binary(e, symbol, a, b)
    if a.kind is FLOAT and b.kind is FLOAT:
        return Scalar(BOOL, floats.compared(e, relation, a, b))
    if a.kind is FLOAT or b.kind is FLOAT:
        return boolean(BOOL, python_numbers.compared_exactly(e, relation, a, b))
    return boolean(BOOL, integers.compared(e, relation, a, b))


def _equality(e: Emitter, left: Value, right: Value) -> ir.Value | None:
    """`left == right`, for tuples, None and objects that exist only at compile time."""
    if isinstance(left, Known) and isinstance(right, Known):
        return truth_constant(bool(left.value == right.value))
    for first, second in ((left, right), (right, left)):
        if isinstance(first, Partial):
            if_absent = identical(e, second, first.absent)
            if first.value is None:
                return if_absent
            return e.pick(first.present, binary(e, "==", first.value, second).truth(e), if_absent)
        if isinstance(first, Known) and isinstance(first.value, str | None) and isinstance(second, Scalar | Tuple):
            return ir.FALSE
    if isinstance(left, Tuple) and isinstance(right, Tuple):
        equal = truth_constant(len(left.items) == len(right.items) and (left.cls is list) == (right.cls is list))
        for pair in zip(left.items, right.items, strict=False):
            equal = e.both(equal, binary(e, "==", *pair).truth(e))
        return equal
    return None


def _ordered(e: Emitter, symbol: str, left: Tuple, right: Tuple) -> Value:
    """Tuples are ordered by their first items that differ."""
    answer = truth_constant(bool(BINARY[symbol][0](len(left.items), len(right.items))))
    for pair in reversed(list(zip(left.items, right.items, strict=False))):
        answer = e.pick(binary(e, "==", *pair).truth(e), answer, binary(e, symbol, *pair).truth(e))
    return boolean(BOOL, answer)
