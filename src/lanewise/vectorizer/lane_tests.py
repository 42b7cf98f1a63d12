"""Spells out the checks that the stretch doesn't settle as conditions, which the vector loop tests in every lane.

A test may fail where the check would not. That only sends some trips to the original loop, which decides.
"""

from __future__ import annotations

from lanewise.analysis.regions import Step, Writer
from lanewise.ir import ops
from lanewise.ir.flags import NSW
from lanewise.ir.types import I1, VOID, integer, struct
from lanewise.ir.values import ConstInt, Value, const_float, const_int
from lanewise.numeric.bits import limits
from lanewise.transforms.conversions import screens
from lanewise.vectorizer.nest import Nest

_OVERFLOW = {checked: op for op, checked in ops.OVERFLOW_CHECKED.items()}


def add_test(writer: Writer, condition: Value, guard: Value) -> Step:
    test = writer.add(ops.CHECK, VOID, condition)
    test.guard = guard
    return test


def in_range(writer: Writer, value: Value, low: int, high: int) -> Value:
    shifted = writer.apply(ops.SUB, value, const_int(value.type, low))
    return writer.compare("ule", shifted, const_int(value.type, high - low))


def screen_conversions(nest: Nest) -> None:
    """The three comparisons that guard `int(x)` become one, if the integer is too wide for data to reach its ends."""
    checks = {step.source: step for step in nest.steps if step.op is ops.CHECK and step.is_copy}
    for block in dict.fromkeys(check.block for check in checks):
        for first, second, _, limit in screens(block):
            is_number, is_inside = checks[first].operands[0], checks[second].operands[0]
            body = next(body for body in nest.sequences() if checks[first] in body)
            body.remove(checks[first])  # a NaN fails the second as well
            if limit >= 1 << 31 and isinstance(is_number, Step) and isinstance(is_inside, Step):
                writer, number = Writer([], second), is_number.operands[0]
                size = writer.apply(ops.FABS, number)
                checks[second].operands[0] = writer.pure(
                    ops.FCMP, I1, size, const_float(number.type, limit), attr="olt"
                )
                body[body.index(checks[second]) : body.index(checks[second])] = writer.items


def uncheck(step: Step) -> None:
    step.op = ops.UNCHECKED[step.op]
    step.attr = None
    step.flags = NSW


def spell_out_overflow(nest: Nest, writer: Writer, step: Step) -> Value:
    """Writes checked arithmetic as plain arithmetic, and gives a condition under which that is exact."""
    op, (left, right), zero = step.op, step.operands, const_int(step.type, 0)
    uncheck(step)
    if op is ops.MUL_CHECKED and nest.shapes.varies(step):
        return _small_factors(nest, writer, step)
    writer.items.append(step)
    if op is ops.MUL_CHECKED:
        pair = writer.pure(_OVERFLOW[op], struct((step.type, I1), False), left, right)
        return writer.negate(writer.pure(ops.EXTRACTVALUE, I1, pair, attr=(1,)))
    low, high = nest.interval(right)
    if low >= 0 or high < 0:
        return writer.compare("sge" if (low >= 0) == (op is ops.ADD_CHECKED) else "sle", step, left)
    # It overflows if the result's sign differs from the first operand's, where the second pushed the same way.
    pushed = writer.apply(ops.XOR, step if op is ops.ADD_CHECKED else left, right)
    return writer.compare("sge", writer.apply(ops.AND, writer.apply(ops.XOR, step, left), pushed), zero)


def _small_factors(nest: Nest, writer: Writer, product: Step) -> Value:
    """Vectors have no wide product to look at, so the factors are tested instead."""
    greatest = limits(product.type.bits, True)[1]
    sizes = [max(map(abs, nest.interval(factor))) or 1 for factor in product.operands]
    if min(sizes) ** 2 < greatest or any(isinstance(factor, ConstInt) for factor in product.operands):
        writer.items.append(product)
        nest.stretch.resumes = True
        limit = greatest // min(sizes)
        return in_range(writer, product.operands[sizes[0] <= sizes[1]], -limit, limit)
    half = integer(product.type.bits // 2)
    halves = [writer.pure(ops.SEXT, product.type, writer.pure(ops.TRUNC, half, factor)) for factor in product.operands]
    left, right = (writer.compare("eq", *pair) for pair in zip(halves, product.operands, strict=True))
    product.operands = [*halves]
    writer.items.append(product)
    nest.stretch.resumes = True
    return writer.apply(ops.AND, left, right)


def spell_out_remaining(nest: Nest) -> None:
    """For the checked arithmetic that no reduction took over."""
    for body in nest.sequences():
        items, body[:] = list(body), []
        for item in items:
            if isinstance(item, Step) and item.op in ops.UNCHECKED:
                writer = Writer(body, item.source)
                add_test(writer, spell_out_overflow(nest, writer, item), item.guard)
            else:
                body.append(item)
