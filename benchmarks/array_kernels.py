"""Kernels written with slices and NumPy's functions: ten like PolyBench's, and the rest like scientific libraries'.

Time them with `python benchmarks/suite.py --cases array_kernels --numpy`.
"""

import math

import numpy as np
from cases import Cases, floats, integers, positive

CASES = Cases()
CLOSE = 1e-9


def doubles(random, *shape):
    return floats(random, *shape, dtype=np.float64)


def square(random, size):
    return doubles(random, math.isqrt(size), math.isqrt(size))


def dominant(random, size):
    """Symmetric and positive definite."""
    a = square(random, size)
    return a @ a.T / len(a) + np.eye(len(a)) * 4


def side(random, size):
    return doubles(random, math.isqrt(size))


@CASES.add("polybench", lambda r, n: (doubles(r, n), doubles(r, n)), CLOSE)
def jacobi_1d(a, b):
    for _ in range(4):
        b[1:-1] = 0.33333 * (a[:-2] + a[1:-1] + a[2:])
        a[1:-1] = 0.33333 * (b[:-2] + b[1:-1] + b[2:])


@CASES.add("polybench", lambda r, n: (square(r, n), square(r, n)), CLOSE)
def jacobi_2d(a, b):
    for _ in range(2):
        b[1:-1, 1:-1] = 0.2 * (a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[2:, 1:-1] + a[:-2, 1:-1])
        a[1:-1, 1:-1] = 0.2 * (b[1:-1, 1:-1] + b[1:-1, :-2] + b[1:-1, 2:] + b[2:, 1:-1] + b[:-2, 1:-1])


@CASES.add("polybench", lambda r, n: (square(r, n), square(r, n), square(r, n), doubles(r, 4)), CLOSE)
def fdtd_2d(ex, ey, hz, source):
    for t in range(len(source)):
        ey[0, :] = source[t]
        ey[1:, :] -= 0.5 * (hz[1:, :] - hz[:-1, :])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])


@CASES.add("polybench", lambda r, n: (square(r, n), square(r, n), square(r, n)), CLOSE)
def gemm(c, a, b):
    c[:] = 1.5 * (a @ b) + 0.5 * c


@CASES.add("polybench", lambda r, n: (square(r, n), side(r, n)), CLOSE)
def atax(a, x):
    return (a @ x) @ a


@CASES.add("polybench", lambda r, n: (square(r, n), doubles(r, math.isqrt(n), 16)), CLOSE)
def syrk(c, a):
    for i in range(len(a)):
        c[i, : i + 1] *= 0.5
        for k in range(a.shape[1]):
            c[i, : i + 1] += 1.5 * a[i, k] * a[: i + 1, k]


@CASES.add("polybench", lambda r, n: (dominant(r, n), side(r, n)), CLOSE)
def trisolv(lower, b):
    x = np.zeros_like(b)
    for i in range(len(b)):
        x[i] = (b[i] - lower[i, :i] @ x[:i]) / lower[i, i]
    return x


@CASES.add("polybench", lambda r, n: (dominant(r, n),), CLOSE)
def cholesky(matrix):
    a = matrix.copy()
    for i in range(len(a)):
        for j in range(i):
            a[i, j] = (a[i, j] - np.dot(a[i, :j], a[j, :j])) / a[j, j]
        a[i, i] = np.sqrt(a[i, i] - np.dot(a[i, :i], a[i, :i]))
    return a


@CASES.add("polybench", lambda r, n: (dominant(r, n),), CLOSE)
def lu(matrix):
    a = matrix.copy()
    for k in range(len(a) - 1):
        for i in range(k + 1, len(a)):
            a[i, k] /= a[k, k]
            a[i, k + 1 :] -= a[i, k] * a[k, k + 1 :]
    return a


@CASES.add("polybench", lambda r, n: (integers(r, 64, 64, dtype=np.int32, low=1, high=999),))
def floyd_warshall(lengths):
    path = lengths.copy()
    for k in range(len(path)):
        for i in range(len(path)):
            path[i, :] = np.minimum(path[i, :], path[i, k] + path[k, :])
    return path


@CASES.add("science", lambda r, n: (doubles(r, math.isqrt(n), 32),), CLOSE)
def pairwise_distances(points):
    out = np.empty((len(points), len(points)))
    for i in range(len(points)):
        for j in range(len(points)):
            out[i, j] = np.sqrt(np.sum((points[i] - points[j]) ** 2))
    return out


