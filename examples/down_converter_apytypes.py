"""The receiver of down_converter.py in APyTypes: whole-array operations where it can, and loops for feedback."""

import numpy as np
from apytypes import APyFixed, APyFixedArray, OverflowMode, QuantizationMode


def to_sample(x):
    return x.cast(1, 15, QuantizationMode.RND_CONV, OverflowMode.SAT)


def mix(x, step, real, imag):
    angles = (np.arange(len(x), dtype=np.uint32) * np.uint32(step)) >> 22
    waves = (APyFixedArray(table.to_bits(numpy=True).view(np.int16)[angles], 1, 15) for table in (real, imag))
    return to_sample(x * next(waves)), to_sample(x * next(waves))


def cic(x):
    for _ in range(3):
        x = x.cumsum().cast(10, 15)
    x = x[7::8]
    for _ in range(3):
        delayed = APyFixedArray.zeros(x.shape, 10, 15)
        delayed[1:] = x[:-1]
        x = (x - delayed).cast(10, 15)
    return to_sample(x >> 9)


def fir(x, taps):
    return to_sample(x.convolve(taps)[: len(x)])


def biquad(x, section):
    b0, b1, b2, a1, a2 = section
    x1 = x2 = y1 = y2 = APyFixed(0, 1, 15)
    y = []
    for x0 in x:
        y.append(to_sample(b0 * x0 + b1 * x1 + b2 * x2 + a1 * y1 + a2 * y2))
        x1, x2, y1, y2 = x0, x1, y[-1], y1
    return y


def magnitude(i, q):
    x, y = abs(i).cast(3, 17), q.cast(3, 17)
    for k in range(12):
        dx, dy = (y >> k).cast(3, 17), (x >> k).cast(3, 17)
        if y < 0:
            x, y = (x - dx).cast(3, 17), (y + dy).cast(3, 17)
        else:
            x, y = (x + dx).cast(3, 17), (y - dy).cast(3, 17)
    return x


def level(i, q):
    target, gain, no_gain = APyFixed.from_float(0.8, 3, 17), APyFixed.from_float(1, 7, 18), APyFixed(0, 7, 18)
    out = []
    for pair in zip(i, q, strict=True):
        scaled = [to_sample(arm * gain) for arm in pair]
        out.append([arm.to_bits() for arm in scaled])
        gain = gain + ((target - magnitude(*scaled)) >> 4)
        gain = max(gain.cast(7, 18, QuantizationMode.RND_CONV, OverflowMode.SAT), no_gain)
    return APyFixedArray(out, 1, 15)


def down_convert(step, x, real, imag, taps, section):
    i, q = (biquad(fir(cic(arm), taps), section) for arm in mix(x, step, real, imag))
    return level(i, q)
