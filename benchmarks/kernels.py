"""The suite: 30 kernels, written as plainly as a user would. kernels.c has the same loops in C."""

import math

import numpy as np
from cases import Cases, floats, integers, positive, side, zeros

CASES = Cases()
F = np.float32
STREAMING, SELECTING, OUTER = "nothing to gain", "selections and exits", "outer loops"
PACKING, MATH, NARROW = "compaction and scan", "vector math", "narrow lanes"
ARCTANGENTS = np.array([round(math.atan(2.0**-k) / math.pi * 2**30) for k in range(16)], np.int32)


@CASES.add(STREAMING, lambda r, n: (F(0.5), floats(r, n), floats(r, n)))
def saxpy(a, x, y):
    for i in range(len(x)):
        y[i] = a * x[i] + y[i]


@CASES.add(STREAMING, lambda r, n: (positive(r, n),))
def float_sum(x):
    total = np.float32(0)
    for i in range(len(x)):
        total += x[i]
    return total


@CASES.add(STREAMING, lambda r, n: (positive(r, n), positive(r, n)))
def dot(x, y):
    total = np.float32(0)
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


@CASES.add(STREAMING, lambda r, n: (floats(r, n), F(-1), F(1), zeros(n)))
def clamp(x, low, high, out):
    for i in range(len(x)):
        out[i] = min(max(x[i], low), high)


@CASES.add(STREAMING, lambda r, n: (floats(r, n), zeros(n)))
def median_of_three(x, out):
    for i in range(1, len(x) - 1):
        a, b, c = x[i - 1], x[i], x[i + 1]
        out[i] = max(min(a, b), min(max(a, b), c))


@CASES.add(STREAMING, lambda r, n: (floats(r, n), zeros(n)))
def first_difference(x, out):
    previous = np.float32(0)
    for i in range(len(x)):
        out[i] = x[i] - previous
        previous = x[i]


@CASES.add(STREAMING, lambda r, n: (floats(r, side(n), side(n)), zeros(side(n), side(n))))
def stencil(a, out):
    for i in range(1, a.shape[0] - 1):
        for j in range(1, a.shape[1] - 1):
            out[i, j] = np.float32(0.25) * (a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1])


@CASES.add(STREAMING, lambda r, n: (*(integers(r, n, dtype=np.uint8) for _ in "abc"), zeros(n, dtype=np.uint8)))
def blend(a, b, alpha, out):
    for i in range(len(a)):
        out[i] = (int(a[i]) * int(alpha[i]) + int(b[i]) * (255 - int(alpha[i])) + 128) >> 8


@CASES.add(STREAMING, lambda r, n: (integers(r, n, dtype=np.uint8), zeros(256, dtype=np.int64)))
def histogram(x, counts):
    for i in range(len(x)):
        counts[x[i]] += 1


@CASES.add(STREAMING, lambda r, n: (floats(r, n), zeros(n)))
def conditional_store(x, out):
    for i in range(len(x)):
        if x[i] > 0:
            out[i] = x[i]


@CASES.add(SELECTING, lambda r, n: (floats(r, n),))
def min_and_max(x):
    low = high = x[0]
    for i in range(len(x)):
        low = min(low, x[i])
        high = max(high, x[i])
    return low, high


@CASES.add(SELECTING, lambda r, n: (floats(r, n),))
def argmax(x):
    best, where = x[0], 0
    for i in range(len(x)):
        if x[i] > best:
            best, where = x[i], i
    return where