@CASES.add("science", lambda r, n: (doubles(r, n // 16, 8), doubles(r, 12, 8)))
def nearest_centres(points, centres):
    labels = np.empty(len(points), np.int64)
    for i in range(len(points)):
        labels[i] = np.argmin(((centres - points[i]) ** 2).sum(axis=1))
    return labels


@CASES.add("science", lambda r, n: (doubles(r, 96, 3), positive(r, 96, dtype=np.float64)), CLOSE)
def accelerations(positions, masses):
    out = np.zeros_like(positions)
    for i in range(len(positions)):
        for j in range(len(positions)):
            gap = positions[j] - positions[i]
            squared = np.sum(gap * gap) + 0.01
            out[i] += masses[j] * gap / (squared * np.sqrt(squared))
    return out


@CASES.add("science", lambda r, n: (square(r, n),), CLOSE)
def softmax(x):
    out = np.empty_like(x)
    for i in range(len(x)):
        weights = np.exp(x[i] - x[i].max())
        out[i] = weights / weights.sum()
    return out


@CASES.add("science", lambda r, n: (doubles(r, n),), CLOSE)
def z_scores(x):
    return (x - x.mean()) / x.std()


@CASES.add("science", lambda r, n: (doubles(r, n // 8), 64), CLOSE)
def rolling_deviation(x, window):
    out = np.full(len(x), 0.0)
    for i in range(window, len(x)):
        out[i] = np.std(x[i - window : i])
    return out


@CASES.add("science", lambda r, n: (doubles(r, n // 8),))
def median_filter(x):
    out = x.copy()
    for i in range(4, len(x) - 4):
        out[i] = np.median(x[i - 4 : i + 5])
    return out


@CASES.add("science", lambda r, n: (doubles(r, n), doubles(r, n)), CLOSE)
def haversine(latitude, longitude):
    a = np.sin((latitude - 0.7) / 2) ** 2 + np.cos(0.7) * np.cos(latitude) * np.sin((longitude + 1.2) / 2) ** 2
    return 2 * 6371.0 * np.arcsin(np.sqrt(np.abs(a) / 2))


@CASES.add("science", lambda r, n: (positive(r, n, dtype=np.float64), positive(r, n, dtype=np.float64)), CLOSE)
def divergence(p, q):
    return np.sum(p * np.log(p / q))


@CASES.add("science", lambda r, n: (floats(r, n), floats(r, n)), 1e-3)
def cosine_similarity(x, y):
    return np.sum(x * y) / np.sqrt(np.sum(x**2) * np.sum(y**2))


@CASES.add("science", lambda r, n: (doubles(r, n), doubles(r, n)), CLOSE)
def huber_loss(truth, guess):
    error = np.abs(truth - guess)
    return np.mean(np.where(error < 1.0, 0.5 * error**2, error - 0.5))


@CASES.add("science", lambda r, n: (doubles(r, n),), CLOSE)
def clipped_mean(x):
    for _ in range(3):
        x = x[np.abs(x - x.mean()) < 2.5 * x.std()]
    return x.mean()


@CASES.add("science", lambda r, n: (doubles(r, n), np.cumsum(positive(r, n, dtype=np.float64))), CLOSE)
def trapezoid(y, x):
    return np.sum((y[1:] + y[:-1]) * np.diff(x)) / 2


@CASES.add("science", lambda r, n: (doubles(r, n // 4), 32), CLOSE)
def autocorrelation(x, lags):
    centred = x - np.mean(x)
    out = np.empty(lags)
    for lag in range(lags):
        out[lag] = np.dot(centred[lag:], centred[: len(x) - lag])
    return out / out[0]


@CASES.add("science", lambda r, n: (doubles(r, n), np.linspace(-3, 3, 65)))
def histogram(x, edges):
    return np.bincount(np.searchsorted(edges, x))


@CASES.add("science", lambda r, n: (doubles(r, n),))
def ranks(x):
    out = np.empty(len(x))
    out[np.argsort(x)] = np.arange(len(x))
    return out


@CASES.add("science", lambda r, n: (doubles(r, n),), CLOSE)
def gini(x):
    ordered = np.sort(np.abs(x))
    return np.sum((2 * np.arange(1, len(x) + 1) - len(x) - 1) * ordered) / (len(x) * ordered.sum())


@CASES.add("science", lambda r, n: (integers(r, math.isqrt(n), math.isqrt(n), 3, dtype=np.uint8),), CLOSE)
def threshold(image):
    grey = 0.299 * image[:, :, 0] + 0.587 * image[:, :, 1] + 0.114 * image[:, :, 2]
    return (grey > grey.mean()).astype(np.uint8)


@CASES.add("science", lambda r, n: (doubles(r, n), doubles(r, 31)), CLOSE)
def smooth(x, taps):
    return np.convolve(x, taps / np.abs(taps).sum())


@CASES.add("science", lambda r, n: (np.array([1.0, 1.0, 1.0]), n // 32), CLOSE)
def lorenz(start, steps):
    path = np.empty((steps, 3))
    state = start.copy()
    for t in range(steps):
        x, y, z = state
        state = state + 0.001 * np.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])
        path[t] = state
    return path


@CASES.add("science", lambda r, n: (doubles(r, n // 16), doubles(r, n // 16), 16), CLOSE)
def adaptive_filter(x, wanted, order):
    weights, history, errors = np.zeros(order), np.zeros(order), np.empty(len(x))
    for n in range(len(x)):
        history[1:] = history[:-1]
        history[0] = x[n]
        errors[n] = wanted[n] - np.dot(weights, history)
        weights += 0.01 * errors[n] * history
    return errors


@CASES.add("science", lambda r, n: (doubles(r, 16, 16), doubles(r, n // 64, 16)), CLOSE)
def viterbi(transitions, emissions):
    best, origins = emissions[0].copy(), np.zeros(emissions.shape, np.int64)
    for t in range(1, len(emissions)):
        following = np.empty_like(best)
        for state in range(len(best)):
            scores = best + transitions[:, state]
            origins[t, state] = np.argmax(scores)
            following[state] = scores[origins[t, state]] + emissions[t, state]
        best = following
    return best, origins


@CASES.add("science", lambda r, n: (dominant(r, n), side(r, n)), CLOSE)
def conjugate_gradients(a, b):
    x, residual, direction = np.zeros_like(b), b.copy(), b.copy()
    squared = residual @ residual
    for _ in range(8):
        image = a @ direction
        step = squared / (direction @ image)
        x += step * direction
        residual -= step * image
        before, squared = squared, residual @ residual
        direction = residual + squared / before * direction
    return x


@CASES.add("science", lambda r, n: (doubles(r, n // 4), 20), CLOSE)
def stochastic_oscillator(close, window):
    out = np.zeros(len(close))
    for i in range(window, len(close)):
        recent = close[i - window : i + 1]
        out[i] = (close[i] - recent.min()) / (recent.max() - recent.min())
    return out
