"""The kernels on which lanewise has been seen to do worst: `python benchmarks/suite.py --cases awkward`."""

import math

import numpy as np
from cases import Cases, integers, positive, side
from everyday import doubles

CASES = Cases()


@CASES.add("awkward", lambda r, n: (doubles(r, n),), 1e-12)
def kurtosis(x):
    m3 = m4 = 0.0
    for v in x:
        m3 += (v - 0.1) ** 3
        m4 += (v - 0.1) ** 4
    return m3, m4


@CASES.add("awkward", lambda r, n: (r.random(n // 8),), 1e-9)
def cubic_map(x):
    y = 0.3
    for i in range(len(x)):
        y = 0.5 * y**3 - 0.2 * y**4 + x[i] * 0.3
    return y


@CASES.add(
    "awkward",
    lambda r, n: (positive(r, n // 32, 20, dtype=np.float64), positive(r, n // 32, dtype=np.float64) / 20),
    1e-12,
)
def present_values(flows, rates):
    out = np.empty(len(rates))
    for i in range(len(rates)):
        total = 0.0
        for t in range(flows.shape[1]):
            total += flows[i, t] / (1 + rates[i]) ** (t + 1)
        out[i] = total
    return out


@CASES.add("awkward", lambda r, n: (r.random(n // 8) + 0.1,), 1e-9)
def storage_pow(rain):
    s = 1.0
    out = np.empty(len(rain))
    for t in range(len(rain)):
        q = 0.1 * s**1.37
        s += rain[t] - q
        out[t] = q
    return out


@CASES.add("awkward", lambda r, n: (doubles(r, n // 8),), 1e-9)
def log_add_scan(x):
    s = 0.0
    for t in range(len(x)):
        m = max(s, x[t])
        s = m + math.log(math.exp(s - m) + math.exp(x[t] - m))
    return s


@CASES.add("awkward", lambda r, n: (r.random(n) * 100,))
def round_prices(x):
    out = np.empty(len(x))
    for i in range(len(x)):
        out[i] = round(x[i] * 20) / 20 + math.floor(x[i])
    return out


@CASES.add("awkward", lambda r, n: (doubles(r, n // 4), 10))
def top_k(x, k):
    best = np.full(k, -np.inf)
    for v in x:
        if v > best[k - 1]:
            j = k - 1
            while j > 0 and best[j - 1] < v:
                best[j] = best[j - 1]
                j -= 1
            best[j] = v
    return best


@CASES.add("awkward", lambda r, n: (integers(r, side(n), side(n), dtype=np.uint8, low=0, high=1),))
def flood_regions(mask):
    h, w = mask.shape
    label = np.zeros((h, w), np.int32)
    stack = np.empty((h * w * 4, 2), np.int64)
    count = 0
    for y in range(h):
        for x in range(w):
            if mask[y, x] and label[y, x] == 0:
                count += 1
                top = 1
                stack[0, 0], stack[0, 1] = y, x
                while top > 0:
                    top -= 1
                    i, j = stack[top, 0], stack[top, 1]
                    if i < 0 or j < 0 or i >= h or j >= w or not mask[i, j] or label[i, j]:
                        continue
                    label[i, j] = count
                    for di, dj in ((0, 1), (1, 0), (0, -1), (-1, 0)):
                        stack[top, 0], stack[top, 1] = i + di, j + dj
                        top += 1
    return label


@CASES.add("awkward", lambda r, n: (doubles(r, n // 8), np.linspace(-3, 3, 200)))
def digitize(x, edges):
    out = np.empty(len(x), np.int64)
    for i in range(len(x)):
        lo, hi = 0, len(edges)
        while lo < hi:
            mid = (lo + hi) // 2
            if edges[mid] <= x[i]:
                lo = mid + 1
            else:
                hi = mid
        out[i] = lo
    return out


@CASES.add("awkward", lambda r, n: (integers(r, n, dtype=np.uint8, low=0, high=1),))
def pack_bits(bits):
    out = np.zeros(len(bits) // 8, np.uint8)
    for i in range(len(out) * 8):
        if bits[i]:
            out[i >> 3] |= 1 << (i & 7)
    return out
