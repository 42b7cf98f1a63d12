"""Fixed-point formats as plain data."""

from __future__ import annotations

from functools import cache

import numpy as np

from lanewise.numeric.bits import limits

MAX_DECLARED_BITS = 128
MAX_EXPRESSION_BITS = 512
# How far the binary point may lie from the bits. This passes the range of every float type.
MAX_SCALE = 1 << 14

Fields = tuple[bool, int, int, str, str, str, bool]


def machine_bits(width: int) -> int:
    """The narrowest machine integer of at least `width` bits: 8, 16, 32, or some 64-bit words."""
    if width > 32:
        return -(-width // 64) * 64
    return 32 if width > 16 else 16 if width > 8 else 8


class Format:
    """A number is `raw * 2**-frac_bits`, with `raw` from `low` to `high`. Formats are interned: see `format_for`.

    A complex format is an unsigned word that holds two numbers of the format `part`.
    """

    __slots__ = (
        *("signed", "int_bits", "frac_bits", "rounding", "overflow", "iso_name"),
        *("width", "low", "high", "storage_bits", "dtype", "part"),
    )

    def __init__(self, signed: bool, int_bits: int, frac_bits: int, rounding: str, overflow: str, iso_name: str):
        self.signed = signed
        self.int_bits = int_bits
        self.frac_bits = frac_bits
        self.rounding = rounding
        self.overflow = overflow
        self.iso_name = iso_name  # empty unless this is one of C's types
        self.width = int_bits + frac_bits
        self.low, self.high = limits(self.width, signed)
        self.storage_bits = machine_bits(self.width)
        # NumPy has no integers past 64 bits, so those are opaque items, little-endian and in two's complement.
        category = "V" if self.width > 64 else "i" if signed else "u"
        self.dtype: np.dtype[np.generic] = np.dtype(f"{category}{self.storage_bits // 8}")
        self.part: Format | None = None

    @property
    def fields(self) -> Fields:
        """The arguments for which `format_for` gives this format."""
        part = part_of(self)
        return part.signed, part.int_bits, part.frac_bits, part.rounding, part.overflow, part.iso_name, part is not self

    def __repr__(self) -> str:
        if self.part is not None:
            return f"Complex({self.part})"
        if self.iso_name:
            return f"iso.{self.iso_name}"
        rounding = "" if self.rounding == "ties_even" else f", rounding={self.rounding!r}"
        overflow = "" if self.overflow == "saturate" else f", overflow={self.overflow!r}"
        return f"{'Q' if self.signed else 'UQ'}({self.int_bits}, {self.frac_bits}{rounding}{overflow})"


_formats: dict[Fields, Format] = {}


def format_for(
    signed: bool,
    int_bits: int,
    frac_bits: int,
    rounding: str = "ties_even",
    overflow: str = "saturate",
    iso_name: str = "",
    is_complex: bool = False,
) -> Format:
    """For a complex format, the other arguments describe its parts."""
    fields = (signed, int_bits, frac_bits, rounding, overflow, iso_name, is_complex)
    if fields not in _formats:
        made = Format(*fields[:-1])
        if is_complex:
            made = Format(False, 2 * made.storage_bits, 0, rounding, "wrap", "")
            made.part = format_for(*fields[:-1])
        _formats.setdefault(fields, made)
    return _formats[fields]


@cache
def complex_format(part: Format) -> Format:
    return format_for(*part.fields[:-1], is_complex=True)


def part_of(spec: Format) -> Format:
    """The format of each part of a complex number; a real format is its own."""
    return spec.part or spec


@cache
def integer_format(width: int, signed: bool) -> Format:
    return format_for(signed, width, 0)
