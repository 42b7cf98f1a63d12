"""Times readable fixed-point kernels against Numba with hand-written shifts, and array operations against APyTypes.

Each pair must give the same bits. Each figure is the rival's time over lanewise's.
"""

import argparse
import functools

import apytypes
import numba
import numpy as np
from cases import integers
from rich.console import Console
from rich.table import Table
from timing import seconds_per_call

import lanewise as lw

Q15 = lw.Q(1, 15)
Q15Up = lw.Q(1, 15, "ties_up")
Q15Floor = lw.Q(1, 15, "floor")
Q31Up = lw.Q(1, 31, "ties_up")
Q14 = lw.Q(2, 14)
Acc32 = lw.Q(2, 30, overflow="wrap")
Acc40 = lw.Q(10, 30)
Integrator = lw.Q(13, 15, overflow="wrap")
Vector = lw.Q(2, 14, overflow="wrap")

CASES = []


def case(name, ours, arguments):
    """Registers the hand-written twin of `ours`. It takes the raw bits of the same arguments, the output first."""

    def register(theirs):
        CASES.append((name, ours, theirs, arguments))
        return theirs

    return register


def noise(random, fmt, *shape):
    return fmt.from_raw(integers(random, *shape, dtype=fmt.zeros(0).raw.dtype))


def streams(fmt, count):
    return lambda random, size: [noise(random, fmt, size) for _ in range(count)]


@numba.njit(inline="always")
def saturate(value, bits=16):
    return min(max(value, -(1 << (bits - 1))), (1 << (bits - 1)) - 1)


@numba.njit(inline="always")
def to_even(value, shift):
    return (value + (1 << (shift - 1)) - 1 + ((value >> shift) & 1)) >> shift


def mixer(out, a, b):
    for i in range(len(out)):
        out[i] = a[i] * b[i]


@case("Q15 mixer, ties up", mixer, streams(Q15Up, 3))
def mixer_up(out, a, b):
    for i in range(len(out)):
        out[i] = saturate((a[i] * b[i] + 0x4000) >> 15)


@case("Q15 mixer, ties to even", mixer, streams(Q15, 3))
def mixer_even(out, a, b):
    for i in range(len(out)):
        out[i] = saturate(to_even(a[i] * b[i], 15))


@case("Q15 mixer, floor", mixer, streams(Q15Floor, 3))
def mixer_floor(out, a, b):
    for i in range(len(out)):
        out[i] = saturate((a[i] * b[i]) >> 15)


@case("Q31 mixer, ties up", mixer, streams(Q31Up, 3))
def mixer_q31(out, a, b):
    for i in range(len(out)):
        out[i] = saturate((a[i] * b[i] + (1 << 30)) >> 31, 32)


def wrapping_sum(out, a, b):
    for i in range(len(out)):
        out[i] = a[i] + b[i]


@case("wrapping Q15 sum (a mixer's memory traffic alone)", wrapping_sum, streams(lw.Q(1, 15, overflow="wrap"), 3))
def wrapping_sum_by_hand(out, a, b):
    for i in range(len(out)):
        out[i] = a[i] + b[i]


def two_channel_mixer(out, a, b, c, d):
    for i in range(len(out)):
        out[i] = a[i] * b[i] + c[i] * d[i]


@case("Q15 sum of two products", two_channel_mixer, streams(Q15Up, 5))
def two_products(out, a, b, c, d):
    for i in range(len(out)):
        out[i] = saturate((a[i] * b[i] + c[i] * d[i] + 0x4000) >> 15)


