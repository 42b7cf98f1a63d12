"""Evaluates ops that touch no memory on plain data, for the folder and the interpreter."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from lanewise.ir import ops
from lanewise.ir.ops import Op
from lanewise.ir.types import I64, ArrayType, StructType, Type, integer, vector
from lanewise.numeric.bits import mask
from lanewise.semantics.meanings import find_meaning, run
from lanewise.semantics.python_domain import PYTHON
from lanewise.semantics.step import Step

# A scalar is its bit pattern, or None for poison. A vector, array or struct is a tuple.
Datum: TypeAlias = "int | tuple[Datum, ...] | None"


class UndefinedBehaviour(Exception):
    """The program did something to which the IR gives no meaning."""


class CheckFails(Exception):
    """A checked op has no result for these operands."""


def parts_of(type: Type) -> Sequence[Type] | None:
    """The types of a vector's lanes, an array's elements or a struct's fields; None for a scalar."""
    if isinstance(type, StructType):
        return type.fields
    if isinstance(type, ArrayType):
        return (type.element,) * type.length
    return (type.scalar,) * type.lanes if type.lanes else None


def filled(type: Type, scalar: int | None) -> Datum:
    parts = parts_of(type)
    return scalar if parts is None else tuple(filled(part, scalar) for part in parts)


def elements(datum: Datum) -> tuple[Datum, ...]:
    assert isinstance(datum, tuple)
    return datum


def lane(datum: Datum, index: int) -> int | None:
    """One lane of a vector. A scalar stands for itself in every lane."""
    scalar = datum[index] if isinstance(datum, tuple) else datum
    assert not isinstance(scalar, tuple)
    return scalar


def pack(datum: Datum, width: int) -> int | None:
    """The bits of all lanes, with the first lane lowest."""
    if not isinstance(datum, tuple):
        return datum
    packed = 0
    for index in range(len(datum)):
        bits = lane(datum, index)
        if bits is None:
            return None
        packed |= bits << (index * width)
    return packed


def unpack(packed: int | None, type: Type) -> Datum:
    if packed is None:
        return filled(type, None)
    lanes = tuple((packed >> (index * type.bits)) & mask(type.bits) for index in range(type.lanes or 1))
    return lanes if type.lanes else lanes[0]


def can_evaluate(op: Op) -> bool:
    return op in _STRUCTURAL or find_meaning(op) is not None


def evaluate(op: Op, type: Type, source: Type, operands: Sequence[Datum], flags: int = 0, attr: object = None) -> Datum:
    """The result of `op`, whose first operand has the type `source`."""
    if op in _STRUCTURAL:
        return _STRUCTURAL[op](op, source, operands, attr)
    if op is ops.BITCAST and type.lanes != source.lanes:
        return unpack(pack(operands[0], source.bits), type)
    parts = parts_of(type)
    if parts is None:
        return _scalar(op, type, source, [lane(operand, 0) for operand in operands], flags, attr)
    # Besides vectors, this serves `select` and `freeze` of aggregates.
    sources = parts_of(source) or (source,) * len(parts)
    columns = [operand if isinstance(operand, tuple) else (operand,) * len(parts) for operand in operands]
    rows = zip(parts, sources, *columns, strict=True)
    return tuple(evaluate(op, part, part_source, row, flags, attr) for part, part_source, *row in rows)


def _scalar(op: Op, type: Type, source: Type, operands: Sequence[int | None], flags: int, attr: object) -> int | None:
    patterns = [operand or 0 for operand in operands]
    poisoned = [int(operand is None) for operand in operands]
    step = run(Step(PYTHON, op, type, source, patterns, poisoned, flags, attr))
    if step.undefined:
        raise UndefinedBehaviour(f"{op.name} of {', '.join('poison' if x is None else hex(x) for x in operands)}")
    if step.fails:
        raise CheckFails
    return None if step.poison else step.result


def _extract_element(op: Op, source: Type, operands: Sequence[Datum], attr: object) -> Datum:
    index = lane(operands[1], 0)
    return None if index is None or index >= source.lanes else lane(operands[0], index)


def _insert_element(op: Op, source: Type, operands: Sequence[Datum], attr: object) -> Datum:
    index = lane(operands[2], 0)
    if index is None or index >= source.lanes:
        return filled(source, None)
    return _replaced(operands[0], (index,), operands[1])


def _shuffle(op: Op, source: Type, operands: Sequence[Datum], attr: object) -> Datum:
    assert isinstance(attr, tuple)
    both = elements(operands[0]) + elements(operands[1])
    return tuple(None if index < 0 else both[index] for index in attr)


def _extract_value(op: Op, source: Type, operands: Sequence[Datum], attr: object) -> Datum:
    assert isinstance(attr, tuple)
    datum = operands[0]
    for index in attr:
        datum = elements(datum)[index]
    return datum


def _insert_value(op: Op, source: Type, operands: Sequence[Datum], attr: object) -> Datum:
    assert isinstance(attr, tuple)
    return _replaced(operands[0], attr, operands[1])


def _replaced(whole: Datum, path: Sequence[int], part: Datum) -> Datum:
    if not path:
        return part
    old, index = elements(whole), path[0]
    return (*old[:index], _replaced(old[index], path[1:], part), *old[index + 1 :])


def _reduce(op: Op, source: Type, operands: Sequence[Datum], attr: object) -> Datum:
    total, *rest = elements(operands[0])
    for value in rest:
        total = evaluate(ops.REDUCED[op], source.scalar, source.scalar, (total, value))
    return total


def _with_overflow(op: Op, source: Type, operands: Sequence[Datum], attr: object) -> Datum:
    checked = ops.OVERFLOW_CHECKED[op]
    wrapped = evaluate(ops.UNCHECKED[checked], source, source, operands)

    def overflows(index: int) -> int | None:
        if lane(wrapped, index) is None:
            return None
        try:
            evaluate(checked, source.scalar, source.scalar, [lane(operand, index) for operand in operands])
        except CheckFails:
            return 1
        return 0

    return wrapped, tuple(map(overflows, range(source.lanes))) if source.lanes else overflows(0)


def _dot_pairs(op: Op, source: Type, operands: Sequence[Datum], attr: object) -> Datum:
    a, b = map(elements, operands)
    type = vector(integer(2 * source.bits), source.lanes // 2)
    return evaluate(ops.SDOT2, type, vector(source.scalar, type.lanes), (a[::2], b[::2], a[1::2], b[1::2]))


def _sum_differences(op: Op, source: Type, operands: Sequence[Datum], attr: object) -> Datum:
    differences = elements(evaluate(ops.UABS_DIFF, source, source, operands))
    groups = (differences[start : start + 8] for start in range(0, source.lanes, 8))
    return tuple(evaluate(ops.REDUCE_ADD, I64, vector(I64, 8), (group,)) for group in groups)


_STRUCTURAL: dict[Op, Callable[[Op, Type, Sequence[Datum], object], Datum]] = {
    ops.EXTRACTELEMENT: _extract_element,
    ops.INSERTELEMENT: _insert_element,
    ops.SHUFFLEVECTOR: _shuffle,
    ops.EXTRACTVALUE: _extract_value,
    ops.INSERTVALUE: _insert_value,
    ops.SDOT_PAIRS: _dot_pairs,
    ops.SUM_ABS_DIFF: _sum_differences,
    **dict.fromkeys(ops.REDUCED, _reduce),
    **dict.fromkeys(ops.OVERFLOW_CHECKED, _with_overflow),
}
