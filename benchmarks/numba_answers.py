"""Prints the answers that docs/numba.md lists: python benchmarks/numba_answers.py"""

import math
import warnings

import numba
import numpy as np

import lanewise as lw

GAIN = 1


def summed(a):
    total = 0
    for x in a:
        total += x
    return total


def stored(a, x):
    a[0] = x
    return a[0]


def assigned_if(c):
    if c:
        x = 1.0
    return x


def rebound(compile):
    global GAIN
    GAIN = 1
    function = compile(lambda: GAIN)
    function()
    GAIN = 2
    return function()


CASES = [
    ("int16 product", lambda a: a[0] * a[0], np.int16([200])),
    ("uint8 difference", lambda a: a[0] - a[1], np.uint8([1, 2])),
    ("int32 product", lambda a: a[0] * a[0], np.int32([100_000])),
    ("uint8 sum", summed, np.uint8([200, 200])),
    ("uint8 plus 300", lambda a: a[0] + 300, np.uint8([1])),
    ("uint64 plus 1", lambda a: a[0] + 1, np.uint64([2**63])),
    ("large Python int", lambda n: n * n, 3_500_000_000),
    ("float32 times 0.1", lambda a: a[0] * 0.1, np.float32([1])),
    ("float32 sum", summed, np.float32([2**24, 1, 1])),
    ("float32 np.sum", lambda a: a.sum(), np.ones(20_000_000, np.float32)),
    ("math of a float32", lambda a: math.sqrt(a[0]), np.float32([2])),
    ("float64 / 0", lambda a: a[0] / a[1], np.float64([1, 0])),
    ("int64 // 0", lambda a: a[0] // a[1], np.int64([1, 0])),
    ("math.sqrt(-1)", lambda x: math.sqrt(x), -1.0),
    ("math.log(0)", lambda x: math.log(x), 0.0),
    ("math.exp(1000)", lambda x: math.exp(x), 1000.0),
    ("int(nan)", lambda x: int(x), math.nan),
    ("2 ** -1", lambda k: 2**k, -1),
    ("store of 300", stored, np.zeros(1, np.int8), 300),
    ("index past the end", lambda a: a[2], np.arange(4)[:2]),
    ("range of a float", lambda x: len(range(x)), 2.5),
    ("unassigned", assigned_if, False),
    ("bool sum", lambda a: a[0] + a[0], np.array([True])),
    ("~ of a Python bool", lambda x: ~(x > 0), 1),
    ("masked array", lambda a: a.sum(), np.ma.array([1, 2], mask=[0, 1])),
]


def outcome(function, *arguments):
    try:
        return repr(function(*arguments))
    except Exception as error:
        return type(error).__name__


def main():
    warnings.simplefilter("ignore")
    compilers = (lambda function: function, lw.jit, numba.njit)
    rows = [(name, [outcome(each(function), *arguments) for each in compilers]) for name, function, *arguments in CASES]
    rows.append(("rebound global", [outcome(rebound, each) for each in compilers]))
    for name, answers in [("", ("Python", "lanewise", "Numba")), *rows]:
        print(f"{name:22}" + "".join(f"{answer:33}" for answer in answers).rstrip())


if __name__ == "__main__":
    main()
