"""Why a probability's denominator is 2**31 rather than 2**32 - 1: the precision of each, and the speed of scaling.

Run it as `python benchmarks/probability.py`.
"""

import math

import numpy as np
from rich.console import Console
from rich.table import Table
from timing import seconds_per_call

import lanewise as lw

POWER_OF_TWO = 2**31
ALL_ONES = 2**32 - 1
RATIOS = [(part, whole) for whole in range(2, 101) for part in range(1, whole) if math.gcd(part, whole) == 1]
FIRST_COUNT, LAST_COUNT = 100, 1_000_000


def numerator_over(denominator, part, whole):
    return (part * denominator + whole // 2) // whole


def precision(denominator):
    """The share of scaled counts that differ from the exact ratio's, and the greatest difference."""

    @lw.jit
    def compare(numerator, part, whole):
        inexact, least, greatest = 0, 0, 0
        for count in range(FIRST_COUNT, LAST_COUNT + 1):
            scaled = np.int64(np.uint64(count) * numerator // denominator)
            left_over = count * part - scaled * whole  # from 0 to `whole - 1` if the quotient is right
            if left_over < 0 or left_over >= whole:
                inexact += 1
            least, greatest = min(least, left_over), max(greatest, left_over)
        return inexact, max(-(least // whole), greatest // whole)

    results = [
        compare(np.uint32(numerator_over(denominator, part, whole)), np.int64(part), np.int64(whole))
        for part, whole in RATIOS
    ]
    inexact, differences = zip(*results, strict=True)
    return sum(inexact) / (len(RATIOS) * (LAST_COUNT - FIRST_COUNT + 1)), max(differences)


# A 64-bit count times a numerator has 96 bits, so each half of the count is multiplied on its own.


def shifted(count, numerator):
    return ((count >> 32) * numerator << 1) + ((count & ALL_ONES) * numerator >> 31)


def divided(count, numerator, denominator):
    low = (count & ALL_ONES) * numerator
    high = (count >> 32) * numerator + (low >> 32)
    return (high // denominator << 32) + ((high % denominator << 32) | (low & ALL_ONES)) // denominator


def by_shift(counts, numerator, denominator, out):
    for i in range(len(counts)):
        out[i] = shifted(counts[i], numerator)


def by_constant(counts, numerator, denominator, out):
    for i in range(len(counts)):
        out[i] = divided(counts[i], numerator, ALL_ONES)


def by_variable(counts, numerator, denominator, out):
    for i in range(len(counts)):
        out[i] = divided(counts[i], numerator, denominator)


def nanoseconds_per_scale(function, denominator, simd):
    counts = np.random.default_rng(0).integers(0, 2**64, 4096, np.uint64)
    out = np.empty_like(counts)
    numerator = numerator_over(denominator, 1, 3)
    kernel = lw.jit(simd=simd)(function)
    arguments = counts, np.uint32(numerator), np.uint32(denominator), out
    kernel(*arguments)
    assert out.tolist() == [count * numerator // denominator for count in counts.tolist()]
    return seconds_per_call(lambda: kernel(*arguments))[0] / len(counts) * 1e9


def main():
    console = Console()
    title = f"{len(RATIOS):,} ratios, counts from {FIRST_COUNT} to {LAST_COUNT:,}"
    table = Table("Denominator", "Inexact", "Greatest difference", title=title)
    for label, denominator in (("2**31", POWER_OF_TWO), ("2**32 - 1", ALL_ONES)):
        share, difference = precision(denominator)
        table.add_row(label, f"{share:.4%}", str(difference))
    console.print(table)

    table = Table("Method", "simd=False", "Default", title="Nanoseconds to scale a 64-bit count")
    for label, function, denominator in (
        ("Shift, for 2**31", by_shift, POWER_OF_TWO),
        ("Constant divisor, 2**32 - 1", by_constant, ALL_ONES),
        ("Variable divisor", by_variable, ALL_ONES),
    ):
        table.add_row(label, *(f"{nanoseconds_per_scale(function, denominator, simd):.2f}" for simd in (False, True)))
    console.print(table)


if __name__ == "__main__":
    main()
