"""Values as they cross between a GPU's functions, and from the host: integers of 32 or 64 bits, floats, pointers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lanewise.backends.llvm.frame import words_for
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Function
from lanewise.ir.types import I32, I64, IntType, Type, struct
from lanewise.ir.values import Argument, Value, zero
from lanewise.transforms.legalize.terms import cut, joined


def part_types(type: Type) -> list[Type]:
    if not isinstance(type, IntType):
        return [type]
    return [I32] if type.bits <= 32 else [I64] * words_for(type.bits)


def to_parts(code: Builder, value: Value) -> list[Value]:
    return cut(code, value, part_types(value.type)[0]) if isinstance(value.type, IntType) else [value]


def from_parts(code: Builder, parts: Iterator[Value], type: Type) -> Value:
    taken = [next(parts) for _ in part_types(type)]
    return joined(code, taken, type) if isinstance(type, IntType) else taken[0]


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
