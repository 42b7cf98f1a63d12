"""Kernels that the tests run on Vulkan and export for every other GPU target, each with its arguments."""

import numpy as np

import lanewise as lw

Q15, Acc, Wide = lw.Q(1, 15), lw.Q(10, 30), lw.Q(40, 60)


def saxpy(a, x, y):
    for i in lw.prange(len(x)):
        y[i] += a * x[i]


def statistics(x, k):
    total, least, count, last = np.float32(10), np.float32(9), 3, -1
    for i in lw.prange(len(x)):
        total += x[i]
        least = min(least, x[i])
        count += int(k[i])
        if x[i] > 1.5:
            last = i
    return total, least, count, last


def stencil(a):
    out = np.zeros(a.shape, np.float32)
    for i in lw.prange(1, a.shape[0] - 1):
        for j in lw.prange(1, a.shape[1] - 1):
            out[i, j] = a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1] - 4 * a[i, j]
    return out


def first_factor(n):
    for a in range(2, 12):
        if a % 5 == 0:
            continue
        b = 0
        while True:
            b += 1
            if a * b > n:
                break
            if a * b == n:
                return a
    return -1


def factors(k, out):
    for i in lw.prange(len(k)):
        if k[i] < 0:
            continue
        out[i] = first_factor(int(k[i]))


def fir(x, taps, y):
    for i in lw.prange(len(y)):
        acc = Acc(0)
        for k in range(len(taps)):
            acc += x[i + k] * taps[k]
        y[i] = acc


def wide(a, b, out):
    for i in lw.prange(len(a)):
        out[i] = a[i] * b[i] + lw.divide(a[i], b[i], Wide)


def scratch(x, out):
    for i in lw.prange(len(out)):
        counts = np.zeros(4, np.int32)
        for k in range(8):
            counts[(i + k * k) % 4] += 1
        out[i] = counts[i % 3] + x[i] % np.float32(0.3)


def waves(x, out):
    for i in lw.prange(len(x)):
        out[i] = np.sin(x[i] * 1e10) + np.exp(x[i])


def _numbers(*shape):
    return np.random.default_rng(1).normal(size=shape).astype(np.float32)


def _integers(count):
    return np.random.default_rng(2).integers(-20, 120, count, dtype=np.int16)


# These give the same bits as the undecorated function.
EXACT = {
    saxpy: lambda: (0.1, _numbers(1000), _numbers(2000)[1000:]),
    stencil: lambda: (_numbers(21, 37),),
    factors: lambda: (_integers(300), np.zeros(300, np.int8)),
    fir: lambda: (Q15.array(_numbers(150) / 2), Q15.array(_numbers(9) / 3), Q15.zeros(142)),
    wide: lambda: (Wide.array(_numbers(40) * 1e4), Wide.array(_numbers(80)[40:]), Wide.zeros(40)),
    scratch: lambda: (_numbers(200) * 1e3, np.zeros(200)),
}
ALL = EXACT | {
    statistics: lambda: (_numbers(5000), _integers(5000)),
    waves: lambda: (_numbers(200), np.zeros(200, np.float32)),
}


def assert_same(found, expected):
    """Bit for bit, but for which NaN it is."""
    if isinstance(expected, tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
        return
    found, expected = (np.asarray(getattr(each, "raw", each)) for each in (found, expected))
    np.testing.assert_array_equal(found, expected, strict=True)
    if expected.dtype.kind == "f":
        np.testing.assert_array_equal(*(np.signbit(each) & ~np.isnan(each) for each in (found, expected)))
