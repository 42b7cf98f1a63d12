"""The fixed-point types of ISO/IEC TR 18037, with clang's widths, and C's rule for the type of a result."""

from __future__ import annotations

from functools import cache

from lanewise.numeric.fixed_format import Format, format_for

# The signed types by rising rank, with their integer bits (the sign included) and fraction bits.
BASE_TYPES = {
    "ShortFract": (1, 7),
    "Fract": (1, 15),
    "LongFract": (1, 31),
    "ShortAccum": (9, 7),
    "Accum": (17, 15),
    "LongAccum": (33, 31),
}
_PADDED = "padded."


def iso_format(base: str, signed: bool, saturating: bool, padded: bool) -> Format:
    """An unsigned type spends the sign's bit on one more fraction bit or, if `padded`, leaves it zero."""
    int_bits, frac_bits = BASE_TYPES[base]
    name = ("Sat" if saturating else "") + ("" if signed else "U") + base
    if not signed:
        int_bits -= 1
        frac_bits += not padded
        name = _PADDED + name if padded else name
    return format_for(signed, int_bits, frac_bits, "floor", "saturate" if saturating else "wrap", name)


def _base(spec: Format) -> str:
    return spec.iso_name.removeprefix(_PADDED).removeprefix("Sat").removeprefix("U")


@cache
def iso_result(a: Format, b: Format) -> Format:
    """The type of `a + b`, `a - b`, `a * b` and `a / b`: the higher rank, signed or saturating if either side is.

    C computes in a common format, which has the larger scale and the larger integer part, and then converts to this
    type. The common format holds this type's range and both steps floor, so one conversion of the exact result
    gives the same bits.
    """
    signed = a.signed or b.signed
    padded = a.iso_name.startswith(_PADDED)
    if not signed and padded != b.iso_name.startswith(_PADDED):
        raise TypeError(f"{a} and {b} belong to C targets with different padding; convert one to the other's type")
    base = max(_base(a), _base(b), key=list(BASE_TYPES).index)
    return iso_format(base, signed, "saturate" in (a.overflow, b.overflow), padded)
