"""`lw.prange`: the undecorated function is the oracle, but for the order of float reductions."""

import math
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanewise as lw

SIZES = (0, 1, 2, 63, 1024, 1025, 5000)


def is_parallel(kernel, *arguments):
    return kernel.explain(*arguments).loops[0].parallel


@lw.jit
def stencil(a, out):
    for i in lw.prange(1, len(a) - 1):
        out[i] = a[i - 1] + a[i + 1]


def test_each_piece_is_vectorized():
    for size in SIZES:
        a = np.arange(size, dtype=np.float32) ** 2
        actual, expected = np.zeros_like(a), np.zeros_like(a)
        stencil(a, actual)
        stencil.py_func(a, expected)
        np.testing.assert_array_equal(actual, expected)
    (loop,) = stencil.explain(a, actual).loops
    assert loop.parallel and loop.vectorized


def test_overlapping_arguments_run_in_order():
    actual, expected = np.arange(5000.0), np.arange(5000.0)
    stencil(actual, actual)
    stencil.py_func(expected, expected)
    np.testing.assert_array_equal(actual, expected)


def test_any_start_and_step():
    @lw.jit
    def visit(seen, start, stop, step):
        i = -1
        for i in lw.prange(start, stop, step):
            seen[i] += 1
        for j in lw.prange(stop, start, -3):
            seen[j] += 10
        return i

    for bounds in [(0, 9000, 1), (5, 9000, 7), (8999, -1, -2), (3, 3, 1), (9, 2, 1), (-9000, 0, 4)]:
        actual, expected = np.zeros(9001), np.zeros(9001)
        assert visit(actual, *bounds) == visit.py_func(expected, *bounds)
        np.testing.assert_array_equal(actual, expected)
    assert all(loop.parallel for loop in visit.explain(actual, *bounds).loops)


@lw.jit
def exact_reductions(a, x):
    count, trips, total, product, bits, least, most, last, found = (
        1,
        5,
        np.int32(7),
        np.int32(3),
        a.dtype.type(0),
        0.5,
        -9,
        -1,
        False,
    )
    for i in lw.prange(len(a)):
        trips += 2
        total -= a[i]
        product *= a[i] | 1
        bits ^= a[i]
        least = min(least, x[i])
        if a[i] > most:
            most = int(a[i])
        if x[i] > 0.99:
            count += 1
            last = i
            found = True
    return count, trips, total, product, bits, least, most, last, found


def test_reductions_count_their_start_value_once():
    random = np.random.default_rng(1)
    for size in SIZES:
        a, x = random.integers(-(2**31), 2**31, size, np.int32), random.random(size)
        x[::97] = np.nan
        with np.errstate(over="ignore"):
            assert exact_reductions(a, x) == exact_reductions.py_func(a, x)
    assert is_parallel(exact_reductions, a, x)


def test_extremes_keep_their_rules_for_nan_and_zeros():
    @lw.jit
    def extremes(a):
        sticky, latest, none_large, any_nan = 0.0, 0.0, True, False
        for i in lw.prange(len(a)):
            x = a[i]
            sticky = np.maximum(sticky, x)
            if x >= latest:
                latest = x
            none_large = none_large and not x > 1
            any_nan = any_nan or x != x
        return sticky, latest, none_large, any_nan

    for special in (-0.0, np.nan, 2.0):
        a = np.full(5000, -1.0)
        a[1500] = special
        assert list(map(str, extremes(a))) == [str(np.array(value)[()]) for value in extremes.py_func(a)]
    assert is_parallel(extremes, a)


def test_a_sum_of_python_ints_never_wraps():
    @lw.jit
    def total(n, term):
        s = 0
        for i in lw.prange(n):
            s += term + i
        return s

    assert total(5000, 2**50) == total.py_func(5000, 2**50)
    with pytest.raises(OverflowError):
        total(50_000, 2**50)


def float_sum(a):
    s = 1.0
    for i in lw.prange(len(a)):
        s += a[i]
    return s


def neighbours_first(terms):
    while len(terms) > 1:
        terms = np.append(terms, terms.dtype.type(-0.0)) if len(terms) % 2 else terms
        terms = terms[::2] + terms[1::2]
    return terms.sum()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("simd", [True, False])