def interleaved(random, size):
    return [lw.Complex(Q15Up).from_raw(integers(random, size // 2, 2)) for _ in range(3)]


@case("complex Q15 mixer", mixer, interleaved)
def complex_mixer(out, a, b):
    for i in range(len(out)):
        out[i, 0] = saturate((a[i, 0] * b[i, 0] - a[i, 1] * b[i, 1] + 0x4000) >> 15)
        out[i, 1] = saturate((a[i, 0] * b[i, 1] + a[i, 1] * b[i, 0] + 0x4000) >> 15)


def absolute_differences(out, a, b):
    total = 0
    for i in range(len(a)):
        total += abs(int(a[i]) - int(b[i]))
    out[0] = total


def pixels(random, size):
    return [np.zeros(1, np.int64), integers(random, size, dtype=np.uint8), integers(random, size, dtype=np.uint8)]


@case("sum of absolute differences", absolute_differences, pixels)
def absolute_differences_by_hand(out, a, b):
    total = 0
    for i in range(len(a)):
        total += abs(np.int64(a[i]) - np.int64(b[i]))
    out[0] = total


def fir_in(accumulator):
    def fir(out, x, taps):
        for i in range(len(out)):
            acc = accumulator(0)
            for k in range(len(taps)):
                acc += x[i + k] * taps[k]
            out[i] = acc

    return fir


def low_pass(random, size):
    taps = Q15.array(0.25 * np.sinc(0.25 * (np.arange(32) - 15.5)) * np.hamming(32))
    return [Q15Up.zeros(size // 4), noise(random, Q15, size // 4 + 31), taps]


@case("Q15 FIR, wrapping 32-bit sum", fir_in(Acc32), low_pass)
def fir_32(out, x, taps):
    for i in range(len(out)):
        acc = np.int32(0)
        for k in range(len(taps)):
            acc = np.int32(acc + x[i + k] * taps[k])
        out[i] = saturate((acc + 0x4000) >> 15)


@case("Q15 FIR, saturating 40-bit sum", fir_in(Acc40), low_pass)
def fir_40(out, x, taps):
    for i in range(len(out)):
        acc = 0  # the author knows that 32 taps can't saturate it
        for k in range(len(taps)):
            acc += x[i + k] * taps[k]
        out[i] = saturate((acc + 0x4000) >> 15)


def biquad(out, x, c):
    b0, b1, b2, a1, a2 = c[0], c[1], c[2], c[3], c[4]
    x1 = x2 = y1 = y2 = out.format(0)
    for i in range(len(x)):
        x0 = x[i]
        y0 = out.format(b0 * x0 + b1 * x1 + b2 * x2 + a1 * y1 + a2 * y2)
        out[i] = y0
        x1, x2, y1, y2 = x0, x1, y0, y1


def section(fmt):
    coefficients = Q14.array([0.0675, 0.1349, 0.0675, 1.1430, -0.4128])
    return lambda random, size: [fmt.zeros(size), noise(random, fmt, size), coefficients]


def biquad_by_hand(is_floor):
    def biquad(out, x, c):
        b0, b1, b2, a1, a2 = c[0], c[1], c[2], c[3], c[4]
        x1 = x2 = y1 = y2 = 0
        for i in range(len(x)):
            x0 = x[i]
            acc = b0 * x0 + b1 * x1 + b2 * x2 + a1 * y1 + a2 * y2
            y0 = saturate(acc >> 14 if is_floor else to_even(acc, 14))
            out[i] = y0
            x1, x2, y1, y2 = x0, x1, y0, y1

    return biquad


case("feedback: biquad, floor", biquad, section(Q15Floor))(biquad_by_hand(True))
case("feedback: biquad, ties to even", biquad, section(Q15))(biquad_by_hand(False))


def smoother(out, x):
    y = Q15Floor(0)
    for i in range(len(x)):
        y += (x[i] - y) / 16
        out[i] = y


@case("feedback: one-pole smoother", smoother, streams(Q15Floor, 2))
def smoother_by_hand(out, x):
    y = 0
    for i in range(len(x)):
        y = saturate(y + ((x[i] - y) >> 4))
        out[i] = y


def saturating_sum(out, x):
    y = Q15(0)
    for i in range(len(x)):
        y += x[i]
        out[i] = y


@case("feedback: saturating sum", saturating_sum, streams(Q15, 2))
def saturating_sum_by_hand(out, x):
    y = 0
    for i in range(len(x)):
        y = saturate(y + x[i])
        out[i] = y


def integrators(out, x):
    first = second = third = Integrator(0)
    for i in range(len(x)):
        first += x[i]
        second += first
        third += second
        out[i] = third


@case("feedback: CIC integrators", integrators, lambda random, size: [Integrator.zeros(size), noise(random, Q15, size)])
def integrators_by_hand(out, x):
    first = second = third = 0
    for i in range(len(x)):
        first += x[i]
        second += first
        third += second
        out[i] = (third << 36) >> 36


def gain_loop(out, x):
    gain = Q14(1)
    for i in range(len(x)):
        y = Q15Floor(x[i] * gain)
        gain += (0.25 - abs(y)) / 64
        out[i] = y


@case("feedback: gain loop", gain_loop, streams(Q15Floor, 2))
def gain_loop_by_hand(out, x):
    gain = 1 << 14
    for i in range(len(x)):
        y = saturate((x[i] * gain) >> 14)
        gain = saturate(to_even((gain << 7) + 8192 - abs(y), 7))
        out[i] = y


def cordic(out, i, q):
    for n in range(len(out)):
        x, y = Vector(abs(i[n]) / 2), Vector(q[n] / 2)
        for k in range(14):
            dx, dy = y >> k, x >> k
            if y < 0:
                x -= dx
                y += dy
            else:
                x += dx
                y -= dy
        out[n] = x


@case("CORDIC magnitude", cordic, lambda random, size: [Vector.zeros(size), *streams(Q15, 2)(random, size)])
def cordic_by_hand(out, i, q):
    for n in range(len(out)):
        x, y = to_even(abs(np.int64(i[n])), 2), to_even(q[n], 2)
        for k in range(14):
            dx, dy = y >> k, x >> k
            if y < 0:
                x, y = x - dx, y + dy
            else:
                x, y = x + dx, y - dy
        out[n] = x


def against_numba(ours, theirs, arguments):
    raws = [getattr(argument, "raw", argument) for argument in arguments]
    calls = functools.partial(lw.jit(ours), *arguments), functools.partial(numba.njit(theirs), *raws)
    calls[0]()
    expected = raws[0].copy()
    raws[0][:] = 0
    calls[1]()
    np.testing.assert_array_equal(raws[0], expected)
    return seconds_per_call(*calls)


def against_apytypes(size):
    a, b = streams(Q15, 2)(np.random.default_rng(1), size)
    c, d = a.to_apytypes(), b.to_apytypes()
    modes = apytypes.QuantizationMode.RND_CONV, apytypes.OverflowMode.SAT
    calls = lambda: (a * b).astype(Q15), lambda: (c * d).cast(1, 15, *modes)
    assert calls[0]().to_apytypes().is_identical(calls[1]())
    return seconds_per_call(*calls)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the rows whose name holds one of these")
    parser.add_argument("--size", type=int, default=16384, help="elements in each input (default: %(default)s)")
    options = parser.parse_args()
    rows = [
        (name, "Numba", functools.partial(against_numba, ours, theirs, make(np.random.default_rng(1), options.size)))
        for name, ours, theirs, make in CASES
    ]
    rows += [
        (f"array multiply and cast, {size:,}", "APyTypes", functools.partial(against_apytypes, size))
        for size in (100, 10**6)
    ]
    table = Table("kernel", "lanewise (us)", "rival", "ratio", box=None)
    for name, rival, measure in rows:
        if any(part in name for part in options.names or [""]):
            ours, theirs = measure()
            table.add_row(name, f"{ours * 1e6:.2f}", rival, f"{theirs / ours:.2f}")
    Console(width=120).print(table)


if __name__ == "__main__":
    main()
