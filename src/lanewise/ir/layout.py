"""Sizes, alignments and field offsets, in bytes, as a module's data layout gives them."""

from __future__ import annotations

import re
from functools import cache

from lanewise.ir.instructions import Function
from lanewise.ir.types import ArrayType, FloatType, IntType, PointerType, StructType, Type

_ITEM = (
    r"[eE]|m:[a-z]|(?:[SPAG]|F[in])\d+|(?:ni:|n)\d+(?::\d+)*"
    r"|p[eu]*\d{0,8}(?::\d{1,6}){2,4}|(?:[ifv]\d{1,8}|[as]0?)(?::\d{1,6}){1,2}"
)


def _is_alignment(bits: int) -> bool:
    return bits >= 8 and bits.bit_count() == 1


def _round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def _power_of_two_at_least(value: int) -> int:
    return 1 << max(value - 1, 0).bit_length()


class DataLayout:
    """Reads a `target datalayout` string, and raises ValueError if it is malformed."""

    __slots__ = ("_alignments", "_offsets", "_pointers", "_strictest", "is_big_endian")

    def __init__(self, text: str) -> None:
        self.is_big_endian = False
        # The defaults are LLVM's. These hold bits, as the text does.
        self._alignments = {"i": {1: 8, 8: 8, 16: 16, 32: 32, 64: 32}, "f": {}, "v": {}, "a": {0: 8}}
        self._pointers = {0: (64, 64, 64)}  # size, alignment and index width, by address space
        self._offsets: dict[StructType, list[int]] = {}
        self._strictest: dict[StructType, int] = {}
        for item in text.split("-") if text else ():
            if not re.fullmatch(_ITEM, item) or not self._read(item):
                raise ValueError(f"the data layout has a malformed item {item!r}")

    def _read(self, item: str) -> bool:
        """Says whether the numbers make sense."""
        kind, (key, *fields) = item[0], item[1:].split(":")
        if kind in "eE":
            self.is_big_endian = kind == "E"
        elif kind == "p":
            size, alignment, *rest = map(int, fields)
            index = rest[1] if len(rest) > 1 else size
            self._pointers[int(key.lstrip("eu") or 0)] = (size, alignment, index)
            return 0 < index <= size and _is_alignment(alignment)
        elif kind in self._alignments:
            alignment = self._alignments[kind][int(key or 0)] = int(fields[0]) or 8
            return _is_alignment(alignment)
        return True

    def _pointer(self, type: Type) -> tuple[int, int, int]:
        space = type.scalar.address_space if isinstance(type.scalar, PointerType) else 0
        return self._pointers.get(space) or self._pointers[0]

    def index_bits(self, pointer: Type) -> int:
        """The width in which offsets from such a pointer are computed."""
        return self._pointer(pointer)[2]

    def scalar_bits(self, type: Type) -> int:
        """The width of one lane. Unlike `Type.bits`, it is right for pointers on every target."""
        return self._pointer(type)[0] if isinstance(type.scalar, PointerType) else type.bits

    def store_size(self, type: Type) -> int:
        """How many bytes a load or store touches."""
        if isinstance(type, ArrayType):
            return type.length * self.size(type.element)
        if isinstance(type, StructType):
            return self._field_offsets(type)[-1]
        return (self.scalar_bits(type) * (type.lanes or 1) + 7) // 8

    def size(self, type: Type) -> int:
        """The distance between neighbours in an array."""
        return _round_up(self.store_size(type), self.alignment(type))

    def alignment(self, type: Type) -> int:
        if isinstance(type, ArrayType):
            return self.alignment(type.element)
        if isinstance(type, StructType):
            return 1 if type.packed else max(self._alignments["a"][0] // 8, self._strictest_field(type))
        if isinstance(type, PointerType):
            return self._pointer(type)[1] // 8
        if isinstance(type, IntType):
            known = self._alignments["i"]
            return known[min((bits for bits in known if bits >= type.bits), default=max(known))] // 8
        known = self._alignments["f" if isinstance(type, FloatType) else "v"]
        bits = self.scalar_bits(type) * (type.lanes or 1)
        return known[bits] // 8 if bits in known else _power_of_two_at_least(self.store_size(type))

    def field_offset(self, type: StructType, field: int) -> int:
        return self._field_offsets(type)[field]

    def _strictest_field(self, type: StructType) -> int:
        if type not in self._strictest:  # or types that each hold two of the last would take exponential time
            self._strictest[type] = 1 if type.packed else max(map(self.alignment, type.fields), default=1)
        return self._strictest[type]

    def _field_offsets(self, type: StructType) -> list[int]:
        """Where each field starts, and last where the struct ends."""
        if type not in self._offsets:
            offsets = []
            end = 0
            for field in type.fields:
                offsets.append(end if type.packed else _round_up(end, self.alignment(field)))
                end = offsets[-1] + self.size(field)
            self._offsets[type] = [*offsets, _round_up(end, self._strictest_field(type))]
        return self._offsets[type]


@cache
def data_layout(text: str) -> DataLayout:
    return DataLayout(text)


def layout_of(function: Function) -> DataLayout:
    return data_layout(function.module.data_layout if function.module else "")