@CASES.add(SELECTING, lambda r, n: (np.arange(n, dtype=np.int32), np.int32(n - 1 - n // 16)))
def search(x, wanted):
    found = -1
    for i in range(len(x)):
        if x[i] == wanted:
            found = i
            break
    return found


@CASES.add(SELECTING, lambda r, n: (floats(r, n), F(0.5)))
def count_above(x, threshold):
    count = 0
    for i in range(len(x)):
        if x[i] > threshold:
            count += 1
    return count


def _matrices(random, size):
    order = min(side(4 * size), 1024)
    return floats(random, order, order), floats(random, order, order), zeros(order, order)


@CASES.add(OUTER, _matrices)
def matmul(a, b, c):
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            total = np.float32(0)
            for k in range(a.shape[1]):
                total += a[i, k] * b[k, j]
            c[i, j] = total


@CASES.add(OUTER, lambda r, n: (floats(r, n + 31), floats(r, 32), zeros(n)))
def fir(x, taps, out):
    for i in range(len(out)):
        total = np.float32(0)
        for k in range(len(taps)):
            total += x[i + k] * taps[k]
        out[i] = total


def _bodies(random, size):
    count = side(16 * size)
    return *(floats(random, count) for _ in "xyz"), positive(random, count), *(zeros(count) for _ in "xyz")


@CASES.add(OUTER, _bodies)
def n_body(x, y, z, mass, ax, ay, az):
    for i in range(len(x)):
        fx = fy = fz = np.float32(0)
        for j in range(len(x)):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            squared = dx * dx + dy * dy + dz * dz + np.float32(0.01)
            pull = mass[j] / (squared * np.sqrt(squared))
            fx += dx * pull
            fy += dy * pull
            fz += dz * pull
        ax[i], ay[i], az[i] = fx, fy, fz


def _plane(random, size):
    points = side(size)
    return np.linspace(-2, 1, points), np.linspace(-1.2, 1.2, points), 100, zeros(points, points, dtype=np.int32)


@CASES.add(OUTER, _plane)
def mandelbrot(xs, ys, limit, out):
    for row in range(len(ys)):
        for column in range(len(xs)):
            re = im = 0.0
            count = 0
            while count < limit and re * re + im * im <= 4.0:
                re, im = re * re - im * im + xs[column], 2.0 * re * im + ys[row]
                count += 1
            out[row, column] = count


@CASES.add(PACKING, lambda r, n: (floats(r, n), zeros(n)))
def keep_positive(x, out):
    kept = 0
    for i in range(len(x)):
        if x[i] > 0:
            out[kept] = x[i]
            kept += 1
    return kept


@CASES.add(PACKING, lambda r, n: (integers(r, n, dtype=np.int32, low=-99, high=99), zeros(n, dtype=np.int32)))
def prefix_sum(x, out):
    total = np.int32(0)
    for i in range(len(x)):
        total += x[i]
        out[i] = total


@CASES.add(MATH, lambda r, n: (floats(r, n), zeros(n)), tolerance=1e-6)
def exponential(x, out):
    for i in range(len(x)):
        out[i] = np.exp(x[i])


@CASES.add(MATH, lambda r, n: (positive(r, n), zeros(n)), tolerance=1e-6)
def logarithm(x, out):
    for i in range(len(x)):
        out[i] = np.log(x[i])


@CASES.add(MATH, lambda r, n: (3 * floats(r, n), zeros(n)), tolerance=1e-6)
def sine(x, out):
    for i in range(len(x)):
        out[i] = np.sin(x[i])


def _options(random, size):
    return *(positive(random, size, dtype=float) for _ in "abc"), 0.02, 0.3, zeros(size, dtype=float)


@CASES.add(MATH, _options, tolerance=1e-12)
def black_scholes(price, strike, years, rate, volatility, out):
    for i in range(len(price)):
        spread = volatility * math.sqrt(years[i])
        d1 = (math.log(price[i] / strike[i]) + (rate + 0.5 * volatility * volatility) * years[i]) / spread
        n1 = 0.5 + 0.5 * math.erf(d1 * 0.7071067811865476)
        n2 = 0.5 + 0.5 * math.erf((d1 - spread) * 0.7071067811865476)
        out[i] = price[i] * n1 - strike[i] * math.exp(-rate * years[i]) * n2


def _q15_signal(random, size):
    return integers(random, size + 31), integers(random, 32, low=-2000, high=2000), zeros(size, dtype=np.int16)


@CASES.add(NARROW, _q15_signal)
def q15_fir_32(x, taps, out):
    for i in range(len(out)):
        total = np.int32(0)
        for k in range(len(taps)):
            total += np.int32(x[i + k]) * np.int32(taps[k])
        out[i] = min(max(total >> 15, -32768), 32767)


@CASES.add(NARROW, _q15_signal)
def q15_fir_40(x, taps, out):
    for i in range(len(out)):
        total = np.int64(0)
        for k in range(len(taps)):
            total += np.int64(x[i + k]) * np.int64(taps[k])
        out[i] = min(max(total >> 15, -32768), 32767)


@CASES.add(NARROW, lambda r, n: (integers(r, n), integers(r, n), zeros(n, dtype=np.int16)))
def q15_mixer(x, carrier, out):
    for i in range(len(x)):
        out[i] = min((np.int64(x[i]) * np.int64(carrier[i]) + 16384) >> 15, 32767)


def _channels(random, size):
    channels = min(64, max(4, size // 4))
    shape = (size // channels, channels)
    return integers(random, *shape), np.array([1105, 2210, 1105, 18727, -6763], np.int16), zeros(*shape, dtype=np.int16)


@CASES.add(NARROW, _channels)
def q15_biquad(x, c, out):
    for channel in range(x.shape[1]):
        x1 = x2 = y1 = y2 = np.int32(0)
        for i in range(x.shape[0]):
            x0 = np.int32(x[i, channel])
            total = c[0] * x0 + c[1] * x1 + c[2] * x2 + c[3] * y1 + c[4] * y2
            y0 = np.int32(min(max(total >> 14, -32768), 32767))
            out[i, channel] = y0
            x1, x2, y1, y2 = x0, x1, y0, y1


def _angles(random, size):
    angles = integers(random, size, dtype=np.int32, low=-(2**29), high=2**29)
    return angles, ARCTANGENTS, zeros(size, dtype=np.int32), zeros(size, dtype=np.int32)


@CASES.add(NARROW, _angles)
def cordic(angles, table, cosines, sines):
    for i in range(len(angles)):
        x, y, z = np.int32(163008219), np.int32(0), angles[i]
        for k in range(len(table)):
            if z >= 0:
                x, y, z = x - (y >> k), y + (x >> k), z - table[k]
            else:
                x, y, z = x + (y >> k), y - (x >> k), z + table[k]
        cosines[i], sines[i] = x, y


@CASES.add(NARROW, lambda r, n: (integers(r, n, dtype=np.uint8), integers(r, n, dtype=np.uint8)))
def absolute_differences(a, b):
    total = 0
    for i in range(len(a)):
        total += abs(int(np.int32(a[i])) - int(np.int32(b[i])))
    return total
