"""The bit patterns at which arithmetic goes wrong, and comparison of results."""

from lanewise.ir.types import FloatType
from lanewise.numeric.bits import limits, to_unsigned
from lanewise.numeric.floats import format_of_width


def special_patterns(type):
    if isinstance(type.scalar, FloatType):
        format = format_of_width(type.bits)
        smallest_normal, largest = 1 << format.fraction_bits, format.infinity - 1
        numbers = [*map(format.from_float, (0.0, 1.0, 2.0, 2.5, 0.1)), 1, smallest_normal, largest, format.infinity]
        return [*numbers, *(bits | format.sign_bit for bits in numbers), format.nan | 1, format.infinity | 1]
    low, high = limits(type.bits, signed=True)
    numbers = (0, 1, 2, 3, 4, -1, -2, 7, type.bits - 1, type.bits, 0x55, 0xFF, 1000, -1000, low, low + 1, high)
    return list(dict.fromkeys(to_unsigned(number, type.bits) for number in numbers))


def refines(after, before, type):
    """Whether a result may stand for another: anything for poison, and any NaN for a NaN."""
    if isinstance(before, tuple):
        return all(refines(new, old, type.scalar) for new, old in zip(after, before, strict=True))
    if before is None or after == before:
        return True
    is_nan = format_of_width(type.bits).is_nan if isinstance(type, FloatType) else None
    return after is not None and is_nan is not None and is_nan(after) and is_nan(before)
