"""`print` in kernels."""

import collections
import contextlib
import io

import numpy as np
import pytest
from support.oracle import compiled

import lanewise as lw

Point = collections.namedtuple("Point", "x y")


def printed(function, *arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        function(*arguments)
    return output.getvalue()


def test_the_text_is_pythons():
    def kernel(a, n, x):
        print()
        print("é", n, x, a[0, 1], n > 1, x * 1j, np.uint64(n) << 62, None, np.float32, sep="|", end="!\n")
        print(f"{x:8.3f} and {n:>4}, {a[0, 0]}", a.T, a[0] * 2, (n, "s", a[1, 1]), Point(n, x), flush=True)
        print([k * x for k in range(n)], [n, 1], a if n > 2 else None)

    for n in (0, 3):
        arguments = np.arange(6, dtype=np.float32).reshape(2, 3) / 10, n, 1e-7
        assert printed(compiled(kernel), *arguments) == printed(kernel, *arguments)


def test_a_prange_loop_prints_in_order():
    def kernel(a):
        for i in lw.prange(len(a)):
            a[i] = i
            if i % 1000 == 0:
                print(i, a[i])

    assert printed(compiled(kernel), np.zeros(9000)) == printed(kernel, np.zeros(9000))


def test_an_error_while_printing_stops_the_kernel():
    def kernel(a):
        print("first")
        a[0] = 1

    a, closed = np.zeros(1), io.StringIO()
    closed.close()
    with contextlib.redirect_stdout(closed), pytest.raises(ValueError, match="closed"):
        compiled(kernel)(a)
    assert a[0] == 0
