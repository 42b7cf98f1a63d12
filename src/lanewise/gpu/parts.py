"""Values as they cross between a GPU's functions, and from the host: integers of 32 or 64 bits, floats, pointers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lanewise.backends.llvm.frame import words_for
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Function
from lanewise.ir.types import I32, I64, FloatType, IntType, Type, integer, struct
from lanewise.ir.values import Argument, Value, const_int, zero


def part_types(type: Type) -> list[Type]:
    if not isinstance(type, IntType):
        return [type]
    return [I32] if type.bits <= 32 else [I64] * words_for(type.bits)


def to_parts(code: Builder, value: Value) -> list[Value]:
    return cut(code, value, part_types(value.type)[0]) if isinstance(value.type, IntType) else [value]


def from_parts(code: Builder, parts: Iterator[Value], type: Type) -> Value:
    taken = [next(parts) for _ in part_types(type)]
    return joined(code, taken, type) if isinstance(type, IntType) else taken[0]


def cut(code: Builder, value: Value, piece: Type) -> list[Value]:
    """A number's bits as integers of one type, the lowest first."""
    if isinstance(value.type, FloatType):
        value = code.cast(ops.BITCAST, value, integer(value.type.bits))
    starts = range(piece.bits, value.type.bits, piece.bits)
    shifted = [value, *(code.apply(ops.LSHR, value, const_int(value.type, start)) for start in starts)]
    return [code.resize(each, piece, signed=False) for each in shifted]


def joined(code: Builder, pieces: Sequence[Value], type: Type) -> Value:
    """The inverse of `cut`."""
    whole = integer(type.bits)
    value = code.resize(pieces[0], whole, signed=False)
    for index, piece in enumerate(pieces[1:], start=1):
        start = const_int(whole, index * piece.type.bits)
        value = code.apply(ops.OR, value, code.apply(ops.SHL, code.resize(piece, whole, signed=False), start))
    return value if whole is type else code.cast(ops.BITCAST, value, type)


def packed(code: Builder, fields: Sequence[Value], type: Type | None = None) -> Value:
    """A struct of the fields. If its type has more, they are zero."""
    value: Value = zero(type or struct(tuple(field.type for field in fields), False))
    for index, field in enumerate(fields):
        value = code.emit(ops.INSERTVALUE, value.type, (value, field), (index,))
    return value


def take_parts(function: Function) -> None:
    """Makes a function take the parts of its arguments."""
    code = Builder(function.entry, function.entry.instructions[0])
    arguments = []
    for argument in function.arguments:
        types = part_types(argument.type)
        parts = [argument] if types == [argument.type] else [Argument(type, argument.name) for type in types]
        if argument not in parts:
            argument.replace_uses(from_parts(code, iter(parts), argument.type))
        arguments += parts
    function.arguments = arguments