def test_floats_are_summed_in_one_fixed_order(dtype, simd):
    kernel = lw.jit(simd=simd)(float_sum)
    for size in (*SIZES, 300_007):
        a = np.random.default_rng(size).standard_normal(size).astype(dtype)
        assert kernel(a) == dtype(1) + neighbours_first(a)


def test_a_long_float32_sum_is_accurate():
    a = np.full(4_000_000, 0.1, np.float32)
    assert math.isclose(lw.jit(float_sum)(a), 1 + len(a) * float(a[0]), rel_tol=1e-6)


def test_nested_loops_with_temporaries():
    @lw.jit
    def rows(a):
        out, total = np.empty(a.shape[0]), 0.0
        for i in lw.prange(a.shape[0]):
            squares = np.empty(a.shape[1])
            for j in lw.prange(a.shape[1]):
                squares[j] = a[i, j] ** 2
            s = 0.0
            for j in lw.prange(a.shape[1]):
                s += squares[j]
                if a[i, j] > 4:
                    total -= a[i, j]
            out[i] = s
        return out, total

    a = np.random.default_rng(2).integers(0, 9, (7, 2100)).astype(float)
    np.testing.assert_equal(rows(a), rows.py_func(a))


@lw.jit
def gather(a, index, out):
    for i in lw.prange(len(index)):
        if index[i] == -77:
            raise ValueError("marked")
        out[i] = a[index[i]]


def test_the_lowest_failing_iteration_raises():
    a, index, out = np.ones(10), np.zeros(50_000, int), np.zeros(50_000)
    index[24_000:] = np.arange(100, 26_100)
    for _ in range(20):
        with pytest.raises(IndexError, match="index 100 "):
            gather(a, index, out)
    assert out[:24_000].all()
    index[17] = -77
    with pytest.raises(ValueError, match="marked"):
        gather(a, index, out)


def test_calls_from_several_threads():
    kernel, arrays = lw.jit(float_sum), [np.full(20_000, float(number)) for number in range(200)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(kernel, arrays)) == [1 + 20_000 * number for number in range(200)]


def recurrence(a):
    x = 0.0
    for i in lw.prange(len(a)):
        x = 0.5 * x + a[i]
    return x


def running_sum(a):
    s = 0.0
    for i in lw.prange(len(a)):
        s += a[i]
        a[i] = s


def previous(a):
    before = 0.0
    for i in lw.prange(len(a)):
        a[i], before = before, a[i]


def neighbour(a):
    for i in lw.prange(1, len(a)):
        a[i] = a[i - 1] + 1


def one_element(a):
    for i in lw.prange(len(a)):
        a[len(a) - 1] += i


def shared_scratch(a):
    scratch = np.empty(len(a))
    for i in lw.prange(len(a)):
        for j in range(len(a)):
            scratch[j] = i * j
        a[i] = scratch[i]


def search(a):
    for i in lw.prange(len(a)):
        if a[i] > 0:
            return i
    return -1


@pytest.mark.parametrize(
    "function", [recurrence, running_sum, previous, neighbour, one_element, shared_scratch, search]
)
def test_a_certain_dependence_is_a_compile_error(function):
    with pytest.raises(lw.CompileError, match="prange") as caught:
        lw.jit(function)(np.zeros(10))
    assert caught.value.filename == __file__ and caught.value.line > function.__code__.co_firstlineno


def position_of_least(a):
    least, position = np.inf, -1
    for i in lw.prange(len(a)):
        if a[i] < least:
            least, position = a[i], i
    return position


def position_of_greatest_integer(a):
    greatest, position = 0, -1
    for i in lw.prange(len(a)):
        if int(100 * a[i]) >= greatest:
            greatest, position = int(100 * a[i]), i
    return position


def count_in_an_element(a):
    counts = np.zeros(1)
    for i in lw.prange(len(a)):
        if a[i] > 0.5:
            counts[0] += 1
    return counts[0]


def histogram(a):
    counts = np.zeros(10)
    for i in lw.prange(len(a)):
        counts[int(10 * a[i])] += a[i]
    return counts.max()


def scattered_window(a):
    out = np.zeros(len(a) + 3)
    for i in lw.prange(len(a)):
        for j in range(4):
            out[i + j] += a[i]
    return out.max()


def both_of_a_pair(a):
    forces = np.zeros(100)
    for i in lw.prange(100):
        for j in range(i + 1, 100):
            forces[i] += a[j]
            forces[j] -= a[i]
    return forces.max()


