"""The interpreter's memory: separate objects, little-endian, in which every stray access is caught."""

from __future__ import annotations

from lanewise.ir.layout import DataLayout
from lanewise.ir.types import PTR, ArrayType, StructType, Type
from lanewise.numeric.bits import mask
from lanewise.semantics.evaluation import Datum, UndefinedBehaviour, elements, pack, unpack


class _Object:
    __slots__ = ("content", "poisoned")

    def __init__(self, content: memoryview) -> None:
        self.content = content
        self.poisoned: set[int] = set()  # offsets


class Memory:
    def __init__(self, layout: DataLayout) -> None:
        if layout.is_big_endian:
            raise ValueError("the interpreter can't run a module with a big-endian data layout")
        self.layout = layout
        # Objects lie so far apart that an index out of range doesn't reach the next one.
        self._spacing = 1 << (layout.scalar_bits(PTR) * 5 // 8)
        self._objects: list[_Object | None] = [None]

    @property
    def holds_poison(self) -> bool:
        return any(found and found.poisoned for found in self._objects)

    def allocate(self, size: int) -> int:
        """The address of `size` new bytes. They are zero, which is one of the things that `undef` may be."""
        return self.attach(memoryview(bytearray(size)))

    def attach(self, content: memoryview) -> int:
        """Gives an address to the caller's own bytes."""
        self._objects.append(_Object(content))
        return (len(self._objects) - 1) * self._spacing

    def free(self, address: int) -> None:
        self._objects[address // self._spacing] = None

    def load(self, type: Type, address: int | None, alignment: int = 1) -> Datum:
        if isinstance(type, ArrayType | StructType):
            return tuple(self.load(part, at) for part, at in self._parts(type, address))
        if type.lanes and type.bits % 8 == 0:
            return tuple(self.load(part, at) for part, at in self._parts(type, _aligned(address, alignment)))
        found, span = self._find(_aligned(address, alignment), self.layout.store_size(type))
        if not found.poisoned.isdisjoint(span):
            return unpack(None, type)
        return unpack(int.from_bytes(found.content[span.start : span.stop], "little"), type)

    def store(self, type: Type, datum: Datum, address: int | None, alignment: int = 1) -> None:
        address = _aligned(address, alignment)
        if isinstance(type, ArrayType | StructType) or (type.lanes and type.bits % 8 == 0):
            for (part, at), element in zip(self._parts(type, address), elements(datum), strict=True):
                self.store(part, element, at)
            return
        found, span = self._find(address, self.layout.store_size(type))
        if found.content.readonly:
            raise UndefinedBehaviour("a store to read-only memory")
        bits = pack(datum, type.bits)
        if bits is None:
            found.poisoned.update(span)
        else:
            found.poisoned.difference_update(span)
            found.content[span.start : span.stop] = (bits & mask(8 * len(span))).to_bytes(len(span), "little")

    def _parts(self, type: Type, address: int | None) -> list[tuple[Type, int]]:
        start = _aligned(address, 1)
        if isinstance(type, StructType):
            return [(field, start + self.layout.field_offset(type, i)) for i, field in enumerate(type.fields)]
        if isinstance(type, ArrayType):
            return [(type.element, start + i * self.layout.size(type.element)) for i in range(type.length)]
        return [(type.scalar, start + i * self.layout.store_size(type.scalar)) for i in range(type.lanes)]

    def _find(self, address: int, size: int) -> tuple[_Object, range]:
        number, offset = divmod(address, self._spacing)
        found = self._objects[number] if number < len(self._objects) else None
        if found is None or offset + size > len(found.content):
            raise UndefinedBehaviour(f"an access of {size} bytes at {address:#x} is outside every object")
        return found, range(offset, offset + size)


def _aligned(address: int | None, alignment: int) -> int:
    if address is None:
        raise UndefinedBehaviour("an access through a poison address")
    if alignment and address % alignment:
        raise UndefinedBehaviour(f"the address {address:#x} is not aligned to {alignment} bytes")
    return address
