"""Two's complement on Python's ints."""


def mask(width: int) -> int:
    return (1 << width) - 1


def to_unsigned(value: int, width: int) -> int:
    return value & ((1 << width) - 1)


def to_signed(value: int, width: int) -> int:
    half = 1 << (width - 1)
    return ((value + half) & (2 * half - 1)) - half


def limits(width: int, signed: bool) -> tuple[int, int]:
    """The least and the greatest value of an integer type."""
    if signed:
        return -(1 << (width - 1)), (1 << (width - 1)) - 1
    return 0, (1 << width) - 1


def signed_width(low: int, high: int) -> int:
    """The fewest bits that hold every value from `low` to `high` in two's complement."""
    return max(high, -low - 1, 0).bit_length() + 1


def is_power_of_two(value: int) -> bool:
    return value > 0 and value & (value - 1) == 0
