"""How LLVM text spells names, strings, flags and constants."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cache

from lanewise.ir import flags
from lanewise.ir.types import I1, I8, ArrayType, StructType
from lanewise.ir.values import (
    ConstAggregate,
    Constant,
    ConstFloat,
    ConstInt,
    Global,
    MetadataOperand,
    Poison,
    Undef,
    lane_of,
)
from lanewise.numeric import floats


def quote_bytes(data: bytes) -> str:
    return (
        '"' + "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}" for byte in data) + '"'
    )


def quote(text: str) -> str:
    # Bytes that weren't UTF-8 when the text was read are held as the surrogates from DC80 to DCFF.
    return quote_bytes(
        b"".join(char.encode(errors="surrogateescape" if char >= "\udc80" else "surrogatepass") for char in text)
    )


def identifier(name: str) -> str:
    """A name as it follows `%` or `@`: in quotes, unless it is plain."""
    plain = name.replace(".", "_").replace("-", "_").replace("$", "_")
    return name if plain.isascii() and plain.isidentifier() else quote(name)


def global_name(name: str) -> str:
    """An unnamed global keeps its number, since text that is passed through may refer to it."""
    return "@" + (name if name.isascii() and name.isdigit() else identifier(name))


def attribute_group(attributes: Iterable[str]) -> str:
    """Two attributes are spelled with `=` in a group, and there only."""
    words = (
        word.replace(" ", "=").replace("(", "=").rstrip(")") if word.startswith(("align ", "alignstack(")) else word
        for word in attributes
    )
    return f"{{ {' '.join(words)} }}"


@cache
def flag_words(bits: int) -> str:
    """The words for these flags, each with a space ahead of it."""
    if bits & flags.INBOUNDS:
        bits &= ~flags.NUSW  # implied
    text = ""
    for word, mask in flags.WORDS.items():
        if bits & mask == mask:
            text += " " + word
            bits &= ~mask
    return text


def constant_text(constant: Constant) -> str:
    """The constant, without its type."""
    type = constant.type
    if isinstance(constant, ConstInt | ConstFloat) and type.lanes:
        is_zero = not (constant.unsigned if isinstance(constant, ConstInt) else constant.pattern)
        return "zeroinitializer" if is_zero else f"splat ({type.scalar.text} {constant_text(lane_of(constant, 0))})"
    if isinstance(constant, ConstInt):
        return _integer_text(constant)
    if isinstance(constant, ConstFloat):
        return _float_text(constant)
    if isinstance(constant, Global):
        return global_name(constant.name)
    if isinstance(constant, ConstAggregate):
        return _aggregate_text(constant)
    if isinstance(constant, MetadataOperand):
        return constant.text
    if isinstance(constant, Poison):
        return "poison"
    if isinstance(constant, Undef):
        return "undef"
    return "null" if type.text.startswith("ptr") else "zeroinitializer"


def _integer_text(constant: ConstInt) -> str:
    if constant.type is I1:
        return "true" if constant.unsigned else "false"
    # Python refuses to write thousands of decimal digits.
    return str(constant.signed) if constant.signed.bit_length() <= 2048 else f"u0x{constant.unsigned:X}"


def _float_text(constant: ConstFloat) -> str:
    bits, pattern, value = constant.type.bits, constant.pattern, constant.value
    if bits == 16:
        return f"0xH{pattern:04X}"
    if math.isfinite(value) and float(decimal := f"{value:e}") == value:
        return decimal
    return f"0x{floats.DOUBLE.convert(pattern, floats.format_of_width(bits)):016X}"


def _aggregate_text(constant: ConstAggregate) -> str:
    type = constant.type
    if isinstance(type, ArrayType) and type.element is I8:
        data = bytes(element.unsigned for element in constant.elements if isinstance(element, ConstInt))
        if len(data) == type.length:
            return "c" + quote_bytes(data)
    elements = ", ".join(f"{element.type.text} {constant_text(element)}" for element in constant.elements)
    if isinstance(type, StructType):
        return f"<{{ {elements} }}>" if type.packed else f"{{ {elements} }}"
    return f"<{elements}>" if type.lanes else f"[{elements}]"
