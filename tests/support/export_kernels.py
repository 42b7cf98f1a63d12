"""Kernels of each sort that can be exported, with arguments for them."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

import lanewise as lw

Q15, Q31, Acc, Wide = lw.Q(1, 15), lw.Q(1, 31), lw.Q(10, 30), lw.Q(40, 60)
RANDOM = np.random.default_rng(0)
REALS, SINGLES = RANDOM.normal(0, 2, 21), RANDOM.normal(0, 2, 21).astype(np.float32)
SHORTS = RANDOM.integers(-32768, 32768, 45).astype(np.int16)
SIGNAL, TAPS = Q15.from_raw(SHORTS), Q15.array(RANDOM.uniform(-0.4, 0.4, 11))
IMAGE = RANDOM.integers(0, 256, (6, 7)).astype(np.uint8)
WINDOW = np.hanning(21)

CASES = []


def case(*arguments):
    def register(function):
        CASES.append((lw.jit(function), arguments))
        return CASES[-1][0]

    return register


@case(SIGNAL, TAPS)
def fir(x, taps):
    y = Q15.zeros(len(x) - len(taps) + 1)
    for i in range(len(y)):
        acc = Acc(0)
        for k in range(len(taps)):
            acc += x[i + k] * taps[k]
        y[i] = acc
    return y


@case(Q31.array(REALS / 8), Q31(0.3))
def wide_fixed_point(x, gain):
    total = Wide(0)
    for sample in x:
        total += sample * gain * sample
    return total, lw.divide(total, gain, Q31)


@case(lw.Complex(Q15).array(np.exp(1j * REALS)), lw.Complex(Q15)(0.6 - 0.7j))
def rotate(z, turn):
    for n in range(len(z)):
        z[n] = z[n] * turn


@case(np.float32(1.5), SINGLES, SINGLES[::-1].copy())
def saxpy(a, x, y):
    for i in lw.prange(len(x)):
        y[i] += a * x[i]


@case(REALS)
def statistics(x):
    low, high, total = x[0], x[0], 0.0
    for value in x:
        low, high, total = min(low, value), max(high, value), total + value * value
    return (low, high), math.sqrt(total / len(x)), bool(low < 0)


@case(REALS)
def windowed(x):
    return np.abs(x * WINDOW)[1:-1] + x.max()


@case(IMAGE)
def blur(image):
    out = np.zeros(image.shape, np.int32)
    for row in range(1, image.shape[0] - 1):
        for column in range(1, image.shape[1] - 1):
            for down in (-1, 0, 1):
                out[row, column] += image[row + down, column - 1 : column + 2].sum()
    return out.T


@case(np.asfortranarray(REALS.reshape(3, 7)), REALS.reshape(7, 3)[:, ::2], np.zeros((3, 2)))
def matmul(a, b, c):
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]


@case(SHORTS, 1000)
def find(x, least):
    for index, value in enumerate(x):
        if value % 7 == 0 and value > least:
            return index
    return None


@case(SHORTS)
def positive(x):
    return x[x > 0]


@case(SHORTS)
def ranked(x):
    return np.sort(x), np.argmax(x), np.cumsum(x)


@case(IMAGE.ravel())
def crc(data):
    value = 0xFFFFFFFF
    for byte in data:
        value ^= int(byte)
        for _ in range(8):
            value = (value >> 1) ^ (0xEDB88320 if value & 1 else 0)
    return value ^ 0xFFFFFFFF


@case(np.zeros(5, np.int32), np.arange(9))
def runs_off_the_end(out, x):
    for i in range(len(x)):
        out[i] = 10 // (x[i] + 1)


@case(3, 50)
def overflows(base, count):
    if base < 0:
        raise KeyError("negative")
    return np.int8(base * count)


@case((REALS + 1j * REALS[::-1]).astype(np.complex64), 0.5 + 2j)
def complex_floats(z, shift):
    return (z + np.complex64(shift)).conjugate(), shift.real


@case(REALS, 6)
def swaps_buffers(x, rounds):
    old, new = x.copy(), np.zeros(len(x))
    for _ in range(rounds):
        for i in range(1, len(x) - 1):
            new[i] = (old[i - 1] + old[i + 1]) / 2
        old, new = new, old
    return old


class Limits(NamedTuple):
    low: float
    high: float


@case(REALS, Limits(-1.0, 1.5), True)
def hysteresis(x, limits, is_on):
    states = np.empty(len(x), np.bool_)
    for i in range(len(x)):
        is_on = x[i] > (limits.low if is_on else limits.high)
        states[i] = is_on
    return states, Limits(limits.high, limits.low)


@dataclass
class Smoother:
    gain: np.float32
    level: float = 0
    is_rising: bool = False
    count: int = 0
    recent: np.ndarray = field(default_factory=lambda: np.zeros((2, 3), np.int8))

    def run(self, x):
        for sample in x:
            self.is_rising = bool(sample > self.level)
            self.level += self.gain * (sample - self.level)
            self.recent[int(self.is_rising), self.count % 3] += 1
            self.count += 1
        return self.level


case(Smoother(np.float32(0.25)), SINGLES)(Smoother.run)


@dataclass
class Chain:
    stages: list
    notes: list = field(default_factory=lambda: [1.5])


@case(Chain([Smoother(np.float32(0.5)), Smoother(np.float32(0.125))]), SINGLES)
def chained(chain, x):
    for stage in chain.stages:
        stage.run(x)


@case(IMAGE, 2.5, 1)
def one_of_several(image, floor, ONE_OF_SEVERAL_OK):
    if math.floor(floor) > 2:
        return np.zeros((1, 2), np.uint8), WINDOW[1:]
    return image[ONE_OF_SEVERAL_OK:, ::2], WINDOW[::-1]


@case(SHORTS, 3, 0.5, np.int16(2))
def double(int, register, λ, EOF):
    """Ends a comment */ #error injected /* and has a trigraph ??/"""
    main = errno = __LINE__ = 0  # */ #error ??/
    for switch in int:
        main, errno, __LINE__ = main + register, errno ^ switch.item() * EOF.item(), __LINE__ + 1
    return main * λ, errno, __LINE__


# Their results are within an ulp of Python's, so only the compiled kernel has the same bits.
@lw.jit
def elementary(x):
    out = np.empty(len(x), x.dtype)
    for i in range(len(x)):
        out[i] = np.exp(x[i]) + np.sin(x[i]) * np.log(abs(x[i])) + np.tanh(x[i]) + np.arctan2(x[i], x[0]) + x[i] % 0.3
    return out
