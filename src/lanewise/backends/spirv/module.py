"""A SPIR-V module in the making, and its two spellings: binary, and the text that `spirv-as` reads."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator
from typing import NamedTuple

from lanewise.backends.spirv.numbers import ENUMERANTS, MAGIC, OPCODES
from lanewise.errors import CompileError
from lanewise.ir.types import DOUBLE, FLOAT, I1, I32, I64, PTR, VOID, ArrayType, IntType, PointerType, StructType, Type
from lanewise.ir.values import ConstAggregate, Constant, ConstFloat, ConstInt, const_int

_NEEDED = {
    "i8": "Capability.Int8",
    "i16": "Capability.Int16",
    "i64": "Capability.Int64",
    "double": "Capability.Float64",
}
_RESULT_COLUMN = 14


class Id:
    """It gets its number when the module is written, in order of first appearance."""

    __slots__ = ("hint",)

    def __init__(self, hint: str = "") -> None:
        self.hint = hint


# A str names an enumerant, as "StorageClass.Function" does. A string literal is bytes.
Operand = Id | int | str | bytes | ConstInt | ConstFloat


class Instruction(NamedTuple):
    op: str
    operands: list[Operand]
    result: Id | None = None
    type: Id | None = None


class Module:
    """Types, constants and declarations are added when they are first asked for."""

    def __init__(self, version: tuple[int, int]) -> None:
        self.version = version
        self.capabilities: dict[str, None] = {}
        self.extensions: dict[bytes, None] = {}
        self.imports: list[Instruction] = []
        self.header: list[Instruction] = []
        self.strings: list[Instruction] = []
        self.decorations: list[Instruction] = []
        self.globals: list[Instruction] = []
        self.code: list[Instruction] = []
        self._made: dict[tuple[object, ...], Id] = {}

    def require(self, capability: str, extension: bytes = b"") -> None:
        self.capabilities[capability] = None
        if extension:
            self.extensions[extension] = None

    def decorate(self, target: Id, *operands: Operand) -> None:
        self.decorations.append(Instruction("OpDecorate", [target, *operands]))

    def once(self, section: list[Instruction], op: str, *operands: Operand, hint: str, type: Id | None = None) -> Id:
        key = (op, type, *operands)
        if key not in self._made:
            self._made[key] = Id(hint)
            section.append(Instruction(op, list(operands), self._made[key], type))
        return self._made[key]

    def define(self, op: str, *operands: Operand, hint: str, type: Id | None = None) -> Id:
        return self.once(self.globals, op, *operands, hint=hint, type=type)

    def variable(self, type: Id, storage: str, hint: str) -> Id:
        result = Id(hint)
        self.globals.append(Instruction("OpVariable", [storage], result, self.pointer(type, storage)))
        return result

    def pointer(self, type: Id, storage: str) -> Id:
        return self.define("OpTypePointer", storage, type, hint=f"{type.hint}_ptr")

    def type(self, type: Type) -> Id:
        """An IR pointer is held as an integer: an address, or an offset into a variable."""
        if isinstance(type, PointerType):
            return self.type(I64)
        if type.text in _NEEDED:
            self.require(_NEEDED[type.text])
        if type is VOID or type is I1:
            return self.define("OpTypeVoid", hint="void") if type is VOID else self.define("OpTypeBool", hint="bool")
        if isinstance(type, IntType) and type.bits in (8, 16, 32, 64):
            return self.define("OpTypeInt", type.bits, 0, hint=type.text)
        if type is FLOAT or type is DOUBLE:
            return self.define("OpTypeFloat", type.bits, hint=type.text)
        if isinstance(type, StructType):
            return self.define("OpTypeStruct", *map(self.type, type.fields), hint="struct")
        if isinstance(type, ArrayType):
            return self.define("OpTypeArray", self.type(type.element), self.word(type.length), hint="array")
        raise CompileError(f"the SPIR-V back end has no type for {type}")

    def word(self, value: int | str) -> Id:
        """The 32-bit constant for a number or an enumerant."""
        return self.constant(const_int(I32, ENUMERANTS[value] if isinstance(value, str) else value))

    def constant(self, value: Constant) -> Id:
        """Poison is zero."""
        type = self.type(value.type)
        if value.type is I1:
            is_true = isinstance(value, ConstInt) and bool(value.unsigned)
            return self.define("OpConstantTrue" if is_true else "OpConstantFalse", hint=str(is_true).lower(), type=type)
        if isinstance(value, ConstInt | ConstFloat):
            number = value.signed if isinstance(value, ConstInt) else f"{value.value:g}"
            return self.define("OpConstant", value, hint=f"{type.hint}_{number}".replace("-", "n"), type=type)
        if isinstance(value, ConstAggregate):
            return self.define("OpConstantComposite", *map(self.constant, value.elements), hint="table", type=type)
        if value.type is PTR:
            return self.constant(const_int(I64, 0))
        return self.define("OpConstantNull", hint=f"{type.hint}_null", type=type)

    def instructions(self) -> Iterator[Instruction]:
        yield from (Instruction("OpCapability", [capability]) for capability in self.capabilities)
        yield from (Instruction("OpExtension", [extension]) for extension in self.extensions)
        for section in (self.imports, self.header, self.strings, self.decorations, self.globals, self.code):
            yield from section

    def binary(self) -> bytes:
        numbers: dict[Id, int] = {}
        words = []
        for op, operands, result, type in self.instructions():
            encoded = [word for each in (type, result, *operands) if each is not None for word in _words(each, numbers)]
            words += [(len(encoded) + 1) << 16 | OPCODES[op], *encoded]
        major, minor = self.version
        return struct.pack(f"<{5 + len(words)}I", MAGIC, major << 16 | minor << 8, 0, len(numbers) + 1, 0, *words)

    def text(self) -> str:
        names = _Names()
        lines = ["; SPIR-V", "; Version: {}.{}".format(*self.version)]
        for op, operands, result, type in self.instructions():
            target = f"{names.of(result)} = " if result else ""
            spelled = [_text(each, names) for each in (type, *operands) if each is not None]
            lines += [""] * (op in ("OpFunction", "OpLabel"))
            lines.append(" ".join([f"{target:>{_RESULT_COLUMN + 3}}{op}", *spelled]))
        return "\n".join(lines) + "\n"


def _words(operand: Operand, numbers: dict[Id, int]) -> tuple[int, ...]:
    if isinstance(operand, Id):
        return (numbers.setdefault(operand, len(numbers) + 1),)
    if isinstance(operand, int | str):
        return (ENUMERANTS[operand] if isinstance(operand, str) else operand,)
    if isinstance(operand, bytes):
        count = len(operand) // 4 + 1
        return struct.unpack(f"<{count}I", operand.ljust(4 * count, b"\0"))
    return _literal(operand)


def _literal(number: ConstInt | ConstFloat) -> tuple[int, ...]:
    bits = number.unsigned if isinstance(number, ConstInt) else number.pattern
    return (bits & 0xFFFF_FFFF, bits >> 32) if number.type.bits == 64 else (bits,)


class _Names:
    def __init__(self) -> None:
        self._names: dict[Id, str] = {}
        self._taken: set[str] = set()

    def of(self, id: Id) -> str:
        if id not in self._names:
            name = "".join(letter if letter.isascii() and letter.isalnum() else "_" for letter in id.hint)
            while not name or name in self._taken:
                name = f"{name}_{len(self._names)}" if name else str(len(self._names))
            self._taken.add(name)
            self._names[id] = f"%{name}"
        return self._names[id]


def _text(operand: Operand, names: _Names) -> str:
    if isinstance(operand, Id):
        return names.of(operand)
    if isinstance(operand, int | str):
        return str(operand).rpartition(".")[2]
    if isinstance(operand, bytes):
        return '"{}"'.format(operand.decode().replace("\\", "\\\\").replace('"', '\\"'))
    if isinstance(operand, ConstInt):
        return str(operand.unsigned)
    if not math.isfinite(operand.value):
        return " ".join(f"!{word:#x}" for word in _literal(operand))
    return repr(operand.value) if operand.type is DOUBLE else f"{operand.value:.9g}"
