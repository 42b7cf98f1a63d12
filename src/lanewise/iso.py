"""The 24 fixed-point types of ISO/IEC TR 18037 (Embedded C), as clang lays them out.

They are formats whose arithmetic follows C: each operation gives a value of one of these types. The same 24 names
under `iso.padded` are for targets whose unsigned types have a padding bit.
"""

from lanewise.fixedpoint.formats import FixedFormat, format_object
from lanewise.numeric.fixed_iso import BASE_TYPES, iso_format


class Types:
    """The types of one C target, as attributes."""

    def __init__(self, padded: bool) -> None:
        for base in BASE_TYPES:
            for signed in (True, False):
                for saturating in (False, True):
                    spec = iso_format(base, signed, saturating, padded)
                    setattr(self, spec.iso_name.rpartition(".")[2], format_object(spec))

    def __getattr__(self, name: str) -> FixedFormat:
        raise AttributeError(f"TR 18037 has no type {name!r}; its names are [Sat][U][Short|Long] and Fract or Accum")


_unpadded = Types(padded=False)
padded = Types(padded=True)

globals().update(vars(_unpadded))
__all__ = ["padded", *vars(_unpadded)]


def __getattr__(name: str) -> FixedFormat:
    format: FixedFormat = getattr(_unpadded, name)
    return format
