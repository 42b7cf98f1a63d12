"""Ways of writing that are common in kernels made for Numba."""

import enum
import operator
import random
from typing import NamedTuple

import numpy as np
import pytest
from support.oracle import agrees, compiled, refusal

GRID = np.arange(24.0).reshape(2, 3, 4)
GRIDS = [(GRID,), (GRID[:, :0],), (GRID.T,)]


class Edge(enum.Enum):
    CLAMP = "clamp"
    WRAP = "wrap"


class Side(enum.IntEnum):
    BUY = 0
    SELL = 1


class Interval(NamedTuple):
    low: float
    high: float


def test_indices_can_be_counted_paired_and_listed():
    def kernel(a):
        total = np.float64(0)
        for count, index in enumerate(np.ndindex(a.shape), 1):
            total += count * a[index]
        for (i, j, k), value in np.ndenumerate(a):
            a[0, 0, k - 1] += value * i + j
        return total, [(index, n) for index, n in zip(np.ndindex(a.shape), range(17), strict=False)]

    agrees(kernel, *GRIDS)


def test_a_strict_zip_raises_when_the_shortest_has_run_out():
    def kernel(a, b):
        for i, (x, y) in enumerate(zip(a, b, strict=True)):
            a[i] = x + y
        return [x * y for x, y in zip(a, (1, 2, 3), strict=True)]

    agrees(kernel, *[(np.arange(m), np.arange(n)) for m, n in ((3, 3), (40, 33), (33, 40), (4, 4), (0, 0))])


def test_random_numbers_are_to_be_drawn_outside():
    for kernel in (lambda: np.random.normal(), lambda: random.random(), lambda: random.gauss()):
        assert "draw an array" in refusal(kernel).fix


def test_a_reversed_list_ends_when_it_has_shrunk_too_far():
    def kernel(items, removed):
        seen = []
        for count, item in enumerate(reversed(items)):
            seen.append(count * item)
            for _ in range(removed):
                items.pop()
        return seen

    agrees(kernel, *[([3, 1, 4, 1, 5], removed) for removed in range(3)])


def test_a_modular_power_is_exact_for_any_modulus():
    moduli = (97, 2**31, 2**32 + 1, 2**61 - 1, 2**63 - 1, 1 - 2**61, -(2**63))
    agrees(lambda a: pow(a[0].item(), 12345, a[1].item()), *[(np.array([-(3**30), m]),) for m in moduli])


def test_a_range_can_be_indexed():
    agrees(lambda n, k: range(10, n, -3)[k], (0, 1), (0, -1), (0, 4), (10, 0), (-2, -5))


def test_a_starred_name_takes_the_rest_of_a_tuple():
    def kernel(a):
        first, *middle, last = (*a.shape, 2.5)
        *_, count = a.shape
        middle.append(count)
        del middle[0]
        return first, middle, last

    agrees(kernel, (GRID,))


def test_the_methods_of_tuples():
    def kernel(span, x):
        return span._replace(high=x), span.count(x), span.index(x)

    agrees(kernel, (Interval(1.0, 2.0), 2.0), (Interval(1.0, 2.0), 3.0))


def test_min_and_max_take_a_key():
    def kernel(a):
        return max(range(len(a)), key=lambda i: a[i]), min(a, key=abs), min(a[0], a[1], key=operator.neg)

    agrees(kernel, (np.array([3.0, -1, 7, 1, 7]),), (np.array([np.nan, 2, 1]),), (np.zeros(0),))


def test_a_string_argument_is_worked_on_when_compiling():
    def kernel(a, how):
        if how.strip().lower().startswith(("mean", "av")):
            return a.mean()
        if how[:1] == "s":
            return a.sum()
        if how[0] == "?":
            raise KeyError("no %s for %d" % (how, a.ndim))  # noqa: UP031
        raise ValueError("{} of {n:3d} values".format(how, n=len(a)))  # noqa: UP032

    agrees(kernel, *[(GRID[0, 0], how) for how in (" Mean", "sum", "?", "")])
    with pytest.raises(ValueError, match=r"^mode of   4 values$"):
        compiled(kernel)(GRID[0, 0], "mode")


def test_members_of_enums_are_arguments():
    def kernel(a, edge, side):
        i = min(9, len(a) - 1) if edge is Edge.CLAMP else 9 % len(a)
        return a[i] * (side == Side.SELL), a[side], Side.SELL.value, side.name, edge.value

    agrees(kernel, (GRID[0, 1], Edge.CLAMP, Side.SELL), (GRID[0, 1], Edge.WRAP, Side.BUY))


def test_functions_of_numpy_and_operator_are_arguments():
    def kernel(a, combine, reduce):
        return reduce(combine(a, a[0]))

    agrees(kernel, (GRID[0, 1], operator.sub, np.max), (GRID[0, 1], operator.gt, np.sum))


def test_a_generator_is_refused_even_if_it_never_yields():
    def kernel(n):
        return
        yield n

    assert "`yield`" in refusal(kernel, 1).cause


def test_names_from_numba_mean_what_they_do_undecorated():
    import numba

    def kernel(a):
        running = numba.float32(0)
        for i in numba.prange(len(a)):
            running = running / 2 + numba.uint8(a[i])
        return running, numba.boolean(running)

    agrees(kernel, (np.arange(250, 260),))
    helper, ufunc = numba.njit(lambda x: x), numba.vectorize(lambda x: x)
    assert refusal(lambda x: helper(x), 1).fix == "change its decorator too"
    assert refusal(lambda x: ufunc(x), 1).fix == "change its decorator too"
    assert "[]" in refusal(lambda x: numba.typed.List(), 1).fix