def array_sum(a):
    total, rows = np.zeros(4), a.reshape(-1, 4)
    for i in lw.prange(len(rows)):
        total += rows[i]
    return total.max()


ROUNDED = lw.Q(20, 4)


def rounded_sum(a):
    total = ROUNDED(0)
    for i in lw.prange(len(a)):
        total += lw.Q(2, 14)(a[i])
    return total


@pytest.mark.parametrize("dtype", [np.uint8, np.int32])
def test_a_python_int_that_meets_narrow_integers_is_still_a_reduction(dtype):
    def sums(a):
        flat, nested, highest = 0, 0, 0
        for i in lw.prange(len(a)):
            flat ^= a[i, 0]
            highest = max(highest, a[i, 1])
            for j in range(a.shape[1]):
                nested += a[i, j]
        return flat, nested, highest

    a, kernel = np.random.default_rng(0).integers(0, 200, (300, 3), dtype), lw.jit(sums)
    with warnings.catch_warnings(action="ignore"):
        assert kernel(a) == sums(a)
        assert kernel.explain(a).loops[0].parallel


def test_an_integer_histogram_gets_threads_and_loses_no_count():
    def histograms(image):
        counts, parities = np.ones(256, np.int32), np.zeros(7, np.uint8)
        for y in lw.prange(len(image)):
            for value in image[y]:
                counts[value] += 1
                parities[y % 7] ^= value
        return np.concatenate((counts, parities))

    image, kernel = np.random.default_rng(0).integers(0, 256, (300, 100), np.uint8), lw.jit(histograms)
    for rows in (0, 1, 300):
        assert (kernel(image[:rows]) == histograms(image[:rows])).all()
    assert kernel.explain(image).loops[0].parallel


def test_updates_that_cannot_meet_stay_parallel():
    @lw.jit
    def move(active, x, v):
        for i in lw.prange(len(active)):
            j = active[i]
            x[j, 0] += v[j]
        for k in lw.prange(x.size):
            x[k // 2, k % 2] += 1

    assert all(loop.parallel for loop in move.explain(np.arange(3), np.zeros((3, 2)), np.ones(3)).loops)


@pytest.mark.parametrize(
    "function",
    [
        position_of_least,
        position_of_greatest_integer,
        count_in_an_element,
        histogram,
        scattered_window,
        both_of_a_pair,
        array_sum,
        rounded_sum,
    ],
)
def test_a_doubtful_loop_runs_in_order_and_says_so(function):
    a, kernel = np.random.default_rng(3).random(20_000), lw.jit(function)
    assert kernel(a) == function(a)
    loop = kernel.explain(a).loops[0]
    assert not loop.parallel and "one thread" in loop.reason


def pairs(a):
    for i in lw.prange(0, len(a) - 1, 2):
        a[i] = a[i + 1]


def flag(a):
    any_positive = np.zeros(1)
    for i in lw.prange(len(a)):
        if a[i] > 0:
            any_positive[0] = 1
    return any_positive


def blocks(a):
    for i in lw.prange(len(a) // 8):
        for j in range(8 * i, min(8 * i + 8, len(a))):
            a[j] += 1


@pytest.mark.parametrize("function", [pairs, flag, blocks])
def test_independent_iterations_are_not_refused(function):
    assert is_parallel(lw.jit(function), np.zeros(10))


def test_any_number_of_threads_gives_the_same_bits_even_after_a_fork(script):
    program = """
        import os

        @lw.jit
        def norm(a):
            s = 0.0
            for i in lw.prange(a.shape[0]):
                for j in range(a.shape[1]):
                    s += a[i, j] * a[i, j]
            return s

        a = np.random.default_rng(0).random((3001, 7), np.float32)
        result = norm(a)
        if (child := os.fork()) == 0:
            os._exit(int(norm(a) != result))
        print(float(result).hex(), os.waitpid(child, 0)[1])
        """
    (printed,) = {script(program, LANEWISE_NUM_THREADS=count) for count in ("1", "2", "7")}
    assert printed.endswith(" 0")


@pytest.mark.parametrize("setting", ["0", "-1", "many", "100000"])
def test_a_bad_thread_count_is_named(monkeypatch, setting):
    from lanewise.runtime.threads import thread_count

    monkeypatch.setenv("LANEWISE_NUM_THREADS", setting)
    with pytest.raises(ValueError, match="LANEWISE_NUM_THREADS"):
        thread_count()
