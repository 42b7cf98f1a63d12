"""Compiles a few kernels, checks each against plain Python, and prints the speed-up."""

import timeit

import numpy as np

import lanewise as lw

Q15 = lw.Q(1, 15)
Accumulator = lw.Q(10, 30)


@lw.jit
def loudest(samples):
    peak, where = abs(samples[0]), 0
    for i in range(len(samples)):
        if abs(samples[i]) > peak:
            peak, where = abs(samples[i]), i
    return where


@lw.jit
def mandelbrot(size, limit):
    counts = np.zeros((size, size), np.int32)
    for row in range(size):
        for column in range(size):
            cx, cy = 3.0 * column / size - 2.0, 3.0 * row / size - 1.5
            x = y = 0.0
            count = 0
            while count < limit and x * x + y * y <= 4.0:
                x, y = x * x - y * y + cx, 2.0 * x * y + cy
                count += 1
            counts[row, column] = count
    return counts


@lw.jit
def fixed_point_fir(x, taps):
    y = Q15.zeros(len(x) - len(taps) + 1)
    for i in range(len(y)):
        acc = Accumulator(0)
        for k in range(len(taps)):
            acc += x[i + k] * taps[k]  # the product is exact; acc keeps its format
        y[i] = acc  # rounds and saturates to Q15
    return y


def show(kernel, *arguments):
    start = timeit.default_timer()
    expected = kernel.py_func(*arguments)
    plain = timeit.default_timer() - start
    assert np.all(kernel(*arguments) == expected), f"{kernel.__name__} differs from plain Python"
    compiled = min(timeit.repeat(lambda: kernel(*arguments), number=5, repeat=20)) / 5
    print(kernel.explain(*arguments))
    print(f"Same answer as Python: {plain * 1e3:.1f} ms -> {compiled * 1e6:.1f} us, {plain / compiled:,.0f}x\n")


if __name__ == "__main__":
    random = np.random.default_rng(0)
    show(loudest, random.standard_normal(100_000).astype(np.float32))
    show(mandelbrot, 128, 100)
    show(fixed_point_fir, Q15.array(random.uniform(-1, 1, 2000)), Q15.array(np.hanning(32) / 16))
