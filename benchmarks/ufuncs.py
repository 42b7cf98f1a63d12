"""Times `lw.vectorize` and `lw.guvectorize` beside Numba's: python benchmarks/ufuncs.py"""

import math
from functools import partial
from statistics import geometric_mean

import numba
import numpy as np
from timing import seconds_per_call

import lanewise as lw


def blend(a, b):
    return 0.25 * a + 0.75 * b


def logistic(x):
    return 1 / (1 + math.exp(-x))


def wet_bulb_gap(temperature, humidity):
    if humidity > 0.9:
        return 0.0
    return temperature * math.atan(0.15 * math.sqrt(100 * humidity + 8.3)) - math.log(humidity)


def larger(a, b):
    return a if a > b else b


def distance(a, b, out):
    total = 0.0
    for i in range(len(a)):
        total += (a[i] - b[i]) ** 2
    out[0] = math.sqrt(total)


def smooth(a, weight, out):
    level = a[0]
    for i in range(len(a)):
        level += weight * (a[i] - level)
        out[i] = level


def softmax(a, out):
    out[:] = np.exp(a - a.max())
    out /= out.sum()


def cases():
    """Each is a name, the decorator's name and arguments, the function, and how to call the ufunc."""
    random = np.random.default_rng(0).random
    unary, binary = ("vectorize", ["f8(f8)"]), ("vectorize", ["f8(f8, f8)"])
    for size in (10, 1000, 100_000):
        a, b = random(size), random(size)
        yield f"blend, {size}", binary, blend, lambda f, a=a, b=b: f(a, b)
        yield f"logistic, {size}", unary, logistic, lambda f, a=a: f(a)
        yield f"wet bulb, {size}", binary, wet_bulb_gap, lambda f, a=a, b=b: f(a, b)
    wide, tall = random((100, 1000)), random((25_000, 4))
    yield "blend, broadcast", binary, blend, lambda f: f(wide, wide[:, :1])
    yield "blend, short rows", binary, blend, lambda f: f(tall, tall[0])
    yield "reduce, all", binary, larger, lambda f: f.reduce(a)
    yield "reduce, wide, down", binary, larger, lambda f: f.reduce(wide)
    yield "reduce, tall, down", binary, larger, lambda f: f.reduce(tall)
    yield "reduce, tall, across", binary, larger, lambda f: f.reduce(tall, axis=1)
    yield "accumulate", binary, larger, lambda f: f.accumulate(a)
    for name, rows in (("one row", wide[0, :10]), ("wide", wide), ("tall", tall)):
        for function, signature, layout, others in (
            (distance, "void(f8[:], f8[:], f8[:])", "(n),(n)->()", [rows[::-1].copy()]),
            (smooth, "void(f8[:], f8, f8[:])", "(n),()->(n)", [0.1]),
            (softmax, "void(f8[:], f8[:])", "(n)->(n)", []),
        ):
            decorator = ("guvectorize", [signature], layout)
            yield f"{function.__name__}, {name}", decorator, function, lambda f, given=(rows, *others): f(*given)


def main():
    made, ratios = {}, []
    print(f"{'':24}{'lanewise':>12}{'Numba':>12}{'speed-up':>10}")
    for name, (decorator, *arguments), function, call in cases():
        if function not in made:
            made[function] = [getattr(package, decorator)(*arguments)(function) for package in (lw, numba)]
        calls = [partial(call, ufunc) for ufunc in made[function]]
        np.testing.assert_allclose(calls[0](), calls[1](), rtol=1e-11, atol=1e-14)
        ours, theirs = seconds_per_call(*calls, rounds=40, batch_seconds=0.0005)
        ratios.append(theirs / ours)
        print(f"{name:24}{ours * 1e6:9.2f} us{theirs * 1e6:9.2f} us{theirs / ours:10.2f}")
    print(f"{'geometric mean':48}{geometric_mean(ratios):10.2f}")


if __name__ == "__main__":
    main()
