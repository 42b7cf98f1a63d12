"""Values that are not instructions: constants, arguments and globals."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING

from lanewise.ir.types import I1, METADATA, PTR, FloatType, IntType, PointerType, Type

if TYPE_CHECKING:
    from lanewise.ir.instructions import Instr


class Value:
    __slots__ = ("type",)

    def __init__(self, type: Type) -> None:
        self.type = type


class Local(Value):
    """A value of one function. It knows its users, and how many operands of each it is."""

    __slots__ = ("name", "users")

    def __init__(self, type: Type, name: str = "") -> None:
        self.type = type
        self.name = name  # a hint: the printer makes names unique
        self.users: dict[Instr, int] = {}

    def replace_uses(self, replacement: Value) -> None:
        for user in list(self.users):
            user.replace_operand(self, replacement)


class Argument(Local):
    __slots__ = ("attributes", "noalias", "range")

    def __init__(self, type: Type, name: str = "", noalias: bool = False, range: tuple[int, int] | None = None) -> None:
        super().__init__(type, name)
        self.noalias = noalias
        self.range = range  # the least and greatest signed value
        self.attributes: tuple[str, ...] = ()  # any others, as LLVM spells them: ("noundef", "align 4")


class Constant(Value):
    """Constants are interned, so make them with the functions below and compare them with `is`.

    A ConstInt or ConstFloat of a vector type has the same value in every lane.
    """

    __slots__ = ()


class ConstInt(Constant):
    __slots__ = ("signed", "unsigned")

    def __init__(self, type: Type, unsigned: int) -> None:
        self.type = type
        self.unsigned = unsigned
        self.signed = unsigned - (unsigned >> (type.bits - 1) << type.bits)

    def __repr__(self) -> str:
        return f"{self.type} {self.signed}"


class ConstFloat(Constant):
    __slots__ = ("pattern", "value")

    def __init__(self, type: Type, pattern: int) -> None:
        self.type = type
        self.pattern = pattern  # the bits, which keep a NaN's payload
        self.value: float = struct.unpack(_FLOAT_CODES[type.bits], pattern.to_bytes(type.bits // 8, "little"))[0]

    def __repr__(self) -> str:
        return f"{self.type} {self.value}"


class ConstAggregate(Constant):
    """A vector whose lanes differ, an array or a struct."""

    __slots__ = ("elements",)

    def __init__(self, type: Type, elements: tuple[Constant, ...]) -> None:
        self.type = type
        self.elements = elements


class Null(Constant):
    """All zero bits, for a pointer, an array or a struct."""

    __slots__ = ()


class Poison(Constant):
    __slots__ = ()


class Undef(Constant):
    """Read from LLVM text; no pass makes one."""

    __slots__ = ()


class MetadataOperand(Constant):
    """Metadata that is passed to an intrinsic, such as a rounding mode."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.type = METADATA
        self.text = text


class Global(Constant):
    """The address of a function or variable. One of no subclass, such as an alias, may be null or equal another."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.type = PTR
        self.name = name


class GlobalVariable(Global):
    __slots__ = ("alignment", "content_type", "initializer", "is_constant", "linkage", "text")

    def __init__(
        self, name: str, content_type: Type, initializer: Constant | None, is_constant: bool, alignment: int = 0
    ) -> None:
        super().__init__(name)
        self.content_type = content_type
        self.initializer = initializer  # None if it is defined elsewhere
        self.is_constant = is_constant
        self.alignment = alignment
        self.linkage = "external" if initializer is None else "internal"
        self.text = ""  # the definition, if it was read from LLVM text


_FLOAT_CODES = {16: "<e", 32: "<f", 64: "<d"}
_ints: dict[tuple[Type, int], ConstInt] = {}
_floats: dict[tuple[Type, int], ConstFloat] = {}
_others: dict[tuple[Type, object], Constant] = {}


def const_int(type: Type, value: int) -> ConstInt:
    """`value`, wrapped to the type's width."""
    key = (type, value & ((1 << type.bits) - 1))
    return _ints.get(key) or _ints.setdefault(key, ConstInt(*key))


def const_float_bits(type: Type, pattern: int) -> ConstFloat:
    key = (type, pattern)
    return _floats.get(key) or _floats.setdefault(key, ConstFloat(*key))


def const_float(type: Type, value: float) -> ConstFloat:
    """`value`, rounded to the type."""
    code = _FLOAT_CODES[type.bits]
    try:
        packed = struct.pack(code, value)
    except OverflowError:
        packed = struct.pack(code, value * float("inf"))
    return const_float_bits(type, int.from_bytes(packed, "little"))


def const_aggregate(type: Type, elements: tuple[Constant, ...]) -> Constant:
    if type.lanes and all(element is elements[0] for element in elements):
        return splat(elements[0], type)
    return _others.setdefault((type, elements), ConstAggregate(type, elements))


def splat(scalar: Constant, type: Type) -> Constant:
    """The vector of `type` with `scalar` in every lane."""
    if isinstance(scalar, ConstInt):
        return const_int(type, scalar.unsigned)
    if isinstance(scalar, ConstFloat):
        return const_float_bits(type, scalar.pattern)
    if isinstance(scalar, Poison | Undef | Null):
        return _special(scalar.__class__, type)
    elements = (scalar,) * type.lanes
    return _others.setdefault((type, elements), ConstAggregate(type, elements))


def lane_of(constant: Constant, lane: int) -> Constant:
    """One lane of a constant vector."""
    if isinstance(constant, ConstAggregate):
        return constant.elements[lane]
    return splat(constant, constant.type.scalar)


def zero(type: Type) -> Constant:
    if isinstance(type.scalar, IntType):
        return const_int(type, 0)
    if isinstance(type.scalar, FloatType):
        return const_float_bits(type, 0)
    return _special(Null, type)


def null(type: PointerType = PTR) -> Constant:
    return _special(Null, type)


def poison(type: Type) -> Constant:
    return _special(Poison, type)


def undef(type: Type) -> Constant:
    return _special(Undef, type)


def _special(kind: type[Constant], type: Type) -> Constant:
    return _others.get((type, kind)) or _others.setdefault((type, kind), kind(type))


TRUE = const_int(I1, 1)
FALSE = const_int(I1, 0)
