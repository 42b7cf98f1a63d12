"""Fixed-point formats as plain data."""

from __future__ import annotations

from functools import cache

import numpy as np

from lanewise.numeric.bits import limits

MAX_DECLARED_BITS = 128
MAX_EXPRESSION_BITS = 512
# How far the binary point may lie from the bits. This passes the range of every float type.
MAX_SCALE = 1 << 14


def machine_bits(width: int) -> int:
    """The narrowest machine integer of at least `width` bits: 8, 16, 32, or some 64-bit words."""
    if width > 32:
        return -(-width // 64) * 64
    return 32 if width > 16 else 16 if width > 8 else 8


class Format:
    """A number is `raw * 2**-frac_bits`, with `raw` from `low` to `high`. Formats are interned: see `format_for`."""

    __slots__ = (
        *("signed", "int_bits", "frac_bits", "rounding", "overflow", "iso_name"),
        *("width", "low", "high", "storage_bits", "dtype"),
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

    @property
    def fields(self) -> tuple[bool, int, int, str, str, str]:
        """The arguments for which `format_for` gives this format."""
        return self.signed, self.int_bits, self.frac_bits, self.rounding, self.overflow, self.iso_name

    def __repr__(self) -> str:
        if self.iso_name:
            return f"iso.{self.iso_name}"
        rounding = "" if self.rounding == "ties_even" else f", rounding={self.rounding!r}"
        overflow = "" if self.overflow == "saturate" else f", overflow={self.overflow!r}"
        return f"{'Q' if self.signed else 'UQ'}({self.int_bits}, {self.frac_bits}{rounding}{overflow})"


_formats: dict[tuple[bool, int, int, str, str, str], Format] = {}


def format_for(
    signed: bool,
    int_bits: int,
    frac_bits: int,
    rounding: str = "ties_even",
    overflow: str = "saturate",
    iso_name: str = "",
) -> Format:
    fields = (signed, int_bits, frac_bits, rounding, overflow, iso_name)
    return _formats.get(fields) or _formats.setdefault(fields, Format(*fields))


@cache
def integer_format(width: int, signed: bool) -> Format:
    return format_for(signed, width, 0)
