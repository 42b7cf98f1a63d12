"""IR types. They are interned, so compare them with `is`."""

from __future__ import annotations

from functools import cache


class Type:
    """A type, known by its LLVM spelling."""

    __slots__ = ("bits", "lanes", "scalar", "text")

    def __init__(self, text: str, bits: int = 0) -> None:
        self.text = text
        self.bits = bits  # of one lane; 0 where it has no meaning
        self.lanes = 0  # 0 unless this is a vector
        self.scalar: Type = self

    def __repr__(self) -> str:
        return self.text

    def with_scalar(self, scalar: Type) -> Type:
        """The type that has this one's shape and `scalar` in each lane."""
        return vector(scalar, self.lanes) if self.lanes else scalar


class IntType(Type):
    __slots__ = ()


class FloatType(Type):
    __slots__ = ()


class PointerType(Type):
    __slots__ = ("address_space",)

    def __init__(self, address_space: int) -> None:
        super().__init__(f"ptr addrspace({address_space})" if address_space else "ptr", 64)
        self.address_space = address_space


class VectorType(Type):
    __slots__ = ()

    def __init__(self, scalar: Type, lanes: int) -> None:
        super().__init__(f"<{lanes} x {scalar.text}>", scalar.bits)
        self.lanes = lanes
        self.scalar = scalar


class ArrayType(Type):
    __slots__ = ("element", "length")

    def __init__(self, element: Type, length: int) -> None:
        super().__init__(f"[{length} x {element.text}]")
        self.element = element
        self.length = length


class StructType(Type):
    __slots__ = ("fields", "packed")

    def __init__(self, fields: tuple[Type, ...], packed: bool) -> None:
        text = "{ " + ", ".join(field.text for field in fields) + " }" if fields else "{}"
        super().__init__(f"<{text}>" if packed else text)
        self.fields = fields
        self.packed = packed


@cache
def integer(bits: int, /) -> IntType:
    return IntType(f"i{bits}", bits)


@cache
def pointer(address_space: int, /) -> PointerType:
    return PointerType(address_space)


@cache
def vector(scalar: Type, lanes: int, /) -> VectorType:
    return VectorType(scalar, lanes)


@cache
def array(element: Type, length: int, /) -> ArrayType:
    return ArrayType(element, length)


@cache
def struct(fields: tuple[Type, ...], packed: bool, /) -> StructType:
    return StructType(fields, packed)


VOID = Type("void")
METADATA = Type("metadata")
I1, I8, I16, I32, I64, I128 = (integer(bits) for bits in (1, 8, 16, 32, 64, 128))
HALF = FloatType("half", 16)
FLOAT = FloatType("float", 32)
DOUBLE = FloatType("double", 64)
PTR = pointer(0)
