"""Fixed point by the book, on Fractions. It shares no code with the product."""

import math
from fractions import Fraction

import lanewise as lw

ROUNDINGS = (
    *("floor", "ceil", "toward_zero", "away_from_zero", "ties_even", "ties_odd", "ties_up", "ties_down"),
    *("ties_toward_zero", "ties_away", "magnitude", "jam", "jam_unbiased"),
)
OVERFLOWS = ("saturate", "saturate_symmetric", "wrap", "numeric_std", "error")
# Dense where the machine types change.
WIDTHS = (1, 2, 7, 8, 9, 12, 15, 16, 17, 24, *[31, 32, 33] * 2, 40, 53, *[63, 64, 65] * 2, 96, *[127, 128] * 2)


def exact(x):
    return Fraction(x.raw) / Fraction(2) ** x.format.frac_bits


def raw_range(fmt):
    if fmt.signed:
        return -(2 ** (fmt.width - 1)), 2 ** (fmt.width - 1) - 1
    return 0, 2**fmt.width - 1


def rounded(value, rounding, drops_bits):
    below, above = math.floor(value), math.ceil(value)
    if drops_bits and rounding == "magnitude":
        return below + (value < 0)
    if drops_bits and rounding == "jam":
        return below if below % 2 else below + 1
    if below == above:
        return below
    inward, outward = (above, below) if value < 0 else (below, above)
    even, odd = (above, below) if below % 2 else (below, above)
    if rounding.startswith("ties") and value - below != Fraction(1, 2):
        return round(value)
    choices = (below, above, inward, outward, even, odd, above, below, inward, outward, inward, odd, odd)
    return choices[ROUNDINGS.index(rounding)]


def quantize(value, fmt, frac_bits=None):
    """The raw bits, or None for an OverflowError. `frac_bits` is that of the value's format, if it has one."""
    drops_bits = frac_bits is not None and frac_bits > fmt.frac_bits
    raw = rounded(Fraction(value) * Fraction(2) ** fmt.frac_bits, fmt.rounding, drops_bits)
    low, high = raw_range(fmt)
    if fmt.overflow == "error":
        return raw if low <= raw <= high else None
    if fmt.overflow.startswith("saturate"):
        return min(max(raw, -high if fmt.overflow == "saturate_symmetric" and fmt.signed else low), high)
    if fmt.overflow == "numeric_std" and fmt.signed:
        return raw % (high + 1) + (low if raw < 0 else 0)
    return (raw - low) % 2**fmt.width + low


def converted(x, fmt):
    return quantize(exact(x), fmt, x.format.frac_bits)


def raw_or_none(function, *arguments):
    try:
        return function(*arguments).raw
    except OverflowError:
        return None


def random_format(rng, widths=WIDTHS, overflows=OVERFLOWS, roundings=ROUNDINGS):
    width = rng.choice(widths)
    frac_bits = rng.choice((0, width - 1, rng.randint(0, width), rng.randint(0, width), rng.randint(-9, width + 9)))
    return rng.choice((lw.Q, lw.Q, lw.UQ))(width - frac_bits, frac_bits, rng.choice(roundings), rng.choice(overflows))


def random_raws(rng, fmt, count):
    """Extremes, values of every magnitude, and values that end in zeros, which make ties."""
    low, high = raw_range(fmt)

    def one():
        zeros = rng.choice((0, rng.randrange(fmt.width)))
        return rng.randint(low, high) >> rng.choice((0, rng.randrange(fmt.width))) >> zeros << zeros

    return [low, high, 0, low, *(one() for _ in range(count - 4))]


def every_value(fmt):
    low, high = raw_range(fmt)
    return [fmt.from_raw(raw) for raw in range(low, high + 1)]
